//! Putting a question to shards in other processes, and the messages that carry it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::question::{Merge, Question};
use super::shard::{RowRecipe, no_usable_row};
use crate::prepare::{Flattening, TransformPlan};
use crate::support::error::{Details, Error, Result};

/// Shards that lie in other processes.
pub trait Cluster: Send + Sync {
    /// Passes the message to each shard's [`Worker`](super::Worker), and returns the replies in the order of the shards.
    fn ask(&self, message: &[u8]) -> Result<Vec<Vec<u8>>>;
}

/// What a message starts with. The question itself follows.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub question: String,
    pub rows: RowStage,
}

/// The rows that a question is about. Each message brings this, so a worker that is lost can simply be replaced.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RowStage {
    /// It decides which rows are of any use.
    pub transform: TransformPlan,
    /// There is none for a question about the rows as the table has them.
    pub recipe: Option<Box<RowRecipe>>,
    pub flattening: Option<Flattening>,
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
    pub rows: RowStage,
    /// Whether each row has a centre to adjust for.
    pub has_centres: bool,
}

impl Remote {
    /// For the rows as the table has them.
    pub fn new(cluster: Arc<dyn Cluster>, transform: TransformPlan) -> Self {
        Self { cluster, rows: RowStage { transform, recipe: None, flattening: None }, has_centres: false }
    }

    pub fn prepared(&self, recipe: &RowRecipe) -> Self {
        Self { rows: RowStage { recipe: Some(Box::new(recipe.clone())), ..self.rows.clone() }, ..self.clone() }
    }

    pub fn ask<S, Q: Question<S>>(&self, question: &Q) -> Result<Q::Answer> {
        let header = Header { question: Q::NAME.to_owned(), rows: self.rows.clone() };
        let message = postcard::to_allocvec(&(header, question)).map_err(garbled)?;
        let mut merged: Option<Q::Answer> = None;
        for (position, reply) in self.cluster.ask(&message)?.iter().enumerate() {
            let reply: Reply<Q::Answer> = postcard::from_bytes(reply).map_err(garbled)?;
            let in_partition = |details| Error::from_details(details).in_partition(position);
            match (&mut merged, reply.map_err(in_partition)?) {
                (Some(merged), Some(answer)) => merged.merge(answer),
                (None, answer) => merged = answer,
                (Some(_), None) => {}
            }
        }
        merged.ok_or_else(no_usable_row)
    }
}
