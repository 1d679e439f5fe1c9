//! A fitted model: its predictions, its record, its file, and its parts for other crates.

pub mod calibration;
mod decision;
mod embed;
mod file;
mod fitted;
mod json;
mod parts;
mod plane;
mod predict;
mod predictor;
mod preset;
mod record;
pub mod row_graph;
mod tuning;

pub(crate) use decision::{Decision, DecisionRule};
pub use fitted::Model;
pub(crate) use fitted::Snapshot;
pub use parts::{Abstention, Parts, PrototypeUnits, has_local_metrics};
pub use plane::Plane;
pub use predict::{Assessment, Classifier};
pub(crate) use predictor::{LoadedRows, Predictor};
pub use preset::Preset;
pub(crate) use record::Fingerprint;
pub use record::{History, Stop, Training};
pub use tuning::Tuning;
