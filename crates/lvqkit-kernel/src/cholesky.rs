//! Cholesky's decomposition A = RᵀR, for the test of definiteness and for the inverse.

use std::ops::Range;

use crate::matmul::matmul_columns;
use crate::{Isa, Strided, Write};

/// How many rows are brought up to date by one matrix product, which does nearly all the work.
/// The product reads all the earlier rows, so a matrix that outgrows the cache gets larger blocks.
fn block_rows(size: usize) -> usize {
    if size < 512 { 18 } else { 48 }
}

/// What the inversion of a matrix gives.
#[derive(Clone, Debug)]
pub struct Inverse {
    /// The logarithm of the determinant.
    pub log_determinant: f64,
    /// The inverse, row by row.
    pub entries: Vec<f64>,
}

/// Turns rows `[A | B]` of this width into `[R | R⁻ᵀB]`, or returns false if A is not positive
/// definite. B must be absent or zero above its diagonal. What is left below the diagonal of R means nothing.
fn eliminate(isa: Isa, rows: &mut [f64], width: usize) -> bool {
    let size = rows.len() / width;
    let mut multipliers = Vec::new();
    for first in (0..size).step_by(block_rows(size)) {
        let (finished, rest) = rows.split_at_mut(first * width);
        let height = block_rows(size).min(rest.len() / width);
        let block = &mut rest[..height * width];
        // The columns before these are below the diagonal of R, and those after them are zeros of B.
        let columns = first..width.min(size + first + height);
        if first > 0 {
            multipliers.clear();
            for row in finished.chunks(width) {
                multipliers.extend(row[first..first + height].iter().map(|entry| -entry));
            }
            let multipliers = Strided::rows(&multipliers, height).transposed();
            matmul_columns(isa, block, Write::Add, multipliers, finished, columns.clone());
        }
        if !isa.vectorize(
            #[inline(always)]
            || eliminate_within(block, width, columns),
        ) {
            return false;
        }
    }
    true
}

/// Finishes a block whose first row has its diagonal entry in the first of these columns.
#[inline(always)]
fn eliminate_within(mut block: &mut [f64], width: usize, columns: Range<usize>) -> bool {
    let mut diagonal = columns.start;
    while let Some((row, later_rows)) = block.split_at_mut_checked(width) {
        let row = &mut row[diagonal..columns.end];
        if !(row[0] > 0.0 && row[0].is_finite()) {
            return false;
        }
        let factor = 1.0 / row[0].sqrt();
        row.iter_mut().for_each(|entry| *entry *= factor);
        for (later, &multiplier) in later_rows.chunks_mut(width).zip(&row[1..]) {
            later[diagonal..].iter_mut().zip(&*row).for_each(|(entry, value)| *entry -= multiplier * value);
        }
        block = later_rows;
        diagonal += 1;
    }
    true
}

/// Whether a symmetric matrix with this many rows is positive definite.
pub fn is_positive_definite(isa: Isa, mut symmetric: Vec<f64>, size: usize) -> bool {
    eliminate(isa, &mut symmetric, size)
}

/// The inverse of a symmetric matrix with this many rows, if it is positive definite.
pub fn invert_positive_definite(isa: Isa, symmetric: &[f64], size: usize) -> Option<Inverse> {
    let mut rows = vec![0.0; 2 * size * size];
    for (i, (row, given)) in rows.chunks_mut(2 * size).zip(symmetric.chunks(size)).enumerate() {
        row[..size].copy_from_slice(given);
        row[size + i] = 1.0;
    }
    if !eliminate(isa, &mut rows, 2 * size) {
        return None;
    }
    let log_determinant = 2.0 * rows.iter().step_by(2 * size + 1).map(|entry| entry.ln()).sum::<f64>();
    // The right halves now hold W = R⁻ᵀ, and the inverse is WᵀW.
    let mut root = Vec::with_capacity(size * size);
    rows.chunks(2 * size).for_each(|row| root.extend_from_slice(&row[size..]));
    rows.truncate(size * size);
    // W is zero above its diagonal, so a block of the inverse needs only the rows of W from its own first one on.
    let mut columns = Vec::new();
    for (block, first) in rows.chunks_mut(block_rows(size) * size).zip((0..).step_by(block_rows(size))) {
        let (height, lower_rows) = (block.len() / size, &root[first * size..]);
        columns.clear();
        lower_rows.chunks(size).for_each(|row| columns.extend_from_slice(&row[first..first + height]));
        let columns = Strided::rows(&columns, height).transposed();
        matmul_columns(isa, block, Write::Replace, columns, lower_rows, 0..first + height);
    }
    // The inverse is symmetric, so only its lower half has been computed.
    for first in (0..size).step_by(block_rows(size)) {
        let (earlier_rows, later_rows) = rows.split_at_mut(first * size);
        for (j, earlier) in earlier_rows.chunks_mut(size).enumerate() {
            let block = later_rows.chunks(size).take(block_rows(size));
            earlier[first..].iter_mut().zip(block).for_each(|(entry, row)| *entry = row[j]);
        }
    }
    Some(Inverse { log_determinant, entries: rows })
}
