//! The numbers that a fit starts from.

use lvqkit_diff::graph::Shape;

use super::kmeans::kmeans;
use super::span::{Span, covariance};
use super::{Plan, Table};
use crate::cost::Samples;
use crate::float::{Float, dot, narrow, transposed};
use crate::linalg::{normalise, whitening};
use crate::network::formula::{Param, ParamStart};
use crate::network::{Metric, Network};
use crate::preprocess::{Moments, quantiles};
use crate::random::{Purpose, Random};
use crate::threads::Threads;
use crate::{Error, Init, LayerActivation, Result};

/// k-means sees at most this many rows of a class for each centre, so that it never dominates a fit.
const ROWS_PER_CENTRE: usize = 256;
/// Of wide rows it sees as few as a quarter of that, to keep within this many cells.
const MOST_CELLS: usize = 1 << 19;

const MOST_BEHIND_LAYER: usize = 1 << 20;

/// The network with what a named distance takes from the rows, and its parameters as seen from the table's centre.
pub(super) fn start<T: Float>(
    plan: &Plan,
    mut network: Network,
    table: &Table<T>,
    span: Option<&Span>,
    threads: &Threads,
) -> Result<(Network, Vec<f64>)> {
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

    let layered = layered(plan, &network, &parameters, &table.samples);
    let space = layered.as_ref().unwrap_or(&table.samples);
    let prototypes = match plan.given.start.as_ref() {
        Some(model) => network.shifted(&model.parameters[network.prototype_range()], &table.centre),
        None => {
            let mut members = vec![Vec::new(); network.classes];
            space.labels.iter().enumerate().for_each(|(at, &class)| members[class as usize].push(at as u32));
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

/// The samples behind the layer, if there is one. Of a large table, each class's first and some more stand for all.
fn layered<T: Float>(plan: &Plan, network: &Network, parameters: &[f64], samples: &Samples<T>) -> Option<Samples<T>> {
    let Metric::Layer { rank, activation } = network.metric else { return None };
    let (most, mut is_seen) = ((MOST_BEHIND_LAYER / network.features.max(rank)).max(1), vec![0; network.classes]);
    let few = (samples.len() > most && plan.given.init != Some(Init::Mean)).then(|| {
        let drawn = Random::new(plan.seed, Purpose::Sample, 1).subset(samples.len(), most);
        let is_kept = |at: &usize| {
            is_seen[samples.labels[*at] as usize] += 1;
            is_seen[samples.labels[*at] as usize] <= ROWS_PER_CENTRE || drawn.binary_search(at).is_ok()
        };
        samples.picked(&(0..samples.len()).filter(is_kept).collect::<Vec<_>>())
    });
    let mut behind = few
        .as_ref()
        .unwrap_or(samples)
        .times(&transposed(&narrow::<T>(&parameters[network.metric_range()]), [rank, network.features]));
    let biases = parameters[network.bias_range()].iter().cycle();
    behind.values.iter_mut().zip(biases).for_each(|(z, &bias)| *z = activation.value(*z + T::of(bias)));
    Some(behind)
}

fn start_prototypes<T: Float>(
    init: Init,
    space: &Samples<T>,
    members: &[u32],
    count: usize,
    fallback: &[f64],
    random: &mut Random,
) -> Result<Vec<f64>> {
    let few: Vec<u32>;
    let members = if init == Init::Kmeans && count > 1 {
        let most = (MOST_CELLS / space.width).clamp(ROWS_PER_CENTRE / 4 * count, ROWS_PER_CENTRE * count);
        few = random.subset(members.len(), most).into_iter().map(|at| members[at]).collect();
        &few
    } else {
        members
    };
    let (weight, cells) =
        (|at: usize| space.weights[members[at] as usize].wide(), |at: usize| space.row(members[at] as usize));
    let Moments { mut mean, deviation, .. } = space.moments(members)?;
    for j in (0..space.width).filter(|&j| space.has_gaps() && (0..members.len()).all(|at| cells(at)[j].is_gap())) {
        mean[j] = fallback[j];
    }
    let row = |at: usize| cells(at).iter().zip(&mean).map(|(x, &mean)| if x.is_gap() { mean } else { x.wide() });
    Ok(match init {
        Init::Kmeans if count > 1 => {
            let read = |at: usize, out: &mut [T]| match space.has_gaps() {
                true => out.iter_mut().zip(row(at)).for_each(|(out, x)| *out = T::of(x)),
                false => out.copy_from_slice(cells(at)),
            };
            kmeans((space.width, read), &(0..members.len()).map(weight).collect::<Vec<_>>(), count, random)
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
            let moments = space.moments(&(0..space.len() as u32).collect::<Vec<_>>())?;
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
    quantiles(&mut squares, [0.5])[0].map_or(1.0, f64::sqrt)
}
