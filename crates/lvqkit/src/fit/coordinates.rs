//! How the free numbers that an optimizer moves stand for a model's parameters. A vector of them is called a position.

/// What the optimizers need to know of the vector of free numbers.
#[derive(Clone, Copy)]
pub(crate) struct FreeVector {
    pub size: usize,
    /// The prototypes take this many entries at its start.
    pub prototype_entries: usize,
    pub metrics: usize,
    /// L-BFGS stops once the cost falls by less than this. `None` lets it go on nearly as far as it can.
    pub cost_tolerance: Option<f64>,
}

pub(crate) trait Coordinates {
    fn vector(&self) -> FreeVector;

    /// Replaces `parameters` by those that the position stands for.
    fn write_parameters(&self, position: &[f64], parameters: &mut Vec<f64>);

    /// The chain rule, from a gradient in the position's parameters to the gradient in the position. It also adds the
    /// gradient of whatever holds the parameters back, and returns that penalty.
    fn pull_back(&self, position: &[f64], parameters: &[f64], of_parameters: &[f64], gradient: &mut [f64]) -> f64;

    /// Changes a position in a way that changes no cost, but keeps the length of a step meaningful.
    fn normalise(&self, _position: &mut [f64]) {}
}
