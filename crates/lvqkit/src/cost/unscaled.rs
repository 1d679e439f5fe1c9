//! The cost on the table's own cells, with the scaling moved from the rows into the parameters.
//!
//! A large table has no scaled copy, and scaling its rows as they are read takes a fifth of an epoch. But if a prepared
//! row is F (x − o) for a diagonal F, then Ω (F (x − o) − w) equals Ω F (x − (o + F⁻¹ w)), which needs only x itself.

use std::ops::Range;

use super::function::{CostFunction, Derivation, Differentiation, Request, Score};
use crate::metric::Disturbed;
use crate::network::Network;
use crate::prepare::Units;
use crate::support::error::Result;

/// How a network's parameters are put into the table's units.
pub(super) struct Conversion {
    prototypes: Range<usize>,
    feature_weights: Range<usize>,
    /// A feature's weights are multiplied by its factor to this power.
    power: i32,
}

impl Conversion {
    /// There is none if a formula could read the rows, or for a method whose steps or time depend on the parameters' units.
    pub fn of(network: &Network, method: Differentiation) -> Option<Self> {
        let (properties, layout) = (network.metric.properties(), &network.layout);
        let Disturbed::Weights { power } = properties.disturbed else { return None };
        let is_exact = matches!(method, Differentiation::Manual | Differentiation::Derived(Derivation::Reverse));
        let (prototypes, feature_weights) = (layout.prototype_range(), layout.feature_weights());
        (is_exact && properties.is_shift_invariant() && !network.has_formula()).then_some(Self {
            prototypes,
            feature_weights,
            power,
        })
    }

    /// The conversion's linear part. It is diagonal, and so it also brings a gradient back.
    fn stretch(&self, values: &mut [f64], factors: &[f64]) {
        for prototype in values[self.prototypes.clone()].chunks_mut(factors.len()) {
            prototype.iter_mut().zip(factors).for_each(|(entry, factor)| *entry /= factor);
        }
        for weights in values[self.feature_weights.clone()].chunks_mut(factors.len()) {
            (0..self.power).for_each(|_| weights.iter_mut().zip(factors).for_each(|(entry, factor)| *entry *= factor));
        }
    }
}

pub(super) struct UnscaledCost<'rows> {
    pub on_cells: Box<dyn CostFunction + 'rows>,
    pub conversion: Conversion,
    pub units: Units,
}

impl CostFunction for UnscaledCost<'_> {
    fn evaluate(&mut self, parameters: &[f64], request: Request, mut gradient: Option<&mut [f64]>) -> Result<Score> {
        let (Units { origin, factor }, mut converted) = (&self.units, parameters.to_vec());
        self.conversion.stretch(&mut converted, factor);
        for prototype in converted[self.conversion.prototypes.clone()].chunks_mut(origin.len()) {
            prototype.iter_mut().zip(origin).for_each(|(entry, origin)| *entry += origin);
        }
        let score = self.on_cells.evaluate(&converted, request, gradient.as_deref_mut())?;
        gradient.into_iter().for_each(|gradient| self.conversion.stretch(gradient, factor));
        Ok(score)
    }

    fn rows(&self) -> usize {
        self.on_cells.rows()
    }
}
