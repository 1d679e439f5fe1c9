//! The methods side by side: their error, time and memory, and how far training with them drifts apart.

use std::time::Instant;

use lvqkit_diff::{Scheme, relative_error};

use super::GradientProbe;
use crate::cost::{Request, Rule};
use crate::float::with_precision;
use crate::random::{Purpose, Random};
use crate::{Dataset, GradientMethod, Lvq, Model, Monitor, Precision, Result};

/// Operations in wide floats that the reference may take: a few seconds.
const REFERENCE_BUDGET: usize = 20_000_000;
/// A method that would take longer is timed on a sample.
const LONGEST_TRIAL: f64 = 5.0;

/// What one method did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MethodReport {
    /// The method.
    pub method: GradientMethod,
    /// The largest difference from the reference, over the reference's largest entry.
    pub error: f64,
    /// For one gradient on all rows.
    pub seconds: f64,
    /// Whether that was extrapolated from a sample, because the whole would take long.
    pub is_estimate: bool,
    /// The most memory in use beyond the rows, as the caller's meter saw it.
    pub peak_bytes: usize,
}

/// The time for one gradient of a model of some size.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// The method.
    pub method: GradientMethod,
    /// The model's parameters.
    pub parameters: usize,
    /// On all rows; for a slow method, extrapolated from a sample.
    pub seconds: f64,
}

/// The error of a finite-difference scheme at one step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StepError {
    /// The scheme.
    pub scheme: Scheme,
    /// The step, before its scaling by max(1, |x|).
    pub step: f64,
    /// As in [`MethodReport::error`].
    pub error: f64,
}

/// Where training with one method went, beside training with the first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PathReport {
    /// The method.
    pub method: GradientMethod,
    /// The cost at the start and after each epoch.
    pub costs: Vec<f64>,
    /// The accuracy at the end.
    pub accuracy: f64,
    /// The largest difference between the two costs at any epoch.
    pub cost_gap: f64,
    /// The largest difference between the final parameters, over the largest of them.
    pub parameter_gap: f64,
}

/// A reference gradient in 91 digits, and the methods measured against it.
///
/// On a large problem the reference covers a sample of the entries and rows, which includes the
/// largest entries. Times and memory are always for the whole.
#[derive(Debug)]
pub struct Comparison<'a, 'rows> {
    model: &'a Model,
    data: &'a Dataset<'rows>,
    rows: Vec<u32>,
    entries: Vec<usize>,
    reference: Vec<f64>,
}

impl<'a, 'rows> Comparison<'a, 'rows> {
    /// Computes the reference. The seed picks the sample.
    pub fn new(model: &'a Model, data: &'a Dataset<'rows>, seed: u64) -> Result<Self> {
        let mut guide = model.probe_in(Precision::F64, data, Rule::Reverse)?;
        let (size, all_rows) = (model.parameters.len(), guide.cost.rows());
        let [once, per_row] = model.network.cost_graph(model.network.bias_range().is_empty())?.program.operations();
        let per_row = per_row.max(200);
        let affordable = |rows: usize| REFERENCE_BUDGET / (2 * (once / 8 + rows * per_row));
        let wanted = size.min(affordable(all_rows.min(200)).max(16));
        let row_count = (REFERENCE_BUDGET / (2 * wanted * per_row)).max(8);

        let mut random = Random::new(seed, Purpose::Sample, 1);
        let rows: Vec<u32> = random.subset(all_rows, row_count).into_iter().map(|row| row as u32).collect();
        let rough = guide.evaluate(Request { rows: Some(&rows), ..Request::default() })?.values;
        let mut entries: Vec<usize> = (0..size).collect();
        if wanted < size {
            entries.sort_by(|&a, &b| rough[b].abs().total_cmp(&rough[a].abs()));
            let moving = rough.iter().filter(|&&slope| slope != 0.0).count().max(wanted);
            random.shuffle(&mut entries[wanted / 4..moving]);
            entries.truncate(wanted);
        }
        let mut comparison = Self { model, data, rows, entries, reference: Vec::new() };
        comparison.reference = comparison.sample(&mut model.probe_in(Precision::F64, data, Rule::Reference)?)?;
        Ok(comparison)
    }

    fn sample(&self, probe: &mut GradientProbe) -> Result<Vec<f64>> {
        let gradient = probe.evaluate(Request { rows: Some(&self.rows), entries: Some(&self.entries), stop: None })?;
        Ok(self.entries.iter().map(|&entry| gradient.values[entry]).collect())
    }

    /// The number of the model's parameters.
    pub fn parameters(&self) -> usize {
        self.model.parameters.len()
    }

    /// How many of them the reference covers.
    pub fn reference_entries(&self) -> usize {
        self.entries.len()
    }

    /// On how many rows.
    pub fn reference_rows(&self) -> usize {
        self.rows.len()
    }

    /// One method's largest difference from the reference, over the reference's largest entry.
    pub fn error(&self, method: GradientMethod) -> Result<f64> {
        Ok(relative_error(&self.sample(&mut self.model.gradient_probe(self.data, method)?)?, &self.reference))
    }

    /// Measures one method, in the model's [precision](Model::with_precision). A library cannot count
    /// memory, so `meter` must run the work that it is given, and return the peak of what that allocated.
    #[doc(hidden)]
    pub fn measure(
        &self,
        method: GradientMethod,
        meter: &mut dyn FnMut(&mut dyn FnMut()) -> usize,
    ) -> Result<MethodReport> {
        with_precision!(self.model.precision, T => {
            let samples = self.model.samples::<T>(self.data)?;
            let mut probe = self.model.probe_on(&samples, method.into())?;
            let error = self.error(method)?;
            let expected = if probe.rule.grows_with_parameters() { probe.expected_seconds()? } else { 0.0 };
            let is_estimate = expected > LONGEST_TRIAL;

            let first_rows: Vec<u32> = (0..samples.len().min(1024) as u32).collect();
            let request = if is_estimate { Request { rows: Some(&first_rows), entries: Some(&self.entries), stop: None } } else { Request::default() };
            let (mut outcome, mut began) = (Ok(()), Instant::now());
            let peak_bytes = meter(&mut || outcome = self.model.probe_on(&samples, method.into()).and_then(|mut fresh| fresh.evaluate(request)).map(drop));
            outcome?;
            let (mut seconds, first) = (began.elapsed().as_secs_f64(), began);
            while !is_estimate && first.elapsed().as_secs_f64() < 0.3 {
                began = Instant::now();
                probe.gradient()?;
                seconds = seconds.min(began.elapsed().as_secs_f64());
            }
            Ok(MethodReport { method, error, seconds: if is_estimate { expected } else { seconds }, is_estimate, peak_bytes })
        })
    }

    /// The error of each scheme at steps from 0.1 down to where rounding has long taken over.
    pub fn sweep(&self) -> Result<Vec<StepError>> {
        let smallest = if self.model.precision == Precision::F32 { 7 } else { 14 };
        let trials =
            (1..=smallest).flat_map(|power| Scheme::ALL.iter().map(move |&scheme| (scheme, 1.0 / 10f64.powi(power))));
        with_precision!(self.model.precision, T => {
            let samples = self.model.samples::<T>(self.data)?;
            let trial = |(scheme, step)| {
                // A long step may leave a formula's domain, which is an answer too.
                let sampled = self.sample(&mut self.model.probe_on(&samples, Rule::Numeric(scheme, Some(step)))?);
                Ok(StepError { scheme, step, error: sampled.map_or(f64::INFINITY, |sampled| relative_error(&sampled, &self.reference)) })
            };
            trials.map(trial).collect()
        })
    }

    /// Each method's time as the model grows: with every prototype, and what it owns, once, twice, and up to 32 times.
    #[doc(hidden)]
    pub fn growth(&self, methods: &[GradientMethod]) -> Result<Vec<Timing>> {
        let mut timings = Vec::new();
        for copies in
            [1, 2, 4, 8, 16, 32].into_iter().filter(|&copies| copies == 1 || copies * self.parameters() <= 2_000_000)
        {
            let model = repeated(self.model, copies);
            for &method in methods {
                let mut probe = model.gradient_probe(self.data, method)?;
                let mut seconds = if probe.rule.grows_with_parameters() { probe.expected_seconds()? } else { 0.0 };
                if seconds < 0.05 {
                    let mut time = |_| {
                        let began = Instant::now();
                        probe.gradient().map(|_| began.elapsed().as_secs_f64())
                    };
                    seconds =
                        (0..5).map(&mut time).collect::<Result<Vec<_>>>()?.into_iter().fold(f64::INFINITY, f64::min);
                }
                timings.push(Timing { method, parameters: model.parameters.len(), seconds });
            }
        }
        Ok(timings)
    }

    /// Trains on from the model with each method, under these settings.
    pub fn paths(&self, settings: &Lvq, methods: &[GradientMethod], monitor: &mut Monitor) -> Result<Vec<PathReport>> {
        let settings =
            settings.clone().init_from(self.model).precision(self.model.precision).threads(self.model.threads);
        let models = methods
            .iter()
            .map(|&method| settings.clone().gradient(method).fit_with(self.data, monitor))
            .collect::<Result<Vec<_>>>()?;
        let costs = |model: &Model| model.training().map_or(Vec::new(), |training| training.history.cost.clone());
        let report = |(model, &method): (&Model, &GradientMethod)| PathReport {
            method,
            accuracy: model.training().map_or(0.0, |training| training.accuracy),
            cost_gap: costs(model).iter().zip(costs(&models[0])).fold(0.0, |gap: f64, (a, b)| gap.max((a - b).abs())),
            parameter_gap: relative_error(&model.parameters, &models[0].parameters),
            costs: costs(model),
        };
        Ok(models.iter().zip(methods).map(report).collect())
    }
}

fn repeated(model: &Model, copies: usize) -> Model {
    let (old, mut network) = (&model.network, model.network.clone());
    let metric_copies = if old.metrics > 1 { copies } else { 1 };
    network.prototype_classes = old.prototype_classes.repeat(copies);
    network.metrics *= metric_copies;
    network.prototype_metrics = (0..copies)
        .flat_map(|copy| old.prototype_metrics.iter().map(move |metric| copy % metric_copies * old.metrics + metric))
        .collect();
    let parts =
        [(old.prototype_range(), copies), (old.metric_range(), metric_copies), (old.bias_range(), 1)].into_iter();
    let parts = parts
        .chain(old.learned().map(|(param, range)| (range, if param.local { copies } else { 1 })))
        .chain(old.temperature().map(|at| (at..at + 1, 1)));
    Model {
        parameters: parts.flat_map(|(range, copies)| model.parameters[range].repeat(copies)).collect(),
        network,
        ..model.clone()
    }
}
