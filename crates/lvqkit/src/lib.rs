//! Learning Vector Quantization: classifiers made of a few prototypes and a learned metric.
//!
//! [`Lvq`] holds the settings, and fits a [`Model`], which predicts, explains itself and is saved as JSON.
//!
//! ```
//! use lvqkit::{Disturbance, Lvq};
//! use ndarray::array;
//!
//! let features = array![[1.0, 7.0], [1.2, 3.0], [0.9, 5.0], [3.0, 6.0], [3.1, 2.0], [2.8, 4.0]];
//! let labels = ["well", "well", "well", "ill", "ill", "ill"];
//! let model = Lvq::gmlvq().fit(features.view(), &labels)?;
//!
//! let new_rows = array![[1.1, 4.0], [2.9, f64::NAN]];
//! assert_eq!(model.predict(new_rows.view())?, [Some("well"), Some("ill")]);
//! assert!(model.relevances()[[0, 0]] > model.relevances()[[0, 1]]);
//!
//! let trust = model.stability(new_rows.view(), Disturbance::drop_connect(0.1))?;
//! assert!(trust.agreement[0] > 0.8);
//! # Ok::<(), lvqkit::Error>(())
//! ```

mod choices;
mod cost;
mod data;
mod error;
mod float;
mod grad;
mod linalg;
mod metrics;
mod model;
mod network;
mod output;
mod preprocess;
mod random;
mod search;
mod split;
mod threads;
mod train;
mod trust;
mod validate;

pub use choices::{
    Activation, BelowLimit, Cost, DisturbanceKind, GradientMethod, Init, LayerActivation, MetricPer, ModelKind,
    Optimizer, Precision, Scale, Schedule, Transform,
};
pub use data::{Columns, Dataset, Rows};
pub use error::{Error, ErrorKind, Result};
pub use grad::{Comparison, Gradient, PathReport, StepError};
pub use metrics::{Evaluation, Interval, Intervals};
pub use model::{Assessment, Axes, Classifier, History, Model, Stop, Training};
pub use train::{BatchSize, Lvq, Monitor, Progress};
pub use trust::{
    Calibrate, Calibration, Contender, Counterfactual, Disturbance, ErrorDetection, Explanation, Stability, TrustScore,
    Verdicts,
};
pub use validate::{Fold, Spread, Validate, Validation};
pub use {lvqkit_diff, ndarray};

/// What the other crates of the toolkit share. Not a stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::data::sort_classes;
    pub use crate::error::listing;
    pub use crate::grad::{GradientProbe, MethodReport, Timing};
    pub use crate::model::Plane;
    pub use crate::output::WholeFile;
    pub use crate::train::duration;
}
pub(crate) use error::listing;
