//! The rows of a fit, wherever they lie.
//!
//! A fit never reads rows itself. It asks questions, each shard answers for its own rows, and the
//! answers are merged in the order of the shards. A table in memory is a single shard, so it and a
//! cluster go through the same code.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::prepare::{AnySamples, Label, Preparation, SampleSource};
use crate::support::error::{Details, Error, Result};
use crate::support::float::Precision;
use crate::support::threads::Threads;

/// An answer that can take in the answer of a later shard.
pub(super) trait Merge: Serialize + DeserializeOwned {
    fn merge(&mut self, later: Self);
}

/// Something that a shard of type `S` can tell about its rows.
pub(super) trait Question<S>: Serialize + DeserializeOwned {
    /// By this name a worker recognises the question.
    const NAME: &str;
    type Answer: Merge;

    fn answer(&self, shard: &S) -> Result<Self::Answer>;
}

/// Some rows as the table has them.
pub(super) struct Shard<'a, 'rows> {
    pub data: &'a Dataset<'rows>,
    pub features: &'a [String],
    /// The rows that have a weight and at least one value, and that are not held out.
    pub training: Vec<u32>,
    pub held_out: Vec<u32>,
    /// How many rows have no value at all.
    pub empty_rows: usize,
    pub threads: Arc<Threads>,
}

impl<'a, 'rows> Shard<'a, 'rows> {
    pub fn new(data: &'a Dataset<'rows>, features: &'a [String], threads: Arc<Threads>) -> Self {
        let mut training = Vec::with_capacity(data.rows.count());
        training.extend((0..data.rows.count() as u32).filter(|&row| data.rows.has_values(row as usize)));
        let empty_rows = data.rows.count() - training.len();
        training.retain(|&row| data.weight(row as usize) > 0.0);
        Self { data, features, training, held_out: Vec::new(), empty_rows, threads }
    }

    pub fn prepare(&self, recipe: &RowRecipe) -> Result<PreparedShard> {
        let source = SampleSource {
            rows: self.data.rows,
            features: self.features,
            label_of: &recipe.weighting.labels_of(self.data),
            preparation: &recipe.preparation,
            centre: &recipe.centre,
            threads: &self.threads,
        };
        let collect = |rows: &[u32]| AnySamples::collect(recipe.precision, &source, rows);
        Ok(PreparedShard {
            training: collect(&self.training)?,
            held_out: (!self.held_out.is_empty()).then(|| collect(&self.held_out)).transpose()?,
            threads: self.threads.clone(),
        })
    }
}

/// The classes of the whole table, each with the factor on the weights of its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Weighting {
    pub classes: Vec<String>,
    pub factors: Vec<f64>,
}

impl Weighting {
    pub fn equal(classes: &[String]) -> Self {
        Self { classes: classes.to_vec(), factors: vec![1.0; classes.len()] }
    }

    /// A function from a row to its class and weight. A shard may know only some of the classes, so they are matched by name.
    pub fn labels_of<'a>(&'a self, data: &'a Dataset) -> impl Fn(usize) -> Label + Sync + 'a {
        let positions: HashMap<&String, u32> = self.classes.iter().zip(0..).collect();
        // A class that is not found has no usable row, so nothing ever asks for it.
        let positions: Vec<u32> = data.classes.iter().map(|class| positions.get(class).copied().unwrap_or(0)).collect();
        let (labels, weights) = (&data.labels, &data.weights);
        move |row| {
            let class = positions[labels[row] as usize];
            let own_weight = weights.as_ref().map_or(1.0, |weights| weights[row]);
            Label { class, weight: own_weight * self.factors[class as usize] }
        }
    }
}

/// All that a shard needs to turn its rows into samples.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RowRecipe {
    pub weighting: Weighting,
    pub preparation: Preparation,
    /// It is subtracted from each prepared row.
    pub centre: Vec<f64>,
    pub precision: Precision,
}

/// The rows of a shard in the model's units.
pub(super) struct PreparedShard {
    pub training: AnySamples,
    pub held_out: Option<AnySamples>,
    pub threads: Arc<Threads>,
}

/// Shards that lie in other processes.
pub trait Cluster: Send + Sync {
    /// Passes the message to [`answer`](super::answer) for each shard, and returns the replies in the order of the shards.
    fn ask(&self, message: &[u8]) -> Result<Vec<Vec<u8>>>;
}

/// What a message starts with. The question itself follows.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub question: String,
    /// A worker keeps nothing between messages, so that one which is lost can simply be replaced.
    /// Each question about prepared rows therefore brings the recipe with it.
    pub recipe: Option<Box<RowRecipe>>,
}

/// A shard's answer, or its error. A shard without a usable row has no answer.
pub(super) type Reply<A> = std::result::Result<Option<A>, Details>;

pub(super) fn garbled(cause: postcard::Error) -> Error {
    Error::data(format!("a message between the client and a worker could not be read: {cause}"))
        .with_help("install the same version of lvqkit on both")
}

#[derive(Clone)]
pub(super) struct Remote {
    pub cluster: Arc<dyn Cluster>,
    pub recipe: Option<Box<RowRecipe>>,
}

impl Remote {
    pub fn ask<S, Q: Question<S>>(&self, question: &Q) -> Result<Q::Answer> {
        let header = Header { question: Q::NAME.to_owned(), recipe: self.recipe.clone() };
        let message = postcard::to_allocvec(&(header, question)).map_err(garbled)?;
        let mut merged: Option<Q::Answer> = None;
        for (position, reply) in self.cluster.ask(&message)?.iter().enumerate() {
            let reply: Reply<Q::Answer> = postcard::from_bytes(reply).map_err(garbled)?;
            let in_partition = |details| Error::from_details(details).within(&format!("in partition {position}"));
            match (&mut merged, reply.map_err(in_partition)?) {
                (Some(merged), Some(answer)) => merged.merge(answer),
                (None, answer) => merged = answer,
                (Some(_), None) => {}
            }
        }
        merged.ok_or_else(no_usable_row)
    }
}

pub(crate) fn no_usable_row() -> Error {
    Error::data("no labelled row has a value for any feature")
}

/// The error for whatever needs single rows, or small batches of them, when they are on a cluster.
pub(super) fn needs_rows_in_memory() -> Error {
    Error::setting(
        "training on partitions takes full batches: \
         no Kohonen rule, `batch_size`, `validation`, `gradient`, `select` or `tune`",
    )
}

/// All the shards of a fit, before or after their preparation.
pub(super) enum Shards<S> {
    InMemory(S),
    Remote(Remote),
}

pub(super) type RawShards<'a, 'rows> = Shards<Shard<'a, 'rows>>;
pub(super) type PreparedShards = Shards<PreparedShard>;

impl<S> Shards<S> {
    pub fn ask<Q: Question<S>>(&self, question: &Q) -> Result<Q::Answer> {
        match self {
            Self::InMemory(shard) => question.answer(shard),
            Self::Remote(remote) => remote.ask(question),
        }
    }

    pub fn in_memory(&self) -> Option<&S> {
        match self {
            Self::InMemory(shard) => Some(shard),
            Self::Remote(_) => None,
        }
    }
}

impl RawShards<'_, '_> {
    /// Sets this share of the rows aside, to decide when to stop.
    pub fn hold_out(&mut self, share: f64, seed: u64) -> Result<()> {
        let Self::InMemory(shard) = self else { return Err(needs_rows_in_memory()) };
        let split = crate::data::split::hold_out(shard.data, &shard.training, share, seed)?;
        (shard.training, shard.held_out) = (split.training, split.held_out);
        Ok(())
    }

    pub fn prepare(&self, recipe: &RowRecipe) -> Result<PreparedShards> {
        Ok(match self {
            Self::InMemory(shard) => Shards::InMemory(shard.prepare(recipe)?),
            Self::Remote(remote) => {
                Shards::Remote(Remote { cluster: remote.cluster.clone(), recipe: Some(Box::new(recipe.clone())) })
            }
        })
    }
}
