//! L-BFGS (Nocedal 1980). The line search asks for the weak Wolfe conditions only, since the cost
//! has a kink wherever a winner changes (Lewis and Overton 2013).

use std::collections::VecDeque;

use super::{Evaluation, Objective, Outcome, Stepper};
use crate::cost::Score;
use crate::support::error::{ErrorKind, Result};
use crate::support::float::{add_scaled, dot};

const MEMORY: usize = 10;
const MOST_TRIALS: usize = 20;
/// These are the constants c₁ and c₂ of the Wolfe conditions.
const SUFFICIENT_FALL: f64 = 1e-4;
const FLATTENING: f64 = 0.9;
/// The descent stops once the cost falls by less than this. Both tolerances are SciPy's defaults.
const COST_TOLERANCE: f64 = 2.2e-9;
/// It also stops once no entry of the gradient is larger than this.
const SLOPE_TOLERANCE: f64 = 1e-5;

/// What one earlier step has shown of the curvature.
struct Curvature {
    step: Vec<f64>,
    /// The change of the gradient over the step.
    change: Vec<f64>,
    /// 1 over the dot product of the two.
    inverse: f64,
}

pub(super) struct Lbfgs {
    current: Option<Evaluation>,
    gradient: Vec<f64>,
    history: VecDeque<Curvature>,
    cost_tolerance: f64,
    has_settled: bool,
    /// Whether the last line search was held back by a step for which the cost is no number.
    is_blocked: bool,
}

struct Trial {
    position: Vec<f64>,
    gradient: Vec<f64>,
    evaluation: Evaluation,
}

impl Lbfgs {
    pub fn new(size: usize, cost_tolerance: Option<f64>) -> Self {
        Self {
            current: None,
            gradient: vec![0.0; size],
            history: VecDeque::new(),
            cost_tolerance: cost_tolerance.unwrap_or(COST_TOLERANCE),
            has_settled: false,
            is_blocked: false,
        }
    }

    fn ending(&self) -> Outcome {
        if self.is_blocked { Outcome::Blocked } else { Outcome::Converged }
    }

    /// The direction by the two-loop recursion. Without a history it is a step of unit length downhill.
    fn direction(&self) -> Vec<f64> {
        let mut direction: Vec<f64> = self.gradient.iter().map(|slope| -slope).collect();
        let mut shares = Vec::new();
        for Curvature { step, change, inverse } in self.history.iter().rev() {
            shares.push(inverse * dot(step, &direction));
            add_scaled(&mut direction, -shares[shares.len() - 1], change);
        }
        let scale = self.history.back().map_or_else(
            || dot(&direction, &direction).sqrt(),
            |Curvature { change, inverse, .. }| inverse * dot(change, change),
        );
        direction.iter_mut().for_each(|entry| *entry /= scale);
        for (Curvature { step, change, inverse }, share) in self.history.iter().zip(shares.iter().rev()) {
            let correction = share - inverse * dot(change, &direction);
            add_scaled(&mut direction, correction, step);
        }
        direction
    }

    /// Tries steps along the direction. It triples one that is too short, and shortens one that is too long
    /// to the minimum of a parabola. It gives `None` if no step lowers the cost enough.
    fn line_search(&mut self, objective: &mut dyn Objective, from: &[f64], cost: f64) -> Result<Option<Trial>> {
        let direction = self.direction();
        let slope = dot(&direction, &self.gradient);
        let (mut low, mut high, mut length, mut best) = (0.0, f64::INFINITY, 1.0, None);
        self.is_blocked = false;
        for _ in (0..MOST_TRIALS).take_while(|_| slope < 0.0) {
            let (mut position, mut gradient) = (from.to_vec(), vec![0.0; from.len()]);
            add_scaled(&mut position, length, &direction);
            let evaluation = match objective.evaluate(&position, None, &mut gradient) {
                // A trial that overshoots into overflow is only a step too long.
                Err(error) if error.kind() == ErrorKind::Diverged => Evaluation { total: f64::INFINITY, score: None },
                outcome => outcome?,
            };
            if evaluation.total <= cost + SUFFICIENT_FALL * length * slope {
                let has_flattened = dot(&direction, &gradient) >= FLATTENING * slope;
                best = Some(Trial { position, gradient, evaluation });
                if has_flattened || high.is_finite() {
                    break;
                }
                (low, length) = (length, 3.0 * length);
            } else {
                // A finite cost that is too high clears the blame, unless the step is so short that rounding decides.
                self.is_blocked = !evaluation.total.is_finite() || (self.is_blocked && length < 1e-6);
                if low > 0.0 {
                    break;
                }
                let parabola = -slope * length * length / (2.0 * (evaluation.total - cost - slope * length));
                (high, length) = (length, parabola.max(0.1 * length).min(0.5 * length));
            }
        }
        Ok(best)
    }
}

impl Stepper for Lbfgs {
    fn first_score(&mut self, objective: &mut dyn Objective, position: &[f64]) -> Option<Score> {
        self.current = objective.evaluate(position, None, &mut self.gradient).ok();
        self.current?.score
    }

    fn forget_cost(&mut self) {
        (self.current, self.has_settled) = (None, false);
    }

    fn epoch(&mut self, objective: &mut dyn Objective, position: &mut [f64], _: usize) -> Result<Outcome> {
        let current = self.current.map_or_else(|| objective.evaluate(position, None, &mut self.gradient), Ok)?;
        if self.gradient.iter().all(|slope| slope.abs() <= SLOPE_TOLERANCE * current.total.abs().min(1.0)) {
            return Ok(Outcome::Converged);
        }
        if self.has_settled {
            return Ok(self.ending());
        }
        let mut found = self.line_search(objective, position, current.total)?;
        if found.is_none() && !self.history.is_empty() {
            // The remembered curvature may mislead across a kink, so try once more straight downhill.
            self.history.clear();
            found = self.line_search(objective, position, current.total)?;
        }
        let Some(Trial { position: mut step, gradient, evaluation }) = found else { return Ok(self.ending()) };

        // The old gradient's memory is reused for the change of the gradient, and the trial's for the step.
        let mut change = std::mem::replace(&mut self.gradient, gradient);
        change.iter_mut().zip(&self.gradient).for_each(|(old, new)| *old = new - *old);
        step.iter_mut().zip(position).for_each(|(new, old)| (*new, *old) = (*new - *old, *new));
        let curvature = dot(&step, &change);
        if curvature > 1e-10 * dot(&step, &step).sqrt() * dot(&change, &change).sqrt() {
            if self.history.len() == MEMORY {
                self.history.pop_front();
            }
            self.history.push_back(Curvature { step, change, inverse: 1.0 / curvature });
        }
        self.has_settled = current.total - evaluation.total <= self.cost_tolerance * current.total.abs().max(1.0);
        self.current = Some(evaluation);
        Ok(Outcome::Moved(evaluation.score))
    }
}
