//! NumPy's arrays as a table: one array, or an archive with a dense or sparse matrix and vectors beside it.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use lvqkit::Result;
use lvqkit::internal::listing;
use zip::CompressionMethod;
use zip::read::ZipFile;

use super::npy::Array;
use super::{Content, Opened, archive};
use crate::names::label_rank;
use crate::roles::Role;
use crate::schema::{Schema, Type};
use crate::source::{Place, unreadable};
use crate::typed::{Batch, Typed};
use crate::{ReadOptions, Source, bad_data, limits};

/// The arrays in which SciPy saves a sparse matrix.
const SPARSE_PARTS: [&str; 10] =
    ["data", "shape", "format", "indices", "indptr", "row", "col", "coords", "offsets", "_is_array"];

/// The keys of an array that names the matrix's columns.
const HEADERS: [&str; 3] = ["feature_names", "columns", "names"];

/// An array with its key.
type Keyed = (String, Array);

#[derive(Default)]
struct Sparse {
    rows: usize,
    columns: usize,
    /// Each has its row, its column and its value, in the order of the rows. Those of one cell add up.
    entries: Vec<(usize, usize, f64)>,
}

fn sparse(parts: &[Keyed], transpose: bool) -> Result<Sparse> {
    let part = |key: &str| parts.iter().find(|(name, _)| name == key).map(|(_, array)| array);
    let damaged = || bad_data("the parts of its sparse matrix do not fit together").with_help("save it with tocsr()");
    let numbers = |key: &str| part(key).ok_or_else(damaged)?.numbers();
    let counts = |key: &str| -> Result<Vec<usize>> {
        numbers(key)?.into_iter().map(|count| (count >= 0.0).then_some(count as usize).ok_or_else(damaged)).collect()
    };
    let (data, [rows, columns]) = (numbers("data")?, counts("shape")?.try_into().map_err(|_| damaged())?);
    // Entry i of a compressed axis says where the values of its row or column i begin.
    let expanded = |length: usize| {
        let starts = counts("indptr")?;
        let is_sound = starts.len().checked_sub(1) == Some(length)
            && starts.is_sorted()
            && starts[0] == 0
            && starts[length] == data.len();
        let repeated = |at: usize| std::iter::repeat_n(at, starts[at + 1] - starts[at]);
        is_sound.then(|| (0..length).flat_map(repeated).collect::<Vec<_>>()).ok_or_else(damaged)
    };
    let format = part("format").map(Array::texts).transpose()?.and_then(|mut texts| texts.pop());
    let (of_rows, of_columns) = match format.as_deref().unwrap_or("csr") {
        "csr" => (expanded(rows)?, counts("indices")?),
        "csc" => (counts("indices")?, expanded(columns)?),
        "coo" => (counts("row")?, counts("col")?),
        other => {
            return Err(bad_data(format!("the sparse format {other:?} is not read")).with_help("save it with tocsr()"));
        }
    };
    let fits = |places: &[usize], length| places.len() == data.len() && places.iter().all(|&place| place < length);
    if !fits(&of_rows, rows) || !fits(&of_columns, columns) {
        return Err(damaged());
    }
    let turned = |row, column| if transpose { (column, row) } else { (row, column) };
    let cells = of_rows.into_iter().zip(of_columns).map(|(row, column)| turned(row, column));
    let mut entries: Vec<_> = cells.zip(data).map(|((row, column), value)| (row, column, value)).collect();
    entries.sort_by_key(|&(row, ..)| row);
    let (rows, columns) = turned(rows, columns);
    limits::check_size(1, columns).and(limits::check_size(rows, 1)).map(|()| Sparse { rows, columns, entries })
}

impl Sparse {
    fn fill(&self, batch: &mut Batch) {
        let (width, first_row, end) = (batch.width(), batch.first_row, batch.first_row + batch.rows);
        let later = &self.entries[self.entries.partition_point(|&(row, ..)| row < first_row)..];
        for &(row, column, value) in later.iter().take_while(|&&(row, ..)| row < end) {
            batch.numbers[(row - first_row) * width + column] += value;
        }
        (0..self.columns).for_each(|column| batch.spell_numbers(column, false));
    }
}

/// An array that is not compressed stays in its file, so that the table is in memory only once.
fn bytes_of(entry: ZipFile<impl Read>, archive: &Source, options: &ReadOptions) -> Result<Source> {
    let (size, start) = (entry.size(), entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored));
    let (Place::File(path), Some(start)) = (&archive.place, start) else {
        return Source::keeping(entry.take(size), options.memory);
    };
    // Reading it to its end verifies its checksum.
    let length = io::copy(&mut BufReader::with_capacity(1 << 16, entry), &mut io::sink());
    Ok(Source::within(path, start..start + length.map_err(|cause| unreadable(&cause))?))
}

/// The arrays by their keys, with a matrix first, and the sparse matrix that some of them may make.
fn unpack(source: &Source, options: &ReadOptions) -> Result<(Option<Sparse>, Vec<Keyed>)> {
    let mut archive = archive(source)?;
    let keys: Vec<String> =
        archive.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned())).collect();
    let help = format!("choose among {} with `sheet`, as in X_train,y_train", listing(&keys));
    let named = |wanted: &String| wanted.split(',').map(|key| key.trim().to_owned()).collect();
    let mut chosen: Vec<String> = options.sheet.as_ref().map_or(keys.clone(), named);
    // The names of the columns hold for every matrix of the file.
    let unchosen = keys.into_iter().filter(|key| HEADERS.contains(&key.as_str()) && !chosen.contains(key));
    chosen.extend(unchosen.take(1).collect::<Vec<_>>());
    let has = |key: &str| chosen.iter().any(|chosen| chosen == key);
    let is_sparse = has("data") && has("shape") && (has("format") || has("indptr"));
    let read = |key: &String| {
        let unknown = |_| bad_data(format!("there is no array {key:?}")).with_help(&help);
        let entry = archive.by_name(&format!("{key}.npy")).map_err(unknown)?;
        Ok((key.clone(), Array::open(bytes_of(entry, source, options)?, key, options)?))
    };
    let mut arrays = chosen.iter().map(read).collect::<Result<Vec<_>>>()?;
    let parts: Vec<_> = arrays.extract_if(.., |(key, _)| is_sparse && SPARSE_PARTS.contains(&key.as_str())).collect();
    let matrices = arrays.iter().filter(|(_, array)| array.fields.len() != 1).count() + usize::from(is_sparse);
    if options.sheet.is_none() && matrices > 1 {
        return Err(bad_data("it holds several matrices").with_help(help));
    }
    // A single number, such as a version, comes last, since the first array says how many rows there are.
    arrays.sort_by_key(|(_, array)| (array.fields.len() == 1, array.rows == 1));
    Ok((is_sparse.then(|| sparse(&parts, options.transpose)).transpose()?, arrays))
}

fn schema_of(sparse_columns: usize, arrays: &[Keyed], header: Option<Vec<String>>) -> Schema {
    let mut schema = Schema::default();
    (0..sparse_columns).for_each(|_| schema.push("", Type::Number, None));
    let has_label = arrays.iter().any(|(key, _)| label_rank(key) > 0);
    for (key, array) in arrays {
        let role = match key.as_str() {
            // Without another label, groups are more likely the classes.
            "groups" if !has_label => None,
            "sample_weight" | "sample_weights" => Some(Role::Weight),
            "groups" => Some(Role::Group),
            _ => None,
        };
        for field in &array.fields {
            // NumPy makes text of every cell of a matrix that has any, so its type says nothing of one column.
            let is_mixed = field.name.is_empty() && field.declared() == Type::Text;
            schema.push(&field.name, if is_mixed { Type::Guessed } else { field.declared() }, role);
        }
    }
    for (column, name) in header.into_iter().flatten().enumerate() {
        (schema.is_nameless[column], schema.names[column]) = (name.is_empty(), name);
    }
    schema.is_named = schema.is_nameless.first() == Some(&false);
    // The only vector beside the matrix is the label.
    let width =
        if sparse_columns > 0 { sparse_columns } else { arrays.first().map_or(0, |(_, first)| first.fields.len()) };
    let vectors: Vec<usize> = (width..schema.width()).filter(|&column| schema.roles[column].is_none()).collect();
    let has_matrix = width > 1 && !schema.names[..width].iter().any(|name| label_rank(name) == 2);
    if let (&[label], true) = (&vectors[..], has_matrix) {
        schema.roles[label] = Some(Role::Label);
    }
    schema
}

pub(super) fn open(source: Source, is_archive: bool, options: &ReadOptions) -> Result<Opened> {
    let (sparse, mut arrays) = if is_archive {
        unpack(&source, options)?
    } else {
        (None, vec![(String::new(), Array::open(source, "", options)?)])
    };
    let of_dense = arrays.first().map(|(_, first)| (first.rows, first.fields.len()));
    let (rows, width) = sparse.as_ref().map(|sparse| (sparse.rows, sparse.columns)).or(of_dense).unwrap_or_default();
    let is_header = |(key, array): &Keyed| {
        (array.rows, array.fields.len()) == (width, 1) && (HEADERS.contains(&&**key) || key == "features")
    };
    let header = arrays.iter().rposition(is_header).filter(|&at| at > 0 || sparse.is_some());
    let header = header.map(|at| arrays.remove(at).1.texts()).transpose()?;
    let others = listing(arrays.extract_if(.., |(_, array)| array.rows != rows).map(|(key, _)| key));
    let notice = (!others.is_empty()).then(|| format!("arrays without {rows} rows are left out: {others}"));
    let sparse = sparse.unwrap_or_default();
    let (schema, shared) = (schema_of(sparse.columns, &arrays, header), Arc::new((sparse, arrays)));

    let typed = Typed::by_rows(rows, move || {
        let mut files = shared.1.iter().map(|(_, array)| array.source.seekable()).collect::<Result<Vec<_>>>()?;
        let (shared, mut bytes) = (shared.clone(), Vec::new());
        Ok(Box::new(move |batch: &mut Batch| {
            let ((sparse, arrays), mut column) = (&*shared, shared.0.columns);
            sparse.fill(batch);
            for ((_, array), file) in arrays.iter().zip(&mut files) {
                array.fill(file, &mut bytes, batch, column)?;
                column += array.fields.len();
            }
            Ok(())
        }))
    });
    Ok(Opened { notices: notice.into_iter().collect(), ..Opened::new(Content::Typed(typed, schema)) })
}
