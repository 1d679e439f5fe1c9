//! Bringing some rows of a cluster to the client, which fits its inner folds on them and compares their centres.

use serde::{Deserialize, Serialize};

use super::question::{Merge, Question};
use super::remote::Remote;
use super::shard::Shard;
use crate::data::Dataset;
use crate::prepare::ColumnSample;
use crate::support::error::{Error, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct FetchRows {
    /// Of each class, one row in this many is taken.
    row_step: usize,
}

/// Rows as the table has them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FetchedRows {
    values: Vec<f64>,
    labels: Vec<String>,
    weights: Vec<f64>,
    /// It is empty if they have none.
    centres: Vec<u32>,
}

impl Question<Shard<'_, '_>> for FetchRows {
    const NAME: &'static str = "rows";
    type Answer = FetchedRows;

    fn answer(&self, shard: &Shard) -> Result<FetchedRows> {
        let (data, mut fetched, mut cells) = (shard.data, FetchedRows::default(), vec![0.0; shard.features.len()]);
        let rows = shard.training.iter().map(|&row| row as usize);
        for row in ColumnSample::of_each_class(data, rows, self.row_step) {
            data.rows.read(row, &mut cells);
            fetched.values.extend(&cells);
            fetched.labels.push(data.classes[data.labels[row] as usize].clone());
            fetched.weights.push(data.weight(row));
            fetched.centres.extend(data.centres.as_ref().map(|centres| centres[row]));
        }
        Ok(fetched)
    }
}

impl Merge for FetchedRows {
    fn merge(&mut self, later: Self) {
        self.values.extend(later.values);
        self.labels.extend(later.labels);
        self.weights.extend(later.weights);
        self.centres.extend(later.centres);
    }
}

impl FetchedRows {
    /// One in `row_step` of each class's usable rows.
    pub(super) fn of(remote: &Remote, row_step: usize) -> Result<Self> {
        remote.ask(&FetchRows { row_step })
    }

    pub fn dataset(&self, features: &[String]) -> Result<Dataset<'_>> {
        let rows = ndarray::ArrayView2::from_shape((self.labels.len(), features.len()), &self.values);
        let rows = rows.map_err(|_| Error::data("the partitions do not all have the same features"))?;
        let data = Dataset::new(rows, &self.labels)?.feature_names(features)?.row_weights(self.weights.clone())?;
        if self.centres.is_empty() { Ok(data) } else { data.numbered_centres(self.centres.clone()) }
    }
}
