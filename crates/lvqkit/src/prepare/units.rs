//! The scaling and the centring as one step.

use super::preparation::Preparation;
use crate::support::float::Precision;

/// A prepared cell is the table's own less the origin, times the factor.
#[derive(Clone, Debug)]
pub(crate) struct Units {
    pub origin: Vec<f64>,
    pub factor: Vec<f64>,
}

impl Units {
    /// For a preparation that [only scales](Preparation::only_scales), after which this centre is subtracted.
    pub fn of(preparation: &Preparation, centre: &[f64]) -> Self {
        let mut origin = centre.to_vec();
        preparation.undo(&mut origin);
        let scales = preparation.scaling.as_ref().map_or(vec![1.0; centre.len()], |scaling| scaling.scale.clone());
        Self { origin, factor: scales.into_iter().map(f64::recip).collect() }
    }

    /// Those of cells that are left as they are.
    pub(super) fn unchanged(features: usize) -> Self {
        Self { origin: vec![0.0; features], factor: vec![1.0; features] }
    }

    /// Whether arithmetic on the table's own cells is nearly as exact as on prepared ones, which have these deviations.
    /// A feature that lies k deviations from 0 has k times the rounding error, which costs `f32` one digit here and `f64` three.
    pub fn keep_digits(&self, deviations: &[f64], precision: Precision) -> bool {
        let farthest = if precision == Precision::F32 { 8.0 } else { 1000.0 };
        self.origin.iter().zip(&self.factor).zip(deviations).all(|((origin, factor), deviation)| {
            (1e-8..1e8).contains(factor) && (origin * factor).abs() <= farthest * deviation
        })
    }
}
