//! A fitted model: its predictions, its record, its file, and its program for the exporters.

pub mod calibration;
mod decision;
mod description;
mod embed;
mod export;
mod file;
mod fitted;
mod json;
mod plane;
mod predict;
mod predictor;
mod preset;
mod record;
pub mod row_graph;
mod tuning;
mod units;

pub(crate) use decision::DecisionRule;
pub use export::{Abstentions, Export};
pub(crate) use fitted::Snapshot;
pub use fitted::{Model, has_local_metrics};
pub use plane::Plane;
pub use predict::{Assessment, Classifier};
pub(crate) use predictor::{LoadedRows, Predictor};
pub use preset::Preset;
pub(crate) use record::Fingerprint;
pub use record::{History, Stop, Training};
pub use tuning::Tuning;
pub use units::PrototypeUnits;
