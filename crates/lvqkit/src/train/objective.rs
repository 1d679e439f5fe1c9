//! What an optimizer sees: free numbers in, cost and gradient out.

use std::sync::atomic::AtomicBool;

use super::Plan;
use super::chart::Chart;
use super::optimizer::{Evaluation, Objective};
use crate::cost::{CostFunction, Request, Score};
use crate::network::Network;
use crate::random::{Purpose, Random};
use crate::threads::Threads;
use crate::{DisturbanceKind, Error, ErrorKind, Result};

pub(super) struct Problem<'a> {
    pub network: &'a Network,
    pub chart: Chart,
    pub training: Box<dyn CostFunction>,
    pub held_out: Option<Box<dyn CostFunction>>,
    pub penalty: f64,
    pub disturbance: Option<(DisturbanceKind, f64, Random)>,
    pub threads: &'a Threads,
    pub stop: Option<&'a AtomicBool>,
    pub buffers: Buffers,
}

#[derive(Default)]
pub(super) struct Buffers {
    stored: Vec<f64>,
    gradient: Vec<f64>,
    /// The entries of the metrics that are 0 in this step.
    dropped: Vec<usize>,
}

impl<'a> Problem<'a> {
    pub fn new(
        (plan, penalty): (&Plan, f64),
        network: &'a Network,
        chart: Chart,
        (training, held_out): (Box<dyn CostFunction>, Option<Box<dyn CostFunction>>),
        threads: &'a Threads,
        stop: Option<&'a AtomicBool>,
    ) -> Self {
        // The last stream, which no draw of an ensemble reaches.
        let disturbance =
            plan.disturbance.map(|(kind, p)| (kind, p, Random::new(plan.seed, Purpose::Disturbance, usize::MAX >> 8)));
        Self { network, chart, training, held_out, penalty, disturbance, threads, stop, buffers: Buffers::default() }
    }

    fn store(&mut self, free: &[f64]) -> Result<()> {
        self.chart.store(free, &mut self.buffers.stored);
        if self.buffers.stored.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Diverged, "a parameter is no longer finite"))
    }

    /// The undisturbed score on the training rows.
    pub fn score(&mut self, free: &[f64]) -> Result<Score> {
        self.store(free)?;
        self.training.evaluate(&self.buffers.stored, Request::default(), None)
    }

    pub fn penalty_at(&self, free: &[f64]) -> f64 {
        self.chart.penalty(self.penalty, free, &mut vec![0.0; free.len()], self.threads)
    }

    pub fn held_out_score(&mut self, free: &[f64]) -> Result<Option<Score>> {
        if self.held_out.is_some() {
            self.store(free)?;
        }
        self.held_out.as_mut().map(|cost| cost.evaluate(&self.buffers.stored, Request::default(), None)).transpose()
    }
}

impl Objective for Problem<'_> {
    fn evaluate(&mut self, free: &[f64], rows: Option<&[u32]>, gradient: &mut [f64]) -> Result<Evaluation> {
        self.store(free)?;
        let (Buffers { stored, gradient: stored_gradient, dropped }, metrics) =
            (&mut self.buffers, self.network.metric_range());
        stored_gradient.resize(stored.len(), 0.0);
        dropped.iter().for_each(|&at| stored[metrics.start + at] = 0.0);
        let score =
            self.training.evaluate(stored, Request { rows, stop: self.stop, entries: None }, Some(stored_gradient))?;
        dropped.iter().for_each(|&at| stored_gradient[metrics.start + at] = 0.0);
        self.chart.pull(free, stored_gradient, gradient);
        let total = score.cost + self.chart.penalty(self.penalty, free, gradient, self.threads);
        Ok(Evaluation { total, score: (rows.is_none() && self.disturbance.is_none()).then_some(score) })
    }

    fn redraw(&mut self) {
        let Some((kind, p, random)) = &mut self.disturbance else { return };
        self.buffers.dropped.clear();
        crate::trust::draw_changes(self.network, (*kind, *p, 0.0), random, |at, _| self.buffers.dropped.push(at));
    }

    fn rows(&self) -> usize {
        self.training.rows()
    }

    fn normalise(&self, free: &mut [f64]) {
        self.chart.normalise(free);
    }
}
