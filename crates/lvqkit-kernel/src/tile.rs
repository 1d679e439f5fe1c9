//! A tile: a few rows stored feature by feature, so that each vector lane works on its own row.

use pulp::Simd;

use crate::real::{Real, lanes, load, store};

/// Rows in a tile: two of the widest vectors.
pub const TILE: usize = 32;

/// One number for each row of a tile.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Column<T>(pub [T; TILE]);

impl<T: Real> Column<T> {
    /// The vector at this position, counted in vectors. Masking the position keeps it in bounds at no cost.
    #[inline(always)]
    pub(crate) fn vector<S: Simd>(&self, position: usize) -> T::Vector<S> {
        // SAFETY: the lane count divides TILE, so a whole vector follows every multiple of it below TILE.
        unsafe { load::<T, S>(&self.0, position * lanes::<T, S>() % TILE) }
    }

    #[inline(always)]
    pub(crate) fn set_vector<S: Simd>(&mut self, position: usize, vector: T::Vector<S>) {
        // SAFETY: as in `vector`.
        unsafe { store::<T, S>(&mut self.0, position * lanes::<T, S>() % TILE, vector) }
    }
}

/// Some numbers for each row of a tile that may not be full.
#[derive(Clone, Copy, Debug)]
pub struct TileView<'a, T> {
    /// One column for each feature, or for each prototype.
    pub columns: &'a [Column<T>],
    /// How many of the lanes hold a row.
    pub count: usize,
}

/// Positions of the pairs of vectors that cover the first `count` rows.
#[inline(always)]
pub(crate) fn vector_pairs<T: Real, S: Simd>(count: usize) -> impl Iterator<Item = usize> {
    (0..count.min(TILE).div_ceil(2 * lanes::<T, S>())).map(|pair| 2 * pair)
}

/// Turns at most [`TILE`] rows, each as long as `columns`, into a tile.
pub fn transpose<T: Real>(rows: &[T], columns: &mut [Column<T>]) {
    let width = columns.len();
    // Four rows at a time make each store a short vector.
    let mut quads = rows.chunks_exact(4 * width);
    let mut row = 0;
    for quad in quads.by_ref().take(TILE / 4) {
        let [a, b, c, d] = std::array::from_fn(|i| &quad[i * width..][..width]);
        for (j, column) in columns.iter_mut().enumerate() {
            column.0[row..row + 4].copy_from_slice(&[a[j], b[j], c[j], d[j]]);
        }
        row += 4;
    }
    for (values, row) in quads.remainder().chunks_exact(width).zip(row..) {
        for (column, &value) in columns.iter_mut().zip(values) {
            column.0[row] = value;
        }
    }
}
