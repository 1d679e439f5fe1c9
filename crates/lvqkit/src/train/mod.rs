//! Training: settings and rows in, a model out.

mod chart;
mod checks;
mod defaults;
mod descend;
mod epochs;
pub(crate) mod forecast;
mod kmeans;
mod kohonen;
mod monitor;
mod objective;
mod optimizer;
mod plan;
mod race;
mod remote;
mod select;
mod selection;
mod settings;
mod shape;
mod span;
mod start;
mod table;
mod temperature;
mod tune;

use std::sync::Arc;

pub use forecast::duration;
pub use monitor::{Monitor, Progress};
pub use settings::{BatchSize, Lvq};

use crate::cost::{Request, Rule, cost_function};
use crate::float::{Float, dot, product, transposed, with_precision};
use crate::model::{Decision, Fingerprint};
use crate::threads::Threads;
use crate::{Dataset, Error, Model, ModelKind, Result, Training, listing};
use plan::Plan;
use selection::Selection;
use span::Span;
use table::Table;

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
    let data = &data.reborrow();
    let selection = Selection::new(plan, data, monitor)?;
    let (table, preprocess) = Table::<T>::new(plan, (data, &features), &selection, &threads)?;

    let has_span = table.moments.deviation.iter().any(|&deviation| deviation > 0.0);
    let needs_span = if plan.kept().is_some() {
        plan.kind.is_matrix() && given.epochs != Some(0)
    } else {
        plan.kind.is_matrix() || plan.kind == ModelKind::Mln
    };
    let span =
        (needs_span && has_span).then(|| Span::of(&table.samples, &table.moments, plan.seed, &threads)).transpose()?;
    let distinct_rows = |most: usize| {
        let mut seen = foldhash::HashSet::default();
        let hashes = data.rows.hashes(selection.training.iter().map(|&row| row as usize));
        hashes.filter(|&hash| seen.insert(hash)).take(most).count()
    };
    let network = shape::network(plan, &table, span.as_ref(), distinct_rows, monitor)?;
    let (network, start) = start::start(plan, network, &table, span.as_ref(), &threads)?;
    let pace = plan.pace(table.samples.len(), &network);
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

    let (Selection { training, held_out, .. }, classes) = (&selection, selection.classes.clone());
    let mut model = Model::new(network, parameters, features, classes, preprocess).with_threads(threads.count());
    (model.temperature, model.columns, model.replay) = (temperature, data.columns.clone(), replay);
    let (trained, unseen) = (model.decide(data.rows, Some(training))?, model.decide(data.rows, Some(held_out))?);
    let accuracy = |rows: &[u32], decisions: &[Decision]| {
        let is_right = |&(&row, decision): &(&u32, &Decision)| decision.class == selection.about(row as usize).0;
        rows.iter().zip(decisions).filter(is_right).count() as f64 / rows.len() as f64
    };
    let hashes = threads.map(training.len().div_ceil(4096), |part| {
        data.rows.hashes(training[part * 4096..].iter().take(4096).map(|&row| row as usize)).collect::<Vec<_>>()
    });
    let mut wins = vec![0; model.network.prototypes()];
    trained.iter().for_each(|decision| wins[decision.winner as usize] += 1);
    model.training = Some(Training {
        rows: training.len(),
        epochs: run.history.cost.len() - 1,
        kept_epoch: run.kept,
        stop: run.stop,
        cost,
        accuracy: accuracy(training, &trained),
        validation_accuracy: (!unseen.is_empty()).then(|| accuracy(held_out, &unseen)),
        wins,
        settings: plan.describe(pace),
        selected: Vec::new(),
        history: run.history,
        fingerprint: Fingerprint::of(
            hashes.into_iter().flatten(),
            given.start.as_ref().and_then(|start| start.training()),
        ),
    });
    Ok(model)
}
