//! The search under local matrices. Only ΩᵀΩ matters to a distance, so a triangular factor of it
//! stands in for Ω, at half the work.

use lvqkit_kernel::{Column, Factor, Isa, RowMap, Strided, Transfer, Write, factor_norms, matmul, transfer};

use crate::float::{Float, dot};
use crate::network::Network;
use crate::threads::Threads;

#[derive(Debug)]
pub(super) struct Factors<T> {
    matrices: Vec<T>,
    /// Each prototype under its factor.
    images: Vec<T>,
    triangular: bool,
}

impl<T> Default for Factors<T> {
    fn default() -> Self {
        Self { matrices: Vec::new(), images: Vec::new(), triangular: false }
    }
}

impl<T: Float> Factors<T> {
    pub fn set(&mut self, network: &Network, prototypes: &[T], metrics: &[T], many_rows: bool, threads: &Threads) {
        let (n, rank, size) = (network.features, network.rank(), network.metric_size());
        self.triangular = many_rows && rank > 6 && 4 * rank > n;
        metrics.clone_into(&mut self.matrices);
        if self.triangular {
            threads.for_each(self.matrices.chunks_mut(size), |matrix| triangulate(matrix, n));
        }
        self.images.resize(network.prototypes() * rank, T::ZERO);
        for ((image, prototype), &metric) in
            self.images.chunks_mut(rank).zip(prototypes.chunks(n)).zip(&network.prototype_metrics)
        {
            matmul(
                Isa::best(),
                image,
                Write::Replace,
                Strided::rows(&self.matrices[metric * size..][..size], n),
                prototype,
            );
        }
    }

    pub fn measure(&self, network: &Network, tile: (&[Column<T>], usize), out: &mut [Column<T>]) {
        let size = network.metric_size();
        for ((out, image), &metric) in
            out.iter_mut().zip(self.images.chunks(network.rank())).zip(&network.prototype_metrics)
        {
            let factor = Factor { matrix: &self.matrices[metric * size..][..size], image, triangular: self.triangular };
            factor_norms(Isa::best(), lvqkit_kernel::TileView { columns: tile.0, count: tile.1 }, factor, out);
        }
    }
}

/// Householder reflections, in place: the R of a QR decomposition, which needs no full rank.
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
