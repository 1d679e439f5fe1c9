//! The thresholds that a calibrated model keeps, and their use on new rows.

use serde::{Deserialize, Serialize};

use super::Disturbance;
use crate::choices::choice;
use crate::{Assessment, Model, Result, Rows};

choice! {
    /// A number that is high for a prediction to be trusted.
    TrustScore {
        /// The probability of the predicted class.
        Probability = "probability",
        /// The relative margin to the nearest other class.
        Margin = "margin",
        /// The stability of a disturbed ensemble.
        Stability = "stability",
        /// The share of it that agrees with the prediction.
        Agreement = "agreement",
    }
}

impl TrustScore {
    pub(super) fn needs_ensemble(self) -> bool {
        matches!(self, Self::Stability | Self::Agreement)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reject {
    pub max_error: f64,
    pub score: TrustScore,
    /// A lower score is rejected.
    pub threshold: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ensemble: Option<Disturbance>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sets {
    pub coverage: f64,
    pub per_class: bool,
    /// For each class, the least probability that puts it into the set.
    pub thresholds: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cutoff {
    pub specificity: f64,
    pub positive: String,
    /// A higher probability of the positive class predicts it.
    pub threshold: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Outliers {
    pub rate: f64,
    /// A row is flagged if every prototype is farther than this.
    pub threshold: f64,
}

/// What a model has learned from held-out rows about when to abstain. It displays as one sentence for each promise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    pub(super) rows: usize,
    #[serde(default)]
    pub(super) out_of_fold: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reject: Option<Reject>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sets: Option<Sets>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cutoff: Option<Cutoff>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) outliers: Option<Outliers>,
}

impl Calibration {
    /// The positive class of a calibrated specificity.
    pub fn positive(&self) -> Option<&str> {
        self.cutoff.as_ref().map(|cutoff| cutoff.positive.as_str())
    }

    /// For a model file: the key at fault, and what is wrong with it.
    pub(crate) fn check(&self, classes: &[String]) -> Result<(), (&'static str, &'static str)> {
        let is_sound = |reject: &Reject| {
            reject.ensemble.map_or(!reject.score.needs_ensemble(), |ensemble| ensemble.check().is_ok())
        };
        if !self.reject.as_ref().is_none_or(is_sound) {
            return Err(("reject.ensemble", "is missing or out of range"));
        }
        if self.sets.as_ref().is_some_and(|sets| sets.thresholds.len() != classes.len()) {
            return Err(("sets.thresholds", "needs one entry for each class"));
        }
        if self.cutoff.as_ref().is_some_and(|cutoff| classes.len() != 2 || !classes.contains(&cutoff.positive)) {
            return Err(("cutoff.positive", "must be one of two classes"));
        }
        Ok(())
    }
}

impl std::fmt::Display for Calibration {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let percent = |share: f64| format!("{} %", (share * 1e8).round() / 1e6);
        let how = if self.out_of_fold { " out of fold, so the promises are approximate" } else { "" };
        write!(out, "Calibrated on {} rows{how}. On average, over rows like them:", self.rows)?;
        if let Some(Cutoff { specificity, positive, threshold }) = &self.cutoff {
            write!(
                out,
                "\n  the specificity is at least {}: {positive:?} takes a probability above {threshold:.4}",
                percent(*specificity)
            )?;
        }
        if let Some(Reject { max_error, score, threshold, .. }) = &self.reject {
            write!(
                out,
                "\n  about {} or less of the accepted rows are wrong: a {score} below {threshold:.4} is rejected",
                percent(*max_error)
            )?;
        }
        if let Some(Sets { coverage, per_class, .. }) = &self.sets {
            write!(
                out,
                "\n  at least {} of the sets hold the true class{}",
                percent(*coverage),
                if *per_class { ", for each class" } else { "" }
            )?;
        }
        if let Some(Outliers { rate, threshold }) = &self.outliers {
            write!(
                out,
                "\n  at most {} are flagged as outliers: every prototype is farther than {threshold:.4}",
                percent(*rate)
            )?;
        }
        Ok(())
    }
}

/// An assessment, with whatever the model was calibrated for. A row of gaps only is rejected, and its set holds every class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdicts {
    /// The classes and probabilities.
    pub assessment: Assessment,
    /// Whether the model abstains on each row.
    pub rejected: Option<Vec<bool>>,
    /// The classes that each row may have. A set is empty if no class is likely enough.
    pub sets: Option<Vec<Vec<usize>>>,
    /// Whether each row is far from every prototype.
    pub outliers: Option<Vec<bool>>,
}

impl Model {
    /// The positive class and the probability above which it is predicted, if a specificity was calibrated.
    pub(crate) fn threshold(&self) -> Option<(usize, f64)> {
        let cutoff = self.calibration.as_ref()?.cutoff.as_ref()?;
        Some((usize::from(self.classes[1] == cutoff.positive), cutoff.threshold))
    }

    pub(super) fn trust_scores(
        &self,
        rows: Rows,
        assessment: &Assessment,
        score: TrustScore,
        ensemble: Option<Disturbance>,
    ) -> Result<Vec<f64>> {
        Ok(match (score, ensemble) {
            (TrustScore::Stability, Some(ensemble)) => self.stability(rows, ensemble)?.stability,
            (TrustScore::Agreement, Some(ensemble)) => self.stability(rows, ensemble)?.agreement,
            (TrustScore::Margin, _) => assessment.margins.clone(),
            _ => assessment.confidences.clone(),
        })
    }

    /// Assesses the rows, and applies the calibration if there is one.
    pub fn judge<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Verdicts> {
        let (rows, none) = (rows.into(), Calibration::default());
        let (assessment, Calibration { reject, sets, outliers, .. }) =
            (self.assess(rows)?, self.calibration.as_ref().unwrap_or(&none));
        let rejected = |reject: &Reject| -> Result<Vec<bool>> {
            let scores = self.trust_scores(rows, &assessment, reject.score, reject.ensemble)?;
            Ok(scores
                .iter()
                .zip(&assessment.classes)
                .map(|(&score, class)| class.is_none() || score < reject.threshold)
                .collect())
        };
        let set = |sets: &Sets, row: usize| {
            let is_in = |&class: &usize| {
                assessment.classes[row].is_none() || assessment.probabilities[[row, class]] >= sets.thresholds[class]
            };
            (0..self.classes.len()).filter(is_in).collect()
        };
        Ok(Verdicts {
            rejected: reject.as_ref().map(rejected).transpose()?,
            sets: sets.as_ref().map(|sets| (0..rows.count()).map(|row| set(sets, row)).collect()),
            outliers: outliers
                .as_ref()
                .map(|outliers| assessment.distances.iter().map(|&distance| distance > outliers.threshold).collect()),
            assessment,
        })
    }
}
