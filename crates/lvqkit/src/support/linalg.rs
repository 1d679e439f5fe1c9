//! What LVQ needs of linear algebra, for matrices that are stored row by row.

use lvqkit_kernel::{Eigen, Isa, Strided, Write, matmul, symmetric_eigen};

use super::error::{Error, ErrorKind, Result};
use super::float::{dot, product, transposed};
use super::random::{Purpose, Random};
use super::threads::Threads;

/// Gives an axis the sign that makes its largest entry positive. Of entries that differ only by
/// rounding the first counts, so that the sign is the same on every processor.
pub(crate) fn fix_sign(axis: &mut [f64]) {
    let largest = axis
        .iter()
        .fold(0.0, |largest: f64, &entry| if entry.abs() > largest.abs() * (1.0 + 1e-9) { entry } else { largest });
    // Adding 0 turns −0 into 0.
    axis.iter_mut().for_each(|entry| *entry = *entry * largest.signum() + 0.0);
}

/// The eigenvalues of a positive semidefinite matrix from the largest down, and its eigenvectors as rows.
/// An eigenvalue that rounding has made negative becomes 0.
pub(crate) fn eigen(symmetric: &[f64], size: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let failed = || {
        Error::new(ErrorKind::Data, "the values are too large to decompose")
            .with_help("scale the features, with `scale` zscore")
    };
    let Eigen { values, vectors: mut axes } = symmetric_eigen(Isa::best(), symmetric, size).ok_or_else(failed)?;
    axes.chunks_mut(size).for_each(fix_sign);
    Ok((values.iter().map(|value| value.max(0.0)).collect(), axes))
}

/// The first `count` axes of [`eigen`], as rows. If the matrix is large and few axes are wanted, they come from
/// subspace iteration (Halko, Martinsson and Tropp 2011). Axes of nearly equal eigenvalues may then be mixed.
pub(crate) fn leading_axes(symmetric: &[f64], size: usize, count: usize, threads: &Threads) -> Result<Vec<f64>> {
    const SPARE: usize = 16;
    const ROUNDS: usize = 8;
    let kept = count + SPARE;
    if size <= 256 || 4 * kept > size {
        return Ok(eigen(symmetric, size)?.1[..count * size].to_vec());
    }
    let mut random = Random::new(0, Purpose::Sample, 3);
    let mut basis: Vec<f64> = (0..kept * size).map(|_| random.uniform() - 0.5).collect();
    let image = |basis: &[f64]| {
        let halves: Vec<&[f64]> = basis.chunks(kept.div_ceil(2) * size).collect();
        threads.map(halves.len(), |half| product(halves[half], size, symmetric)).concat()
    };
    for _ in 0..ROUNDS {
        basis = orthonormal_rows(&image(&basis), size);
    }
    let inside = product(&image(&basis), size, &transposed(&basis, kept, size));
    let mut axes = product(&eigen(&inside, kept)?.1[..count * kept], kept, &basis);
    axes.chunks_mut(size).for_each(fix_sign);
    Ok(axes)
}

/// The directions along which some rows reach farthest from the origin.
pub(crate) struct PrincipalAxes {
    /// The rows' sum of squares along each axis, from the largest down.
    pub squares: Vec<f64>,
    /// Orthonormal rows.
    pub axes: Vec<f64>,
}

/// The first `count` principal axes of rows of this width, or all if there are fewer. They come from subspace
/// iteration on the rows themselves, so the time grows only in proportion to the width.
pub(crate) fn principal_axes(rows: &[f64], width: usize, count: usize) -> Result<PrincipalAxes> {
    const SPARE: usize = 8;
    const ROUNDS: usize = 2;
    let (count, mut kept) = (count.min(width), count + SPARE);
    let images = |basis: &[f64]| product(rows, width, &transposed(basis, basis.len() / width, width));
    let times_images = |images: &[f64], kept: usize, right: &[f64], columns: usize| {
        let mut out = vec![0.0; kept * columns];
        matmul(Isa::best(), &mut out, Write::Replace, Strided::rows(images, kept).transposed(), right);
        out
    };
    let basis = if 2 * kept >= width {
        kept = width;
        identity(width)
    } else {
        let mut random = Random::new(0, Purpose::Sample, 3);
        let start: Vec<f64> = (0..kept * width).map(|_| random.uniform() - 0.5).collect();
        (0..ROUNDS).fold(start, |basis, _| orthonormal_rows(&times_images(&images(&basis), kept, rows, width), width))
    };
    let inside = images(&basis);
    let (mut squares, mixtures) = eigen(&times_images(&inside, kept, &inside, kept), kept)?;
    squares.truncate(count);
    let mut axes = product(&mixtures[..count * kept], kept, &basis);
    axes.chunks_mut(width).for_each(fix_sign);
    Ok(PrincipalAxes { squares, axes })
}

/// Orthonormal rows, of which the first k span what the first k given rows do.
pub(crate) fn orthonormal_rows(rows: &[f64], columns: usize) -> Vec<f64> {
    let mut basis = lvqkit_kernel::orthonormal_rows(Isa::best(), rows, columns);
    basis.chunks_mut(columns).for_each(fix_sign);
    basis
}

pub(crate) fn identity(size: usize) -> Vec<f64> {
    (0..size * size).map(|at| f64::from(at / size == at % size)).collect()
}

/// The dot products of all pairs of rows.
pub(crate) fn gram(rows: &[f64], width: usize) -> Vec<f64> {
    product(rows, width, &transposed(rows, rows.len() / width, width))
}

/// The matrix S for which ‖S δ‖² = δᵀ Σ⁻¹ δ. The covariance Σ is first shrunk towards its diagonal until it can be inverted.
pub(crate) fn whitening(covariance: &[f64], n: usize) -> Result<Vec<f64>> {
    // A constant feature gets an infinite spread, which makes its entries of S zero.
    let spread: Vec<f64> = (0..n)
        .map(|j| covariance[j * n + j].sqrt())
        .map(|spread| if spread > 0.0 { spread } else { f64::INFINITY })
        .collect();
    let correlation: Vec<f64> = covariance
        .iter()
        .enumerate()
        .map(|(at, entry)| if at / n == at % n { 1.0 } else { entry / spread[at / n] / spread[at % n] })
        .collect();
    let (values, mut axes) = eigen(&correlation, n)?;
    let shrunk = |value: f64, share: f64| (1.0 - share) * value + share;
    let share = [0.0, 1e-4, 1e-3, 1e-2]
        .into_iter()
        .find(|&share| shrunk(values[n - 1], share) > 1e-5 * shrunk(values[0], share))
        .unwrap_or(0.1);
    for (axis, &value) in axes.chunks_mut(n).zip(&values) {
        axis.iter_mut().zip(&spread).for_each(|(entry, spread)| *entry /= spread * shrunk(value, share).sqrt());
    }
    Ok(axes)
}

/// Scales values to unit length, unless they are all 0.
pub(crate) fn normalise(values: &mut [f64]) {
    let length = dot(values, values).sqrt();
    if length > 0.0 {
        values.iter_mut().for_each(|value| *value /= length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_leading_axes_of_a_large_matrix_are_those_it_was_made_of() {
        let (size, mut random) = (300, Random::new(1, Purpose::Sample, 0));
        let axes = orthonormal_rows(&(0..size * size).map(|_| random.normal()).collect::<Vec<_>>(), size);
        let scaled: Vec<f64> = axes.iter().enumerate().map(|(at, entry)| entry / (1 + at / size) as f64).collect();
        let found =
            leading_axes(&product(&transposed(&axes, size, size), size, &scaled), size, 3, &Threads::new(2)).unwrap();
        assert!(found.len() == 3 * size && found.iter().zip(&axes).all(|(a, b)| (a - b).abs() < 1e-5));
    }

    #[test]
    fn the_principal_axes_of_rows_are_those_they_were_made_of() {
        for width in [6, 90] {
            let mut random = Random::new(2, Purpose::Sample, 0);
            let axes = orthonormal_rows(&(0..4 * width).map(|_| random.normal()).collect::<Vec<_>>(), width);
            let lengths = [8.0, 4.0, 2.0, 1.0];
            let rows: Vec<f64> = axes.iter().enumerate().map(|(at, entry)| lengths[at / width] * entry).collect();
            let found = principal_axes(&rows, width, 5).unwrap();
            assert!(found.axes.iter().zip(&axes).all(|(a, b)| (a - b).abs() < 1e-9));
            assert!(found.squares.iter().zip([64.0, 16.0, 4.0, 1.0, 0.0]).all(|(a, b)| (a - b).abs() < 1e-9));
            assert!(gram(&found.axes, width).iter().zip(identity(5)).all(|(a, b)| (a - b).abs() < 1e-9));
        }
    }
}
