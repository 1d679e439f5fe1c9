//! A model's gradient on given rows, by any method, and the methods side by side.

mod compare;
pub(crate) mod single;

use std::sync::Arc;

pub use compare::{Comparison, MethodReport, PathReport, StepError, Timing};

use crate::cost::{CostFunction, Request, Rule, Samples, cost_function};
use crate::float::{Float, with_precision};
use crate::threads::Threads;
use crate::train::forecast;
use crate::{Dataset, Error, GradientMethod, Model, Monitor, Precision, Result};

/// A cost and its gradient in the numbers as the model stores them: no normalisation and no penalty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gradient {
    /// The weighted mean over the rows.
    pub cost: f64,
    /// The weighted share of them that get their own class.
    pub accuracy: f64,
    /// The prototypes' entries, then those of the metrics, the bias, the formulas' parameters and τ.
    pub values: Vec<f64>,
}

/// One method, set up on a model and its rows. Each [`gradient`](Self::gradient) is the work of one full-batch epoch.
pub struct GradientProbe {
    cost: Box<dyn CostFunction>,
    rule: Rule,
    parameters: Vec<f64>,
}

impl std::fmt::Debug for GradientProbe {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("GradientProbe").field("rule", &self.rule).finish_non_exhaustive()
    }
}

impl GradientProbe {
    /// Computes the cost and the gradient.
    pub fn gradient(&mut self) -> Result<Gradient> {
        self.evaluate(Request::default())
    }

    fn evaluate(&mut self, request: Request) -> Result<Gradient> {
        let mut values = vec![0.0; self.parameters.len()];
        let score = self.cost.evaluate(&self.parameters, request, Some(&mut values))?;
        Ok(Gradient { cost: score.cost, accuracy: score.accuracy, values })
    }

    fn expected_seconds(&mut self) -> Result<f64> {
        let rows = self.cost.rows();
        forecast::seconds_per_pass(self.cost.as_mut(), self.rule, &self.parameters, rows)
    }
}

impl Model {
    pub(crate) fn samples<T: Float>(&self, data: &Dataset) -> Result<Arc<Samples<T>>> {
        self.check_width(data.rows)?;
        let (centre, labels) = (self.network.centre(&self.parameters), data.labels_among(&self.classes)?);
        let rows: Vec<u32> = (0..labels.len() as u32).filter(|&row| data.weight(row as usize) > 0.0).collect();
        let (about, threads) = (|row: usize| (labels[row], data.weight(row)), Threads::new(self.threads));
        let samples =
            Samples::collect((data.rows, &self.features), &rows, about, (&self.preprocess, &centre), &threads)?;
        if samples.len() == 0 {
            return Err(Error::data("no labelled row has a value for any feature"));
        }
        Ok(Arc::new(samples))
    }

    fn probe_on<T: Float>(&self, samples: &Arc<Samples<T>>, rule: Rule) -> Result<GradientProbe> {
        let cost = cost_function(&self.network, samples.clone(), rule, Arc::new(Threads::new(self.threads)))?;
        Ok(GradientProbe {
            cost,
            rule,
            parameters: self.network.shifted(&self.parameters, &self.network.centre(&self.parameters)),
        })
    }

    fn probe_in(&self, precision: Precision, data: &Dataset, rule: Rule) -> Result<GradientProbe> {
        with_precision!(precision, T => self.probe_on(&self.samples::<T>(data)?, rule))
    }

    /// The methods that can differentiate this model, quickest first.
    pub fn gradient_methods(&self) -> &'static [GradientMethod] {
        &GradientMethod::ALL[usize::from(!self.network.has_manual_gradient())..]
    }

    /// Sets a method up for repeated use, in the model's [precision](Self::with_precision).
    #[doc(hidden)]
    pub fn gradient_probe(&self, data: &Dataset, method: GradientMethod) -> Result<GradientProbe> {
        self.probe_in(self.precision, data, method.into())
    }

    /// The cost and the gradient on these rows. A slow method tells the monitor how long it will take.
    pub fn gradient(&self, data: &Dataset, method: GradientMethod, monitor: &mut Monitor) -> Result<Gradient> {
        let mut probe = self.gradient_probe(data, method)?;
        if probe.rule.grows_with_parameters() {
            forecast::announce(method, self.parameters.len(), probe.expected_seconds()?, monitor)?;
        }
        probe.evaluate(Request { stop: monitor.stop, ..Request::default() })
    }

    /// A gradient's entries under the keys of the model file.
    #[doc(hidden)]
    pub fn gradient_keys(&self, gradient: &Gradient) -> serde_json::Map<String, serde_json::Value> {
        crate::model::parameter_keys(&self.network, &gradient.values, false)
    }
}
