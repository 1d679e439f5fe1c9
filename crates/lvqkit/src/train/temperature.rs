//! The τ of the probabilities, by likelihood against Platt's smoothed targets. Plain targets would
//! drive it to 0 on separable rows.

use crate::Result;
use crate::cost::Samples;
use crate::float::Float;
use crate::network::Network;
use crate::search::{Geometry, SearchScratch};
use crate::threads::Threads;

/// One number needs no more distances than this.
const MOST_DISTANCES: usize = 60_000;

pub(super) fn fit<T: Float>(
    network: &Network,
    parameters: &[f64],
    samples: &Samples<T>,
    class_sizes: &[f64],
) -> Result<f64> {
    let classes = network.classes;
    let wanted = (MOST_DISTANCES / classes).max(500).min(samples.len());
    let chosen: Vec<u32> = (0..wanted).map(|i| (i * samples.len() / wanted) as u32).collect();

    let mut geometry = Geometry::<T>::new(network)?;
    geometry.set(parameters, false, &Threads::new(1));
    let (mut scratch, mut buffer) = (SearchScratch::default(), Vec::new());
    // For each row: how much farther each class is than the nearest, the row's weight, and that excess under its targets.
    let (mut excesses, mut rows) = (Vec::new(), Vec::new());
    samples.for_each_block(Some(&chosen), 0..wanted, 256, &mut Default::default(), |block| {
        geometry.for_each_tile(block.rows, geometry.project(block.rows, &mut buffer, None), &mut scratch, |tile| {
            for lane in 0..tile.count {
                let (label, at) = (block.labels[tile.first + lane] as usize, excesses.len());
                excesses.resize(at + classes, f64::INFINITY);
                let excess = &mut excesses[at..];
                for (column, &class) in tile.distances.iter().zip(&network.prototype_classes) {
                    excess[class] = excess[class].min(network.response.value(column.0[lane].wide()));
                }
                let nearest = excess.iter().copied().fold(f64::INFINITY, f64::min);
                excess.iter_mut().for_each(|excess| *excess -= nearest);
                let doubt = 1.0 / (class_sizes[label] + 2.0);
                let others = (excess.iter().sum::<f64>() - excess[label]) / (classes - 1) as f64;
                rows.push((block.weights[tile.first + lane].wide(), (1.0 - doubt) * excess[label] + doubt * others));
            }
            Ok(())
        })
    })?;

    let typical = excesses.iter().sum::<f64>() / excesses.len() as f64;
    if !(1e-280..1e280).contains(&typical) {
        return Ok(1.0);
    }
    // The loss is convex in 1/τ, so its slope crosses zero once: Newton's steps in ln τ, kept inside a bracket.
    let (mut low, mut high, mut log_ratio) = (-25.0, 8.0, -2.0f64);
    for _ in 0..60 {
        let (temperature, mut expected, mut target, mut spread) = (typical * log_ratio.exp(), 0.0, 0.0, 0.0);
        for (excess, &(weight, aim)) in excesses.chunks(classes).zip(&rows) {
            let terms = excess.iter().map(|excess| excess / temperature).filter(|&z| z < 40.0).map(|z| (z, (-z).exp()));
            let [total, first, second] =
                terms.fold([0.0; 3], |sums, (z, term)| [sums[0] + term, sums[1] + term * z, sums[2] + term * z * z]);
            expected += weight * first / total;
            spread += weight * (second / total - (first / total).powi(2));
            target += weight * aim / temperature;
        }
        *if expected > target { &mut high } else { &mut low } = log_ratio;
        let newton = log_ratio - (expected / target).ln() * expected / spread;
        if (newton - log_ratio).abs() < 1e-6 {
            log_ratio = newton;
            break;
        }
        log_ratio = if low < newton && newton < high { newton } else { (low + high) / 2.0 };
    }
    Ok(typical * log_ratio.exp())
}
