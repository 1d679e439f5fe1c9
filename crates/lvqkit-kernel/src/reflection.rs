//! Householder reflections, and the orthonormal basis that they give.

use crate::matmul::matmul_columns;
use crate::{Isa, Strided, Write, matmul, row_dots};

/// How many reflections are applied together, by two matrix products. Those pass over the whole
/// matrix, so one that outgrows the cache gets larger groups.
fn group_size(entries: usize) -> usize {
    if entries < 1 << 17 { 16 } else { 48 }
}

pub(crate) fn dot(isa: Isa, a: &[f64], b: &[f64]) -> f64 {
    let mut product = [0.0];
    row_dots(isa, a.len(), a, b, &mut product);
    product[0]
}

/// Replaces a vector by the normal v of the reflection I − v vᵀ that turns it onto its first axis,
/// and returns its coordinate on that axis afterwards. A vector of zeros stays, and reflects nothing.
#[inline(always)]
pub(crate) fn make_normal(isa: Isa, vector: &mut [f64]) -> f64 {
    // Dividing by the largest entry keeps the squares from overflowing or vanishing.
    let largest = f64::from_bits(vector.iter().fold(0, |largest, entry| entry.abs().to_bits().max(largest)));
    if largest == 0.0 {
        return 0.0;
    }
    vector.iter_mut().for_each(|entry| *entry /= largest);
    let length = dot(isa, vector, vector).sqrt().copysign(vector[0]);
    vector[0] += length;
    let factor = 1.0 / (length * vector[0]).sqrt();
    vector.iter_mut().for_each(|entry| *entry *= factor);
    -length * largest
}

/// Applies some reflections, one after another, to each of the rows. The normals are rows of the same width.
fn reflect<'a>(isa: Isa, normals: impl Iterator<Item = &'a [f64]>, rows: &mut [f64], width: usize) {
    let normals = normals.collect::<Vec<_>>().concat();
    let count = normals.len() / width;
    // The normals of later groups begin with more and more zeros, and those columns take no part.
    let first_entry = |normal: &[f64]| normal.iter().position(|&entry| entry != 0.0);
    let Some(first) = normals.chunks(width).filter_map(first_entry).min() else { return };
    let mut transposed = vec![0.0; (width - first) * count];
    for (column, j) in transposed.chunks_mut(count).zip(first..) {
        column.iter_mut().zip(normals.chunks(width)).for_each(|(entry, normal)| *entry = normal[j]);
    }
    let dots_with_normals = |vectors: &[f64]| {
        let mut dots = vec![0.0; vectors.len() / width * count];
        matmul(isa, &mut dots, Write::Replace, Strided::rows(vectors, width).starting_at_column(first), &transposed);
        dots
    };
    let overlaps = dots_with_normals(&normals);
    let mut steps = dots_with_normals(rows);
    // A reflection moves a row along its normal, which changes the row's dot product with the later normals.
    for steps in steps.chunks_mut(count) {
        for (k, overlaps) in overlaps.chunks(count).enumerate() {
            let step = -steps[k];
            steps[k] = step;
            steps[k + 1..].iter_mut().zip(&overlaps[k + 1..]).for_each(|(dot, overlap)| *dot += step * overlap);
        }
    }
    matmul_columns(isa, rows, Write::Add, Strided::rows(&steps, count), &normals, first..width);
}

/// Applies the reflections to each of the rows, from the last normal to the first.
pub(crate) fn reflect_in_reverse(isa: Isa, normals: &[f64], rows: &mut [f64], width: usize) {
    for group in normals.chunks(group_size(rows.len()) * width).rev() {
        reflect(isa, group.chunks(width).rev(), rows, width);
    }
}

/// Turns each row of a group into the normal that makes it vanish past its place on the diagonal.
#[inline(always)]
fn make_normals(isa: Isa, mut group: &mut [f64], width: usize, mut diagonal: usize) {
    while let Some((row, later_rows)) = group.split_at_mut_checked(width) {
        let (settled, normal) = row.split_at_mut(diagonal);
        settled.fill(0.0);
        make_normal(isa, normal);
        for later in later_rows.chunks_mut(width) {
            let along = dot(isa, normal, &later[diagonal..]);
            later[diagonal..].iter_mut().zip(&*normal).for_each(|(entry, normal)| *entry -= along * normal);
        }
        group = later_rows;
        diagonal += 1;
    }
}

/// Orthonormal rows, of which the first k span what the first k given rows do. There must be no more rows than columns.
pub fn orthonormal_rows(isa: Isa, rows: &[f64], columns: usize) -> Vec<f64> {
    let (count, together) = (rows.len() / columns, group_size(rows.len()));
    let mut normals = rows.to_vec();
    for first in (0..count).step_by(together) {
        let (group, later_rows) = normals[first * columns..].split_at_mut(together.min(count - first) * columns);
        isa.vectorize(
            #[inline(always)]
            || make_normals(isa, group, columns, first),
        );
        if !later_rows.is_empty() {
            reflect(isa, group.chunks(columns), later_rows, columns);
        }
    }

    // The reflections turn the basis into unit vectors, so in reverse they turn unit vectors into the
    // basis. A group leaves the unit vectors before its first row as they are.
    let mut basis = vec![0.0; rows.len()];
    basis.iter_mut().step_by(columns + 1).for_each(|entry| *entry = 1.0);
    for (group, first) in normals.chunks(together * columns).zip((0..count).step_by(together)).rev() {
        reflect_in_reverse(isa, group, &mut basis[first * columns..], columns);
    }
    basis
}
