//! Tables in and out for lvqkit, read as people really save them.
//!
//! [`read`] works out a table's format, header, label and features. [`Reader`] reads a new file for
//! a model that is trained already, a part at a time. Where a file is ambiguous, both stop with the
//! option that settles it.
//!
//! ```
//! use lvqkit_io::{ReadOptions, Source, read};
//!
//! let text = "Study 7\n\nid;weight;height;outcome\nA1;61,5;1,70;well\nA2;80,2;1,82;ill\n";
//! let (table, _) = read(&Source::from_bytes("study.csv", text), &ReadOptions::default())?;
//! assert_eq!(table.features, ["weight", "height"]);
//! assert_eq!(table.rows[[1, 0]], 80.2);
//! let model = lvqkit::Lvq::glvq().fit_with(&table.dataset()?, &mut Default::default())?;
//! assert_eq!(model.classes(), ["ill", "well"]);
//! # Ok::<(), lvqkit::Error>(())
//! ```

mod array;
mod assembly;
mod bulk;
mod cells;
mod censored;
mod columns;
mod folder;
mod formats;
#[doc(hidden)]
pub mod frame;
mod grid;
mod header;
mod input;
mod label;
mod levels;
mod limits;
mod marks;
mod names;
mod numbers;
mod options;
mod orange;
mod reader;
mod respelling;
mod roles;
mod row_choice;
mod schema;
mod source;
mod spill;
mod table;
mod texts;
mod threads;
mod training;
mod transpose;
mod typed;
mod words;
mod write;

#[doc(hidden)]
pub use array::with_arrays_from_files;
#[doc(inline)]
pub use lvqkit_export::Onnx;
#[doc(hidden)]
pub use options::delimiter_named;
pub use options::{DecimalMark, Format, ReadOptions};
pub use reader::Reader;
pub use source::Source;
pub use table::Table;
pub use texts::Texts;
pub use training::{Reading, read};
#[doc(hidden)]
pub use write::CsvWriter;

fn bad_data(message: impl Into<String>) -> lvqkit::Error {
    lvqkit::Error::new(lvqkit::ErrorKind::Data, message)
}

/// A cell as a message shows it.
fn quoted(cell: &str) -> String {
    const SHOWN: usize = 60;
    match cell.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}…", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
