//! Rows in the space where a model's metric is Euclidean.

use ndarray::{Array2, ArrayView2, Axis};

use crate::network::Metric;
use crate::{Model, Result, Rows};

impl Model {
    /// The rows after the transform and the scaling, with NaN where they still have gaps.
    pub(super) fn scaled(&self, rows: Rows) -> Result<Array2<f64>> {
        self.check_width(rows)?;
        let (n, mut values) = (self.features.len(), vec![0.0; rows.count() * rows.width()]);
        values
            .chunks_mut(n)
            .enumerate()
            .try_for_each(|(row, values)| self.preprocess.read(rows, row, values, &self.features).map(drop))?;
        Ok(super::matrix(values, n))
    }

    /// The rows in the space where the model's distance is the squared Euclidean one: for `gmlvq` with
    /// the leading axis first, and for `mln` the outputs of its layer. A missing cell counts as the
    /// prototypes' mean. Local models and formulas have no such space, and give the [`distances`](Self::distances).
    pub fn embed<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f64>> {
        let (rows, network) = (rows.into(), &self.network);
        if network.kind.is_local() || (network.distance.is_some() && network.metric == Metric::None) {
            return self.distances(rows);
        }
        let mut scaled = self.scaled(rows)?;
        let prototypes = super::matrix(self.parameters[network.prototype_range()].to_vec(), network.prototype_width());
        let fill = self.preprocess.fill.clone().map(Into::into).or(prototypes.mean_axis(Axis(0))).unwrap_or_default();
        scaled.zip_mut_with(&fill, |value, &fill| *value = if value.is_nan() { fill } else { *value });
        // Our own product, since it rounds a row the same whatever its neighbours.
        let times = |matrix: ArrayView2<f64>| {
            let turned: Vec<f64> = matrix.t().iter().copied().collect();
            super::matrix(
                crate::float::product(scaled.as_slice().unwrap_or_default(), matrix.ncols(), &turned),
                matrix.nrows(),
            )
        };
        Ok(match network.metric {
            Metric::None => scaled,
            Metric::Diagonal => scaled * self.relevances().sqrt(),
            Metric::Layer { activation, .. } => (times(self.omega()[0].view())
                + ndarray::aview1(&self.parameters[network.bias_range()]))
            .mapv(|z| activation.value(z)),
            Metric::Matrix { .. } => {
                let axes = self.axes()?.remove(0);
                times(axes.directions.view()) * ndarray::aview1(&axes.eigenvalues).sqrt()
            }
        })
    }
}
