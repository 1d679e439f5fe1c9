//! The client's end of a fit on a cluster.
//!
//! The messages are bytes, so whatever carries them needs to know nothing of LVQ.

use std::sync::Arc;

use super::fetch::FetchedRows;
use super::pipeline::{Table, fit_table};
use super::plan::{CheckedSettings, Lvq, RowSupply};
use super::remote::{Cluster, Remote};
use super::shard::{RowRecipe, Weighting};
use super::shards::{PreparedShards, Shards};
use super::summary::CountClasses;
use crate::cost::{CostFunction, GradientMethod};
use crate::data::Columns;
use crate::model::Model;
use crate::monitor::Monitor;
use crate::prepare::Known;
use crate::support::error::Result;
use crate::support::threads::Threads;

/// The client fetches no more cells than this at once, however large the table is.
const MOST_FETCHED_CELLS: usize = 1 << 24;

/// The shards of a cluster, whose rows all have the same features.
pub(crate) struct ClusterTable {
    remote: Remote,
    pub features: Vec<String>,
    /// How many of its rows are usable.
    pub rows: usize,
}

impl ClusterTable {
    pub fn open(
        given: &Lvq,
        cluster: Arc<dyn Cluster>,
        features: &[String],
        has_centres: bool,
        monitor: &mut Monitor,
    ) -> Result<Self> {
        let settings = CheckedSettings::new(given, RowSupply::OnCluster)?;
        if has_centres {
            settings.check_adjusting()?;
        }
        let features = settings.features(Some(features), features.len(), monitor)?;
        let transform = settings.transform(&features, &Columns::default())?;
        let remote = Remote { has_centres, ..Remote::new(cluster, transform) };
        Ok(Self { rows: remote.ask(&CountClasses { settled: None })?.rows(), remote, features })
    }

    /// One in `row_step` of each class's rows, or fewer if those would be too many.
    pub fn fetch(&self, row_step: usize) -> Result<FetchedRows> {
        FetchedRows::of(&self.remote, row_step.max((self.rows * self.features.len()).div_ceil(MOST_FETCHED_CELLS)))
    }

    /// Fits with the settings as they are.
    pub fn fit_untuned(&self, given: &Lvq, monitor: &mut Monitor) -> Result<Model> {
        let (settings, columns) = (CheckedSettings::new(given, RowSupply::OnCluster)?, &Columns::default());
        let (transform, mut remote) = (settings.transform(&self.features, columns)?, self.remote.clone());
        remote.rows.transform = transform.clone();
        let table = Table { shards: Shards::Remote(remote), features: &self.features, columns, transform };
        fit_table(&settings, table, &Arc::new(Threads::new(given.threads_or_default())), monitor)
    }
}

/// The cost function of a model's network and preparation on the shards of a cluster. It takes
/// parameters for rows from which `centre` has been subtracted.
pub(crate) fn cost_on_cluster(
    model: &Model,
    centre: Vec<f64>,
    cluster: Arc<dyn Cluster>,
) -> Result<Box<dyn CostFunction>> {
    let remote = Remote::new(cluster, model.preparation.transform.plan.clone());
    let rows = remote.ask(&CountClasses { settled: Some(model.classes.clone()) })?.rows();
    let (weighting, preparation) = (Weighting::equal(&model.classes), model.preparation.clone());
    let recipe = RowRecipe {
        weighting,
        preparation,
        fences: None,
        centre,
        precision: model.precision,
        of_training_rows: Known::Nothing,
    };
    let method = GradientMethod::quickest(&model.network);
    PreparedShards::Remote(remote.prepared(&recipe)).training_cost(&model.network, method, rows, None)
}
