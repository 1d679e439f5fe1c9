//! Copies of some of a dataset's rows, and how much memory those may take.

use ndarray::Array2;

use super::dataset::Dataset;
use super::rows::Rows;
use crate::support::cache::{RowStore, RowWriter};
use crate::support::error::Result;
use crate::support::float::matrix;

/// However little memory is allowed, a sample may take this many bytes and rows. A smaller one would only give worse answers.
const LEAST_ROOM_FOR_SAMPLE: usize = 32 << 20;
const FEWEST_SAMPLED_ROWS: usize = 2000;

/// A dataset that owns its rows, in memory.
pub(crate) struct Subset {
    pub values: Array2<f64>,
    without_rows: Dataset<'static>,
}

impl Subset {
    pub fn with_weights(mut self, weights: Vec<f64>) -> Self {
        self.without_rows.weights = Some(weights);
        self
    }

    pub fn dataset(&self) -> Dataset<'_> {
        self.without_rows.with_rows(self.values.view().into())
    }
}

/// Rows that are owned, and that lie on disk if they are many.
pub(crate) struct RowCopy {
    store: RowStore<f64>,
    width: usize,
}

impl RowCopy {
    pub fn rows(&self) -> Rows<'_> {
        match &self.store {
            RowStore::Held(values) => {
                let view = ndarray::ArrayView2::from_shape((values.len() / self.width, self.width), values);
                view.expect("whole rows were written").into()
            }
            RowStore::Cached(cache) => Rows::cached(cache),
        }
    }
}

fn pick<T: Clone>(all: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&place| all[place].clone()).collect()
}

impl Dataset<'_> {
    /// The bytes that any one copy of the rows may take in memory. The rest is for the table itself, the fit and its samples.
    pub(crate) fn room(&self) -> usize {
        self.memory / 4
    }

    /// How many rows a sample may have, if it takes this many bytes for each.
    pub(crate) fn most_sampled_rows(&self, row_bytes: usize) -> usize {
        // The room is rounded down to a power of two, so that a little more or less free memory seldom changes a result.
        let bytes = 1usize << self.room().max(LEAST_ROOM_FOR_SAMPLE).ilog2();
        if self.limits_samples { (bytes / row_bytes).max(FEWEST_SAMPLED_ROWS) } else { usize::MAX }
    }

    /// How many fits may run side by side, if each has a copy of the table and perhaps a prepared copy of that.
    pub(crate) fn most_fits_at_once(&self) -> usize {
        (self.room() / (self.rows.count() * self.rows.width() * size_of::<f64>())).max(1)
    }

    /// All that is known of some rows and features, for a copy of just those.
    pub(crate) fn narrowed<'b>(&self, rows: &[usize], features: Option<&[usize]>, copy: Rows<'b>) -> Dataset<'b> {
        let names = features.map_or_else(|| self.names(), |features| pick(&self.names(), features));
        let mut columns = self.columns.clone();
        columns
            .categories
            .retain(|column, values| values.iter().all(|value| names.contains(&format!("{column}={value}"))));
        Dataset {
            rows: copy,
            labels: pick(&self.labels, rows),
            classes: self.classes.clone(),
            features: Some(names),
            weights: self.weights.as_ref().map(|weights| pick(weights, rows)),
            groups: self.groups.as_ref().map(|groups| pick(groups, rows)),
            centres: self.centres.as_ref().map(|centres| pick(centres, rows)),
            columns,
            memory: self.memory,
            limits_samples: self.limits_samples,
        }
    }

    /// A copy in memory of a few rows, with some or all of their features.
    pub(crate) fn subset(&self, rows: &[usize], features: Option<&[usize]>) -> Subset {
        let kept = features.map_or_else(|| (0..self.rows.width()).collect(), <[usize]>::to_vec);
        let (mut values, mut row) = (Vec::with_capacity(rows.len() * kept.len()), vec![0.0; self.rows.width()]);
        for &at in rows {
            self.rows.read(at, &mut row);
            values.extend(kept.iter().map(|&feature| row[feature]));
        }
        let without_rows = self.narrowed(rows, features, ndarray::aview2::<f64, 0>(&[]).into());
        Subset { values: matrix(values, kept.len()), without_rows }
    }

    /// A copy of any number of rows, with these features. `read` fills in a whole row.
    pub(crate) fn copy_by(
        &self,
        rows: &[usize],
        features: &[usize],
        read: impl Fn(usize, &mut [f64]) -> Result<()>,
    ) -> Result<RowCopy> {
        let (width, mut row) = (features.len(), vec![0.0; self.rows.width()]);
        let mut writer = RowWriter::new(rows.len(), width, self.room());
        for &at in rows {
            read(at, &mut row)?;
            writer.push(features.iter().map(|&feature| row[feature]))?;
        }
        Ok(RowCopy { store: writer.finish()?, width })
    }

    /// The same with the cells as they are.
    pub(crate) fn copy(&self, rows: &[usize], features: &[usize]) -> Result<RowCopy> {
        self.copy_by(rows, features, |at, row| {
            self.rows.read(at, row);
            Ok(())
        })
    }
}
