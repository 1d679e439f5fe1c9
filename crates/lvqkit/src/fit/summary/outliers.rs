//! Finding the few cells that lie so far from the rest of their feature that they set its scale.
//!
//! A long tail thins out gradually, whereas a slip or a code such as 99999 stands alone. So a cell is judged by the
//! empty stretch between it and the other cells, and not by its distance in standard deviations.

use serde::{Deserialize, Serialize};

use crate::fit::question::{Merge, Question};
use crate::fit::shard::{Shard, Weighting};
use crate::fit::shards::RawShards;
use crate::monitor::{Cell, Notice};
use crate::prepare::{ColumnSample, Moments, Scaling, Weighted, weighted_median};
use crate::support::error::Result;

/// Fewer cells say too little about what is usual.
const FEWEST_CELLS: usize = 15;
/// An outlying cell is this many times as far from the median as any ordinary one.
const JUMP: f64 = 15.0;
/// The farthest cells of a long tail are far apart by nature, so there it takes this many times.
const JUMP_IN_LONG_TAIL: f64 = 60.0;
/// A tail is long if it reaches this many median distances from the median. A normal one reaches about 5.
const LONG_TAIL: f64 = 8.0;

/// The values of one feature that are not outlying.
#[derive(Serialize, Deserialize)]
struct Usual {
    feature: usize,
    median: f64,
    reach: f64,
}

/// The median, and the distance from it beyond which cells are outlying, if some are. `ends` are the feature's lowest
/// and highest value, which the sample may have missed.
fn usual_values(cells: &mut [Weighted], ends: [f64; 2]) -> Option<(f64, f64)> {
    if cells.len() < FEWEST_CELLS {
        return None;
    }
    let (median, most_outlying) = (weighted_median(cells), (cells.len() / 20).max(3));
    let farthest = (median - ends[0]).max(ends[1] - median);
    // A code for a gap may fill many cells, so all those with the farthest value count as one.
    let others = || cells.iter().map(|cell| (cell.value - median).abs()).filter(|&distance| distance < farthest);
    // These counts spare nearly every feature the sorting.
    if others().filter(|distance| JUMP * distance > farthest).count() >= most_outlying
        || 3 * others().count() < 2 * cells.len()
    {
        return None;
    }
    let mut distances: Vec<f64> = others().chain([farthest]).collect();
    distances.sort_unstable_by(|a, b| b.total_cmp(a));
    // Where nearly all cells are equal, as in a rare category, the others are the feature's whole content.
    if distances[(distances.len() / 4).max(most_outlying)] == 0.0 {
        return None;
    }
    let is_jump = |pair: &&[f64]| {
        let has_long_tail = pair[1] > LONG_TAIL * distances[distances.len() / 2];
        pair[0] > pair[1] * if has_long_tail { JUMP_IN_LONG_TAIL } else { JUMP }
    };
    let jump = distances[..most_outlying + 1].windows(2).rfind(is_jump)?;
    Some((median, (jump[1] * JUMP).min(jump[0] / 2.0)))
}

/// Asks where the outlying cells are. The values are in the table's units.
#[derive(Serialize, Deserialize)]
pub(crate) struct LocateOutliers {
    usual: Vec<Usual>,
    weighting: Weighting,
}

#[derive(Clone, Serialize, Deserialize)]
struct Found {
    /// The row and the value of the first.
    first: Option<(usize, f64)>,
    by_class: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outliers {
    /// How many rows have been passed, by which those of a later shard are numbered.
    rows: usize,
    features: Vec<Found>,
}

impl Question<Shard<'_, '_>> for LocateOutliers {
    const NAME: &'static str = "outliers";
    type Answer = Outliers;

    fn answer(&self, shard: &Shard) -> Result<Outliers> {
        let label_of = self.weighting.labels_of(shard.data);
        let mut features =
            vec![Found { first: None, by_class: vec![0; self.weighting.classes.len()] }; self.usual.len()];
        let mut values = vec![0.0; shard.features.len()];
        for row in shard.training.iter().map(|&row| row as usize) {
            shard.data.rows.read(row, &mut values);
            for (usual, found) in self.usual.iter().zip(&mut features) {
                if (values[usual.feature] - usual.median).abs() > usual.reach {
                    found.first.get_or_insert((row, values[usual.feature]));
                    found.by_class[label_of(row).class as usize] += 1;
                }
            }
        }
        Ok(Outliers { rows: shard.data.rows.count(), features })
    }
}

impl Merge for Outliers {
    fn merge(&mut self, later: Self) {
        for (found, more) in self.features.iter_mut().zip(later.features) {
            found.first = found.first.or(more.first.map(|(row, value)| (self.rows + row, value)));
            found.by_class.iter_mut().zip(more.by_class).for_each(|(count, more)| *count += more);
        }
        self.rows += later.rows;
    }
}

/// Training rows that have been scaled, but not transformed.
pub(super) struct ScaledRows<'a> {
    pub sample: &'a mut ColumnSample,
    pub moments: &'a Moments,
    pub scaling: Option<&'a Scaling>,
    pub features: &'a [String],
    pub weighting: &'a Weighting,
    pub class_rows: &'a [usize],
}

/// The notice about the outlying cells, if there are any.
pub(super) fn notice(rows: ScaledRows, shards: &RawShards) -> Result<Option<Notice>> {
    let ScaledRows { sample, moments, scaling, features, weighting, class_rows } = rows;
    let in_table_units = |feature: usize, cells: &mut [Weighted]| {
        let cells = Some(cells).filter(|_| moments.deviation[feature] > 0.0)?;
        let (median, reach) = usual_values(cells, [moments.low[feature], moments.high[feature]])?;
        let (offset, scale) = scaling.map_or((0.0, 1.0), |scaling| (scaling.offset[feature], scaling.scale[feature]));
        Some(Usual { feature, median: median * scale + offset, reach: reach * scale })
    };
    let usual = sample.map(&shards.threads(), in_table_units).into_iter().flatten().collect();
    let question = LocateOutliers { usual, weighting: weighting.clone() };
    if question.usual.is_empty() {
        return Ok(None);
    }
    // Cells that are usual for some class are that class's mark, and no mistake.
    let marks_a_class = |found: &Found| found.by_class.iter().zip(class_rows).any(|(&count, &rows)| 2 * count > rows);
    let (mut cells, mut count) = (Vec::new(), 0);
    for (usual, found) in question.usual.iter().zip(shards.ask(&question)?.features) {
        if let Some((row, value)) = found.first.filter(|_| !marks_a_class(&found)) {
            cells.push(Cell { row, feature: features[usual.feature].clone(), value });
            count += found.by_class.iter().sum::<usize>();
        }
    }
    Ok((count > 0).then_some(Notice::OutlyingCells { cells, count }))
}
