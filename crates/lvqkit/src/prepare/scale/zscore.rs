//! Each feature gets mean 0 and standard deviation 1.

use super::ScaledValues;
use crate::prepare::scaling::Scaling;
use crate::prepare::statistics::Statistics;
use crate::support::error::Result;

pub(super) const VALUES: ScaledValues = ScaledValues::Bounded;

pub(super) fn fit(rows: &mut dyn Statistics) -> Result<Option<Scaling>> {
    let moments = rows.moments()?;
    Ok(Some(Scaling::new(moments.mean, moments.deviation)))
}
