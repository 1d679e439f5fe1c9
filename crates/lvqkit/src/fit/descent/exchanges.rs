//! Median LVQ, whose prototypes are training rows.
//!
//! No gradient moves them. Each is exchanged in turn for the row of its class that lowers the cost most, and between such
//! sweeps the optimizer learns the rest of the model.

use super::optimizer::{Objective, Outcome, Stepper};
use crate::fit::constraints::{by_distance, eligible_rows};
use crate::network::Network;
use crate::prepare::AnySamples;
use crate::support::error::{ErrorKind, Result};
use crate::support::random::{Purpose, Random};

/// The candidates are compared on this many rows at most.
const MOST_SCORED_ROWS: usize = 4000;
/// A sweep may take about this many multiplications, which settles how many candidates each prototype gets.
const WORK_OF_SWEEP: usize = 2_000_000_000;
const FEWEST_CANDIDATES: usize = 8;
const MOST_CANDIDATES: usize = 256;

pub(super) struct Exchanges<'a> {
    optimizer: Box<dyn Stepper + 'a>,
    network: &'a Network,
    samples: &'a AnySamples<'a>,
    /// The rows of each class, in a random order.
    eligible: Vec<Vec<usize>>,
    scored_rows: Option<Vec<u32>>,
    candidates: usize,
}

impl<'a> Exchanges<'a> {
    /// The samples must be the training rows, and a position must begin with the prototypes as they are.
    pub fn new(optimizer: Box<dyn Stepper + 'a>, network: &'a Network, samples: &'a AnySamples<'a>, seed: u64) -> Self {
        let (sizes, mut random) = (network.sizes(), Random::new(seed, Purpose::Sample, 2));
        let mut eligible = eligible_rows(samples, sizes.classes);
        eligible.iter_mut().for_each(|rows| random.shuffle(rows));
        let scored_rows = (samples.len() > MOST_SCORED_ROWS)
            .then(|| random.subset(samples.len(), MOST_SCORED_ROWS).into_iter().map(|row| row as u32).collect());
        let work_of_one = sizes.prototypes() * samples.len().min(MOST_SCORED_ROWS) * network.metric.row_work(sizes);
        let candidates = (WORK_OF_SWEEP / work_of_one).clamp(FEWEST_CANDIDATES, MOST_CANDIDATES);
        Self { optimizer, network, samples, eligible, scored_rows, candidates }
    }

    /// Half of them are the rows nearest to the prototype, and the others are spread over its class.
    fn candidates_for(&self, prototype: &[f64], class: usize) -> Vec<usize> {
        let mut rows = by_distance(self.samples, &self.eligible[class], prototype);
        rows.truncate(self.candidates / 2);
        let others: Vec<usize> =
            self.eligible[class].iter().copied().filter(|row| !rows.contains(row)).take(rows.len()).collect();
        [rows, others].concat()
    }

    /// Returns whether any prototype was exchanged.
    fn sweep(&self, objective: &mut dyn Objective, position: &mut [f64]) -> Result<bool> {
        let (sizes, scored) = (self.network.sizes(), self.scored_rows.as_deref());
        let first_cost = objective.cost(position, scored)?;
        let (mut lowest, mut trial) = (first_cost, position.to_vec());
        for (k, &class) in sizes.prototype_classes.iter().enumerate() {
            let entries = k * sizes.features..(k + 1) * sizes.features;
            for row in self.candidates_for(&position[entries.clone()], class) {
                trial[entries.clone()].copy_from_slice(&self.samples.row(row));
                let cost = match objective.cost(&trial, scored) {
                    // A formula may have no value with this row as a prototype.
                    Err(error) if error.kind() == ErrorKind::Diverged => continue,
                    outcome => outcome?,
                };
                if cost < lowest - 1e-12 * lowest.abs() {
                    lowest = cost;
                    position[entries.clone()].copy_from_slice(&trial[entries.clone()]);
                }
            }
            trial[entries.clone()].copy_from_slice(&position[entries]);
        }
        Ok(lowest < first_cost)
    }
}

impl Stepper for Exchanges<'_> {
    /// A sweep costs as much as hundreds of steps, so they become rarer, unless the optimizer has nothing left to do.
    fn epoch(&mut self, objective: &mut dyn Objective, position: &mut [f64], epoch: usize) -> Result<Outcome> {
        let outcome = self.optimizer.epoch(objective, position, epoch)?;
        let is_due = (epoch + 1).is_power_of_two() || !matches!(outcome, Outcome::Moved(_));
        if is_due && self.sweep(objective, position)? {
            self.optimizer.forget_cost();
            return Ok(Outcome::Moved(None));
        }
        Ok(outcome)
    }

    fn forget_cost(&mut self) {
        self.optimizer.forget_cost();
    }
}
