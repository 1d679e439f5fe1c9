//! The features keep their own units.

use crate::prepare::scaling::Scaling;
use crate::prepare::statistics::Statistics;
use crate::support::error::Result;

pub(super) const BOUNDS_VALUES: bool = false;

pub(super) fn fit(_: &mut dyn Statistics) -> Result<Option<Scaling>> {
    Ok(None)
}
