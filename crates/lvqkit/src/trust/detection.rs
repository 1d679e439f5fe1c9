//! How well a score finds the errors.

use crate::validate::Ranking;

/// How well low values of a score point to the wrong predictions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ErrorDetection {
    /// The chance that a right row outscores a wrong one. It needs rows of both kinds.
    pub auroc: Option<f64>,
    /// One step for each value of the score, from the highest to the lowest.
    steps: Vec<Step>,
}

/// What happens if all the rows whose score is at least the threshold are accepted.
#[derive(Clone, Copy, Debug, Default)]
struct Step {
    threshold: f64,
    accepted: usize,
    errors: usize,
}

impl ErrorDetection {
    /// Takes each row's score, and whether its prediction was right.
    pub fn new(rows: impl IntoIterator<Item = (f64, bool)>) -> Self {
        let mut rows: Vec<(f64, bool)> = rows.into_iter().collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut accepted, mut errors) = (0, 0);
        let step = |tied: &[(f64, bool)]| {
            accepted += tied.len();
            errors += tied.iter().filter(|(_, is_right)| !is_right).count();
            Step { threshold: tied[0].0, accepted, errors }
        };
        Self {
            steps: rows.chunk_by(|a, b| a.0 == b.0).map(step).collect(),
            auroc: Ranking::new(rows.iter().copied()).auc(|_| 1.0),
        }
    }

    /// The accuracy on this share of the rows, taking the highest scores first. If the cut falls among
    /// rows of equal score, their errors count in proportion.
    pub fn accuracy_at(&self, coverage: f64) -> Option<f64> {
        let wanted = coverage.min(1.0) * self.steps.last()?.accepted as f64;
        let at = self.steps.partition_point(|step| (step.accepted as f64) < wanted);
        let (cut, before) = (self.steps[at], at.checked_sub(1).map_or(Step::default(), |at| self.steps[at]));
        let tied_errors = (cut.errors - before.errors) as f64 * (wanted - before.accepted as f64)
            / (cut.accepted - before.accepted) as f64;
        (wanted > 0.0).then(|| 1.0 - (before.errors as f64 + tied_errors) / wanted)
    }

    /// Each threshold from the highest to the lowest, with the error rate to expect of new rows that reach it.
    /// That is (errors + 1) / (accepted + 1), since the next row may itself be an error.
    pub(super) fn expected_errors(&self) -> impl Iterator<Item = (f64, f64)> {
        self.steps.iter().map(|step| (step.threshold, (step.errors + 1) as f64 / (step.accepted + 1) as f64))
    }
}
