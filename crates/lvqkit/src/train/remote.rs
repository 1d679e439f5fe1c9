//! Training on rows that lie elsewhere. Each part gives its cost and gradient, and their weighted mean goes to the usual optimizer.

use super::descend::Descent;
use super::{Plan, temperature};
use crate::cost::{CostFunction, Request, Score};
use crate::threads::Threads;
use crate::{BatchSize, Dataset, Error, Lvq, Model, Monitor, Result, Training};

/// The weighted means of the cost and the accuracy, and the gradient, at the given parameters.
pub type Share = (f64, f64, Vec<f64>);

struct Remote<F>(F);

impl<F: FnMut(&[f64]) -> Result<Share> + Send> CostFunction for Remote<F> {
    fn evaluate(&mut self, parameters: &[f64], request: Request, gradient: Option<&mut [f64]>) -> Result<Score> {
        request.check_stop()?;
        let (cost, accuracy, slopes) = self.0(parameters)?;
        gradient.into_iter().flatten().zip(slopes).for_each(|(entry, slope)| *entry = slope);
        Ok(Score { cost, accuracy })
    }

    /// To the optimizer, all the rows are one batch.
    fn rows(&self) -> usize {
        1
    }
}

#[doc(hidden)]
impl Lvq {
    /// The number of distinct rows that the defaults follow, where the rows of the fit only stand in for them.
    pub fn stands_for(self, rows: usize) -> Self {
        Self { stands_for: Some(rows), ..self }
    }

    /// Trains on from `start`, whose scaled rows have this typical deviation and this greatest length.
    /// The record lacks the rows and the wins.
    pub fn fit_remote(
        &self,
        start: &Model,
        [spread, reach]: [f64; 2],
        evaluate: impl FnMut(&[f64]) -> Result<Share> + Send + 'static,
        monitor: &mut Monitor,
    ) -> Result<Model> {
        let (plan, network) = (Plan::new(self)?, &start.network);
        let needs_rows = self.batch_size.is_some_and(|size| size != BatchSize::All)
            || self.validation.is_some()
            || self.select.is_some()
            || self.tune == Some(true);
        if needs_rows || plan.optimizer.is_none() || self.gradient.is_some() {
            return Err(Error::setting(
                "training on partitions takes full batches: no Kohonen rule, `batch_size`, `validation`, `gradient`, `select` or `tune`",
            ));
        }
        let (plan, pace, threads) = (&plan, plan.pace(1, network), &Threads::new(1));
        let descent = Descent { plan, pace, network, basis: None, spread, reach, threads };
        let run = descent.run(&start.parameters, (Box::new(Remote(evaluate)), None), None, monitor)?;

        let mut model = Model { parameters: run.position, ..start.clone() };
        model.temperature = network.temperature().map_or(model.temperature, |at| model.parameters[at]);
        let mut settings = plan.describe(pace);
        settings.insert("batch_size".to_owned(), "all".to_owned());
        model.training = Some(Training {
            rows: 0,
            epochs: run.history.cost.len() - 1,
            kept_epoch: run.kept,
            stop: run.stop,
            cost: run.history.cost[run.kept],
            accuracy: run.history.accuracy[run.kept],
            validation_accuracy: None,
            wins: vec![0; network.prototypes()],
            settings,
            selected: Vec::new(),
            history: run.history,
            fingerprint: Default::default(),
        });
        Ok(model)
    }
}

#[doc(hidden)]
impl Model {
    /// One part's share, for a model of this shape with these parameters.
    pub fn share(&self, parameters: &[f64], data: &Dataset) -> Result<Share> {
        if parameters.len() != self.parameters.len() {
            return Err(Error::setting(format!(
                "there are {} parameters for a model of {}",
                parameters.len(),
                self.parameters.len()
            )));
        }
        let model = Self { parameters: parameters.to_vec(), ..self.clone() };
        let found = model.gradient_probe(data, model.gradient_methods()[0])?.gradient()?;
        Ok((found.cost, found.accuracy, found.values))
    }

    /// The τ that suits one part, given the size of each class in the whole.
    pub fn temperature_on(&self, data: &Dataset, class_sizes: &[f64]) -> Result<f64> {
        if self.network.temperature().is_some() || class_sizes.len() != self.classes.len() {
            return Ok(self.temperature);
        }
        let parameters = self.network.shifted(&self.parameters, &self.network.centre(&self.parameters));
        temperature::fit(&self.network, &parameters, &*self.samples::<f64>(data)?, class_sizes)
    }
}
