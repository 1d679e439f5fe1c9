//! The start of an `rmlvq`, which is also the centre of its priors.
//!
//! The prototypes start at the means of clusters within each class, and the metric weighs all features alike. A fit
//! that starts from a model centres the priors on what it inherits, so the new rows move that only as far as they can tell.

mod clusters;
mod prior;

pub(in crate::fit) use clusters::HomeRule;
pub(super) use prior::Prior;

use super::Start;
use crate::fit::coordinates::Coordinates;
use crate::fit::plan::{BlockStart, Plan, PresetSettings};
use crate::fit::summary::Summary;
use crate::loss::{BIASES, SHARPNESS};
use crate::metric::regularised::{DIAGONALS, WARP_SLOPES};
use crate::parameters::Owner;
use crate::prepare::{Flattening, ROWS_FOR_AXES, with_samples};
use crate::support::error::Result;
use crate::support::linalg::principal_axes;
use crate::support::threads::Threads;
use clusters::Clusters;
use prior::PriorParts;

/// Inherited prototypes are not the means of these rows, so they must be free to move at least this far.
const LEAST_INHERITED_OFFSET: f64 = 0.3;
/// No bias starts further below the highest, which keeps every score in the range of single precision.
const LOWEST_BIAS: f64 = -20.0;

/// What each feature is multiplied by to make its spread 1, so that one prior suits them all. A constant feature gets 0.
///
/// A feature of two values counts as spanning 2. By its standard deviation, a rare category would outweigh all else.
fn units(summary: &Summary) -> Vec<f64> {
    let (moments, sample) = (&summary.moments, &summary.sample);
    let fill = summary.recipe.preparation.fill.as_deref().unwrap_or(&moments.mean);
    let mut has_two_values = vec![true; fill.len()];
    for row in sample.spread_over(ROWS_FOR_AXES).map(|at| sample.row(at)) {
        for (j, x) in row.into_iter().enumerate() {
            let rounding = 1e-6 * (moments.high[j] - moments.low[j]);
            has_two_values[j] &=
                [moments.low[j], moments.high[j], fill[j]].iter().any(|value| (x - value).abs() <= rounding);
        }
    }
    let unit = |j: usize| match moments.deviation[j] {
        0.0 => 0.0,
        _ if has_two_values[j] => 2.0 / (moments.high[j] - moments.low[j]),
        deviation => 1.0 / deviation,
    };
    (0..fill.len()).map(unit).collect()
}

/// `inherited` has the blocks that an earlier model hands down.
pub(super) fn start(
    plan: &Plan,
    preset: &PresetSettings,
    summary: &Summary,
    inherited: Vec<f64>,
    threads: &Threads,
) -> Result<Start> {
    let (network, layout, sizes) = (plan.network.clone(), &plan.network.layout, plan.network.sizes());
    let (n, units, mut centre, mut widths) = (sizes.features, units(summary), inherited, preset.widths);
    let standardised = |row: &[f64], factor: f64| -> Vec<f64> {
        row.iter().zip(&summary.moments.mean).zip(&units).map(|((x, mean), unit)| factor * (x - mean) * unit).collect()
    };
    let varying = units.iter().filter(|&&unit| unit > 0.0).count().max(1) as f64;
    // With more features each needs a smaller share, though not so small that the whole matrix keeps its size.
    widths.matrix *= (10.0 / varying).powf(0.4) / 10f64.sqrt();

    let (mut homes, mut home_rule, mut shares) = (Vec::new(), None, Vec::new());
    if let BlockStart::Placed(_) = plan.starts[0] {
        let clusters = with_samples!(&summary.sample, rows => Clusters::find(rows, sizes, &units, plan.seed, threads))?;
        centre[layout.prototype_range()].copy_from_slice(&clusters.means);
        shares.clone_from(&clusters.weights);
        let (of_sample, rule) = clusters.into_homes(sizes, &summary.class_sizes);
        (homes, home_rule) = (of_sample, Some(rule));
    } else {
        widths.offset = widths.offset.max(LEAST_INHERITED_OFFSET);
        let count = |class: usize| sizes.prototype_classes.iter().filter(|&&owner| owner == class).count() as f64;
        shares.extend(sizes.prototype_classes.iter().map(|&class| summary.class_sizes[class].max(1.0) / count(class)));
    }

    let mut first_matrix = vec![0.0; sizes.rank * n];
    if let BlockStart::ByOwner = plan.starts[1] {
        let diagonal: Vec<f64> = units.iter().map(|unit| unit * (preset.diagonal / varying).sqrt()).collect();
        centre[layout.metric_range(DIAGONALS)].copy_from_slice(&diagonal.repeat(sizes.prototypes()));
        layout.find(Owner::Metric, WARP_SLOPES).into_iter().for_each(|block| centre[block.range.clone()].fill(1.0));
        let [biases, sharpness] = [BIASES, SHARPNESS].map(|name| layout.range(Owner::Loss, name));
        let largest = shares.iter().copied().fold(0.0, f64::max);
        centre[biases]
            .iter_mut()
            .zip(&shares)
            .for_each(|(bias, share)| *bias = (share / largest).ln().max(LOWEST_BIAS));
        centre[sharpness].fill(preset.sharpness);
        // A matrix of zeros has no gradient, so it starts along the directions in which the prototypes differ most.
        let prototypes = centre[layout.prototype_range()].chunks(n).zip(&shares);
        let spread: Vec<f64> = prototypes.flat_map(|(w, share)| standardised(w, (share / largest).sqrt())).collect();
        first_matrix = principal_axes(&spread, n, sizes.rank)?.axes.iter().map(|entry| 3.0 * entry).collect();
    }

    // A step of the matrix is measured by how well the rows and the prior together pin it down in that direction.
    let rows: f64 = summary.class_sizes.iter().sum();
    let sample = summary.sample.spread_over(ROWS_FOR_AXES).flat_map(|at| standardised(&summary.sample.row(at), 1.0));
    let step = |variance: f64| (0.5 * rows * variance + widths.matrix.powi(-2)).powf(-0.5);
    let matrix_steps = Flattening::of_rows(&sample.collect::<Vec<_>>(), n, preset.axes, step)?;

    let prior = Prior::new(layout, PriorParts { centre, widths, units, rows, matrix_steps, first_matrix });
    let mut parameters = Vec::new();
    prior.write_parameters(&prior.first_position(), &mut parameters);
    Ok(Start { network, parameters, prior: Some(prior), homes, home_rule })
}
