//! Distances from rows to prototypes. Training, prediction and every gradient method measure here.

mod formula;
mod local;

use lvqkit_kernel::{
    Aligned, ClassRun, Column, Isa, Strided, TILE, Term, TileWinners, Write, class_runs, matmul, pair_sums, transpose,
};

use crate::float::{Float, add_scaled, dot, product, room, transpose_into};
use crate::network::{Metric, Network};
use crate::threads::Threads;
use crate::{Error, ErrorKind, LayerActivation, Result};
use formula::{FormulaScratch, FormulaSearch};
use local::Factors;

/// Rows in the model's units, which are either all complete or all have gaps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block<'a, T> {
    pub values: &'a [T],
    pub gaps: bool,
}

/// A network with its numbers, laid out for the kernels.
#[derive(Debug)]
pub(crate) struct Geometry<T> {
    pub network: Network,
    pub parameters: Vec<T>,
    /// Each Ωᵀ.
    pub turned: Aligned<T>,
    /// The prototypes under a shared Ω; else empty, and they count as they are.
    projected: Vec<T>,
    /// Each prototype's relevances.
    weights: Vec<T>,
    factors: Factors<T>,
    formula: Option<FormulaSearch<T>>,
    runs: Vec<ClassRun>,
}

#[derive(Debug)]
pub(crate) struct SearchScratch<T> {
    columns: Vec<Column<T>>,
    distances: Vec<Column<T>>,
    buffers: [Vec<T>; 2],
    formula: FormulaScratch<T>,
}

impl<T> Default for SearchScratch<T> {
    fn default() -> Self {
        Self {
            columns: Vec::new(),
            distances: Vec::new(),
            buffers: Default::default(),
            formula: FormulaScratch::default(),
        }
    }
}

/// Up to [`TILE`] rows of a block with their distance to every prototype.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile<'a, T> {
    /// The first row's place in the block.
    pub first: usize,
    pub count: usize,
    pub distances: &'a [Column<T>],
}

/// Copies rows, and gives each gap the value of the prototype that the row is paired with.
pub(crate) fn fill_gaps<T: Float>(rows: &[T], width: usize, prototypes: &[T], indices: &[u32], out: &mut [T]) {
    for ((out, row), &index) in out.chunks_mut(width).zip(rows.chunks(width)).zip(indices) {
        let cells = row.iter().zip(&prototypes[index as usize * width..]);
        out.iter_mut().zip(cells).for_each(|(cell, (&x, &w))| *cell = if x.is_gap() { w } else { x });
    }
}

impl<T: Float> Geometry<T> {
    /// Has no numbers until [`set`](Self::set) gives them.
    pub fn new(network: &Network) -> Result<Self> {
        Ok(Self {
            network: network.clone(),
            parameters: Vec::new(),
            turned: Aligned::default(),
            projected: Vec::new(),
            weights: Vec::new(),
            factors: Factors::default(),
            formula: network.distance.as_ref().map(|_| FormulaSearch::new(network)).transpose()?,
            runs: class_runs(&network.prototype_classes),
        })
    }

    /// `many_rows` says that preparation which speeds up the search will pay.
    pub fn set(&mut self, parameters: &[f64], many_rows: bool, threads: &Threads) {
        self.parameters.clear();
        self.parameters.extend(parameters.iter().map(|&value| T::of(value)));
        let (network, n) = (&self.network, self.network.features);
        let (prototypes, metrics) =
            (&self.parameters[network.prototype_range()], &self.parameters[network.metric_range()]);
        match network.metric {
            Metric::None => {}
            Metric::Diagonal => {
                self.weights.clear();
                network.prototype_metrics.iter().for_each(|&metric| self.weights.extend(&metrics[metric * n..][..n]));
            }
            Metric::Layer { rank, .. } | Metric::Matrix { rank } => {
                transpose_into(metrics, [rank, n], self.turned.resized(metrics.len()))
            }
        }
        if network.has_shared_matrix() {
            self.projected = product(prototypes, n, &self.turned);
        } else if let Metric::Matrix { .. } = network.metric {
            self.factors.set(network, prototypes, metrics, many_rows, threads);
        }
        if let Some(formula) = &mut self.formula {
            formula.set(&self.parameters);
        }
    }

    pub fn prototypes(&self) -> &[T] {
        &self.parameters[self.network.prototype_range()]
    }

    pub fn metrics(&self) -> &[T] {
        &self.parameters[self.network.metric_range()]
    }

    /// The prototypes in the space of the projected rows.
    pub fn points(&self) -> &[T] {
        if self.projected.is_empty() { self.prototypes() } else { &self.projected }
    }

    pub fn point_width(&self) -> usize {
        self.points().len() / self.network.prototypes()
    }

    pub fn projects(&self, block: Block<T>) -> bool {
        matches!(self.network.metric, Metric::Layer { .. }) || (self.network.has_shared_matrix() && !block.gaps)
    }

    /// The rows in the space of the [`points`](Self::points). A layer leaves its activation's slopes in `slopes`.
    pub fn project<'a>(&self, block: Block<'a, T>, out: &'a mut Vec<T>, slopes: Option<&mut Vec<T>>) -> &'a [T] {
        if !self.projects(block) {
            return block.values;
        }
        let (n, rank) = (self.network.features, self.network.rank());
        let out = room(out, block.values.len() / n * rank);
        matmul(Isa::best(), out, Write::Replace, Strided::rows(block.values, n), &self.turned);
        if let Metric::Layer { activation, .. } = self.network.metric {
            out.chunks_mut(rank).for_each(|z| {
                z.iter_mut().zip(&self.parameters[self.network.bias_range()]).for_each(|(z, &bias)| *z += bias)
            });
            match slopes {
                _ if activation == LayerActivation::Identity => {}
                Some(slopes) => room(slopes, out.len())
                    .iter_mut()
                    .zip(out.iter_mut())
                    .for_each(|(slope, z)| [*z, *slope] = activation.with_slope(*z)),
                None => out.iter_mut().for_each(|z| *z = activation.value(*z)),
            }
        }
        out
    }

    /// Hands each tile of the block to `visit`. An error's row is its place in the block.
    #[inline]
    pub fn for_each_tile(
        &self,
        block: Block<T>,
        projected: &[T],
        scratch: &mut SearchScratch<T>,
        mut visit: impl FnMut(Tile<T>) -> Result<()>,
    ) -> Result<()> {
        let width = if self.projects(block) { self.point_width() } else { self.network.features };
        for (rows, first) in projected.chunks(TILE * width).zip((0..).step_by(TILE)) {
            let measured = self.measure(Block { values: rows, ..block }, width, scratch);
            let distances = &scratch.distances[..self.network.prototypes()];
            measured
                .and_then(|()| visit(Tile { first, count: rows.len() / width, distances }))
                .map_err(|error| error.map_row(|row| first + row))?;
        }
        Ok(())
    }

    fn measure(&self, rows: Block<T>, width: usize, scratch: &mut SearchScratch<T>) -> Result<()> {
        let (out, count) = (room(&mut scratch.distances, self.network.prototypes()), rows.values.len() / width);
        if let Some(formula) = &self.formula {
            return formula.measure(rows, self.prototypes(), &mut scratch.formula, out);
        }
        if rows.gaps {
            for (lane, row) in rows.values.chunks(width).enumerate() {
                self.measure_with_gaps(row, &mut scratch.buffers, |k, distance| out[k].0[lane] = distance);
            }
            return Ok(());
        }
        let columns = room(&mut scratch.columns, width);
        transpose(rows.values, columns);
        self.measure_columns((columns, count), out);
        Ok(())
    }

    /// For a tile of complete, projected rows, and no formula.
    pub fn measure_columns(&self, (columns, count): (&[Column<T>], usize), out: &mut [Column<T>]) {
        match self.network.metric {
            Metric::Matrix { .. } if self.projected.is_empty() => {
                self.factors.measure(&self.network, (columns, count), out)
            }
            metric => pair_sums(
                Isa::best(),
                Term::Square,
                lvqkit_kernel::TileView { columns, count },
                self.points(),
                (metric == Metric::Diagonal).then_some(&self.weights),
                out,
            ),
        }
    }

    fn measure_with_gaps(&self, row: &[T], [first, second]: &mut [Vec<T>; 2], mut report: impl FnMut(usize, T)) {
        let (n, rank, isa) = (row.len(), self.network.rank(), Isa::best());
        let (difference, images) = (room(first, n), room(second, 2 * rank));
        let (image, known) = images.split_at_mut(rank);
        if self.network.has_shared_matrix() {
            // Ω (x − w) is the image of the present cells, less Ω w, plus w's share of it at the gaps.
            difference.iter_mut().zip(row).for_each(|(cell, &x)| *cell = if x.is_gap() { T::ZERO } else { x });
            matmul(isa, known, Write::Replace, Strided::rows(difference, n), &self.turned);
            let gaps: Vec<usize> = (0..n).filter(|&j| row[j].is_gap()).collect();
            for (k, (point, prototype)) in self.projected.chunks(rank).zip(self.prototypes().chunks(n)).enumerate() {
                image
                    .iter_mut()
                    .zip(known.iter().zip(point))
                    .for_each(|(entry, (&known, &point))| *entry = known - point);
                gaps.iter().for_each(|&j| add_scaled(image, prototype[j], &self.turned[j * rank..][..rank]));
                report(k, dot(image, image));
            }
            return;
        }
        for (k, prototype) in self.prototypes().chunks(n).enumerate() {
            difference
                .iter_mut()
                .zip(row.iter().zip(prototype))
                .for_each(|(cell, (&x, &w))| *cell = if x.is_gap() { T::ZERO } else { x - w });
            let distance = match self.network.metric {
                Metric::Matrix { .. } => {
                    let turned = &self.turned[self.network.prototype_metrics[k] * n * rank..][..n * rank];
                    matmul(isa, image, Write::Replace, Strided::rows(difference, n), turned);
                    dot(image, image)
                }
                Metric::Diagonal => {
                    difference.iter_mut().for_each(|cell| *cell *= *cell);
                    dot(difference, &self.weights[k * n..][..n])
                }
                _ => dot(difference, difference),
            };
            report(k, distance);
        }
    }

    /// The nearest prototype of each row's label, and the nearest of any other class. Without
    /// labels, the second is the nearest of all. An error's row is its place in the tile.
    pub fn winners(&self, tile: Tile<T>, labels: Option<&[u32]>, out: &mut TileWinners<T>) -> Result<()> {
        let mut column = Column([T::of(-1.0); TILE]);
        column
            .0
            .iter_mut()
            .zip(labels.unwrap_or_default())
            .for_each(|(lane, &label)| *lane = T::of(f64::from(label as i32)));
        lvqkit_kernel::winners(
            Isa::best(),
            lvqkit_kernel::TileView { columns: tile.distances, count: tile.count },
            &self.runs,
            &column,
            out,
        );
        let (right, rival) =
            (&out.distances[usize::from(labels.is_none())].0[..tile.count], &out.distances[1].0[..tile.count]);
        let is_finite = |(&right, &rival): (&T, &T)| right + rival < T::of(f64::INFINITY);
        if right.iter().zip(rival).fold(true, |all, pair| all & is_finite(pair)) {
            return Ok(());
        }
        let error = Error::new(ErrorKind::Diverged, "its distances to the prototypes are too large to compute");
        let lane = right.iter().zip(rival).position(|pair| !is_finite(pair)).unwrap_or(0);
        Err(error.at_row(lane).with_help("check its values; `scale` zscore and `precision` f64 give the most room"))
    }
}
