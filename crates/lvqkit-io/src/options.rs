//! The options that override each guess.

use lvqkit::{AboveLimit, BelowLimit};

/// A kind of table file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Delimited text.
    Text,
    /// An Excel or OpenDocument workbook.
    Workbook,
    /// Apache Parquet, as one file or a folder of parts.
    Parquet,
    /// NumPy's `.npy` or `.npz`.
    Numpy,
    /// Weka's ARFF.
    Arff,
    /// LIBSVM's `label index:value …`.
    Libsvm,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Text, Self::Workbook, Self::Parquet, Self::Numpy, Self::Arff, Self::Libsvm];

    /// A short lower-case name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Workbook => "workbook",
            Self::Parquet => "parquet",
            Self::Numpy => "numpy",
            Self::Arff => "arff",
            Self::Libsvm => "libsvm",
        }
    }
}

/// What stands before a number's fraction. The other mark then groups the thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl DecimalMark {
    /// The mark as a user names it, or the way to name one.
    #[doc(hidden)]
    pub fn named(text: &str) -> Result<Self, &'static str> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("give point or comma"),
        }
    }
}

/// A delimiter as a user names it, or the way to name one.
pub fn delimiter_named(text: &str) -> Result<u8, &'static str> {
    match (text, text.as_bytes()) {
        ("comma", _) => Ok(b','),
        ("semicolon", _) => Ok(b';'),
        ("tab" | "\\t", _) => Ok(b'\t'),
        ("space", _) => Ok(b' '),
        (_, &[byte]) if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give comma, semicolon, tab, space, or one ASCII character"),
    }
}

/// How to read a table. Whatever is left unset is worked out from the file.
///
/// Columns are named by their name, by their position from 1, or in lists also by a range such as
/// `850..900`. A name wins over a position.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The kind of file.
    pub format: Option<Format>,
    /// The text encoding, by a label such as `gbk` or `windows-1252`.
    pub encoding: Option<String>,
    /// The byte between cells. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<DecimalMark>,
    /// Whether the first row of the table names the columns.
    pub header: Option<bool>,
    /// The lines before the table. If this is given, none is taken for a title.
    pub skip: Option<usize>,
    /// Whether the samples are the file's columns. All other options but `skip` then speak of the turned table.
    pub transpose: bool,
    /// The index from which a LIBSVM file counts its features, 0 or 1.
    pub first_index: Option<usize>,
    /// The sheet of a workbook, or the arrays of an `.npz` with commas between them.
    pub sheet: Option<String>,
    /// The spellings of a missing cell, in place of the usual ones. An empty cell is always missing.
    pub missing: Option<Vec<String>>,
    /// How to read cells such as `<0.5`.
    pub below_limit: Option<BelowLimit>,
    /// How to read cells such as `>2000`.
    pub above_limit: Option<AboveLimit>,
    /// The column of the classes.
    pub label: Option<String>,
    /// The column that says which rows belong together.
    pub group: Option<String>,
    /// The column of the rows' weights.
    pub weight: Option<String>,
    /// The column of the centre or batch whose effect a fit is to keep out of the metric. It is never a feature.
    pub adjust: Option<String>,
    /// The only columns that may be features.
    pub features: Vec<String>,
    /// The conditions that a row must all meet, each as `COLUMN=A,B` or `COLUMN!=A`. Messages call them `where`.
    pub conditions: Vec<String>,
    /// The classes to keep, as `A,B`, or to keep and merge, as `ill=A+B,well=C`.
    pub classes: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns that identify a row.
    pub id: Vec<String>,
    /// Columns whose values are categories.
    pub categorical: Vec<String>,
    /// Columns that are measurements, whatever their names suggest.
    pub numeric: Vec<String>,
    /// The threads that read a large file; 0 is one for each core.
    pub threads: usize,
    /// The bytes of memory that a table for training and its fit should keep within. A table that takes more than half of
    /// them is kept on disk.
    #[doc(hidden)]
    pub memory: Option<usize>,
    /// Whether the user has set that limit, as opposed to its being what is free.
    #[doc(hidden)]
    pub is_memory_given: bool,
}

impl ReadOptions {
    /// These options, with the rules for cells that a model remembers wherever none is given.
    #[doc(hidden)]
    #[must_use]
    pub fn or_as_trained(&self, learned: &lvqkit::Columns) -> Self {
        Self {
            below_limit: self.below_limit.or(learned.below_limit),
            above_limit: self.above_limit.or(learned.above_limit),
            missing: self.missing.clone().or(learned.missing.clone()),
            ..self.clone()
        }
    }
}
