//! Fitting a model. `pipeline.rs` shows the steps: check, summarise, plan, initialise, descend and finish.

mod cluster;
mod constraints;
mod coordinates;
mod descent;
mod device;
mod feature_selection;
mod fetch;
mod finish;
mod init;
mod pipeline;
mod plan;
mod question;
mod remote;
mod retrained;
mod room;
mod scores;
mod shard;
mod shard_cost;
mod shards;
mod stream;
mod summary;
mod temperature;
mod worker;

use std::sync::atomic::AtomicBool;

pub(crate) use cluster::{ClusterTable, cost_on_cluster};
pub(crate) use descent::{flattening_of, minimise};
pub use device::{Device, DeviceCells, DeviceRows, DeviceScore, DeviceStep};
pub(crate) use plan::OpenChoices;
pub use plan::{BatchSize, Init, Lvq, MetricPer, Optimizer, Schedule, TemperatureFrom, Variant};
pub use remote::Cluster;
pub(crate) use shard::no_usable_row;
pub use stream::{Stream, fit_batch, warm_started};
pub(crate) use temperature::FEWEST_HELD_OUT;
pub use worker::Worker;

use crate::cost::check_stop;
use crate::data::Dataset;
use crate::data::folds::Split;
use crate::model::Model;
use crate::monitor::Monitor;
use crate::support::error::Result;
use crate::support::float::dot;
use plan::{CheckedSettings, RowSupply};

impl Lvq {
    /// Finds the mistakes that need no data to be found.
    pub fn check(&self) -> Result<()> {
        CheckedSettings::new(&self.for_checking(), RowSupply::InMemory).map(drop)
    }

    /// Finds the mistakes that need the data too, and gives the notices, without training.
    pub(crate) fn check_on(&self, data: &Dataset, monitor: &mut Monitor) -> Result<()> {
        self.check()?;
        self.for_start_only().fit_untuned(data, monitor).map(drop)
    }

    /// Each row's weight times the factor of its class, with a mean of 1.
    pub(crate) fn weights_in_cost(&self, data: &Dataset) -> Result<Vec<f64>> {
        let totals = data.class_totals();
        let factors = self.class_weights().factors(&data.classes, &totals, &mut Monitor::default())?;
        let mean = dot(&totals, &factors) / data.labels.len() as f64;
        Ok(data
            .labels
            .iter()
            .enumerate()
            .map(|(row, &label)| data.weight(row) * factors[label as usize] / mean)
            .collect())
    }

    /// Fits with the settings as they are, and selects features if they ask for that.
    pub(crate) fn fit_untuned(&self, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
        let data = &self.class_weights().without_weightless(data);
        match self.features_to_select() {
            Some(count) => self.check().and_then(|()| feature_selection::fit_selected(self, count, data, monitor)),
            None => pipeline::fit_in_memory(self, RowSupply::InMemory, data, monitor),
        }
    }

    /// Fits to a copy of the rows that a split does not hold out. It gives no notices.
    pub(crate) fn fit_fold(
        &self,
        fit: fn(&Self, &Dataset, &mut Monitor) -> Result<Model>,
        data: &Dataset,
        split: &Split,
        stop: Option<&AtomicBool>,
    ) -> Result<Model> {
        let rows = split.training_rows(data);
        let copy = data.copy(&rows, &Vec::from_iter(0..data.rows.width()))?;
        let training = data.narrowed(&rows, None, copy.rows());
        drop(rows);
        self.fit_quietly(fit, &training, stop).map_err(|error| error.map_row(|row| split.training_rows(data)[row]))
    }

    /// Fits by `fit`, for a caller that only wants to score the model.
    pub(crate) fn fit_quietly(
        &self,
        fit: fn(&Self, &Dataset, &mut Monitor) -> Result<Model>,
        data: &Dataset,
        stop: Option<&AtomicBool>,
    ) -> Result<Model> {
        let model = fit(self, data, &mut stop.into_iter().fold(Monitor::default(), Monitor::stop_on))?;
        // An interrupted fit returns its best model so far, which must not be scored as a finished one.
        check_stop(stop).map(|()| model)
    }
}
