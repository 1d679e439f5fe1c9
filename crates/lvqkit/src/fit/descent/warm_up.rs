//! The first steps of a fit to many rows, taken on a sample of them.
//!
//! Far from the minimum a sample shows the way as well as the whole table does, in a fraction of the time. What L-BFGS
//! has learned of the curvature then serves its steps on all the rows too.

use std::sync::Arc;

use super::objective::TrainingObjective;
use super::optimizer::{Outcome, Stepper};
use crate::cost::{CostFunction, GradientMethod, cost_function};
use crate::fit::init::Start;
use crate::fit::plan::{Optimizer, Plan};
use crate::fit::shards::PreparedShards;
use crate::fit::summary::Summary;
use crate::network::Network;
use crate::prepare::ColumnSample;
use crate::support::error::Result;
use crate::support::float::Precision;
use crate::support::threads::Threads;

/// With fewer rows, a step on all of them is quick enough.
const FEWEST_ROWS: usize = 40_000;
/// The sample has one row in this many, or fewer if those would be more than `MOST_CELLS`.
const ROW_STEP: usize = 4;
const MOST_CELLS: usize = 12 << 20;
/// A rare class is thinned less, so that it keeps this many rows. Each of them then weighs less.
const FEWEST_OF_CLASS: usize = 250;
const STEPS: usize = 20;

/// Whoever gives a start, a formula or a constraint gets the descent that they describe.
pub(super) fn pays(plan: &Plan, summary: &Summary, start: &Start) -> bool {
    summary.rows >= FEWEST_ROWS
        && plan.descent.learner.optimizer() == Some(Optimizer::Lbfgs)
        && plan.descent.steps.epochs > 0
        && !plan.descent.flattens
        && plan.earlier.is_none()
        && start.prior.is_none()
        && !start.network.has_formula()
        && start.network.constraints.is_empty()
}

/// The cost on an even sample of each class. That of a cluster is drawn from the rows that the client has already.
/// There is none if so few rows would be learned by heart.
pub(super) fn cost_on_sample(
    network: &Network,
    summary: &Summary,
    shards: &PreparedShards,
    threads: &Arc<Threads>,
) -> Result<Option<Box<dyn CostFunction>>> {
    let rows = shards.in_memory().map_or(&summary.sample, |shard| &shard.training);
    let row_step = (ROW_STEP * rows.len() / summary.rows).max((rows.len() * rows.width()).div_ceil(MOST_CELLS));
    if rows.len() / row_step < FEWEST_ROWS / ROW_STEP {
        return Ok(None);
    }
    let mut sizes = vec![0; summary.classes().len()];
    rows.labels().iter().for_each(|&class| sizes[class as usize] += 1);
    let steps: Vec<usize> = sizes.iter().map(|size| (size / FEWEST_OF_CLASS).clamp(1, row_step)).collect();
    let chosen = ColumnSample::of_each_label(rows.labels(), 0..rows.len(), &steps);
    let factors: Vec<f64> = steps.iter().map(|&step| (step * chosen.len()) as f64 / rows.len() as f64).collect();
    let precision = if summary.suits_single_precision() { Precision::F32 } else { summary.recipe.precision };
    let sample = rows.thinned(&chosen.into_iter().map(|at| at as u32).collect::<Vec<_>>(), &factors, precision)?;
    cost_function(network, &sample, GradientMethod::quickest(network).into(), threads).map(Some)
}

/// Moves the position by some steps on this cost. Whatever ends them early, the steps on all the rows will meet it too.
pub(super) fn descend_on<'a>(
    sample: Box<dyn CostFunction + 'a>,
    objective: &mut TrainingObjective<'a>,
    stepper: &mut dyn Stepper,
    position: &mut [f64],
) {
    let of_all_rows = std::mem::replace(&mut objective.training.of_rows, sample);
    (0..STEPS).find(|&step| !matches!(stepper.epoch(objective, position, step), Ok(Outcome::Moved(_))));
    objective.training.of_rows = of_all_rows;
    stepper.forget_cost();
}
