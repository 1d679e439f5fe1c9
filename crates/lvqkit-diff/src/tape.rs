//! Reverse mode for Rust functions.

use std::cell::RefCell;

use crate::dual::along;
use crate::rules::{Binary, Unary};
use crate::scalar::{Scalar, operators_from_rules, sealed::Operations};

/// For each number that was computed: the positions of its operands, each with its slope.
type Tape<T> = RefCell<Vec<[Option<(usize, T)>; 2]>>;

/// A number whose operations are recorded on a tape.
#[derive(Clone, Copy, Debug)]
pub struct Var<'tape, T> {
    value: T,
    /// `None` for a constant.
    place: Option<(&'tape Tape<T>, usize)>,
}

impl<'tape, T: Scalar> Var<'tape, T> {
    fn record(value: T, operands: [Option<(&'tape Tape<T>, usize)>; 2], slope: impl Fn(usize) -> T) -> Self {
        let place = operands[0].or(operands[1]).map(|(tape, _)| {
            let mut entries = tape.borrow_mut();
            entries.push([0, 1].map(|side| operands[side].map(|(_, position)| (position, slope(side)))));
            (tape, entries.len() - 1)
        });
        Self { value, place }
    }
}

impl<T: Scalar> Operations for Var<'_, T> {
    const ROUNDING: f64 = T::ROUNDING;

    fn unary(self, op: Unary) -> Self {
        let value = self.value.unary(op);
        Self::record(value, [self.place, None], |_| op.slope(self.value, value))
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        let value = self.value.binary(op, other.value);
        Self::record(value, [self.place, other.place], |side| op.slope(side, [self.value, other.value], value))
    }
}

impl<T: Scalar> Scalar for Var<'_, T> {
    fn from_f64(value: f64) -> Self {
        Self { value: T::from_f64(value), place: None }
    }

    fn to_f64(self) -> f64 {
        self.value.to_f64()
    }
}

operators_from_rules!([T: Scalar] Var<'_, T>);

/// The outputs of `function` at a point, and `weights` times its Jacobian, in one pass each way.
///
/// # Panics
/// If there is not one weight for each output.
pub fn vjp<T: Scalar>(
    function: impl for<'tape> FnOnce(&[Var<'tape, T>]) -> Vec<Var<'tape, T>>,
    at: &[T],
    weights: &[T],
) -> (Vec<T>, Vec<T>) {
    let tape: Tape<T> = RefCell::new(vec![[None; 2]; at.len()]);
    let inputs: Vec<_> =
        at.iter().enumerate().map(|(position, &value)| Var { value, place: Some((&tape, position)) }).collect();
    let outputs = function(&inputs);
    assert_eq!(outputs.len(), weights.len(), "there must be one weight for each output");

    let entries = tape.borrow();
    let mut adjoints = vec![T::from_f64(0.0); entries.len()];
    for (output, &weight) in outputs.iter().zip(weights) {
        if let Some((_, position)) = output.place {
            adjoints[position] = adjoints[position] + weight;
        }
    }
    for (position, operands) in entries.iter().enumerate().rev() {
        for &(operand, slope) in operands.iter().flatten() {
            adjoints[operand] = adjoints[operand] + along(adjoints[position], || slope);
        }
    }
    adjoints.truncate(at.len());
    (outputs.iter().map(|output| output.value).collect(), adjoints)
}

/// The value and the gradient of a function with one output, by reverse mode.
pub fn gradient<T: Scalar>(
    function: impl for<'tape> FnOnce(&[Var<'tape, T>]) -> Var<'tape, T>,
    at: &[T],
) -> (T, Vec<T>) {
    let (values, slopes) = vjp(|inputs| vec![function(inputs)], at, &[T::from_f64(1.0)]);
    (values[0], slopes)
}
