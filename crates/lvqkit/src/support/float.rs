//! The two precisions behind one bound, and small routines on slices of either.

use std::panic::{RefUnwindSafe, UnwindSafe};

use lvqkit_diff::graph::Element;
use lvqkit_kernel::{Isa, Real, Strided, Write, matmul};
use ndarray::Array2;

use super::choice::choice;

choice! {
    /// The numbers that distances and gradients are computed in.
    Precision {
        /// Double precision.
        F64 = "f64",
        /// Single precision: about twice as fast.
        F32 = "f32",
    }
}

pub(crate) trait Float: Real + Element + UnwindSafe + RefUnwindSafe {
    /// e to a power below this counts as 0. Products of such terms would be subnormal, and a hundred times slower.
    const NEGLIGIBLE_EXPONENT: Self;

    /// eˣ in a form that a loop can be vectorised around.
    fn quick_exp(self) -> Self;

    /// The same for ln x, where x is a normal number above 0.
    fn quick_ln(self) -> Self;

    /// Whichever of the two slices has this type.
    fn pick<'a>(single: Option<&'a [f32]>, double: Option<&'a [f64]>) -> Option<&'a [Self]>;

    /// Whether this is a missing cell.
    #[inline(always)]
    fn is_gap(self) -> bool {
        self.wide().is_nan()
    }
}

impl Float for f32 {
    const NEGLIGIBLE_EXPONENT: Self = -50.0;

    #[inline(always)]
    fn quick_exp(self) -> Self {
        lvqkit_kernel::exp_f32(self)
    }

    #[inline(always)]
    fn quick_ln(self) -> Self {
        lvqkit_kernel::ln_f32(self)
    }

    fn pick<'a>(single: Option<&'a [f32]>, _: Option<&'a [f64]>) -> Option<&'a [Self]> {
        single
    }
}

impl Float for f64 {
    const NEGLIGIBLE_EXPONENT: Self = -400.0;

    #[inline(always)]
    fn quick_exp(self) -> Self {
        lvqkit_kernel::exp_f64(self)
    }

    #[inline(always)]
    fn quick_ln(self) -> Self {
        lvqkit_kernel::ln_f64(self)
    }

    fn pick<'a>(_: Option<&'a [f32]>, double: Option<&'a [f64]>) -> Option<&'a [Self]> {
        double
    }
}

pub(crate) fn rounded<T: Float>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}

/// The buffer's first `length` entries. It grows by zeros if it must, and keeps what it held.
pub(crate) fn grown_to<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, T::default());
    }
    &mut buffer[..length]
}

/// The values as rows of this length.
pub(crate) fn matrix(values: Vec<f64>, columns: usize) -> Array2<f64> {
    Array2::from_shape_vec((values.len() / columns, columns), values).unwrap_or_default()
}

/// The transposes of matrices with this many rows and columns, one after another.
pub(crate) fn transposed<T: Float>(matrices: &[T], rows: usize, columns: usize) -> Vec<T> {
    let mut transposes = vec![T::ZERO; matrices.len()];
    transpose_into(matrices, rows, columns, &mut transposes);
    transposes
}

pub(crate) fn transpose_into<T: Float>(matrices: &[T], rows: usize, columns: usize, out: &mut [T]) {
    for (transpose, matrix) in out.chunks_mut(rows * columns).zip(matrices.chunks(rows * columns)) {
        // Taking a band of rows at a time keeps the lines that are being read in the cache.
        for (band, first) in matrix.chunks(32 * columns).zip((0..).step_by(32)) {
            for (j, column) in transpose.chunks_exact_mut(rows).enumerate() {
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

/// Runs the body with `T` as the type of a [`Precision`].
macro_rules! with_precision {
    ($precision:expr, $T:ident => $body:expr) => {
        match $precision {
            $crate::support::float::Precision::F64 => {
                type $T = f64;
                $body
            }
            $crate::support::float::Precision::F32 => {
                type $T = f32;
                $body
            }
        }
    };
}
pub(crate) use with_precision;

/// The sum in `f64`. It keeps eight partial sums, so that no addition waits for the one before it.
pub(crate) fn wide_sum<T: Float>(values: &[T]) -> f64 {
    let ((chunks, rest), mut partial_sums) = (values.as_chunks::<8>(), [0.0; 8]);
    chunks.iter().for_each(|chunk| partial_sums.iter_mut().zip(chunk).for_each(|(sum, value)| *sum += value.wide()));
    partial_sums.iter().sum::<f64>() + rest.iter().map(|value| value.wide()).sum::<f64>()
}
