//! One NumPy array: a vector, a matrix or a record array.

use std::io::{Seek, SeekFrom};

use lvqkit::Result;
use npyz::{DType, Endianness, NpyHeader, Order, TimeUnits, TypeChar, TypeStr};

use super::{guarded, moment};
use crate::schema::Type;
use crate::source::{Seekable, unreadable};
use crate::typed::Batch;
use crate::{ReadOptions, Source, bad_data, limits};

/// How the cells of one column are stored.
#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    kind: TypeChar,
    size: usize,
    is_big_endian: bool,
    time_unit: Option<TimeUnits>,
}

impl Field {
    fn new(name: &str, kind: &TypeStr) -> Result<Self> {
        use TypeChar::*;
        match (kind.type_char(), kind.num_bytes()) {
            (Float, Some(size @ (2 | 4 | 8)))
            | (Int | Uint | Bool | DateTime | TimeDelta, Some(size @ (1 | 2 | 4 | 8)))
            | (UnicodeStr | ByteStr, Some(size @ 1..=limits::CELL_BYTES)) => {
                let (is_big_endian, time_unit) = (kind.endianness() == Endianness::Big, kind.time_units());
                Ok(Self { name: name.to_owned(), kind: kind.type_char(), size, is_big_endian, time_unit })
            }
            // A field without a name pads a record, so that the next one is aligned.
            (RawData, Some(size @ 1..=64)) if name.is_empty() => {
                Ok(Self { name: String::new(), kind: RawData, size, is_big_endian: false, time_unit: None })
            }
            (Object, _) => Err(bad_data("it holds pickled Python objects, which are never loaded")
                .with_help("save text with astype(str), and numbers with astype(float)")),
            _ => Err(bad_data(format!("the NumPy type {kind} is not read"))
                .with_help("save floats of up to 64 bits, integers, booleans, dates or text")),
        }
    }

    pub fn declared(&self) -> Type {
        match self.kind {
            TypeChar::Bool => Type::Boolean,
            TypeChar::UnicodeStr | TypeChar::ByteStr | TypeChar::RawData => Type::Text,
            TypeChar::DateTime | TypeChar::TimeDelta => Type::Time,
            _ => Type::Number,
        }
    }

    /// The bits of a cell of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    fn bits(&self, cell: &[u8]) -> u64 {
        let little = match *cell {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => cell.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes)),
        };
        if self.is_big_endian { little.swap_bytes() >> (64 - 8 * cell.len()) } else { little }
    }

    #[inline(always)]
    fn signed(&self, cell: &[u8]) -> i64 {
        (self.bits(cell) as i64) << (64 - 8 * cell.len()) >> (64 - 8 * cell.len())
    }

    #[inline(always)]
    fn number(&self, cell: &[u8]) -> f64 {
        match (self.kind, cell.len()) {
            (TypeChar::Float, 2) => half::f16::from_bits(self.bits(cell) as u16).into(),
            (TypeChar::Float, 4) => f32::from_bits(self.bits(cell) as u32).into(),
            (TypeChar::Float, _) => f64::from_bits(self.bits(cell)),
            (TypeChar::Int, _) => self.signed(cell) as f64,
            _ => self.bits(cell) as f64,
        }
    }

    fn time(&self, count: i64) -> String {
        use TimeUnits::*;
        let lengths = [(Nanosecond, 1), (Microsecond, 1000), (Millisecond, 1_000_000)];
        let seconds = [(Second, 1), (Minute, 60), (Hour, 3600), (Day, 86_400), (Week, 604_800)];
        let mut lengths = lengths.into_iter().chain(seconds.map(|(unit, length)| (unit, length * 1_000_000_000)));
        match lengths.find(|&(unit, _)| self.time_unit == Some(unit)) {
            _ if count == i64::MIN => String::new(),
            Some((_, length)) if self.kind == TypeChar::DateTime => moment(i128::from(count) * length / 1000),
            _ => count.to_string(),
        }
    }

    fn text(&self, cell: &[u8]) -> String {
        match self.kind {
            TypeChar::UnicodeStr => cell
                .chunks(4)
                .filter_map(|code| char::from_u32(self.bits(code) as u32))
                .take_while(|&c| c != '\0')
                .collect(),
            TypeChar::RawData => String::new(),
            TypeChar::ByteStr => String::from_utf8_lossy(cell).trim_end_matches('\0').to_owned(),
            TypeChar::DateTime | TypeChar::TimeDelta => self.time(self.signed(cell)),
            TypeChar::Bool => if cell == [0] { "False" } else { "True" }.to_owned(),
            TypeChar::Int => self.signed(cell).to_string(),
            TypeChar::Float => self.number(cell).to_string(),
            _ => self.bits(cell).to_string(),
        }
    }

    /// Fills in a column from cells that lie `step` bytes apart.
    fn fill(&self, bytes: &[u8], step: usize, batch: &mut Batch, column: usize) {
        let cells = |size: usize| bytes.chunks(step).map(move |rest| &rest[..size]);
        let is_plain_float = self.kind == TypeChar::Float && !self.is_big_endian;
        // The two usual types get loops of their own, in which nothing is left to decide.
        match self.size {
            8 if is_plain_float => {
                batch.set_numbers(column, cells(8).map(|cell| f64::from_le_bytes(cell.as_chunks().0[0])))
            }
            4 if is_plain_float => {
                batch.set_numbers(column, cells(4).map(|cell| f32::from_le_bytes(cell.as_chunks().0[0]).into()))
            }
            _ if self.declared().is_text() => {}
            size => batch.set_numbers(column, cells(size).map(|cell| self.number(cell))),
        }
        if self.kind == TypeChar::Float || (self.declared() == Type::Number && !batch.needs_all_digits(column)) {
            batch.spell_numbers(column, self.kind == TypeChar::Float && self.size < 8);
        } else {
            batch.set_texts(column, cells(self.size).map(|cell| self.text(cell)));
        }
    }
}

pub(super) struct Array {
    pub rows: usize,
    pub fields: Vec<Field>,
    pub source: Source,
    /// Where the cells begin in the source.
    start: u64,
    is_by_column: bool,
}

impl Array {
    /// A vector's column gets this name. With the option `transpose`, a matrix's rows become its columns.
    pub fn open(mut source: Source, name: &str, options: &ReadOptions) -> Result<Self> {
        let transpose = options.transpose;
        let mut file = source.seekable()?;
        let header = guarded("NumPy", || NpyHeader::from_reader(&mut file))?;
        let (rows, columns, is_turned) = match (header.shape(), header.dtype()) {
            ([], _) => (1, 1, false),
            (&[rows], _) => (rows as usize, 1, false),
            (&[rows, columns], DType::Plain(_)) if transpose && columns > 1 => (columns as usize, rows as usize, true),
            (&[rows, columns], DType::Plain(_)) => (rows as usize, columns as usize, false),
            (shape, _) => {
                return Err(bad_data(format!("an array has {} dimensions, where a table has two", shape.len()))
                    .with_help("reshape it to one row for each sample"));
            }
        };
        limits::check_size(1, columns)?;
        let flat = |field: &npyz::Field| match &field.dtype {
            DType::Plain(kind) => Field::new(&field.name, kind),
            _ => Err(bad_data("a field of the record array is itself an array or a record")),
        };
        let fields = match header.dtype() {
            DType::Plain(kind) => vec![Field::new(if columns == 1 { name } else { "" }, &kind)?; columns],
            DType::Record(fields) => fields.iter().map(flat).collect::<Result<_>>()?,
            DType::Array(..) => return Err(bad_data("the cells of the array are themselves arrays")),
        };
        let start = file.stream_position().map_err(|cause| unreadable(&cause))?;
        let size = rows.saturating_mul(fields.iter().map(|field| field.size).sum()) as u64;
        if size > source.length().unwrap_or(0).saturating_sub(start) {
            return Err(bad_data("the file is cut off"));
        }
        let is_by_column = (header.order() == Order::Fortran) != is_turned && columns > 1;
        // A batch of so many columns would take a tiny read from the disk for each.
        let room = options.memory.map_or(u64::MAX, |memory| memory as u64 / 4).min(limits::UNPACKED_BYTES);
        if is_by_column && columns > 256 && size <= room {
            source = Source::holding(source.open()?)?;
        }
        Ok(Self { rows, fields, source, start, is_by_column })
    }

    fn read(&self, file: &mut dyn Seekable, offset: usize, length: usize, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(length, 0);
        let read = file.seek(SeekFrom::Start(self.start + offset as u64)).and_then(|_| file.read_exact(bytes));
        read.map_err(|cause| unreadable(&cause))
    }

    /// Every cell of a vector, as a number or as text.
    fn cells<T>(&self, convert: impl Fn(&Field, &[u8]) -> T) -> Result<Vec<T>> {
        let (Some(field), mut bytes) = (self.fields.first(), Vec::new()) else { return Ok(Vec::new()) };
        self.read(&mut *self.source.seekable()?, 0, self.rows * self.fields.len() * field.size, &mut bytes)?;
        Ok(bytes.chunks(field.size).map(|cell| convert(field, cell)).collect())
    }

    pub fn numbers(&self) -> Result<Vec<f64>> {
        if self.fields.iter().any(|field| field.declared().is_text() || field.size != self.fields[0].size) {
            return Err(bad_data("a part of its sparse matrix holds no numbers"));
        }
        self.cells(Field::number)
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        self.cells(Field::text)
    }

    /// Fills in the array's columns of a batch, which start at `first_column`. `bytes` is scratch space.
    pub fn fill(
        &self,
        file: &mut dyn Seekable,
        bytes: &mut Vec<u8>,
        batch: &mut Batch,
        first_column: usize,
    ) -> Result<()> {
        let (row_size, mut offset): (usize, _) = (self.fields.iter().map(|field| field.size).sum(), 0);
        let first_row = batch.first_row;
        if !self.is_by_column {
            self.read(file, first_row * row_size, batch.rows * row_size, bytes)?;
        }
        for (field, column) in self.fields.iter().zip(first_column..) {
            if self.is_by_column {
                self.read(file, self.rows * offset + first_row * field.size, batch.rows * field.size, bytes)?;
                field.fill(bytes, field.size, batch, column);
            } else {
                field.fill(&bytes[offset..], row_size, batch, column);
            }
            offset += field.size;
        }
        Ok(())
    }
}
