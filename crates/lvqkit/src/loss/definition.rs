//! What every loss provides.

use std::ops::Range;

use lvqkit_diff::Formula;
use lvqkit_diff::graph::{Graph, Node};

use super::marks::Mark;
use crate::metric::LayerActivation;
use crate::parameters::{Block, Operands, Parameters, Sizes};
use crate::support::error::{Result, no_effect};
use crate::support::float::Float;
use crate::support::keys::{KeyReader, KeyWriter};

/// The prototypes that have a say in a row's cost. Each fills one slot, and their choice is never differentiated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contenders {
    /// Slot 0 holds the nearest prototype of the row's class, and slot 1 the nearest of any other.
    RightAndRival,
    /// Slot k holds prototype k.
    All,
    /// The first two slots are as under [`Self::RightAndRival`]. The nearest prototype of each class may follow, and then
    /// every prototype.
    RightRivalAnd { each_class: bool, all: bool },
}

impl Contenders {
    /// The slots that hold the nearest prototype of each class.
    pub fn of_classes(self, sizes: &Sizes) -> Range<usize> {
        match self {
            Self::RightAndRival | Self::RightRivalAnd { each_class: false, .. } => 2..2,
            Self::RightRivalAnd { each_class: true, .. } => 2..2 + sizes.classes,
            Self::All => 0..0,
        }
    }

    /// The slots that hold all the prototypes in their order. No slot comes after these.
    pub fn of_all(self, sizes: &Sizes) -> Range<usize> {
        let first = self.of_classes(sizes).end;
        match self {
            Self::RightAndRival | Self::RightRivalAnd { all: false, .. } => first..first,
            Self::All | Self::RightRivalAnd { all: true, .. } => first..first + sizes.prototypes(),
        }
    }
}

/// How the prototypes of a class make its probability. Each prototype has the score e^(−d/τ), unless the loss has [`Tails`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// The class has the score of its nearest prototype, so the nearest of all decides.
    Nearest,
    /// The class has the sum of its prototypes' scores, and the largest sum decides.
    Sum,
}

/// The settings of a loss, as the user gave them.
#[derive(Clone, Copy)]
pub(crate) struct LossOptions<'a> {
    pub formula: Option<&'a str>,
    pub activation: Option<&'a str>,
    pub steepness: Option<f64>,
    /// The loss of the model that the fit starts from, if that carries over.
    pub inherited: Option<&'a dyn Loss>,
}

impl LossOptions<'_> {
    /// For a cost that has no activation, and so no steepness either.
    pub(super) fn refuse_activation(self, cost: &str, help: &str) -> Result<()> {
        let given = self.activation.map(|_| "activation").or(self.steepness.map(|_| "steepness"));
        given.map_or(Ok(()), |setting| Err(no_effect(setting, cost, help)))
    }
}

/// The nodes that one row's cost is built from.
pub(crate) struct LossOperands<'a> {
    /// The distance of each slot, after the response activation.
    pub responses: Vec<Node>,
    pub parameters: Operands<'a>,
    /// The blocks that its formula reads, each with all its copies as one array.
    pub whole_blocks: Vec<(&'a str, Node)>,
    /// Each of [`Mark::ALL`]. Only the [marks](Loss::marks) that the loss asks for have values.
    pub marks: Vec<Node>,
    /// For each slot, 1 if its prototype has the row's class. This and the rest have values only under [`Contenders::All`].
    pub is_right: Vec<Node>,
    /// The response of the nearest prototype. It is a constant, which can keep exponentials in range.
    pub nearest: Node,
    /// The same for the nearest prototype of the row's class.
    pub nearest_right: Node,
}

impl<'a> LossOperands<'a> {
    /// The constants and the blocks, by their names in a formula.
    pub(super) fn names(&self) -> impl Iterator<Item = (&'a str, Node)> {
        self.parameters.constant_names().chain(self.whole_blocks.iter().copied())
    }
}

/// The contenders of a block of rows.
#[derive(Debug, Default)]
pub(crate) struct Winners<T> {
    /// For each slot, every row's prototype.
    pub indices: Vec<Vec<u32>>,
    /// For each slot, every row's distance to that prototype.
    pub distances: Vec<Vec<T>>,
    /// Under [`Contenders::All`], each row's distance to its nearest prototype.
    pub nearest: Vec<T>,
    /// Under [`Contenders::All`], each row's distance to the nearest prototype of its class.
    pub nearest_right: Vec<T>,
    /// For each of [`Mark::ALL`] that the loss asks for, the entries of one row after another.
    pub marks: [Vec<T>; Mark::ALL.len()],
    pub mixture: Mixture<T>,
}

/// What [`Loss::weigh`] has computed, and the hand-written gradient needs again.
#[derive(Debug, Default)]
pub(crate) struct Mixture<T> {
    /// These two have every row's entry for one prototype after another.
    pub logarithms: Vec<T>,
    pub terms: Vec<T>,
    /// The same for one class after another.
    pub class_sums: Vec<T>,
    pub per_row: [Vec<T>; 5],
}

/// Scores with heavy tails: a prototype at the distance d has the score e^bias · (1 + d / tail)^−decay.
#[derive(Clone, Debug)]
pub struct Tails {
    /// One for each prototype.
    pub biases: Vec<f64>,
    /// The power at which a score falls.
    pub decay: f64,
    /// The distance up to which a score falls as in a normal distribution.
    pub tail: f64,
}

impl Tails {
    /// The logarithm of a prototype's score.
    pub(crate) fn log_score(&self, prototype: usize, distance: f64) -> f64 {
        self.biases[prototype] - self.decay * (distance / self.tail).min(f64::MAX).ln_1p()
    }

    /// The distance at which this prototype would have the same score, if it had the bias of the other.
    pub(crate) fn with_bias_of(&self, other: usize, prototype: usize, distance: f64) -> f64 {
        let factor = ((self.biases[other] - self.biases[prototype]) / self.decay).exp();
        ((self.tail + distance) * factor - self.tail).min(f64::MAX / 2.0)
    }
}

/// What a hand-written loss needs to know of a block of rows, beside their contenders.
pub(crate) struct LossBlock<'a, T> {
    pub parameters: Parameters<'a, T>,
    pub response: LayerActivation,
    pub labels: &'a [u32],
    pub weights: &'a [T],
    /// Memory that it may use as it likes.
    pub buffer: &'a mut Vec<T>,
}

/// What one row costs, given its distances.
pub(crate) trait Loss {
    /// An option that would have no effect on it is an error.
    fn new(options: LossOptions) -> Result<Self>
    where
        Self: Sized;

    /// Reads what [`write`](Self::write) has stored. The first argument is the value of the key "cost".
    /// A model that did not descend its cost may leave the options out.
    fn read(text: &str, keys: &mut KeyReader, was_descended: bool) -> Result<Self>
    where
        Self: Sized;

    /// Stores its options in a model file. Its blocks are stored with all the others.
    fn write(&self, keys: &mut KeyWriter);

    fn contenders(&self) -> Contenders;

    fn pooling(&self) -> Pooling;

    /// Its learned numbers. They start at 1, except that a block named `temperature` starts at the τ that suits the rows.
    fn blocks(&self, sizes: &Sizes) -> Vec<Block>;

    /// Adds one row's cost to the graph.
    fn node(&self, graph: &mut Graph, operands: &LossOperands) -> Result<Node>;

    /// The name or formula of its activation φ and its steepness, if it has them.
    fn activation(&self) -> Option<(&str, f64)> {
        None
    }

    /// Whether its steepness is that of a sigmoid, for which the default follows the size of the table.
    fn is_sigmoid(&self) -> bool {
        false
    }

    /// The formula that the user has written for it, if any. It may read the declared parameters.
    fn formula(&self) -> Option<&Formula> {
        None
    }

    /// That formula with the steepness, if it is the whole cost. Reverse mode then differentiates it, also for a metric
    /// that goes on by hand.
    fn whole_formula(&self) -> Option<(&Formula, f64)> {
        None
    }

    /// What it needs to be told about each row.
    fn marks(&self) -> &[Mark] {
        &[]
    }

    /// The form of its scores, if they are not e^(−d/τ).
    fn tails(&self, _: Parameters<f64>) -> Option<Tails> {
        None
    }

    /// The logarithms of those scores, from the vector of a row's responses.
    fn score_node(&self, _: &mut Graph, _: &Operands, _responses: Node) -> Option<Node> {
        None
    }

    /// Whether its fits leave each row out of the prototype that is the row's home, which the graph must then allow for.
    fn takes_homes(&self) -> bool {
        false
    }

    fn has_hand_gradient(&self) -> bool {
        false
    }

    /// Returns the weight of the rows that get their own class, if only the loss can tell which those are.
    /// It is called for each block before [`differentiate`](Self::differentiate).
    fn weigh<T: Float>(&self, _: &LossBlock<T>, _: &mut Winners<T>) -> Option<f64>
    where
        Self: Sized,
    {
        None
    }

    /// Returns the block's weighted cost, and replaces each of the winners' distances by the
    /// derivative of that cost in it. The gradient of its own blocks is added to `own_gradient`.
    fn differentiate<T: Float>(&self, _: LossBlock<T>, _: &mut Winners<T>, _own_gradient: &mut [f64]) -> f64
    where
        Self: Sized,
    {
        unreachable!("this loss has no hand-written gradient")
    }
}
