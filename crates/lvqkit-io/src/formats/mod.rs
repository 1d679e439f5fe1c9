//! The file formats. One that stores typed values yields those, and the others yield lines of cells.

mod arff;
mod encoding;
mod libsvm;
mod npy;
mod npz;
mod parquet;
mod parquet_parts;
mod text;
mod workbook;

use std::panic::{AssertUnwindSafe, catch_unwind};

use csv::StringRecord;
use lvqkit::{Error, ErrorKind, Model, Result};

use crate::cells::clean;
use crate::folder::{self, TextParts};
use crate::schema::{Schema, Type};
use crate::source::{Seekable, Stream, peek};
use crate::typed::Typed;
use crate::{Format, ReadOptions, Source, bad_data, limits};
use encoding::Text;

/// One line of cells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub cells: StringRecord,
    /// The number of each cell that a workbook stores as one. It is empty for a line of text.
    pub stored: Vec<Option<f64>>,
    /// The cell whose quote is never closed, if there is one.
    pub open_quote: Option<usize>,
    /// In delimited text, the byte of UTF-8 at which the next line starts.
    pub end: u64,
}

impl Row {
    pub fn stored(&self, column: usize) -> Option<f64> {
        self.stored.get(column).copied().flatten()
    }

    /// The cell, unless it is a stored number.
    pub fn written(&self, column: usize) -> Option<&str> {
        self.stored(column).is_none().then(|| clean(&self.cells[column]))
    }
}

/// It fills in the next line, and says whether there was one.
type NextLine = dyn FnMut(&mut Row) -> Result<bool>;

pub(crate) struct Lines {
    pub next: Box<NextLine>,
    pub delimiter: Option<u8>,
    /// The delimited text that the lines are cut from, for a quicker reader to take over.
    pub text: Option<Text>,
}

impl Lines {
    pub fn new(next: impl FnMut(&mut Row) -> Result<bool> + 'static) -> Self {
        Self { next: Box::new(next), delimiter: None, text: None }
    }
}

pub(crate) enum Content {
    /// Without a schema, the header and all the types must be worked out.
    Lines(Lines, Option<Schema>),
    Typed(Typed, Schema),
}

pub(crate) struct Opened {
    pub content: Content,
    /// The encoding, the sheet and the like, by the option that sets each.
    pub details: Vec<(&'static str, String)>,
    pub notices: Vec<String>,
    pub warnings: Vec<String>,
}

impl Opened {
    pub fn new(content: Content) -> Self {
        Self { content, details: Vec::new(), notices: Vec::new(), warnings: Vec::new() }
    }
}

/// Runs another library's parser, some of which panic on damaged files.
fn guarded<T, E: std::fmt::Display>(format: &str, parse: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(parse)) {
        Ok(outcome) => outcome.map_err(|cause| bad_data(format!("it is not a sound {format} file: {cause}"))),
        Err(_) => Err(bad_data(format!("it is not a sound {format} file"))),
    }
}

/// Opens a zip archive, after a check of what it says that it unpacks to.
fn archive(source: &Source) -> Result<zip::ZipArchive<Box<dyn Seekable>>> {
    let bytes = source.seekable()?;
    let mut archive = guarded("zip", || zip::ZipArchive::new(bytes))?;
    let size = (0..archive.len())
        .filter_map(|entry| archive.by_index_raw(entry).ok().map(|entry| entry.size()))
        .fold(0, u64::saturating_add);
    limits::check_unpacked(size)?;
    limits::check_packing(size, source.length().unwrap_or(0)).map(|()| archive)
}

/// A date, with its time of day unless that is midnight.
fn moment(microseconds: i128) -> String {
    let moment = i64::try_from(microseconds).ok().and_then(chrono::DateTime::from_timestamp_micros);
    moment.map_or(microseconds.to_string(), |moment| moment.naive_utc().to_string().replace(" 00:00:00", ""))
}

/// Such a date in nanoseconds since 1970, as the models of the first release have learned it.
pub(crate) fn nanoseconds(moment: &str) -> Option<f64> {
    let whole = if moment.contains(' ') { moment.replacen(' ', "T", 1) } else { format!("{moment}T00:00:00") };
    Some(whole.parse::<chrono::NaiveDateTime>().ok()?.and_utc().timestamp_micros() as f64 * 1e3)
}

fn check_options(format: Format, content: &Content, options: &ReadOptions) -> Result<()> {
    let is_text = matches!(format, Format::Text | Format::Arff | Format::Libsvm);
    let is_grid = matches!(format, Format::Text | Format::Workbook);
    let has_text = matches!(content, Content::Typed(_, schema) if schema.types.iter().any(|&of| of != Type::Number));
    let idle = [
        ("delimiter", options.delimiter.is_some() && format != Format::Text),
        ("encoding", options.encoding.is_some() && !is_text),
        ("sheet", options.sheet.is_some() && !matches!(format, Format::Workbook | Format::Numpy)),
        ("header", options.header.is_some() && !is_grid && !(options.transpose && format == Format::Parquet)),
        ("skip", options.skip.is_some() && !is_grid),
        ("decimal", options.decimal.is_some() && !is_grid && (is_text || !has_text)),
        ("transpose", options.transpose && is_text && !is_grid),
        ("first_index", options.first_index.is_some() && format != Format::Libsvm),
    ];
    match idle.into_iter().find(|&(_, is_idle)| is_idle) {
        Some((option, _)) => {
            Err(Error::new(ErrorKind::Setting, format!("`{option}` has no effect on the format {}", format.name())))
        }
        None => Ok(()),
    }
}

/// The format is told from the contents, never from the name. The table may be read for a model.
pub(crate) fn open(source: &Source, options: &ReadOptions, model: Option<&Model>) -> Result<(Format, Opened)> {
    let (format, opened) = match source.folder() {
        Some(folder) => open_folder(folder::parts(folder)?, options, model)?,
        None => open_file(source, options, model)?,
    };
    check_options(format, &opened.content, options).map(|()| (format, opened))
}

fn open_folder(parts: Vec<folder::Part>, options: &ReadOptions, model: Option<&Model>) -> Result<(Format, Opened)> {
    let (count, first, last) = (parts.len(), &parts[0].name, &parts[parts.len() - 1].name);
    let notice = (count > 1).then(|| {
        format!(
            "its {count} files, {first} to {last}, are read as the parts of one table, whose rows are counted through"
        )
    });
    let first_parquet = parts.iter().map(folder::Part::is_parquet).find(|is_parquet| !matches!(is_parquet, Ok(false)));
    let (format, mut opened) = match first_parquet.transpose()? {
        Some(_) => (Format::Parquet, parquet_parts::open_folder(parts)?),
        None => open_file(&Source::of_text_parts(TextParts::open(parts, options)?), options, model)?,
    };
    opened.notices.extend(notice);
    Ok((format, opened))
}

fn open_file(source: &Source, options: &ReadOptions, model: Option<&Model>) -> Result<(Format, Opened)> {
    let (head, stream) = peek(source.open()?, |_| true)?;
    let by_magic = match &head[..] {
        [] => return Err(bad_data("it is empty")),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Some(Format::Workbook),
        [b'P', b'A', b'R', b'1', next, ..] if next.is_ascii_control() && !next.is_ascii_whitespace() => {
            Some(Format::Parquet)
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(Format::Numpy),
        _ => None,
    };
    let format = match options.format.or(by_magic) {
        Some(binary @ (Format::Workbook | Format::Parquet | Format::Numpy)) => binary,
        format => return open_text(source, stream, format, options, model),
    };
    let (source, is_zip) = (source.unpacked(stream, options.memory)?, head.starts_with(b"PK"));
    let is_npz = is_zip && archive(&source)?.file_names().any(|name| name.is_ok_and(|name| name.ends_with(".npy")));
    Ok(match options.format.unwrap_or(if is_npz { Format::Numpy } else { format }) {
        Format::Numpy => (Format::Numpy, npz::open(source, is_zip, options)?),
        Format::Parquet => (Format::Parquet, parquet_parts::open_file(source)?),
        _ => (Format::Workbook, workbook::open(&source, options)?),
    })
}

fn open_text(
    source: &Source,
    raw: Stream,
    format: Option<Format>,
    options: &ReadOptions,
    model: Option<&Model>,
) -> Result<(Format, Opened)> {
    let (text, stream) = Text::open(source, raw, options)?;
    let (head, stream) = encoding::first_lines(stream)?;
    let (name, notice) = (text.encoding.name().to_lowercase(), text.notice());
    let by_syntax = [(Format::Arff, arff::recognises(&head)), (Format::Libsvm, libsvm::recognises(&head))];
    let format = format.or(by_syntax.into_iter().find_map(|(format, fits)| fits.then_some(format)));
    let mut opened = match format {
        Some(Format::Arff) => arff::open(&text.repeatable(stream)?)?,
        Some(Format::Libsvm) => libsvm::open(text.repeatable(stream)?, options, model)?,
        _ => text::open(text, stream, &head, options),
    };
    opened.details.push(("encoding", name));
    opened.notices.extend(notice);
    Ok((format.unwrap_or(Format::Text), opened))
}
