//! The one error type.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A result whose error is lvqkit's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, broadly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting or formula is wrong, or has no effect on the model.
    Setting,
    /// The rows or labels cannot be used.
    Data,
    /// A model file is damaged, inconsistent or too new.
    ModelFile,
    /// A distance, cost or parameter left the finite numbers, or training ran away.
    Diverged,
    /// The caller asked to stop.
    Interrupted,
    /// A file could not be written.
    Io,
}

/// What went wrong, where, and the way out.
///
/// Messages name a setting as its builder method, in backticks.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

/// The contents of an error. They can be serialised, so that an error on a worker reaches the caller whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Details {
    #[serde(with = "SerialisedKind")]
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    row: Option<usize>,
}

/// Serialises an [`ErrorKind`] without making that a part of its public interface.
#[derive(Serialize, Deserialize)]
#[serde(remote = "ErrorKind")]
enum SerialisedKind {
    Setting,
    Data,
    ModelFile,
    Diverged,
    Interrupted,
    Io,
}

impl Error {
    pub(crate) fn from_details(details: Details) -> Self {
        Self(Box::new(details))
    }

    pub(crate) fn into_details(self) -> Details {
        *self.0
    }

    /// An error without a row or help.
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), help: None, row: None }))
    }

    pub(crate) fn setting(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setting, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// Adds the way out.
    #[doc(hidden)]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn at_row(mut self, row: usize) -> Self {
        self.0.row = Some(row);
        self
    }

    /// Forgets the row, for an error whose row counts within a part of the table that the user never sees.
    pub(crate) fn without_row(mut self) -> Self {
        self.0.row = None;
        self
    }

    /// Puts a circumstance in front of the message, such as "without the rows of fold 2".
    pub(crate) fn within(mut self, circumstance: &str) -> Self {
        self.0.message = format!("{circumstance}, {}", self.0.message);
        self
    }

    /// Translates the row, for a caller that passed a part of its rows.
    #[doc(hidden)]
    pub fn map_row(mut self, translate: impl FnOnce(usize) -> usize) -> Self {
        self.0.row = self.0.row.map(translate);
        self
    }

    /// Puts the number of a cluster's partition in front. The row goes with it, since it is counted within that partition.
    pub(crate) fn in_partition(mut self, position: usize) -> Self {
        let row = self.0.row.take().map_or(String::new(), |row| format!(", at its row of index {row}"));
        self.within(&format!("in partition {position}{row}"))
    }

    /// Puts the name of the file in front, and the row with it.
    #[doc(hidden)]
    pub fn in_file(mut self, name: &str) -> Self {
        let row = self.0.row.take().map_or(String::new(), |row| format!(", row {}", row + 1));
        self.0.message = format!("{name}{row}: {}", self.0.message);
        self
    }

    /// What went wrong, broadly.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The row at fault, counted from 0. The message counts from 1.
    pub fn row(&self) -> Option<usize> {
        self.0.row
    }

    /// What went wrong, without the row and the way out.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The way out.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(row) = self.0.row {
            write!(out, "row {}: ", row + 1)?;
        }
        out.write_str(&self.0.message)?;
        self.help().map_or(Ok(()), |help| write!(out, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}

impl From<lvqkit_diff::FormulaError> for Error {
    fn from(error: lvqkit_diff::FormulaError) -> Self {
        Self::setting(error.to_string())
    }
}

/// An error unless the setting is absent or passes the test.
pub(crate) fn require<T: fmt::Debug + Copy>(
    setting: &str,
    value: Option<T>,
    test: impl Fn(T) -> bool,
    wanted: &str,
) -> Result<()> {
    match value {
        Some(value) if !test(value) => Err(Error::setting(format!("`{setting}` is {value:?}, but must be {wanted}"))),
        _ => Ok(()),
    }
}

/// The error for a setting that was given where it would do nothing.
pub(crate) fn no_effect(setting: &str, on: impl fmt::Display, help: impl Into<String>) -> Error {
    Error::setting(format!("`{setting}` has no effect on {on}")).with_help(help)
}

/// The first few items, quoted, for a message.
pub fn listing<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| format!("{:?}", item.as_ref())).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
