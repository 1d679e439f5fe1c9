//! Scores of predictions against labels, with bootstrap intervals.

use ndarray::Array2;

use crate::random::{Purpose, Random};
use crate::threads::Threads;
use crate::{Dataset, Error, Model, Result, listing};

/// A score with its 95 % bootstrap interval.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The score on all the rows.
    pub value: f64,
    /// The 2.5th percentile over resamples of the groups, or of the rows.
    pub low: f64,
    /// The 97.5th.
    pub high: f64,
}

/// How well a model does on labelled rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The model's classes, then any that only the rows have, which always count as errors.
    pub classes: Vec<String>,
    /// Counts, with the true class as the row and the predicted one as the column.
    pub confusion: Array2<usize>,
    /// Rows of gaps only, which get no class and count in no score.
    pub unclassified: usize,
    /// The share of rows that get their own class.
    pub accuracy: Interval,
    /// The mean recall of the classes that have rows.
    pub balanced_accuracy: Interval,
    /// Each class's share of rows that get it, if it has any.
    pub recall: Vec<Option<Interval>>,
    /// The area under the ROC curve; for more than two classes, the mean of each against the rest. It needs rows of two classes.
    pub auc: Option<Interval>,
}

/// Rows in the order of a score, for areas under the ROC curve with any weights.
pub(crate) struct Ranking {
    /// Each row, whether it is positive, and whether the next one's score differs.
    entries: Vec<(u32, bool, bool)>,
}

impl Ranking {
    pub fn new(scores: impl Iterator<Item = (f64, bool)>) -> Self {
        let mut rows: Vec<(usize, (f64, bool))> = scores.enumerate().collect();
        rows.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let entry = |(at, &(row, (score, is_positive))): (usize, &(usize, (f64, bool)))| {
            (row as u32, is_positive, rows.get(at + 1).is_none_or(|next| next.1.0 != score))
        };
        Self { entries: rows.iter().enumerate().map(entry).collect() }
    }

    /// The chance that a positive row outscores a negative one; a tie counts half.
    pub fn auc(&self, weight: impl Fn(usize) -> f64) -> Option<f64> {
        let (mut area, mut below, mut tied) = (0.0, [0.0; 2], [0.0; 2]);
        for &(row, is_positive, ends_tie) in &self.entries {
            let weight = weight(row as usize);
            tied = [tied[0] + if is_positive { 0.0 } else { weight }, tied[1] + if is_positive { weight } else { 0.0 }];
            if ends_tie {
                area += tied[1] * (below[0] + tied[0] / 2.0);
                (below, tied) = ([below[0] + tied[0], below[1] + tied[1]], [0.0; 2]);
            }
        }
        (below[0] * below[1] > 0.0).then(|| area / (below[0] * below[1]))
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The predictions for the rows that got one.
struct Outcomes {
    classes: usize,
    truth: Vec<usize>,
    predicted: Vec<usize>,
    rankings: Vec<Ranking>,
}

impl Outcomes {
    /// Accuracy, balanced accuracy, AUC, and then each class's recall.
    fn scores(&self, weights: &[f64]) -> Vec<Option<f64>> {
        let (mut right, mut all) = (vec![0.0; self.classes], vec![0.0; self.classes]);
        for ((&truth, &predicted), &weight) in self.truth.iter().zip(&self.predicted).zip(weights) {
            all[truth] += weight;
            right[truth] += if truth == predicted { weight } else { 0.0 };
        }
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let recall: Vec<Option<f64>> = right.iter().zip(&all).map(|(&right, &all)| ratio(right, all)).collect();
        let auc = mean(self.rankings.iter().filter_map(|ranking| ranking.auc(|row| weights[row])));
        [&[ratio(right.iter().sum(), all.iter().sum()), mean(recall.iter().flatten().copied()), auc], &recall[..]]
            .concat()
    }
}

impl Model {
    /// Scores the model on labelled rows, each by its weight. The seed fixes the bootstrap.
    pub fn evaluate(&self, data: &Dataset, seed: u64) -> Result<Evaluation> {
        let foreign = data.classes.iter().filter(|class| !self.classes.contains(class));
        let classes: Vec<String> = self.classes.iter().chain(foreign).cloned().collect();
        if classes.len() == self.classes.len() + data.classes.len() || classes.len() > self.classes.len() + 1000 {
            let message = format!(
                "the labels, {}, are not the model's classes, {}",
                listing(&data.classes),
                listing(&self.classes)
            );
            return Err(Error::data(message)
                .with_help("choose the column of the classes with `label`, and spell them as in training"));
        }
        let (labels, assessment) = (data.labels_among(&classes)?, self.assess(data.rows)?);
        let (rows, predicted): (Vec<usize>, Vec<usize>) =
            assessment.classes.iter().enumerate().filter_map(|(row, class)| Some((row, (*class)?))).unzip();
        let truth: Vec<usize> = rows.iter().map(|&row| labels[row] as usize).collect();
        let mut confusion = Array2::zeros((classes.len(), classes.len()));
        truth.iter().zip(&predicted).for_each(|(&truth, &predicted)| confusion[[truth, predicted]] += 1);

        // With two classes, either one's curve has the same area.
        let ranked = if classes.len() == 2 { 1..2 } else { 0..self.classes.len() };
        let ranking = |class: usize| {
            Ranking::new(
                rows.iter().zip(&truth).map(|(&row, &truth)| (assessment.probabilities[[row, class]], truth == class)),
            )
        };
        let outcomes = Outcomes { classes: classes.len(), rankings: ranked.map(ranking).collect(), truth, predicted };
        let weights: Vec<f64> = rows.iter().map(|&row| data.weight(row)).collect();
        let groups: Vec<usize> = rows
            .iter()
            .enumerate()
            .map(|(at, &row)| data.groups.as_ref().map_or(at, |groups| groups[row] as usize))
            .collect();
        let intervals = bootstrap(&outcomes, &weights, &groups, seed, &Threads::new(self.threads));
        let (Some(accuracy), Some(balanced_accuracy)) = (intervals[0], intervals[1]) else {
            return Err(Error::data("no labelled row has a value for any feature"));
        };
        Ok(Evaluation {
            classes,
            confusion,
            unclassified: labels.len() - rows.len(),
            accuracy,
            balanced_accuracy,
            auc: intervals[2],
            recall: intervals[3..].to_vec(),
        })
    }
}

fn bootstrap(
    outcomes: &Outcomes,
    weights: &[f64],
    groups: &[usize],
    seed: u64,
    threads: &Threads,
) -> Vec<Option<Interval>> {
    let count = groups.iter().max().map_or(0, |last| last + 1);
    let resamples = (50_000_000 / (1 + weights.len() * outcomes.rankings.len())).clamp(200, 1000);
    let resampled = threads.map(resamples, |resample| {
        let (mut random, mut times) = (Random::new(seed, Purpose::Bootstrap, resample), vec![0.0; count]);
        (0..count).for_each(|_| times[random.below(count)] += 1.0);
        outcomes.scores(&weights.iter().zip(groups).map(|(weight, &group)| weight * times[group]).collect::<Vec<_>>())
    });
    let interval = |(score, value): (usize, Option<f64>)| {
        let (value, mut values) = (value?, resampled.iter().filter_map(|scores| scores[score]).collect::<Vec<_>>());
        values.sort_by(f64::total_cmp);
        let percentile = |share: f64| values.get((share * values.len() as f64) as usize).copied().unwrap_or(value);
        Some(Interval { value, low: percentile(0.025).min(value), high: percentile(0.975).max(value) })
    };
    outcomes.scores(weights).into_iter().enumerate().map(interval).collect()
}
