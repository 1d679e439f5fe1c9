//! From bytes to UTF-8.

use std::io::{BufRead, BufReader};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use lvqkit::{Error, ErrorKind, Result};

use crate::source::{Stream, peek, unreadable};
use crate::{ReadOptions, bad_data, limits};

pub(super) struct Decoded {
    pub stream: Stream,
    /// Its first whole lines.
    pub head: String,
    pub encoding: &'static Encoding,
    pub notice: Option<String>,
}

pub(super) fn guess_legacy(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, false);
    let guess = detector.guess(None, Utf8Detection::Deny);
    // A lone ° or µ says too little, and Western Europe's encoding is by far the likeliest source.
    if bytes.windows(2).all(|pair| pair[0].is_ascii() || pair[1].is_ascii())
        && bytes.iter().filter(|byte| !byte.is_ascii()).count() < 4
    {
        encoding_rs::WINDOWS_1252
    } else {
        guess
    }
}

fn guess(head: &[u8]) -> (&'static Encoding, bool) {
    let zeros = |parity: usize| head.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    match Encoding::for_bom(head) {
        Some((encoding, _)) => (encoding, true),
        None if 4 * zeros(1) > head.len() && 8 * zeros(0) < zeros(1) => (UTF_16LE, true),
        None if 4 * zeros(0) > head.len() && 8 * zeros(1) < zeros(0) => (UTF_16BE, true),
        None if str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none()) => (UTF_8, true),
        None => (guess_legacy(head), false),
    }
}

fn has_enough_lines(bytes: &[u8]) -> bool {
    bytes.len() > limits::ROW_BYTES
        || (bytes.len() >= 1 << 18 && memchr::memchr2_iter(b'\n', b'\r', bytes).nth(20).is_some())
        || memchr::memmem::find(bytes, &[0; 4]).is_some()
}

pub(super) fn decode(stream: Stream, options: &ReadOptions) -> Result<Decoded> {
    let (raw, stream) = peek(stream, has_enough_lines)?;
    let (encoding, is_sure) = match &options.encoding {
        Some(label) => {
            let unknown = || {
                Error::new(ErrorKind::Setting, format!("`encoding` {label:?} is unknown"))
                    .with_help("try utf-8, utf-16le, windows-1252, gbk or shift_jis")
            };
            (Encoding::for_label(label.replace("latin-", "latin").as_bytes()).ok_or_else(unknown)?, true)
        }
        None => guess(&raw),
    };
    let mut stream = BufReader::new(
        DecodeReaderBytesBuilder::new()
            .encoding((encoding != UTF_8).then_some(encoding))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(stream),
    );
    for _ in 0..options.skip.unwrap_or(0) {
        if stream.skip_until(if raw.contains(&b'\n') { b'\n' } else { b'\r' }).map_err(|cause| unreadable(&cause))? == 0
        {
            break;
        }
    }
    let (head, stream) = peek(Box::new(stream), has_enough_lines)?;
    if head.iter().take(4096).any(|&byte| byte == 0) {
        let help =
            "tables are read from text, Excel, ODS, Parquet, NumPy, ARFF and LIBSVM files, and may be packed with gzip";
        return Err(bad_data("it holds binary data of no known table format").with_help(help));
    }
    let end = memchr::memrchr2(b'\n', b'\r', &head).filter(|_| has_enough_lines(&head)).unwrap_or(head.len());
    if end > limits::ROW_BYTES && memchr::memchr2(b'\n', b'\r', &head[end - limits::ROW_BYTES..end]).is_none() {
        return Err(super::text::overlong_row());
    }
    let notice = (!is_sure).then(|| {
        format!("the text is not UTF-8, and is read as {}; if names look wrong, give `encoding`", encoding.name())
    });
    Ok(Decoded { head: String::from_utf8_lossy(&head[..end]).into_owned(), stream, encoding, notice })
}

/// The lines of a stream, with any line end.
pub(super) fn lines(stream: Stream) -> impl Iterator<Item = Result<String>> {
    let mut records = super::text::records(stream, b'\0', false, Default::default());
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        records(&mut record).map(|has_line| has_line.then(|| record.as_slice().trim().to_owned())).transpose()
    })
}
