//! Forward mode for Rust functions.

use crate::rules::{Binary, Unary};
use crate::scalar::{Scalar, operators_from_rules, sealed::Operations};

/// A number and its rate of change along one direction.
#[derive(Clone, Copy, Debug)]
pub struct Dual<T> {
    value: T,
    tangent: T,
}

/// `slope · tangent`. A constant contributes nothing, even where its slope is undefined, as the
/// exponent's is in (−2)³.
#[inline(always)]
pub(crate) fn along<T: Scalar>(tangent: T, slope: impl FnOnce() -> T) -> T {
    if tangent == T::from_f64(0.0) { tangent } else { slope() * tangent }
}

impl<T: Scalar> Operations for Dual<T> {
    const ROUNDING: f64 = T::ROUNDING;

    fn unary(self, op: Unary) -> Self {
        let value = self.value.unary(op);
        Self { value, tangent: along(self.tangent, || op.slope(self.value, value)) }
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        let value = self.value.binary(op, other.value);
        let slope = |side| op.slope(side, [self.value, other.value], value);
        Self { value, tangent: along(self.tangent, || slope(0)) + along(other.tangent, || slope(1)) }
    }
}

impl<T: Scalar> Scalar for Dual<T> {
    fn from_f64(value: f64) -> Self {
        Self { value: T::from_f64(value), tangent: T::from_f64(0.0) }
    }

    fn to_f64(self) -> f64 {
        self.value.to_f64()
    }
}

operators_from_rules!([T: Scalar] Dual<T>);

/// The outputs of `function` at a point, and its Jacobian times `direction`, in one pass.
///
/// # Panics
/// If `at` and `direction` differ in length.
pub fn jvp<T: Scalar>(
    function: impl FnOnce(&[Dual<T>]) -> Vec<Dual<T>>,
    at: &[T],
    direction: &[T],
) -> (Vec<T>, Vec<T>) {
    assert_eq!(at.len(), direction.len(), "the direction needs one entry for each input");
    let inputs: Vec<_> = at.iter().zip(direction).map(|(&value, &tangent)| Dual { value, tangent }).collect();
    function(&inputs).into_iter().map(|output| (output.value, output.tangent)).unzip()
}
