//! Both ends of a fit on a cluster: the client that asks, and the worker that answers for its shard.
//!
//! The messages are bytes, so whatever carries them needs to know nothing of LVQ.

use std::sync::Arc;

use super::fetch::FetchRows;
use super::pipeline::{Table, fit_table};
use super::plan::{CheckedSettings, Lvq, RowSupply};
use super::question::Question;
use super::remote::{Cluster, Header, Remote, Reply, garbled};
use super::scores::ScoreModel;
use super::shard::{PreparedShard, RowRecipe, Shard, Weighting};
use super::shard_cost::EvaluateCost;
use super::shards::{PreparedShards, Shards};
use super::summary::{
    CountClasses, FindCovariance, FindDistinctRows, FindMoments, FindSmallestPositive, LocateOutliers, SampleColumns,
    TakeSample,
};
use super::temperature::MeasureExcesses;
use crate::cost::{CostFunction, GradientMethod};
use crate::data::{Columns, Dataset};
use crate::model::Model;
use crate::monitor::Monitor;
use crate::support::error::{Error, Result};
use crate::support::threads::Threads;

/// Fits to the shards of a cluster, whose rows all have these features.
pub(crate) fn fit_untuned_on_cluster(
    given: &Lvq,
    cluster: Arc<dyn Cluster>,
    features: &[String],
    monitor: &mut Monitor,
) -> Result<Model> {
    let settings = CheckedSettings::new(given, RowSupply::OnCluster)?;
    let features = settings.features(Some(features), features.len(), monitor)?;
    let transform = settings.transform(&features, &Columns::default())?;
    let shards = Shards::Remote(Remote { cluster, transform: transform.clone(), recipe: None });
    let table = Table { shards, features: &features, columns: &Columns::default(), transform };
    fit_table(&settings, table, &Threads::new(given.threads_or_default()), monitor)
}

/// The cost function of a model's network and preparation on the shards of a cluster. It takes
/// parameters for rows from which `centre` has been subtracted.
pub(crate) fn cost_on_cluster(
    model: &Model,
    centre: Vec<f64>,
    cluster: Arc<dyn Cluster>,
) -> Result<Box<dyn CostFunction>> {
    let mut remote = Remote { cluster, transform: model.preparation.transform.plan.clone(), recipe: None };
    let rows = remote.ask(&CountClasses { settled: Some(model.classes.clone()) })?.rows();
    let (weighting, preparation) = (Weighting::equal(&model.classes), model.preparation.clone());
    remote.recipe =
        Some(Box::new(RowRecipe { weighting, preparation, fences: None, centre, precision: model.precision }));
    PreparedShards::Remote(remote).training_cost(&model.network, GradientMethod::quickest(&model.network), rows)
}

fn encoded<A: serde::Serialize>(answer: Result<Option<A>>) -> Result<Vec<u8>> {
    let reply: Reply<A> = answer.map_err(Error::into_details);
    postcard::to_allocvec(&reply).map_err(garbled)
}

/// Returns from the function with the reply, if the message holds one of the listed questions.
macro_rules! reply_to {
    ($name:expr, $body:expr, $shard:ident: $shard_type:ty; $($question:ty),*) => {
        $(if $name == <$question as Question<$shard_type>>::NAME {
            let question: $question = postcard::from_bytes($body).map_err(garbled)?;
            return encoded(question.answer(&$shard).map(Some));
        })*
    };
}

/// A worker's reply to a message from the client. `rows` is `None` if its shard is empty. What is wrong
/// with the rows is part of the reply, so an error here means that the message could not be read.
pub fn answer(rows: Option<&Dataset>, message: &[u8]) -> Result<Vec<u8>> {
    let (header, body): (Header, _) = postcard::take_from_bytes(message).map_err(garbled)?;
    let Some(data) = rows else { return encoded::<()>(Ok(None)) };
    let features = data.names();
    // The cluster runs as many shards side by side as it has cores for.
    let shard = Shard::new(data, &features, &header.transform, Arc::new(Threads::new(1)));
    reply_to!(header.question, body, shard: Shard; CountClasses);
    if shard.training.is_empty() {
        return encoded::<()>(Ok(None));
    }
    reply_to!(header.question, body, shard: Shard; FindDistinctRows, FindMoments, SampleColumns, FindSmallestPositive, LocateOutliers, ScoreModel, FetchRows);
    if let Some(recipe) = &header.recipe {
        let prepared = match shard.prepare_copy(recipe) {
            Ok(prepared) => prepared,
            Err(error) => return encoded::<()>(Err(error)),
        };
        reply_to!(header.question, body, prepared: PreparedShard; TakeSample, FindCovariance, EvaluateCost, MeasureExcesses);
    }
    Err(garbled(postcard::Error::DeserializeBadEnum))
}
