//! A model's cost and gradient on given rows, by any method.

use std::sync::Arc;

use lvqkit_diff::Point;

use crate::cost::forecast::{Forecast, seconds_per_pass};
use crate::cost::{CostFunction, Differentiation, GradientMethod, Request, cost_function};
use crate::data::Dataset;
use crate::fit::{Cluster, cost_on_cluster, no_usable_row};
use crate::model::Model;
use crate::model::row_graph::RowGraph;
use crate::monitor::{Monitor, Notice};
use crate::network::Penalty;
use crate::prepare::{AnySamples, Known, Label, Moments, SampleSource, with_samples};
use crate::support::error::{Error, Result};
use crate::support::float::Precision;
use crate::support::keys::KeyWriter;
use crate::support::threads::Threads;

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
pub struct GradientProbe<'rows> {
    cost: Box<dyn CostFunction + 'rows>,
    parameters: Vec<f64>,
}

impl std::fmt::Debug for GradientProbe<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("GradientProbe").finish_non_exhaustive()
    }
}

impl<'rows> GradientProbe<'rows> {
    /// Sets a method up for repeated use, in the model's [precision](Model::with_precision).
    pub fn new(model: &Model, data: &Dataset, method: GradientMethod) -> Result<Self> {
        Self::on_samples(model, &samples_for(model, data, model.precision)?, method.into())
    }

    /// The same on the rows as a fit holds them, which is without a prepared copy if the table is large.
    pub fn as_in_a_fit(model: &Model, data: &Dataset<'rows>, method: GradientMethod) -> Result<Self> {
        let samples = samples_by(model, data, |source, chosen| {
            let Moments { deviation, .. } =
                with_samples!(source.copy(model.precision, chosen)?, copy => copy.moments_of_all())?;
            let has_gaps =
                (0..data.rows.count()).any(|row| (0..deviation.len()).any(|j| data.rows.cell(row, j).is_nan()));
            let known = Known::of_checked(has_gaps, source.preparation, source.centre, &deviation, model.precision);
            source.borrow(model.precision, chosen, known)
        })?;
        Self::on_samples(model, &samples, method.into())
    }

    pub(super) fn on_samples(model: &Model, samples: &AnySamples<'rows>, method: Differentiation) -> Result<Self> {
        let network = &model.network;
        Ok(Self {
            cost: cost_function(network, samples, method, &Arc::new(Threads::new(model.threads)))?,
            parameters: network.centred(&model.parameters, &network.centre(&model.parameters)),
        })
    }

    /// Computes the cost and the gradient.
    pub fn gradient(&mut self) -> Result<Gradient> {
        self.evaluate(Request::default())
    }

    pub(super) fn evaluate(&mut self, request: Request) -> Result<Gradient> {
        let mut values = vec![0.0; self.parameters.len()];
        let score = self.cost.evaluate(&self.parameters, request, Some(&mut values))?;
        Ok(Gradient { cost: score.cost, accuracy: score.accuracy, values })
    }

    /// The time that a slow method is expected to take for one gradient. A quick one is not tried, and gives 0.
    pub(super) fn expected_seconds(&mut self, method: GradientMethod) -> Result<f64> {
        let rows = self.cost.rows();
        if method.is_slow() { seconds_per_pass(self.cost.as_mut(), method, &self.parameters, rows) } else { Ok(0.0) }
    }
}

/// The cost and the gradient on the shards of a cluster, for a model with these parameters in place of its own.
pub fn evaluate_on_cluster(model: &Model, parameters: &[f64], cluster: Arc<dyn Cluster>) -> Result<Gradient> {
    let size = model.parameters.len();
    if parameters.len() != size {
        return Err(Error::setting(format!("there are {} parameters for a model of {size}", parameters.len())));
    }
    let centre = model.network.centre(parameters);
    let parameters = model.network.centred(parameters, &centre);
    GradientProbe { cost: cost_on_cluster(model, centre, cluster)?, parameters }.gradient()
}

/// The rows that have a weight, in the model's units.
pub(super) fn samples_for(model: &Model, data: &Dataset, precision: Precision) -> Result<AnySamples<'static>> {
    samples_by(model, data, |source, chosen| source.copy(precision, chosen))
}

fn samples_by<'rows, 'held>(
    model: &Model,
    data: &Dataset<'rows>,
    hold: impl FnOnce(&SampleSource<'_, 'rows>, &Arc<Vec<u32>>) -> Result<AnySamples<'held>>,
) -> Result<AnySamples<'held>> {
    model.check_width(data.rows)?;
    let labels = data.labels_among(&model.classes)?;
    let source = SampleSource {
        rows: data.rows,
        features: &model.features,
        label_of: &|row| Label { class: labels[row], weight: data.weight(row) },
        preparation: &model.preparation,
        fences: None,
        centre: &model.network.centre(&model.parameters),
        room: usize::MAX,
        threads: &Threads::new(model.threads),
    };
    let chosen: Vec<u32> = (0..labels.len() as u32).filter(|&row| data.weight(row as usize) > 0.0).collect();
    let samples = hold(&source, &Arc::new(chosen))?;
    if samples.len() == 0 { Err(no_usable_row()) } else { Ok(samples) }
}

impl Model {
    /// The methods that can differentiate this model, quickest first.
    pub fn gradient_methods(&self) -> &'static [GradientMethod] {
        &GradientMethod::ALL[usize::from(!self.network.has_hand_gradient())..]
    }

    /// The cost and the gradient on these rows. A slow method tells the monitor how long it will take.
    pub fn gradient(&self, data: &Dataset, method: GradientMethod, monitor: &mut Monitor) -> Result<Gradient> {
        let mut probe = GradientProbe::new(self, data, method)?;
        if method.is_slow() {
            let forecast = Forecast::new(method, self.parameters.len(), probe.expected_seconds(method)?)?;
            monitor.notice(Notice::SlowGradient(forecast));
        }
        probe.evaluate(Request { stop: monitor.stop, ..Request::default() })
    }

    /// The value and the gradient of the [`penalty_formula`](Self::penalty_formula), if there is one.
    #[doc(hidden)]
    pub fn penalty_gradient(&self) -> Result<Option<Gradient>> {
        let of = |penalty: Penalty| {
            let mut values = vec![0.0; self.parameters.len()];
            Ok(Gradient { cost: penalty.evaluate(&self.parameters, Some(&mut values))?, accuracy: 0.0, values })
        };
        Penalty::of(&self.network)?.map(of).transpose()
    }

    /// A gradient's entries under the keys of the model file.
    #[doc(hidden)]
    pub fn gradient_keys(&self, gradient: &Gradient) -> serde_json::Map<String, serde_json::Value> {
        let mut keys = KeyWriter::default();
        self.network.layout.view(&gradient.values).write(&mut keys, false);
        keys.entries
    }

    /// The cost of one row, counted from 0, as a formula at a point: to trace, draw or differentiate.
    /// Its inputs are the scaled row `x` and what the winners own, such as `w_right` and `w_rival`.
    pub fn cost_of_row(&self, data: &Dataset, row: usize) -> Result<Point> {
        let labels = data.labels_among(&self.classes)?;
        let Some(&label) = labels.get(row) else {
            return Err(Error::setting(format!("`row` is {}, but there are {} rows", row + 1, labels.len())));
        };
        let mut values = vec![0.0; data.rows.width()];
        data.rows.read(row, &mut values);
        let measured = self.measure_row(&values).map_err(|error| error.map_row(|_| row))?;
        let mut graph = RowGraph::new(self, &measured.values);
        let cost = graph.cost(&measured, label as usize)?;
        Ok(graph.into_point(cost))
    }
}
