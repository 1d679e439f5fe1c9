//! The kernels for one matrix that all the prototypes share. Each complete row is projected once,
//! and then measured by the squared Euclidean distance.

use lvqkit_kernel::{Aligned, Column, Isa, Strided, Write, matmul};

use super::OMEGA;
use super::pairwise::add_pairwise;
use crate::metric::activation::LayerActivation;
use crate::metric::kernels::{
    Distances, GradientBlock, GradientScratch, GradientSums, HandGradient, MeasureScratch, SharedProjection,
    add_to_gradient,
};
use crate::metric::squared::{add_outer_products, add_projected_pulls, collect_outer_products, measure_squares};
use crate::parameters::{Parameters, Sizes};
use crate::prepare::RowBlock;
use crate::support::error::Result;
use crate::support::float::{Float, add_scaled, dot, grown_to, product, transpose_into};
use crate::support::threads::Threads;

#[derive(Debug, Default)]
pub(super) struct SharedMatrix<T> {
    /// Ωᵀ.
    transposed: Aligned<T>,
    /// Ω w for each prototype.
    points: Vec<T>,
}

impl<T: Float> SharedMatrix<T> {
    /// With 0 in the gaps of x − w, its image is that of the present cells, less Ω w, plus what the gaps add to Ω w.
    /// So the row is still projected only once.
    fn measure_with_gaps(
        &self,
        parameters: Parameters<T>,
        rows: &[T],
        scratch: &mut MeasureScratch<T>,
        out: &mut [Column<T>],
    ) {
        let (n, rank) = (parameters.sizes.features, parameters.sizes.rank);
        let [present, images] = &mut scratch.buffers;
        let present = grown_to(present, n);
        let (image, of_present) = grown_to(images, 2 * rank).split_at_mut(rank);
        for (lane, row) in rows.chunks(n).enumerate() {
            present.iter_mut().zip(row).for_each(|(cell, &x)| *cell = if x.is_gap() { T::ZERO } else { x });
            matmul(Isa::best(), of_present, Write::Replace, Strided::rows(present, n), &self.transposed);
            let gaps: Vec<usize> = (0..n).filter(|&j| row[j].is_gap()).collect();
            for ((out, point), prototype) in
                out.iter_mut().zip(self.points.chunks(rank)).zip(parameters.prototypes().chunks(n))
            {
                for (entry, (&of_present, &point)) in image.iter_mut().zip(of_present.iter().zip(point)) {
                    *entry = of_present - point;
                }
                gaps.iter().for_each(|&j| add_scaled(image, prototype[j], &self.transposed[j * rank..][..rank]));
                out.0[lane] = dot(image, image);
            }
        }
    }
}

impl<T: Float> Distances<T> for SharedMatrix<T> {
    fn set(&mut self, parameters: Parameters<T>, _: bool, _: &Threads) {
        let (omega, sizes) = (parameters.metric(OMEGA), parameters.sizes);
        transpose_into(omega, sizes.rank, sizes.features, self.transposed.resized(omega.len()));
        self.points = product(parameters.prototypes(), sizes.features, &self.transposed);
    }

    fn projected_width(&self, sizes: &Sizes, has_gaps: bool) -> Option<usize> {
        (!has_gaps).then_some(sizes.rank)
    }

    fn project(&self, parameters: Parameters<T>, rows: &[T], out: &mut [T], _: Option<&mut Vec<T>>) {
        matmul(Isa::best(), out, Write::Replace, Strided::rows(rows, parameters.sizes.features), &self.transposed);
    }

    fn measure(
        &self,
        parameters: Parameters<T>,
        rows: RowBlock<T>,
        scratch: &mut MeasureScratch<T>,
        out: &mut [Column<T>],
    ) -> Result<()> {
        if rows.has_gaps {
            self.measure_with_gaps(parameters, rows.values, scratch, out);
        } else {
            measure_squares(rows.values, &self.points, &mut scratch.columns, out);
        }
        Ok(())
    }

    fn hand_gradient(&self) -> Option<&dyn HandGradient<T>> {
        Some(self)
    }

    fn shared_projection<'a>(&'a self, _: Parameters<'a, T>) -> Option<SharedProjection<'a, T>> {
        let activation = LayerActivation::Identity;
        Some(SharedProjection { transposed: &self.transposed, bias: &[], activation, points: &self.points })
    }
}

impl<T: Float> HandGradient<T> for SharedMatrix<T> {
    fn add_block(
        &self,
        parameters: Parameters<T>,
        block: GradientBlock<T>,
        scratch: &mut GradientScratch<T>,
        sums: &mut GradientSums<T>,
    ) {
        if block.rows.has_gaps {
            return add_pairwise(parameters, &self.transposed, block, scratch, sums);
        }
        let sizes = parameters.sizes;
        let per_row = add_projected_pulls(&self.points, sizes.rank, block, &mut scratch.per_row, &mut sums.pulls);
        add_outer_products(sizes, per_row, block.rows.values, sums);
    }

    fn finish(&self, parameters: Parameters<T>, sums: &mut GradientSums<T>, gradient: &mut [f64]) {
        let (sizes, isa) = (parameters.sizes, Isa::best());
        collect_outer_products(sizes, sums);
        let pulls = grown_to(&mut sums.pulls, self.points.len());
        let among_features = grown_to(&mut sums.extra, parameters.prototypes().len());
        matmul(isa, among_features, Write::Add, Strided::rows(pulls, sizes.rank), parameters.metric(OMEGA));
        add_to_gradient(gradient, -2.0, among_features);

        // The blocks took their outer products with x alone, so the share of −w is still missing.
        pulls.iter_mut().for_each(|pull| *pull = -*pull);
        matmul(
            isa,
            &mut sums.weights,
            Write::Add,
            Strided::rows(pulls, sizes.rank).transposed(),
            parameters.prototypes(),
        );
        add_to_gradient(&mut gradient[parameters.layout.metric_range(OMEGA)], 2.0, &sums.weights);
    }
}
