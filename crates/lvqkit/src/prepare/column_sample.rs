//! The cells of each feature with their weights, from which quantiles are taken.

use serde::{Deserialize, Serialize};

/// A table with more cells than this is sampled.
const MOST_CELLS: usize = 1 << 21;
/// A very wide table still gives this many rows.
const FEWEST_ROWS: usize = 200;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Weighted {
    pub value: f64,
    pub weight: f64,
}

/// The present cells of every row, or of a sample of the rows if the table is large.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ColumnSample(Vec<Vec<Weighted>>);

impl ColumnSample {
    /// From a table of this size, one row in this many is taken.
    pub fn row_step(rows: usize, features: usize) -> usize {
        rows.div_ceil((MOST_CELLS / features).max(FEWEST_ROWS))
    }

    /// Whether the row at this position is taken. One comes from each run of `row_step` rows, and its place
    /// in the run moves on by the golden ratio, so that the sample cannot fall in step with a pattern in the table.
    pub fn takes(position: usize, row_step: usize) -> bool {
        const GOLDEN_SHARE: f64 = 0.618_033_988_749_895;
        let share = ((position / row_step) as f64 * GOLDEN_SHARE).fract();
        position % row_step == (share * row_step as f64) as usize
    }

    pub fn new(features: usize) -> Self {
        Self(vec![Vec::new(); features])
    }

    pub fn add_row(&mut self, values: &[f64], weight: f64) {
        for (column, &value) in self.0.iter_mut().zip(values).filter(|(_, value)| value.is_finite()) {
            column.push(Weighted { value, weight });
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(column, more)| column.extend(more));
    }

    pub fn into_sorted(self) -> impl Iterator<Item = SortedColumn> {
        self.0.into_iter().map(SortedColumn::new)
    }
}

/// Weighted values in rising order. The quantiles of no values at all are 0.
pub(crate) struct SortedColumn {
    pub cells: Vec<Weighted>,
    pub total_weight: f64,
}

impl SortedColumn {
    pub fn new(mut cells: Vec<Weighted>) -> Self {
        cells.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        Self { total_weight: cells.iter().map(|cell| cell.weight).sum(), cells }
    }

    /// The first value at which more than this share of the weight has been passed.
    pub fn quantile(&self, share: f64) -> f64 {
        // The small excess keeps rounding from deciding when the share falls exactly between two cells.
        let mut rest = self.total_weight * (share + 1e-9);
        let reached = self.cells.iter().find(|cell| {
            rest -= cell.weight;
            rest < 0.0
        });
        reached.map_or(0.0, |cell| cell.value)
    }

    /// A spread that is above 0: the interquartile range if it is, else the mean distance from the median, else 1.
    pub fn positive_spread(&self, interquartile_range: f64, median: f64) -> f64 {
        let distances = self.cells.iter().map(|cell| cell.weight / self.total_weight * (cell.value - median).abs());
        [interquartile_range, distances.sum()].into_iter().find(|&spread| spread > 0.0).unwrap_or(1.0)
    }
}
