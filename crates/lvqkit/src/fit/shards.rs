//! The rows of a fit, wherever they lie.
//!
//! A fit asks questions, each shard answers for its own rows, and the answers are merged in the order
//! of the shards. A table in memory is a single shard, so it and a cluster go through the same code.
//! Only the work on single rows, such as mini-batches and Kohonen's rules, reads a shard in memory directly.

use std::sync::Arc;

use super::question::Question;
use super::remote::Remote;
use super::shard::{PreparedShard, RowRecipe, Shard};
use crate::prepare::Flattening;
use crate::support::error::{Error, Result};
use crate::support::threads::Threads;

/// The error for whatever needs single rows, or small batches of them, when they are on a cluster.
pub(super) fn needs_rows_in_memory() -> Error {
    Error::setting(
        "training on partitions takes full batches: \
         no Kohonen rule, `batch_size`, `validation`, `gradient`, `select`, `tune`, `device` or `constrain` w=rows",
    )
}

/// All the shards of a fit, before or after their preparation.
pub(super) enum Shards<S> {
    InMemory(S),
    Remote(Remote),
}

pub(super) type RawShards<'a, 'rows> = Shards<Shard<'a, 'rows>>;
pub(super) type PreparedShards<'rows> = Shards<PreparedShard<'rows>>;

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

impl<'rows> RawShards<'_, 'rows> {
    /// The threads for the client's own work on what the shards have answered.
    pub fn threads(&self) -> Arc<Threads> {
        self.in_memory().map_or_else(|| Arc::new(Threads::new(1)), |shard| shard.threads.clone())
    }

    /// Sets this share of the rows aside, to decide when to stop.
    pub fn hold_out(&mut self, share: f64, seed: u64) -> Result<()> {
        let Self::InMemory(shard) = self else { return Err(needs_rows_in_memory()) };
        let split = crate::data::split::hold_out(shard.data, &shard.training, share, seed)?;
        (shard.training, shard.held_out) = (split.training.into(), split.held_out.into());
        Ok(())
    }

    pub fn prepare(&self, recipe: &RowRecipe) -> Result<PreparedShards<'rows>> {
        Ok(match self {
            Self::InMemory(shard) => Shards::InMemory(shard.prepare(recipe)?),
            Self::Remote(remote) => Shards::Remote(remote.prepared(recipe)),
        })
    }
}

impl PreparedShards<'_> {
    pub fn flattened(&self, flattening: &Flattening) -> Result<PreparedShards<'static>> {
        Ok(match self {
            Self::InMemory(shard) => Shards::InMemory(shard.mapped(|rows| rows.flattened(flattening))?),
            Self::Remote(remote) => {
                let mut remote = remote.clone();
                remote.rows.flattening = Some(flattening.clone());
                Shards::Remote(remote)
            }
        })
    }
}
