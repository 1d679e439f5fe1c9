//! The cells of each feature with their weights, from which quantiles are taken.

use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::support::threads::Threads;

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

    /// Those of the rows that are taken if each class is counted by itself, so that no class is missed.
    pub fn of_each_class(data: &Dataset, rows: impl Iterator<Item = usize>, row_step: usize) -> Vec<usize> {
        Self::of_each_label(&data.labels, rows, &vec![row_step; data.classes.len()])
    }

    /// The same for rows with these labels, and with a step for each class.
    pub fn of_each_label(labels: &[u32], rows: impl Iterator<Item = usize>, row_steps: &[usize]) -> Vec<usize> {
        let mut passed = vec![0; row_steps.len()];
        let is_taken = |&row: &usize| {
            let class = labels[row] as usize;
            passed[class] += 1;
            Self::takes(passed[class] - 1, row_steps[class])
        };
        rows.filter(is_taken).collect()
    }

    pub fn new(features: usize) -> Self {
        Self(vec![Vec::new(); features])
    }

    pub fn reserve(&mut self, rows: usize) {
        self.0.iter_mut().for_each(|column| column.reserve(rows));
    }

    pub fn add_row(&mut self, values: &[f64], weight: f64) {
        for (column, &value) in self.0.iter_mut().zip(values).filter(|(_, value)| value.is_finite()) {
            column.push(Weighted { value, weight });
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(column, more)| column.extend(more));
    }

    pub fn of_columns(mut self, columns: &[usize]) -> Self {
        Self(columns.iter().map(|&j| std::mem::take(&mut self.0[j])).collect())
    }

    /// The cells of each feature, in no particular order.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut [Weighted]> {
        self.0.iter_mut().map(Vec::as_mut_slice)
    }

    /// What `of` makes of each feature's place and cells. The threads share the features if those are many.
    pub fn map<R: Send>(&mut self, threads: &Threads, of: impl Fn(usize, &mut [Weighted]) -> R + Sync) -> Vec<R> {
        const FEATURES_PER_TASK: usize = 64;
        let mut results: Vec<Option<R>> = self.0.iter().map(|_| None).collect();
        let tasks = self.0.chunks_mut(FEATURES_PER_TASK).zip(results.chunks_mut(FEATURES_PER_TASK)).enumerate();
        threads.for_each(tasks, |(task, (columns, results))| {
            for (j, (cells, result)) in (task * FEATURES_PER_TASK..).zip(columns.iter_mut().zip(results)) {
                *result = Some(of(j, cells));
            }
        });
        results.into_iter().flatten().collect()
    }

    /// Gives all the cells of each of these features the value of its first.
    pub fn make_constant(&mut self, features: &[usize]) {
        for &j in features {
            let first = self.0[j].first().map_or(0.0, |cell| cell.value);
            self.0[j].iter_mut().for_each(|cell| cell.value = first);
        }
    }

    pub fn into_sorted(self) -> impl Iterator<Item = SortedColumn> {
        self.0.into_iter().map(SortedColumn::new)
    }
}

/// The median by selection, which takes linear time and reorders the cells. If half of the weight
/// ends between two cells, it is their mean. That of no cells is 0.
pub(crate) fn weighted_median(mut cells: &mut [Weighted]) -> f64 {
    let weight_of = |cells: &[Weighted]| cells.iter().map(|cell| cell.weight).sum::<f64>();
    let mut rest = weight_of(cells) / 2.0;
    // The tolerance keeps rounding from deciding when the half falls exactly between two cells.
    let (tolerance, mut passed) = (1e-9 * rest, f64::NEG_INFINITY);
    while !cells.is_empty() {
        let half = cells.len() / 2;
        let (lower, middle, upper) = cells.select_nth_unstable_by(half, |a, b| a.value.total_cmp(&b.value));
        let below = weight_of(lower);
        if below > rest + tolerance {
            cells = lower;
        } else if below + middle.weight <= rest + tolerance && !upper.is_empty() {
            (rest, passed, cells) = (rest - below - middle.weight, middle.value, upper);
        } else {
            let before = lower.iter().fold(passed, |before, cell| before.max(cell.value));
            let is_between = below >= rest - tolerance && before.is_finite();
            return if is_between { before.midpoint(middle.value) } else { middle.value };
        }
    }
    0.0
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
