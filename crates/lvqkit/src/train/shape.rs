//! The network of a fit: how many prototypes, which metrics and which parameters.

use super::selection::by_class;
use super::settings::Counts;
use super::span::Span;
use super::{Plan, Table, defaults};
use crate::float::Float;
use crate::network::formula::Param;
use crate::network::{Loss, MAX_PARAMETERS, Metric, Network};
use crate::{Error, LayerActivation, MetricPer, ModelKind, Monitor, Result, listing};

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

/// `distinct_rows` counts the training rows that differ, up to a limit.
pub(super) fn network<T: Float>(
    plan: &Plan,
    table: &Table<T>,
    span: Option<&Span>,
    distinct_rows: impl FnOnce(usize) -> usize,
    monitor: &mut Monitor,
) -> Result<Network> {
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
    if let (Loss::Margin { steepness, .. }, true) = (&mut network.loss, plan.has_open_steepness()) {
        let per_class = network.prototype_classes.len() as f64 / network.classes as f64;
        *steepness =
            defaults::steepness(kind, per_class, |most| given.stands_for.unwrap_or_else(|| distinct_rows(most)));
    }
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
