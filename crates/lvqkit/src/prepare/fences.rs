//! Limits on the values that training sees, for a scaling that leaves wild cells as far out as they were.
//!
//! A z-score pulls a wild cell in, at the price of squeezing the rest of its feature. Robust scaling
//! does not, so a single such cell would drag its class's mean, and the prototype that starts there, away
//! from all the other rows. The fences serve the fit alone. The model is scored and used on true values.

use serde::{Deserialize, Serialize};

use super::column_sample::ColumnSample;
use super::moments::Moments;

/// How far a fence lies beyond the outermost median of a class, in interquartile ranges. This is
/// 13 standard deviations of a normal distribution, so only a very long tail ever reaches it.
pub(crate) const FENCE_DISTANCE: f64 = 10.0;

/// The lowest and the highest scaled value of each feature.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fences {
    low: Vec<f64>,
    high: Vec<f64>,
}

impl Fences {
    /// The fences enclose the median of every class, so a rare class that lies far from the others is not taken for wild.
    pub fn around(classes: Vec<ColumnSample>, rows: &Moments) -> Self {
        // Where the standard deviation is 1 or less, no cell lies farther out than its z-score would, and no
        // fence is needed. That spares rare categories, whose deviation is 1 up to rounding.
        let distance = |&deviation: &f64| if deviation > 1.0 + 1e-6 { FENCE_DISTANCE } else { f64::INFINITY };
        let high: Vec<f64> = rows.deviation.iter().map(distance).collect();
        let mut fences = Self { low: high.iter().map(|high| -high).collect(), high };
        for (j, column) in classes.into_iter().flat_map(|class| class.into_sorted().enumerate()) {
            let median = column.quantile(0.5);
            fences.low[j] = fences.low[j].min(median - FENCE_DISTANCE);
            fences.high[j] = fences.high[j].max(median + FENCE_DISTANCE);
        }
        fences
    }

    /// Fences that hold nothing back.
    pub fn open(features: usize) -> Self {
        Self { low: vec![f64::NEG_INFINITY; features], high: vec![f64::INFINITY; features] }
    }

    /// Leaves a feature only this one value.
    pub fn pin(&mut self, feature: usize, value: f64) {
        (self.low[feature], self.high[feature]) = (value, value);
    }

    pub fn limits(&self) -> [&[f64]; 2] {
        [&self.low, &self.high]
    }

    /// The features that have a value beyond a fence, among rows with these moments.
    pub fn crossed_by(&self, rows: &Moments) -> Vec<usize> {
        (0..self.low.len()).filter(|&j| rows.low[j] < self.low[j] || rows.high[j] > self.high[j]).collect()
    }

    /// Moves each value that is beyond a fence onto it. A gap stays a gap.
    pub fn apply(&self, row: &mut [f64]) {
        let cells = row.iter_mut().zip(&self.low).zip(&self.high);
        cells.for_each(|((value, &low), &high)| *value = value.clamp(low, high));
    }
}
