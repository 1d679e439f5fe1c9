//! Each feature gets median 0 and interquartile range 1, so that a few wild cells do not set its scale.

use super::ScaledValues;
use crate::prepare::column_sample::SortedColumn;
use crate::prepare::scaling::Scaling;
use crate::prepare::statistics::Statistics;
use crate::prepare::step::LARGEST_CELL;
use crate::support::error::Result;

pub(super) const VALUES: ScaledValues = ScaledValues::TypicallyNearOne;

pub(super) fn fit(rows: &mut dyn Statistics) -> Result<Option<Scaling>> {
    let moments = rows.moments()?;
    let (mut medians, mut spreads) = (Vec::new(), Vec::new());
    for (j, column) in rows.columns()?.into_sorted().enumerate() {
        // The sample of a large table may have missed all the cells of a feature that is seldom measured.
        let quartile =
            |share| if column.cells.is_empty() { moments.mean[j] } else { interpolated_quantile(&column, share) };
        let [lower, median, upper] = [0.25, 0.5, 0.75].map(quartile);
        // A feature that is nearly always the same, such as a rare symptom, has quartiles that differ
        // by rounding at most. Its standard deviation serves instead.
        let has_quartile_range = upper - lower > 1e-12 * median.abs();
        let spread = if has_quartile_range { upper - lower } else { moments.deviation[j] };
        // The square of a scaled cell must not overflow, however close together the quartiles are.
        let smallest_spread = (moments.high[j] - moments.low[j]) / LARGEST_CELL;
        medians.push(median);
        spreads.push(spread.max(smallest_spread));
    }
    Ok(Some(Scaling::new(medians, spreads)))
}

/// The quantile as NumPy and R give it, on the line between the two nearest rows. A cell of weight
/// 3 counts as three rows. If there are weights below 1, the lightest cell counts as one row.
fn interpolated_quantile(column: &SortedColumn, share: f64) -> f64 {
    let weight_of_row = column.cells.iter().map(|cell| cell.weight).fold(1.0, f64::min);
    // Beyond this many rows the two nearest are the same cell, and the limit keeps the count finite.
    let rows = (column.total_weight / weight_of_row).clamp(1.0, 1e15);
    let value_of_row = |row: f64| column.quantile((row.min(rows - 1.0) + 0.5) / rows);
    let position = share * (rows - 1.0);
    let (below, above) = (value_of_row(position.floor()), value_of_row(position.floor() + 1.0));
    below + position.fract() * (above - below)
}
