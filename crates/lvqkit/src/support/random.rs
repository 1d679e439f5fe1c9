//! Random numbers. The distributions are spelled out here so that no upgrade changes a seed's results.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Each purpose has its own streams, so that one use does not shift another.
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

    /// In [0, 1).
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Standard normal, by Box and Muller.
    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// At most `wanted` of the numbers below `count`, in order.
    pub fn subset(&mut self, count: usize, wanted: usize) -> Vec<usize> {
        if wanted >= count {
            return (0..count).collect();
        }
        // Floyd's method, whose memory does not grow with `count`.
        let mut chosen = std::collections::BTreeSet::new();
        for last in count - wanted..count {
            if !chosen.insert(self.below(last + 1)) {
                chosen.insert(last);
            }
        }
        chosen.into_iter().collect()
    }

    /// A position, with a chance in proportion to its weight; any, if all are 0.
    pub fn weighted(&mut self, weights: &[f64]) -> usize {
        let mut rest = self.uniform() * weights.iter().sum::<f64>();
        let found = weights.iter().position(|weight| {
            rest -= weight;
            rest < 0.0
        });
        found.unwrap_or_else(|| self.below(weights.len()))
    }

    /// Calls `hit` with each position below `count` with probability `p`, in order.
    pub fn each_with(&mut self, p: f64, count: usize, mut hit: impl FnMut(&mut Self, usize)) {
        if p >= 0.1 {
            let threshold = (p * (1u64 << 32) as f64) as u64;
            for position in 0..count {
                if u64::from(self.0.next_u32()) < threshold {
                    hit(self, position);
                }
            }
        } else if p > 0.0 {
            // Rare hits are cheaper to find by the geometric gaps between them.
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
