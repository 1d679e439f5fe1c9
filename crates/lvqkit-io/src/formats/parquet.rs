//! Apache Parquet, with flat columns.

use std::fmt::Write;

use bytes::Bytes;
use lvqkit::Result;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;

use super::{Opened, Schema, guarded};
use crate::{bad_data, limits, quoted};

/// Whether `ryu` spells this number as the standard library does, which is several times slower.
/// It differs only in giving a whole number a `.0`, and a tiny one an exponent.
fn is_plain_fraction(value: f64) -> bool {
    value.is_finite() && value.abs() > 1e-4 && value.fract() != 0.0
}

pub(super) fn open(bytes: Bytes) -> Result<Opened> {
    let reader = guarded("Parquet", || SerializedFileReader::new(bytes))?;
    let fields = reader.metadata().file_metadata().schema().get_fields();
    if let Some(nested) = fields.iter().find(|field| field.is_group()) {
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

    let (mut rows, mut text) =
        (guarded("Parquet", || Ok::<_, String>(RowIter::from_file_into(Box::new(reader))))?, String::new());
    let records = Box::new(move |record: &mut csv::StringRecord| {
        let Some(row) = guarded("Parquet", || rows.next().transpose())? else { return Ok(false) };
        record.clear();
        for (_, field) in row.get_column_iter() {
            text.clear();
            let _ = match field {
                Field::Null => Ok(()),
                Field::Str(value) => text.write_str(value),
                Field::Bytes(value) => text.write_str(&String::from_utf8_lossy(value.data())),
                &Field::Float(value) if is_plain_fraction(value.into()) => {
                    text.write_str(ryu::Buffer::new().format(value))
                }
                &Field::Double(value) if is_plain_fraction(value) => text.write_str(ryu::Buffer::new().format(value)),
                Field::Float(value) => write!(text, "{value}"),
                Field::Double(value) => write!(text, "{value}"),
                other => write!(text, "{other}"),
            };
            record.push_field(&text);
        }
        Ok(true)
    });
    Ok(Opened::new(records, Some(Schema { names, is_named: true, ..Schema::default() })))
}
