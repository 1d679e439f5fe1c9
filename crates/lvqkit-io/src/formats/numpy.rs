//! NumPy's `.npy` and `.npz`: a matrix, a record array, or a matrix with vectors beside it.

use bytes::Bytes;
use lvqkit::Result;
use lvqkit::internal::listing;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::{Opened, Schema, archive, guarded};
use crate::source::read_all;
use crate::{ReadOptions, bad_data, limits};

/// One column's cells, `step` bytes apart from the start of `data`.
struct Strip {
    name: Option<String>,
    kind: TypeStr,
    data: Bytes,
    step: usize,
}

struct Array {
    key: String,
    rows: usize,
    is_vector: bool,
    strips: Vec<Strip>,
}

fn size_of_cell(kind: &TypeStr) -> Result<usize> {
    match (kind.type_char(), kind.num_bytes()) {
        (TypeChar::Float, Some(size @ (4 | 8)))
        | (TypeChar::Int | TypeChar::Uint | TypeChar::Bool, Some(size @ 1..=8)) => Ok(size),
        (TypeChar::UnicodeStr | TypeChar::ByteStr, Some(size @ 1..=limits::CELL_BYTES)) => Ok(size),
        (TypeChar::Object, _) => Err(bad_data("it holds pickled Python objects, which are never loaded")
            .with_help("save text with astype(str), and numbers with astype(float)")),
        _ => Err(bad_data(format!("the NumPy type {kind} is not read"))
            .with_help("save float32, float64, integers, booleans or text")),
    }
}

impl Strip {
    fn cell(&self, row: usize) -> String {
        let bytes = &self.data[row * self.step..][..self.kind.num_bytes().unwrap_or(0)];
        let bits = |bytes: &[u8]| {
            let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
            if self.kind.endianness() == Endianness::Big {
                bytes.iter().fold(0, append)
            } else {
                bytes.iter().rev().fold(0, append)
            }
        };
        match (self.kind.type_char(), bytes.len()) {
            (TypeChar::Float, 4) => match f32::from_bits(bits(bytes) as u32) {
                // Pixels and counts print several times faster as integers.
                value if f32::from(value as u16).to_bits() == value.to_bits() => (value as u16).to_string(),
                value => value.to_string(),
            },
            (TypeChar::Float, _) => f64::from_bits(bits(bytes)).to_string(),
            (TypeChar::Int, size) => ((bits(bytes) as i64) << (64 - 8 * size) >> (64 - 8 * size)).to_string(),
            (TypeChar::UnicodeStr, _) => bytes
                .chunks(4)
                .filter_map(|code| char::from_u32(bits(code) as u32))
                .take_while(|&c| c != '\0')
                .collect(),
            (TypeChar::ByteStr, _) => String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned(),
            _ => bits(bytes).to_string(),
        }
    }
}

fn array(key: &str, bytes: &Bytes) -> Result<Array> {
    let mut rest = &bytes[..];
    let header = guarded("NumPy", || NpyHeader::from_reader(&mut rest))?;
    let data = bytes.slice(bytes.len() - rest.len()..);
    let (rows, columns) = match (header.shape(), header.dtype()) {
        ([], _) => (0, 1),
        (&[rows], _) => (rows as usize, 1),
        (&[rows, columns], DType::Plain(_)) => (rows as usize, columns as usize),
        (shape, _) => {
            return Err(bad_data(format!("an array has {} dimensions, where a table has two", shape.len()))
                .with_help("reshape it to one row for each sample"));
        }
    };
    limits::check_size(rows, columns)?;
    let fields: Vec<(Option<String>, TypeStr)> = match header.dtype() {
        DType::Plain(kind) => vec![((columns == 1 && !key.is_empty()).then(|| key.to_owned()), kind); columns],
        DType::Record(fields) => {
            let flat = fields
                .into_iter()
                .map(|field| if let DType::Plain(kind) = field.dtype { Some((Some(field.name), kind)) } else { None });
            flat.collect::<Option<_>>()
                .ok_or_else(|| bad_data("a field of the record array is itself an array or a record"))?
        }
        DType::Array(..) => return Err(bad_data("the cells of the array are themselves arrays")),
    };
    let sizes = fields.iter().map(|(_, kind)| size_of_cell(kind)).collect::<Result<Vec<_>>>()?;
    let row_size: usize = sizes.iter().sum();
    if rows.checked_mul(row_size).is_none_or(|needed| needed > data.len()) {
        return Err(bad_data("the file is cut off"));
    }
    let (by_column, mut offset) = (header.order() == Order::Fortran && columns > 1, 0);
    let strip = |((name, kind), size): ((Option<String>, TypeStr), usize)| {
        let start = std::mem::replace(&mut offset, 0);
        offset = start + if by_column { rows * size } else { size };
        Strip { name, kind, data: data.slice(start.min(data.len())..), step: if by_column { size } else { row_size } }
    };
    let strips: Vec<Strip> = fields.into_iter().zip(sizes).map(strip).collect();
    Ok(Array { key: key.to_owned(), rows, is_vector: strips.len() == 1, strips })
}

fn arrays_of_archive(bytes: &Bytes, wanted: Option<&str>) -> Result<Vec<Array>> {
    let mut archive = archive(bytes)?;
    let keys: Vec<String> =
        archive.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned())).collect();
    let help = format!("choose among {} with `sheet`, as in X_train,y_train", listing(&keys));
    let chosen: Vec<&str> = wanted
        .map_or_else(|| keys.iter().map(String::as_str).collect(), |wanted| wanted.split(',').map(str::trim).collect());
    let read = |key: &str| {
        let entry = archive
            .by_name(&format!("{key}.npy"))
            .map_err(|_| bad_data(format!("there is no array {key:?}")).with_help(&help))?;
        let size = entry.size();
        array(key, &read_all(std::io::Read::take(entry, size))?)
    };
    let mut arrays = chosen.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    if wanted.is_none() && arrays.iter().filter(|array| !array.is_vector).count() > 1 {
        return Err(bad_data("it holds several matrices").with_help(help));
    }
    arrays.sort_by_key(|array| array.is_vector);
    Ok(arrays)
}

pub(super) fn open(bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let mut arrays = if bytes.starts_with(b"PK") {
        arrays_of_archive(&bytes, options.sheet.as_deref())?
    } else {
        vec![array("", &bytes)?]
    };
    let (rows, width) = arrays.first().map_or((0, 0), |first| (first.rows, first.strips.len()));
    let is_header = |array: &Array| {
        array.is_vector
            && array.rows == width
            && ["feature_names", "features", "columns", "names"].contains(&array.key.as_str())
    };
    if let Some(header) = arrays.iter().skip(1).position(is_header).map(|at| arrays.remove(at + 1)) {
        arrays[0]
            .strips
            .iter_mut()
            .enumerate()
            .for_each(|(column, strip)| strip.name = Some(header.strips[0].cell(column)));
    }
    let (fitting, others): (Vec<Array>, Vec<Array>) = arrays.into_iter().partition(|array| array.rows == rows);
    let label = (fitting.len() == 2 && fitting[1].is_vector).then_some(width);
    let strips: Vec<Strip> = fitting.into_iter().flat_map(|array| array.strips).collect();
    let names = strips
        .iter()
        .enumerate()
        .map(|(column, strip)| strip.name.clone().unwrap_or(format!("x{}", column + 1)))
        .collect();
    let schema = Schema {
        names,
        is_named: strips.first().is_some_and(|first| first.name.is_some()),
        label,
        categorical: Vec::new(),
    };

    let mut remaining = 0..rows;
    let records = Box::new(move |record: &mut csv::StringRecord| {
        record.clear();
        Ok(remaining
            .next()
            .inspect(|&row| strips.iter().for_each(|strip| record.push_field(&strip.cell(row))))
            .is_some())
    });
    let notice = (!others.is_empty()).then(|| {
        format!("arrays without {rows} rows are left out: {}", listing(others.iter().map(|array| &array.key)))
    });
    Ok(Opened { notices: notice.into_iter().collect(), ..Opened::new(records, Some(schema)) })
}
