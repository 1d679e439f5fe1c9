//! What every transform provides.

use super::operation::Operation;
use super::statistics::Statistics;
use crate::support::error::Result;
use crate::support::keys::{KeyReader, KeyWriter};

/// The largest cell whose square can be held.
pub(super) const LARGEST_CELL: f64 = 1e150;

/// A transform, with the numbers that it has learned from the training rows.
pub(crate) trait Step {
    fn fit(rows: &mut dyn Statistics) -> Result<Self>
    where
        Self: Sized;

    /// Whether it takes each row for a spectrum, and keeps only its shape. A flat row then counts as one of gaps only.
    fn takes_spectra() -> bool
    where
        Self: Sized,
    {
        false
    }

    /// Reads what [`write`](Self::write) has stored in a model file.
    fn read(keys: &mut KeyReader, features: usize) -> Result<Self>
    where
        Self: Sized;

    fn write(&self, keys: &mut KeyWriter);

    /// Transforms one row, in which a gap stays a gap. The names of the features serve an error.
    fn apply(&self, row: &mut [f64], features: &[String]) -> Result<()>;

    /// Goes back to the table's units. What the step has removed from a row, it takes from `original` if there is one.
    fn undo(&self, row: &mut [f64], original: Option<&[f64]>);

    /// What [`apply`](Self::apply) does, for an exporter.
    fn operations(&self) -> Vec<Operation>;

    /// Whether a cell's result depends on the other cells of its row. Such a step needs all the
    /// features even after some have been selected, and it cannot be undone for a prototype.
    fn mixes_features(&self) -> bool;
}
