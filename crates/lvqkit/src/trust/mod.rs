//! Which predictions to trust: stability, abstention and explanations.

mod calibrate;
mod calibration;
mod detection;
mod disturbance;
mod explain;
mod stability;

pub use calibrate::Calibrate;
pub use calibration::{Calibration, TrustScore, Verdicts};
pub use detection::ErrorDetection;
pub use disturbance::Disturbance;
pub(crate) use disturbance::draw_changes;
pub use explain::{Contender, Counterfactual, Explanation};
pub use stability::Stability;
