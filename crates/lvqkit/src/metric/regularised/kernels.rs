//! The kernels of the regularised metric.
//!
//! A row is projected to its warped features u, followed by their image z = Ω u. In that joint space the distance is a
//! weighted sum of squares. Every prototype has a say in every row's cost, so the gradient is made of dense products.

use lvqkit_kernel::{Column, Isa, Strided, TILE, Term, Write, matmul, pair_sums, row_dots};

use super::warp::{Bends, Knots, WARP_SLOPES};
use super::{DIAGONALS, OMEGA};
use crate::metric::kernels::{
    Distances, GradientBlock, GradientScratch, GradientSums, HandGradient, MeasureScratch, add_to_gradient,
};
use crate::metric::squared::as_tile;
use crate::parameters::{Parameters, Sizes};
use crate::prepare::RowBlock;
use crate::support::error::Result;
use crate::support::float::{Float, add_scaled, grown_to, product, transposed, wide_sum};
use crate::support::threads::Threads;

#[derive(Debug, Default)]
pub(super) struct RegularisedDistances<T> {
    knots: Option<Knots>,
    warp: Option<Bends<T>>,
    /// The mean of the warped prototypes. Everything is measured from it, so that the products lose no digits.
    origin: Vec<T>,
    /// The prototypes in the joint space.
    points: Vec<T>,
    /// Their weights in that space: a² for u, and 1 for z.
    weights: Vec<T>,
    /// The u of each prototype.
    warped: Vec<T>,
    /// The z of each prototype.
    images: Vec<T>,
    /// The a² of each prototype.
    squares: Vec<T>,
    /// a² ⊙ u for each prototype, followed by the rows of −Ω.
    attractions: Vec<T>,
}

impl<T: Float> RegularisedDistances<T> {
    pub fn new(knots: Option<Knots>) -> Self {
        Self { knots, ..Self::default() }
    }

    /// Adds the rows' share of the warp's gradient. `stack` is as in [`HandGradient::add_block`] below.
    fn add_warp_sums(
        &self,
        warp: &Bends<T>,
        block: GradientBlock<T>,
        stack: &[T],
        buffers: [&mut Vec<T>; 2],
        sums: &mut Vec<T>,
    ) {
        let (n, isa) = (self.origin.len(), Isa::best());
        let rows = block.rows.values.len() / n;
        let [weights, attractions] = buffers.map(|buffer| grown_to(buffer, rows * n));
        let coefficients = Strided::rows(&stack[..self.squares.len() / n * rows], rows).transposed();
        matmul(isa, weights, Write::Replace, coefficients, &self.squares);
        matmul(isa, attractions, Write::Replace, Strided::rows(stack, rows).transposed(), &self.attractions);
        let sums = grown_to(sums, warp.sum_count());
        T::vectorize(
            #[inline(always)]
            || {
                let of_rows =
                    block.rows.values.chunks_exact(n).zip(block.projected.chunks_exact(block.projected.len() / rows));
                for ((row, projected), (slopes, attractions)) in
                    of_rows.zip(weights.chunks_exact_mut(n).zip(attractions.chunks_exact(n)))
                {
                    for ((slope, &u), &attraction) in slopes.iter_mut().zip(projected).zip(attractions) {
                        *slope = T::of(2.0) * (*slope * u - attraction);
                    }
                    warp.add_sums(row, slopes, sums);
                }
            },
        );
    }
}

impl<T: Float> Distances<T> for RegularisedDistances<T> {
    fn set(&mut self, parameters: Parameters<T>, _: bool, _: &Threads) {
        let (n, rank, omega) = (parameters.sizes.features, parameters.sizes.rank, parameters.metric(OMEGA));
        self.warp = self.knots.as_ref().map(|knots| Bends::new(knots, parameters.metric(WARP_SLOPES)));
        self.warped = self
            .warp
            .as_ref()
            .map_or_else(|| parameters.prototypes().to_vec(), |warp| warp.of_rows(parameters.prototypes()));
        self.origin = vec![T::ZERO; n];
        let share = T::of(1.0 / parameters.sizes.prototypes() as f64);
        self.warped.chunks(n).for_each(|warped| add_scaled(&mut self.origin, share, warped));
        self.warped.chunks_mut(n).for_each(|warped| add_scaled(warped, T::of(-1.0), &self.origin));

        self.images = vec![T::ZERO; parameters.sizes.prototypes() * rank];
        self.squares = parameters.metric(DIAGONALS).iter().map(|&a| a * a).collect();
        self.points.clear();
        self.weights.clear();
        for ((warped, image), squares) in
            self.warped.chunks(n).zip(self.images.chunks_mut(rank)).zip(self.squares.chunks(n))
        {
            row_dots(Isa::best(), n, omega, warped, image);
            self.points.extend(warped.iter().chain(&*image));
            self.weights.extend(squares.iter().copied().chain(std::iter::repeat_n(T::of(1.0), rank)));
        }
        self.attractions.clear();
        if self.warp.is_some() {
            self.attractions.extend(self.squares.iter().zip(&self.warped).map(|(&square, &u)| square * u));
            self.attractions.extend(omega.iter().map(|&entry| -entry));
        }
    }

    fn projected_width(&self, sizes: &Sizes, _: bool) -> Option<usize> {
        Some(sizes.features + sizes.rank)
    }

    fn project(&self, parameters: Parameters<T>, rows: &[T], out: &mut [T], _: Option<&mut Vec<T>>) {
        let (n, omega, isa) = (parameters.sizes.features, parameters.metric(OMEGA), Isa::best());
        T::vectorize(
            #[inline(always)]
            || {
                for (row, out) in rows.chunks_exact(n).zip(out.chunks_exact_mut(n + parameters.sizes.rank)) {
                    let (warped, image) = out.split_at_mut(n);
                    if let Some(warp) = &self.warp {
                        warp.apply(row, warped);
                        warped.iter_mut().zip(&self.origin).for_each(|(u, &origin)| *u -= origin);
                    } else {
                        warped.iter_mut().zip(row).zip(&self.origin).for_each(|((u, &x), &origin)| *u = x - origin);
                    }
                    row_dots(isa, n, omega, warped, image);
                }
            },
        );
    }

    fn measure(
        &self,
        parameters: Parameters<T>,
        rows: RowBlock<T>,
        scratch: &mut MeasureScratch<T>,
        out: &mut [Column<T>],
    ) -> Result<()> {
        let tile = as_tile(rows.values, parameters.sizes.features + parameters.sizes.rank, &mut scratch.columns);
        pair_sums(Isa::best(), Term::Square, tile, &self.points, Some(&self.weights), out);
        Ok(())
    }

    fn hand_gradient(&self) -> Option<&dyn HandGradient<T>> {
        Some(self)
    }
}

/// With p for a projected row, `sums.pulls` holds Σ c·p for each prototype and then Σ q·p for each row of Ω.
/// `sums.weights` holds Σ c·p², `sums.extra` holds Σ c, and `sums.bends` belongs to the warp.
impl<T: Float> HandGradient<T> for RegularisedDistances<T> {
    fn block_rows(&self, sizes: &Sizes, slots: usize) -> usize {
        if sizes.features + slots <= 128 { 4 * TILE } else { 2 * TILE }
    }

    /// The stack has each prototype's coefficients c, and then each entry of q = Σ c·(z − the prototype's z).
    fn add_block(
        &self,
        parameters: Parameters<T>,
        block: GradientBlock<T>,
        scratch: &mut GradientScratch<T>,
        sums: &mut GradientSums<T>,
    ) {
        let (sizes, isa, rows) = (parameters.sizes, Isa::best(), block.coefficients[0].len());
        let (n, width, prototypes) = (sizes.features, sizes.features + sizes.rank, sizes.prototypes());
        let [totals, stack, spare] = &mut scratch.buffers;
        totals.clear();
        stack.clear();
        for (coefficients, sum) in block.coefficients.iter().zip(grown_to(&mut sums.extra, prototypes)) {
            stack.extend(coefficients);
            add_scaled(grown_to(totals, rows), T::of(1.0), coefficients);
            *sum += T::of(wide_sum(coefficients));
        }
        let (coefficients, pulls) = grown_to(stack, (prototypes + sizes.rank) * rows).split_at_mut(prototypes * rows);
        matmul(isa, pulls, Write::Replace, Strided::rows(&self.images, sizes.rank).transposed(), coefficients);
        for (axis, pulls) in pulls.chunks_mut(rows).enumerate() {
            for ((pull, &total), projected) in pulls.iter_mut().zip(&*totals).zip(block.projected.chunks_exact(width)) {
                *pull = total * projected[n + axis] - *pull;
            }
        }

        let squares = scratch.per_row.resized(block.projected.len());
        T::vectorize(
            #[inline(always)]
            || squares.iter_mut().zip(block.projected).for_each(|(square, &value)| *square = value * value),
        );
        matmul(
            isa,
            grown_to(&mut sums.weights, prototypes * width),
            Write::Add,
            Strided::rows(coefficients, rows),
            squares,
        );
        let out = grown_to(&mut sums.pulls, (prototypes + sizes.rank) * width);
        matmul(isa, out, Write::Add, Strided::rows(stack, rows), block.projected);
        if let Some(warp) = &self.warp {
            self.add_warp_sums(warp, block, stack, [totals, spare], &mut sums.bends);
        }
    }

    fn finish(&self, parameters: Parameters<T>, sums: &mut GradientSums<T>, gradient: &mut [f64]) {
        let (sizes, layout) = (parameters.sizes, parameters.layout);
        let (n, rank, width) = (sizes.features, sizes.rank, sizes.features + sizes.rank);
        let (of_prototypes, of_matrix) = sums.pulls.split_at(sizes.prototypes() * width);

        // These become Σ c·δ for each prototype, among the warped features and among their images.
        let (mut pulls, mut image_pulls) =
            (Vec::with_capacity(self.warped.len()), Vec::with_capacity(self.images.len()));
        let diagonals =
            gradient[layout.metric_range(DIAGONALS)].chunks_mut(n).zip(parameters.metric(DIAGONALS).chunks(n));
        for (k, (gradient, diagonal)) in diagonals.enumerate() {
            let [firsts, seconds, point] =
                [of_prototypes, &sums.weights, &self.points].map(|all| &all[k * width..][..width]);
            let pull = |j: usize| firsts[j] - sums.extra[k] * point[j];
            pulls.extend((0..n).map(pull));
            image_pulls.extend((n..width).map(pull));
            for j in 0..n {
                gradient[j] += 2.0 * (diagonal[j] * (seconds[j] - point[j] * (firsts[j] + pull(j)))).wide();
            }
        }

        let of_points = product(&transposed(&image_pulls, sizes.prototypes(), rank), sizes.prototypes(), &self.warped);
        let in_omega = gradient[layout.metric_range(OMEGA)].chunks_mut(n);
        for (gradient, (of_rows, of_points)) in in_omega.zip(of_matrix.chunks(width).zip(of_points.chunks(n))) {
            add_to_gradient(gradient, 2.0, of_rows);
            add_to_gradient(gradient, -2.0, of_points);
        }

        let mut in_warped = product(&image_pulls, rank, parameters.metric(OMEGA));
        for ((slope, &pull), &square) in in_warped.iter_mut().zip(&pulls).zip(&self.squares) {
            *slope = T::of(-2.0) * (*slope + square * pull);
        }
        if let Some(warp) = &self.warp {
            for (prototype, slopes) in parameters.prototypes().chunks(n).zip(in_warped.chunks_mut(n)) {
                warp.add_sums(prototype, slopes, &mut sums.bends);
                warp.pull_back(prototype, slopes);
            }
            warp.add_to_gradient(&sums.bends, &mut gradient[layout.metric_range(WARP_SLOPES)]);
        }
        add_to_gradient(gradient, 1.0, &in_warped);
    }
}
