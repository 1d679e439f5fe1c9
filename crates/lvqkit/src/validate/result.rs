//! What cross-validation found.

use ndarray::{Array2, Axis};

use super::evaluation::{Answers, Evaluation, Interval};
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
    /// The lower end of a 95 % bootstrap interval of all predictions together, over the groups or rows.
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
}

impl Fold {
    pub(super) fn new(data: &Dataset, split: &Split, model: &Model) -> Result<Self> {
        let (rows, features) = (split.held_out.clone(), data.positions_of(model.features()));
        let own = model
            .assess(data.subset(&rows, Some(&features)).values.view())
            .map_err(|error| error.map_row(|row| rows[row]))?;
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
        let evaluation =
            Evaluation::of(data, data.classes.clone(), &[Answers { rows: &rows, assessment: &assessment }]).ok();
        Ok(Self {
            repeat: split.repeat,
            fold: split.fold,
            rows,
            assessment,
            evaluation,
            relevances,
            training: model.training.clone(),
            tuning: model.tuning,
        })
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

/// One score over the folds. The interval is widened if need be, so that it holds the mean.
fn spread(
    folds: &[Fold],
    pooled: &Evaluation,
    score: impl Fn(&Evaluation) -> Option<f64>,
    interval: Option<Interval>,
) -> Option<Spread> {
    let (whole, evaluations) = (score(pooled)?, folds.iter().filter_map(|fold| fold.evaluation.as_ref()));
    let are_complete = evaluations.clone().all(|fold| fold.recall.iter().all(Option::is_some));
    let (mean, sd) = mean_and_sd(&evaluations.filter_map(score).collect::<Vec<_>>());
    let mean = if are_complete { mean } else { whole };
    let [low, high] = interval.map_or([whole; 2], |interval| [interval.low, interval.high]);
    Some(Spread { mean, sd, low: low.min(mean), high: high.max(mean) })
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
        let features = folds.iter().map(|fold| fold.relevances.len()).min().unwrap_or(0);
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
            relevances: (0..features)
                .map(|feature| mean_and_sd(&folds.iter().map(|fold| fold.relevances[feature]).collect::<Vec<_>>()))
                .collect(),
            p_value: None,
            how,
            folds,
            pooled,
            seed,
        })
    }

    /// See [`Evaluation::sensitivity_at`].
    pub fn sensitivity_at(&self, class: usize, specificity: f64) -> Option<Spread> {
        let interval = self.pooled.sensitivity_interval(class, specificity, self.seed);
        spread(&self.folds, &self.pooled, |scores| scores.sensitivity_at(class, specificity), interval)
    }

    /// The share of the folds that [selected](crate::Lvq::select) this feature.
    pub fn share_selected(&self, feature: &str) -> f64 {
        let has_it =
            |fold: &&Fold| fold.training.iter().flat_map(|training| &training.selected).any(|name| name == feature);
        self.folds.iter().filter(has_it).count() as f64 / self.folds.len() as f64
    }
}
