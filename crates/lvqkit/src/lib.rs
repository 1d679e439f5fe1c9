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

// The folders are listed from the bottom up. Each imports only from those before it, which
// `tests/suite/layers.rs` checks.
mod support;

mod data;

mod parameters;

mod program;

mod prepare;

mod metric;

mod loss;

mod network;

mod cost;

mod model;

mod monitor;

mod fit;

mod tune;

mod validate;

mod trust;

mod grad;

pub use cost::GradientMethod;
pub use data::{AboveLimit, BelowLimit, Columns, Dataset, Rows};
pub use fit::{BatchSize, Init, Lvq, MetricPer, Optimizer, Schedule, TemperatureFrom, Variant};
pub use grad::{Comparison, Gradient, PathReport, StepError};
pub use loss::{Activation, Cost};
pub use metric::{Axes, LayerActivation, Warp};
pub use model::calibration::{Calibration, TrustScore};
pub use model::{Assessment, Classifier, History, Model, Preset, Stop, Training, Tuning};
pub use monitor::{Monitor, Progress};
pub use network::{Disturbance, DisturbanceKind, ModelKind};
pub use prepare::{Chain, Impute, Scale, Transform};
pub use support::error::{Error, ErrorKind, Result};
pub use support::float::Precision;
pub use trust::{Calibrate, Contender, Counterfactual, ErrorDetection, Explanation, Stability, Verdicts};
pub use validate::{
    Compared, Difference, Evaluation, Fold, Interval, Intervals, Marker, Markers, Panel, Round, Spread, Validate,
    Validation,
};
pub use {lvqkit_diff, ndarray};

/// What the other crates of the toolkit share. Not a stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::cost::forecast::{Forecast, duration};
    pub use crate::data::{SourceColumn, identity, name_lists, sort_classes};
    pub use crate::fit::{
        Cluster, Device, DeviceCells, DeviceRows, DeviceScore, DeviceStep, Stream, Worker, fit_batch, warm_started,
    };
    pub use crate::grad::{GradientProbe, Meter, MethodReport, Timing, evaluate_on_cluster};
    pub use crate::model::calibration::Border;
    pub use crate::model::{Abstentions, Export, Plane, PrototypeUnits, has_local_metrics};
    pub use crate::monitor::{Cell, Divergence, Notice};
    pub use crate::parameters::NamedArray;
    pub use crate::program::{Arithmetic, Entry, Function, Id, Op, Program};
    pub use crate::support::cache::{Cache, RowCache, RowStore, RowWriter};
    pub use crate::support::error::listing;
    pub use crate::support::memory::check_memory;
    pub use crate::support::output::{WholeFile, is_standard_output, is_stream};
    pub use crate::trust::Review;
    pub use crate::tune::fit_on_cluster;
}
