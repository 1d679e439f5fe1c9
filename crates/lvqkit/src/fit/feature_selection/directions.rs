//! The directions along which a model tells its classes apart.

use std::collections::BTreeMap;

use super::sample::{Sample, draw};
use crate::model::Model;
use crate::model::row_graph::MeasuredRow;
use crate::support::error::Result;
use crate::support::float::{add_scaled, matrix};
use crate::support::random::Random;

/// Each of these rows may cost two gradients of a graph.
const MOST_ROWS: usize = 200;

/// The gradient, in a row, of the lead that the nearest prototype of its class has over the nearest rival.
///
/// It differs from row to row if the borders are curved. A feature that matters only through its square, or through
/// a product with another, is therefore in it, though no class score correlates with that feature.
pub(super) struct Direction {
    pub slope: Vec<f64>,
    /// The share of the rows that it stands for.
    pub share: f64,
    /// The two classes, in rising order.
    pub classes: [usize; 2],
}

pub(super) fn directions(model: &Model, sample: &Sample, random: &mut Random) -> Result<Vec<Direction>> {
    let (n, drawn) = (model.features.len(), draw(&sample.shares, MOST_ROWS, random));
    let values = |row: usize| &sample.values[row * n..][..n];
    let rows = matrix(drawn.iter().flat_map(|&(row, _)| values(row)).copied().collect(), n);
    let distances = model.without_preparation().distances(rows.view())?;

    // Under one quadratic metric the borders are flat, so one row serves for all that have the same two prototypes.
    let are_flat = model.network.metric.properties().is_quadratic && model.network.sizes().metrics == 1;
    let mut contests = BTreeMap::new();
    for (&(row, share), distances) in drawn.iter().zip(distances.rows()) {
        let measured = MeasuredRow { values: Vec::new(), distances: distances.to_vec() };
        let own = measured.nearest(model, |class| class == sample.labels[row]);
        let rival = measured.nearest(model, |class| class != sample.labels[row]);
        let key = (own.min(rival), own.max(rival), (!are_flat).then_some(row));
        contests.entry(key).or_insert((row, 0.0)).1 += share;
    }
    let direction = |((first, second, _), (row, share))| {
        let (_, mut slope) = model.distance_and_slope(values(row), first)?;
        add_scaled(&mut slope, -1.0, &model.distance_and_slope(values(row), second)?.1);
        let mut classes = [first, second].map(|prototype| model.prototype_classes()[prototype]);
        classes.sort_unstable();
        Ok(Direction { slope, share, classes })
    };
    contests.into_iter().map(direction).collect()
}
