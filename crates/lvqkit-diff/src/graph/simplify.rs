//! Algebraic simplification, applied to each node of a derivative as it is built.

use super::{Binary, Graph, Node, Op, Shape, Unary};

pub(super) const ONES: &str = "ones";

impl Graph {
    pub(super) fn simpler_unary(&mut self, op: Unary, of: Node) -> Option<Node> {
        if !self.simplifies {
            return None;
        }
        match (op, self[of].op.clone()) {
            (Unary::Neg | Unary::Square, _) if let Some(value) = self.number(of) => self.exact(op.value(value)),
            (Unary::Neg, Op::Unary(Unary::Neg, inner)) => Some(inner),
            (Unary::Neg, Op::Binary(Binary::Mul, [a, b])) if let Some(factor) = self.number(a) => {
                let negated = self.constant(-factor);
                Some(self.mul(negated, b))
            }
            _ => None,
        }
    }

    /// Folds a constant only if it is short, so that no rounding hides in a printed derivative.
    fn exact(&mut self, value: f64) -> Option<Node> {
        (f64::from(value as f32) == value && value.is_finite()).then(|| self.constant(value))
    }

    pub(super) fn simpler_binary(&mut self, op: Binary, a: Node, b: Node) -> Option<Node> {
        use Binary::{Add, Div, DivOrZero, Mul, Pow, PowOrZero, Sub};
        if !self.simplifies {
            return None;
        }
        let simpler = match (op, self.number(a), self.number(b)) {
            (Add | Sub | Mul, Some(x), Some(y)) => return self.exact(op.value(x, y)),
            (Add, Some(0.0), _) | (Mul, Some(1.0), _) => b,
            (Add | Sub, _, Some(0.0)) | (Mul | Div | DivOrZero | Pow | PowOrZero, _, Some(1.0)) => a,
            (Sub, Some(0.0), _) | (Mul, Some(-1.0), _) => self.unary(Unary::Neg, b),
            (PowOrZero, _, Some(exponent)) if exponent > 0.0 => self.binary(Pow, a, b),
            (Mul, None, Some(_)) => self.mul(b, a),
            _ if self[a].shape == self[b].shape
                && let Some(scalar) = self.spread_scalar(a) =>
            {
                self.binary(op, scalar, b)
            }
            (Add, ..) if a == b => {
                let two = self.constant(2.0);
                self.mul(two, a)
            }
            (Mul, ..) if a == b => self.unary(Unary::Square, a),
            (Add | Sub, ..) if let Op::Unary(Unary::Neg, inner) = self[b].op => {
                self.binary(if op == Add { Sub } else { Add }, a, inner)
            }
            (Mul, ..) => return self.with_factors_in_front(a, b),
            _ => return None,
        };
        Some(simpler)
    }

    /// The s of `s * ones`.
    fn spread_scalar(&mut self, node: Node) -> Option<Node> {
        let is_ones = |node: Node| matches!(&self[node].op, Op::Constant { name: Some(name), .. } if name == ONES);
        match self[node].op {
            _ if is_ones(node) => Some(self.constant(1.0)),
            Op::Binary(Binary::Mul, [scalar, ones]) if is_ones(ones) && self[scalar].shape == Shape::Scalar => {
                Some(scalar)
            }
            _ => None,
        }
    }

    /// (2a)(−3b) becomes −6(ab).
    fn with_factors_in_front(&mut self, a: Node, b: Node) -> Option<Node> {
        let split = |node: Node| match self[node].op {
            Op::Unary(Unary::Neg, inner) => (-1.0, inner),
            Op::Binary(Binary::Mul, [factor, rest]) if let Some(factor) = self.number(factor) => (factor, rest),
            _ => (1.0, node),
        };
        let ((first, rest_of_a), (second, rest_of_b)) = (split(a), split(b));
        if (rest_of_a, rest_of_b) == (a, b) {
            return None;
        }
        if let Some(number) = self.number(a) {
            let factor = self.exact(number * second)?;
            return Some(self.mul(factor, rest_of_b));
        }
        let factor = self.exact(first * second)?;
        let product = self.mul(rest_of_a, rest_of_b);
        Some(self.mul(factor, product))
    }
}
