//! Each feature's training values run from 0 to 1.

use super::ScaledValues;
use crate::prepare::scaling::Scaling;
use crate::prepare::statistics::Statistics;
use crate::support::error::Result;

pub(super) const VALUES: ScaledValues = ScaledValues::Bounded;

pub(super) fn fit(rows: &mut dyn Statistics) -> Result<Option<Scaling>> {
    let moments = rows.moments()?;
    let ranges = moments.high.iter().zip(&moments.low).map(|(high, low)| high - low);
    Ok(Some(Scaling::new(moments.low.clone(), ranges)))
}
