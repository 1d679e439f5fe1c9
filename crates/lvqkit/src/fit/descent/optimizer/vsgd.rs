//! Variance-based SGD with a finite-difference curvature (Schaul and LeCun 2013).
//!
//! Each parameter's rate is (h̄ / mean h²) · (ḡ² / mean g²), from running means of its gradient g and
//! curvature h over a memory that shortens while the gradient is consistent.

use super::batches::{BatchGradient, UpdateRule};
use crate::support::error::Result;

/// This many batches at the start only gather statistics, and move nothing.
const WARM_UP: usize = 10;
/// Where the sigmoid is flat, the measured curvature is nearly 0 and would call for a huge step.
const LONGEST_STEP: f64 = 0.03;

#[derive(Clone, Copy, Default)]
struct Means {
    slope: f64,
    slope_square: f64,
    curvature: f64,
    curvature_square: f64,
    memory: f64,
}

pub(super) struct Vsgd {
    means: Vec<Means>,
    shifted: Vec<f64>,
    shifted_gradient: Vec<f64>,
    steps: usize,
}

impl Vsgd {
    pub fn new(size: usize) -> Self {
        Self {
            means: vec![Means::default(); size],
            shifted: vec![0.0; size],
            shifted_gradient: vec![0.0; size],
            steps: 0,
        }
    }
}

impl UpdateRule for Vsgd {
    fn step(
        &mut self,
        position: &mut [f64],
        gradient: &[f64],
        _: f64,
        batch_gradient: &mut BatchGradient,
    ) -> Result<()> {
        self.steps += 1;
        let is_warming = self.steps <= WARM_UP;
        for (((shifted, entry), means), slope) in self.shifted.iter_mut().zip(&*position).zip(&self.means).zip(gradient)
        {
            let shift = if self.steps == 1 { *slope } else { means.slope };
            *shifted = entry + shift.abs().clamp(1e-5, LONGEST_STEP).copysign(shift);
        }
        batch_gradient(&self.shifted, &mut self.shifted_gradient)?;
        for (at, (entry, means)) in position.iter_mut().zip(&mut self.means).enumerate() {
            let slope = gradient[at];
            // A prototype that wins no row of this batch tells nothing about its noise or curvature.
            if slope == 0.0 {
                continue;
            }
            let curvature = ((self.shifted_gradient[at] - slope) / (self.shifted[at] - *entry)).abs();
            let is_outlier = |value: f64, mean: f64, square: f64| (value - mean).powi(2) > 4.0 * (square - mean * mean);
            if is_warming
                || means.memory < 1.0
                || is_outlier(slope, means.slope, means.slope_square)
                || is_outlier(curvature, means.curvature, means.curvature_square)
            {
                means.memory += 1.0;
            }
            let blend = |mean: f64, value: f64| mean + (value - mean) / means.memory;
            (means.slope, means.slope_square, means.curvature, means.curvature_square) = (
                blend(means.slope, slope),
                blend(means.slope_square, slope * slope),
                blend(means.curvature, curvature),
                blend(means.curvature_square, curvature * curvature),
            );
            if !is_warming && means.slope_square > 0.0 && means.curvature_square > 0.0 {
                let signal = (means.slope * means.slope / means.slope_square).min(1.0);
                *entry -=
                    (signal * means.curvature / means.curvature_square * slope).clamp(-LONGEST_STEP, LONGEST_STEP);
                means.memory = (1.0 - signal) * means.memory + 1.0;
            }
        }
        Ok(())
    }
}
