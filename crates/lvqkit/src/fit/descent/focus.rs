//! Shrinking a learned matrix along the directions that decide nothing.
//!
//! Under one matrix, the lead of one prototype over another depends only on the part of Ω (x − w) that lies in the span
//! of the prototypes' differences. The rest of Ω adds the same to every distance. Training leaves that rest near the
//! identity that it started from, where it drowns the relevances. Shrinking it changes no class and no probability.

use crate::parameters::Layout;
use crate::support::error::Result;
use crate::support::float::{add_scaled, dot, product, transposed};
use crate::support::linalg::{normalise, principal_axes};

/// The share of the trace that the rest keeps, so that a row which is odd only there still lies far from the prototypes.
const IDLE_SHARE: f64 = 0.1;

/// Puts this matrix, normalised, in place of the model's only one. A learned τ follows the distances.
pub(super) fn replace_matrix(layout: &Layout, mut omega: Vec<f64>, parameters: &mut [f64]) {
    layout.temperature().into_iter().for_each(|at| parameters[at] /= dot(&omega, &omega));
    normalise(&mut omega);
    parameters[layout.feature_weights()].copy_from_slice(&omega);
}

pub(super) fn focus(layout: &Layout, parameters: &mut [f64]) -> Result<()> {
    let (n, rank, omega) = (layout.sizes.features, layout.sizes.rank, &parameters[layout.feature_weights()]);
    if layout.sizes.prototypes() > rank {
        return Ok(());
    }
    let (first, others) = parameters[layout.prototype_range()].split_at(n);
    let differences: Vec<f64> = others.iter().zip(first.iter().cycle()).map(|(other, first)| other - first).collect();
    let count = others.len() / n;
    let span = principal_axes(&product(&differences, n, &transposed(omega, rank, n)), rank, count)?.axes;
    let mut deciding = product(&transposed(&span, count, rank), count, &product(&span, rank, omega));
    let mut idle = omega.to_vec();
    add_scaled(&mut idle, -1.0, &deciding);
    let factor = (IDLE_SHARE / (1.0 - IDLE_SHARE) * dot(&deciding, &deciding) / dot(&idle, &idle)).sqrt();
    if factor > 0.0 && factor < 1.0 {
        add_scaled(&mut deciding, factor, &idle);
        replace_matrix(layout, deciding, parameters);
    }
    Ok(())
}
