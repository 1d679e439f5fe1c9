//! A table, ready for the library.

use std::sync::Arc;

use lvqkit::internal::{RowCache, RowStore};
use lvqkit::{Columns, Dataset, Error, Result, Rows};
use ndarray::Array2;

use crate::Texts;

/// The places of a table's rows among those of its file. Both count from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Positions {
    /// The rows that do not follow the one before them, each with its place.
    jumps: Vec<(usize, usize)>,
    count: usize,
}

impl Positions {
    pub(crate) fn extend(&mut self, places: std::ops::Range<usize>) {
        if !places.is_empty() && places.start != self.of(self.count) {
            self.jumps.push((self.count, places.start));
        }
        self.count += places.len();
    }

    pub(crate) fn push(&mut self, place: usize) {
        self.extend(place..place + 1);
    }

    pub(crate) fn append(&mut self, later: &Self) {
        let starts = [0].into_iter().chain(later.jumps.iter().map(|&(row, _)| row));
        for (start, end) in starts.clone().zip(starts.skip(1).chain([later.count])) {
            self.extend(later.of(start)..later.of(start) + end - start);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    pub fn of(&self, row: usize) -> usize {
        let jump = self.jumps[..self.jumps.partition_point(|&(first, _)| first <= row)].last();
        jump.map_or(row, |(first, place)| place + row - first)
    }
}

/// The rows of a file, or a part of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Table {
    /// The file's name in messages.
    pub source: String,
    /// The names of the features.
    pub features: Vec<String>,
    /// Their values, with NaN for a missing cell.
    pub rows: Array2<f64>,
    /// If the rows lie here on disk, `rows` has none.
    pub(crate) cache: Option<Arc<RowCache>>,
    /// The bytes of memory that the table was read within.
    pub(crate) memory: Option<usize>,
    pub(crate) is_memory_given: bool,
    pub(crate) positions: Positions,
    /// The labels, each in one of its spellings; none if they were not asked for. A model's own spelling wins.
    pub labels: Texts,
    /// The columns that identify a row, by name.
    pub ids: Vec<(String, Texts)>,
    /// The groups.
    pub groups: Option<Texts>,
    /// The centres or batches, if a fit is to adjust for them.
    pub centres: Option<Texts>,
    /// How many of the file's rows had no label.
    #[doc(hidden)]
    pub unlabelled: usize,
    /// How many did not meet a condition, or were of a class that is not kept.
    #[doc(hidden)]
    pub unchosen: usize,
    /// The weights.
    pub weights: Option<Vec<f64>>,
    /// How the columns became the features.
    pub columns: Columns,
    /// What was guessed or left out, for the user to see.
    pub notices: Vec<String>,
    /// The guesses that are so doubtful that the results may be wrong.
    pub warnings: Vec<String>,
}

impl Table {
    /// A row's place among the rows of the file. Both count from 0.
    pub fn position(&self, row: usize) -> usize {
        self.positions.of(row)
    }

    /// Whether the rows lie on disk, where only [`dataset`](Self::dataset) finds them.
    #[doc(hidden)]
    pub fn is_streamed(&self) -> bool {
        self.cache.is_some()
    }

    /// The number of rows, wherever they lie.
    #[doc(hidden)]
    pub fn row_count(&self) -> usize {
        self.cache.as_ref().map_or(self.rows.nrows(), |cache| cache.dimensions().0)
    }

    /// The rows must have the table's features and positions.
    pub(crate) fn set_rows(&mut self, rows: RowStore<f64>) {
        let shape = (self.positions.len(), self.features.len());
        (self.rows, self.cache) = match rows {
            RowStore::Held(numbers) => (Array2::from_shape_vec(shape, numbers).unwrap_or_default(), None),
            RowStore::Cached(cache) => (Array2::default((0, shape.1)), Some(Arc::new(cache))),
        };
    }

    /// Keeps only these features, in this order.
    #[doc(hidden)]
    pub fn keep_features(&mut self, order: &[usize]) -> Result<()> {
        self.features = order.iter().map(|&feature| self.features[feature].clone()).collect();
        match &self.cache {
            Some(cache) => self.set_rows(cache.with_columns(order)?),
            None => self.rows = self.rows.select(ndarray::Axis(1), order),
        }
        Ok(())
    }

    /// The labelled rows, as the library takes them.
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let build = || {
            let rows = self.cache.as_deref().map_or(self.rows.view().into(), Rows::cached);
            let mut data = Dataset::new(rows, self.labels.iter())?
                .feature_names(&self.features)?
                .memory(self.memory.unwrap_or(usize::MAX), self.is_memory_given || self.is_streamed())
                .columns(self.columns.clone());
            if let Some(groups) = &self.groups {
                data = data.groups(groups.iter())?;
            }
            if let Some(centres) = &self.centres {
                data = data.centres(centres.iter())?;
            }
            match &self.weights {
                Some(weights) => data.row_weights(weights.clone()),
                None => Ok(data),
            }
        };
        build().map_err(|error| self.locate(error))
    }

    /// A copy with only the features that a model of this table has [selected](lvqkit::Lvq::select).
    #[doc(hidden)]
    #[must_use]
    pub fn narrowed(&self, model: &lvqkit::Model) -> Self {
        if model.features() == self.features {
            return self.clone();
        }
        let kept: Vec<usize> = model
            .features()
            .iter()
            .filter_map(|name| self.features.iter().position(|feature| feature == name))
            .collect();
        Self { rows: self.rows.select(ndarray::Axis(1), &kept), features: model.features().to_vec(), ..self.clone() }
    }

    /// Makes an error about these rows name the file, and the row as the file counts it.
    pub fn locate(&self, error: Error) -> Error {
        if error.row().is_none() && error.kind() != lvqkit::ErrorKind::Data {
            return error;
        }
        error.map_row(|row| self.positions.of(row)).in_file(&self.source)
    }
}

/// An error about a table, with the file's name in front of its row and column.
pub(crate) fn named(error: Error, source: &str) -> Error {
    let text = error.to_string();
    let message = text.split("\n  help: ").next().unwrap_or_default();
    let renamed =
        Error::new(error.kind(), format!("{source}{} {message}", if message.starts_with("row ") { ',' } else { ':' }));
    error.help().into_iter().fold(renamed, Error::with_help)
}
