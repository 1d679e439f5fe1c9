//! What a fit asks of each shard, and how the answers become one.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::error::Result;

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
