//! What a preparation step may ask about the training rows.

use super::column_sample::ColumnSample;
use super::moments::Moments;
use crate::support::error::Result;

/// The training rows as they are after the earlier steps. Each answer is merged over all the
/// shards, so a step need not know whether the table is in memory or on a cluster.
pub(crate) trait Statistics {
    /// Each feature's range, mean and standard deviation.
    fn moments(&mut self) -> Result<Moments>;

    /// Each feature's cells with their weights, for quantiles.
    fn columns(&mut self) -> Result<ColumnSample>;

    /// Each feature's smallest value above 0, or infinity if it has none.
    fn smallest_positive(&mut self) -> Result<Vec<f64>>;
}
