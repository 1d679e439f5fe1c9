//! Delimited text.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::Read;
use std::rc::Rc;

use csv::{ByteRecord, ReaderBuilder, StringRecord};
use lvqkit::Error;

use super::{Opened, Records, encoding};
use crate::cells::{CellRules, Kind};
use crate::header::is_comment;
use crate::source::{Stream, Watched, unreadable};
use crate::{ReadOptions, bad_data, limits};

/// In the order in which a tie is settled: the rarer a sign is inside cells, the earlier.
const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];

pub(super) fn overlong_row() -> Error {
    bad_data(format!("a row is past the limit of {} bytes", limits::ROW_BYTES))
        .with_help("look for a quote that is never closed")
}

/// Between spaces, a tab is one more space.
struct TabsAsSpaces(Stream);

impl Read for TabsAsSpaces {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|&count| buffer[..count].iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' '))
    }
}

/// `row_start` follows the byte at which the next row starts.
pub(super) fn records(stream: Stream, delimiter: u8, quoting: bool, row_start: Rc<Cell<u64>>) -> Records {
    let stream: Stream = if delimiter == b' ' { Box::new(TabsAsSpaces(stream)) } else { stream };

    let start = row_start.clone();
    let stream =
        Watched::new(
            stream,
            move |total| if total - start.get() > limits::ROW_BYTES as u64 { Err(overlong_row()) } else { Ok(()) },
        );
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .quoting(quoting)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(stream);
    let (mut spare, mut has_utf8, mut legacy) = (Some(ByteRecord::new()), false, None);
    Box::new(move |record| {
        let mut bytes = spare.take().unwrap_or_default();
        let has_row = reader.read_byte_record(&mut bytes).map_err(|error| match error.kind() {
            csv::ErrorKind::Io(cause) => unreadable(cause),
            _ => bad_data(error.to_string()),
        })?;
        row_start.set(reader.position().byte());
        let read = match StringRecord::from_byte_record(bytes) {
            Ok(read) => {
                has_utf8 = has_utf8 || !read.as_slice().is_ascii();
                read
            }
            Err(_) if has_utf8 => {
                let error =
                    bad_data(format!("line {} is not UTF-8, as the lines before it are", reader.position().line() - 1));
                return Err(error.with_help("save the file in one encoding, or give `encoding`"));
            }
            // The first rows were plain ASCII, and this one shows the encoding.
            Err(error) => {
                let bytes = error.into_byte_record();
                let encoding = *legacy.get_or_insert_with(|| encoding::guess_legacy(bytes.as_slice()));
                bytes.iter().map(|cell| encoding.decode_without_bom_handling(cell).0).collect()
            }
        };
        spare = Some(std::mem::replace(record, read).into_byte_record());
        Ok(has_row)
    })
}

/// High if the delimiter cuts the lines into equally many cells that look like data.
fn score(head: &str, delimiter: u8, rules: &CellRules) -> f64 {
    let mut next = records(Box::new(std::io::Cursor::new(head.to_owned())), delimiter, true, Rc::default());
    let (mut record, mut widths, mut lines, mut cells, mut numbers) =
        (StringRecord::new(), HashMap::new(), 0.0, 1.0, 0.0);
    while lines < 200.0 && next(&mut record).unwrap_or(false) {
        let filled = record.iter().filter(|cell| !cell.trim().is_empty());
        if filled.clone().next().is_none_or(is_comment) {
            continue;
        }
        lines += 1.0;
        // A line counts for its width with its empty cells, and for its width without them.
        *widths.entry((false, record.len())).or_insert(0.0) += 1.0;
        *widths.entry((true, filled.clone().count())).or_insert(0.0) += 1.0;
        for cell in filled.take(100) {
            cells += 1.0;
            numbers += f64::from(rules.kind(cell) != Kind::Word);
        }
    }
    let agreeing = widths.iter().filter(|&(&(_, width), _)| width > 1).map(|(_, &count)| count).fold(0.0, f64::max);
    // Words have spaces in them, so those must earn their place with numbers.
    let floor = if delimiter == b' ' { 0.0 } else { 0.2 };
    if agreeing > 0.0 { agreeing / lines * (floor + numbers / cells) } else { 0.0 }
}

pub(super) fn open(stream: Stream, head: &str, options: &ReadOptions) -> Opened {
    let rules = CellRules::new(options);
    let declared = head
        .lines()
        .next()
        .and_then(|line| line.trim_matches('"').strip_prefix("sep="))
        .and_then(|sign| sign.bytes().next())
        .filter(u8::is_ascii);
    let delimiter = options.delimiter.or(declared).unwrap_or_else(|| {
        let scored = DELIMITERS
            .into_iter()
            .filter(|&delimiter| head.contains(delimiter as char))
            .map(|delimiter| (delimiter, score(head, delimiter, &rules)));
        // A later one must be clearly better.
        scored.fold((b',', 0.0), |best, next| if next.1 > 1.1 * best.1 { next } else { best }).0
    });
    let name = match delimiter {
        b',' => "comma".to_owned(),
        b';' => "semicolon".to_owned(),
        b'\t' => "tab".to_owned(),
        b' ' => "space".to_owned(),
        other => (other as char).to_string(),
    };
    let position = Rc::default();
    let records = records(stream, delimiter, true, Rc::clone(&position));
    Opened { delimiter: Some(delimiter), position, details: vec![("delimiter", name)], ..Opened::new(records, None) }
}
