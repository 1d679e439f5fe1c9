//! The competition: the nearest prototype of a row's own class, and the nearest of any other.

use pulp::{Simd, WithSimd};

use crate::Isa;
use crate::real::Real;
use crate::tile::{Column, TILE, TileView, vector_pairs};

/// Neighbouring prototypes of one class.
#[derive(Clone, Copy, Debug)]
pub struct ClassRun {
    class: usize,
    start: usize,
    end: usize,
}

/// Cuts the prototypes wherever their class changes.
pub fn class_runs(prototype_classes: &[usize]) -> Vec<ClassRun> {
    let mut end = 0;
    let runs = prototype_classes.chunk_by(|a, b| a == b).map(|run| {
        end += run.len();
        ClassRun { class: run[0], start: end - run.len(), end }
    });
    runs.collect()
}

/// Distances and prototype indices for each row of a tile. A tie goes to the lowest index; without
/// a finite candidate the distance is infinite and the index 0.
#[derive(Clone, Debug, Default)]
pub struct TileWinners<T> {
    /// d⁺ and d⁻.
    pub distances: [Column<T>; 2],
    /// Their prototypes, as floats, which share the lanes of the distances.
    pub indices: [Column<T>; 2],
}

impl<T: Real> TileWinners<T> {
    /// The indices of one side, for as many rows as `out` has.
    #[inline]
    pub fn write_indices(&self, side: usize, out: &mut [u32]) {
        // Adding 2⁵² leaves a small whole number in the low bits, which vectorises where a cast does not.
        let whole = |index: T| (index.wide() + (1u64 << 52) as f64).to_bits() as u32;
        out.iter_mut().zip(&self.indices[side].0).for_each(|(out, &index)| *out = whole(index));
    }

    /// The weight of the rows whose nearest prototype is of their own class.
    #[inline]
    pub fn weight_of_right(&self, weights: &[T]) -> f64 {
        let mut kept = [T::ZERO; TILE];
        kept[..weights.len()].copy_from_slice(weights);
        let ([own, rival], [own_index, rival_index]) = (&self.distances, &self.indices);
        for (i, weight) in kept.iter_mut().enumerate() {
            let is_right = (own.0[i] < rival.0[i]) | ((own.0[i] == rival.0[i]) & (own_index.0[i] < rival_index.0[i]));
            *weight = if is_right { *weight } else { T::ZERO };
        }
        let strands: [T; 8] = std::array::from_fn(|i| (kept[i] + kept[i + 8]) + (kept[i + 16] + kept[i + 24]));
        strands.iter().map(|strand| strand.wide()).sum()
    }
}

pub(crate) fn winners<T: Real>(
    isa: Isa,
    TileView { columns: distances, count }: TileView<T>,
    runs: &[ClassRun],
    labels: &Column<T>,
    out: &mut TileWinners<T>,
) {
    isa.run(Competition { distances, count, runs, labels, out });
}

struct Competition<'a, T> {
    distances: &'a [Column<T>],
    count: usize,
    runs: &'a [ClassRun],
    labels: &'a Column<T>,
    out: &'a mut TileWinners<T>,
}

/// A distance and its prototype's index.
type Candidate<T, S> = (<T as Real>::Vector<S>, <T as Real>::Vector<S>);

#[inline(always)]
fn keep_nearer<T: Real, S: Simd>(simd: S, best: &mut Candidate<T, S>, (distance, index): Candidate<T, S>) {
    let nearer = T::less(simd, distance, best.0);
    *best = (T::select(simd, nearer, distance, best.0), T::select(simd, nearer, index, best.1));
}

impl<T: Real> WithSimd for Competition<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (far, zero) = (T::splat(simd, T::of(f64::INFINITY)), T::splat(simd, T::ZERO));
        let one = T::splat(simd, T::of(1.0));
        for position in vector_pairs::<T, S>(self.count) {
            let (mut own, mut rival, mut index) = ([(far, zero); 2], [(far, zero); 2], zero);
            for run in self.runs {
                let first = &self.distances[run.start];
                let mut nearest = [(first.vector::<S>(position), index), (first.vector::<S>(position + 1), index)];
                index = T::plus(simd, index, one);
                for column in &self.distances[run.start + 1..run.end] {
                    for (half, nearest) in nearest.iter_mut().enumerate() {
                        keep_nearer::<T, S>(simd, nearest, (column.vector::<S>(position + half), index));
                    }
                    index = T::plus(simd, index, one);
                }
                let class = T::splat(simd, T::of(f64::from(run.class as i32)));
                for (half, (distance, index)) in nearest.into_iter().enumerate() {
                    let is_own = T::equal(simd, self.labels.vector::<S>(position + half), class);
                    keep_nearer::<T, S>(simd, &mut own[half], (T::select(simd, is_own, distance, far), index));
                    keep_nearer::<T, S>(simd, &mut rival[half], (T::select(simd, is_own, far, distance), index));
                }
            }
            for (side, found) in [own, rival].into_iter().enumerate() {
                for (half, (distance, index)) in found.into_iter().enumerate() {
                    self.out.distances[side].set_vector::<S>(position + half, distance);
                    self.out.indices[side].set_vector::<S>(position + half, index);
                }
            }
        }
    }
}
