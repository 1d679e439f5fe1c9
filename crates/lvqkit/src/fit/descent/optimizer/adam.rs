//! Adam (Kingma and Ba 2015), with their constants.

use super::batches::{BatchGradient, UpdateRule, flushed_to_zero};
use crate::support::error::Result;

const DECAYS: [f64; 2] = [0.9, 0.999];

pub(super) struct Adam {
    means: Vec<f64>,
    squares: Vec<f64>,
    /// Each decay to the power of the steps taken.
    decayed: [f64; 2],
}

impl Adam {
    pub fn new(size: usize) -> Self {
        Self { means: vec![0.0; size], squares: vec![0.0; size], decayed: [1.0; 2] }
    }
}

impl UpdateRule for Adam {
    #[inline(always)]
    fn step(&mut self, position: &mut [f64], gradient: &[f64], rate: f64, _: &mut BatchGradient) -> Result<()> {
        self.decayed = [0, 1].map(|i| flushed_to_zero(self.decayed[i] * DECAYS[i]));
        // The running means start at 0, and so are too small at first. These two factors correct that.
        let (corrected_rate, square_correction) = (rate / (1.0 - self.decayed[0]), 1.0 / (1.0 - self.decayed[1]));
        for (((entry, mean), square), slope) in
            position.iter_mut().zip(&mut self.means).zip(&mut self.squares).zip(gradient)
        {
            *mean = flushed_to_zero(DECAYS[0] * *mean + (1.0 - DECAYS[0]) * slope);
            *square = flushed_to_zero(DECAYS[1] * *square + (1.0 - DECAYS[1]) * slope * slope);
            *entry -= corrected_rate * *mean / ((*square * square_correction).sqrt() + 1e-8);
        }
        Ok(())
    }
}
