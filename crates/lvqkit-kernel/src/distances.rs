//! Distances from the rows of a tile to every prototype.
//!
//! They are sums over differences. ‖x‖² − 2x·w + ‖w‖² would save an addition, but it cancels
//! when the rows lie far apart, and it would need a second pass for the distances that we report.

use pulp::{Simd, WithSimd};

use crate::Isa;
use crate::matmul::{block_height, with_height};
use crate::real::{Real, broadcast};
use crate::tile::{Column, TileView, vector_pairs};

/// What a difference δ adds to a distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// δ².
    Square,
    /// |δ|.
    Abs,
}

pub(crate) fn pair_sums<T: Real>(
    isa: Isa,
    term: Term,
    TileView { columns, count }: TileView<T>,
    points: &[T],
    weights: Option<&[T]>,
    out: &mut [Column<T>],
) {
    let weighted = weights.is_some();
    let weights = weights.unwrap_or(points);
    assert!(points.len() == out.len() * columns.len() && weights.len() == points.len());
    macro_rules! run {
        ($square:literal, $weighted:literal) => {
            isa.run(PairSums::<T, $square, $weighted> { columns, count, points, weights, out })
        };
    }
    match (term, weighted) {
        (Term::Square, false) => run!(true, false),
        (Term::Square, true) => run!(true, true),
        (Term::Abs, false) => run!(false, false),
        (Term::Abs, true) => run!(false, true),
    }
}

struct PairSums<'a, T, const SQUARE: bool, const WEIGHTED: bool> {
    columns: &'a [Column<T>],
    count: usize,
    points: &'a [T],
    weights: &'a [T],
    out: &'a mut [Column<T>],
}

impl<T: Real, const SQUARE: bool, const WEIGHTED: bool> WithSimd for PairSums<'_, T, SQUARE, WEIGHTED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut point = 0;
        while point < self.out.len() {
            // The differences take registers too, which leaves room for fewer sums than a product has.
            let height = (self.out.len() - point).min(if WEIGHTED { 4 } else { 5 });
            for position in vector_pairs::<T, S>(self.count) {
                with_height!(height, H => self.block::<S, H>(simd, point, position));
            }
            point += height;
        }
    }
}

impl<T: Real, const SQUARE: bool, const WEIGHTED: bool> PairSums<'_, T, SQUARE, WEIGHTED> {
    #[inline(always)]
    fn block<S: Simd, const H: usize>(&mut self, simd: S, point: usize, position: usize) {
        let width = self.columns.len();
        let mut sums = [[T::splat(simd, T::ZERO); 2]; H];
        for (j, column) in self.columns.iter().enumerate() {
            let rows = [column.vector::<S>(position), column.vector::<S>(position + 1)];
            for (i, sums) in sums.iter_mut().enumerate() {
                let at = (point + i) * width + j;
                // SAFETY: point + i < out.len() and j < width, and `pair_sums` checked both lengths.
                let (centre, weight) = unsafe { (broadcast(simd, self.points, at), broadcast(simd, self.weights, at)) };
                for (sum, &row) in sums.iter_mut().zip(&rows) {
                    let delta = T::minus(simd, row, centre);
                    *sum = match (SQUARE, WEIGHTED) {
                        (true, false) => T::fma(simd, delta, delta, *sum),
                        (true, true) => T::fma(simd, T::times(simd, weight, delta), delta, *sum),
                        (false, false) => T::plus(simd, T::magnitude(simd, delta), *sum),
                        (false, true) => T::fma(simd, weight, T::magnitude(simd, delta), *sum),
                    };
                }
            }
        }
        for (out, [first, second]) in self.out[point..point + H].iter_mut().zip(sums) {
            out.set_vector::<S>(position, first);
            out.set_vector::<S>(position + 1, second);
        }
    }
}

/// A matrix F, stored row by row, and the image F·w of a prototype under it.
#[derive(Clone, Copy, Debug)]
pub struct Factor<'a, T> {
    /// F.
    pub matrix: &'a [T],
    /// F·w, as [`matmul`](crate::matmul) rounds it, so that a row on its prototype is at exactly 0.
    pub image: &'a [T],
    /// Whether F is zero below its diagonal, which halves the work.
    pub triangular: bool,
}

pub(crate) fn factor_norms<T: Real>(
    isa: Isa,
    TileView { columns, count }: TileView<T>,
    factor: Factor<T>,
    out: &mut Column<T>,
) {
    assert_eq!(factor.matrix.len(), factor.image.len() * columns.len());
    isa.run(FactorNorms { columns, count, factor, out });
}

struct FactorNorms<'a, T> {
    columns: &'a [Column<T>],
    count: usize,
    factor: Factor<'a, T>,
    out: &'a mut Column<T>,
}

impl<T: Real> WithSimd for FactorNorms<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        *self.out = Column::default();
        let (mut axis, rank) = (0, self.factor.image.len());
        while axis < rank {
            let height = block_height(rank - axis);
            for position in vector_pairs::<T, S>(self.count) {
                with_height!(height, H => self.block::<S, H>(simd, axis, position));
            }
            axis += height;
        }
    }
}

impl<T: Real> FactorNorms<'_, T> {
    #[inline(always)]
    fn block<S: Simd, const H: usize>(&mut self, simd: S, axis: usize, position: usize) {
        let (width, Factor { matrix, image, triangular }) = (self.columns.len(), self.factor);
        let mut sums = [[T::splat(simd, T::ZERO); 2]; H];
        let has_corner = triangular && axis + H <= width;
        if has_corner {
            for j in 0..H {
                let rows =
                    [self.columns[axis + j].vector::<S>(position), self.columns[axis + j].vector::<S>(position + 1)];
                for (i, sums) in sums.iter_mut().enumerate().take(j + 1) {
                    // SAFETY: axis + i < rank and axis + j < width, and `factor_norms` checked the length.
                    let entry = unsafe { broadcast(simd, matrix, (axis + i) * width + axis + j) };
                    *sums = [T::fma(simd, entry, rows[0], sums[0]), T::fma(simd, entry, rows[1], sums[1])];
                }
            }
        }
        for j in if has_corner { axis + H } else { 0 }..width {
            let rows = [self.columns[j].vector::<S>(position), self.columns[j].vector::<S>(position + 1)];
            for (i, sums) in sums.iter_mut().enumerate() {
                // SAFETY: axis + i < rank and j < width, and `factor_norms` checked the length.
                let entry = unsafe { broadcast(simd, matrix, (axis + i) * width + j) };
                for (sum, &row) in sums.iter_mut().zip(&rows) {
                    *sum = T::fma(simd, entry, row, *sum);
                }
            }
        }
        let image = &image[axis..axis + H];
        for half in 0..2 {
            let mut norm = self.out.vector::<S>(position + half);
            for (sums, &centre) in sums.iter().zip(image) {
                let delta = T::minus(simd, sums[half], T::splat(simd, centre));
                norm = T::fma(simd, delta, delta, norm);
            }
            self.out.set_vector::<S>(position + half, norm);
        }
    }
}
