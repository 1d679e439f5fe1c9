//! What a missing cell becomes.

use super::column_sample::{ColumnSample, Weighted, weighted_median};
use super::moments::Moments;
use crate::support::choice::choice;
use crate::support::threads::Threads;

choice! {
    /// What fills a missing cell. The value is learned from the training rows, and is the same for all prototypes.
    Impute {
        /// The feature's median. A feature of two values, such as 0 and 1, gets its mean.
        Median = "median",
        /// The feature's mean.
        Mean = "mean",
        /// Nothing: a gap takes the value of each prototype that the row is compared with. Under the
        /// cosine it is left out of both, and `mln`, which cannot do without a value, takes the mean.
        None = "none",
    }
}

/// The median of a two-valued feature is its commoner value, which would claim more than is known.
fn has_two_values_at_most(cells: &[Weighted]) -> bool {
    let mut others = cells.iter().map(|cell| cell.value).filter(|&value| value != cells[0].value);
    others.next().is_none_or(|second| others.all(|value| value == second))
}

/// Each feature's value under [`Impute::Median`]. The sample and the moments are of the same prepared rows.
pub(crate) fn medians(sample: &mut ColumnSample, moments: &Moments, threads: &Threads) -> Vec<f64> {
    sample.map(threads, |j, cells| {
        let takes_mean = moments.deviation[j] == 0.0 || has_two_values_at_most(cells);
        if takes_mean { moments.mean[j] } else { weighted_median(cells) }
    })
}
