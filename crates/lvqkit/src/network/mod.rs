//! The shape of a model, without its numbers. Every model is a projection, a distance and a
//! competition; its numbers are one flat vector, and this says where each part lies.

mod activation;
pub(crate) mod formula;
pub(crate) mod graph;

use std::ops::Range;

use lvqkit_diff::Formula;

use crate::{Activation, LayerActivation, ModelKind};
use formula::{Distance, Param};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Metric {
    /// Nothing is learned but the prototypes and a formula's parameters.
    None,
    Diagonal,
    Matrix {
        rank: usize,
    },
    /// A perceptron layer; the prototypes lie behind it.
    Layer {
        rank: usize,
        activation: LayerActivation,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Phi {
    Named(Activation),
    Formula(Formula),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Loss {
    Margin { phi: Phi, steepness: f64 },
    Likelihood,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    pub kind: ModelKind,
    pub features: usize,
    pub classes: usize,
    pub prototype_classes: Vec<usize>,
    pub metric: Metric,
    /// The number of metrics, and each prototype's.
    pub metrics: usize,
    pub prototype_metrics: Vec<usize>,
    /// In place of the squared Euclidean distance.
    pub distance: Option<Distance>,
    pub params: Vec<Param>,
    /// Applied to each distance after the search, whose order it keeps.
    pub response: LayerActivation,
    pub loss: Loss,
}

/// The most numbers that a model may hold.
pub(crate) const MAX_PARAMETERS: usize = 50_000_000;

impl Network {
    pub fn prototypes(&self) -> usize {
        self.prototype_classes.len()
    }

    /// The length of a prototype.
    pub fn prototype_width(&self) -> usize {
        if let Metric::Layer { rank, .. } = self.metric { rank } else { self.features }
    }

    /// The rows of one metric.
    pub fn rank(&self) -> usize {
        match self.metric {
            Metric::None => 0,
            Metric::Diagonal => 1,
            Metric::Matrix { rank } | Metric::Layer { rank, .. } => rank,
        }
    }

    /// The numbers in one metric.
    pub fn metric_size(&self) -> usize {
        self.rank() * self.features
    }

    pub fn prototype_range(&self) -> Range<usize> {
        0..self.prototypes() * self.prototype_width()
    }

    pub fn metric_range(&self) -> Range<usize> {
        following(self.prototype_range(), self.metrics * self.metric_size())
    }

    pub fn bias_range(&self) -> Range<usize> {
        following(self.metric_range(), if let Metric::Layer { rank, .. } = self.metric { rank } else { 0 })
    }

    /// The formulas' learned parameters, each with its place.
    pub fn learned(&self) -> impl Iterator<Item = (&Param, Range<usize>)> {
        let mut last = self.bias_range();
        self.params.iter().filter(|param| param.fixed.is_none()).map(move |param| {
            last = following(last.clone(), param.shape.size() * if param.local { self.prototypes() } else { 1 });
            (param, last.clone())
        })
    }

    /// Every parameter of the formulas, learned or fixed, with its dimensions and entries.
    pub fn named_params<'a>(&'a self, parameters: &'a [f64]) -> impl Iterator<Item = (&'a str, Vec<usize>, &'a [f64])> {
        let fixed = self.params.iter().filter_map(|param| Some((param, param.fixed.as_deref()?)));
        self.learned().map(|(param, range)| (param, &parameters[range])).chain(fixed).map(|(param, values)| {
            let copies = param.local.then(|| self.prototypes());
            (param.name.as_str(), copies.into_iter().chain(param.shape.dimensions()).collect(), values)
        })
    }

    /// Where τ lies, if the cost learns it.
    pub fn temperature(&self) -> Option<usize> {
        (self.loss == Loss::Likelihood).then(|| self.size() - 1)
    }

    pub fn size(&self) -> usize {
        self.learned().last().map_or(self.bias_range().end, |(_, range)| range.end)
            + usize::from(self.loss == Loss::Likelihood)
    }

    /// Whether all rows can be projected once, for all prototypes.
    pub fn has_shared_matrix(&self) -> bool {
        matches!(self.metric, Metric::Matrix { .. }) && self.metrics == 1
    }

    /// Whether prototype k has matrix k.
    pub fn has_own_matrices(&self) -> bool {
        matches!(self.metric, Metric::Matrix { .. }) && self.prototype_metrics.iter().copied().eq(0..self.metrics)
    }

    /// Whether moving rows and prototypes alike changes nothing.
    pub fn is_shift_invariant(&self) -> bool {
        self.distance.is_none() && !matches!(self.metric, Metric::Layer { .. })
    }

    /// Whether one of its formulas reads this name.
    pub fn uses(&self, name: &str) -> bool {
        self.distance.as_ref().is_some_and(|distance| distance.formula.uses(name))
            || matches!(&self.loss, Loss::Margin { phi: Phi::Formula(formula), .. } if formula.uses(name))
    }

    pub fn has_manual_gradient(&self) -> bool {
        self.distance.is_none() && !matches!(self.loss, Loss::Margin { phi: Phi::Formula(_), .. })
    }

    /// How many prototypes have a say in one row's cost.
    pub fn slots(&self) -> usize {
        if self.loss == Loss::Likelihood { self.prototypes() } else { 2 }
    }

    /// Roughly the multiplications in finding one row's winners.
    pub fn row_work(&self) -> usize {
        match self.metric {
            Metric::Matrix { .. } if self.metrics > 1 => self.prototypes() * self.metric_size(),
            Metric::Matrix { rank } | Metric::Layer { rank, .. } => self.metric_size() + self.prototypes() * (rank + 4),
            Metric::None | Metric::Diagonal => self.prototypes() * (self.features + 4),
        }
    }

    /// A point near the prototypes to measure from, so that values far from the origin keep their
    /// digits. It is 0 where they are not far, which keeps exact ties exact.
    pub fn centre(&self, parameters: &[f64]) -> Vec<f64> {
        if !self.is_shift_invariant() {
            return vec![0.0; self.features];
        }
        let prototypes = parameters[self.prototype_range()].chunks(self.features);
        let centre_of = |(j, &first): (usize, &f64)| {
            if prototypes.clone().all(|prototype| 16.0 * (prototype[j] - first).abs() < first.abs()) {
                first
            } else {
                0.0
            }
        };
        parameters[..self.features].iter().enumerate().map(centre_of).collect()
    }

    /// The parameters as seen from `centre`.
    pub fn shifted(&self, parameters: &[f64], centre: &[f64]) -> Vec<f64> {
        let mut shifted = parameters.to_vec();
        if self.is_shift_invariant() {
            shifted[self.prototype_range()]
                .iter_mut()
                .zip(centre.iter().cycle())
                .for_each(|(entry, centre)| *entry -= centre);
        }
        shifted
    }
}

fn following(before: Range<usize>, length: usize) -> Range<usize> {
    before.end..before.end + length
}
