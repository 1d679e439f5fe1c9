//! The loop over the epochs, with its history, early stopping, interruption and watch for divergence.

use std::ops::ControlFlow;

use super::objective::TrainingObjective;
use super::optimizer::{Outcome, Stepper};
use crate::cost::Score;
use crate::fit::plan::DescentPlan;
use crate::model::{History, Snapshot, Stop};
use crate::monitor::{Divergence, Monitor, Notice, Progress};
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::memory::check_memory;

/// A fall of the accuracy by this much is no chance.
const LARGE_FALL: f64 = 0.2;

pub(super) struct Limits {
    pub epochs: usize,
    pub patience: usize,
    /// Whether to end at the lowest cost, and not at the last position.
    pub keeps_best: bool,
    /// How large a prototype's free numbers may become. Only a learning rate can drive them that far,
    /// so there is no limit without one.
    pub largest_prototype_entry: Option<f64>,
    /// Whether numbers that overflow are the learning rate's fault. Under a formula they may be the
    /// formula's, and its own error is then the more useful.
    pub blames_rate_for_overflow: bool,
    /// Whether a step can leave the domain of a formula. Otherwise only an overflow makes the cost no number.
    pub has_formula: bool,
    pub forgives_divergence: bool,
    /// Whether there are enough rows for a fall of their accuracy to mean anything. A stream's batch may have one.
    pub trusts_accuracy: bool,
}

impl Limits {
    fn has_learning_rate(&self) -> bool {
        self.largest_prototype_entry.is_some()
    }

    fn diverged(&self, divergence: Divergence, monitor: &mut Monitor) -> Result<Stop> {
        if !self.forgives_divergence {
            return Err(Error::new(ErrorKind::Diverged, divergence.to_string()).with_help("lower `learning_rate`"));
        }
        monitor.notice(Notice::BestEpochKept(divergence));
        Ok(Stop::Diverged)
    }
}

pub(crate) struct Run {
    /// The epoch that the model takes, with its parameters.
    pub kept: Snapshot,
    pub history: History,
    /// The epochs 0, 1, 2, 4, … before that one, if the monitor wants them.
    pub snapshots: Vec<Snapshot>,
    pub stop: Stop,
    /// Whether steps on a sample came before epoch 0.
    pub was_warmed_up: bool,
}

impl Run {
    /// Whether the plan focuses the kept matrix. One that no epoch has moved stays as it started.
    pub(in crate::fit) fn is_focused_by(&self, plan: &DescentPlan) -> bool {
        plan.focuses && self.has_moved()
    }

    /// Whether the kept parameters are others than the start's.
    pub(in crate::fit) fn has_moved(&self) -> bool {
        self.kept.epoch > 0 || self.was_warmed_up
    }

    pub(super) fn all_parameters(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        self.snapshots.iter_mut().chain([&mut self.kept]).map(|snapshot| &mut snapshot.parameters)
    }
}

/// The snapshots of the run hold positions, which the caller has yet to turn into parameters.
pub(super) fn run(
    objective: &mut TrainingObjective,
    stepper: &mut dyn Stepper,
    mut position: Vec<f64>,
    limits: &Limits,
    monitor: &mut Monitor,
) -> Result<Run> {
    if limits.epochs > 0 && !limits.has_learning_rate() {
        // L-BFGS remembers its last steps and gradients.
        let what = || format!("optimising a model of {} numbers", position.len());
        check_memory(30 * position.len(), what, "choose a low `rank`, fewer `prototypes`, or `optimizer` adam")?;
    }
    let known = (limits.epochs > 0).then(|| stepper.first_score(objective, &position)).flatten();
    let first = known.map_or_else(|| objective.score(&position), Ok)?;
    let prototype_entries = objective.free.vector().prototype_entries;
    let (mut history, mut snapshots) = (History::default(), Vec::new());
    let (mut best, mut lowest_cost) = (Snapshot { epoch: 0, parameters: position.clone() }, f64::INFINITY);
    let (mut epoch, mut score) = (0usize, first);
    let mut stop = loop {
        let held_out = objective.held_out_score(&position)?;
        history.push(score, held_out);
        if monitor.keeps_replay && (epoch == 0 || epoch.is_power_of_two()) {
            snapshots.push(Snapshot { epoch, parameters: position.clone() });
        }
        monitor.progress(Progress { epoch, epochs: limits.epochs, cost: score.cost, accuracy: score.accuracy });
        let cost = match held_out {
            Some(held_out) => held_out.cost,
            None if limits.keeps_best => score.cost + objective.penalty_at(&position)?,
            None => score.cost,
        };
        if cost < lowest_cost {
            lowest_cost = cost;
            best.epoch = epoch;
            best.parameters.copy_from_slice(&position);
        }
        if epoch == limits.epochs {
            break Stop::Epochs;
        }
        if held_out.is_some() && epoch - best.epoch >= limits.patience {
            break Stop::Patience;
        }

        score = match one_epoch(objective, stepper, &mut position, epoch, limits) {
            Ok(ControlFlow::Continue(score)) => score,
            Ok(ControlFlow::Break(stop)) => break stop,
            Err(error) if error.kind() == ErrorKind::Interrupted => break Stop::Interrupted,
            Err(error) if error.kind() == ErrorKind::Diverged && limits.blames_rate_for_overflow => {
                break limits.diverged(Divergence::NotFinite { epoch: epoch + 1 }, monitor)?;
            }
            Err(error) => return Err(error),
        };
        // μ is bounded, so the prototypes can fly off without any number becoming infinite.
        let is_past = |limit: f64| position[..prototype_entries].iter().any(|entry| entry.abs() > limit);
        if limits.largest_prototype_entry.is_some_and(is_past) {
            break limits.diverged(Divergence::RanAway { epoch: epoch + 1 }, monitor)?;
        }
        epoch += 1;
    };

    let was_cut_short = |stop| matches!(stop, Stop::Interrupted | Stop::Diverged);
    let keeps_best = limits.keeps_best || objective.held_out.is_some();
    let has_accuracy_fallen = limits.trusts_accuracy && score.accuracy < history.accuracy[0] - LARGE_FALL;
    if stop == Stop::DomainEdge {
        monitor.notice(Notice::StoppedAtDomainEdge { epoch });
    } else if stop == Stop::Converged && epoch == 0 && score.accuracy < 0.9 {
        monitor.notice(Notice::StuckAtStart);
    } else if has_accuracy_fallen && !limits.has_learning_rate() {
        monitor.notice(Notice::AccuracyFellWithCost);
    }
    // A run that ends worse than it began has diverged too, unless it keeps a better epoch in between.
    let keeps_better_epoch = keeps_best && best.epoch != 0 && best.epoch != epoch;
    let has_worsened = has_accuracy_fallen && score.cost > first.cost;
    if has_worsened && limits.has_learning_rate() && !keeps_better_epoch && !was_cut_short(stop) {
        let divergence = Divergence::AccuracyFell { epoch, from: history.accuracy[0], to: score.accuracy };
        stop = limits.diverged(divergence, monitor)?;
    }
    let kept = if keeps_best || was_cut_short(stop) { best } else { Snapshot { epoch, parameters: position } };
    snapshots.retain(|snapshot| snapshot.epoch < kept.epoch);
    Ok(Run { kept, history, snapshots, stop, was_warmed_up: false })
}

/// Returns the score at the new position, or the reason why no step lowers the cost any more.
fn one_epoch(
    objective: &mut TrainingObjective,
    stepper: &mut dyn Stepper,
    position: &mut [f64],
    epoch: usize,
    limits: &Limits,
) -> Result<ControlFlow<Stop, Score>> {
    if let Some(cost_in_epoch) = objective.cost_in_epoch {
        objective.training = cost_in_epoch(epoch)?;
        stepper.forget_cost();
    }
    // The minimum moves with a scheduled constant, so reaching it ends nothing.
    let will_change = objective.cost_in_epoch.is_some() && epoch + 1 < limits.epochs;
    match stepper.epoch(objective, position, epoch)? {
        Outcome::Converged | Outcome::Blocked if will_change => objective.score(position).map(ControlFlow::Continue),
        Outcome::Moved(Some(score)) => Ok(ControlFlow::Continue(score)),
        Outcome::Moved(None) => objective.score(position).map(ControlFlow::Continue),
        Outcome::Blocked if limits.has_formula => Ok(ControlFlow::Break(Stop::DomainEdge)),
        Outcome::Converged | Outcome::Blocked => Ok(ControlFlow::Break(Stop::Converged)),
    }
}
