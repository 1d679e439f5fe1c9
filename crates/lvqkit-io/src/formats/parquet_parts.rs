//! A Parquet table, which is one file or a folder of parts as Spark, Dask and Arrow write them.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use lvqkit::Result;
use lvqkit::internal::listing;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, RowGroupReader};
use percent_encoding::percent_decode_str;

use super::parquet::{self as file, Cells, Description};
use super::{Content, Opened, guarded};
use crate::folder::{self, in_part};
use crate::roles::Role;
use crate::schema::{Schema, Type};
use crate::typed::{Batch, Cursor, Typed};
use crate::{Source, bad_data};

struct Part {
    source: Source,
    /// Its path within the folder, or nothing for a single file.
    name: String,
    description: Description,
    /// The values that all its rows share, from folders with names such as `site=A`.
    keys: Vec<(String, String)>,
}

impl Part {
    fn open(source: Source, name: String) -> Result<Self> {
        let description = file::reader(&source).and_then(|reader| file::describe(&*reader));
        let mut description = description.map_err(|error| in_part(error, &name))?;
        let decoded =
            |text: &str| percent_decode_str(text).decode_utf8_lossy().replace("__HIVE_DEFAULT_PARTITION__", "");
        let folders =
            Path::new(&name).parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
        let mut keys: Vec<_> = folders.map(|(key, value)| (decoded(key), decoded(value))).collect();
        keys.retain(|(key, _)| !description.schema.names.contains(key));
        keys.iter().for_each(|(key, _)| description.schema.push(key, Type::Category, None));
        Ok(Self { source, name, description, keys })
    }

    /// The place of each of its columns in the table, whose types it may settle if they were still open.
    fn places_in(&self, table: &mut Schema) -> Result<Vec<usize>> {
        let own = &self.description.schema;
        let differs = |how: String| in_part(bad_data(how).with_help("give all parts the same columns"), &self.name);
        let place = |(column, name): (usize, &String)| {
            let same_place = Some(column).filter(|&column| table.names.get(column) == Some(name));
            let place = same_place.or_else(|| table.names.iter().position(|known| known == name));
            let place = place.ok_or_else(|| differs(format!("the first part lacks the column {name:?}")))?;
            match (table.types[place], own.types[column]) {
                (Type::Guessed, declared) => table.types[place] = declared,
                (earlier, declared) if declared != Type::Guessed && earlier.is_text() != declared.is_text() => {
                    return Err(differs(format!("the column {name:?} has another type than in the first part")));
                }
                _ => {}
            }
            Ok(place)
        };
        let places = own.names.iter().enumerate().map(place).collect::<Result<Vec<_>>>()?;
        let lacking = table.names.iter().filter(|name| !own.names.contains(name));
        if places.len() == table.width() { Ok(places) } else { Err(differs(format!("it lacks {}", listing(lacking)))) }
    }

    /// The cells of one of its columns in a row group, after the first `skipped`.
    fn cells(&self, group: &dyn RowGroupReader, column: usize, skipped: usize) -> Result<Cells, ParquetError> {
        let leaves = &self.description.leaves;
        if let Some(&leaf) = leaves.get(column) {
            return file::cells(
                group.get_column_reader(leaf)?,
                group.metadata().column(leaf).column_descr_ptr(),
                skipped,
            );
        }
        let (_, value) = self.keys[column - leaves.len()].clone();
        Ok(Box::new(move |batch: &mut Batch, column| {
            batch.set_texts(column, std::iter::repeat_n(&value, batch.rows));
            Ok(())
        }))
    }
}

/// The parts of a table, in order.
struct Parts {
    /// Each comes with the place of each of its columns in the table.
    parts: Vec<(Part, Vec<usize>)>,
    groups: Vec<RowGroup>,
}

struct RowGroup {
    part: usize,
    number: usize,
    /// Its rows' places in the table.
    rows: Range<usize>,
}

/// What a cursor keeps open from one batch to the next.
#[derive(Default)]
struct Position {
    /// A part, and its reader.
    reader: Option<(usize, Box<dyn FileReader>)>,
    /// Each has its column's place in a batch.
    cells: Vec<(usize, Cells)>,
    /// The row and the first column of the batch that those cells can fill next.
    next: Option<(usize, usize)>,
}

impl Position {
    /// Fills in a batch that lies within one row group.
    fn fill(&mut self, parts: &Parts, group: &RowGroup, batch: &mut Batch) -> Result<()> {
        let ((part, places), skipped) = (&parts.parts[group.part], batch.first_row - group.rows.start);
        if skipped == 0 || self.next != Some((batch.first_row, batch.first_column)) {
            let open = self.reader.take().filter(|(open, _)| *open == group.part).map(|(_, reader)| Ok(reader));
            let (_, reader) = self.reader.insert((group.part, open.unwrap_or_else(|| file::reader(&part.source))?));
            let wanted = places.iter().map(|place| place.wrapping_sub(batch.first_column)).zip(0..);
            self.cells.clear();
            self.cells = guarded("Parquet", || {
                let stored = reader.get_row_group(group.number)?;
                let wanted = wanted.filter(|&(place, _)| place < batch.width());
                wanted
                    .map(|(place, own)| Ok((place, part.cells(&*stored, own, skipped)?)))
                    .collect::<Result<_, ParquetError>>()
            })?;
        }
        self.next = Some((batch.first_row + batch.rows, batch.first_column));
        guarded("Parquet", || self.cells.iter_mut().try_for_each(|(place, cells)| cells(batch, *place)))
    }
}

impl Parts {
    fn fill(&self, position: &mut Position, batch: &mut Batch) -> Result<()> {
        let (start, end) = (batch.first_row, batch.first_row + batch.rows);
        let later = &self.groups[self.groups.partition_point(|group| group.rows.end <= start)..];
        for group in later.iter().take_while(|group| group.rows.start < end) {
            let rows = group.rows.start.max(start)..group.rows.end.min(end);
            let filled = position.fill(self, group, &mut batch.part(rows.start - start, rows.len()));
            filled.map_err(|error| in_part(error, &self.parts[group.part].0.name))?;
        }
        Ok(())
    }
}

fn open(mut parts: Vec<Part>) -> Result<Opened> {
    let rows_of = |part: &Part| part.description.rows_of_groups.iter().sum::<usize>();
    let rows = parts.iter().map(rows_of).sum();
    parts.retain(|part| rows == 0 || rows_of(part) > 0);
    // pandas stores a part's index only if that is no plain count of the rows.
    let index_of = |part: &Part| {
        let schema = &part.description.schema;
        let index = schema.names.iter().zip(&schema.roles).filter(|(_, role)| **role == Some(Role::Id));
        index.map(|(name, _)| name.clone()).collect::<Vec<_>>()
    };
    if parts.iter().any(|part| index_of(part) != index_of(&parts[0])) {
        parts.iter_mut().for_each(|part| part.description.drop_index());
    }
    let first = parts.first().ok_or_else(|| bad_data("the folder has no Parquet file").with_help("name a file"))?;
    let (mut schema, nested) = (first.description.schema.clone(), first.description.nested.clone());
    let placed = parts.into_iter().map(|part| part.places_in(&mut schema).map(|places| (part, places)));
    let (parts, mut groups) = (placed.collect::<Result<Vec<_>>>()?, Vec::<RowGroup>::new());
    for (part, (Part { description, .. }, _)) in parts.iter().enumerate() {
        for (number, rows) in description.rows_of_groups.iter().enumerate().filter(|&(_, &rows)| rows > 0) {
            let start = groups.last().map_or(0, |last| last.rows.end);
            groups.push(RowGroup { part, number, rows: start..start + rows });
        }
    }
    if schema.types.iter().all(|&declared| declared == Type::Text) {
        // Such a file was made from delimited text without any look at its cells, and so declares nothing.
        schema.types.fill(Type::Guessed);
    }
    // Many small row groups are shared out best by their rows.
    let (is_stored_by_column, parts) = (groups.len() < 8, Arc::new(Parts { parts, groups }));
    let new_cursor = Box::new(move || {
        let (parts, mut position) = (parts.clone(), Position::default());
        Ok(Box::new(move |batch: &mut Batch| parts.fill(&mut position, batch)) as Cursor)
    });
    let notice =
        (!nested.is_empty()).then(|| format!("columns of lists or records are left out: {}", listing(&nested)));
    // They stay in the schema, without cells, so that `ignore` can name them.
    nested.iter().for_each(|name| schema.push(name, Type::Text, Some(Role::Ignored)));
    let content = Content::Typed(Typed { rows, is_stored_by_column, new_cursor }, schema);
    Ok(Opened { notices: notice.into_iter().collect(), ..Opened::new(content) })
}

pub(super) fn open_file(source: Source) -> Result<Opened> {
    open(vec![Part::open(source, String::new())?])
}

pub(super) fn open_folder(files: Vec<folder::Part>) -> Result<Opened> {
    let part =
        |file: folder::Part| Part::open(file.source, file.name).map_err(|error| error.with_help(folder::ONE_KIND));
    open(files.into_iter().map(part).collect::<Result<_>>()?)
}
