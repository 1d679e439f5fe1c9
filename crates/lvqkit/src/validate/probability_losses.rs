//! What one row's probabilities cost, given its true class.

use ndarray::ArrayView1;

/// One row's terms of the two scores of probabilities, as scikit-learn defines them.
#[derive(Clone, Copy, Debug)]
pub(super) struct ProbabilityLosses {
    pub log_loss: f64,
    pub brier: f64,
}

impl ProbabilityLosses {
    /// Of the `classes`, those past the end of the probabilities are unknown to the model, and have a probability of 0.
    pub fn of(probabilities: ArrayView1<f64>, truth: usize, classes: usize) -> Self {
        let own = probabilities.get(truth).copied().unwrap_or(0.0);
        let others = probabilities.iter().enumerate().filter(|&(class, _)| class != truth);
        let squares = (1.0 - own).powi(2) + others.map(|(_, probability)| probability * probability).sum::<f64>();
        Self {
            // The floor keeps one impossible row from making the mean infinite.
            log_loss: -own.clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln(),
            // The errors of two classes are the same, and by custom only one of them is counted.
            brier: if classes == 2 { squares / 2.0 } else { squares },
        }
    }
}
