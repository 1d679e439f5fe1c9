//! CSV out.

use std::io::{self, Write};

use crate::numbers::plain;

/// Writes CSV in which users' text stays text.
///
/// A spreadsheet runs a cell that begins with `=`, `+`, `-` or `@` as a formula, so unless it is a
/// number, such a cell gets an apostrophe in front.
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    writer: csv::Writer<W>,
    protects: bool,
}

fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}

fn would_run_as_formula(cell: &str) -> bool {
    cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && plain(cell).is_none()
}

impl<W: Write> CsvWriter<W> {
    /// Writes commas, and quotes where they are needed.
    pub fn new(out: W) -> Self {
        Self { writer: csv::Writer::from_writer(out), protects: true }
    }

    /// With `true`, leaves the apostrophes out, for files that only programs read.
    #[must_use]
    pub fn verbatim(self, verbatim: bool) -> Self {
        Self { protects: !verbatim, ..self }
    }

    /// Adds a cell to the current row.
    pub fn cell(&mut self, cell: &str) -> io::Result<()> {
        let is_formula = self.protects && would_run_as_formula(cell);
        (if is_formula { self.writer.write_field(format!("'{cell}")) } else { self.writer.write_field(cell) })
            .map_err(io_error)
    }

    /// Ends the current row.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&[u8]>).map_err(io_error)
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
