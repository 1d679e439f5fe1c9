//! How far the training rows reach, by which a new row is judged to lie far outside them.

use serde::{Deserialize, Serialize};

use super::moments::Moments;
use crate::support::error::Result;
use crate::support::keys::{ensure, ensure_length};

/// A cell is far out if it lies beyond the training values by this many times their whole range. For a normal
/// feature that is some 30 standard deviations, and even a long tail seldom reaches it.
const FAR: f64 = 5.0;
/// A logarithm draws even a wild cell in. Such a cell is far out if it is so in the table's units, and still lies this
/// many ranges beyond the training values after the transform. The tail of a skewed feature does only the first.
const FAR_IF_TRANSFORMED: f64 = 1.0;
/// A constant feature has no range to judge by, so only a value that swamps every distance counts as far.
const FAR_FROM_CONSTANT: f64 = 1e6;

/// A lowest and a highest value for each feature, in the model's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ranges {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl Ranges {
    pub fn of(rows: &Moments) -> Self {
        Self { low: rows.low.clone(), high: rows.high.clone() }
    }

    /// The ranges of the rows of both.
    pub fn joined(&self, other: &Self) -> Self {
        let ends =
            |a: &[f64], b: &[f64], pick: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&a, &b)| pick(a, b)).collect();
        Self { low: ends(&self.low, &other.low, f64::min), high: ends(&self.high, &other.high, f64::max) }
    }

    /// The limits beyond which a cell is far outside these ranges.
    pub fn far_limits(&self) -> Self {
        self.widened(FAR)
    }

    /// The limits that a transformed cell must pass, if it is far out in the table's units.
    pub fn transformed_limits(&self) -> Self {
        self.widened(FAR_IF_TRANSFORMED)
    }

    /// By how many times the range of feature `j` this value lies outside it. It is not above 0 for a value inside.
    pub fn excess(&self, j: usize, value: f64) -> f64 {
        (self.low[j] - value).max(value - self.high[j]) / (self.high[j] - self.low[j])
    }

    fn widened(&self, ranges: f64) -> Self {
        let widened = |(&low, &high): (&f64, &f64)| {
            let margin = if high > low { ranges * (high - low) } else { FAR_FROM_CONSTANT * low.abs().max(1.0) };
            (low - margin, high + margin)
        };
        let (low, high) = self.low.iter().zip(&self.high).map(widened).unzip();
        Self { low, high }
    }

    /// Checks the ranges that a model file has under this key.
    pub fn check(&self, key: &str, features: usize) -> Result<()> {
        ensure_length(&format!("{key}.low"), self.low.len(), features, "features")?;
        ensure_length(&format!("{key}.high"), self.high.len(), features, "features")?;
        ensure(self.low.iter().zip(&self.high).all(|(low, high)| low <= high), key, "has a low above its high")
    }
}
