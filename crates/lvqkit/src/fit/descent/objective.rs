//! What an optimizer sees of a fit: a position goes in, and the penalised cost and its gradient come out.

use std::sync::atomic::AtomicBool;

use super::optimizer::{Evaluation, Objective};
use crate::cost::{CostFunction, Home, Request, Score};
use crate::fit::coordinates::Coordinates;
use crate::network::{Disturbance, Penalty};
use crate::parameters::Layout;
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::float::add_scaled;
use crate::support::random::Random;

/// The cost on the training rows, and the penalty if that is a formula.
pub(super) struct TrainingCost<'a> {
    pub of_rows: Box<dyn CostFunction + 'a>,
    pub penalty: Option<Penalty>,
}

impl TrainingCost<'_> {
    fn penalty(&self, parameters: &[f64], gradient: Option<&mut [f64]>) -> Result<f64> {
        self.penalty.as_ref().map_or(Ok(0.0), |penalty| penalty.evaluate(parameters, gradient))
    }
}

pub(super) struct TrainingObjective<'a> {
    pub layout: &'a Layout,
    pub free: &'a dyn Coordinates,
    pub training: TrainingCost<'a>,
    /// It makes the cost of each epoch, if a constant has a schedule.
    pub cost_in_epoch: Option<&'a dyn Fn(usize) -> Result<TrainingCost<'a>>>,
    pub held_out: Option<Box<dyn CostFunction + 'a>>,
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
    of_penalty: Vec<f64>,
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
        self.training.of_rows.evaluate(
            &self.buffers.parameters,
            Request { homes: self.homes, ..Request::default() },
            None,
        )
    }

    pub fn held_out_score(&mut self, position: &[f64]) -> Result<Option<Score>> {
        if self.held_out.is_some() {
            self.move_to(position)?;
        }
        self.held_out.as_mut().map(|cost| cost.evaluate(&self.buffers.parameters, Request::default(), None)).transpose()
    }

    pub fn penalty_at(&mut self, position: &[f64]) -> Result<f64> {
        if self.training.penalty.is_some() {
            self.move_to(position)?;
        }
        let no_slopes = vec![0.0; self.layout.size()];
        let built_in = self.free.pull_back(position, &no_slopes, &no_slopes, &mut vec![0.0; position.len()]);
        Ok(built_in + self.training.penalty(&self.buffers.parameters, None)?)
    }
}

impl Objective for TrainingObjective<'_> {
    fn evaluate(&mut self, position: &[f64], rows: Option<&[u32]>, gradient: &mut [f64]) -> Result<Evaluation> {
        self.move_to(position)?;
        let Buffers { parameters, gradient: of_parameters, of_penalty, dropped } = &mut self.buffers;
        of_parameters.resize(parameters.len(), 0.0);
        // The penalty is on the parameters as they are, before any is dropped.
        of_penalty.clear();
        of_penalty.resize(if self.training.penalty.is_some() { parameters.len() } else { 0 }, 0.0);
        let penalty = self.training.penalty(parameters, Some(of_penalty))?;
        dropped.iter().for_each(|&at| parameters[at] = 0.0);
        let request = Request { rows, stop: self.stop, entries: None, homes: self.homes };
        let score = self.training.of_rows.evaluate(parameters, request, Some(of_parameters))?;
        dropped.iter().for_each(|&at| of_parameters[at] = 0.0);
        add_scaled(of_parameters, 1.0, of_penalty);
        let total = score.cost + penalty + self.free.pull_back(position, parameters, of_parameters, gradient);
        Ok(Evaluation { total, score: (rows.is_none() && self.disturbance.is_none()).then_some(score) })
    }

    fn cost(&mut self, position: &[f64], rows: Option<&[u32]>) -> Result<f64> {
        self.move_to(position)?;
        let (parameters, request) = (&self.buffers.parameters, Request { rows, stop: self.stop, ..Request::default() });
        Ok(self.training.of_rows.evaluate(parameters, request, None)?.cost + self.training.penalty(parameters, None)?)
    }

    fn redraw(&mut self) {
        let Some((disturbance, random)) = &mut self.disturbance else { return };
        let (dropped, first_weight) = (&mut self.buffers.dropped, self.layout.feature_weights().start);
        dropped.clear();
        disturbance.draw(self.layout, random, |at, _| dropped.push(first_weight + at));
    }

    fn rows(&self) -> usize {
        self.training.of_rows.rows()
    }

    fn normalise(&self, position: &mut [f64]) {
        self.free.normalise(position);
    }
}
