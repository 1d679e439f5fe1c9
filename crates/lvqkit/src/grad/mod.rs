//! A model's gradient on given rows, by any method, and the methods side by side.

mod compare;
mod probe;

pub use compare::{Comparison, Meter, MethodReport, PathReport, StepError, Timing};
pub use probe::{Gradient, GradientProbe, evaluate_on_cluster};
