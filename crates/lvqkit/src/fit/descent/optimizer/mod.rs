//! The optimizers. Each sees a flat vector and an [`Objective`], and nothing else.

mod adadelta;
mod adam;
mod batches;
mod lbfgs;
mod sgd;
mod vsgd;
mod waypoint;

use crate::cost::Score;
use crate::fit::coordinates::FreeVector;
use crate::fit::plan::{Optimizer, Steps};
use crate::support::error::Result;
use crate::support::random::Random;
use batches::Batches;

#[derive(Clone, Copy, Debug)]
pub(super) struct Evaluation {
    /// The cost with its penalty.
    pub total: f64,
    /// The score, if it is that of all rows, undisturbed.
    pub score: Option<Score>,
}

pub(super) trait Objective {
    /// Evaluates these rows, which must be in rising order, or else all of them.
    fn evaluate(&mut self, position: &[f64], rows: Option<&[u32]>, gradient: &mut [f64]) -> Result<Evaluation>;
    /// The same without the gradient. It may leave out whatever does not depend on the prototypes.
    fn cost(&mut self, position: &[f64], rows: Option<&[u32]>) -> Result<f64> {
        Ok(self.evaluate(position, rows, &mut vec![0.0; position.len()])?.total)
    }
    /// Draws the disturbance for the next step.
    fn redraw(&mut self);
    fn rows(&self) -> usize;
    /// Brings the metrics back to unit norm after a step, so that the length of the next one keeps its meaning.
    fn normalise(&self, position: &mut [f64]);
}

pub(super) enum Outcome {
    /// It holds the score at the new position, if the step has computed that anyway.
    Moved(Option<Score>),
    /// No step lowers the cost any more; the position is unchanged.
    Converged,
    /// The same, but only because the cost is no number a little further downhill.
    Blocked,
}

pub(super) trait Stepper {
    /// The score at the start, if the first epoch would compute it anyway. A fault is left for that epoch to report.
    fn first_score(&mut self, _: &mut dyn Objective, _position: &[f64]) -> Option<Score> {
        None
    }
    fn epoch(&mut self, objective: &mut dyn Objective, position: &mut [f64], epoch: usize) -> Result<Outcome>;
    /// Drops the cost and the gradient that it has kept from the last epoch, because they no longer hold.
    fn forget_cost(&mut self);
}

pub(super) fn stepper(
    optimizer: Optimizer,
    steps: Steps,
    momentum: f64,
    vector: FreeVector,
    random: Random,
) -> Box<dyn Stepper> {
    let size = vector.size;
    match optimizer {
        Optimizer::Lbfgs => Box::new(lbfgs::Lbfgs::new(size, vector.cost_tolerance)),
        Optimizer::Waypoint => Box::new(waypoint::Waypoint::new(vector)),
        Optimizer::Sgd => Batches::boxed(sgd::Sgd::new(size, momentum), steps, random),
        Optimizer::Adam => Batches::boxed(adam::Adam::new(size), steps, random),
        Optimizer::Adadelta => Batches::boxed(adadelta::Adadelta::new(size), steps, random),
        Optimizer::Vsgd => Batches::boxed(vsgd::Vsgd::new(size), steps, random),
    }
}

/// A smooth function of a position, which also writes its gradient.
type Smooth<'a> = &'a dyn Fn(&[f64], &mut [f64]) -> f64;

impl Objective for Smooth<'_> {
    fn evaluate(&mut self, position: &[f64], _: Option<&[u32]>, gradient: &mut [f64]) -> Result<Evaluation> {
        Ok(Evaluation { total: self(position, gradient), score: None })
    }

    fn redraw(&mut self) {}

    fn rows(&self) -> usize {
        1
    }

    fn normalise(&self, _: &mut [f64]) {}
}

/// The position that L-BFGS reaches from this start.
pub(crate) fn minimise(mut function: Smooth, mut position: Vec<f64>, most_steps: usize) -> Result<Vec<f64>> {
    let mut lbfgs = lbfgs::Lbfgs::new(position.len(), None);
    for step in 0..most_steps {
        if !matches!(lbfgs.epoch(&mut function, &mut position, step)?, Outcome::Moved(_)) {
            break;
        }
    }
    Ok(position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::plan::Schedule;
    use crate::support::random::Purpose;

    struct Plain(fn(&[f64], &mut [f64]) -> f64, usize);

    impl Objective for Plain {
        fn evaluate(&mut self, position: &[f64], _: Option<&[u32]>, gradient: &mut [f64]) -> Result<Evaluation> {
            self.1 += 1;
            let total = (self.0)(position, gradient);
            Ok(Evaluation { total, score: Some(Score { cost: total, accuracy: 0.0 }) })
        }
        fn redraw(&mut self) {}
        fn rows(&self) -> usize {
            1
        }
        fn normalise(&self, _: &mut [f64]) {}
    }

    fn rosenbrock(x: &[f64], gradient: &mut [f64]) -> f64 {
        let valley = x[1] - x[0] * x[0];
        gradient.copy_from_slice(&[-400.0 * x[0] * valley - 2.0 * (1.0 - x[0]), 200.0 * valley]);
        100.0 * valley * valley + (1.0 - x[0]).powi(2)
    }

    fn bowl(x: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.copy_from_slice(&[2.0 * x[0], 8.0 * x[1]]);
        x[0] * x[0] + 4.0 * x[1] * x[1]
    }

    fn run(optimizer: Optimizer, objective: &mut Plain, epochs: usize, rate: f64, momentum: f64) -> [f64; 2] {
        // Without a falling rate, AdaDelta ends by circling the minimum.
        let schedule = if epochs > 1000 { Schedule::Linear } else { Schedule::Constant };
        let steps = Steps { epochs, batch_rows: 1, rate, schedule };
        let vector = FreeVector { size: 2, prototype_entries: 1, metrics: 1, cost_tolerance: None };
        let (mut stepper, mut position) =
            (stepper(optimizer, steps, momentum, vector, Random::new(0, Purpose::Order, 0)), [-1.2, 1.0]);
        (0..epochs)
            .find(|&epoch| matches!(stepper.epoch(objective, &mut position, epoch).unwrap(), Outcome::Converged));
        position
    }

    fn assert_near(position: [f64; 2], expected: [f64; 2], tolerance: f64) {
        assert!(
            position.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
            "{position:?}, not {expected:?}"
        );
    }

    #[test]
    fn lbfgs_solves_rosenbrock_about_as_quickly_as_scipy() {
        // SciPy's L-BFGS-B takes 44 evaluations from this start, and ends within 1e-5.
        let mut objective = Plain(rosenbrock, 0);
        assert_near(run(Optimizer::Lbfgs, &mut objective, 100, 1.0, 0.0), [1.0, 1.0], 1e-4);
        assert!(objective.1 <= 60, "{} evaluations", objective.1);
    }

    #[test]
    fn first_steps_follow_the_published_rules() {
        let step = |optimizer, epochs, rate, momentum| run(optimizer, &mut Plain(bowl, 0), epochs, rate, momentum);
        assert_near(step(Optimizer::Sgd, 2, 0.1, 0.0), [-0.768, 0.04], 1e-12);
        assert_near(step(Optimizer::Sgd, 2, 0.1, 0.5), [-0.648, -0.36], 1e-12);
        assert_near(step(Optimizer::Adam, 1, 0.1, 0.0), [-1.1, 0.9], 1e-8);
        assert_near(step(Optimizer::Adadelta, 1, 1.0, 0.0), [-1.2 + 2e-5f64.sqrt(), 1.0 - 2e-5f64.sqrt()], 1e-7);
        assert_near(step(Optimizer::Waypoint, 1, 1.0, 0.0), [-0.2, -1.0], 1e-12);
    }

    #[test]
    fn every_optimizer_finds_the_bottom_of_a_bowl() {
        for &optimizer in Optimizer::ALL {
            let rate = if matches!(optimizer, Optimizer::Sgd | Optimizer::Adam) { 0.05 } else { 1.0 };
            assert_near(run(optimizer, &mut Plain(bowl, 0), 3000, rate, 0.0), [0.0, 0.0], 1e-2);
        }
    }
}
