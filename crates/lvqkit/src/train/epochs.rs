//! The loop over the epochs: history, early stopping, interruption and divergence.

use super::objective::Problem;
use super::optimizer::{Outcome, Stepper};

use crate::{Error, ErrorKind, History, Monitor, Progress, Result, Stop};

pub(super) struct Limits {
    pub epochs: usize,
    pub patience: usize,
    /// Whether to end at the lowest cost instead of the last position.
    pub keeps_best: bool,
    /// For optimizers with a learning rate: how large a free prototype's entry may become.
    pub reach: Option<f64>,
    /// Whether a run that diverges ends with its best epoch, and not with an error.
    pub forgives: bool,
}

pub(super) struct Run {
    pub position: Vec<f64>,
    /// The epoch of that position.
    pub kept: usize,
    pub history: History,
    /// The position at epochs 0, 1, 2, 4, …, if the monitor wants them.
    pub replay: Vec<(usize, Vec<f64>)>,
    pub stop: Stop,
}

impl Run {
    /// The final position and those of the replay.
    pub fn positions(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        self.replay.iter_mut().map(|(_, position)| position).chain([&mut self.position])
    }
}

impl Limits {
    fn diverged(&self, epoch: usize, how: &str, monitor: &mut Monitor) -> Result<Stop> {
        let message = format!("training diverged by epoch {epoch}: {how}");
        if !self.forgives {
            return Err(Error::new(ErrorKind::Diverged, message).with_help("lower `learning_rate`"));
        }
        monitor.notice(&format!(
            "{message}; the model is that of the best epoch, and a lower `learning_rate` may do better"
        ));
        Ok(Stop::Diverged)
    }
}

pub(super) fn run(
    problem: &mut Problem,
    stepper: &mut dyn Stepper,
    mut position: Vec<f64>,
    limits: &Limits,
    monitor: &mut Monitor,
) -> Result<Run> {
    let (mut history, mut score) = (History::default(), problem.score(&position)?);
    let (mut best, mut lowest) = ((position.clone(), 0), f64::INFINITY);
    let (mut epoch, mut replay) = (0, Vec::new());
    let mut stop = loop {
        let held_out = problem.held_out_score(&position)?;
        history.push(score, held_out);
        replay.extend((monitor.keeps_replay && usize::count_ones(epoch) <= 1).then(|| (epoch, position.clone())));
        monitor.progress(Progress { epoch, epochs: limits.epochs, cost: score.cost, accuracy: score.accuracy });
        let cost = held_out.map_or_else(
            || score.cost + if limits.keeps_best { problem.penalty_at(&position) } else { 0.0 },
            |score| score.cost,
        );
        if cost < lowest {
            lowest = cost;
            best.0.copy_from_slice(&position);
            best.1 = epoch;
        }
        if epoch == limits.epochs {
            break Stop::Epochs;
        }
        if held_out.is_some() && epoch - best.1 >= limits.patience {
            break Stop::Patience;
        }
        let outcome = stepper.epoch(problem, &mut position, epoch).and_then(|outcome| match outcome {
            Outcome::Moved(known) => known.map_or_else(|| problem.score(&position), Ok).map(Some),
            Outcome::Converged => Ok(None),
        });
        score = match outcome {
            Ok(Some(score)) => score,
            Ok(None) => break Stop::Converged,
            Err(error) if error.kind() == ErrorKind::Interrupted => break Stop::Interrupted,
            Err(error)
                if error.kind() == ErrorKind::Diverged
                    && limits.reach.is_some()
                    && problem.network.has_manual_gradient() =>
            {
                break limits.diverged(epoch + 1, "the numbers are no longer finite", monitor)?;
            }
            Err(error) => return Err(error),
        };
        // μ is bounded, so prototypes can fly off without any number becoming infinite.
        if limits
            .reach
            .is_some_and(|reach| position[problem.chart.prototypes()].iter().any(|entry| entry.abs() > reach))
        {
            break limits.diverged(epoch + 1, "the prototypes ran away from the rows", monitor)?;
        }
        epoch += 1;
    };

    if stop == Stop::Converged && epoch == 0 && score.accuracy < 0.9 {
        monitor.notice("training could not move from its start, where the gradient is zero; check `init`, and the start of any `param`");
    } else if limits.reach.is_none() && score.accuracy < history.accuracy[0] - 0.2 {
        monitor.notice("the accuracy fell as the cost did; `activation` must rise with mu");
    }
    let keeps_best =
        |stop| limits.keeps_best || problem.held_out.is_some() || matches!(stop, Stop::Interrupted | Stop::Diverged);
    let (first_cost, first_accuracy) = (history.cost[0], history.accuracy[0]);
    let has_nothing_better = !keeps_best(stop) || best.1 == 0 || best.1 == epoch;
    let has_fallen = score.cost > first_cost && score.accuracy < first_accuracy - 0.2;
    if limits.reach.is_some() && has_nothing_better && has_fallen && !matches!(stop, Stop::Interrupted | Stop::Diverged)
    {
        let how = format!("the accuracy fell from {:.0} % to {:.0} %", 100.0 * first_accuracy, 100.0 * score.accuracy);
        stop = limits.diverged(epoch, &how, monitor)?;
    }
    let (position, kept) = if keeps_best(stop) { best } else { (position, epoch) };
    replay.retain(|&(epoch, _)| epoch < kept);
    Ok(Run { position, kept, history, replay, stop })
}
