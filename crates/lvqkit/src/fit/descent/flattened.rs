//! Learning a matrix on rows whose leading axes have been shrunk by a map F.
//!
//! A matrix Ω that is learned there is the matrix Ω F for the rows themselves, so the model is a plain `gmlvq`. What
//! changes is where the descent starts and what the penalty draws the matrix towards: it then finds a faint band
//! under large baselines.

use super::focus::replace_matrix;
use crate::fit::init::Start;
use crate::fit::shards::PreparedShards;
use crate::prepare::{AnySamples, Flattening, ROWS_FOR_AXES};
use crate::support::error::Result;
use crate::support::float::dot;

const MOST_AXES: usize = 32;
/// A few channels of a spectrum, as `select` leaves them, have a baseline along nearly every axis. So up to this many axes
/// are flattened even if they are more than half of all.
const AXES_OF_FEW_CHANNELS: usize = 8;

/// The map under which these centred rows vary no more along their leading axes than along the last of those. Their
/// total variance stays as it is, so that the defaults of a descent still suit them.
pub(crate) fn flattening_of(rows: &[f64], width: usize, fewest_axes: usize) -> Result<Flattening> {
    // The last axis should be one of many, or its variance may be small by chance alone.
    let count = MOST_AXES.min((width / 2).max(fewest_axes)).min(rows.len() / width / 4).max(1);
    let flattening = Flattening::of_rows(rows, width, count, |variance| variance.powf(-0.5))?;
    let flattened = flattening.apply(rows);
    Ok(flattening.times((dot(rows, rows) / dot(&flattened, &flattened)).sqrt()))
}

/// A problem whose rows and prototypes have been flattened.
pub(super) struct Flattened {
    flattening: Flattening,
    pub start: Start,
    pub shards: PreparedShards<'static>,
}

impl Flattened {
    pub fn new(original: &Start, rows: &AnySamples, shards: &PreparedShards) -> Result<Self> {
        let sample: Vec<f64> = rows.spread_over(ROWS_FOR_AXES).flat_map(|at| rows.row(at)).collect();
        let flattening = flattening_of(&sample, rows.width(), AXES_OF_FEW_CHANNELS)?;
        let (prototypes, rest) = original.parameters.split_at(original.network.layout.prototype_range().end);
        let start = Start::without_prior(original.network.clone(), [&flattening.apply(prototypes), rest].concat());
        Ok(Self { shards: shards.flattened(&flattening)?, flattening, start })
    }

    /// Takes parameters back to the rows themselves.
    pub fn restore(&self, parameters: &mut [f64]) {
        let layout = &self.start.network.layout;
        let prototypes = self.flattening.inverse().apply(&parameters[layout.prototype_range()]);
        parameters[layout.prototype_range()].copy_from_slice(&prototypes);
        let omega = self.flattening.apply(&parameters[layout.feature_weights()]);
        replace_matrix(layout, omega, parameters);
    }
}
