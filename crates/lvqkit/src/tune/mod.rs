//! What a fit learns from rows that its models have not seen: the settings that were left open, and how sure it may be.

mod candidates;
mod choice;
mod confidence;
mod inner_folds;
mod race;
mod repeated_rows;
mod search;
mod table_traits;
mod temperature;

use std::cell::Cell;
use std::fmt::Display;
use std::sync::Arc;

use crate::data::{Dataset, Rows};
use crate::fit::{BatchSize, Cluster, ClusterTable, Lvq, TemperatureFrom};
use crate::model::{Model, Tuning};
use crate::monitor::{Monitor, Notice};
use crate::support::error::Result;
use candidates::Candidate;
use choice::{Choice, choose};
use inner_folds::InnerFolds;
use race::Race;
use temperature::correct_temperature;
pub(crate) use temperature::correct_temperature_like;

impl Lvq {
    /// Trains on rows with one label each.
    pub fn fit<'a>(&self, rows: impl Into<Rows<'a>>, labels: impl IntoIterator<Item = impl Display>) -> Result<Model> {
        self.fit_with(&Dataset::new(rows, labels)?, &mut Monitor::default())
    }

    /// Trains on a dataset, while a monitor watches and may stop it.
    pub fn fit_with(&self, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
        self.with_table(data)?.fit_tuned(data, monitor)
    }

    fn fit_tuned(&self, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
        let data = self.spelled_as_start(data);
        let data = &self.class_weights().without_weightless(&data);
        self.check_room(data, 1)?;
        let rows = data.labels.len();
        let (least_step, is_thinned) = (InnerFolds::row_step_for_memory(data), Cell::new(false));
        let folds_of = |row_step: usize| {
            is_thinned.set(is_thinned.get() || row_step < least_step);
            InnerFolds::new(self, data, row_step.max(least_step), rows)
        };
        let choice = choose(self, data, rows, &folds_of, monitor)?;
        let mut model = choice.fit(|settings, monitor| settings.fit_untuned(data, monitor), monitor)?;
        let (stop, Choice { candidate, power }) = (monitor.stop, choice);
        let find_power = || {
            let folds = || folds_of(InnerFolds::row_step_for_temperature(rows));
            power.map_or_else(|| Race::new(self, folds()?, stop).power(&candidate), Ok)
        };
        correct_temperature(self, &mut model, Some(data), power.is_some(), find_power, monitor);
        if is_thinned.get() {
            monitor.notice(Notice::InnerFoldsThinned { rows: rows / least_step });
        }
        data.rows.check_readable().map(|()| model)
    }

    /// The settings for other rows that repeat the choices behind this model, and leave the temperature uncorrected.
    pub(crate) fn as_chosen_for(&self, model: &Model) -> Self {
        Candidate::untuned(self)
            .with_choices(model.tuning.unwrap_or_default())
            .settings
            .temperature_from(TemperatureFrom::Training)
    }
}

impl Choice {
    /// The model that `fit` makes with the chosen settings, with a record of the choice.
    fn fit(&self, fit: impl FnOnce(&Lvq, &mut Monitor) -> Result<Model>, monitor: &mut Monitor) -> Result<Model> {
        let tuning = Some(self.candidate.tuning).filter(|&tuning| tuning != Tuning::default());
        tuning.into_iter().for_each(|tuning| monitor.notice(Notice::Tuned(tuning)));
        let mut model = fit(&self.candidate.settings, monitor)?;
        if let (Some(tuning), Some(training)) = (tuning, &mut model.training) {
            tuning.add_to_record(training);
        }
        Ok(Model { tuning, ..model })
    }
}

/// Fits to the shards of a cluster, whose rows all have these features, and perhaps centres to adjust for.
pub fn fit_on_cluster(
    given: &Lvq,
    cluster: Arc<dyn Cluster>,
    features: &[String],
    has_centres: bool,
    monitor: &mut Monitor,
) -> Result<Model> {
    // A quick look at the table needs only a few hundred rows.
    const ROWS_TO_LOOK_AT: usize = 2000;
    let table = ClusterTable::open(given, cluster, features, has_centres, monitor)?;
    let folds_of = |row_step| InnerFolds::new(given, &table.fetch(row_step)?.dataset(&table.features)?, 1, table.rows);
    let sample = table.fetch(table.rows.div_ceil(ROWS_TO_LOOK_AT).max(1))?;
    let choice = match sample.dataset(&table.features) {
        Ok(sample) => choose(given, &sample, table.rows, &folds_of, monitor)?,
        // The fit says what is wrong with such a table.
        Err(_) => Choice { candidate: Candidate::untuned(given), power: None },
    };
    let mut model = choice.fit(|settings, monitor| table.fit_untuned(settings, monitor), monitor)?;
    let (stop, Choice { candidate, power }) = (monitor.stop, choice);
    let find_power = || {
        let in_full_batches = Candidate { settings: candidate.settings.batch_size(BatchSize::All), ..candidate };
        let folds = || folds_of(InnerFolds::row_step_for_temperature(table.rows));
        power.map_or_else(|| Race::new(given, folds()?, stop).power(&in_full_batches), Ok)
    };
    correct_temperature(given, &mut model, None, power.is_some(), find_power, monitor);
    Ok(model)
}
