//! Quick looks at a table, which tell whether a candidate is worth its fits.

use crate::data::Dataset;
use crate::fit::flattening_of;
use crate::prepare::{ColumnSample, quartile_scaling};

/// A normal sample has no cell this many interquartile ranges from its median.
const FAR_OUT: f64 = 6.0;
/// In a table of separate measurements, the leading axis seldom has this many times the spread of a late one.
const STEEP: f64 = 30.0;
const ROWS_FOR_BASELINES: usize = 200;

/// Whether any cell is so far out that `asinh` is worth a try.
pub(super) fn has_long_tails(data: &Dataset) -> bool {
    let (rows, width) = (data.rows.count(), data.rows.width());
    let (mut columns, mut values) = (ColumnSample::new(width), vec![0.0; width]);
    let row_step = ColumnSample::row_step(rows, width);
    for row in (0..rows).filter(|&row| ColumnSample::takes(row, row_step)) {
        data.rows.read(row, &mut values);
        columns.add_row(&values, 1.0);
    }
    let quartiles = quartile_scaling(columns);
    (0..rows).any(|row| {
        data.rows.read(row, &mut values);
        let mut cells = values.iter().zip(&quartiles.offset).zip(&quartiles.scale);
        cells.any(|((value, median), range)| (value - median).abs() > FAR_OUT * range)
    })
}

/// Whether a few directions dwarf all others, as the baselines of spectra do, so that flattening is worth a try.
pub(super) fn has_large_baselines(data: &Dataset) -> bool {
    let (count, width) = (data.rows.count(), data.rows.width());
    let row_step = count.div_ceil(ROWS_FOR_BASELINES);
    let rows: Vec<usize> =
        (0..count).filter(|&row| ColumnSample::takes(row, row_step) && data.weight(row) > 0.0).collect();
    let mut cells = data.subset(&rows, None).values;
    for mut column in cells.columns_mut() {
        let present = || column.iter().filter(|x| x.is_finite());
        let mean = present().sum::<f64>() / present().count() as f64;
        let spread = present().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt();
        column.mapv_inplace(|x| Some((x - mean) / spread).filter(|z| z.is_finite()).unwrap_or(0.0));
    }
    let cells = cells.as_slice().unwrap_or_default();
    !cells.is_empty() && flattening_of(cells, width, 1).is_ok_and(|flattening| flattening.strength() > STEEP)
}
