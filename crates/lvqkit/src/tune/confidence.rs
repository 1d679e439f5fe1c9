//! The log loss of held-out rows, and the power of their probabilities at which it is least.

use std::collections::BTreeMap;

use lvqkit_kernel::Isa;

use crate::support::float::Float;

/// This is added to each probability in the loss, so that one wild row cannot decide a choice or a temperature.
const LEAST_PROBABILITY: f64 = 1e-4;
/// The power lies between these powers of 2. At the lowest, the probabilities are even to three digits.
const LOWEST_OCTAVE: i32 = -12;
const HIGHEST_OCTAVE: i32 = 1;
/// The power is found to a sixteenth of an octave, which is finer than the rows can tell. On such a grid, it stays the same
/// to the last bit if only the rounding of the fits has changed.
const HALVINGS: i32 = 4;
/// The weight of a prior on the square of the power's logarithm. It matters only if every held-out row is right.
const PRIOR: f64 = 0.25;
/// On labels that are noise, one candidate seldom gains more log likelihood than this over chance.
const LUCK: f64 = 2.5;
/// A lag of less log likelihood than this is none. Without it, noise would decide between models that are right on every row.
const NEGLIGIBLE_LAG: f64 = 0.5;

/// The power that makes the probabilities even.
pub(super) const EVEN: f64 = 1.0 / (1 << -LOWEST_OCTAVE) as f64;

#[derive(Clone, Copy)]
pub(super) struct HeldOutRow {
    pub class: usize,
    pub weight: f64,
    pub group: Option<u32>,
}

/// What one model has said of the rows that it had not seen.
#[derive(Clone)]
pub(super) struct HeldOutScores {
    classes: usize,
    /// How many numbers the model has learned.
    pub numbers: usize,
    /// The logarithm of each row's probabilities, less that of its largest.
    logarithms: Vec<f64>,
    rows: Vec<HeldOutRow>,
}

impl HeldOutScores {
    pub fn new(classes: usize, numbers: usize) -> Self {
        Self { classes, numbers, logarithms: Vec::new(), rows: Vec::new() }
    }

    pub fn add_row(&mut self, probabilities: impl Iterator<Item = f64> + Clone, row: HeldOutRow) {
        let largest = probabilities.clone().fold(0.0, f64::max);
        self.logarithms.extend(probabilities.map(|probability| (probability / largest).max(f64::MIN_POSITIVE).ln()));
        self.rows.push(row);
    }

    fn errors(&self) -> impl Iterator<Item = f64> {
        let rows = self.logarithms.chunks(self.classes).zip(&self.rows);
        rows.map(|(logarithms, row)| if logarithms[row.class] < 0.0 { row.weight } else { 0.0 })
    }

    /// Appends the weighted loss of each row, with its probabilities raised to this power.
    fn add_losses(&self, power: f64, losses: &mut Vec<f64>) {
        let mut terms = self.logarithms.clone();
        Isa::best().vectorize(
            #[inline(always)]
            || terms.iter_mut().for_each(|term| *term = (power * *term).quick_exp()),
        );
        let loss = |(terms, row): (&[f64], &HeldOutRow)| {
            -row.weight * (terms[row.class] / terms.iter().sum::<f64>() + LEAST_PROBABILITY).ln()
        };
        losses.extend(terms.chunks(self.classes).zip(&self.rows).map(loss));
    }
}

/// By how many standard errors the first sum is larger, or else 0. The two are compared row by row, so that the
/// difficulty of the rows themselves cancels out.
fn lag(own: &[f64], others: &[f64]) -> f64 {
    let differences = || own.iter().zip(others).map(|(own, other)| own - other);
    let total: f64 = differences().sum();
    let squares = differences().map(|difference| (difference - total / own.len() as f64).powi(2));
    if total > NEGLIGIBLE_LAG { total / squares.sum::<f64>().sqrt() } else { 0.0 }
}

/// How many times more a sum of the rows' gains varies by luck than it would for as many separate rows of one weight.
/// It is above 1 if a few rows have most of the weight, or if the rows of a group gain and lose together.
fn design_effect(rows: &[HeldOutRow], gains: &[f64]) -> f64 {
    let mean = gains.iter().sum::<f64>() / rows.iter().map(|row| row.weight).sum::<f64>();
    let (mut of_groups, mut variance, mut plain_variance) = (BTreeMap::new(), 0.0, 0.0);
    for (row, gain) in rows.iter().zip(gains).filter(|(row, _)| row.weight > 0.0) {
        let deviation = gain - row.weight * mean;
        plain_variance += deviation * deviation / row.weight;
        match row.group {
            Some(group) => *of_groups.entry(group).or_insert(0.0) += deviation,
            None => variance += deviation * deviation,
        }
    }
    variance += of_groups.values().map(|deviation: &f64| deviation * deviation).sum::<f64>();
    // Where no row differs from the mean, this is 0 / 0, and `max` then gives 1.
    (variance / plain_variance).max(1.0)
}

/// How a candidate has done on some folds, at the power that suits it best.
pub(super) struct Standing {
    /// How many numbers the model of the first fold has learned.
    pub numbers: usize,
    power: f64,
    /// The weighted loss of each row.
    losses: Vec<f64>,
    /// The weight of each row that got a wrong class, and 0 for the others.
    errors: Vec<f64>,
    /// By how much the sum of the losses is less than that of even probabilities, in terms of separate rows.
    gain: f64,
}

impl Standing {
    pub fn of(folds: &[&HeldOutScores]) -> Self {
        let losses_at = |power: f64| {
            let mut losses = Vec::new();
            folds.iter().for_each(|fold| fold.add_losses(power, &mut losses));
            losses
        };
        let judged = |octave: f64| {
            (octave, losses_at(octave.exp2()).iter().sum::<f64>() + PRIOR * (octave * std::f64::consts::LN_2).powi(2))
        };
        let better = |a: (f64, f64), b: (f64, f64)| if b.1 < a.1 { b } else { a };
        let coarse =
            (LOWEST_OCTAVE..=HIGHEST_OCTAVE).map(|octave| judged(octave.into())).fold((0.0, f64::INFINITY), better);
        let (octave, _) = (1..=HALVINGS).fold(coarse, |best, halving| {
            [-1.0, 1.0].map(|side| judged(best.0 + side * 0.5f64.powi(halving))).into_iter().fold(best, better)
        });
        let power = octave.exp2();
        let losses = losses_at(power);
        let gains: Vec<f64> = losses_at(0.0).iter().zip(&losses).map(|(of_chance, loss)| of_chance - loss).collect();
        let rows: Vec<HeldOutRow> = folds.iter().flat_map(|fold| fold.rows.iter().copied()).collect();
        let gain = gains.iter().sum::<f64>() / design_effect(&rows, &gains);
        let errors = folds.iter().flat_map(|fold| fold.errors()).collect();
        Self { numbers: folds[0].numbers, power, gain, losses, errors }
    }

    pub fn loss(&self) -> f64 {
        self.losses.iter().sum()
    }

    pub fn rows(&self) -> usize {
        self.losses.len()
    }

    /// How far its log loss is behind the other's, in standard errors.
    pub fn lag(&self, other: &Self) -> f64 {
        lag(&self.losses, &other.losses)
    }

    /// The same for its accuracy.
    pub fn lag_in_accuracy(&self, other: &Self) -> f64 {
        lag(&self.errors, &other.errors)
    }

    /// The power for a model of all the rows, where those of the folds were trained on this share of them, and it was
    /// the best of this many candidates.
    pub fn power_for_all_rows(&self, trained_share: f64, candidates: usize) -> f64 {
        // A gain that luck could explain earns no confidence, and one of several times that earns nearly all of it.
        let luck = LUCK + (candidates as f64).ln() / 2.0;
        let earned = 1.0 - (luck / self.gain.max(luck)).powi(2);
        // The power is about signal / (signal + noise), and the noise falls as the rows grow.
        let power = if self.power < 1.0 { 1.0 / (1.0 + trained_share * (1.0 / self.power - 1.0)) } else { self.power };
        let steps = 2f64.powi(HALVINGS);
        ((steps * (power * earned).max(EVEN).log2()).round() / steps).exp2()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows that were all given this confidence, and of which this many in a thousand are right.
    fn standing(confidence: f64, right: usize) -> Standing {
        let mut scores = HeldOutScores::new(2, 0);
        for row in 0..1000 {
            let row = HeldOutRow { class: usize::from(row >= right), weight: 1.0, group: None };
            scores.add_row([confidence, 1.0 - confidence].into_iter(), row);
        }
        Standing::of(&[&scores])
    }

    #[test]
    fn the_power_brings_the_confidence_to_the_accuracy() {
        // Odds of 81 to 1 become those of 9 to 1 by a square root, and 3 to 1 by a fourth root.
        assert_eq!(standing(81.0 / 82.0, 900).power, 0.5);
        assert_eq!(standing(81.0 / 82.0, 750).power, 0.25);
        assert_eq!(standing(81.0 / 82.0, 900).power_for_all_rows(1.0, 1), 0.5);
    }

    #[test]
    fn a_lead_over_chance_that_is_within_luck_earns_no_confidence() {
        assert_eq!(standing(0.99, 515).power_for_all_rows(1.0, 1), 0.5f64.powi(12));
    }

    #[test]
    fn the_design_effect_is_the_size_of_a_group_of_copies_and_kishs_for_weights() {
        let row = |weight, group| HeldOutRow { class: 0, weight, group };
        let copies: Vec<_> = (0..8).map(|at| row(1.0, Some(at / 4))).collect();
        assert_eq!(design_effect(&copies, &[1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0, -1.0]), 4.0);
        // The sum of the squared weights is 5, and that of the weights is 4.
        let uneven = [1.5, 1.5, 0.5, 0.5].map(|weight| row(weight, None));
        assert_eq!(design_effect(&uneven, &[1.5, -1.5, 0.5, -0.5]), 1.25);
    }
}
