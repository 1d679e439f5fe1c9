//! What an optimizer sees of a fit: a position goes in, and the penalised cost and its gradient come out.

use std::sync::atomic::AtomicBool;

use super::optimizer::{Evaluation, Objective};
use crate::cost::{CostFunction, Home, Request, Score};
use crate::fit::coordinates::Coordinates;
use crate::network::Disturbance;
use crate::parameters::Layout;
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::random::Random;

pub(super) struct TrainingObjective<'a> {
    pub layout: &'a Layout,
    pub free: &'a dyn Coordinates,
    pub training: Box<dyn CostFunction>,
    pub held_out: Option<Box<dyn CostFunction>>,
    /// The home of each training row, if the rows have any.
    pub homes: Option<&'a [Home]>,
    /// The disturbance of each step, with the random numbers that it draws from.
    pub disturbance: Option<(Disturbance, Random)>,
    pub stop: Option<&'a AtomicBool>,
    pub buffers: Buffers,
}

#[derive(Default)]
pub(super) struct Buffers {
    parameters: Vec<f64>,
    gradient: Vec<f64>,
    /// The parameters that the disturbance sets to 0 in this step.
    dropped: Vec<usize>,
}

impl TrainingObjective<'_> {
    fn move_to(&mut self, position: &[f64]) -> Result<()> {
        self.free.write_parameters(position, &mut self.buffers.parameters);
        if self.buffers.parameters.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Diverged, "a parameter is no longer finite"))
    }

    /// The undisturbed score on the training rows.
    pub fn score(&mut self, position: &[f64]) -> Result<Score> {
        self.move_to(position)?;
        self.training.evaluate(&self.buffers.parameters, Request { homes: self.homes, ..Request::default() }, None)
    }

    pub fn held_out_score(&mut self, position: &[f64]) -> Result<Option<Score>> {
        if self.held_out.is_some() {
            self.move_to(position)?;
        }
        self.held_out.as_mut().map(|cost| cost.evaluate(&self.buffers.parameters, Request::default(), None)).transpose()
    }

    pub fn penalty_at(&self, position: &[f64]) -> f64 {
        let no_slopes = vec![0.0; self.layout.size()];
        self.free.pull_back(position, &no_slopes, &no_slopes, &mut vec![0.0; position.len()])
    }
}

impl Objective for TrainingObjective<'_> {
    fn evaluate(&mut self, position: &[f64], rows: Option<&[u32]>, gradient: &mut [f64]) -> Result<Evaluation> {
        self.move_to(position)?;
        let Buffers { parameters, gradient: of_parameters, dropped } = &mut self.buffers;
        of_parameters.resize(parameters.len(), 0.0);
        dropped.iter().for_each(|&at| parameters[at] = 0.0);
        let request = Request { rows, stop: self.stop, entries: None, homes: self.homes };
        let score = self.training.evaluate(parameters, request, Some(of_parameters))?;
        dropped.iter().for_each(|&at| of_parameters[at] = 0.0);
        let total = score.cost + self.free.pull_back(position, parameters, of_parameters, gradient);
        Ok(Evaluation { total, score: (rows.is_none() && self.disturbance.is_none()).then_some(score) })
    }

    fn redraw(&mut self) {
        let Some((disturbance, random)) = &mut self.disturbance else { return };
        let (dropped, first_weight) = (&mut self.buffers.dropped, self.layout.feature_weights().start);
        dropped.clear();
        disturbance.draw(self.layout, random, |at, _| dropped.push(first_weight + at));
    }

    fn rows(&self) -> usize {
        self.training.rows()
    }

    fn normalise(&self, position: &mut [f64]) {
        self.free.normalise(position);
    }
}
