//! The hand-written gradient: the tuned path.
//!
//! Each row has a coefficient c = ∂cost/∂d for each prototype that has a say. The blocks add up
//! c·(Ωx − Ωw) for each prototype and its outer product with x; what depends on the parameters
//! alone is multiplied in once, at the end.

use lvqkit_kernel::{Aligned, Isa, Pairs, PullExtra, RowMap, Strided, TILE, Transfer, Write, matmul, pull, transfer};

use super::contest::Contest;
use super::samples::LabelledBlock;
use super::{Method, Request, Score};
use crate::float::{Float, add_scaled, room, transposed};
use crate::network::{Loss, Metric, Network, Phi};
use crate::search::{Block, Geometry, fill_gaps};
use crate::{Activation, LayerActivation, Result};

pub(super) struct Manual;

pub(super) struct Scratch<T> {
    contest: Contest<T>,
    projected: Vec<T>,
    slopes: Vec<T>,
    per_row: Aligned<T>,
    buffers: [Vec<T>; 3],
    pairs: Vec<PairList<T>>,
}

impl<T: Default> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            contest: Contest::default(),
            projected: Vec::new(),
            slopes: Vec::new(),
            per_row: Aligned::default(),
            buffers: Default::default(),
            pairs: Vec::new(),
        }
    }
}

/// The pairs of a row and a prototype that share one metric.
#[derive(Clone, Default)]
struct PairList<T> {
    rows: Vec<u32>,
    prototypes: Vec<u32>,
    coefficients: Vec<T>,
}

/// Each part is empty until it is used. With δ = x − w:
#[derive(Default)]
pub(super) struct Sums<T> {
    /// Σ c·δ for each prototype, after the projection if there is one.
    pulls: Vec<T>,
    /// Σ c·δ² for each prototype, or half the gradient of the matrices.
    metric: Vec<T>,
    /// The transpose of half the gradient of a shared matrix, where that is quicker to add up.
    turned: Vec<T>,
    /// Half the gradient of a layer's bias, or Σ c·Λδ for each prototype over the rows with gaps.
    rest: Vec<T>,
    temperature: f64,
}

impl<T: Float> Method<T> for Manual {
    type Scratch = Scratch<T>;
    type Sums = Sums<T>;

    fn prepare(&mut self, _: &Geometry<T>, _: &[f64]) {}

    fn block_rows(&self, network: &Network) -> usize {
        // Local matrices need enough rows for each to get a product of its own; other blocks should stay in the cache.
        let is_local = network.kind.is_matrix() && network.metrics > 1;
        if is_local && network.slots() == 2 {
            64 * TILE
        } else if network.features <= 64 {
            6 * TILE
        } else {
            2 * TILE
        }
    }

    fn add_block(
        &self,
        geometry: &Geometry<T>,
        block: LabelledBlock<T>,
        _: Request,
        scratch: &mut Scratch<T>,
        sums: Option<&mut Sums<T>>,
    ) -> Result<Score> {
        let Scratch { contest, projected, slopes, per_row, buffers, pairs } = scratch;
        let network = &geometry.network;
        let projected = geometry.project(block.rows, projected, Some(slopes));
        let accuracy = contest.hold(geometry, block, projected)?;
        let (cost, temperature) = match &network.loss {
            Loss::Margin { phi: Phi::Named(phi), steepness } => {
                (margin(*phi, T::of(*steepness), network.response, contest, block.weights, &mut buffers[0]), 0.0)
            }
            _ => likelihood(geometry, contest, block),
        };
        if let Some(sums) = sums {
            sums.temperature += temperature;
            if matches!(network.metric, Metric::Matrix { .. }) && !geometry.projects(block.rows) {
                pull_through_differences(geometry, block.rows, contest, (pairs, buffers), sums);
            } else {
                pull_in_one_space(geometry, block.rows, [projected, slopes], contest, per_row, sums);
            }
        }
        Ok(Score { cost, accuracy })
    }

    fn merge(&self, total: &mut Sums<T>, part: &mut Sums<T>) {
        for (total, part) in [
            (&mut total.pulls, &mut part.pulls),
            (&mut total.metric, &mut part.metric),
            (&mut total.turned, &mut part.turned),
            (&mut total.rest, &mut part.rest),
        ] {
            add_scaled(room(total, part.len()), T::of(1.0), part);
            part.clear();
        }
        total.temperature += std::mem::take(&mut part.temperature);
    }

    fn finish(&self, geometry: &Geometry<T>, total: &mut Sums<T>, gradient: &mut [f64]) {
        total.write(geometry, gradient);
        [&mut total.pulls, &mut total.metric, &mut total.turned, &mut total.rest].into_iter().for_each(Vec::clear);
        total.temperature = 0.0;
    }
}

/// Returns Σ weight·φ(μ), and turns the contest's distances into coefficients.
fn margin<T: Float>(
    phi: Activation,
    steepness: T,
    response: LayerActivation,
    contest: &mut Contest<T>,
    weights: &[T],
    buffer: &mut Vec<T>,
) -> f64 {
    let [right, rival] = &mut contest.distances[..] else { unreachable!("the margin has two slots") };
    let costs = room(buffer, weights.len());
    let rows = right.iter_mut().zip(rival.iter_mut()).zip(weights).zip(costs.iter_mut());
    macro_rules! over_rows {
        ($phi:expr, $response:expr) => {
            for (((right, rival), &weight), cost) in rows {
                let ([near, near_slope], [far, far_slope]) =
                    ($response.with_slope(*right), $response.with_slope(*rival));
                let inverse = if near + far > T::ZERO { T::of(1.0) / (near + far) } else { T::ZERO };
                let [value, slope] = $phi.with_slope((near - far) * inverse, steepness);
                let share = T::of(2.0) * weight * slope * inverse;
                (*cost, *right, *rival) =
                    (weight * value, share * (far * inverse) * near_slope, -share * (near * inverse) * far_slope);
            }
        };
    }
    match (phi, response) {
        (Activation::Identity, LayerActivation::Identity) => T::vectorize(
            #[inline(always)]
            || over_rows!(Activation::Identity, LayerActivation::Identity),
        ),
        (Activation::Sigmoid, LayerActivation::Identity) => T::vectorize(
            #[inline(always)]
            || over_rows!(Activation::Sigmoid, LayerActivation::Identity),
        ),
        _ => over_rows!(phi, response),
    }
    crate::float::wide_sum(costs)
}

/// Returns Σ −weight·ln p and its derivative in τ, and turns the contest's distances into coefficients.
fn likelihood<T: Float>(geometry: &Geometry<T>, contest: &mut Contest<T>, block: LabelledBlock<T>) -> (f64, f64) {
    let (network, temperature) = (&geometry.network, geometry.parameters[geometry.parameters.len() - 1]);
    let (mut cost, mut temperature_slope, mut terms) = (0.0, 0.0, vec![[T::ZERO; 2]; network.prototypes()]);
    for (row, (&label, &weight)) in block.labels.iter().zip(block.weights).enumerate() {
        let nearest = [0, 1].map(|side| network.response.value(contest.nearest[side][row]));
        let mut totals = [T::ZERO; 2];
        for ((terms, slot), &class) in terms.iter_mut().zip(&contest.distances).zip(&network.prototype_classes) {
            let term = |side: usize| ((nearest[side] - network.response.value(slot[row])) / temperature).exp();
            *terms = [term(0), if class == label as usize { term(1) } else { T::ZERO }];
            totals = [totals[0] + terms[0], totals[1] + terms[1]];
        }
        cost += (weight * ((totals[0] / totals[1]).ln() + (nearest[1] - nearest[0]) / temperature)).wide();
        for (terms, slot) in terms.iter().zip(&mut contest.distances) {
            let [response, slope] = network.response.with_slope(slot[row]);
            let coefficient = weight * (terms[1] / totals[1] - terms[0] / totals[0]) / temperature;
            temperature_slope -= (coefficient * (response - nearest[0]) / temperature).wide();
            slot[row] = coefficient * slope;
        }
    }
    (cost, temperature_slope)
}

/// For metrics under which rows and prototypes meet in one space.
fn pull_in_one_space<T: Float>(
    geometry: &Geometry<T>,
    block: Block<T>,
    [projected, slopes]: [&[T]; 2],
    contest: &Contest<T>,
    buffer: &mut Aligned<T>,
    sums: &mut Sums<T>,
) {
    let (network, isa) = (&geometry.network, Isa::best());
    let (points, width, projects) = (geometry.points(), geometry.point_width(), geometry.projects(block));
    let per_row = buffer.resized(if projects || block.gaps { projected.len() } else { 0 });
    per_row.fill(T::ZERO);
    for (indices, coefficients) in contest.indices.iter().zip(&contest.distances) {
        let (rows, extra) = if block.gaps {
            fill_gaps(block.values, width, points, indices, per_row);
            (&*per_row, PullExtra::None)
        } else {
            (projected, if projects { PullExtra::PerRow(per_row) } else { PullExtra::None })
        };
        let extra = if network.metric == Metric::Diagonal {
            PullExtra::Squares(room(&mut sums.metric, points.len()))
        } else {
            extra
        };
        pull(isa, Pairs { width, rows, points, indices, coefficients }, room(&mut sums.pulls, points.len()), extra);
    }
    if let Metric::Layer { activation, .. } = network.metric {
        if activation != LayerActivation::Identity {
            per_row.iter_mut().zip(slopes).for_each(|(entry, &slope)| *entry *= slope);
        }
        let onto_bias = Transfer {
            count: per_row.len() / width,
            width,
            from: RowMap::Each,
            to: RowMap::First,
            scales: None,
            write: Write::Add,
        };
        transfer(isa, onto_bias, per_row, room(&mut sums.rest, width));
    }
    // With the short side along the vectors, the block is read once and the rest stays in the first cache.
    if projects && width % 16 == 0 && network.features >= 4 * width {
        let features = Strided::rows(block.values, network.features).transposed();
        matmul(isa, room(&mut sums.turned, network.metric_size()), Write::Add, features, per_row);
    } else if projects {
        matmul(
            isa,
            room(&mut sums.metric, network.metric_size()),
            Write::Add,
            Strided::rows(per_row, width).transposed(),
            block.values,
        );
    }
}

/// For local matrices and for rows with gaps: projects each difference x − w, one metric at a time.
fn pull_through_differences<T: Float>(
    geometry: &Geometry<T>,
    block: Block<T>,
    contest: &Contest<T>,
    (lists, [first, second, third]): (&mut Vec<PairList<T>>, &mut [Vec<T>; 3]),
    sums: &mut Sums<T>,
) {
    let (network, isa) = (&geometry.network, Isa::best());
    let (n, rank, size) = (network.features, network.rank(), network.metric_size());
    lists.resize_with(network.metrics, PairList::default);
    for (indices, coefficients) in contest.indices.iter().zip(&contest.distances) {
        for (row, (&prototype, &coefficient)) in indices.iter().zip(coefficients).enumerate() {
            let list = &mut lists[network.prototype_metrics[prototype as usize]];
            list.rows.push(row as u32);
            list.prototypes.push(prototype);
            list.coefficients.push(coefficient);
        }
    }
    let metric_sums = room(&mut sums.metric, network.metrics * size).chunks_mut(size);
    for (((list, metric_sums), omega), turned) in
        lists.iter_mut().zip(metric_sums).zip(geometry.metrics().chunks(size)).zip(geometry.turned.chunks(size))
    {
        const MOST: usize = 3 * TILE;
        for ((rows, prototypes), coefficients) in
            list.rows.chunks(MOST).zip(list.prototypes.chunks(MOST)).zip(list.coefficients.chunks(MOST))
        {
            let count = rows.len();
            let (differences, images) = (room(first, count * n), room(second, count * rank));
            let gaps_of = |at: usize| block.values[rows[at] as usize * n..][..n].iter().map(|cell| cell.is_gap());
            let clear_gaps = |values: &mut [T]| {
                let cells = values.iter_mut().zip((0..count).flat_map(gaps_of));
                cells.filter(|(_, is_gap)| *is_gap).for_each(|(cell, _)| *cell = T::ZERO);
            };
            lvqkit_kernel::differences(
                isa,
                n,
                lvqkit_kernel::Picked { values: block.values, indices: rows },
                lvqkit_kernel::Picked { values: geometry.prototypes(), indices: prototypes },
                differences,
            );
            if block.gaps {
                clear_gaps(differences);
            }
            matmul(isa, images, Write::Replace, Strided::rows(differences, n), turned);
            let each = Transfer {
                count,
                width: rank,
                from: RowMap::Each,
                to: RowMap::Each,
                scales: Some(coefficients),
                write: Write::Replace,
            };
            let scaled = room(third, count * rank);
            transfer(isa, each, images, scaled);
            matmul(isa, metric_sums, Write::Add, Strided::rows(scaled, rank).transposed(), differences);

            let onto_prototypes = Transfer { to: RowMap::At(prototypes), scales: None, write: Write::Add, ..each };
            if block.gaps {
                matmul(isa, differences, Write::Replace, Strided::rows(scaled, rank), omega);
                clear_gaps(differences);
                transfer(
                    isa,
                    Transfer { width: n, ..onto_prototypes },
                    differences,
                    room(&mut sums.rest, network.prototypes() * n),
                );
            } else {
                transfer(isa, onto_prototypes, scaled, room(&mut sums.pulls, network.prototypes() * rank));
            }
        }
        list.rows.clear();
        list.prototypes.clear();
        list.coefficients.clear();
    }
}

impl<T: Float> Sums<T> {
    fn write(&mut self, geometry: &Geometry<T>, gradient: &mut [f64]) {
        let (network, isa) = (&geometry.network, Isa::best());
        let (n, size) = (network.features, network.metric_size());
        let mut add = |offset: usize, factor: f64, values: &[T]| {
            gradient[offset..].iter_mut().zip(values).for_each(|(entry, value)| *entry += factor * value.wide());
        };
        let metric_offset = network.metric_range().start;
        if !self.turned.is_empty() {
            add_scaled(room(&mut self.metric, size), T::of(1.0), &transposed(&self.turned, [n, network.rank()]));
        }
        match network.metric {
            Metric::None => add(0, -2.0, &self.pulls),
            Metric::Layer { .. } => {
                add(0, -2.0, &self.pulls);
                add(metric_offset, 2.0, &self.metric);
                add(network.bias_range().start, 2.0, &self.rest);
            }
            Metric::Diagonal => {
                for ((pulls, squares), &metric) in
                    self.pulls.chunks_mut(n).zip(self.metric.chunks(n)).zip(&network.prototype_metrics)
                {
                    pulls
                        .iter_mut()
                        .zip(&geometry.metrics()[metric * n..])
                        .for_each(|(pull, &relevance)| *pull *= relevance);
                    add(metric_offset + metric * n, 1.0, squares);
                }
                add(0, -2.0, &self.pulls);
            }
            Metric::Matrix { rank } => {
                let (pulls, back) = (
                    room(&mut self.pulls, network.prototypes() * rank),
                    room(&mut self.rest, network.prototypes() * n),
                );
                if network.has_shared_matrix() {
                    matmul(isa, back, Write::Add, Strided::rows(pulls, rank), geometry.metrics());
                    // The blocks multiplied by x alone; this is the share of −w.
                    pulls.iter_mut().for_each(|pull| *pull = -*pull);
                    matmul(
                        isa,
                        &mut self.metric,
                        Write::Add,
                        Strided::rows(pulls, rank).transposed(),
                        geometry.prototypes(),
                    );
                } else {
                    for ((back, pulls), &metric) in
                        back.chunks_mut(n).zip(pulls.chunks(rank)).zip(&network.prototype_metrics)
                    {
                        matmul(
                            isa,
                            back,
                            Write::Add,
                            Strided::rows(pulls, rank),
                            &geometry.metrics()[metric * size..][..size],
                        );
                    }
                }
                add(0, -2.0, back);
                add(metric_offset, 2.0, &self.metric);
            }
        }
        if let Some(at) = network.temperature() {
            gradient[at] = self.temperature;
        }
    }
}
