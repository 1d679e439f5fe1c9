//! Rows of numbers, borrowed from the caller.

use lvqkit_kernel::Isa;
use ndarray::ArrayView2;

use crate::support::cache::RowCache;
use crate::support::error::Result;

/// A row is flat if its highest and lowest cell differ by no more than this share of their size, which is rounding.
pub(crate) const FLAT_ROW: f64 = 1e-12;

/// Whether the present cells are all equal but for rounding. For nearly every row, the first two show that they are not.
#[inline]
pub(crate) fn is_flat(cells: impl Iterator<Item = f64>) -> bool {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    cells.filter(|cell| !cell.is_nan()).all(|cell| {
        (low, high) = (low.min(cell), high.max(cell));
        // An infinite cell makes no row flat, so that it gets its own error.
        high.is_finite() && high - low <= FLAT_ROW * high.abs()
    })
}

/// Borrowed rows of `f32` or `f64`, from an `ArrayView2`. NaN marks a missing cell.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a>(View<'a>);

#[derive(Clone, Copy, Debug)]
enum View<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
    Cached(&'a RowCache),
}

impl<'a> From<ArrayView2<'a, f32>> for Rows<'a> {
    fn from(view: ArrayView2<'a, f32>) -> Self {
        Self(View::F32(view))
    }
}

impl<'a> From<ArrayView2<'a, f64>> for Rows<'a> {
    fn from(view: ArrayView2<'a, f64>) -> Self {
        Self(View::F64(view))
    }
}

impl<'a> Rows<'a> {
    /// Rows that lie on disk.
    #[doc(hidden)]
    pub fn cached(cache: &'a RowCache) -> Self {
        Self(View::Cached(cache))
    }

    pub(crate) fn as_cached(self) -> Option<&'a RowCache> {
        if let View::Cached(cache) = self.0 { Some(cache) } else { None }
    }

    /// An error if they lie on a disk that has failed. Whatever was computed from them is then void.
    pub(crate) fn check_readable(&self) -> Result<()> {
        self.as_cached().map_or(Ok(()), RowCache::check)
    }

    /// All the cells, if they are of this type and lie row after row.
    pub(crate) fn as_f32(self) -> Option<&'a [f32]> {
        if let View::F32(view) = self.0 { view.to_slice() } else { None }
    }

    pub(crate) fn as_f64(self) -> Option<&'a [f64]> {
        if let View::F64(view) = self.0 { view.to_slice() } else { None }
    }

    pub(crate) fn has_values(&self, row: usize) -> bool {
        match &self.0 {
            View::F32(view) => view.row(row).iter().any(|value| !value.is_nan()),
            View::F64(view) => view.row(row).iter().any(|value| !value.is_nan()),
            View::Cached(cache) => cache.reader().row(row).iter().any(|value| !value.is_nan()),
        }
    }

    pub(crate) fn cell(&self, row: usize, feature: usize) -> f64 {
        match &self.0 {
            View::F32(view) => view[[row, feature]].into(),
            View::F64(view) => view[[row, feature]],
            View::Cached(cache) => cache.reader().row(row)[feature],
        }
    }

    fn dimensions(&self) -> (usize, usize) {
        match &self.0 {
            View::F32(view) => view.dim(),
            View::F64(view) => view.dim(),
            View::Cached(cache) => cache.dimensions(),
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.dimensions().0
    }

    pub(crate) fn width(&self) -> usize {
        self.dimensions().1
    }

    #[inline(always)]
    pub(crate) fn read(&self, row: usize, out: &mut [f64]) {
        #[inline(always)]
        fn copy<T: Copy + Into<f64>>(view: &ArrayView2<T>, row: usize, out: &mut [f64]) {
            let row = view.row(row);
            match row.as_slice() {
                Some(values) => out.iter_mut().zip(values).for_each(|(cell, &value)| *cell = value.into()),
                None => out.iter_mut().zip(row).for_each(|(cell, &value)| *cell = value.into()),
            }
        }
        match &self.0 {
            View::F32(view) => copy(view, row, out),
            View::F64(view) => copy(view, row, out),
            View::Cached(cache) => out.copy_from_slice(cache.reader().row(row)),
        }
    }

    /// A hash of each of these rows, the same for equal rows in every release.
    pub(crate) fn hashes(&self, mut rows: impl Iterator<Item = usize>) -> impl Iterator<Item = u64> {
        // Each multiplication waits for the one before it, so several rows are hashed side by side.
        const TOGETHER: usize = 4;
        let mix = |state: u64| {
            let wide = u128::from(state) * 0x9e37_79b9_7f4a_7c15;
            (wide >> 64) as u64 ^ wide as u64
        };
        let (mut values, mut bits) = (vec![0.0; self.width()], [(); TOGETHER].map(|()| vec![0; self.width()]));
        let next_few = move || {
            let (mut count, mut states) = (0, [0x243f_6a88_85a3_08d3; TOGETHER]);
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    for (bits, row) in bits.iter_mut().zip(rows.by_ref()) {
                        self.read(row, &mut values);
                        for (bits, value) in bits.iter_mut().zip(&values) {
                            *bits = if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() };
                        }
                        count += 1;
                    }
                },
            );
            let [a, b, c, d] = &bits;
            for (((a, b), c), d) in a.iter().zip(b).zip(c).zip(d) {
                let [first, second, third, fourth] = states;
                states = [mix(first ^ a), mix(second ^ b), mix(third ^ c), mix(fourth ^ d)];
            }
            (count > 0).then(|| states.into_iter().take(count).map(mix))
        };
        std::iter::from_fn(next_few).flatten()
    }
}
