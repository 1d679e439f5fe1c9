//! The defaults. Some follow the size of the table and of the model, and `bench/run defaults`
//! compares those with fixed ones, by cross-validation on training rows.

use super::choices::{Init, Optimizer, Schedule};
use super::steps::{Learner, Steps};
use crate::loss::USUAL_STEEPNESS;
use crate::network::{KohonenRule, Network};
use crate::parameters::Parametrisation;
use crate::prepare::Scale;

pub(super) const SCALE: Scale = Scale::Zscore;
pub(super) const INIT: Init = Init::Kmeans;
pub(super) const WINDOW: f64 = 0.3;
pub(super) const EPSILON: f64 = 0.1;
pub(super) const PATIENCE: usize = 20;
pub(super) const FULL_BATCH_EPOCHS: usize = 150;
/// The defaults take a stream to have this many rows, since its first batch says nothing about its length.
pub(super) const STREAM_ROWS: usize = 500;
/// k-means sees at most this many rows of a class for each centre, so that it never dominates a fit.
pub(crate) const ROWS_PER_CENTRE: usize = 256;

/// The steepness b of a matrix model's sigmoid, which grows as the root of the number of distinct rows.
///
/// A steep sigmoid attends to the rows on the border alone, and it takes many rows to place a border
/// by those. A matrix can also fit their noise, and local matrices more so. A repeated row tells
/// nothing new, and so counts once, as it would with a weight of 2.
pub(super) struct SteepnessRule {
    /// b² is the number of rows over this.
    divisor: f64,
    steepest: f64,
}

impl SteepnessRule {
    pub fn new(is_local: bool, prototypes_per_class: f64) -> Self {
        if is_local {
            Self { divisor: 25.0, steepest: USUAL_STEEPNESS }
        } else if prototypes_per_class == 1.0 {
            Self { divisor: 5.0, steepest: 25.0 }
        } else {
            Self { divisor: 5.0 * prototypes_per_class, steepest: USUAL_STEEPNESS }
        }
    }

    /// More distinct rows than this change nothing, so they need not be counted.
    pub fn most_rows(&self) -> usize {
        (self.divisor * self.steepest * self.steepest) as usize
    }

    pub fn steepness(&self, distinct_rows: usize) -> f64 {
        (distinct_rows as f64 / self.divisor).sqrt().round().clamp(4.0, self.steepest)
    }
}

/// The entries of one matrix of unit norm, if the network has such matrices.
pub(super) fn unit_matrix_size(network: &Network) -> Option<usize> {
    let mut blocks = network.layout.blocks().iter();
    blocks.find(|block| block.parametrisation == Parametrisation::UnitMatrix).map(|block| block.shape.size())
}

/// The penalty is a mean over the directions of a matrix, so a few directions need less of it. More
/// than 0.05 would flatten the relevances, unless the matrix is focused afterwards.
pub(super) fn default_penalty(network: &Network, is_focused: bool) -> f64 {
    let factor = if is_focused { 2.0 } else { 1.0 };
    let hundredths = factor * (network.sizes().rank as f64 / 3.2).round().clamp(1.0, 5.0);
    if unit_matrix_size(network).is_some() { hundredths / 100.0 } else { 0.0 }
}

/// Adam moves every entry by about its rate, and the entries of a large matrix of unit norm are small.
fn adam_rate(network: &Network) -> f64 {
    let size = unit_matrix_size(network).unwrap_or(1);
    (30.0 * (1024.0 / size as f64).sqrt()).round().clamp(1.0, 30.0) / 1e4
}

/// Each step also pays for every parameter, which small batches of a large table would repeat to no gain.
pub(super) fn batch_rows(rows: usize, is_disturbed: bool) -> usize {
    (rows / 128).clamp(if is_disturbed { 256 } else { 32 }, 512)
}

pub(super) fn steps(learner: Learner, network: &Network, rows: usize, batch_rows: usize, is_disturbed: bool) -> Steps {
    // A small table needs as many steps as a large one, so it gets more epochs.
    let epochs_for = |steps: usize| steps.div_ceil(rows.div_ceil(batch_rows)).max(30);
    match learner {
        Learner::Gradient { optimizer, .. } => {
            let (epochs, rate) = match optimizer {
                Optimizer::Lbfgs | Optimizer::Waypoint => (FULL_BATCH_EPOCHS, 1.0),
                Optimizer::Adam => (epochs_for(if is_disturbed { 4000 } else { 2000 }), adam_rate(network)),
                Optimizer::Sgd => (epochs_for(2000), 0.02 * (batch_rows.min(32) as f64).sqrt()),
                Optimizer::Adadelta | Optimizer::Vsgd => (epochs_for(2000), 1.0),
            };
            Steps { epochs, batch_rows, rate, schedule: Schedule::Constant }
        }
        Learner::Kohonen(kohonen) => {
            let rate = match kohonen.rule {
                KohonenRule::Lvq1 | KohonenRule::Lvq3 => 0.01,
                KohonenRule::Olvq1 => 0.1,
                KohonenRule::Lvq21 => 0.002,
            };
            Steps { epochs: epochs_for(5000), batch_rows, rate, schedule: Schedule::Linear }
        }
    }
}
