//! Where the segments of each feature's warp meet.

use crate::metric::regularised::Knots;
use crate::prepare::{AnySamples, ColumnSample, SortedColumn};

const SEGMENTS: usize = 8;
/// So many rows place a quantile to about 0.015.
const MOST_ROWS: usize = 1000;

/// The point halfway between a quantile and the next lower value, or the next higher if there is none. A knot on a
/// value that many rows share would put them all on a kink, where the cost has no gradient.
fn knot(column: &SortedColumn, share: f64) -> f64 {
    let (cells, quantile) = (&column.cells, column.quantile(share));
    let lower = cells.partition_point(|cell| cell.value < quantile).checked_sub(1);
    let neighbour = cells.get(lower.unwrap_or_else(|| cells.partition_point(|cell| cell.value <= quantile)));
    neighbour.map_or(quantile, |cell| cell.value.midpoint(quantile))
}

/// Knots that give each segment about the same share of the rows.
pub(super) fn knots(samples: &AnySamples) -> Knots {
    let mut columns = ColumnSample::new(samples.width());
    samples.spread_over(MOST_ROWS).for_each(|at| columns.add_row(&samples.row(at), samples.weight(at)));
    let mut knots = vec![Vec::new(); SEGMENTS - 1];
    for column in columns.into_sorted() {
        knots.iter_mut().zip(1..).for_each(|(knots, at)| knots.push(knot(&column, f64::from(at) / SEGMENTS as f64)));
    }
    Knots(knots)
}
