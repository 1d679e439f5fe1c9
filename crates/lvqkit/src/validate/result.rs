//! What cross-validation found.

use ndarray::{Array2, Axis};

use super::comparison::Compared;
use super::evaluation::{Answers, Evaluation, Interval};
use super::plane::FoldPlane;
use super::settings::Validate;
use crate::data::Dataset;
use crate::data::folds::Split;
use crate::model::{Assessment, Model, Training, Tuning};
use crate::support::error::{Error, Result};

/// A score over the folds.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The mean over the folds. If a fold lacks a class, as under leave-one-out, it is the score of all predictions together.
    pub mean: f64,
    /// The standard deviation over the folds that have the score.
    pub sd: f64,
    /// The lower end of a 95 % [interval](Interval) of all predictions together, over the groups or rows.
    pub low: f64,
    /// The upper end of that interval.
    pub high: f64,
}

/// One split, and the model that did not see its rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fold {
    /// The repeat that it belongs to, counted from 0.
    pub repeat: usize,
    /// Its position within that repeat, counted from 0.
    pub fold: usize,
    /// The rows that were held out.
    pub rows: Vec<usize>,
    /// The model's answers for those rows. They refer to all the table's classes, also those that the model lacked.
    pub assessment: Assessment,
    /// The scores on those rows, or `None` if no row got a class.
    pub evaluation: Option<Evaluation>,
    /// The mean relevance of each of the table's features over the model's metrics. It is empty if the model learns no relevances.
    pub relevances: Vec<f64>,
    /// How the fit went, and what it selected.
    pub training: Option<Training>,
    /// What tuning chose in this fold.
    pub tuning: Option<Tuning>,
    pub(super) plane: Option<FoldPlane>,
}

impl Fold {
    pub(super) fn new(data: &Dataset, split: &Split, model: &Model) -> Result<Self> {
        let (rows, features) = (split.held_out.clone(), data.positions_of(model.features()));
        let copy = data.copy(&rows, &features)?;
        let own = model.assess(copy.rows()).map_err(|error| error.map_row(|row| rows[row]))?;
        copy.rows().check_readable()?;
        // A fold's training rows may lack a rare class, so the model's classes are mapped to the table's.
        let table_classes: Vec<Option<usize>> =
            model.classes.iter().map(|class| data.classes.iter().position(|known| known == class)).collect();
        if table_classes.contains(&None) {
            return Err(Error::setting("the starting model of `init` has a class that these rows lack"));
        }
        let mut probabilities = Array2::zeros((rows.len(), data.classes.len()));
        table_classes
            .iter()
            .flatten()
            .zip(own.probabilities.columns())
            .for_each(|(&class, column)| probabilities.column_mut(class).assign(&column));
        let assessment = Assessment {
            classes: own.classes.iter().map(|class| class.and_then(|class| table_classes[class])).collect(),
            probabilities,
            ..own
        };

        let mut relevances = Vec::new();
        if let Some(means) = model.relevances().mean_axis(Axis(0)) {
            relevances.resize(data.rows.width(), 0.0);
            features.iter().zip(means).for_each(|(&feature, mean)| relevances[feature] = mean);
        }
        Ok(Self {
            relevances,
            training: model.training.clone(),
            tuning: model.tuning,
            ..Self::of_answers(data, split, assessment)
        })
    }

    /// A fold with nothing but some classifier's answers, and their scores.
    pub(super) fn of_answers(data: &Dataset, split: &Split, assessment: Assessment) -> Self {
        let Split { repeat, fold, held_out: rows } = split.clone();
        let evaluation =
            Evaluation::of(data, data.classes.clone(), &[Answers { rows: &rows, assessment: &assessment }]).ok();
        Self {
            repeat,
            fold,
            rows,
            assessment,
            evaluation,
            relevances: Vec::new(),
            training: None,
            tuning: None,
            plane: None,
        }
    }
}

/// Scores the predictions of all the folds together.
pub(super) fn pooled(data: &Dataset, folds: &[Fold]) -> Result<Evaluation> {
    Evaluation::of(
        data,
        data.classes.clone(),
        &folds.iter().map(|fold| Answers { rows: &fold.rows, assessment: &fold.assessment }).collect::<Vec<_>>(),
    )
}

/// The mean and the sample standard deviation.
fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len().max(1) as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64).sqrt())
}

/// The mean and the standard deviation of each feature's relevance.
pub(super) fn mean_relevances(folds: &[Fold]) -> Vec<(f64, f64)> {
    let features = folds.iter().map(|fold| fold.relevances.len()).min().unwrap_or(0);
    (0..features).map(|j| mean_and_sd(&folds.iter().map(|fold| fold.relevances[j]).collect::<Vec<_>>())).collect()
}

/// One score over the folds. The interval is widened if need be, so that it holds the mean.
fn spread(
    folds: &[Fold],
    pooled: &Evaluation,
    score: impl Fn(&Evaluation) -> Option<f64>,
    interval: Option<Interval>,
) -> Option<Spread> {
    let (whole, evaluations) = (score(pooled)?, folds.iter().filter_map(|fold| fold.evaluation.as_ref()));
    let are_complete = !folds.is_empty() && evaluations.clone().all(|fold| fold.recall.iter().all(Option::is_some));
    let (mean, sd) = mean_and_sd(&evaluations.filter_map(score).collect::<Vec<_>>());
    let mean = if are_complete { mean } else { whole };
    let [low, high] = interval.map_or([whole; 2], |interval| [interval.low, interval.high]);
    Some(Spread { mean, sd, low: low.min(mean), high: high.max(mean) })
}

/// The same, with the score of all the predictions together as its mean.
fn pooled_spread(
    folds: &[Fold],
    pooled: &Evaluation,
    score: impl Fn(&Evaluation) -> Option<f64>,
    interval: Option<Interval>,
) -> Option<Spread> {
    Some(Spread { sd: spread(folds, pooled, &score, None)?.sd, ..spread(&[], pooled, &score, interval)? })
}

/// See [`Spread::mean`].
pub(super) fn mean_over_folds(
    folds: &[Fold],
    pooled: &Evaluation,
    score: fn(&Evaluation) -> Option<f64>,
) -> Option<f64> {
    spread(folds, pooled, score, None).map(|spread| spread.mean)
}

/// The outcome of [`Lvq::validate`](crate::Lvq::validate).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// How the rows were split.
    pub how: Validate,
    /// Every fold of every repeat.
    pub folds: Vec<Fold>,
    /// All out-of-fold predictions together, with the classes, the confusion and the ROC curves.
    pub pooled: Evaluation,
    /// The accuracy.
    pub accuracy: Spread,
    /// The mean recall of the classes.
    pub balanced_accuracy: Spread,
    /// The area under the ROC curve.
    pub auc: Option<Spread>,
    /// The [log loss](Evaluation::log_loss).
    pub log_loss: Spread,
    /// The [Brier score](Evaluation::brier).
    pub brier: Spread,
    /// Each class's recall.
    pub recall: Vec<Option<Spread>>,
    /// Each class's [predictive value](Evaluation::predictive_value). Its mean is that of all predictions together.
    pub predictive_value: Vec<Option<Spread>>,
    /// The other classifiers, if a [comparison](Validate::compare) was asked for.
    pub compared: Vec<Compared>,
    /// The mean and standard deviation of each feature's relevance over the folds. It is empty if the model learns no relevances.
    pub relevances: Vec<(f64, f64)>,
    /// The chance of a balanced accuracy this high if the labels meant nothing.
    pub p_value: Option<f64>,
    seed: u64,
}

impl Validation {
    pub(super) fn new(data: &Dataset, how: Validate, folds: Vec<Fold>, seed: u64) -> Result<Self> {
        let pooled = pooled(data, &folds)?;
        let (intervals, nothing) = (pooled.intervals(seed), Spread { mean: 0.0, sd: 0.0, low: 0.0, high: 0.0 });
        // A fold may predict a class once or never, so a mean over the folds would say little.
        let predictive_value = |(class, &interval): (usize, &Option<Interval>)| {
            pooled_spread(&folds, &pooled, |scores| scores.predictive_value[class], interval)
        };
        Ok(Self {
            accuracy: spread(&folds, &pooled, |scores| Some(scores.accuracy), intervals.accuracy).unwrap_or(nothing),
            balanced_accuracy: spread(
                &folds,
                &pooled,
                |scores| Some(scores.balanced_accuracy),
                intervals.balanced_accuracy,
            )
            .unwrap_or(nothing),
            auc: spread(&folds, &pooled, |scores| scores.auc, intervals.auc),
            log_loss: spread(&folds, &pooled, |scores| Some(scores.log_loss), intervals.log_loss).unwrap_or(nothing),
            brier: spread(&folds, &pooled, |scores| Some(scores.brier), intervals.brier).unwrap_or(nothing),
            recall: intervals
                .recall
                .iter()
                .enumerate()
                .map(|(class, &interval)| spread(&folds, &pooled, |scores| scores.recall[class], interval))
                .collect(),
            predictive_value: intervals.predictive_value.iter().enumerate().map(predictive_value).collect(),
            compared: Vec::new(),
            relevances: mean_relevances(&folds),
            p_value: None,
            how,
            folds,
            pooled,
            seed,
        })
    }

    /// See [`Evaluation::sensitivity_at`]. If a fold has too few negative rows to allow two false positives, the mean is
    /// the sensitivity of all predictions together.
    pub fn sensitivity_at(&self, class: usize, specificity: f64) -> Option<Spread> {
        let interval = self.pooled.sensitivity_interval(class, specificity, self.seed);
        let score = |scores: &Evaluation| scores.sensitivity_at(class, specificity);
        // Such a fold would be read at a far higher specificity than the one that was asked for.
        let is_coarse = |scores: &Evaluation| {
            (scores.confusion.sum() - scores.confusion.row(class).sum()) as f64 * (1.0 - specificity) < 2.0 - 1e-9
        };
        if self.folds.iter().filter_map(|fold| fold.evaluation.as_ref()).any(is_coarse) {
            return pooled_spread(&self.folds, &self.pooled, score, interval);
        }
        spread(&self.folds, &self.pooled, score, interval)
    }

    /// Whether the model does better than chance could explain. With 19 or more permutations that is a p-value of at most
    /// 0.05, and otherwise it is as [`Evaluation::beats_chance`] says.
    pub fn beats_chance(&self) -> bool {
        self.p_value.filter(|_| self.how.permutations >= 19).map_or_else(|| self.pooled.beats_chance(), |p| p <= 0.05)
    }

    /// The confusion of one repeat on average, so that each row counts once. The counts of a class are rounded
    /// in such a way that they still sum to its rows.
    pub fn confusion_per_repeat(&self) -> Array2<usize> {
        let (mut counts, repeats) = (self.pooled.confusion.clone(), self.how.repeats);
        for mut of_class in counts.rows_mut() {
            let mut order: Vec<usize> = (0..of_class.len()).collect();
            order.sort_by_key(|&at| std::cmp::Reverse(of_class[at] % repeats));
            let wanted = (of_class.sum() + repeats / 2) / repeats;
            of_class /= repeats;
            order[..wanted - of_class.sum()].iter().for_each(|&at| of_class[at] += 1);
        }
        counts
    }

    /// The share of the folds that [selected](crate::Lvq::select) this feature.
    pub fn share_selected(&self, feature: &str) -> f64 {
        let has_it =
            |fold: &&Fold| fold.training.iter().flat_map(|training| &training.selected).any(|name| name == feature);
        self.folds.iter().filter(has_it).count() as f64 / self.folds.len() as f64
    }
}
