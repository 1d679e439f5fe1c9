//! What a model remembers of its training.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::cost::Score;
use crate::support::choice::choice;

choice! {
    /// Why training ended.
    Stop {
        /// All the epochs were done.
        Epochs = "epochs",
        /// No step lowered the cost any more.
        Converged = "converged",
        /// The cost of the held-out rows had stopped falling.
        Patience = "patience",
        /// It was asked to stop.
        Interrupted = "interrupted",
        /// One of Kohonen's rules ran away at its default rate.
        Diverged = "diverged",
        /// The cost still fell, but only towards parameters for which a formula has no value.
        DomainEdge = "domain-edge",
    }
}

/// The weighted cost and accuracy at the start and after each epoch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct History {
    /// On the training rows, without the penalty.
    pub cost: Vec<f64>,
    /// On the training rows.
    pub accuracy: Vec<f64>,
    /// On the held-out rows, if there were any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub validation_cost: Vec<f64>,
    /// On the held-out rows, if there were any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub validation_accuracy: Vec<f64>,
}

impl History {
    pub(crate) fn push(&mut self, training: Score, held_out: Option<Score>) {
        self.cost.push(training.cost);
        self.accuracy.push(training.accuracy.min(1.0));
        self.validation_cost.extend(held_out.map(|score| score.cost));
        self.validation_accuracy.extend(held_out.map(|score| score.accuracy.min(1.0)));
    }
}

/// How training went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Training {
    /// The rows trained on, without those held out.
    pub rows: usize,
    /// The epochs that were done.
    pub epochs: usize,
    /// The one whose parameters the model has.
    pub kept_epoch: usize,
    /// Why there were no more.
    pub stop: Stop,
    /// The weighted mean cost of the training rows, without the penalty.
    pub cost: f64,
    /// The share of them that get their own class, unweighted.
    pub accuracy: f64,
    /// The same for the held-out rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation_accuracy: Option<f64>,
    /// For each prototype, the training rows that it is nearest to.
    pub wins: Vec<usize>,
    /// The settings that the model itself does not show.
    pub settings: BTreeMap<String, String>,
    /// The features that were kept, if some were selected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selected: Vec<String>,
    /// The learning curves.
    pub history: History,
    #[serde(default)]
    pub(crate) fingerprint: Fingerprint,
}

impl Training {
    /// The earliest version of the model file that can hold this record.
    pub(crate) fn version(&self) -> u64 {
        if self.stop == Stop::DomainEdge { 2 } else { 1 }
    }
}

/// The smallest hashes of the training rows, in hexadecimal. Hashes are as good as random, so these are
/// a sample from which it can be estimated how many of some other rows were trained on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint(String);

impl Fingerprint {
    const HASHES: usize = 500;
    const DIGITS: usize = 10;

    fn shorten(hash: u64) -> u64 {
        hash >> (64 - 4 * Self::DIGITS)
    }

    fn known(&self) -> BTreeSet<u64> {
        let parse = |digits: &[u8]| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        self.0.as_bytes().chunks(Self::DIGITS).filter_map(parse).collect()
    }

    fn of_smallest(short_hashes: impl Iterator<Item = u64>) -> Self {
        let (mut smallest, mut bound) = (BTreeSet::new(), u64::MAX);
        for hash in short_hashes {
            if hash < bound && smallest.insert(hash) && smallest.len() > Self::HASHES {
                bound = smallest.pop_last().unwrap_or(bound);
            }
        }
        Self(smallest.iter().map(|hash| format!("{hash:0width$x}", width = Self::DIGITS)).collect())
    }

    pub fn of(hashes: impl Iterator<Item = u64>) -> Self {
        Self::of_smallest(hashes.map(Self::shorten))
    }

    /// Becomes the fingerprint of the rows of both.
    pub fn merge(&mut self, other: &Self) {
        *self = Self::of_smallest(self.known().into_iter().chain(other.known()));
    }

    /// The estimated share of these rows that were trained on.
    pub fn share_of(&self, hashes: &mut dyn Iterator<Item = u64>) -> f64 {
        let known = self.known();
        // Only a hash that is small enough to have been kept tells anything.
        let bound = known.last().copied().filter(|_| known.len() == Self::HASHES).unwrap_or(u64::MAX);
        let comparable: Vec<u64> = hashes.map(Self::shorten).filter(|&hash| hash <= bound).collect();
        comparable.iter().filter(|hash| known.contains(hash)).count() as f64 / comparable.len().max(1) as f64
    }
}
