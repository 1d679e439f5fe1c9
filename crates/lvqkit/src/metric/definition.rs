//! What every metric provides.

use lvqkit_diff::graph::{Graph, Node};
use ndarray::Array2;

use super::graph::{Slots, search_graph};
use super::graph_distances::GraphDistances;
use super::kernels::Distances;
use crate::parameters::{Block, Layout, Operands, Parameters, Sizes};
use crate::prepare::{AnySamples, Subspace};
use crate::support::error::{Error, Result};
use crate::support::float::Float;
use crate::support::threads::Threads;

/// What the rest of the library needs to know of a metric. There are no defaults, so that a new
/// metric has to answer each question.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Properties {
    /// The settings among the [`MetricOptions`](super::MetricOptions) that it takes.
    pub options: &'static [&'static str],
    pub rank: MatrixRank,
    /// Whether the rows pass through a layer, behind which the prototypes lie. Gaps are then filled beforehand.
    pub has_layer: bool,
    /// Whether the distance is (x − w)ᵀ Λ (x − w), behind a linear layer or without one. An explanation then has a certificate.
    pub is_quadratic: bool,
    /// Whether its [`Distances`] offer a hand-written gradient.
    pub has_hand_gradient: bool,
    pub disturbed: Disturbed,
}

impl Properties {
    /// Whether moving rows and prototypes alike is known to change nothing. They are then measured
    /// from a common centre, which keeps the digits of values that are far from the origin.
    pub fn is_shift_invariant(&self) -> bool {
        self.is_quadratic && !self.has_layer
    }

    /// Whether it learns how much each feature counts.
    pub fn weighs_features(&self) -> bool {
        matches!(self.disturbed, Disturbed::Weights { .. })
    }
}

/// What the setting `rank` means for a metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatrixRank {
    NoMatrix,
    /// Its matrix is learned inside the subspace of the training rows, so the rank is at most that dimension.
    WithinSubspace,
    /// Its matrix may have any number of rows, and has as many as the subspace has dimensions by default.
    Unlimited,
    /// Its matrix only adds a few directions to a diagonal, and priors hold both back.
    Low,
}

/// What DropConnect and the other disturbances act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disturbed {
    /// The feature weights. An entry is multiplied by the disturbance's factor to this power.
    Weights { power: i32 },
    /// The features themselves, of rows and prototypes alike.
    Features,
    /// The same, but a dropped feature becomes a gap. Zero on both sides could leave the domain of a formula such as (x − w)² / (x + w).
    FeaturesAsGaps,
}

/// What a metric may use of the training rows when it starts.
pub(crate) struct StartingRows<'a> {
    /// Each feature's standard deviation.
    pub deviation: &'a [f64],
    pub subspace: Option<&'a Subspace>,
    /// All the rows if they are in memory, and otherwise a sample of them.
    pub sample: &'a AnySamples<'a>,
    pub threads: &'a Threads,
    pub seed: u64,
}

impl StartingRows<'_> {
    /// See [`Subspace::leading_axes`]. Only a metric that has a matrix may ask for them.
    pub fn leading_axes(&self, count: usize) -> Result<Vec<f64>> {
        self.subspace
            .ok_or_else(|| Error::data("the rows span no subspace to start from"))?
            .leading_axes(count, self.threads)
    }
}

/// A way to measure from a row to a prototype. Every optional method has a default that is slower
/// or that refuses, but is never wrong.
pub(crate) trait Metric {
    fn properties(&self) -> Properties;

    /// Its learned numbers, with those that weigh the features first. The model file stores each block under its name.
    fn blocks(&self, sizes: &Sizes) -> Vec<Block>;

    /// Writes the starting values of its blocks into the flat vector.
    fn start(&self, layout: &Layout, rows: &StartingRows, parameters: &mut [f64]) -> Result<()>;

    /// Adds the distance from `operands.x` to `operands.w` to the graph. All the derived gradients,
    /// the traces, the explanations and the exports follow from this.
    fn distance_node(&self, graph: &mut Graph, operands: &Operands, slots: Slots) -> Result<Node>;

    /// The relevance of each feature, for one copy of the metric after another. It is empty if no weights are learned.
    fn relevances(&self, parameters: Parameters<f64>) -> Vec<f64>;

    /// Whether a gap is left out of the row and the prototype alike. Otherwise it takes the prototype's value,
    /// which does the same for a distance in x − w, but would make any two vectors more parallel.
    fn leaves_gaps_out(&self) -> bool {
        false
    }

    /// Whether it is told where a row has gaps. A gap then holds the prototype's value on the row's side only.
    fn reads_known(&self, _: &Layout) -> bool {
        false
    }

    /// Whether it can measure complete rows only.
    fn needs_filled_gaps(&self) -> bool {
        self.properties().has_layer
    }

    /// Whether a matrix lets one feature's difference offset another's. A gap that takes each prototype's own value then misleads.
    fn couples_features(&self) -> bool {
        self.properties().rank != MatrixRank::NoMatrix
    }

    /// Adjusts the values that it has inherited from an earlier model, before they are trained on new rows.
    fn resume(&self, _: &Layout, _: &StartingRows, _parameters: &mut [f64]) {}

    /// The kernels that find the distances of many rows. By default they evaluate the graph.
    fn distances<T: Float>(&self, layout: &Layout) -> Result<Box<dyn Distances<T>>>
    where
        Self: Sized,
    {
        Ok(Box::new(self.graph_distances(layout)?))
    }

    /// The kernels that evaluate [`distance_node`](Self::distance_node).
    fn graph_distances<T: Float>(&self, layout: &Layout) -> Result<GraphDistances<T>>
    where
        Self: Sized,
    {
        let distance = |graph: &mut Graph, operands: &Operands, slots| self.distance_node(graph, operands, slots);
        let complete = search_graph(layout, None, &distance)?;
        let gapped = || search_graph(layout, Some(self), &distance);
        let with_gaps = (!self.needs_filled_gaps()).then(gapped).transpose()?;
        GraphDistances::new(complete, with_gaps)
    }

    /// The node of what [`Distances::project`] computes from the rows, if it does anything.
    /// A metric with a layer must provide this, and its own [`distances`](Self::distances).
    fn projection_node(&self, _: &mut Graph, _: &Operands) -> Option<Node> {
        None
    }

    /// The samples in the space where the prototypes lie.
    fn behind_layer<'rows>(&self, _: Parameters<f64>, samples: AnySamples<'rows>) -> Result<AnySamples<'rows>> {
        Ok(samples)
    }

    /// Roughly the multiplications in finding one row's distances, by which the work is cut into tasks.
    fn row_work(&self, sizes: &Sizes) -> usize {
        sizes.prototypes() * (sizes.features + 4)
    }

    /// Each copy of its matrix Ω, if it has one.
    fn matrices(&self, _: Parameters<f64>) -> Vec<Array2<f64>> {
        Vec::new()
    }

    /// Maps complete rows into a space where the distance is the squared Euclidean one, if there is such a space.
    fn embed(&self, _: Parameters<f64>, _rows: Array2<f64>) -> Result<Option<Array2<f64>>> {
        Ok(None)
    }

    /// Rows or prototypes after its warp, if it has one.
    fn warped(&self, _: Parameters<f64>, rows: &[f64]) -> Vec<f64> {
        rows.to_vec()
    }

    /// What each feature adds to the distance from a complete row to a prototype, if a metric that is not quadratic
    /// can tell that.
    fn terms(&self, _: Parameters<f64>, _row: &[f64], _prototype: usize) -> Option<Vec<f64>> {
        None
    }
}
