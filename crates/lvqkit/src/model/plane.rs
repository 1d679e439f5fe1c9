//! The plane of a model's two leading axes, for pictures.

use ndarray::{Array1, Array2, Axis};

use super::fitted::Model;
use crate::data::Rows;
use crate::support::error::Result;
use crate::support::linalg::fix_sign;

/// A plane through the mean of some rows. Its axes are the leading ones of the mean relevance matrix;
/// for a model without a matrix, the principal axes of the rows under its relevances. With
/// only two prototypes, the second axis is where the rows spread most.
#[derive(Clone, Debug)]
pub struct Plane {
    mean: Array1<f64>,
    /// The map from scaled features to the two coordinates.
    onto: Array2<f64>,
    /// The map from the two coordinates to scaled features.
    back: Array2<f64>,
    /// The rows, scaled and with the mean in their gaps.
    scaled: Array2<f64>,
}

/// The leading eigenvector of a symmetric operator among those at right angles to `known`, by power
/// iteration. It is `None` if the operator gives 0 in all those directions.
fn leading(
    operator: impl Fn(&Array1<f64>) -> Array1<f64>,
    size: usize,
    known: Option<&Array1<f64>>,
) -> Option<Array1<f64>> {
    let mut axis = Array1::from_shape_fn(size, |j| (1.0 + j as f64).sin());
    for _ in 0..200 {
        let image = operator(&axis);
        let rest = known.map_or(image.clone(), |known| &image - &(known * known.dot(&image)));
        let length = rest.dot(&rest).sqrt();
        axis = (length > 1e-7 * image.dot(&image).sqrt() && length > 1e-12).then(|| rest / length)?;
    }
    let mut entries = axis.to_vec();
    fix_sign(&mut entries);
    Some(entries.into())
}

impl Plane {
    /// The plane of this model through these rows.
    pub fn of(model: &Model, rows: Rows) -> Result<Self> {
        let (mut scaled, n) = (model.prepared_rows(rows)?, model.features.len());
        let mean = scaled.map_axis(Axis(0), |column| {
            let present = column.iter().filter(|value| !value.is_nan());
            present.clone().sum::<f64>() / present.count().max(1) as f64
        });
        scaled.zip_mut_with(&mean, |value, &mean| *value = if value.is_nan() { mean } else { *value });

        let omegas = model.omega();
        // A model without a matrix may still weigh its features, and the rows are then drawn under those weights.
        let relevances = model.relevances().mean_axis(Axis(0)).filter(|_| omegas.is_empty());
        let roots = relevances.map_or(Array1::ones(n), |relevances| relevances.sqrt());
        let weighted = (&scaled - &mean) * &roots;
        let largest = weighted.fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let of_rows = |axis: &Array1<f64>| (weighted.dot(axis) / largest).dot(&weighted) / largest;
        let of_metric =
            |axis: &Array1<f64>| omegas.iter().fold(Array1::zeros(n), |sum, omega| sum + omega.dot(axis).dot(omega));
        let next =
            |known| leading(of_metric, n, known).or_else(|| leading(of_rows, n, known)).unwrap_or(Array1::zeros(n));
        let first = next(None);
        // Two prototypes differ along one axis only, and the metric's second is then arbitrary.
        let spread = (model.network.sizes().prototypes() == 2).then(|| leading(of_rows, n, Some(&first))).flatten();
        let axes = ndarray::stack![Axis(0), first, spread.unwrap_or_else(|| next(Some(&first)))];
        Ok(Self {
            onto: &axes * &roots,
            back: axes * roots.mapv(|root| if root > 1e-6 { 1.0 / root } else { 0.0 }),
            mean,
            scaled,
        })
    }

    fn place(&self, scaled: &Array2<f64>) -> Vec<[f64; 2]> {
        (scaled - &self.mean).dot(&self.onto.t()).rows().into_iter().map(|point| [point[0], point[1]]).collect()
    }

    /// The model at some epochs of its fit, first to last, if the monitor was asked to keep them.
    pub fn replay(model: &Model) -> Vec<(usize, Model)> {
        let bare = Model { snapshots: Vec::new(), training: None, calibration: None, ..model.clone() };
        let at_epoch = |parameters: &Vec<f64>| Model { parameters: parameters.clone(), ..bare.clone() };
        model.snapshots.iter().map(|snapshot| (snapshot.epoch, at_epoch(&snapshot.parameters))).collect()
    }

    /// The coordinates of the rows.
    pub fn rows(&self) -> Vec<[f64; 2]> {
        self.place(&self.scaled)
    }

    /// The coordinates of each prototype of the model, or of one from its replay. Those of `mln` lie
    /// behind its layer, so the mean of the rows that each wins stands in, if it wins any.
    pub fn prototypes(&self, model: &Model) -> Result<Vec<Option<[f64; 2]>>> {
        model.check_width(self.scaled.view().into())?;
        if !model.network.has_layer() {
            return Ok(self.place(&model.stored_prototypes()).into_iter().map(Some).collect());
        }
        let mut sums = vec![[0.0; 3]; model.network.sizes().prototypes()];
        for (decision, [x, y]) in
            model.without_preparation().decide(self.scaled.view().into(), None)?.iter().zip(self.rows())
        {
            sums[decision.winner as usize].iter_mut().zip([x, y, 1.0]).for_each(|(sum, value)| *sum += value);
        }
        Ok(sums.into_iter().map(|[x, y, count]| (count > 0.0).then(|| [x / count, y / count])).collect())
    }

    /// The class that the model gives each of these points of the plane.
    pub fn classes(&self, model: &Model, points: &[[f64; 2]]) -> Result<Vec<Option<usize>>> {
        let (model, mut classes) = (model.without_preparation(), Vec::new());
        for points in points.chunks(1024) {
            let rows = ndarray::aview2(points).dot(&self.back) + &self.mean;
            classes.extend(model.decide(rows.view().into(), None)?.iter().map(|decision| decision.class()));
        }
        Ok(classes)
    }
}
