//! A fitted model: what it holds, and what it has learned.

mod check;
mod embed;
mod file;
mod json;
mod plane;
mod predict;
mod record;
mod scan;

use ndarray::Array2;

pub(crate) use file::parameter_keys;
pub use plane::Plane;
pub use predict::{Assessment, Classifier};
pub(crate) use predict::{Decider, Decision};
pub(crate) use record::Fingerprint;
pub use record::{History, Stop, Training};
pub(crate) use scan::{Loaded, Prepared};

use crate::float::{product, transposed};
use crate::linalg::{eigen, fix_sign};
use crate::network::{Loss, Metric, Network};
use crate::preprocess::Preprocess;
use crate::{Calibration, Columns, Cost, ModelKind, Precision, Result, Transform};

/// A trained classifier, with all that it needs to read a new row.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) network: Network,
    pub(crate) parameters: Vec<f64>,
    pub(crate) features: Vec<String>,
    pub(crate) classes: Vec<String>,
    pub(crate) preprocess: Preprocess,
    pub(crate) temperature: f64,
    pub(crate) columns: Columns,
    pub(crate) training: Option<Training>,
    pub(crate) calibration: Option<Calibration>,
    /// The parameters at some epochs. They are not saved.
    pub(crate) replay: Vec<(usize, Vec<f64>)>,
    pub(crate) threads: usize,
    pub(crate) precision: Precision,
}

/// The eigen-decomposition of a relevance matrix Λ = ΩᵀΩ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Axes {
    /// Falling and never negative; one for each row of Ω, up to the number of features.
    pub eigenvalues: Vec<f64>,
    /// One axis in each row, of unit length and with its largest entry positive. It is all zeros for an eigenvalue of 0.
    pub directions: Array2<f64>,
}

pub(crate) fn matrix(values: Vec<f64>, columns: usize) -> Array2<f64> {
    Array2::from_shape_vec((values.len() / columns, columns), values).unwrap_or_default()
}

impl Model {
    pub(crate) fn new(
        network: Network,
        parameters: Vec<f64>,
        features: Vec<String>,
        classes: Vec<String>,
        preprocess: Preprocess,
    ) -> Self {
        let (columns, precision) = (Columns::default(), Precision::F64);
        Self {
            network,
            parameters,
            features,
            classes,
            preprocess,
            temperature: 1.0,
            columns,
            training: None,
            calibration: None,
            replay: Vec::new(),
            threads: 0,
            precision,
        }
    }

    /// Predicts on this many threads, or with 0 on all cores. It changes no result, and is not saved.
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// As set by [`with_threads`](Self::with_threads).
    #[doc(hidden)]
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Predicts in this precision instead of `f64`, whatever it was trained in. It is not saved.
    #[must_use]
    pub fn with_precision(mut self, precision: Precision) -> Self {
        self.precision = precision;
        self
    }

    /// The member of the family.
    pub fn kind(&self) -> ModelKind {
        self.network.kind
    }

    /// The names of the features, in the order in which a row holds them.
    pub fn features(&self) -> &[String] {
        &self.features
    }

    /// The classes, in the order of the probabilities.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// How the training table's columns became the features.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// How training went, unless the model file does not say.
    pub fn training(&self) -> Option<&Training> {
        self.training.as_ref()
    }

    /// What [`calibrate`](Self::calibrate) has learned.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_ref()
    }

    /// The transform that comes before the scaling.
    pub fn transform(&self) -> Option<Transform> {
        self.preprocess.transform
    }

    /// The cost, which also settles how probabilities are made.
    pub fn cost(&self) -> Cost {
        if self.network.loss == Loss::Likelihood { Cost::Likelihood } else { Cost::Margin }
    }

    /// The name or formula of φ, and its steepness, under the margin cost.
    pub fn activation(&self) -> Option<(&str, f64)> {
        if let Loss::Margin { phi, steepness } = &self.network.loss { Some((phi.text(), *steepness)) } else { None }
    }

    /// The estimated share of these rows that the model was trained on, from the hashes that it keeps of a few.
    pub fn share_trained_on<'a>(&self, rows: impl Into<crate::Rows<'a>>) -> f64 {
        let rows = rows.into();
        self.training().map_or(0.0, |training| training.fingerprint.share_of(rows.hashes(0..rows.count())))
    }

    /// The name or formula of the distance, if it is not the model's usual one.
    pub fn distance(&self) -> Option<&str> {
        self.network.distance.as_ref().map(|distance| distance.text())
    }

    /// One prototype in each row, in the user's units. After `snv` they are standardised rows, and
    /// those of `mln` are outputs of its layer.
    pub fn prototypes(&self) -> Array2<f64> {
        let (mut values, width) =
            (self.parameters[self.network.prototype_range()].to_vec(), self.network.prototype_width());
        if self.kind() != ModelKind::Mln {
            values.chunks_mut(width).for_each(|prototype| self.preprocess.undo(prototype, None));
        }
        matrix(values, width)
    }

    /// Each prototype's class, as a position in [`classes`](Self::classes).
    pub fn prototype_classes(&self) -> &[usize] {
        &self.network.prototype_classes
    }

    /// Each prototype's metric, as a row of [`relevances`](Self::relevances).
    pub fn prototype_metrics(&self) -> &[usize] {
        &self.network.prototype_metrics
    }

    /// The relevance of each scaled feature, with one row for each metric: λ, or the diagonal of ΩᵀΩ,
    /// which for `mln` is divided by its sum. A model that learns no metric has no rows.
    pub fn relevances(&self) -> Array2<f64> {
        let (metrics, n) = (&self.parameters[self.network.metric_range()], self.features.len());
        if matches!(self.network.metric, Metric::None | Metric::Diagonal) {
            return matrix(metrics.to_vec(), n);
        }
        let diagonal = |omega: &[f64]| {
            let total = if self.kind() == ModelKind::Mln {
                crate::float::dot(omega, omega).max(f64::MIN_POSITIVE)
            } else {
                1.0
            };
            (0..n).map(|j| omega.chunks(n).map(|row| row[j] * row[j]).sum::<f64>() / total).collect::<Vec<_>>()
        };
        matrix(metrics.chunks(self.network.metric_size()).flat_map(diagonal).collect(), n)
    }

    /// Each Ω as it was trained, acting on scaled features. None, if the model has no matrix.
    pub fn omega(&self) -> Vec<Array2<f64>> {
        if matches!(self.network.metric, Metric::None | Metric::Diagonal) {
            return Vec::new();
        }
        let metrics = self.parameters[self.network.metric_range()].chunks(self.network.metric_size());
        metrics.map(|omega| matrix(omega.to_vec(), self.features.len())).collect()
    }

    /// The leading directions of each matrix.
    pub fn axes(&self) -> Result<Vec<Axes>> {
        let (n, rank) = (self.features.len(), self.network.rank());
        let of = |omega: Array2<f64>| {
            // ΩΩᵀ has the same eigenvalues, and is small even where the features are thousands.
            let omega: Vec<f64> = omega.into_iter().collect();
            let (mut eigenvalues, mixes) = eigen(&product(&omega, n, &transposed(&omega, [rank, n])), rank)?;
            eigenvalues.truncate(n);
            let mut directions = product(&mixes[..eigenvalues.len() * rank], rank, &omega);
            for (direction, &value) in directions.chunks_mut(n).zip(&eigenvalues) {
                let length = if value > 1e-14 * eigenvalues[0] {
                    crate::float::dot(direction, direction).sqrt()
                } else {
                    f64::INFINITY
                };
                direction.iter_mut().for_each(|entry| *entry /= length);
                fix_sign(direction);
            }
            Ok(Axes { eigenvalues, directions: matrix(directions, n) })
        };
        self.omega().into_iter().map(of).collect()
    }

    /// The parameters of the formulas, by name. A local one has the prototypes as its first axis.
    pub fn params(&self) -> Vec<(&str, ndarray::ArrayD<f64>)> {
        let array = |(name, dimensions, values): (_, Vec<usize>, &[f64])| {
            Some((name, ndarray::ArrayD::from_shape_vec(dimensions, values.to_vec()).ok()?))
        };
        self.network.named_params(&self.parameters).filter_map(array).collect()
    }
}
