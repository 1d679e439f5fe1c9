//! Keeping the most relevant features, and fitting again.

use std::collections::HashMap;

use ndarray::Axis;

use crate::model::Fingerprint;
use crate::preprocess::{Preprocess, Scaling};
use crate::{Dataset, Error, Lvq, Model, Monitor, Result, Transform};

/// The features of the most relevant columns, in their order. A text column's features count as one.
fn most_relevant(model: &Model, count: usize) -> Result<Vec<usize>> {
    let of_categories = model
        .columns
        .categories
        .iter()
        .flat_map(|(column, values)| values.iter().map(move |value| (format!("{column}={value}"), column)));
    let (column_of, relevances): (HashMap<String, &String>, _) =
        (of_categories.collect(), model.relevances().mean_axis(Axis(0)).unwrap_or_default());
    let features: Vec<usize> = (0..model.features.len()).collect();
    let column = |feature: usize| column_of.get(&model.features[feature]);
    let mut columns: Vec<&[usize]> =
        features.chunk_by(|&a, &b| column(a).is_some() && column(a) == column(b)).collect();
    if count > columns.len() {
        return Err(Error::setting(format!("`select` is {count}, but there are only {} features", columns.len())));
    }
    let relevance = |column: &[usize]| column.iter().map(|&feature| relevances[feature]).sum::<f64>();
    columns.sort_by(|a, b| relevance(b).total_cmp(&relevance(a)));
    let mut kept = columns[..count].concat();
    kept.sort_unstable();
    Ok(kept)
}

pub(super) fn fit(given: &Lvq, count: usize, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
    let whole = Lvq { select: None, ..given.clone() };
    let first = whole.fit_with(data, monitor)?;
    let kept = most_relevant(&first, count)?;
    let (rows, is_snv): (Vec<usize>, _) = ((0..data.labels.len()).collect(), given.transform == Some(Transform::Snv));
    let mut narrow = data.subset(&rows, Some(&kept));
    if is_snv {
        // A row is standardised over all its features, also those that are then dropped.
        let (snv, mut values) =
            (Preprocess { transform: given.transform, ..Preprocess::default() }, vec![0.0; data.rows.width()]);
        for (row, mut out) in narrow.values.rows_mut().into_iter().enumerate() {
            snv.read(data.rows, row, &mut values, &first.features)?;
            out.iter_mut().zip(&kept).for_each(|(out, &feature)| *out = values[feature]);
        }
    }
    let settings = Lvq {
        rank: given.rank.map(|rank| rank.min(kept.len())),
        transform: given.transform.filter(|_| !is_snv),
        ..whole
    };
    let mut model = monitor.without_notices(|monitor| settings.fit_with(&narrow.dataset(), monitor))?;
    if let Some(training) = &mut model.training {
        training.selected.clone_from(&model.features);
        training.settings.insert("select".to_owned(), count.to_string());
        if is_snv {
            training.fingerprint = Fingerprint::of(data.rows.hashes(rows.into_iter()), None);
        }
    }
    Ok(if is_snv { widened(model, &first, &kept) } else { model })
}

/// The model of the kept features as one of all features, in which the others have no relevance.
fn widened(mut model: Model, whole: &Model, kept: &[usize]) -> Model {
    let n = whole.features.len();
    let widen = |rows: &[f64], blank: &[f64]| {
        let mut wide = blank.repeat(rows.len() / kept.len());
        rows.iter().enumerate().for_each(|(at, &value)| wide[at / kept.len() * n + kept[at % kept.len()]] = value);
        wide
    };
    let (network, zeros) = (&model.network, vec![0.0; n]);
    let wide_parameters = |parameters: &[f64]| {
        let start = if network.bias_range().is_empty() { 0 } else { network.metric_range().start };
        [
            &parameters[..start],
            &widen(&parameters[start..network.metric_range().end], &zeros),
            &parameters[network.metric_range().end..],
        ]
        .concat()
    };
    model.parameters = wide_parameters(&model.parameters);
    model.replay.iter_mut().for_each(|(_, parameters)| *parameters = wide_parameters(parameters));
    let scaling = model.preprocess.scaling.as_ref().zip(whole.preprocess.scaling.as_ref());
    model.preprocess = Preprocess {
        scaling: scaling.map(|(own, all)| Scaling {
            offset: widen(&own.offset, &all.offset),
            scale: widen(&own.scale, &all.scale),
        }),
        fill: model.preprocess.fill.as_ref().map(|fill| widen(fill, &zeros)),
        ..whole.preprocess.clone()
    };
    (model.network.features, model.features, model.columns) = (n, whole.features.clone(), whole.columns.clone());
    model
}
