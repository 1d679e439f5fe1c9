//! The plain operations that an exported model is made of.

use ndarray::Array2;

use super::scaling::Scaling;

/// One operation on the values of a row. Steps, layers and activations describe themselves as a
/// list of these, so an exporter needs to know none of them by name.
#[derive(Clone, Debug)]
pub enum Operation {
    /// (value − offset) / scale.
    Scale(Scaling),
    /// A zero becomes its feature's entry of this list.
    ReplaceZeros(Vec<f64>),
    /// A missing cell becomes its feature's entry of this list.
    FillGaps(Vec<f64>),
    /// Subtracts the mean of the row's present cells, and divides by their standard deviation unless it is 0.
    StandardiseRow,
    /// `matrix · row + bias`.
    Linear {
        /// It has one row for each output.
        matrix: Array2<f64>,
        /// It has one entry for each output.
        bias: Vec<f64>,
    },
    /// Each value x becomes slope · (x − first knot) + Σ bend · max(x − knot, 0), with its feature's entries.
    Warp {
        /// The slope below the first knot.
        slope: Vec<f64>,
        /// One row for each knot.
        knots: Array2<f64>,
        /// What the slope gains at each knot.
        bends: Array2<f64>,
    },
    /// The natural logarithm.
    Log,
    /// The inverse hyperbolic sine.
    Asinh,
    /// The hyperbolic tangent.
    Tanh,
    /// 1 / (1 + e^(−z)).
    Sigmoid,
    /// max(z, 0).
    Relu,
    /// z times its sigmoid.
    Swish,
}
