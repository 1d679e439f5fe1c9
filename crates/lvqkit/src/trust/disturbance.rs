//! Random changes to a model's metric.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::network::Network;
use crate::random::Random;
use crate::{DisturbanceKind, Result};

/// An ensemble of disturbed models. Nothing is rescaled by 1 / (1 − p). A model without Ω is
/// disturbed in the identity, or in diag(√λ).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Disturbance {
    pub(super) kind: DisturbanceKind,
    pub(super) p: f64,
    pub(super) draws: usize,
    pub(super) noise: f64,
    pub(super) seed: u64,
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

    pub(super) fn check(&self) -> Result<()> {
        require("p", Some(self.p), |p| (0.0..=1.0).contains(&p), "from 0 to 1")?;
        require("draws", Some(self.draws), |draws| (1..=100_000_000).contains(&draws), "from 1 to 100000000")?;
        require("noise", Some(self.noise), |noise| (0.0..=1e3).contains(&noise), "from 0 to 1000")
    }
}

/// Calls `change` with each entry of the metrics that one draw touches, and the factor that it is multiplied by.
/// A network without a metric counts as having one entry for each feature.
pub(crate) fn draw_changes(
    network: &Network,
    (kind, p, noise): (DisturbanceKind, f64, f64),
    random: &mut Random,
    mut change: impl FnMut(usize, f64),
) {
    let (n, entries) = (network.features, network.metric_range().len().max(network.features));
    match kind {
        DisturbanceKind::DropConnect => random.each_with(p, entries, |_, at| change(at, 0.0)),
        DisturbanceKind::Dropout => {
            random.each_with(p, n, |_, j| (j..entries).step_by(n).for_each(|at| change(at, 0.0)))
        }
        DisturbanceKind::Noise => random.each_with(p, entries, |random, at| change(at, 1.0 + noise * random.normal())),
    }
}
