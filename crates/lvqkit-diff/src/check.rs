//! Checking a hand-written derivative.

use std::fmt;

use crate::Scheme;

/// The largest difference between two gradients, over the largest entry of the reference (or over
/// 1, if that is all zeros). It is infinite if they differ in length or hold a NaN.
pub fn relative_error(gradient: &[f64], reference: &[f64]) -> f64 {
    let largest = reference.iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
    let worst = differences(gradient, reference).fold(0.0, f64::max);
    if gradient.len() != reference.len() || worst.is_infinite() {
        return f64::INFINITY;
    }
    if largest > 0.0 { worst / largest } else { worst }
}

fn differences(a: &[f64], b: &[f64]) -> impl Iterator<Item = f64> {
    a.iter()
        .zip(b)
        .map(|(a, b)| (a - b).abs())
        .map(|difference| if difference.is_nan() { f64::INFINITY } else { difference })
}

/// The outcome of [`check_gradient`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GradientCheck {
    /// The [`relative_error`] of the claimed gradient.
    pub error: f64,
    /// The entry that differs most, counted from 0.
    pub worst_entry: usize,
    /// The gradient that was claimed.
    pub claimed: Vec<f64>,
    /// The gradient from finite differences.
    pub numeric: Vec<f64>,
}

impl GradientCheck {
    /// Whether the error is below 10⁻⁶: far above what finite differences leave on a smooth function,
    /// and far below what a wrong term does.
    pub fn passed(&self) -> bool {
        self.error < 1e-6
    }
}

impl fmt::Display for GradientCheck {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.claimed.len() != self.numeric.len() {
            return write!(out, "the gradient has {} entries for {} inputs", self.claimed.len(), self.numeric.len());
        }
        if self.passed() {
            return write!(out, "the gradient agrees with finite differences to {:.1e}", self.error);
        }
        let entry = self.worst_entry;
        write!(out, "entry {entry} is {}, but finite differences give {}", self.claimed[entry], self.numeric[entry])
    }
}

/// Compares a hand-written gradient with central differences of the function.
///
/// ```
/// let f = |x: &[f64]| x[0] * x[1].sin();
/// assert!(lvqkit_diff::check_gradient(f, &[1f64.sin(), 2.0 * 1f64.cos()], &[2.0, 1.0]).passed());
/// assert_eq!(lvqkit_diff::check_gradient(f, &[1f64.sin(), 1f64.cos()], &[2.0, 1.0]).worst_entry, 1);
/// ```
pub fn check_gradient(function: impl FnMut(&[f64]) -> f64, claimed: &[f64], at: &[f64]) -> GradientCheck {
    let numeric = Scheme::Central.gradient(function, at, None);
    let worst = differences(claimed, &numeric).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    let worst_entry = worst.map_or(0, |(entry, _)| entry);
    GradientCheck { error: relative_error(claimed, &numeric), worst_entry, claimed: claimed.to_vec(), numeric }
}
