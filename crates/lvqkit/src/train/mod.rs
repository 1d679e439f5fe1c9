//! Training: settings and rows in, a model out.

mod chart;
mod descend;
mod epochs;
pub(crate) mod forecast;
mod kmeans;
mod kohonen;
mod monitor;
mod objective;
mod optimizer;
mod plan;
mod remote;
mod select;
mod selection;
mod settings;
mod span;
mod start;
mod temperature;
mod tune;

use std::sync::Arc;

pub use forecast::duration;
pub use monitor::{Monitor, Progress};
pub use settings::{BatchSize, Lvq};

use crate::cost::{Request, Rule, Samples, cost_function};
use crate::float::{Float, dot, product, transposed, with_precision};
use crate::model::Fingerprint;
use crate::preprocess::{Moments, Preprocess};
use crate::threads::Threads;
use crate::{Dataset, Error, Model, ModelKind, Precision, Result, Scale, Training, listing};
use plan::Plan;
use selection::{Part, Selection};
use span::Span;

/// The rows of a fit, in the model's units and as seen from `centre`.
struct Table<T> {
    samples: Arc<Samples<T>>,
    held_out: Option<Arc<Samples<T>>>,
    classes: Vec<String>,
    class_sizes: Vec<f64>,
    centre: Vec<f64>,
    moments: Arc<Moments>,
    /// The typical deviation of a feature.
    spread: f64,
    /// No row is farther from the centre than this.
    reach: f64,
}

impl<T: Float> Table<T> {
    /// Also gives a layer's preprocessing the means that fill its gaps.
    fn new(
        plan: &Plan,
        data: &Dataset,
        selection: &Selection,
        preprocess: &mut Preprocess,
        names: &[String],
    ) -> Result<Self> {
        let (Part { rows, weights }, n) = (&selection.training, names.len());
        let mut moments = Moments::of(rows.len(), n, |at, values| {
            preprocess.read(data.rows, rows[at], values, names).map(|_| weights[at])
        })?;
        let varying: Vec<f64> = moments.deviation.iter().copied().filter(|&deviation| deviation > 0.0).collect();
        if varying.is_empty() && plan.given.start.is_none() {
            return Err(Error::data("every feature is constant, so nothing tells the classes apart"));
        }
        let smallest = if plan.precision == Precision::F32 { 1e-15 } else { 1e-140 };
        if !varying.is_empty() && varying.iter().all(|&deviation| deviation < smallest) {
            return Err(Error::data("the features vary too little for their distances to be computed")
                .with_help("scale them, with `scale` zscore"));
        }
        let has_formula = if plan.given.distance.is_some() {
            plan.distance.is_some()
        } else {
            plan.kept().is_some_and(|kept| kept.distance.is_some())
        };
        let centre = if has_formula || plan.kind == ModelKind::Mln { vec![0.0; n] } else { moments.mean.clone() };
        if plan.kind == ModelKind::Mln && preprocess.fill.is_none() {
            preprocess.fill = Some(moments.mean.clone());
        }
        for values in [&mut moments.mean, &mut moments.low, &mut moments.high] {
            values.iter_mut().zip(&centre).for_each(|(value, centre)| *value -= centre);
        }
        let collect = |part: &Part| {
            Samples::collect(part.view(), &selection.labels, &centre, |row, values| {
                preprocess.read(data.rows, row, values, names)
            })
            .map(Arc::new)
        };
        let spread = (varying.iter().map(|deviation| deviation * deviation).sum::<f64>() / varying.len() as f64).sqrt();
        Ok(Self {
            samples: collect(&selection.training)?,
            held_out: (!selection.held_out.rows.is_empty()).then(|| collect(&selection.held_out)).transpose()?,
            classes: selection.classes.clone(),
            class_sizes: selection.class_sizes.clone(),
            spread: if spread > 0.0 { spread } else { 1.0 },
            reach: moments
                .low
                .iter()
                .zip(&moments.high)
                .map(|(low, high)| (low * low).max(high * high))
                .sum::<f64>()
                .sqrt(),
            moments: Arc::new(moments),
            centre,
        })
    }

    /// The same rows in another basis.
    fn times(&self, matrix: &[T]) -> Self {
        let (classes, centre, moments) = (self.classes.clone(), self.centre.clone(), self.moments.clone());
        let held_out = self.held_out.as_ref().map(|rows| Arc::new(rows.times(matrix)));
        Self {
            samples: Arc::new(self.samples.times(matrix)),
            held_out,
            classes,
            class_sizes: self.class_sizes.clone(),
            centre,
            moments,
            ..*self
        }
    }
}

fn fit(given: &Lvq, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
    given.check()?;
    if given.tune == Some(true) {
        monitor.without_notices(|monitor| given.rehearse(data, monitor))?;
        let (settings, choices) = tune::choose(given, data, monitor)?;
        let mut model = fit(&settings, data, monitor)?;
        model
            .training
            .iter_mut()
            .for_each(|training| drop(training.settings.insert("tuned".to_owned(), choices.clone())));
        return Ok(model);
    }
    match given.select {
        Some(count) => select::fit(given, count, data, monitor),
        None => {
            Plan::new(given).and_then(|plan| with_precision!(plan.precision, T => fit_in::<T>(&plan, data, monitor)))
        }
    }
}

fn feature_names(plan: &Plan, data: &Dataset, monitor: &mut Monitor) -> Result<Vec<String>> {
    let Some(start) = &plan.given.start else { return Ok(data.names()) };
    if start.features.len() != data.rows.width() {
        return Err(Error::setting(format!(
            "the starting model of `init` has {} features, but the rows have {}",
            start.features.len(),
            data.rows.width()
        )));
    }
    let names = data.features.clone().unwrap_or_else(|| start.features.clone());
    if names != start.features {
        let message = format!(
            "the starting model's features are {}, but the rows have {}",
            listing(&start.features),
            listing(&names)
        );
        if names.iter().zip(&start.features).any(|(name, old)| name != old && start.features.contains(name)) {
            return Err(Error::setting(message).with_help("put the columns in the model's order"));
        }
        monitor.notice(&format!("{message}; they are matched by position"));
    }
    Ok(names)
}

fn fit_in<T: Float>(plan: &Plan, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
    let (given, features) = (plan.given, feature_names(plan, data, monitor)?);
    let threads = Arc::new(Threads::new(given.threads_or_default()));
    let selection = Selection::new(plan, data, monitor)?;
    let mut preprocess = match &given.start {
        Some(start) => start.preprocess.clone(),
        None => Preprocess::fit(
            given.transform,
            given.scale.unwrap_or(Scale::Zscore),
            data.rows,
            selection.training.view(),
            &features,
        )?,
    };
    let table = Table::<T>::new(plan, data, &selection, &mut preprocess, &features)?;
    let pace = plan.pace(table.samples.len());

    let has_span = table.moments.deviation.iter().any(|&deviation| deviation > 0.0);
    let needs_span = if plan.kept().is_some() {
        plan.kind.is_matrix() && pace.epochs > 0
    } else {
        plan.kind.is_matrix() || plan.kind == ModelKind::Mln
    };
    let span = (needs_span && has_span).then(|| Span::of(&table.samples, &table.moments, &threads)).transpose()?;
    let (network, start) = start::start(plan, &table, span.as_ref(), &threads, monitor)?;
    // A given matrix may reach outside the span of these rows, and must not lose what it has learned there.
    let holds_start = |basis: &Vec<f64>| {
        let (omega, n) = (&start[network.metric_range()], features.len());
        let inside = product(omega, n, &transposed(basis, [basis.len() / n, n]));
        network.rank() <= basis.len() / n && dot(&inside, &inside) > (1.0 - 1e-9) * dot(omega, omega)
    };
    let basis = span.filter(|_| plan.kind.is_matrix()).and_then(|span| span.basis).filter(holds_start);
    let run = descend::descend((plan, pace), &table, (&network, &start), basis.as_deref(), &threads, monitor)?;

    let mut parameters = if run.kept == 0 { start.clone() } else { run.position };
    let mut cost = run.history.cost[run.kept];
    if run.kept == 0 && given.start.is_some() {
        // The history is of the normalised start, but this is the start as it was given.
        let mut function = cost_function(&network, table.samples.clone(), Rule::quickest(&network), threads.clone())?;
        cost = function.evaluate(&start, Request::default(), None)?.cost;
    }
    if given.start.as_ref().is_some_and(|start| start.calibration.is_some()) {
        monitor.notice("the starting model's calibration does not carry over; calibrate the new model");
    }
    let temperature = match (network.temperature(), &given.start) {
        (Some(at), _) => parameters[at],
        (None, Some(model)) if run.kept == 0 && model.network == network => model.temperature,
        (None, _) => temperature::fit(
            &network,
            &parameters,
            table.held_out.as_ref().filter(|rows| rows.len() >= 200).unwrap_or(&table.samples),
            &table.class_sizes,
        )?,
    };
    for at in network.prototype_range() {
        // A given prototype that never moved comes back bit for bit, not by way of the centre.
        let unmoved = given.start.as_ref().filter(|_| parameters[at] == start[at]).map(|model| model.parameters[at]);
        parameters[at] = unmoved.unwrap_or(
            parameters[at] + if network.is_shift_invariant() { table.centre[at % features.len()] } else { 0.0 },
        );
    }
    let offset: Vec<f64> = table.centre.iter().map(|centre| -centre).collect();
    let mut replay: Vec<_> =
        run.replay.iter().map(|(epoch, position)| (*epoch, network.shifted(position, &offset))).collect();
    replay.extend(monitor.keeps_replay.then(|| (run.kept, parameters.clone())));
    drop(table);

    let Selection { classes, labels, training, held_out, .. } = selection;
    let mut model = Model::new(network, parameters, features, classes, preprocess).with_threads(threads.count());
    (model.temperature, model.columns, model.replay) = (temperature, data.columns.clone(), replay);
    let decisions = model.decide(data.rows, Some(&[&training.rows[..], &held_out.rows].concat()))?;
    let (trained, unseen) = decisions.split_at(training.rows.len());
    let accuracy = |part: &Part, decisions: &[crate::model::Decision]| {
        part.rows.iter().zip(decisions).filter(|&(&row, decision)| decision.class == labels[row]).count() as f64
            / part.rows.len() as f64
    };
    let mut wins = vec![0; model.network.prototypes()];
    trained.iter().for_each(|decision| wins[decision.winner as usize] += 1);
    model.training = Some(Training {
        rows: training.rows.len(),
        epochs: run.history.cost.len() - 1,
        kept_epoch: run.kept,
        stop: run.stop,
        cost,
        accuracy: accuracy(&training, trained),
        validation_accuracy: (!unseen.is_empty()).then(|| accuracy(&held_out, unseen)),
        wins,
        settings: plan.describe(pace),
        selected: Vec::new(),
        history: run.history,
        fingerprint: Fingerprint::of(
            data.rows.hashes(training.rows.iter().copied()),
            given.start.as_ref().and_then(|start| start.training()),
        ),
    });
    Ok(model)
}
