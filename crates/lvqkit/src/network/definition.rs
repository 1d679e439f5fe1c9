//! A metric and a loss, joined into one network.

use lvqkit_diff::graph::Shape;
use serde::{Deserialize, Serialize};

use super::kind::ModelKind;
use crate::loss::{AnyLoss, Contenders};
use crate::metric::{AnyMetric, Distance, LayerActivation, MetricOptions};
use crate::parameters::{Block, Constant, Copies, Layout, Owner, Parametrisation, Sizes};

/// All that a network follows from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NetworkParts {
    pub kind: ModelKind,
    pub options: MetricOptions,
    pub loss: AnyLoss,
    pub sizes: Sizes,
    /// The learned parameters of the formulas.
    pub formula_blocks: Vec<Block>,
    pub constants: Vec<Constant>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "NetworkParts", into = "NetworkParts")]
pub(crate) struct Network {
    pub kind: ModelKind,
    pub options: MetricOptions,
    pub metric: AnyMetric,
    pub loss: AnyLoss,
    pub layout: Layout,
}

impl From<NetworkParts> for Network {
    fn from(parts: NetworkParts) -> Self {
        let NetworkParts { kind, options, loss, sizes, formula_blocks, constants } = parts;
        let metric = (kind.member().metric)(&options);
        let has_layer = metric.properties().has_layer;
        let width = if has_layer { sizes.rank } else { sizes.features };
        let prototypes = Block {
            symbol: "w".to_owned(),
            copies: Copies::PerPrototype,
            parametrisation: Parametrisation::Position,
            spans_features: !has_layer,
            ..Block::new(Owner::Prototypes, "prototypes", Shape::Vector(width))
        };
        let blocks = [vec![prototypes], metric.blocks(&sizes), formula_blocks, loss.blocks(&sizes)].concat();
        Self { kind, options, metric, loss, layout: Layout::new(sizes, blocks, constants) }
    }
}

impl From<Network> for NetworkParts {
    fn from(network: Network) -> Self {
        let Network { kind, options, loss, layout, .. } = network;
        let formula_blocks = layout.blocks_of(Owner::Formula).cloned().collect();
        Self { kind, options, loss, formula_blocks, sizes: layout.sizes, constants: layout.constants }
    }
}

/// The metric follows from the kind and the options.
impl PartialEq for Network {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.options == other.options
            && self.loss == other.loss
            && self.layout == other.layout
    }
}

impl NetworkParts {
    /// Whether the distance or the loss has a formula that reads this name.
    pub fn reads(&self, name: &str) -> bool {
        let distance = self.options.distance.as_ref().map(|distance| &distance.formula);
        [distance, self.loss.formula()].into_iter().flatten().any(|formula| formula.uses(name))
    }

    /// Whether a parameter of this name is a constant of a named distance.
    pub fn is_constant(&self, name: &str) -> bool {
        self.options.distance.as_ref().is_some_and(|distance| distance.has_constant(name))
    }
}

impl Network {
    pub fn sizes(&self) -> &Sizes {
        &self.layout.sizes
    }

    /// The same network for other counts of features or prototypes.
    pub fn resized(&self, sizes: Sizes) -> Self {
        NetworkParts { sizes, ..self.clone().into() }.into()
    }

    pub fn distance(&self) -> Option<&Distance> {
        self.options.distance.as_ref()
    }

    /// The activation that is applied to each distance before the loss and the probabilities read it.
    pub fn response(&self) -> LayerActivation {
        self.options.response_activation
    }

    pub fn has_layer(&self) -> bool {
        self.metric.properties().has_layer
    }

    pub fn has_hand_gradient(&self) -> bool {
        self.metric.properties().has_hand_gradient && self.loss.has_hand_gradient()
    }

    /// How many prototypes have a say in one row's cost.
    pub fn slots(&self) -> usize {
        match self.loss.contenders() {
            Contenders::RightAndRival => 2,
            Contenders::All => self.sizes().prototypes(),
        }
    }

    /// A point near the prototypes to measure from, so that values far from the origin keep their
    /// digits. It is 0 where they are not far, which keeps exact ties exact.
    pub fn centre(&self, parameters: &[f64]) -> Vec<f64> {
        let n = self.sizes().features;
        if !self.metric.properties().is_shift_invariant() {
            return vec![0.0; n];
        }
        let prototypes = parameters[self.layout.prototype_range()].chunks(n);
        let centre_of = |(j, &first): (usize, &f64)| {
            let is_far = prototypes.clone().all(|prototype| 16.0 * (prototype[j] - first).abs() < first.abs());
            if is_far { first } else { 0.0 }
        };
        parameters[..n].iter().enumerate().map(centre_of).collect()
    }

    /// The parameters for rows from which `centre` has been subtracted.
    pub fn centred(&self, parameters: &[f64], centre: &[f64]) -> Vec<f64> {
        let mut centred = parameters.to_vec();
        if self.metric.properties().is_shift_invariant() {
            for (entry, centre) in centred[self.layout.prototype_range()].iter_mut().zip(centre.iter().cycle()) {
                *entry -= centre;
            }
        }
        centred
    }
}
