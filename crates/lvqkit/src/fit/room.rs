//! Refusing a fit that cannot fit in memory, before any work is spent on it.

use super::plan::{CheckedSettings, Lvq, RowSupply};
use super::summary::SubspaceUse;
use crate::data::Dataset;
use crate::support::error::Result;
use crate::support::memory::check_memory;

impl Lvq {
    /// An error unless there is room for this many fits to the table at once. Each may have a prepared
    /// copy of it, and if there are several, a plain one too. A copy that is too large for the data's room lies on disk.
    pub(crate) fn check_room(&self, data: &Dataset, fits: usize) -> Result<()> {
        let (rows, features) = (data.rows.count(), data.rows.width());
        let (cells, side) = (rows * features, rows.min(features));
        let settings = self.for_checking();
        // Wrong settings get their own error from the fit.
        let usage = CheckedSettings::new(&settings, RowSupply::InMemory).map(|checked| checked.subspace_use());
        let (for_span, help) = match usage {
            Ok(SubspaceUse::Nothing) | Err(_) => (0, "use fewer rows or features"),
            Ok(_) => (
                // The span of few rows is found from copies of them, and that of many from their covariance.
                3 * side * side + if rows <= features { 3 * cells } else { 0 },
                "use fewer rows or features, or `model` grlvq, which needs no square matrix over them",
            ),
        };
        let copy = cells.min(data.room() / size_of::<f64>());
        let numbers = fits * (copy + for_span) + if fits > 1 { fits * copy } else { 0 };
        check_memory(numbers, || format!("fitting {rows} rows of {features} features"), help)
    }
}
