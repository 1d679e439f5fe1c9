//! The folds inside the training rows, and how a candidate does on one of them.

use std::sync::atomic::AtomicBool;

use super::confidence::{HeldOutRow, HeldOutScores};
use super::repeated_rows::{distinct_rows, separate_cases};
use crate::data::folds::{Scheme, Split};
use crate::data::split::Units;
use crate::data::{Dataset, Subset};
use crate::fit::Lvq;
use crate::prepare::ColumnSample;
use crate::support::error::{Error, Result};
use crate::support::memory::check_memory;

const FOLDS: usize = 3;
/// The folds of a larger table are made from a sample of at least this size, and of a quarter of the rows if that is more.
/// A choice needs more rows than a temperature does, because few rows favour small models.
const ROWS_FOR_TEMPERATURE: usize = 6000;
const ROWS_FOR_CHOICE: usize = 30_000;
/// A row's label, weight, place and scores take about as much memory as this many cells.
const ROW_OVERHEAD: usize = 10;

/// The folds hold a copy of their rows, and the fits that run at once hold about one and a half more.
fn cells_per_row(data: &Dataset) -> usize {
    5 * (data.rows.width() + ROW_OVERHEAD) / 2
}

/// Folds that depend neither on the order of the rows, nor on whether a row is repeated or has a weight.
pub(super) struct InnerFolds {
    /// The rows that have a weight, sorted. Copies have been joined.
    table: Subset,
    splits: Vec<Split>,
    /// Each row's weight in the score, which is its weight in the cost. They average 1.
    weights: Vec<f64>,
    /// The share of the whole table's rows that a model of a fold is trained on.
    pub trained_share: f64,
    /// Whether the fits may be cut short. Those of tuning may not, since its candidates learn at different speeds.
    are_brief: bool,
}

impl InnerFolds {
    pub fn row_step_for_temperature(rows: usize) -> usize {
        (rows / ROWS_FOR_TEMPERATURE).clamp(1, 4)
    }

    pub fn row_step_for_choice(rows: usize) -> usize {
        (rows / ROWS_FOR_CHOICE).clamp(1, 4)
    }

    /// The least step that the data's memory allows.
    pub fn row_step_for_memory(data: &Dataset) -> usize {
        data.labels.len().div_ceil(data.most_sampled_rows(size_of::<f64>() * cells_per_row(data)))
    }

    /// Takes one in `row_step` of each class's rows. The data may be a sample already, of a table of `all_rows` rows.
    pub fn new(given: &Lvq, data: &Dataset, row_step: usize, all_rows: usize) -> Result<Self> {
        let usable = (0..data.labels.len()).filter(|&row| data.weight(row) > 0.0 && data.rows.has_values(row));
        let rows = ColumnSample::of_each_class(data, usable, row_step);
        if rows.is_empty() {
            return Err(crate::fit::no_usable_row());
        }
        let what = || format!("cross-validating inside {} rows of {} features", rows.len(), data.rows.width());
        check_memory(rows.len() * cells_per_row(data), what, "use fewer rows or features")?;
        let distinct = distinct_rows(data, &rows);
        let (table, units) = if let Some(cases) = separate_cases(&distinct) {
            let units = Units::single_rows(cases.values.nrows());
            (cases, units)
        } else {
            let units = Units::of_all(&distinct.dataset());
            (distinct, units)
        };
        let count = units.len().min(FOLDS);
        if count < 2 {
            return Err(Error::data("all the rows are of one group").with_help("give rows of several groups"));
        }
        let splits = Scheme::Folds(count).splits_of(&table.dataset(), &units, 1, given.seed_or_default())?;
        let weights = given.weights_in_cost(&table.dataset())?;
        let sampled_share = data.labels.len() as f64 / (row_step * all_rows) as f64;
        let trained_share = sampled_share * (1.0 - 1.0 / count as f64);
        Ok(Self { table, splits, weights, trained_share, are_brief: !given.wants_tuning() })
    }

    /// The fewest folds that hold out this many rows together, or all of them.
    pub fn count_for(&self, rows: usize) -> usize {
        (rows * self.splits.len()).div_ceil(self.weights.len()).min(self.splits.len())
    }

    /// Fits on all but one fold, and scores that one.
    pub fn score(&self, settings: &Lvq, fold: usize, stop: Option<&AtomicBool>) -> Result<HeldOutScores> {
        let (data, split) = (self.table.dataset(), &self.splits[fold]);
        let settings = settings.for_comparing();
        let settings = if self.are_brief { settings.for_brief_trial() } else { settings };
        // A weight of 0 leaves a row out, and spares each fold a copy of the others.
        let mut training = data.clone();
        let weights = training.weights.get_or_insert_with(|| vec![1.0; data.labels.len()]);
        split.held_out.iter().for_each(|&row| weights[row] = 0.0);
        // The rows have been sorted, so an error must not name one.
        let model = settings.threads(1).fit_quietly(Lvq::fit_untuned, &training, stop).map_err(Error::without_row)?;
        let rows = data.subset(&split.held_out, Some(&data.positions_of(model.features())));
        let assessed = model.assess(rows.values.view()).map_err(Error::without_row)?;
        let places: Vec<Option<usize>> =
            data.classes.iter().map(|class| model.classes().iter().position(|known| known == class)).collect();
        let mut scores = HeldOutScores::new(model.classes().len(), model.parameters.len());
        for (&row, probabilities) in split.held_out.iter().zip(assessed.probabilities.rows()) {
            // A class that is only in this fold is one that no candidate could have known.
            if let Some(class) = places[data.labels[row] as usize] {
                let group = data.groups.as_ref().map(|groups| groups[row]);
                scores.add_row(probabilities.iter().copied(), HeldOutRow { class, weight: self.weights[row], group });
            }
        }
        Ok(scores)
    }
}
