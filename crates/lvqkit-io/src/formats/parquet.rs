//! Apache Parquet, with flat columns.

use std::fmt::Write;

use bytes::Bytes;
use csv::StringRecord;
use lvqkit::Result;
use parquet::basic::Repetition;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{ColumnDescPtr, TypePtr};

use super::{Opened, Schema, guarded};
use crate::{bad_data, limits, quoted};

pub(super) fn open(bytes: Bytes) -> Result<Opened> {
    let reader = guarded("Parquet", || SerializedFileReader::new(bytes))?;
    let fields = reader.metadata().file_metadata().schema().get_fields();
    let is_nested = |field: &&TypePtr| field.is_group() || field.get_basic_info().repetition() == Repetition::REPEATED;
    if let Some(nested) = fields.iter().find(is_nested) {
        return Err(bad_data(format!("the column {} holds lists or records", quoted(nested.name())))
            .with_help("save one value in each cell"));
    }
    let names: Vec<String> = fields.iter().map(|field| field.name().to_owned()).collect();
    limits::check_size(1, names.len())?;
    reader
        .metadata()
        .row_groups()
        .iter()
        .try_for_each(|group| limits::check_unpacked(group.total_byte_size().unsigned_abs()))?;

    let mut rows = Rows { reader, next_group: 0, rows_left: 0, columns: Vec::new(), text: String::new() };
    let records = Box::new(move |record: &mut StringRecord| guarded("Parquet", || rows.read(record)));
    Ok(Opened::new(records, Some(Schema { names, is_named: true, ..Schema::default() })))
}

/// Puts the rows together from the columns of one row group after another.
struct Rows {
    reader: SerializedFileReader<Bytes>,
    next_group: usize,
    /// The rows of the current group that have not been read.
    rows_left: i64,
    columns: Vec<Column>,
    text: String,
}

impl Rows {
    /// Fills in the next row, unless there is none.
    fn read(&mut self, record: &mut StringRecord) -> Result<bool, ParquetError> {
        while self.rows_left <= 0 {
            if self.next_group == self.reader.num_row_groups() {
                return Ok(false);
            }
            let group = self.reader.get_row_group(self.next_group)?;
            let column = |at| Ok(column(group.get_column_reader(at)?, group.metadata().column(at).column_descr_ptr()));
            self.columns = (0..group.num_columns()).map(column).collect::<Result<_, ParquetError>>()?;
            self.rows_left = group.metadata().num_rows();
            self.next_group += 1;
        }
        self.rows_left -= 1;
        record.clear();
        for next_cell in &mut self.columns {
            self.text.clear();
            let _ = write_cell(&next_cell()?, &mut self.text);
            record.push_field(&self.text);
        }
        Ok(true)
    }
}

/// Each call gives a column's next cell.
type Column = Box<dyn FnMut() -> Result<Field, ParquetError>>;

fn column(reader: ColumnReader, description: ColumnDescPtr) -> Column {
    use ColumnReader::*;
    let of = description;
    match reader {
        BoolColumnReader(reader) => in_batches(reader, move |value| Ok(Field::convert_bool(&of, value))),
        Int32ColumnReader(reader) => in_batches(reader, move |value| Ok(Field::convert_int32(&of, value))),
        Int64ColumnReader(reader) => in_batches(reader, move |value| Ok(Field::convert_int64(&of, value))),
        Int96ColumnReader(reader) => in_batches(reader, move |value| Ok(Field::convert_int96(&of, value))),
        FloatColumnReader(reader) => in_batches(reader, |value| Ok(Field::Float(value))),
        DoubleColumnReader(reader) => in_batches(reader, |value| Ok(Field::Double(value))),
        ByteArrayColumnReader(reader) => in_batches(reader, move |value| Field::convert_byte_array(&of, value)),
        FixedLenByteArrayColumnReader(reader) => {
            in_batches(reader, move |value| Field::convert_byte_array(&of, value.into()))
        }
    }
}

/// The library can also hand out whole rows, but that would take it several allocations for each cell.
fn in_batches<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    convert: impl Fn(T::T) -> Result<Field, ParquetError> + 'static,
) -> Column {
    const BATCH_ROWS: usize = 1024;
    // A missing cell has level 0 and no value. A column in which no cell may be missing has no levels.
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (mut rows, mut present) = (0..0, 0..0);
    Box::new(move || {
        if rows.is_empty() {
            levels.clear();
            values.clear();
            let (row_count, value_count, _) = reader.read_records(BATCH_ROWS, Some(&mut levels), None, &mut values)?;
            (rows, present) = (0..row_count, 0..value_count);
        }
        let too_short = || ParquetError::EOF("a column has fewer cells than the table has rows".to_owned());
        if levels.get(rows.next().ok_or_else(too_short)?) == Some(&0) {
            return Ok(Field::Null);
        }
        convert(values[present.next().ok_or_else(too_short)?].clone())
    })
}

fn write_cell(cell: &Field, text: &mut String) -> std::fmt::Result {
    match cell {
        Field::Null => Ok(()),
        Field::Str(value) => text.write_str(value),
        Field::Bytes(value) => text.write_str(&String::from_utf8_lossy(value.data())),
        &Field::Float(value) if is_plain_fraction(value.into()) => text.write_str(ryu::Buffer::new().format(value)),
        &Field::Double(value) if is_plain_fraction(value) => text.write_str(ryu::Buffer::new().format(value)),
        Field::Float(value) => write!(text, "{value}"),
        Field::Double(value) => write!(text, "{value}"),
        Field::Int(value) => write!(text, "{value}"),
        Field::Long(value) => write!(text, "{value}"),
        other => write!(text, "{other}"),
    }
}

/// Whether `ryu` spells this number as the standard library does, which is several times slower.
/// It differs only in giving a whole number a `.0`, and a tiny one an exponent.
fn is_plain_fraction(value: f64) -> bool {
    value.is_finite() && value.abs() > 1e-4 && value.fract() != 0.0
}
