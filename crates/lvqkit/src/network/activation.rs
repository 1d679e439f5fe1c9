//! The named activations: each with its hand-written slope, and as graph nodes.

use lvqkit_diff::graph::{Binary, Graph, Node, Unary};

use crate::float::Float;
use crate::{Activation, LayerActivation};

impl Activation {
    /// φ(μ) and its slope.
    #[inline(always)]
    pub(crate) fn with_slope<T: Float>(self, mu: T, steepness: T) -> [T; 2] {
        let (one, z) = (T::of(1.0), steepness * mu);
        match self {
            Self::Identity => [mu, one],
            Self::Sigmoid => {
                let sigmoid = z.sigmoid();
                [sigmoid, steepness * sigmoid * (one - sigmoid)]
            }
            Self::Swish => {
                let sigmoid = z.sigmoid();
                [mu * sigmoid, sigmoid + z * sigmoid * (one - sigmoid)]
            }
            Self::Softplus => [z.softplus() / steepness, z.sigmoid()],
        }
    }

    pub(super) fn node(self, graph: &mut Graph, mu: Node, steepness: Node) -> Node {
        let z = graph.mul(steepness, mu);
        match self {
            Self::Identity => mu,
            Self::Sigmoid => graph.unary(Unary::Sigmoid, z),
            Self::Swish => {
                let sigmoid = graph.unary(Unary::Sigmoid, z);
                graph.mul(mu, sigmoid)
            }
            Self::Softplus => {
                let softplus = graph.unary(Unary::Softplus, z);
                graph.binary(Binary::Div, softplus, steepness)
            }
        }
    }
}

impl LayerActivation {
    /// g(z) and its slope.
    #[inline(always)]
    pub(crate) fn with_slope<T: Float>(self, z: T) -> [T; 2] {
        let one = T::of(1.0);
        match self {
            Self::Identity => [z, one],
            Self::Tanh => {
                let value = z.tanh();
                [value, one - value * value]
            }
            Self::Sigmoid => Activation::Sigmoid.with_slope(z, one),
            Self::Relu => {
                if z > T::ZERO {
                    [z, one]
                } else {
                    [z.relu(), T::ZERO]
                }
            }
            Self::Swish => Activation::Swish.with_slope(z, one),
        }
    }

    #[inline(always)]
    pub(crate) fn value<T: Float>(self, z: T) -> T {
        self.with_slope(z)[0]
    }

    pub(super) fn node(self, graph: &mut Graph, z: Node) -> Node {
        match self {
            Self::Identity => z,
            Self::Tanh => graph.unary(Unary::Tanh, z),
            Self::Sigmoid => graph.unary(Unary::Sigmoid, z),
            Self::Relu => graph.unary(Unary::Relu, z),
            Self::Swish => {
                let sigmoid = graph.unary(Unary::Sigmoid, z);
                graph.mul(z, sigmoid)
            }
        }
    }
}
