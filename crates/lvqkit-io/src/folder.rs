//! A table that is a folder of parts, as Spark, Dask, Arrow and `split` write them.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use lvqkit::{Error, Result};

use crate::grid::HEAD_ROWS;
use crate::input::Input;
use crate::source::{Stream, peek, unreadable};
use crate::table::named;
use crate::{Format, ReadOptions, Source, bad_data, limits};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
pub(crate) const ONE_KIND: &str =
    "a folder must hold Parquet parts only, or parts of delimited text only; or name one file";

/// One file, with its path within the folder.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub source: Source,
    pub name: String,
}

pub(crate) fn in_part(error: Error, name: &str) -> Error {
    if name.is_empty() { error } else { named(error, &format!("in its part {name}")) }
}

/// A key under which part.10 comes after part.9: each run of digits is ordered by its length first.
fn in_counting_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

/// The parts in their order. There is at least one.
pub(crate) fn parts(folder: &Path) -> Result<Vec<Part>> {
    // The writers leave marks and checksums beside the parts, under names that begin so.
    let is_data = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with(['_', '.']) || (entry.file_type().is_dir() && name.contains('='))
    };
    let walk = walkdir::WalkDir::new(folder).follow_links(true);
    let walk = walk.sort_by_key(|entry| in_counting_order(&entry.file_name().to_string_lossy()));
    let mut parts = Vec::new();
    for entry in walk.into_iter().filter_entry(is_data) {
        let entry = entry.map_err(|cause| bad_data(format!("cannot read it: {cause}")))?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).display().to_string();
            parts.push(Part { source: Source::new(entry.path())?, name });
        }
    }
    if parts.is_empty() { Err(bad_data("the folder has no file").with_help("name a file")) } else { Ok(parts) }
}

impl Part {
    /// Its first bytes, among which its header lies if it has one.
    fn head(&self) -> Result<bytes::Bytes> {
        let has_lines =
            |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).nth(20).is_some() || bytes.len() > limits::ROW_BYTES;
        let head = self.source.open().and_then(|stream| peek(stream, has_lines));
        head.map(|(head, _)| head).map_err(|error| in_part(error, &self.name))
    }

    pub fn is_parquet(&self) -> Result<bool> {
        let head = self.source.open().and_then(|stream| peek(stream, |_| true));
        head.map(|(head, _)| head.starts_with(b"PAR1")).map_err(|error| in_part(error, &self.name))
    }

    /// The path without its numbers. Files that differ in the rest, such as train.csv and test.csv, are tables of their own.
    fn series(&self) -> String {
        // `split` numbers its parts with two letters, and Spark follows the number with an id that differs from job to job.
        let is_of_split = self.name.len() == 3 && self.name.starts_with('x');
        let is_of_spark = self
            .name
            .strip_prefix("part-")
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && rest.contains("-c0"));
        let length = match (is_of_split, is_of_spark) {
            (true, _) => "x".len(),
            (_, true) => "part".len(),
            _ => usize::MAX,
        };
        self.name.chars().filter(|c| !c.is_ascii_digit()).take(length).collect()
    }

    /// Its format, and the names in its header if it has one.
    fn header(&self, options: &ReadOptions) -> Result<(Format, Option<Vec<String>>)> {
        let (format, input) = Input::open(&self.source, options, None).map_err(|error| in_part(error, &self.name))?;
        Ok((format, (format == Format::Text && input.schema.is_named).then_some(input.schema.names)))
    }

    fn refusal(&self, fault: &str, help: &str) -> Error {
        in_part(bad_data(fault).with_help(help), &self.name)
    }
}

/// Each line without its padding, and the place where the next begins.
fn lines(head: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    head.split_inclusive(|&byte| byte == b'\n').scan(0, |end, line| {
        *end += line.len();
        Some((line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii(), *end))
    })
}

/// The line that holds the most of these names, with the place where the next begins.
fn header_line<'h>(head: &'h [u8], names: &[String]) -> Option<(&'h [u8], usize)> {
    const NAMES_AT_EACH_END: usize = 20;
    let some = || names.iter().take(NAMES_AT_EACH_END).chain(names.iter().rev().take(NAMES_AT_EACH_END));
    let found = |line: &[u8]| some().filter(|name| memchr::memmem::find(line, name.as_bytes()).is_some()).count();
    lines(head).take(HEAD_ROWS).min_by_key(|(line, _)| std::cmp::Reverse(found(line)))
}

/// Parts of delimited text, which are read as one file.
#[derive(Debug)]
pub(crate) struct TextParts {
    /// Each comes with the number of bytes at its start that repeat the first part's.
    parts: Vec<(Part, usize)>,
}

impl TextParts {
    pub fn open(parts: Vec<Part>, options: &ReadOptions) -> Result<Self> {
        for part in &parts {
            if Path::new(&part.name).parent().is_some_and(|folder| folder.to_string_lossy().contains('=')) {
                return Err(part.refusal("its folder's name stands for a column", "save such a table as Parquet"));
            }
            if part.series() != parts[0].series() {
                let fault = format!("its name differs from {} in more than a number", parts[0].name);
                return Err(
                    part.refusal(&fault, "name the parts of one table as in part-1.csv, part-2.csv; or name one file")
                );
            }
        }
        let lengths = parts.iter().map(|part| Ok(part.head()?.len())).collect::<Result<Vec<_>>>()?;
        // A part may have too few rows to show whether its first line is a header, so one of the longest is asked.
        let longest = parts.iter().zip(&lengths).min_by_key(|&(_, &length)| std::cmp::Reverse(length.min(1 << 12)));
        let (longest, _) = longest.expect("a folder has parts");
        let (head, (format, mut names)) = (longest.head()?, longest.header(options)?);
        if !matches!(format, Format::Text | Format::Libsvm) || head.contains(&0) || options.transpose {
            return Err(
                longest.refusal("it is no Parquet file, nor rows of text in UTF-8 or a one-byte encoding", ONE_KIND)
            );
        }
        let mut header = names.as_ref().and_then(|names| header_line(&head, names)).map(|(line, _)| line.to_vec());

        let mut placed: Vec<(Part, usize)> = Vec::new();
        for part in parts.iter().zip(&lengths).filter(|&(_, &length)| length > 0).map(|(part, _)| part) {
            let head = part.head()?;
            let mut end =
                lines(&head).take(HEAD_ROWS).find(|(line, _)| Some(*line) == header.as_deref()).map(|(_, end)| end);
            if let Some((_, Some(own))) = end.is_none().then(|| part.header(options).ok()).flatten() {
                if names.as_ref().map_or(!placed.is_empty(), |names| *names != own) {
                    let fault = format!("its header differs from that of {}", longest.name);
                    return Err(part.refusal(&fault, "give all parts the same columns, in the same order"));
                }
                let line = header_line(&head, &own);
                (header, end) = (header.or(line.map(|(line, _)| line.to_vec())), line.map(|(_, end)| end));
                names = Some(own);
            }
            let mark = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            placed.push((part.clone(), if placed.is_empty() { 0 } else { end.unwrap_or(mark) }));
        }
        Ok(Self { parts: placed })
    }

    pub fn length(&self) -> u64 {
        self.parts.iter().filter_map(|(part, _)| part.source.length()).sum()
    }

    /// All their bytes. Only one file is open at a time.
    pub fn joined(self: Arc<Self>) -> Stream {
        Box::new(Joined { parts: self, next: 0, open: BufReader::new(Box::new(io::empty())), last_byte: b'\n' })
    }

    fn bytes_of(&self, place: usize) -> Result<Stream> {
        let (part, repeated) = &self.parts[place];
        let mut stream = part.source.open()?;
        io::copy(&mut stream.by_ref().take(*repeated as u64), &mut io::sink()).map_err(|cause| unreadable(&cause))?;
        Ok(stream)
    }
}

struct Joined {
    parts: Arc<TextParts>,
    next: usize,
    open: BufReader<Stream>,
    last_byte: u8,
}

impl Read for Joined {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let in_own_part =
            |error: Error, place: usize| io::Error::other(in_part(error, &self.parts.parts[place].0.name));
        let has_ended = |open: &mut BufReader<Stream>, next: usize| {
            open.fill_buf().map(<[u8]>::is_empty).map_err(|cause| in_own_part(unreadable(&cause), next - 1))
        };
        while has_ended(&mut self.open, self.next)? && self.next < self.parts.parts.len() {
            // The last line of a part may lack its end, and must not run into the next part's first.
            let line_end: &[u8] = if self.last_byte == b'\n' { b"" } else { b"\n" };
            let bytes = self.parts.bytes_of(self.next).map_err(|error| in_own_part(error, self.next))?;
            self.open = BufReader::new(Box::new(line_end.chain(bytes)));
            self.next += 1;
        }
        let count = self.open.read(buffer)?;
        self.last_byte = buffer[..count].last().copied().unwrap_or(self.last_byte);
        Ok(count)
    }
}
