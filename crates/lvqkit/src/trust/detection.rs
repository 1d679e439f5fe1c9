//! How well a score finds the errors.

use crate::validate::Ranking;

/// How well low values of a score point to the wrong predictions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ErrorDetection {
    /// The chance that a right row outscores a wrong one. It needs rows of both kinds.
    pub auroc: Option<f64>,
    /// For each value of the score, falling: the value, the rows that reach it, and the errors among them.
    steps: Vec<(f64, usize, usize)>,
}

impl ErrorDetection {
    /// From each row's score and whether its prediction was right.
    pub fn new(rows: impl IntoIterator<Item = (f64, bool)>) -> Self {
        let mut rows: Vec<(f64, bool)> = rows.into_iter().collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut accepted, mut errors) = (0, 0);
        let step = |tied: &[(f64, bool)]| {
            accepted += tied.len();
            errors += tied.iter().filter(|(_, is_right)| !is_right).count();
            (tied[0].0, accepted, errors)
        };
        Self {
            steps: rows.chunk_by(|a, b| a.0 == b.0).map(step).collect(),
            auroc: Ranking::new(rows.iter().copied()).auc(|_| 1.0),
        }
    }

    /// The accuracy on this share of the rows, taking the highest scores first. Rows that tie at the cut count in proportion.
    pub fn accuracy_at(&self, coverage: f64) -> Option<f64> {
        let wanted = coverage.min(1.0) * self.steps.last()?.1 as f64;
        let at = self.steps.partition_point(|step| (step.1 as f64) < wanted);
        let ((_, rows, errors), (_, rows_before, errors_before)) =
            (self.steps[at], at.checked_sub(1).map_or((0.0, 0, 0), |at| self.steps[at]));
        let tied = (errors - errors_before) as f64 * (wanted - rows_before as f64) / (rows - rows_before) as f64;
        (wanted > 0.0).then(|| 1.0 - (errors_before as f64 + tied) / wanted)
    }

    /// For each threshold, falling: its value, and (errors + 1) / (accepted + 1). Counting the next row
    /// as an error is what makes this hold for rows not yet seen.
    pub(super) fn expected_errors(&self) -> impl Iterator<Item = (f64, f64)> {
        self.steps.iter().map(|&(threshold, accepted, errors)| (threshold, (errors + 1) as f64 / (accepted + 1) as f64))
    }
}
