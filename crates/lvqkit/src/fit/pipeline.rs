//! The one way in which a model is fitted, whether its rows are in memory, on a cluster or the first batch of a stream.

use std::sync::Arc;

use super::descent::descend;
use super::finish::{Descended, finish};
use super::init::initialise;
use super::plan::{CheckedSettings, Lvq, Plan, RowSupply};
use super::shard::Shard;
use super::shards::{RawShards, Shards};
use super::summary::summarise;
use crate::data::{Columns, Dataset};
use crate::model::Model;
use crate::monitor::{Monitor, Notice};
use crate::prepare::TransformPlan;
use crate::support::error::Result;
use crate::support::threads::Threads;

/// The rows of a fit, and what is known of their columns.
pub(super) struct Table<'a, 'rows> {
    pub shards: RawShards<'a, 'rows>,
    pub features: &'a [String],
    pub columns: &'a Columns,
    pub transform: TransformPlan,
}

pub(super) fn fit_table(
    settings: &CheckedSettings,
    table: Table,
    threads: &Arc<Threads>,
    monitor: &mut Monitor,
) -> Result<Model> {
    let Table { mut shards, features, columns, transform } = table;
    let summary_plan = settings.summary_plan(features.to_vec(), columns.label.as_deref(), transform);

    let (summary, prepared) = summarise(summary_plan, &mut shards, monitor)?;
    let plan = Plan::new(settings, &summary, monitor)?;
    let start = initialise(&plan, &summary, &prepared, threads)?;
    let run = descend(&plan, &summary, &start, &prepared, threads, monitor)?;
    finish(Descended { plan, summary, prepared, start, run }, &shards, columns, threads.count(), monitor)
}

/// Fits to a table in memory, which is a single shard.
pub(super) fn fit_in_memory(given: &Lvq, supply: RowSupply, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
    let settings = CheckedSettings::new(given, supply)?;
    let features = settings.features(data.features.as_deref(), data.rows.width(), monitor)?;
    let threads = Arc::new(Threads::new(given.threads_or_default()));
    let transform = settings.transform(&features, &data.columns)?;
    if data.centres.is_some() {
        settings.check_adjusting()?;
    }
    if monitor.takes_notices() && given.starting_model().is_none() {
        let columns = Some(data.label_copies()).filter(|columns| !columns.is_empty());
        columns.into_iter().for_each(|columns| monitor.notice(Notice::LabelInDisguise { columns }));
    }
    let shards = Shards::InMemory(Shard::new(data, &features, &transform, threads.clone()));
    fit_table(&settings, Table { shards, features: &features, columns: &data.columns, transform }, &threads, monitor)
}
