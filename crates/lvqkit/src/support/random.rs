//! Random numbers. The distributions are spelled out here so that no upgrade changes a seed's results.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Each purpose has its own streams, so that drawing more numbers for one does not change those of another.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    Prototypes = 1,
    Parameters = 2,
    Order = 3,
    Split = 4,
    Disturbance = 5,
    Bootstrap = 6,
    Sample = 7,
    Shuffle = 8,
}

#[derive(Clone, Debug)]
pub(crate) struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64, purpose: Purpose, stream: usize) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream((purpose as u64) << 56 | stream as u64);
        Self(generator)
    }

    /// A number from 0 up to, but not including, 1.
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    /// A standard normal number, by the method of Box and Muller.
    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// A random choice of `wanted` of the numbers below `count`, in rising order. If there are no more than that, it has them all.
    pub fn subset(&mut self, count: usize, wanted: usize) -> Vec<usize> {
        if wanted >= count {
            return (0..count).collect();
        }
        // This is Floyd's method, whose memory does not grow with `count`.
        let mut chosen = std::collections::BTreeSet::new();
        for last in count - wanted..count {
            if !chosen.insert(self.below(last + 1)) {
                chosen.insert(last);
            }
        }
        chosen.into_iter().collect()
    }

    /// Draws a position with a chance in proportion to its weight. If all the weights are 0, each position is as likely.
    pub fn weighted(&mut self, weights: &[f64]) -> usize {
        let mut rest = self.uniform() * weights.iter().sum::<f64>();
        let found = weights.iter().position(|weight| {
            rest -= weight;
            rest < 0.0
        });
        found.unwrap_or_else(|| self.below(weights.len()))
    }

    /// Picks each position below `count` with probability `p`, and calls `hit` with those that it picks, in rising order.
    pub fn pick_each(&mut self, p: f64, count: usize, mut hit: impl FnMut(&mut Self, usize)) {
        if p >= 0.1 {
            let threshold = (p * (1u64 << 32) as f64) as u64;
            for position in 0..count {
                if u64::from(self.0.next_u32()) < threshold {
                    hit(self, position);
                }
            }
        } else if p > 0.0 {
            // When few positions are picked, it is quicker to draw the distance to the next one, which is geometric.
            let mut position = -1.0;
            loop {
                position += 1.0 + ((1.0 - self.uniform()).ln() / (-p).ln_1p()).floor();
                if position >= count as f64 {
                    break;
                }
                hit(self, position as usize);
            }
        }
    }
}
