//! Finite differences.

use crate::{Scalar, Wide};

/// A finite-difference formula with step h.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// (f(x + h) − f(x)) / h, with an error of order h.
    Forward,
    /// (f(x + h) − f(x − h)) / 2h, with an error of order h².
    #[default]
    Central,
    /// The five-point stencil, with an error of order h⁴.
    FivePoint,
    /// Central differences at h, h/2 and h/4, extrapolated to a step of 0; order h⁶.
    Richardson,
}

impl Scheme {
    /// Every scheme.
    pub const ALL: &[Self] = &[Self::Forward, Self::Central, Self::FivePoint, Self::Richardson];

    /// A short lower-case name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Central => "central",
            Self::FivePoint => "five-point",
            Self::Richardson => "richardson",
        }
    }

    /// The step that balances truncation against the rounding of `T`, for an input near 1:
    /// ε^(1 / (order + 1)). Steps are scaled by max(1, |x|).
    pub fn default_step<T: Scalar>(self) -> f64 {
        let order = match self {
            Self::Forward => 1.0,
            Self::Central => 2.0,
            Self::FivePoint => 4.0,
            Self::Richardson => 6.0,
        };
        T::ROUNDING.powf(1.0 / (order + 1.0))
    }

    /// The derivative of a function of one number, with the default step unless one is given.
    pub fn derivative<T: Scalar>(self, mut function: impl FnMut(T) -> T, at: T, step: Option<f64>) -> T {
        let step = step.unwrap_or(self.default_step::<T>()) * at.to_f64().abs().max(1.0);
        let mut quotient = |below: f64, above: f64| {
            // Dividing by the distance between the points as they were rounded removes the step's own error.
            let (low, high) = (at - T::from_f64(below * step), at + T::from_f64(above * step));
            (function(high) - function(low)).binary(crate::rules::Binary::DivOrZero, high - low)
        };
        let extrapolate = |coarse: T, fine: T, gain: f64| fine + (fine - coarse) / T::from_f64(gain - 1.0);
        match self {
            Self::Forward => quotient(0.0, 1.0),
            Self::Central => quotient(1.0, 1.0),
            Self::FivePoint => extrapolate(quotient(2.0, 2.0), quotient(1.0, 1.0), 4.0),
            Self::Richardson => {
                let [whole, half, quarter] = [1.0, 0.5, 0.25].map(|share| quotient(share, share));
                extrapolate(extrapolate(whole, half, 4.0), extrapolate(half, quarter, 4.0), 16.0)
            }
        }
    }

    /// The gradient of a function of several numbers, one [`derivative`](Self::derivative) each.
    pub fn gradient<T: Scalar>(self, mut function: impl FnMut(&[T]) -> T, at: &[T], step: Option<f64>) -> Vec<T> {
        let mut point = at.to_vec();
        (0..at.len()).map(|entry| self.partial(&mut function, &mut point, entry, step)).collect()
    }

    /// One entry of the gradient. `point` is moved about and then restored.
    #[doc(hidden)]
    pub fn partial<T: Scalar>(
        self,
        mut function: impl FnMut(&[T]) -> T,
        point: &mut [T],
        entry: usize,
        step: Option<f64>,
    ) -> T {
        let at = point[entry];
        let moved = |value| {
            point[entry] = value;
            function(point)
        };
        let slope = self.derivative(moved, at, step);
        point[entry] = at;
        slope
    }
}

/// A gradient that is right to about 60 digits where the function is smooth: central differences
/// in [`Wide`] numbers. It uses no rule of differentiation, so it can judge the methods that do.
pub fn reference_gradient(function: impl FnMut(&[Wide]) -> Wide, at: &[f64]) -> Vec<Wide> {
    Scheme::Central.gradient(function, &at.iter().map(|&value| Wide::from_f64(value)).collect::<Vec<_>>(), None)
}
