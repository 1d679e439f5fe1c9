//! Scores of predictions against labels, with bootstrap intervals.

use ndarray::Array2;

use crate::data::Dataset;
use crate::fit::no_usable_row;
use crate::model::{Assessment, Model};
use crate::support::error::{Error, Result, listing};
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;

/// A 95 % bootstrap interval.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The 2.5th percentile over resamples of the groups, or of the rows.
    pub low: f64,
    /// The 97.5th.
    pub high: f64,
}

/// The interval of each score of an [`Evaluation`] that has a value.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Intervals {
    /// Of the accuracy.
    pub accuracy: Option<Interval>,
    /// Of the balanced accuracy.
    pub balanced_accuracy: Option<Interval>,
    /// Of the area under the ROC curve.
    pub auc: Option<Interval>,
    /// Of each class's recall.
    pub recall: Vec<Option<Interval>>,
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
    pub accuracy: f64,
    /// The mean recall of the classes that have rows.
    pub balanced_accuracy: f64,
    /// Each class's share of rows that get it, if it has any.
    pub recall: Vec<Option<f64>>,
    /// The area under the ROC curve; for more than two classes, the mean of each against the rest.
    /// It needs rows of two classes.
    pub auc: Option<f64>,
    outcomes: Outcomes,
}

/// Rows in the order of a score, for areas under the ROC curve with any weights.
#[derive(Clone, Debug)]
pub(crate) struct Ranking {
    entries: Vec<Ranked>,
}

#[derive(Clone, Copy, Debug)]
struct Ranked {
    row: u32,
    is_positive: bool,
    /// Whether the next row has a higher score.
    ends_tie: bool,
}

impl Ranking {
    pub fn new(scores: impl Iterator<Item = (f64, bool)>) -> Self {
        let mut rows: Vec<(usize, (f64, bool))> = scores.enumerate().collect();
        rows.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let entry = |(at, &(row, (score, is_positive))): (usize, &(usize, (f64, bool)))| Ranked {
            row: row as u32,
            is_positive,
            ends_tie: rows.get(at + 1).is_none_or(|next| next.1.0 != score),
        };
        Self { entries: rows.iter().enumerate().map(entry).collect() }
    }

    /// The false and true positive rates as the threshold falls, from (0, 0) to (1, 1).
    fn curve(&self, weights: &[f64]) -> Option<Vec<[f64; 2]>> {
        let (mut points, mut sums) = (Vec::new(), [0.0; 2]);
        for &Ranked { row, is_positive, ends_tie } in self.entries.iter().rev() {
            points.extend(ends_tie.then_some(sums));
            sums[usize::from(is_positive)] += weights[row as usize];
        }
        (sums[0] * sums[1] > 0.0)
            .then(|| points.into_iter().chain([sums]).map(|point| [point[0] / sums[0], point[1] / sums[1]]).collect())
    }

    fn sensitivity_at(&self, specificity: f64, weights: &[f64]) -> Option<f64> {
        Some(self.curve(weights)?.iter().rfind(|point| point[0] <= 1.0 - specificity + 1e-12)?[1])
    }

    /// The chance that a positive row outscores a negative one; a tie counts half.
    pub fn auc(&self, weight: impl Fn(usize) -> f64) -> Option<f64> {
        let (mut area, mut below, mut tied) = (0.0, [0.0; 2], [0.0; 2]);
        for &Ranked { row, is_positive, ends_tie } in &self.entries {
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
#[derive(Clone, Debug)]
struct Outcomes {
    weights: Vec<f64>,
    groups: Vec<usize>,
    threads: usize,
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
        // With two classes, either one's curve has the same area.
        let auc = mean(
            self.rankings
                .iter()
                .skip(usize::from(self.classes == 2 && self.rankings.len() == 2))
                .filter_map(|ranking| ranking.auc(|row| weights[row])),
        );
        [&[ratio(right.iter().sum(), all.iter().sum()), mean(recall.iter().flatten().copied()), auc], &recall[..]]
            .concat()
    }
}

impl Model {
    /// Scores the model on labelled rows, each by its weight.
    pub fn evaluate(&self, data: &Dataset) -> Result<Evaluation> {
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
        let rows: Vec<usize> = (0..data.labels.len()).collect();
        let mut evaluation =
            Evaluation::of(data, classes, &[Answers { rows: &rows, assessment: &self.assess(data.rows)? }])?;
        evaluation.outcomes.threads = self.threads;
        Ok(evaluation)
    }
}

/// What a model has said of some rows of a table.
pub(super) struct Answers<'a> {
    pub rows: &'a [usize],
    pub assessment: &'a Assessment,
}

impl Evaluation {
    /// A row may be in several of the parts, as it is under repeated folds.
    pub(super) fn of(data: &Dataset, classes: Vec<String>, parts: &[Answers]) -> Result<Self> {
        let labels = data.labels_among(&classes)?;
        let answers = || {
            parts.iter().flat_map(|part| {
                part.rows.iter().zip(&part.assessment.classes).zip(part.assessment.probabilities.rows())
            })
        };
        let classed = || answers().filter_map(|((&row, class), probabilities)| Some((row, (*class)?, probabilities)));
        let (truth, predicted): (Vec<usize>, Vec<usize>) =
            classed().map(|(row, class, _)| (labels[row] as usize, class)).unzip();
        let mut confusion = Array2::zeros((classes.len(), classes.len()));
        truth.iter().zip(&predicted).for_each(|(&truth, &predicted)| confusion[[truth, predicted]] += 1);

        let ranking = |class: usize| {
            Ranking::new(classed().map(|(row, _, probabilities)| (probabilities[class], labels[row] as usize == class)))
        };
        let unclassified = answers().count() - truth.len();
        let outcomes = Outcomes {
            classes: classes.len(),
            rankings: (0..parts.first().map_or(0, |part| part.assessment.probabilities.ncols())).map(ranking).collect(),
            weights: classed().map(|(row, ..)| data.weight(row)).collect(),
            groups: classed()
                .map(|(row, ..)| data.groups.as_ref().map_or(row, |groups| groups[row] as usize))
                .collect(),
            threads: 1,
            truth,
            predicted,
        };
        let scores = outcomes.scores(&outcomes.weights);
        let [Some(accuracy), Some(balanced_accuracy), auc, ref recall @ ..] = scores[..] else {
            return Err(no_usable_row());
        };

        Ok(Evaluation {
            classes,
            confusion,
            unclassified,
            accuracy,
            balanced_accuracy,
            auc,
            recall: recall.to_vec(),
            outcomes,
        })
    }

    /// One class's ROC curve against the rest: the false and true positive rates as its threshold falls.
    pub fn roc(&self, class: usize) -> Option<Vec<[f64; 2]>> {
        self.outcomes.rankings.get(class)?.curve(&self.outcomes.weights)
    }

    /// The highest sensitivity to a class on its ROC curve at which the specificity is at least this.
    pub fn sensitivity_at(&self, class: usize, specificity: f64) -> Option<f64> {
        self.outcomes.rankings.get(class)?.sensitivity_at(specificity, &self.outcomes.weights)
    }

    /// The interval of [`sensitivity_at`](Self::sensitivity_at).
    pub fn sensitivity_interval(&self, class: usize, specificity: f64, seed: u64) -> Option<Interval> {
        let ranking = self.outcomes.rankings.get(class)?;
        self.bootstrap(seed, 1, |weights| vec![ranking.sensitivity_at(specificity, weights)])[0]
    }

    /// Resamples the groups, or the rows, 1,000 times; for large tables fewer, but at least 200.
    pub fn intervals(&self, seed: u64) -> Intervals {
        let found = self.bootstrap(seed, 3 + self.classes.len(), |weights| self.outcomes.scores(weights));
        Intervals { accuracy: found[0], balanced_accuracy: found[1], auc: found[2], recall: found[3..].to_vec() }
    }

    fn bootstrap(
        &self,
        seed: u64,
        count: usize,
        scores: impl Fn(&[f64]) -> Vec<Option<f64>> + Sync,
    ) -> Vec<Option<Interval>> {
        let Outcomes { weights, groups, rankings, threads, .. } = &self.outcomes;
        let units = groups.iter().max().map_or(0, |last| last + 1);
        let resamples = (50_000_000 / (1 + weights.len() * rankings.len())).clamp(200, 1000);
        let resampled = Threads::new(*threads).map(resamples, |resample| {
            let (mut random, mut times) = (Random::new(seed, Purpose::Bootstrap, resample), vec![0.0; units]);
            (0..units).for_each(|_| times[random.below(units)] += 1.0);
            scores(&weights.iter().zip(groups).map(|(weight, &group)| weight * times[group]).collect::<Vec<_>>())
        });
        let interval = |score: usize| {
            let mut values: Vec<f64> = resampled.iter().filter_map(|scores| scores[score]).collect();
            values.sort_by(f64::total_cmp);
            let percentile = |share: f64| values.get((share * values.len() as f64) as usize).copied();
            Some(Interval { low: percentile(0.025)?, high: percentile(0.975)? })
        };
        (0..count).map(interval).collect()
    }
}
