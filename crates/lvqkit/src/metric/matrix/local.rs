//! The kernels for local matrices. Only ΩᵀΩ matters to a distance, so a triangular factor of it
//! can stand in for Ω, at half the work.

use lvqkit_kernel::{
    Aligned, Column, Factor, Isa, RowMap, Strided, TILE, Transfer, Write, factor_norms, matmul, transfer,
};

use super::OMEGA;
use super::pairwise::add_pairwise;
use crate::metric::kernels::{
    Distances, GradientBlock, GradientScratch, GradientSums, HandGradient, MeasureScratch, add_to_gradient,
    cached_block_rows,
};
use crate::metric::squared::{as_tile, measure_with_gaps};
use crate::parameters::{Parameters, Sizes};
use crate::prepare::RowBlock;
use crate::support::error::Result;
use crate::support::float::{Float, dot, grown_to, transpose_into};
use crate::support::threads::Threads;

#[derive(Debug, Default)]
pub(super) struct LocalMatrices<T> {
    /// Each Ωᵀ.
    transposed: Aligned<T>,
    /// Each Ω, or its triangular factor.
    factors: Vec<T>,
    are_triangular: bool,
    /// Each prototype times its factor.
    images: Vec<T>,
}

/// The one of these matrices that prototype k is measured by.
fn matrix_of<'a, T>(matrices: &'a [T], sizes: &Sizes, k: usize) -> &'a [T] {
    let size = sizes.rank * sizes.features;
    &matrices[sizes.prototype_metrics[k] * size..][..size]
}

impl<T: Float> Distances<T> for LocalMatrices<T> {
    fn set(&mut self, parameters: Parameters<T>, many_rows: bool, threads: &Threads) {
        let (omegas, sizes) = (parameters.metric(OMEGA), parameters.sizes);
        let (n, rank) = (sizes.features, sizes.rank);
        transpose_into(omegas, rank, n, self.transposed.resized(omegas.len()));
        omegas.clone_into(&mut self.factors);
        // A flat matrix has too small a triangle to save anything.
        self.are_triangular = many_rows && rank > 6 && 4 * rank > n;
        if self.are_triangular {
            threads.for_each(self.factors.chunks_mut(rank * n), |factor| triangulate(factor, n));
        }
        self.images.resize(sizes.prototypes() * rank, T::ZERO);
        for (k, (image, prototype)) in self.images.chunks_mut(rank).zip(parameters.prototypes().chunks(n)).enumerate() {
            let factor = Strided::rows(matrix_of(&self.factors, sizes, k), n);
            matmul(Isa::best(), image, Write::Replace, factor, prototype);
        }
    }

    fn measure(
        &self,
        parameters: Parameters<T>,
        rows: RowBlock<T>,
        scratch: &mut MeasureScratch<T>,
        out: &mut [Column<T>],
    ) -> Result<()> {
        let (sizes, isa) = (parameters.sizes, Isa::best());
        if rows.has_gaps {
            let [difference, image] = &mut scratch.buffers;
            let image = grown_to(image, sizes.rank);
            measure_with_gaps(parameters, rows.values, difference, out, |k, difference| {
                let difference = Strided::rows(difference, sizes.features);
                matmul(isa, image, Write::Replace, difference, matrix_of(&self.transposed, sizes, k));
                dot(image, image)
            });
        } else {
            let tile = as_tile(rows.values, sizes.features, &mut scratch.columns);
            for (k, (out, image)) in out.iter_mut().zip(self.images.chunks(sizes.rank)).enumerate() {
                let matrix = matrix_of(&self.factors, sizes, k);
                factor_norms(isa, tile, Factor { matrix, image, triangular: self.are_triangular }, out);
            }
        }
        Ok(())
    }

    fn hand_gradient(&self) -> Option<&dyn HandGradient<T>> {
        Some(self)
    }
}

impl<T: Float> HandGradient<T> for LocalMatrices<T> {
    /// If only two prototypes have a say in a row, it takes many rows for each matrix to get a product of a useful size.
    fn block_rows(&self, sizes: &Sizes, slots: usize) -> usize {
        if slots == 2 { 64 * TILE } else { cached_block_rows(sizes) }
    }

    fn add_block(
        &self,
        parameters: Parameters<T>,
        block: GradientBlock<T>,
        scratch: &mut GradientScratch<T>,
        sums: &mut GradientSums<T>,
    ) {
        add_pairwise(parameters, &self.transposed, block, scratch, sums);
    }

    fn finish(&self, parameters: Parameters<T>, sums: &mut GradientSums<T>, gradient: &mut [f64]) {
        let (omegas, sizes) = (parameters.metric(OMEGA), parameters.sizes);
        let pulls = grown_to(&mut sums.pulls, sizes.prototypes() * sizes.rank);
        let among_features = grown_to(&mut sums.extra, sizes.prototypes() * sizes.features);
        for (k, (out, pull)) in among_features.chunks_mut(sizes.features).zip(pulls.chunks(sizes.rank)).enumerate() {
            matmul(Isa::best(), out, Write::Add, Strided::rows(pull, sizes.rank), matrix_of(omegas, sizes, k));
        }
        add_to_gradient(gradient, -2.0, among_features);
        add_to_gradient(&mut gradient[parameters.layout.metric_range(OMEGA)], 2.0, &sums.weights);
    }
}

/// Replaces the matrix by the R of its QR decomposition, using Householder reflections, which need no full rank.
fn triangulate<T: Float>(matrix: &mut [T], width: usize) {
    let (height, isa) = (matrix.len() / width, Isa::best());
    let (mut normal, mut image) = (vec![T::ZERO; height], vec![T::ZERO; width]);
    for j in 0..(height - 1).min(width) {
        let (rest, normal) = (&mut matrix[j * width..], &mut normal[j..]);
        normal.iter_mut().zip(rest.chunks(width)).for_each(|(entry, row)| *entry = row[j]);
        let length = dot(normal, normal).sqrt();
        // Below this the squares underflow, and the column is nothing beside a matrix of unit norm.
        if length > T::of(1e-18) {
            normal[0] += if normal[0] < T::ZERO { -length } else { length };
            matmul(isa, &mut image, Write::Replace, Strided::rows(normal, height - j), rest);
            let scale = T::of(-1.0) / (length * normal[0].abs());
            normal.iter_mut().for_each(|entry| *entry *= scale);
            let update = Transfer {
                count: height - j,
                width,
                from: RowMap::First,
                to: RowMap::Each,
                scales: Some(normal),
                write: Write::Add,
            };
            transfer(isa, update, &image, rest);
        }
        rest.chunks_mut(width).skip(1).for_each(|row| row[j] = T::ZERO);
    }
}
