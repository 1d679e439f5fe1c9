//! The two precisions behind one bound.

use lvqkit_diff::graph::Element;
use lvqkit_kernel::{Isa, Real, Strided, Write, matmul};

use crate::Rows;

pub(crate) trait Float: Real + Element {
    /// The rows as they lie, if they are of this type and one after another.
    fn borrow_rows(rows: Rows<'_>) -> Option<&[Self]>;

    /// Whether this is a missing cell.
    #[inline(always)]
    fn is_gap(self) -> bool {
        self.wide().is_nan()
    }
}

impl Float for f32 {
    fn borrow_rows(rows: Rows<'_>) -> Option<&[Self]> {
        rows.as_f32()
    }
}

impl Float for f64 {
    fn borrow_rows(rows: Rows<'_>) -> Option<&[Self]> {
        rows.as_f64()
    }
}

pub(crate) fn narrow<T: Float>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}

/// The buffer's first `length` entries, with whatever they held. It never shrinks.
pub(crate) fn room<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, T::default());
    }
    &mut buffer[..length]
}

/// The transposes of matrices of this shape, one after another.
pub(crate) fn transposed<T: Float>(matrices: &[T], shape: [usize; 2]) -> Vec<T> {
    let mut turned = vec![T::ZERO; matrices.len()];
    transpose_into(matrices, shape, &mut turned);
    turned
}

pub(crate) fn transpose_into<T: Float>(matrices: &[T], [rows, columns]: [usize; 2], out: &mut [T]) {
    for (turned, matrix) in out.chunks_mut(rows * columns).zip(matrices.chunks(rows * columns)) {
        // A band of rows at a time, so that the lines being read stay in the cache.
        for (band, first) in matrix.chunks(32 * columns).zip((0..).step_by(32)) {
            for (j, column) in turned.chunks_exact_mut(rows).enumerate() {
                column[first..].iter_mut().zip(band.chunks_exact(columns)).for_each(|(entry, row)| *entry = row[j]);
            }
        }
    }
}

/// `left · right`, where `left` has rows of this length and `right` that many rows.
pub(crate) fn product<T: Float>(left: &[T], depth: usize, right: &[T]) -> Vec<T> {
    let mut out = vec![T::ZERO; left.len() / depth * (right.len() / depth)];
    matmul(Isa::best(), &mut out, Write::Replace, Strided::rows(left, depth), right);
    out
}

pub(crate) fn dot<T: Float>(a: &[T], b: &[T]) -> T {
    let mut out = [T::ZERO];
    lvqkit_kernel::row_dots(Isa::best(), a.len(), a, b, &mut out);
    out[0]
}

/// `sums += factor · values`.
pub(crate) fn add_scaled<T: Float>(sums: &mut [T], factor: T, values: &[T]) {
    T::vectorize(
        #[inline(always)]
        || sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += factor * value),
    );
}

/// Whether no value is missing or larger than this.
pub(crate) fn all_within<T: Float>(values: &[T], limit: T) -> bool {
    Isa::best().vectorize(
        #[inline(always)]
        || values.iter().fold(true, |within, &value| within & (value <= limit) & (value >= -limit)),
    )
}

/// The position of the first largest value.
pub(crate) fn first_largest(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// Runs the body with `T` as the type of a [`Precision`](crate::Precision).
macro_rules! with_precision {
    ($precision:expr, $T:ident => $body:expr) => {
        match $precision {
            $crate::Precision::F64 => {
                type $T = f64;
                $body
            }
            $crate::Precision::F32 => {
                type $T = f32;
                $body
            }
        }
    };
}
pub(crate) use with_precision;

/// The sum in `f64`, in eight strands so that no addition waits for the last.
pub(crate) fn wide_sum<T: Float>(values: &[T]) -> f64 {
    let ((chunks, rest), mut strands) = (values.as_chunks::<8>(), [0.0; 8]);
    chunks.iter().for_each(|chunk| strands.iter_mut().zip(chunk).for_each(|(strand, value)| *strand += value.wide()));
    strands.iter().sum::<f64>() + rest.iter().map(|value| value.wide()).sum::<f64>()
}
