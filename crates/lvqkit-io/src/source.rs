//! Where a table's bytes come from.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use flate2::bufread::GzDecoder;
use lvqkit::internal::Cache;
use lvqkit::{Error, Result};
use positioned_io::{SizeCursor, Slice};

use crate::folder::TextParts;
use crate::{bad_data, limits};

const BUILTIN: [(&str, &str); 3] = [
    ("iris", include_str!("../data/iris.csv")),
    ("wine", include_str!("../data/wine.csv")),
    ("wdbc", include_str!("../data/wdbc.csv")),
];

pub(crate) type Stream = Box<dyn Read>;

pub(crate) trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

const GZIP: [u8; 2] = [0x1f, 0x8b];

/// A file, a folder of parts, standard input, or bytes in memory. A file may be packed with gzip.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    pub(crate) place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    File(PathBuf),
    /// A stretch of a file's bytes.
    Within(PathBuf, Range<u64>),
    StandardInput,
    Memory(Bytes),
    /// This many bytes of a pipe or an archive, which were too many for memory.
    Spooled(Arc<Cache>, u64),
    TextParts(Arc<TextParts>),
}

pub(crate) fn unreadable(cause: &io::Error) -> Error {
    match cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
        Some(ours) => ours.clone(),
        None if cause.kind() == io::ErrorKind::UnexpectedEof => bad_data("the file is cut off"),
        None => bad_data(format!("cannot read it: {cause}")),
    }
}

/// The first bytes of a stream, until `is_enough` says so or it ends, and the whole stream again.
pub(crate) fn peek(mut stream: Stream, is_enough: impl Fn(&[u8]) -> bool) -> Result<(Bytes, Stream)> {
    let mut head = Vec::new();
    loop {
        let more = head.len().max(1 << 16) as u64;
        if (&mut stream).take(more).read_to_end(&mut head).map_err(|cause| unreadable(&cause))? == 0 || is_enough(&head)
        {
            let head = Bytes::from(head);
            return Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))));
        }
    }
}

pub(crate) fn read_all(stream: impl Read) -> Result<Bytes> {
    let mut bytes = Vec::new();
    stream.take(limits::UNPACKED_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(&cause))?;
    limits::check_unpacked(bytes.len() as u64).map(|()| bytes.into())
}

/// Calls `watch` with the bytes read so far, and fails if that does.
struct Watched<R, F> {
    inner: R,
    total: u64,
    watch: F,
}

impl<R: Read, F: FnMut(u64) -> Result<()>> Watched<R, F> {
    fn new(inner: R, watch: F) -> Self {
        Self { inner, total: 0, watch }
    }
}

impl<R: Read, F: FnMut(u64) -> Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.total += count as u64;
        (self.watch)(self.total).map(|()| count).map_err(io::Error::other)
    }
}

/// The members of a gzip file, one after another. Like `gzip`, it passes over the zeros that pad a member to a block.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            if let count @ 1.. = member.read(buffer)? {
                return Ok(count);
            }
            let rest = member.get_mut();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

impl Source {
    /// A path as the command line takes it: `-` is standard input, and `builtin:iris`, `builtin:wine`
    /// and `builtin:wdbc` are embedded tables.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        match name.strip_prefix("builtin:") {
            Some(wanted) => match BUILTIN.iter().find(|(known, _)| *known == wanted) {
                Some((_, text)) => Ok(Self::from_bytes(&name, *text)),
                None => Err(bad_data(format!("there is no table {name}"))
                    .with_help("there are builtin:iris, builtin:wine and builtin:wdbc")),
            },
            None if name == "-" => Ok(Self { name: "standard input".to_owned(), place: Place::StandardInput }),
            None => Ok(Self { name, place: Place::File(path.as_ref().to_owned()) }),
        }
    }

    /// The contents of a file, with a name for messages.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.to_owned(), place: Place::Memory(bytes.into().into()) }
    }

    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All that is left of a stream, held in memory.
    pub(crate) fn holding(stream: impl Read) -> Result<Self> {
        Ok(Self { name: String::new(), place: Place::Memory(read_all(stream)?) })
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        if let Place::File(path) = &self.place { Some(path.as_path()).filter(|path| path.is_dir()) } else { None }
    }

    /// Whether it can be read twice, as a pipe cannot.
    pub(crate) fn is_repeatable(&self) -> bool {
        match &self.place {
            Place::File(path) => path.is_file() || path.is_dir(),
            Place::StandardInput => false,
            Place::Within(..) | Place::Memory(_) | Place::Spooled(..) | Place::TextParts(_) => true,
        }
    }

    /// The same bytes in a form that can be read twice.
    pub(crate) fn repeatable(&self, memory: Option<usize>) -> Result<Self> {
        if self.is_repeatable() {
            return Ok(self.clone());
        }
        Self::keeping(self.raw()?, memory)
    }

    /// All that is left of a stream. It goes to disk if it takes much of this `memory`.
    pub(crate) fn keeping(mut stream: impl Read, memory: Option<usize>) -> Result<Self> {
        let Some(most) = memory.map(|memory| (memory as u64 / 8).clamp(1 << 16, limits::UNPACKED_BYTES)) else {
            return Self::holding(stream);
        };
        let mut bytes = Vec::new();
        let mut read = |most: u64, bytes: &mut Vec<u8>| {
            bytes.clear();
            (&mut stream).take(most).read_to_end(bytes).map_err(|cause| unreadable(&cause))
        };
        if (read(most, &mut bytes)? as u64) < most {
            return Ok(Self::from_bytes("", bytes));
        }
        let (mut cache, mut length) = (Cache::new()?, 0);
        while !bytes.is_empty() {
            cache.write(length, &bytes)?;
            length += bytes.len();
            read(1 << 20, &mut bytes)?;
        }
        Ok(Self { name: String::new(), place: Place::Spooled(Arc::new(cache), length as u64) })
    }

    pub(crate) fn within(path: &Path, bytes: Range<u64>) -> Self {
        Self { name: String::new(), place: Place::Within(path.to_owned(), bytes) }
    }

    pub(crate) fn of_text_parts(parts: TextParts) -> Self {
        Self { name: String::new(), place: Place::TextParts(Arc::new(parts)) }
    }

    /// The bytes that `opened` gives, in a form that can be read from any place. A plain file stays on its disk.
    pub(crate) fn unpacked(&self, opened: Stream, memory: Option<usize>) -> Result<Self> {
        let is_plain = self.is_repeatable() && !peek(self.raw()?, |_| true)?.0.starts_with(&GZIP);
        if is_plain { Ok(self.clone()) } else { Self::keeping(opened, memory) }
    }

    pub(crate) fn seekable(&self) -> Result<Box<dyn Seekable>> {
        let open = |path| File::open(path).map_err(|cause| unreadable(&cause));
        match &self.place {
            Place::File(path) => Ok(Box::new(open(path)?)),
            Place::Within(path, bytes) => {
                Ok(Box::new(SizeCursor::new(Slice::new(open(path)?, bytes.start, self.length()))))
            }
            Place::Memory(bytes) => Ok(Box::new(Cursor::new(bytes.clone()))),
            Place::Spooled(cache, _) => Ok(Box::new(cache.clone().bytes())),
            Place::StandardInput | Place::TextParts(_) => Self::holding(self.raw()?)?.seekable(),
        }
    }

    /// The bytes as they are stored, if that is known.
    pub(crate) fn length(&self) -> Option<u64> {
        match &self.place {
            Place::File(path) => path.metadata().ok().map(|metadata| metadata.len()),
            Place::Within(_, bytes) => Some(bytes.end - bytes.start),
            Place::StandardInput => None,
            Place::Memory(bytes) => Some(bytes.len() as u64),
            Place::Spooled(_, length) => Some(*length),
            Place::TextParts(parts) => Some(parts.length()),
        }
    }

    fn raw(&self) -> Result<Stream> {
        Ok(match &self.place {
            Place::StandardInput => Box::new(io::stdin()),
            Place::TextParts(parts) => parts.clone().joined(),
            Place::File(_) | Place::Within(..) | Place::Memory(_) | Place::Spooled(..) => self.seekable()?,
        })
    }

    pub(crate) fn open(&self) -> Result<Stream> {
        let (head, stream) = peek(self.raw()?, |_| true)?;
        if !head.starts_with(&GZIP) {
            return Ok(stream);
        }
        let packed = Arc::new(AtomicU64::new(0));
        let counter = packed.clone();
        let counted = Watched::new(stream, move |total| {
            counter.store(total, Ordering::Relaxed);
            Ok(())
        });
        let unpacked = Members(Some(GzDecoder::new(BufReader::with_capacity(1 << 15, counted))));
        Ok(Box::new(Watched::new(unpacked, move |total| limits::check_packing(total, packed.load(Ordering::Relaxed)))))
    }
}
