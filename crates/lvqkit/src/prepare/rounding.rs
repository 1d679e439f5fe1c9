//! Finding the features that are constant but for rounding, such as a sum of shares.
//!
//! A scaling would raise their rounding errors to the size of a true feature. A large offset alone must not
//! count, though: a timestamp has a tiny spread for its size, and that spread is real.

use super::column_sample::Weighted;
use super::moments::Moments;
use super::statistics::Statistics;
use crate::support::error::Result;

/// No measurement is resolved by the last few bits of a double.
const LAST_BITS: f64 = 4.0 * f64::EPSILON;
/// The errors of a long sum, or of a file that was written with 15 digits, reach this share of the value.
const LAST_DIGITS: f64 = 2.5e-14;
/// Those of single precision, or of six decimals, reach this share. True spreads can be as small, so it takes more evidence.
const COARSE_ROUNDING: f64 = 1e-5;
/// Coarse rounding leaves at most this many different values.
const MOST_ROUNDED_VALUES: usize = 12;
/// A wider range may be one of whole numbers, such as counts or seconds, which are exact however large they are.
const WIDEST_RANGE: f64 = 0.01;

/// Whether a value looks like what is left when equal sums cancel: it is tiny, and has only a few significant bits.
fn is_residue(value: f64) -> bool {
    value == 0.0 || ((1e-19..1e-12).contains(&value.abs()) && value.to_bits().trailing_zeros() >= 44)
}

fn differs_in_last_digits(low: f64, high: f64) -> bool {
    let (range, size) = (high - low, low.abs().max(high.abs()));
    range <= LAST_BITS * size || range <= (LAST_DIGITS * size).min(WIDEST_RANGE)
}

/// Whether the values lie very closely about a number of two digits, such as 1 or 100.
fn surrounds_round_number(low: f64, high: f64) -> bool {
    let round: f64 = format!("{low:.1e}").parse().unwrap_or(f64::NAN);
    (low..=high).contains(&round) && high - low <= (COARSE_ROUNDING * round.abs()).min(WIDEST_RANGE)
}

/// Rounding errors repeat a few values, whereas a measurement has many.
fn has_few_values(cells: &mut [Weighted]) -> bool {
    cells.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    let values = cells.chunk_by(|a, b| a.value == b.value).count();
    values <= MOST_ROUNDED_VALUES && 3 * values <= cells.len()
}

/// The features that vary by rounding alone, among rows as the table has them.
pub(crate) fn constant_but_for_rounding(rows: &mut dyn Statistics) -> Result<Vec<usize>> {
    let Moments { low, high, .. } = rows.moments()?;
    // In a table of tiny numbers only, a tiny number is no residue.
    let has_ordinary_numbers = low.iter().chain(&high).any(|end| end.abs() > 1e-3);
    let is_certain = |j: usize| {
        differs_in_last_digits(low[j], high[j]) || (has_ordinary_numbers && is_residue(low[j]) && is_residue(high[j]))
    };
    let is_suspect =
        |j: usize| high[j] - low[j] <= COARSE_ROUNDING * high[j].abs() && surrounds_round_number(low[j], high[j]);
    let mut found: Vec<usize> =
        (0..low.len()).filter(|&j| low[j] < high[j] && (is_certain(j) || is_suspect(j))).collect();
    if !found.iter().all(|&j| is_certain(j)) {
        let mut sample = rows.columns()?;
        let mut columns: Vec<&mut [Weighted]> = sample.columns_mut().collect();
        found.retain(|&j| is_certain(j) || has_few_values(columns[j]));
    }
    Ok(found)
}
