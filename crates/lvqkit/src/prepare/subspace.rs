//! The subspace that the centred training rows span, and their principal axes in it.

use crate::support::error::Result;
use crate::support::float::product;
use crate::support::linalg::{identity, leading_axes};
use crate::support::threads::Threads;

pub(crate) struct Subspace {
    pub features: usize,
    /// Orthonormal rows that span it, or `None` if it is the whole space.
    pub basis: Option<Vec<f64>>,
    /// The covariance of the rows in that basis, up to a factor.
    pub covariance: Vec<f64>,
}

impl Subspace {
    pub fn dimension(&self) -> usize {
        self.basis.as_ref().map_or(self.features, |basis| basis.len() / self.features)
    }

    /// At most this many orthonormal rows: the basis itself if they can fill the subspace, and
    /// otherwise the leading principal axes.
    pub fn leading_axes(&self, count: usize, threads: &Threads) -> Result<Vec<f64>> {
        let dimension = self.dimension();
        let in_basis = if count >= dimension {
            identity(dimension)
        } else {
            leading_axes(&self.covariance, dimension, count, threads)?
        };
        Ok(match &self.basis {
            Some(basis) => product(&in_basis, dimension, basis),
            None => in_basis,
        })
    }
}
