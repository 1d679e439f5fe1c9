//! AdaDelta (Zeiler 2012), with his constants. The rate multiplies each step.

use super::batches::{BatchGradient, UpdateRule, flushed_to_zero};
use crate::support::error::Result;

const DECAY: f64 = 0.95;
const FLOOR: f64 = 1e-6;

pub(super) struct Adadelta {
    slope_squares: Vec<f64>,
    step_squares: Vec<f64>,
}

impl Adadelta {
    pub fn new(size: usize) -> Self {
        Self { slope_squares: vec![0.0; size], step_squares: vec![0.0; size] }
    }
}

impl UpdateRule for Adadelta {
    #[inline(always)]
    fn step(&mut self, position: &mut [f64], gradient: &[f64], rate: f64, _: &mut BatchGradient) -> Result<()> {
        for (((entry, slopes), steps), slope) in
            position.iter_mut().zip(&mut self.slope_squares).zip(&mut self.step_squares).zip(gradient)
        {
            *slopes = flushed_to_zero(DECAY * *slopes + (1.0 - DECAY) * slope * slope);
            let step = ((*steps + FLOOR) / (*slopes + FLOOR)).sqrt() * slope;
            *steps = flushed_to_zero(DECAY * *steps + (1.0 - DECAY) * step * step);
            *entry -= rate * step;
        }
        Ok(())
    }
}
