//! Applying a calibration to new rows.

use crate::data::Rows;
use crate::model::calibration::{Calibration, Reject, Sets, TrustScore};
use crate::model::{Assessment, Model};
use crate::network::Disturbance;
use crate::support::error::Result;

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
    pub(super) fn trust_scores(
        &self,
        rows: Rows,
        assessment: &Assessment,
        score: TrustScore,
        ensemble: Option<Disturbance>,
    ) -> Result<Vec<f64>> {
        let votes = || self.stability(rows, ensemble.unwrap_or(Disturbance::drop_connect(0.1)));
        Ok(match score {
            TrustScore::Probability => assessment.confidences.clone(),
            TrustScore::Margin => assessment.margins.clone(),
            TrustScore::Stability => votes()?.stability,
            TrustScore::Agreement => votes()?.agreement,
        })
    }

    /// Assesses the rows, and applies the calibration if there is one.
    pub fn judge<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Verdicts> {
        self.judge_rows(rows.into())
    }

    fn judge_rows(&self, rows: Rows) -> Result<Verdicts> {
        let assessment = self.assess(rows)?;
        let uncalibrated = Calibration::default();
        let Calibration { reject, sets, outliers, .. } = self.calibration.as_ref().unwrap_or(&uncalibrated);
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
