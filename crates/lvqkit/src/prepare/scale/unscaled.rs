//! The features keep their own units.

use super::ScaledValues;
use crate::prepare::scaling::Scaling;
use crate::prepare::statistics::Statistics;
use crate::support::error::Result;

pub(super) const VALUES: ScaledValues = ScaledValues::AnySize;

pub(super) fn fit(_: &mut dyn Statistics) -> Result<Option<Scaling>> {
    Ok(None)
}
