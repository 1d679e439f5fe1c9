//! The matrix product. Each entry is summed in index order, so one row rounds as a block does.

use std::ops::Range;

use pulp::bytemuck::cast_slice;
use pulp::{Simd, WithSimd};

use crate::real::{Real, broadcast, lanes, load, store};
use crate::{Aligned, Isa};

/// A borrowed matrix whose transpose costs nothing.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a, T> {
    values: &'a [T],
    rows: usize,
    columns: usize,
    row_step: usize,
    column_step: usize,
}

impl<'a, T> Strided<'a, T> {
    /// Rows of this length, one after another.
    pub fn rows(values: &'a [T], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, row_step: columns, column_step: 1 }
    }

    /// The same matrix without the columns before this one.
    pub fn starting_at_column(self, first: usize) -> Self {
        assert!(first < self.columns);
        Self { values: &self.values[first * self.column_step..], columns: self.columns - first, ..self }
    }

    /// The number of its columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The entry in this row and column.
    pub fn entry(&self, row: usize, column: usize) -> &T {
        &self.values[row * self.row_step + column * self.column_step]
    }

    /// The transpose.
    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_step, column_step } = self;
        Self { values, rows: columns, columns: rows, row_step: column_step, column_step: row_step }
    }
}

/// What becomes of the numbers that are in the output already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// They are replaced.
    Replace,
    /// The result is added to them.
    Add,
}

/// A strip of the right operand of this size stays in a core's own cache while the rows of the left one pass over it.
const STRIP_BYTES: usize = 1 << 18;
/// With fewer rows on the left, a strip would be used too few times to repay its copy.
const FEWEST_ROWS_FOR_STRIPS: usize = 48;

pub(crate) fn matmul<T: Real>(isa: Isa, out: &mut [T], write: Write, left: Strided<T>, right: &[T]) {
    if !out.is_empty() {
        matmul_columns(isa, out, write, left, right, 0..out.len() / left.rows);
    }
}

/// Computes only these columns of the product, and leaves the rest of `out` as it is.
pub(crate) fn matmul_columns<T: Real>(
    isa: Isa,
    out: &mut [T],
    write: Write,
    left: Strided<T>,
    right: &[T],
    columns: Range<usize>,
) {
    let (out_step, width) = (out.len() / left.rows, columns.len());
    assert!(out.len() == left.rows * out_step && right.len() == left.columns * out_step && columns.end <= out_step);
    let outgrows_cache = left.rows.max(left.columns) * width * size_of::<T>() > 4 * STRIP_BYTES;
    if !outgrows_cache || left.rows < FEWEST_ROWS_FOR_STRIPS {
        let (out, right) = (&mut out[columns.start..], &right[columns.start..]);
        // The larger operand is streamed once, and the smaller one stays in the cache.
        let streams_left = left.rows >= width;
        let right_step = out_step;
        return isa.run(Product {
            out,
            write,
            left,
            right,
            width,
            out_step,
            right_step,
            streams_left,
            prefetch_step: 0,
        });
    }
    // A strip is a whole number of panels wide, and a panel is at most two vectors of 64 bytes.
    let strip_width = (STRIP_BYTES / 128 / left.columns.max(1)).max(1) * 128 / size_of::<T>();
    let mut buffer = Aligned::default();
    for first in columns.clone().step_by(strip_width) {
        let width = strip_width.min(columns.end - first);
        let strip = buffer.resized(left.columns * width);
        for (copy, row) in strip.chunks_mut(width).zip(right.chunks(out_step)) {
            copy.copy_from_slice(&row[first..first + width]);
        }
        let (out, right, right_step) = (&mut out[first..], &*strip, width);
        isa.run(Product { out, write, left, right, width, out_step, right_step, streams_left: true, prefetch_step: 0 });
    }
}

struct Product<'a, T> {
    out: &'a mut [T],
    write: Write,
    left: Strided<'a, T>,
    right: &'a [T],
    /// The number of columns to compute.
    width: usize,
    /// The distance from one row of `out` to the next.
    out_step: usize,
    /// The distance from one row of `right` to the next.
    right_step: usize,
    streams_left: bool,
    /// The bytes of the next six rows of `left` that each term of a block asks for.
    prefetch_step: usize,
}

/// How many of the remaining rows the next block takes. Six rows by two vectors fill the sixteen
/// registers of AVX2; blocks of under four would wait on their own sums.
#[inline(always)]
pub(crate) fn block_height(remaining: usize) -> usize {
    match remaining {
        0..=6 => remaining,
        7 | 8 => 4,
        9 => 5,
        _ => 6,
    }
}

/// Runs the body with a block's height as a constant.
macro_rules! with_height {
    ($height:expr, $constant:ident => $body:expr) => {
        with_height!($height, $constant => $body; 1 2 3 4 5)
    };
    ($height:expr, $constant:ident => $body:expr; $($value:literal)*) => {
        match $height {
            $($value => { const $constant: usize = $value; $body })*
            _ => { const $constant: usize = 6; $body }
        }
    };
}
pub(crate) use with_height;

impl<T: Real> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, width, panel) = (self.left.rows, self.width, 2 * lanes::<T, S>());
        let span = if self.streams_left { width } else { panel };
        self.prefetch_step = (6 * size_of::<T>()).div_ceil(width.div_ceil(panel));
        for first in (0..width).step_by(span) {
            let mut row = 0;
            while row < rows {
                let height = block_height(rows - row);
                let mut column = first;
                while column < width.min(first + span) {
                    with_height!(height, H => self.panel::<S, H>(simd, row, column));
                    column += panel;
                }
                row += height;
            }
        }
    }
}

impl<T: Real> Product<'_, T> {
    /// Where the streamed operand is read soon, and the bytes to move on with each term of this block.
    /// The processor's own prefetching does not follow six rows at once.
    #[inline(always)]
    fn ahead(&self, next_row: usize, column: usize, panel: usize) -> (*const u8, usize) {
        let Self { left, right, right_step, prefetch_step, .. } = *self;
        if !self.streams_left {
            (right.as_ptr().wrapping_add(column + 2 * panel).cast(), right_step * size_of::<T>())
        } else if left.column_step > 1 {
            (left.values.as_ptr().wrapping_add(next_row + 16).cast(), left.column_step * size_of::<T>())
        } else {
            let next_rows = left.values.as_ptr().wrapping_add(next_row * left.row_step).cast::<u8>();
            (next_rows.wrapping_add(column / panel * prefetch_step * left.columns), prefetch_step)
        }
    }

    #[inline(always)]
    fn panel<S: Simd, const H: usize>(&mut self, simd: S, row: usize, column: usize) {
        if self.width - column > lanes::<T, S>() {
            self.block::<S, H, 2>(simd, row, column);
        } else {
            self.block::<S, H, 1>(simd, row, column);
        }
    }

    #[inline(always)]
    fn block<S: Simd, const H: usize, const V: usize>(&mut self, simd: S, row: usize, column: usize) {
        let Self { left, right, width, right_step, .. } = *self;
        let lanes = lanes::<T, S>();
        let mut sums = [[T::splat(simd, T::ZERO); V]; H];
        // A vector may run on into the next row of `right`, since those lanes are dropped, but not past its end.
        let whole = match right.len().checked_sub(column + V * lanes) {
            _ if column + V * lanes <= width => left.columns,
            Some(slack) => slack / right_step + 1,
            None => 0,
        };
        let mut from_right = [T::splat(simd, T::ZERO); V];
        let (mut ahead, step) = self.ahead(row + H, column, 2 * lanes);
        for k in 0..whole {
            prefetch(ahead);
            ahead = ahead.wrapping_add(step);
            for (v, vector) in from_right.iter_mut().enumerate() {
                // SAFETY: `whole` counts the rows from which V vectors lie inside `right`.
                *vector = unsafe { load::<T, S>(right, k * right_step + column + v * lanes) };
            }
            add_outer(simd, &mut sums, left, row, k, from_right);
        }
        for k in whole..left.columns {
            for (v, vector) in from_right.iter_mut().enumerate() {
                let values = &right[k * right_step + column + v * lanes..];
                *vector = T::load_part(simd, &values[..lanes.min(values.len())]);
            }
            add_outer(simd, &mut sums, left, row, k, from_right);
        }
        self.put(simd, row, column, sums);
    }

    /// No function may be called while a sum is still in its register. A call overwrites all of those, and the compiler
    /// may then keep a sum in memory throughout the block's loop, which halves the speed on AVX2.
    #[inline(always)]
    fn put<S: Simd, const H: usize, const V: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
        sums: [[T::Vector<S>; V]; H],
    ) {
        let (lanes, out_step, write) = (lanes::<T, S>(), self.out_step, self.write);
        let width = (self.width - column).min(V * lanes);
        let out = &mut self.out[row * out_step + column..][..(H - 1) * out_step + width];
        if width < V * lanes {
            let in_memory = sums;
            return put_part(out, out_step, width, write, cast_slice(in_memory.as_flattened()), V * lanes);
        }
        for (i, sums) in sums.iter().enumerate() {
            for (v, &sum) in sums.iter().enumerate() {
                let at = i * out_step + v * lanes;
                // SAFETY: `out` was cut to H rows, of which the last has V whole vectors.
                unsafe {
                    let sum = if write == Write::Add { T::plus(simd, load::<T, S>(out, at), sum) } else { sum };
                    store::<T, S>(out, at, sum);
                }
            }
        }
    }
}

/// A hint, which may point anywhere.
#[inline(always)]
fn prefetch(_place: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_place.cast());
    }
}

#[inline(always)]
fn add_outer<T: Real, S: Simd, const H: usize, const V: usize>(
    simd: S,
    sums: &mut [[T::Vector<S>; V]; H],
    left: Strided<T>,
    row: usize,
    k: usize,
    from_right: [T::Vector<S>; V],
) {
    for (i, sums) in sums.iter_mut().enumerate() {
        // SAFETY: row + i < left.rows and k < left.columns, which `Strided` keeps inside its values.
        let factor = unsafe { broadcast(simd, left.values, (row + i) * left.row_step + k * left.column_step) };
        for (sum, &vector) in sums.iter_mut().zip(&from_right) {
            *sum = T::fma(simd, factor, vector, *sum);
        }
    }
}

/// Writes the first `width` entries of each row of a block.
#[inline(never)]
fn put_part<T: Real>(out: &mut [T], out_step: usize, width: usize, write: Write, block: &[T], block_step: usize) {
    for (i, values) in block.chunks(block_step).enumerate() {
        for (entry, &value) in out[i * out_step..][..width].iter_mut().zip(values) {
            *entry = if write == Write::Add { *entry + value } else { value };
        }
    }
}
