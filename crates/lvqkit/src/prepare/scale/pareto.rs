//! Each feature is centred and divided by the square root of its standard deviation.
//!
//! This is common for spectra and metabolites (van den Berg et al. 2006). Strong signals keep some
//! of their lead, so the noise in weak ones is not raised to the same level, as it is by z-scores.

use super::ScaledValues;
use crate::prepare::scaling::Scaling;
use crate::prepare::statistics::Statistics;
use crate::support::error::Result;

/// The scaled values still grow with the square root of the table's units.
pub(super) const VALUES: ScaledValues = ScaledValues::AnySize;

pub(super) fn fit(rows: &mut dyn Statistics) -> Result<Option<Scaling>> {
    let moments = rows.moments()?;
    Ok(Some(Scaling::new(moments.mean, moments.deviation.iter().map(|deviation| deviation.sqrt()))))
}
