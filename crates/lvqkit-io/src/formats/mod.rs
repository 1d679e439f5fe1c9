//! The file formats. Each turns bytes into rows of text cells; all that follows is shared.

mod arff;
mod encoding;
mod libsvm;
mod numpy;
mod parquet;
mod text;
mod workbook;

use std::cell::Cell;
use std::io::{Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use bytes::Bytes;
use csv::StringRecord;
use lvqkit::{Error, ErrorKind, Result};

use crate::source::{Stream, peek, read_all};
use crate::{Format, ReadOptions, Source, bad_data, limits};

/// Fills in the next row, unless there is none.
pub(crate) type Records = Box<dyn FnMut(&mut StringRecord) -> Result<bool>>;

/// What a format knows of its columns. Text and workbooks know nothing, and leave it to be worked out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    pub names: Vec<String>,
    /// Whether those names are the file's own.
    pub is_named: bool,
    pub label: Option<usize>,
    pub categorical: Vec<usize>,
}

pub(crate) struct Opened {
    pub records: Records,
    pub schema: Option<Schema>,
    pub delimiter: Option<u8>,
    /// In delimited text, the bytes of UTF-8 that the records have taken.
    pub position: Rc<Cell<u64>>,
    /// The encoding, the sheet and the like, by the option that sets each.
    pub details: Vec<(&'static str, String)>,
    pub notices: Vec<String>,
}

impl Opened {
    fn new(records: Records, schema: Option<Schema>) -> Self {
        Self { records, schema, delimiter: None, position: Rc::default(), details: Vec::new(), notices: Vec::new() }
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
fn archive(bytes: &Bytes) -> Result<zip::ZipArchive<Cursor<Bytes>>> {
    let mut archive = guarded("zip", || zip::ZipArchive::new(Cursor::new(bytes.clone())))?;
    let size = (0..archive.len())
        .filter_map(|entry| archive.by_index_raw(entry).ok().map(|entry| entry.size()))
        .fold(0, u64::saturating_add);
    limits::check_unpacked(size)?;
    limits::check_packing(size, bytes.len() as u64).map(|()| archive)
}

fn check_options(format: Format, options: &ReadOptions) -> Result<()> {
    let (is_text, is_grid) = (
        matches!(format, Format::Text | Format::Arff | Format::Libsvm),
        matches!(format, Format::Text | Format::Workbook),
    );
    let idle = [
        ("delimiter", options.delimiter.is_some() && format != Format::Text),
        ("encoding", options.encoding.is_some() && !is_text),
        ("sheet", options.sheet.is_some() && !matches!(format, Format::Workbook | Format::Numpy)),
        ("header", options.header.is_some() && !is_grid),
        ("skip", options.skip.is_some() && !is_grid),
        ("decimal", options.decimal.is_some() && !is_grid),
    ];
    match idle.into_iter().find(|&(_, is_idle)| is_idle) {
        Some((option, _)) => {
            Err(Error::new(ErrorKind::Setting, format!("`{option}` has no effect on the format {}", format.name())))
        }
        None => Ok(()),
    }
}

/// The format is told from the contents, never from the name. `features` are those that a model expects.
pub(crate) fn open(source: &Source, options: &ReadOptions, features: Option<&[String]>) -> Result<(Format, Opened)> {
    let (head, mut stream) = peek(source.open()?, |_| true)?;
    let by_magic = match &head[..] {
        [] => return Err(bad_data("it is empty")),
        [b'P', b'K', 3, 4, ..] => {
            let bytes = read_all(stream)?;
            let is_numpy = archive(&bytes)?.file_names().any(|name| name.is_ok_and(|name| name.ends_with(".npy")));
            stream = Box::new(Cursor::new(bytes));
            Some(if is_numpy { Format::Numpy } else { Format::Workbook })
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some(Format::Workbook),
        [b'P', b'A', b'R', b'1', next, ..] if next.is_ascii_control() && !next.is_ascii_whitespace() => {
            Some(Format::Parquet)
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(Format::Numpy),
        _ => None,
    };
    let (format, opened) = match options.format.or(by_magic) {
        Some(format @ Format::Workbook) => (format, workbook::open(read_all(stream)?, options)?),
        Some(format @ Format::Parquet) => (format, parquet::open(read_all(stream)?)?),
        Some(format @ Format::Numpy) => (format, numpy::open(read_all(stream)?, options)?),
        format => open_text(stream, format, options, features)?,
    };
    check_options(format, options).map(|()| (format, opened))
}

/// Delimited text as UTF-8, from a position that its records had reached.
pub(crate) fn text_from(source: &Source, options: &ReadOptions, position: u64) -> Option<Stream> {
    let mut stream = encoding::decode(source.open().ok()?, options).ok()?.stream;
    std::io::copy(&mut stream.by_ref().take(position), &mut std::io::sink()).ok().map(|_| stream)
}

fn open_text(
    stream: Stream,
    format: Option<Format>,
    options: &ReadOptions,
    features: Option<&[String]>,
) -> Result<(Format, Opened)> {
    let decoded = encoding::decode(stream, options)?;
    let (head, stream) = (decoded.head.as_str(), decoded.stream);
    let format = format.unwrap_or(if arff::recognises(head) {
        Format::Arff
    } else if libsvm::recognises(head) {
        Format::Libsvm
    } else {
        Format::Text
    });
    let mut opened = match format {
        Format::Arff => arff::open(stream)?,
        Format::Libsvm => libsvm::open(stream, features)?,
        _ => text::open(stream, head, options),
    };
    opened.details.push(("encoding", decoded.encoding.name().to_lowercase()));
    opened.notices.extend(decoded.notice);
    Ok((format, opened))
}
