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
/// In a larger panel a column that is badly chosen matters little, and looking for a better one takes long.
const LARGEST_PANEL_FOR_EXCHANGES: usize = 20;
const MOST_EXCHANGES: usize = 10;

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

/// Adds the most useful column and drops the least useful one, for as long as that explains more.
fn after_exchanges(regression: &Regression, columns: &[Column], mut panel: Vec<Column>) -> Vec<Column> {
    let count = panel.len();
    if count > LARGEST_PANEL_FOR_EXCHANGES {
        return panel;
    }
    for _ in 0..MOST_EXCHANGES {
        let next = regression.drop_greedily(regression.add_greedily(&panel, columns, count + 1), count);
        if regression.explained_by(&next) <= regression.explained_by(&panel) {
            break;
        }
        panel = next;
    }
    panel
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
    let added = regression.add_greedily(&[], &columns, count + SPARE_COLUMNS);
    let others = columns.iter().filter(|column| !added.contains(column)).take(SPARE_COLUMNS);
    let of_both = regression.drop_greedily(others.chain(&added).cloned().collect(), count);
    // A band's neighbours cancel its baseline with fewer channels than far ones do, but are dropped first among those.
    let of_relevant = regression.drop_greedily(columns.iter().take(count + SPARE_COLUMNS).cloned().collect(), count);
    let panels = [added[..count].to_vec(), of_both, of_relevant];
    let better =
        |a: Vec<Column>, b: Vec<Column>| if regression.explained_by(&b) > regression.explained_by(&a) { b } else { a };
    let kept = panels.into_iter().map(|panel| after_exchanges(&regression, &columns, panel)).reduce(better);
    let mut features: Vec<usize> = kept.into_iter().flatten().flatten().collect();
    features.sort_unstable();
    Ok(features)
}
