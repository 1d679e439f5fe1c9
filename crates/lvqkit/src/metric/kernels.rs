//! The interface of a metric's fast path: its distances for many rows, and its hand-written gradient.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

use lvqkit_diff::graph::Frame;
use lvqkit_kernel::{Aligned, Column, TILE};

use super::activation::LayerActivation;
use crate::parameters::{Parameters, Sizes};
use crate::prepare::RowBlock;
use crate::support::error::Result;
use crate::support::float::{Float, add_scaled, grown_to};
use crate::support::threads::Threads;

/// One thread's memory for measuring. Each kernel uses what it needs of it.
#[derive(Debug)]
pub(crate) struct MeasureScratch<T> {
    /// A tile of rows, feature by feature.
    pub columns: Vec<Column<T>>,
    pub buffers: [Vec<T>; 2],
    /// The values of a graph, for complete rows and for rows with gaps.
    pub frames: [Frame<T>; 2],
    pub partial_sums: Vec<Column<T>>,
    pub indices: [Vec<u32>; 2],
}

impl<T> Default for MeasureScratch<T> {
    fn default() -> Self {
        let (columns, buffers, frames, partial_sums, indices) = Default::default();
        Self { columns, buffers, frames, partial_sums, indices }
    }
}

/// The parts of a distance ‖g(Ω x + β) − p‖² whose matrix is shared by all the prototypes. With
/// them, an ensemble can follow a few changed entries of Ω without projecting the rows again.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SharedProjection<'a, T> {
    pub transposed: &'a [T],
    /// It is empty if there is none.
    pub bias: &'a [T],
    pub activation: LayerActivation,
    /// The points p, one for each prototype.
    pub points: &'a [T],
}

/// Finds the distances from rows to all the prototypes. The auto traits are those of the public types that hold one.
pub(crate) trait Distances<T>: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Does the work that depends on the parameters alone. `many_rows` says that a longer preparation would pay.
    fn set(&mut self, parameters: Parameters<T>, many_rows: bool, threads: &Threads);

    /// The length of a projected row, if such rows are projected before they are measured.
    fn projected_width(&self, _: &Sizes, _has_gaps: bool) -> Option<usize> {
        None
    }

    /// Projects the rows, if [`projected_width`](Self::projected_width) says so. A layer also leaves
    /// the slopes of its activation in `slopes`.
    fn project(&self, _: Parameters<T>, _rows: &[T], _out: &mut [T], _slopes: Option<&mut Vec<T>>) {}

    /// Writes one column of distances for each prototype. The rows fill one tile at most, and have been projected.
    fn measure(
        &self,
        parameters: Parameters<T>,
        rows: RowBlock<T>,
        scratch: &mut MeasureScratch<T>,
        out: &mut [Column<T>],
    ) -> Result<()>;

    fn hand_gradient(&self) -> Option<&dyn HandGradient<T>> {
        None
    }

    fn shared_projection<'a>(&'a self, _: Parameters<'a, T>) -> Option<SharedProjection<'a, T>> {
        None
    }
}

/// A block of rows, in which each row has a coefficient c = ∂cost/∂d for each prototype that has a say in its cost.
#[derive(Clone, Copy)]
pub(crate) struct GradientBlock<'a, T> {
    pub rows: RowBlock<'a, T>,
    /// What [`Distances::project`] has left.
    pub projected: &'a [T],
    pub activation_slopes: &'a [T],
    /// For each slot, every row's prototype and its coefficient.
    pub indices: &'a [Vec<u32>],
    pub coefficients: &'a [Vec<T>],
}

/// The pairs of a row and a prototype that are measured by one copy of the metric.
#[derive(Clone, Debug, Default)]
pub(crate) struct PairList<T> {
    pub rows: Vec<u32>,
    pub prototypes: Vec<u32>,
    pub coefficients: Vec<T>,
}

/// One thread's memory for a hand-written gradient.
#[derive(Default)]
pub(crate) struct GradientScratch<T> {
    pub per_row: Aligned<T>,
    pub buffers: [Vec<T>; 3],
    pub pairs: Vec<PairList<T>>,
}

/// What a hand-written gradient adds up over the rows, with δ = x − w. Each part is empty until it is used.
#[derive(Default)]
pub(crate) struct GradientSums<T> {
    /// Σ c·δ for each prototype, after the projection if there is one.
    pub pulls: Vec<T>,
    /// The sums for the feature weights.
    pub weights: Vec<T>,
    /// More sums for a matrix, transposed, where they are quicker to add up that way.
    pub transposed_weights: Vec<T>,
    /// Anything else that the metric needs.
    pub extra: Vec<T>,
    /// The sums for the bends of a warp.
    pub bends: Vec<T>,
}

impl<T: Float> GradientSums<T> {
    fn parts(&mut self) -> [&mut Vec<T>; 5] {
        [&mut self.pulls, &mut self.weights, &mut self.transposed_weights, &mut self.extra, &mut self.bends]
    }

    /// Adds the other sums to these, and empties them.
    pub fn absorb(&mut self, other: &mut Self) {
        for (total, part) in self.parts().into_iter().zip(other.parts()) {
            add_scaled(grown_to(total, part.len()), T::of(1.0), part);
            part.clear();
        }
    }

    pub fn clear(&mut self) {
        self.parts().into_iter().for_each(Vec::clear);
    }
}

/// The tuned gradient of a metric. The blocks add up whatever depends on the rows, and what
/// depends on the parameters alone is multiplied in once, at the end.
pub(crate) trait HandGradient<T> {
    /// How many rows a block should have. By default it stays in the cache.
    fn block_rows(&self, sizes: &Sizes, _slots: usize) -> usize {
        cached_block_rows(sizes)
    }

    fn add_block(
        &self,
        parameters: Parameters<T>,
        block: GradientBlock<T>,
        scratch: &mut GradientScratch<T>,
        sums: &mut GradientSums<T>,
    );

    /// Adds the gradient of the prototypes and of the metric's blocks to the flat vector.
    fn finish(&self, parameters: Parameters<T>, sums: &mut GradientSums<T>, gradient: &mut [f64]);
}

pub(crate) fn cached_block_rows(sizes: &Sizes) -> usize {
    if sizes.features <= 64 { 6 * TILE } else { 2 * TILE }
}

/// `gradient += factor · values`, for as many entries as there are values.
pub(crate) fn add_to_gradient<T: Float>(gradient: &mut [f64], factor: f64, values: &[T]) {
    gradient.iter_mut().zip(values).for_each(|(entry, value)| *entry += factor * value.wide());
}
