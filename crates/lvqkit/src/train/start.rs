//! The network of a fit, and the numbers that it starts from.

use lvqkit_diff::graph::Shape;

use super::kmeans::kmeans;
use super::selection::by_class;
use super::settings::Counts;
use super::span::{Span, covariance, normalise, whitening};
use super::{Plan, Table};
use crate::cost::Samples;
use crate::float::{Float, dot, narrow, transposed};
use crate::network::formula::{Param, ParamStart};
use crate::network::{MAX_PARAMETERS, Metric, Network};
use crate::preprocess::Moments;
use crate::random::{Purpose, Random};
use crate::threads::Threads;
use crate::{Error, Init, LayerActivation, MetricPer, ModelKind, Monitor, Result, listing};

/// k-means sees at most this many rows of a class for each centre, so that it never dominates a fit.
const ROWS_PER_CENTRE: usize = 256;

/// The network, and its parameters as seen from the table's centre.
pub(super) fn start<T: Float>(
    plan: &Plan,
    table: &Table<T>,
    span: Option<&Span>,
    threads: &Threads,
    monitor: &mut Monitor,
) -> Result<(Network, Vec<f64>)> {
    let mut network = network(plan, table, span, monitor)?;
    let given = plan.given.start.as_ref().map(|model| (&model.network, &model.parameters));
    let mut parameters = vec![0.0; network.size()];
    match (&given, span) {
        (Some((old, values)), _) if plan.kept().is_some() => {
            parameters[..old.bias_range().end].copy_from_slice(&values[..old.bias_range().end])
        }
        _ => start_metric(&network, table, span, plan.seed, &mut parameters[network.metric_range()])?,
    }

    if network.metric == Metric::Diagonal && plan.kept().is_some() && plan.given.epochs != Some(0) {
        // λ = a² has no gradient at 0, so a feature that varies now needs a little to grow from.
        let relevances = parameters[network.metric_range()].iter_mut().zip(table.moments.deviation.iter().cycle());
        relevances
            .filter(|(relevance, spread)| **relevance == 0.0 && **spread > 0.0)
            .for_each(|(relevance, _)| *relevance = 0.01 / network.features as f64);
    }

    let layered = layered(&network, &parameters, &table.samples);
    let space = layered.as_ref().unwrap_or(&table.samples);
    let prototypes = match plan.given.start.as_ref() {
        Some(model) => network.shifted(&model.parameters[network.prototype_range()], &table.centre),
        None => {
            let mut members = vec![Vec::new(); network.classes];
            space.labels.iter().enumerate().for_each(|(at, &class)| members[class as usize].push(at));
            let fallback = if layered.is_some() { vec![0.0; space.width] } else { table.moments.mean.clone() };
            let of_class = |class: usize| {
                let count = network.prototype_classes.iter().filter(|&&of| of == class).count();
                let mut random = Random::new(plan.seed, Purpose::Prototypes, class);
                start_prototypes(
                    plan.given.init.unwrap_or(Init::Kmeans),
                    space,
                    &members[class],
                    count,
                    &fallback,
                    &mut random,
                )
            };
            threads.map(network.classes, of_class).into_iter().collect::<Result<Vec<_>>>()?.concat()
        }
    };
    parameters[network.prototype_range()].copy_from_slice(&prototypes);

    estimate_fixed(plan, &mut network, space, threads)?;
    for (position, (param, range)) in network.learned().enumerate() {
        let (values, mut random) = (&mut parameters[range], Random::new(plan.seed, Purpose::Parameters, 1 + position));
        let columns = param.shape.dimensions().last().copied().unwrap_or(1);
        match plan
            .declarations
            .iter()
            .find(|declaration| declaration.name == param.name)
            .map(|declaration| declaration.start)
        {
            Some(ParamStart::All(value)) => values.fill(value),
            Some(ParamStart::Random) => values.fill_with(|| random.normal() / (space.width as f64).sqrt()),
            Some(ParamStart::Identity) => (0..values.len())
                .for_each(|at| values[at] = f64::from(at % param.shape.size() / columns == at % columns)),
            None => {
                let inherited =
                    given.iter().flat_map(|(old, values)| old.learned().map(move |(old, range)| (old, &values[range])));
                inherited.filter(|(old, _)| *old == param).for_each(|(_, old)| values.copy_from_slice(old));
            }
        }
    }
    if let Some(at) = network.temperature() {
        let inherited =
            given.filter(|_| plan.kept().is_some()).and_then(|(old, values)| Some(values[old.temperature()?]));
        parameters[at] = 1.0;
        parameters[at] = inherited
            .map_or_else(|| super::temperature::fit(&network, &parameters, &table.samples, &table.class_sizes), Ok)?;
    }
    Ok((network, parameters))
}

fn prototype_classes<T: Float>(plan: &Plan, table: &Table<T>, monitor: &mut Monitor) -> Result<Vec<usize>> {
    if let Some(start) = &plan.given.start {
        return Ok(start.network.prototype_classes.clone());
    }
    let mut counts = match &plan.given.prototypes {
        None => vec![1; table.classes.len()],
        Some(Counts::Each(count)) => vec![*count; table.classes.len()],
        Some(Counts::ByClass(counts)) => by_class("prototypes", counts, &table.classes, 1, monitor)?,
    };
    let mut rows = vec![0; counts.len()];
    table.samples.labels.iter().for_each(|&class| rows[class as usize] += 1);
    let short: Vec<&String> = table
        .classes
        .iter()
        .enumerate()
        .filter(|&(class, _)| rows[class] < counts[class])
        .map(|(_, name)| name)
        .collect();
    if !short.is_empty() {
        monitor.notice(&format!(
            "there are more prototypes than rows for the class {}; it gets one for each row",
            listing(short)
        ));
    }
    counts.iter_mut().zip(&rows).for_each(|(count, &rows)| *count = rows.min(*count));
    Ok(counts.iter().enumerate().flat_map(|(class, &count)| std::iter::repeat_n(class, count)).collect())
}

fn network<T: Float>(plan: &Plan, table: &Table<T>, span: Option<&Span>, monitor: &mut Monitor) -> Result<Network> {
    let (given, kind, features) = (plan.given, plan.kind, table.samples.width);
    let prototype_classes = prototype_classes(plan, table, monitor)?;
    let dimension = span.map_or(features, Span::dimension);
    let metric = match (plan.kept(), given.rank.unwrap_or(dimension)) {
        (Some(kept), _) => kept.metric,
        (_, rank) if kind == ModelKind::Mln => {
            Metric::Layer { rank, activation: given.projection_activation.unwrap_or(LayerActivation::Identity) }
        }
        (_, rank) if rank > features => {
            return Err(Error::setting(format!("`rank` is {rank}, but there are only {features} features")));
        }
        (_, rank) if kind.is_matrix() => {
            if rank > dimension {
                monitor.notice(&format!(
                    "the training rows span only {dimension} dimensions, so the rank is {dimension}, not {rank}"
                ));
            }
            Metric::Matrix { rank: rank.min(dimension) }
        }
        _ if kind.is_diagonal() => Metric::Diagonal,
        _ => Metric::None,
    };
    let prototype_metrics = match (plan.kept(), given.metric_per) {
        (Some(kept), _) => kept.prototype_metrics.clone(),
        _ if !kind.is_local() => vec![0; prototype_classes.len()],
        (_, Some(MetricPer::Class)) => prototype_classes.clone(),
        _ => (0..prototype_classes.len()).collect(),
    };
    let mut network = Network {
        kind,
        features,
        classes: table.classes.len(),
        metric,
        metrics: plan
            .kept()
            .map_or_else(|| prototype_metrics.iter().max().map_or(1, |last| last + 1), |kept| kept.metrics),
        prototype_classes,
        prototype_metrics,
        distance: if given.distance.is_some() {
            plan.distance.clone()
        } else {
            plan.kept().and_then(|kept| kept.distance.clone())
        },
        params: Vec::new(),
        response: given
            .response_activation
            .or(plan.kept().map(|kept| kept.response))
            .unwrap_or(LayerActivation::Identity),
        loss: plan.loss.clone(),
    };
    let is_named = |name: &str| {
        network.distance.as_ref().is_some_and(|distance| distance.name.is_some() && distance.formula.uses(name))
    };
    let declared = plan
        .declarations
        .iter()
        .filter(|declaration| !is_named(&declaration.name))
        .map(|declaration| declaration.param(network.prototype_width()));
    let is_inherited = |param: &&Param| {
        network.uses(&param.name)
            && is_named(&param.name) == param.fixed.is_some()
            && plan.declarations.iter().all(|declaration| declaration.name != param.name)
    };
    network.params =
        declared.chain(plan.kept().iter().flat_map(|kept| kept.params.iter().filter(is_inherited).cloned())).collect();
    if network.params.iter().any(|param| param.shape.size() > MAX_PARAMETERS) || network.size() > MAX_PARAMETERS {
        let error = Error::setting(format!("the model would be past the limit of {MAX_PARAMETERS} numbers"));
        return Err(error.with_help("choose a low `rank`, fewer `prototypes` or smaller parameters"));
    }
    Ok(network)
}

fn start_metric<T: Float>(
    network: &Network,
    table: &Table<T>,
    span: Option<&Span>,
    seed: u64,
    out: &mut [f64],
) -> Result<()> {
    let (n, spread) = (network.features, &table.moments.deviation);
    let metric = match (network.metric, span) {
        (Metric::Diagonal, _) => {
            let varying = spread.iter().filter(|&&spread| spread > 0.0).count() as f64;
            spread.iter().map(|&spread| if spread > 0.0 { 1.0 / varying } else { 0.0 }).collect()
        }
        (Metric::Matrix { rank }, Some(span)) => {
            let mut omega = span.start(rank)?;
            normalise(&mut omega);
            omega
        }
        (Metric::Layer { rank, activation }, Some(span)) => {
            let (mut omega, mut random) = (span.start(rank)?, Random::new(seed, Purpose::Parameters, 0));
            let known = omega.len();
            omega.extend(
                (known..rank * n)
                    .map(|at| if spread[at % n] > 0.0 { random.normal() / (n as f64).sqrt() } else { 0.0 }),
            );
            // A unit or a response that starts saturated learns nothing.
            let is_bounded = |activation| matches!(activation, LayerActivation::Tanh | LayerActivation::Sigmoid);
            let size_of = |unit: &[f64]| {
                let rows = (0..table.samples.len()).step_by(table.samples.len().div_ceil(1024));
                let inputs: Vec<f64> = rows
                    .map(|at| table.samples.row(at).iter().zip(unit).map(|(x, weight)| x.wide() * weight).sum())
                    .collect();
                (dot(&inputs, &inputs) / inputs.len() as f64).sqrt()
            };
            if is_bounded(network.response) {
                let length = omega.chunks(n).map(size_of).fold(0.0, f64::hypot);
                omega.iter_mut().for_each(|weight| *weight /= (2.0 * length).max(1.0));
            } else if is_bounded(activation) {
                for unit in omega.chunks_mut(n) {
                    let size = size_of(unit).max(1.0);
                    unit.iter_mut().for_each(|weight| *weight /= size);
                }
            }
            omega
        }
        _ => return Ok(()),
    };
    out.chunks_mut(metric.len()).for_each(|out| out.copy_from_slice(&metric));
    Ok(())
}

/// The samples behind the layer, if there is one.
fn layered<T: Float>(network: &Network, parameters: &[f64], samples: &Samples<T>) -> Option<Samples<T>> {
    let Metric::Layer { rank, activation } = network.metric else { return None };
    let mut behind =
        samples.times(&transposed(&narrow::<T>(&parameters[network.metric_range()]), [rank, network.features]));
    let biases = parameters[network.bias_range()].iter().cycle();
    behind.values.iter_mut().zip(biases).for_each(|(z, &bias)| *z = activation.value(*z + T::of(bias)));
    Some(behind)
}

fn start_prototypes<T: Float>(
    init: Init,
    space: &Samples<T>,
    members: &[usize],
    count: usize,
    fallback: &[f64],
    random: &mut Random,
) -> Result<Vec<f64>> {
    let weight = |at: usize| space.weights[members[at]].wide();
    let Moments { mut mean, deviation, .. } = space.moments(members)?;
    for j in (0..space.width).filter(|&j| space.has_gaps() && members.iter().all(|&at| space.row(at)[j].is_gap())) {
        mean[j] = fallback[j];
    }
    let row =
        |at: usize| space.row(members[at]).iter().zip(&mean).map(|(x, &mean)| if x.is_gap() { mean } else { x.wide() });
    Ok(match init {
        Init::Kmeans if count > 1 => {
            let chosen = random.subset(members.len(), ROWS_PER_CENTRE * count);
            let (rows, weights): (Vec<f64>, Vec<f64>) =
                (chosen.iter().flat_map(|&at| row(at)).collect(), chosen.iter().map(|&at| weight(at)).collect());
            kmeans(&rows, &weights, count, random)
        }
        Init::Kmeans | Init::Mean => mean.repeat(count),
        Init::Sample => {
            let mut chances: Vec<f64> = (0..members.len()).map(weight).collect();
            let mut draw = |_| {
                let at = random.weighted(&chances);
                chances[at] = 0.0;
                row(at)
            };
            (0..count).flat_map(&mut draw).collect()
        }
        Init::Random => (0..count * space.width)
            .map(|at| mean[at % space.width] + 0.5 * deviation[at % space.width] * random.normal())
            .collect(),
    })
}

/// Gives a named distance the parameter that it takes from the training rows.
fn estimate_fixed<T: Float>(plan: &Plan, network: &mut Network, space: &Samples<T>, threads: &Threads) -> Result<()> {
    let (n, lacks) = (space.width, |name: &str| network.params.iter().all(|param| param.name != name));
    let (name, shape, values) = match network.distance.as_ref().and_then(|distance| distance.name) {
        Some("mahalanobis") if lacks("whitening") => {
            if n > 4096 {
                return Err(Error::setting(format!("the Mahalanobis distance takes at most 4096 features, not {n}"))
                    .with_help("gmlvq learns such a matrix at low rank"));
            }
            let moments = space.moments(&(0..space.len()).collect::<Vec<_>>())?;
            ("whitening", Shape::Matrix(n, n), whitening(&covariance(space, &moments.mean, threads), n)?)
        }
        Some("kernel") if lacks("sigma") => match plan
            .declarations
            .iter()
            .find(|declaration| declaration.name == "sigma")
            .map(|declaration| declaration.start)
        {
            Some(ParamStart::All(sigma)) => ("sigma", Shape::Scalar, vec![sigma]),
            _ => ("sigma", Shape::Scalar, vec![median_distance(space, plan.seed)]),
        },
        _ => return Ok(()),
    };
    network.params.push(Param { name: name.to_owned(), shape, local: false, fixed: Some(values) });
    Ok(())
}

/// Between the distinct rows of a sample.
fn median_distance<T: Float>(space: &Samples<T>, seed: u64) -> f64 {
    let rows = Random::new(seed, Purpose::Sample, 0).subset(space.len(), 500);
    let between = |a: usize, b: usize| {
        space
            .row(a)
            .iter()
            .zip(space.row(b))
            .map(|(&a, &b)| (a - b).wide().powi(2))
            .filter(|term| !term.is_nan())
            .sum::<f64>()
    };
    let pairs = (0..rows.len()).flat_map(|i| (0..i).map(move |j| (i, j))).map(|(i, j)| (rows[i], rows[j]));
    let mut squares: Vec<(f64, f64)> = pairs
        .map(|(a, b)| (between(a, b), (space.weights[a] * space.weights[b]).wide()))
        .filter(|&(square, _)| square > 0.0)
        .collect();
    squares.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut rest = squares.iter().map(|(_, weight)| weight).sum::<f64>() * (0.5 + 1e-9);
    let median = squares.into_iter().find(|(_, weight)| {
        rest -= weight;
        rest < 0.0
    });
    median.map_or(1.0, |(square, _)| square.sqrt())
}
