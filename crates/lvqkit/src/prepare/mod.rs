//! From the table's units to the model's: the steps, what they learn from, and the rows that they give.

mod column_sample;
mod fences;
mod flattening;
mod impute;
mod moments;
mod operation;
mod preparation;
mod ranges;
mod rounding;
mod samples;
mod scale;
mod scaling;
mod spectrum;
mod statistics;
mod step;
mod subspace;
mod transform;

pub(crate) use column_sample::{ColumnSample, SortedColumn, Weighted, weighted_median};
pub(crate) use fences::{FENCE_DISTANCE, Fences};
pub(crate) use flattening::{Flattening, ROWS_FOR_AXES};
pub use impute::Impute;
pub(crate) use impute::medians;
pub(crate) use moments::Moments;
pub use operation::Operation;
pub(crate) use preparation::{Gaps, Preparation};
pub(crate) use ranges::Ranges;
pub(crate) use rounding::constant_but_for_rounding;
pub(crate) use samples::{AnySamples, Gathered, Label, LabelledBlock, RowBlock, SampleSource, Samples, with_samples};
pub use scale::Scale;
pub(crate) use scale::ScaledValues;
pub use scaling::Scaling;
pub(crate) use spectrum::outside_spectrum;
pub(crate) use statistics::Statistics;
pub(crate) use subspace::Subspace;
pub use transform::Transform;
pub(crate) use transform::asinh::quartile_scaling;
