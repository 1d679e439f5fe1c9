//! A table that is a folder of parts, as Spark, Dask, Arrow and `split` write them.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use lvqkit::{Error, Result};

use crate::input::Input;
use crate::source::{Stream, peek, unreadable};
use crate::table::named;
use crate::{Format, ReadOptions, Source, bad_data};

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
    fn head(&self) -> Result<bytes::Bytes> {
        let head = self.source.open().and_then(|stream| peek(stream, |bytes| bytes.contains(&b'\n')));
        head.map(|(head, _)| head).map_err(|error| in_part(error, &self.name))
    }

    pub fn is_parquet(&self) -> Result<bool> {
        let head = self.source.open().and_then(|stream| peek(stream, |_| true));
        head.map(|(head, _)| head.starts_with(b"PAR1")).map_err(|error| in_part(error, &self.name))
    }

    /// The name without its numbers. Files that differ in the rest, such as train.csv and test.csv, are tables of their own.
    fn series(&self) -> String {
        let name = Path::new(&self.name).file_name().unwrap_or_default().to_string_lossy();
        // `split` numbers its parts with two letters, and Spark puts the same long id into each name.
        let is_of_split = name.len() == 3 && name.starts_with('x');
        name.chars().filter(|c| !c.is_ascii_digit()).take(if is_of_split { 1 } else { usize::MAX }).collect()
    }
}

/// Parts of delimited text, which are read as one file.
#[derive(Debug)]
pub(crate) struct TextParts {
    /// Each comes with the number of bytes at its start that repeat the first part's.
    parts: Vec<(Part, usize)>,
}

impl TextParts {
    pub fn open(parts: Vec<Part>, options: &ReadOptions) -> Result<Self> {
        let refuse = |part: &Part, fault: &str, help: &str| Err(in_part(bad_data(fault).with_help(help), &part.name));
        let mut heads = Vec::new();
        for part in &parts {
            if Path::new(&part.name).parent().is_some_and(|folder| folder.to_string_lossy().contains('=')) {
                return refuse(part, "its folder's name stands for a column", "save such a table as Parquet");
            }
            if part.series() != parts[0].series() {
                let fault = format!("its name differs from {} in more than a number", parts[0].name);
                return refuse(
                    part,
                    &fault,
                    "name the parts of one table as in part-1.csv, part-2.csv; or name one file",
                );
            }
            let head = part.head()?;
            let line_end = memchr::memchr(b'\n', &head).map_or(head.len(), |end| end + 1);
            heads.push(head[..line_end].to_vec());
        }
        let line = |head: &'_ [u8]| head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii().to_vec();
        let filled: Vec<(Part, Vec<u8>)> = parts.into_iter().zip(heads).filter(|(_, head)| !head.is_empty()).collect();
        let (first, header) = filled.first().ok_or_else(|| bad_data("all its parts are empty"))?;
        // A part may have no rows, and nothing then shows that its one line is a header.
        let is_shared = filled.len() > 1 && filled.iter().all(|(_, head)| line(head) == line(header));
        let (format, names) = match Input::open(&first.source, options, None) {
            Ok((format, input)) => (format, input.schema.is_named.then_some(input.schema.names)),
            Err(_) if is_shared => (Format::Text, Some(Vec::new())),
            Err(error) => return Err(in_part(error, &first.name)),
        };
        if !matches!(format, Format::Text | Format::Libsvm) || header.contains(&0) || options.transpose {
            return refuse(first, "it is no Parquet file, nor rows of text in UTF-8 or a one-byte encoding", ONE_KIND);
        }
        let names = names.filter(|_| format == Format::Text);
        let mut placed = vec![(first.clone(), 0)];
        for (part, head) in &filled[1..] {
            let text = String::from_utf8_lossy(head);
            let cells: Vec<&str> =
                text.split([',', ';', '\t', '|']).map(|cell| cell.trim_matches(is_padding)).collect();
            let is_header = |names: &Vec<String>| {
                2 * names.iter().filter(|name| cells.contains(&name.as_str())).count() > names.len()
            };
            let is_repeated = names.is_some() && line(head) == line(header);
            if !is_repeated && names.as_ref().is_some_and(is_header) {
                return refuse(
                    part,
                    "its header differs from the first part's",
                    "give all parts the same columns, in the same order",
                );
            }
            let mark = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            placed.push((part.clone(), if is_repeated { head.len() } else { mark }));
        }
        Ok(Self { parts: placed })
    }

    pub fn count(&self) -> usize {
        self.parts.len()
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

fn is_padding(c: char) -> bool {
    c.is_whitespace() || c == '"' || c == '\u{feff}'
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
        while has_ended(&mut self.open, self.next)? && self.next < self.parts.count() {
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
