//! The limits on a table. Each is far above what users bring, and is checked before memory is spent on it.

use lvqkit::internal::{Cache, check_memory};
use lvqkit::{Error, Result};

use crate::bad_data;

pub(crate) const COLUMNS: usize = 1_000_000;
pub(crate) const CELL_BYTES: usize = 100_000;
pub(crate) const ROW_BYTES: usize = 64 << 20;
/// Of a table that is held in memory.
pub(crate) const CELLS: usize = 1_000_000_000;
/// Of one that lies on disk.
const CACHED_CELLS: u64 = 1_000_000_000_000;
/// Of a workbook, an archive or standard input, which are held in memory as they are.
pub(crate) const UNPACKED_BYTES: u64 = 4 << 30;
/// No table packs this well, but a file made to exhaust memory does.
const PACKING: u64 = 500;

const SHRINK: &str = "every cell takes 8 bytes, even a zero; use fewer rows or columns, or a machine with more memory";

fn within(amount: u64, limit: u64, what: &str) -> Result<()> {
    if amount <= limit { Ok(()) } else { Err(bad_data(format!("it is past the limit of {limit} {what}"))) }
}

pub(crate) fn check_size(rows: usize, columns: usize) -> Result<()> {
    within(columns as u64, COLUMNS as u64, "columns")?;
    within(rows.saturating_mul(columns) as u64, CELLS as u64, "cells in memory")
}

/// How many cells of a table may stay in this much memory. The other half is for its fit.
pub(crate) fn room_for_cells(memory: usize) -> usize {
    (memory / 2 / size_of::<f64>()).min(CELLS)
}

/// An error unless a table of this size may lie on disk, and there is room for it.
pub(crate) fn check_cache(rows: usize, columns: usize) -> Result<()> {
    let cells = rows.saturating_mul(columns);
    within(cells as u64, CACHED_CELLS, "cells on disk")?;
    Cache::check_space(cells * size_of::<f64>())
}

/// Room for a table, row after row, if it is within the limits and fits in memory.
pub(crate) fn zeros(rows: usize, columns: usize) -> Result<Vec<f64>> {
    check_size(rows, columns)?;
    check_memory(rows * columns, || format!("a table of {rows} rows and {columns} columns"), SHRINK)?;
    Ok(lvqkit_kernel::zeros(rows * columns))
}

/// Lets a table whose length was not known grow to this many rows.
pub(crate) fn make_room(numbers: &mut Vec<f64>, rows: usize, columns: usize) -> Result<()> {
    check_size(rows, columns)?;
    numbers.try_reserve(rows * columns - numbers.len()).map_err(|_| {
        let size = (numbers.len() * size_of::<f64>()) as f64 / 1e9;
        bad_data(format!("its first {rows} rows take {size:.1} GB, and there is no memory for more")).with_help(SHRINK)
    })
}

pub(crate) fn check_packing(unpacked: u64, packed: u64) -> Result<()> {
    if unpacked <= (64 << 20).max(packed.saturating_mul(PACKING)) {
        return Ok(());
    }
    Err(bad_data(format!("its unpacked size is past the limit of {PACKING} times the packed size"))
        .with_help("if it really is a table, unpack it first"))
}

pub(crate) fn check_unpacked(bytes: u64) -> Result<()> {
    within(bytes, UNPACKED_BYTES, "bytes of unpacked size")
}

pub(crate) fn overlong_cell(which: &str) -> Error {
    bad_data(format!("{which} is past the limit of {CELL_BYTES} bytes for a cell"))
}
