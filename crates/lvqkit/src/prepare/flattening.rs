//! A linear map that shrinks the few directions along which the rows vary most.
//!
//! In spectra, the baselines can be thousands of times larger than the band that tells the classes apart. A descent
//! then spends all its steps on the baselines, unless it measures its steps through such a map.

use serde::{Deserialize, Serialize};

use crate::support::error::Result;
use crate::support::float::{add_scaled, product, transposed};
use crate::support::linalg::{PrincipalAxes, principal_axes};

/// So many rows show the leading axes well enough.
pub(crate) const ROWS_FOR_AXES: usize = 600;

/// A symmetric map with its own factor along each of some orthonormal axes, and one for all other directions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Flattening {
    width: usize,
    axes: Vec<f64>,
    transposed: Vec<f64>,
    factors: Vec<f64>,
    elsewhere: f64,
}

impl Flattening {
    /// `factor` gets the variance of the centred rows along an axis. Beyond the first `count` axes, the rows are
    /// taken to vary as much as along the last of those.
    pub fn of_rows(rows: &[f64], width: usize, count: usize, factor: impl Fn(f64) -> f64) -> Result<Self> {
        let PrincipalAxes { squares, axes } = principal_axes(rows, width, count)?;
        let row_count = (rows.len() / width) as f64;
        // A variance this far below the largest is rounding.
        let least = (1e-12 * squares[0]).max(1e-100);
        let factors: Vec<f64> = squares.iter().map(|square| factor(square.max(least) / row_count)).collect();
        let transposed = transposed(&axes, factors.len(), width);
        Ok(Self { width, elsewhere: factors[factors.len() - 1], axes, transposed, factors })
    }

    /// How many times more the leading axis is shrunk than the last.
    pub fn strength(&self) -> f64 {
        self.elsewhere / self.factors[0]
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            factors: self.factors.iter().map(|own| own * factor).collect(),
            elsewhere: self.elsewhere * factor,
            ..self
        }
    }

    pub fn inverse(&self) -> Self {
        let factors = self.factors.iter().map(|factor| 1.0 / factor).collect();
        Self { factors, elsewhere: 1.0 / self.elsewhere, ..self.clone() }
    }

    pub fn apply(&self, rows: &[f64]) -> Vec<f64> {
        let mut along = product(rows, self.width, &self.transposed);
        along.iter_mut().zip(self.factors.iter().cycle()).for_each(|(part, factor)| *part *= factor - self.elsewhere);
        let mut mapped = product(&along, self.factors.len(), &self.axes);
        add_scaled(&mut mapped, self.elsewhere, rows);
        mapped
    }
}
