//! Gradient descent, with momentum if asked for.

use super::batches::{BatchGradient, UpdateRule, flushed_to_zero};
use crate::support::error::Result;

pub(super) struct Sgd {
    momentum: f64,
    velocity: Vec<f64>,
}

impl Sgd {
    pub fn new(size: usize, momentum: f64) -> Self {
        Self { momentum, velocity: vec![0.0; size] }
    }
}

impl UpdateRule for Sgd {
    fn step(&mut self, position: &mut [f64], gradient: &[f64], rate: f64, _: &mut BatchGradient) -> Result<()> {
        for ((entry, velocity), slope) in position.iter_mut().zip(&mut self.velocity).zip(gradient) {
            *velocity = flushed_to_zero(self.momentum * *velocity + slope);
            *entry -= rate * *velocity;
        }
        Ok(())
    }
}
