//! The defaults that follow the size of the table and of the model. `bench/run defaults` compares
//! them with fixed ones, by cross-validation on training rows.

use crate::ModelKind;
use crate::network::Network;

pub(super) const STEEPNESS: f64 = 10.0;

/// A steep sigmoid attends to the rows on the border alone, and it takes many rows to place a border
/// by those. A matrix can also fit their noise, and local matrices more so.
///
/// `distinct_rows` counts up to a limit. A repeated row tells nothing new, and so equals a weight of 2.
pub(super) fn steepness(kind: ModelKind, per_class: f64, distinct_rows: impl FnOnce(usize) -> usize) -> f64 {
    let (rows_per_square, steepest) = match kind {
        ModelKind::Gmlvq if per_class == 1.0 => (5.0, 25.0),
        ModelKind::Gmlvq => (5.0 * per_class, STEEPNESS),
        ModelKind::Lgmlvq => (25.0, STEEPNESS),
        _ => return STEEPNESS,
    };
    let rows = distinct_rows((rows_per_square * steepest * steepest) as usize);
    (rows as f64 / rows_per_square).sqrt().round().clamp(4.0, steepest)
}

/// The penalty is a mean over the directions, so a few need less of it. More than 0.05 would gain
/// next to nothing in accuracy, and would flatten the relevances.
pub(super) fn penalty(network: &Network) -> f64 {
    (network.rank() as f64 / 3.2).round().clamp(1.0, 5.0) / 100.0
}

/// Adam moves every entry by about its rate, and the entries of a large matrix of unit norm are small.
pub(super) fn adam_rate(network: &Network) -> f64 {
    let size = if network.kind.is_matrix() { network.metric_size() } else { 1 };
    (30.0 * (1024.0 / size as f64).sqrt()).round().clamp(1.0, 30.0) / 1e4
}
