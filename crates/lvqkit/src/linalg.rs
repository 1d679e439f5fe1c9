//! Decompositions, by faer, of matrices that are stored row by row.

use faer::linalg::solvers::Solve;
use faer::{MatRef, Side};

use crate::{Error, ErrorKind, Result};

fn view(values: &[f64], columns: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(values, values.len() / columns, columns)
}

/// Entries of the columns, one column after another.
fn columns_as_rows(matrix: MatRef<f64>) -> Vec<f64> {
    matrix.col_iter().flat_map(|column| column.iter().copied()).collect()
}

/// Gives an axis the sign that makes its largest entry positive.
pub(crate) fn fix_sign(axis: &mut [f64]) {
    let largest = axis
        .iter()
        .fold(0.0, |largest: f64, &entry| if entry.abs() > largest.abs() * (1.0 + 1e-9) { entry } else { largest });
    axis.iter_mut().for_each(|entry| *entry = *entry * largest.signum() + 0.0);
}

/// The eigenvalues of a positive semidefinite matrix, falling and never negative, and its axes as rows.
pub(crate) fn eigen(symmetric: &[f64], size: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let failed = || {
        Error::new(ErrorKind::Data, "the values are too large to decompose")
            .with_help("scale the features, with `scale` zscore")
    };
    if !symmetric.iter().all(|entry| entry.is_finite()) {
        return Err(failed());
    }
    let found = view(symmetric, size).self_adjoint_eigen(Side::Lower).map_err(|_| failed())?;
    let mut axes = columns_as_rows(found.U().reverse_cols());
    axes.chunks_mut(size).for_each(fix_sign);
    Ok((found.S().column_vector().iter().rev().map(|value| value.max(0.0)).collect(), axes))
}

/// Orthonormal rows with the same span, each within that of the rows up to it.
pub(crate) fn orthonormal_rows(rows: &[f64], columns: usize) -> Vec<f64> {
    let mut basis = columns_as_rows(view(rows, columns).transpose().qr().compute_thin_Q().as_ref());
    basis.chunks_mut(columns).for_each(fix_sign);
    basis
}

/// ln det A and A⁻¹, if A is positive definite.
pub(crate) fn log_det_and_inverse(symmetric: &[f64], size: usize) -> Option<(f64, Vec<f64>)> {
    let factor = view(symmetric, size).llt(Side::Lower).ok()?;
    let log_det = 2.0 * (0..size).map(|i| factor.L()[(i, i)].ln()).sum::<f64>();
    Some((log_det, columns_as_rows(factor.solve(faer::Mat::<f64>::identity(size, size)).as_ref())))
}

pub(crate) fn identity(size: usize) -> Vec<f64> {
    (0..size * size).map(|at| f64::from(at / size == at % size)).collect()
}
