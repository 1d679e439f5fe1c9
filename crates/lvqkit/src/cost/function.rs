//! What a cost function is to its callers: parameters go in, and a score and a gradient come out.

use std::sync::atomic::{AtomicBool, Ordering};

use lvqkit_diff::Scheme;
use serde::{Deserialize, Serialize};

use crate::network::Network;
use crate::support::choice::choice;
use crate::support::error::{Error, ErrorKind, Result};

choice! {
    /// How the gradient is computed.
    GradientMethod {
        /// Written by hand, and tuned.
        Manual = "manual",
        /// Automatic, from the cost back to all parameters at once.
        Reverse = "reverse",
        /// Automatic, one pass for each parameter.
        Forward = "forward",
        /// Evaluates a rewritten expression.
        Symbolic = "symbolic",
        /// Central differences, two passes for each parameter.
        Numeric = "numeric",
    }
}

/// A [`GradientMethod`] in full detail, or the reference that the methods are compared with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Differentiation {
    Manual,
    Derived(Derivation),
}

/// A way to derive the gradient from the cost's graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Derivation {
    Reverse,
    Forward,
    Symbolic,
    /// Without a step, the scheme takes the one that suits the precision.
    Numeric {
        scheme: Scheme,
        step: Option<f64>,
    },
    /// Central differences in floats of 91 digits.
    Reference,
}

impl GradientMethod {
    pub(crate) fn quickest(network: &Network) -> Self {
        if network.has_hand_gradient() { Self::Manual } else { Self::Reverse }
    }

    /// Whether its time grows with the number of parameters, so that the user should be told how long it will take.
    pub(crate) fn is_slow(self) -> bool {
        match self {
            Self::Manual | Self::Reverse => false,
            Self::Forward | Self::Symbolic | Self::Numeric => true,
        }
    }
}

impl From<GradientMethod> for Differentiation {
    fn from(method: GradientMethod) -> Self {
        match method {
            GradientMethod::Manual => Self::Manual,
            GradientMethod::Reverse => Self::Derived(Derivation::Reverse),
            GradientMethod::Forward => Self::Derived(Derivation::Forward),
            GradientMethod::Symbolic => Self::Derived(Derivation::Symbolic),
            GradientMethod::Numeric => Self::Derived(Derivation::Numeric { scheme: Scheme::Central, step: None }),
        }
    }
}

/// Weighted means over the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Score {
    pub cost: f64,
    pub accuracy: f64,
}

impl std::ops::Add for Score {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cost: self.cost + other.cost, accuracy: self.accuracy + other.accuracy }
    }
}

/// The prototype that is the mean of a row's own cluster.
///
/// A mean of m rows has been drawn towards each of them, and would lie m / (m − 1) times as far away without it.
/// Counting that longer distance makes a training row look as a new row would.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Home {
    pub prototype: u32,
    /// The factor on the squared distance.
    pub stretch: f32,
}

/// What is asked of one evaluation. The default asks for everything.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Request<'a> {
    /// The places of some samples, in rising order.
    pub rows: Option<&'a [u32]>,
    /// The entries of the gradient that are wanted. A method that takes one at a time leaves the others at 0.
    pub entries: Option<&'a [usize]>,
    pub stop: Option<&'a AtomicBool>,
    /// The home of every sample, if the distances to those are to be stretched. A method gets those of its block.
    pub homes: Option<&'a [Home]>,
}

/// An error once the caller has set the flag.
pub(crate) fn check_stop(stop: Option<&AtomicBool>) -> Result<()> {
    if stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
        return Err(Error::new(ErrorKind::Interrupted, "stopped on request"));
    }
    Ok(())
}

pub(crate) trait CostFunction: Send {
    /// It computes the gradient only if it is given a place for it.
    fn evaluate(&mut self, parameters: &[f64], request: Request, gradient: Option<&mut [f64]>) -> Result<Score>;

    fn rows(&self) -> usize;
}
