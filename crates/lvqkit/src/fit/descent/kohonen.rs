//! Kohonen's four rules, which move prototypes one row at a time and need no cost.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::optimizer::{Objective, Outcome, Stepper};
use crate::cost::check_stop;
use crate::fit::plan::{KohonenPlan, Steps};
use crate::network::KohonenRule;
use crate::parameters::Sizes;
use crate::prepare::Samples;
use crate::support::error::Result;
use crate::support::float::{Float, rounded, transposed};
use crate::support::random::Random;

pub(super) struct Kohonen<'a, T> {
    plan: KohonenPlan,
    steps: Steps,
    sizes: &'a Sizes,
    samples: Arc<Samples<'a, T>>,
    /// Each prototype's own rate, for `olvq1`.
    rates: Vec<f64>,
    random: Random,
    stop: Option<&'a AtomicBool>,
}

/// A prototype moves towards the row by this share of the way. A negative rate repels it.
#[derive(Clone, Copy)]
struct Move {
    prototype: usize,
    rate: f64,
}

impl<'a, T: Float> Kohonen<'a, T> {
    pub fn new(
        plan: KohonenPlan,
        steps: Steps,
        sizes: &'a Sizes,
        samples: Arc<Samples<'a, T>>,
        random: Random,
        stop: Option<&'a AtomicBool>,
    ) -> Self {
        Self { plan, steps, sizes, samples, rates: vec![steps.rate; sizes.prototypes()], random, stop }
    }

    /// Lists each row as often as its weight says, in random order. Scaling the rate by a large weight
    /// instead would make a prototype overshoot the row.
    fn order(&mut self) -> Vec<u32> {
        let (mut order, mut due) = (Vec::new(), self.random.uniform());
        for at in 0..self.samples.len() {
            due += self.samples.weight(at).wide();
            order.extend(std::iter::repeat_n(at as u32, due as usize));
            due = due.fract();
        }
        self.random.shuffle(&mut order);
        order
    }

    fn moves(&mut self, distances: &[T], label: usize, rate: f64) -> [Option<Move>; 2] {
        let mut nearest = if distances[1] < distances[0] { [1, 0] } else { [0, 1] };
        for (k, &distance) in distances.iter().enumerate().skip(2) {
            if distance < distances[nearest[1]] {
                nearest = if distance < distances[nearest[0]] { [k, nearest[0]] } else { [nearest[0], k] };
            }
        }
        let signs = nearest.map(|k| if self.sizes.prototype_classes[k] == label { 1.0 } else { -1.0 });
        let move_by = |i: usize, rate: f64| Some(Move { prototype: nearest[i], rate: signs[i] * rate });
        // The window is defined on distances, and these are their squares.
        let least_ratio = ((1.0 - self.plan.window) / (1.0 + self.plan.window)).powi(2);
        let is_near_border =
            signs[0] != signs[1] && distances[nearest[0]].wide() > least_ratio * distances[nearest[1]].wide();
        match self.plan.rule {
            KohonenRule::Lvq1 => [move_by(0, rate), None],
            KohonenRule::Olvq1 => {
                let own = self.rates[nearest[0]];
                self.rates[nearest[0]] = (own / (1.0 + signs[0] * own)).abs().min(self.steps.rate);
                [move_by(0, own), None]
            }
            KohonenRule::Lvq21 | KohonenRule::Lvq3 if is_near_border => [0, 1].map(|i| move_by(i, rate)),
            KohonenRule::Lvq3 if signs == [1.0; 2] => [0, 1].map(|i| move_by(i, self.plan.epsilon * rate)),
            KohonenRule::Lvq21 | KohonenRule::Lvq3 => [None; 2],
        }
    }
}

impl<T: Float> Stepper for Kohonen<'_, T> {
    fn forget_cost(&mut self) {}

    fn epoch(&mut self, _: &mut dyn Objective, position: &mut [f64], epoch: usize) -> Result<Outcome> {
        let (count, n, samples) = (self.sizes.prototypes(), self.sizes.features, self.samples.clone());
        // A copy of the prototypes is kept feature by feature, so that one pass measures them all at once.
        let mut columns = transposed(&rounded::<T>(position), count, n);
        let (order, mut distances) = (self.order(), vec![T::ZERO; count]);
        for (step, at) in order.iter().map(|&at| at as usize).enumerate() {
            check_stop(self.stop)?;
            let row = &*samples.row(at);
            T::vectorize(
                #[inline(always)]
                || {
                    distances.fill(T::ZERO);
                    for (column, &x) in columns.chunks_exact(count).zip(row).filter(|(_, x)| !x.is_gap()) {
                        distances.iter_mut().zip(column).for_each(|(distance, &w)| *distance += (x - w) * (x - w));
                    }
                },
            );
            let rate = self.steps.rate_at(epoch, step as f64 / order.len() as f64);
            let moves = self.moves(&distances, samples.labels[at] as usize, rate);
            for Move { prototype: k, rate } in moves.into_iter().flatten() {
                for (j, (entry, x)) in
                    position[k * n..].iter_mut().zip(row).enumerate().filter(|(_, (_, x))| !x.is_gap())
                {
                    *entry += rate * (x.wide() - *entry);
                    columns[j * count + k] = T::of(*entry);
                }
            }
        }
        Ok(Outcome::Moved(None))
    }
}
