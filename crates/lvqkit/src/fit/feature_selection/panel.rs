//! Which columns to keep.

use std::collections::HashMap;

use ndarray::Axis;

use super::directions::directions;
use super::regression::{Column, Regression};
use super::sample::Sample;
use crate::data::Dataset;
use crate::fit::plan::Lvq;
use crate::model::Model;
use crate::support::error::{Error, Result};
use crate::support::random::{Purpose, Random};

/// So many rows give a correlation to about 0.02.
const SAMPLE_ROWS: usize = 2000;
/// How many more columns than are wanted each of the two rankings may propose.
const SPARE_COLUMNS: usize = 10;

/// The table's columns, the most relevant first. The features of a text column count as one.
fn columns_by_relevance(model: &Model) -> Vec<Column> {
    let text_columns: HashMap<String, &String> = model.columns.indicator_features().collect();
    let text_column = |feature: usize| text_columns.get(&model.features[feature]);
    let features: Vec<usize> = (0..model.features.len()).collect();
    let runs = features.chunk_by(|&a, &b| text_column(a).is_some() && text_column(a) == text_column(b));
    let mut columns: Vec<Column> = runs.map(|run| run[0]..run[0] + run.len()).collect();
    let relevances = model.relevances().mean_axis(Axis(0)).unwrap_or_default();
    let relevance = |column: &Column| column.clone().filter_map(|feature| relevances.get(feature)).sum::<f64>();
    columns.sort_by(|a, b| relevance(b).total_cmp(&relevance(a)));
    columns
}

/// The features of the `count` columns that best stand in for all of them in the model's decisions, in their order.
///
/// Relevances alone would not do, since copies of a feature share its relevance. They may then all be dropped, or all be kept.
pub(super) fn choose(given: &Lvq, model: &Model, data: &Dataset, count: usize) -> Result<Vec<usize>> {
    let columns = columns_by_relevance(model);
    if count > columns.len() {
        return Err(Error::setting(format!("`select` is {count}, but there are only {} features", columns.len())));
    }
    if count == columns.len() {
        return Ok((0..model.features.len()).collect());
    }
    let mut random = Random::new(given.seed_or_default(), Purpose::Sample, 7);
    let sample = Sample::take(given, model, data, SAMPLE_ROWS.max(2 * count), &mut random)?;
    let directions = directions(model, &sample, &mut random)?;
    let regression = Regression::new(sample, &directions);

    // Adding one column at a time overlooks two that help only together, as when one cancels the other's noise.
    // The model gives such a pair a high relevance, and dropping one at a time then keeps it.
    let added = regression.add_greedily(&columns, count + SPARE_COLUMNS);
    let relevant = columns.iter().filter(|column| !added.contains(column)).take(SPARE_COLUMNS);
    let left = regression.drop_greedily(relevant.chain(&added).cloned().collect(), count);
    let first = &added[..count];
    let kept = if regression.explained_by(&left) > regression.explained_by(first) { &left } else { first };
    let mut features: Vec<usize> = kept.iter().cloned().flatten().collect();
    features.sort_unstable();
    Ok(features)
}
