//! Kohonen's four rules, which move prototypes one row at a time and need no cost.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::Plan;
use super::optimizer::{Objective, Outcome, Stepper};
use super::plan::Pace;
use crate::cost::{Request, Samples};
use crate::float::{Float, narrow, transposed};
use crate::network::Network;
use crate::random::{Purpose, Random};
use crate::{ModelKind, Result};

pub(super) struct Kohonen<'a, T> {
    network: &'a Network,
    samples: Arc<Samples<T>>,
    pace: Pace,
    /// The least ratio of squared distances inside the window.
    window_ratio: f64,
    epsilon: f64,
    /// Each prototype's own rate, for `olvq1`.
    rates: Vec<f64>,
    random: Random,
    stop: Option<&'a AtomicBool>,
}

impl<'a, T: Float> Kohonen<'a, T> {
    pub fn new(
        plan: &Plan,
        network: &'a Network,
        samples: Arc<Samples<T>>,
        pace: Pace,
        stop: Option<&'a AtomicBool>,
    ) -> Self {
        let window = plan.given.window.unwrap_or(0.3);
        Self {
            network,
            samples,
            pace,
            window_ratio: ((1.0 - window) / (1.0 + window)).powi(2),
            epsilon: plan.given.epsilon.unwrap_or(0.1),
            rates: vec![pace.rate; network.prototypes()],
            random: Random::new(plan.seed, Purpose::Order, 0),
            stop,
        }
    }

    /// Each row as often as its weight says, in random order. Scaling the rate by a large weight would overshoot the row.
    fn order(&mut self) -> Vec<usize> {
        let (mut order, mut due) = (Vec::new(), self.random.uniform());
        for (at, weight) in self.samples.weights.iter().enumerate() {
            due += weight.wide();
            order.extend(std::iter::repeat_n(at, due as usize));
            due = due.fract();
        }
        self.random.shuffle(&mut order);
        order
    }

    /// The prototypes to move, each with its rate; a negative one repels.
    fn moves(&mut self, distances: &[T], label: usize, rate: f64) -> [Option<(usize, f64)>; 2] {
        let mut nearest = if distances[1] < distances[0] { [1, 0] } else { [0, 1] };
        for (k, &distance) in distances.iter().enumerate().skip(2) {
            if distance < distances[nearest[1]] {
                nearest = if distance < distances[nearest[0]] { [k, nearest[0]] } else { [nearest[0], k] };
            }
        }
        let signs = nearest.map(|k| if self.network.prototype_classes[k] == label { 1.0 } else { -1.0 });
        let is_in_window = distances[nearest[0]].wide() > self.window_ratio * distances[nearest[1]].wide();
        match self.network.kind {
            ModelKind::Lvq1 => [Some((nearest[0], signs[0] * rate)), None],
            ModelKind::Olvq1 => {
                let own = self.rates[nearest[0]];
                self.rates[nearest[0]] = (own / (1.0 + signs[0] * own)).abs().min(self.pace.rate);
                [Some((nearest[0], signs[0] * own)), None]
            }
            _ if signs[0] != signs[1] && is_in_window => [0, 1].map(|i| Some((nearest[i], signs[i] * rate))),
            ModelKind::Lvq3 if signs == [1.0; 2] => nearest.map(|k| Some((k, self.epsilon * rate))),
            _ => [None; 2],
        }
    }
}

impl<T: Float> Stepper for Kohonen<'_, T> {
    fn epoch(&mut self, _: &mut dyn Objective, position: &mut [f64], epoch: usize) -> Result<Outcome> {
        let (count, n, samples) = (self.network.prototypes(), self.network.features, self.samples.clone());
        // Feature by feature, so that one pass measures all prototypes at once.
        let mut columns = transposed(&narrow::<T>(position), [count, n]);
        let (order, mut distances) = (self.order(), vec![T::ZERO; count]);
        for (step, &at) in order.iter().enumerate() {
            Request { stop: self.stop, ..Request::default() }.check_stop()?;
            let row = samples.row(at);
            T::vectorize(
                #[inline(always)]
                || {
                    distances.fill(T::ZERO);
                    for (column, &x) in columns.chunks_exact(count).zip(row).filter(|(_, x)| !x.is_gap()) {
                        distances.iter_mut().zip(column).for_each(|(distance, &w)| *distance += (x - w) * (x - w));
                    }
                },
            );
            let rate = self.pace.rate
                * self
                    .pace
                    .schedule
                    .factor((epoch as f64 + step as f64 / order.len() as f64) / self.pace.epochs as f64);
            for (k, rate) in self.moves(&distances, samples.labels[at] as usize, rate).into_iter().flatten() {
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
