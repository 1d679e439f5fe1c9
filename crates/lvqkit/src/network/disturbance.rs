//! Random changes to a model's metric, in training and in an ensemble.

use serde::{Deserialize, Serialize};

use crate::parameters::Layout;
use crate::support::choice::choice;
use crate::support::error::{Result, require};
use crate::support::random::Random;

choice! {
    /// What happens to the metric in one draw, with probability p.
    DisturbanceKind {
        /// An entry of Ω becomes 0.
        DropConnect = "dropconnect",
        /// A column of Ω, and so an input, becomes 0.
        Dropout = "dropout",
        /// An entry ω gains Gaussian noise of standard deviation η·|ω|.
        Noise = "noise",
    }
}

/// An ensemble of disturbed models. Nothing is rescaled by 1 / (1 − p). A model without Ω is
/// disturbed in the identity, or in diag(√λ).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Disturbance {
    pub(crate) kind: DisturbanceKind,
    pub(crate) p: f64,
    pub(crate) draws: usize,
    pub(crate) noise: f64,
    pub(crate) seed: u64,
}

impl Disturbance {
    /// 1,000 draws with seed 0, each of which changes an entry or input with probability `p`.
    pub fn new(kind: DisturbanceKind, p: f64) -> Self {
        Self { kind, p, draws: 1000, noise: 0.01, seed: 0 }
    }

    /// Entries of Ω become 0.
    pub fn drop_connect(p: f64) -> Self {
        Self::new(DisturbanceKind::DropConnect, p)
    }

    /// The number of disturbed models.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The η of [`DisturbanceKind::Noise`]. Default 0.01.
    pub fn noise(self, noise: f64) -> Self {
        Self { noise, ..self }
    }

    /// Fixes the draws, which are the same for every row.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        require("p", Some(self.p), |p| (0.0..=1.0).contains(&p), "from 0 to 1")?;
        require("draws", Some(self.draws), |draws| (1..=100_000_000).contains(&draws), "from 1 to 100000000")?;
        require("noise", Some(self.noise), |noise| (0.0..=1e3).contains(&noise), "from 0 to 1000")
    }

    /// Makes one draw. It calls `change` with each entry of the feature weights that it touches, and
    /// with the factor for that entry. A metric without weights counts as having one for each feature.
    pub(crate) fn draw(&self, layout: &Layout, random: &mut Random, mut change: impl FnMut(usize, f64)) {
        let n = layout.sizes.features;
        let entries = layout.feature_weights().len().max(n);
        match self.kind {
            DisturbanceKind::DropConnect => random.pick_each(self.p, entries, |_, at| change(at, 0.0)),
            DisturbanceKind::Dropout => {
                random.pick_each(self.p, n, |_, j| (j..entries).step_by(n).for_each(|at| change(at, 0.0)))
            }
            DisturbanceKind::Noise => {
                random.pick_each(self.p, entries, |random, at| change(at, 1.0 + self.noise * random.normal()))
            }
        }
    }
}
