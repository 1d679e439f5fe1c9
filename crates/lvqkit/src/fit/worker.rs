//! The worker's end of a fit on a cluster.

use std::sync::Arc;

use super::fetch::FetchRows;
use super::question::Question;
use super::remote::{Header, Reply, RowStage, garbled};
use super::scores::ScoreModel;
use super::shard::{PreparedShard, RowRecipe, Shard};
use super::shard_cost::{EvaluateCost, ShardCost};
use super::summary::{
    CountClasses, FindCovariance, FindDistinctRows, FindMoments, FindSmallestPositive, LocateOutliers, SampleColumns,
    TakeSample,
};
use super::temperature::MeasureExcesses;
use crate::data::Dataset;
use crate::support::error::{Error, Result};
use crate::support::threads::Threads;

/// It answers for one shard. What it keeps between messages only saves time, so a new one gives the same replies.
#[derive(Default)]
pub struct Worker {
    /// The prepared rows, with the bytes of the stage that they are at. A shard without a usable row has none.
    prepared: Option<(Vec<u8>, Option<PreparedShard<'static>>)>,
    /// The last cost function on those rows, with the bytes of its setup.
    cost: Option<(Vec<u8>, ShardCost<'static>)>,
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Worker").finish_non_exhaustive()
    }
}

/// It gives the shard's rows, unless the shard is empty.
type GetRows<'a, 'rows> = &'a dyn Fn() -> Result<Option<Dataset<'rows>>>;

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

/// The cluster runs as many shards side by side as it has cores for, so each gets one thread.
fn shard_of<'a, 'rows>(data: &'a Dataset<'rows>, features: &'a [String], stage: &RowStage) -> Shard<'a, 'rows> {
    Shard::new(data, features, &stage.transform, Arc::new(Threads::new(1)))
}

fn prepare(rows: GetRows, stage: &RowStage, recipe: &RowRecipe) -> Result<Option<PreparedShard<'static>>> {
    let Some(data) = rows()? else { return Ok(None) };
    let features = data.names();
    let shard = shard_of(&data, &features, stage);
    let prepared = (!shard.training.is_empty()).then(|| shard.prepare_copy(recipe)).transpose()?;
    match (prepared, &stage.flattening) {
        (Some(prepared), Some(flattening)) => prepared.mapped(|rows| rows.flattened(flattening)).map(Some),
        (prepared, _) => Ok(prepared),
    }
}

impl Worker {
    /// The reply to a message from the client. What is wrong with the rows is part of the reply, so an error here means that
    /// the message could not be read.
    pub fn answer(&mut self, rows: GetRows, message: &[u8]) -> Result<Vec<u8>> {
        let (Header { question, rows: stage }, body) = postcard::take_from_bytes(message).map_err(garbled)?;
        let Some(recipe) = &stage.recipe else { return answer_unprepared(rows, &stage, &question, body) };
        let key = postcard::to_allocvec(&stage).map_err(garbled)?;
        if self.prepared.as_ref().is_none_or(|(known, _)| *known != key) {
            // The old rows go first, so that two prepared copies are never held at once.
            *self = Self::default();
            match prepare(rows, &stage, recipe) {
                Ok(prepared) => self.prepared = Some((key, prepared)),
                Err(error) => return encoded::<()>(Err(error)),
            }
        }
        let Some((_, Some(prepared))) = &self.prepared else { return encoded::<()>(Ok(None)) };
        reply_to!(question, body, prepared: PreparedShard; TakeSample, FindCovariance, MeasureExcesses);
        if question != EvaluateCost::NAME {
            return Err(garbled(postcard::Error::DeserializeBadEnum));
        }
        let question: EvaluateCost = postcard::from_bytes(body).map_err(garbled)?;
        let key = postcard::to_allocvec(&question.setup).map_err(garbled)?;
        let kept = self.cost.take().filter(|(known, _)| *known == key).map(|(_, cost)| Ok(cost));
        let cost = kept.unwrap_or_else(|| ShardCost::new(&question.setup, prepared));
        encoded(cost.and_then(|cost| self.cost.insert((key, cost)).1.evaluate(&question)).map(Some))
    }
}

fn answer_unprepared(rows: GetRows, stage: &RowStage, question: &str, body: &[u8]) -> Result<Vec<u8>> {
    let Some(data) = rows()? else { return encoded::<()>(Ok(None)) };
    let features = data.names();
    let shard = shard_of(&data, &features, stage);
    reply_to!(question, body, shard: Shard; CountClasses);
    if shard.training.is_empty() {
        return encoded::<()>(Ok(None));
    }
    reply_to!(question, body, shard: Shard; FindDistinctRows, FindMoments, SampleColumns, FindSmallestPositive, LocateOutliers, ScoreModel, FetchRows);
    Err(garbled(postcard::Error::DeserializeBadEnum))
}
