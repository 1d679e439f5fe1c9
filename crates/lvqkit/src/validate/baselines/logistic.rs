//! Multinomial logistic regression with a ridge penalty, whose strength is chosen in inner folds.

use std::sync::atomic::AtomicBool;

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::{Linear, Training};
use crate::cost::check_stop;
use crate::data::Dataset;
use crate::data::folds::Scheme;
use crate::data::split::Units;
use crate::fit::minimise;
use crate::prepare::ColumnSample;
use crate::support::arrays::times;
use crate::support::error::Result;

/// The values of scikit-learn's C that are tried: the penalty is ‖W‖² / 2C, beside the sum of the rows' losses.
const INVERSE_PENALTIES: [f64; 7] = [1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e4];
const INNER_FOLDS: usize = 3;
const ROWS_FOR_CHOICE: usize = 3000;
const MOST_STEPS: usize = 200;

impl Training {
    fn part(&self, rows: &[usize]) -> Self {
        let weights = self.weights.select(Axis(0), rows);
        let labels = rows.iter().map(|&row| self.labels[row]).collect();
        Self { rows: self.rows.select(Axis(0), rows), labels, weights: &weights / weights.sum(), ..*self }
    }

    /// The weighted mean of −ln p, and the probabilities.
    fn log_loss(&self, classifier: &Linear) -> (f64, Array2<f64>) {
        let probabilities = classifier.probabilities(&self.rows);
        let own =
            self.labels.iter().enumerate().map(|(row, &label)| probabilities[[row, label]].max(f64::MIN_POSITIVE));
        (-own.collect::<Array1<f64>>().ln().dot(&self.weights), probabilities)
    }

    fn regression(&self, inverse_penalty: f64) -> Result<Linear> {
        let (width, penalty) = (self.rows.ncols(), 1.0 / (inverse_penalty * self.labels.len() as f64));
        // Measured in these units, the loss curves about alike along all the principal axes, and few steps are needed.
        let units = (self.weights.dot(&self.rows.pow2()) / 4.0 + penalty).sqrt().recip().insert_axis(Axis(1));
        let weighted_rows = (&self.rows.t() * &self.weights).as_standard_layout().into_owned();
        let classifier = |position: &[f64]| {
            let (weights, biases) = position.split_at(width * self.classes);
            let weights = ArrayView2::from_shape((width, self.classes), weights).map(|free| &free * &units);
            Linear { weights: weights.unwrap_or_default(), biases: biases.to_vec().into() }
        };
        let cost = |position: &[f64], gradient: &mut [f64]| {
            let classifier = classifier(position);
            let (loss, mut errors) = self.log_loss(&classifier);
            self.labels.iter().enumerate().for_each(|(row, &label)| errors[[row, label]] -= 1.0);
            let slopes = (times(&weighted_rows, &errors) + penalty * &classifier.weights) * &units;
            gradient
                .iter_mut()
                .zip(slopes.iter().chain(&self.weights.dot(&errors)))
                .for_each(|(out, slope)| *out = *slope);
            loss + penalty / 2.0 * classifier.weights.pow2().sum()
        };
        minimise(&cost, vec![0.0; (width + 1) * self.classes], MOST_STEPS).map(|position| classifier(&position))
    }
}

/// `rows` are the places of the training rows in the data, whose groups the inner folds respect.
pub(super) fn fit(
    training: &Training,
    data: &Dataset,
    rows: &[usize],
    seed: u64,
    stop: Option<&AtomicBool>,
) -> Result<Linear> {
    let sample = ColumnSample::of_each_class(data, rows.iter().copied(), rows.len().div_ceil(ROWS_FOR_CHOICE));
    // With too few rows for inner folds, no penalty scores a loss, and the usual C = 1 stays.
    let splits = Scheme::Folds(INNER_FOLDS)
        .splits_of(data, &Units::of(data, &sample.iter().map(|&row| row as u32).collect::<Vec<_>>()), 1, seed)
        .unwrap_or_default();
    let parts: Vec<[Training; 2]> = (splits.iter())
        .map(|split| {
            let places = sample.iter().filter_map(|row| rows.binary_search(row).ok());
            let parts: (Vec<usize>, _) = places.partition(|&at| split.held_out.binary_search(&rows[at]).is_err());
            [training.part(&parts.0), training.part(&parts.1)]
        })
        .collect();
    let mut best = (f64::INFINITY, 1.0);
    for inverse_penalty in INVERSE_PENALTIES.into_iter().filter(|_| !parts.is_empty()) {
        check_stop(stop)?;
        let loss_of = |[inner, held_out]: &[Training; 2]| Ok(held_out.log_loss(&inner.regression(inverse_penalty)?).0);
        let loss = parts.iter().map(loss_of).sum::<Result<f64>>()?;
        if loss < best.0 {
            best = (loss, inverse_penalty);
        }
    }
    training.regression(best.1)
}
