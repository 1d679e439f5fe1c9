//! The free numbers that an optimizer moves, and the model's numbers that they stand for.
//!
//! λ = a² / Σa², Ω = A·B / ‖A‖ with B a basis of the rows' span, and τ = eᵗ. The normalisation is
//! inside the cost because under local metrics it changes the decisions.

use std::ops::Range;

use crate::float::{add_scaled, dot, product, transposed};
use crate::linalg::{gram, log_det_and_inverse};
use crate::network::{Metric, Network};
use crate::threads::Threads;

pub(super) struct Chart {
    network: Network,
    /// B and Bᵀ.
    basis: Option<[Vec<f64>; 2]>,
    /// A free prototype is the model's over this.
    prototype_unit: f64,
}

impl Chart {
    pub fn new(network: &Network, basis: Option<&[f64]>, prototype_unit: f64) -> Self {
        let n = network.features;
        let basis = basis.map(|basis| [basis.to_vec(), transposed(basis, [basis.len() / n, n])]);
        Self { network: network.clone(), basis, prototype_unit }
    }

    /// The length of a row of a free metric.
    fn width(&self) -> usize {
        self.basis.as_ref().map_or(self.network.features, |[basis, _]| basis.len() / self.network.features)
    }

    fn is_normalised(&self) -> bool {
        matches!(self.network.metric, Metric::Diagonal | Metric::Matrix { .. })
    }

    pub fn prototypes(&self) -> Range<usize> {
        self.network.prototype_range()
    }

    /// The free metrics that are normalised: where they lie, and the size of each.
    fn metrics(&self) -> (Range<usize>, usize) {
        let (start, size) =
            (self.prototypes().end, if self.is_normalised() { self.network.rank() * self.width() } else { 0 });
        (start..start + self.network.metrics * size, size.max(1))
    }

    /// The same in the model's numbers.
    fn stored_metrics(&self) -> (Range<usize>, usize) {
        let range = self.network.metric_range();
        (range.start..if self.is_normalised() { range.end } else { range.start }, self.network.metric_size().max(1))
    }

    /// Applies B, or Bᵀ, to the rows of a metric.
    fn mapped(&self, metric: &[f64], transposed: bool) -> Vec<f64> {
        match &self.basis {
            Some(basis) => product(
                metric,
                if transposed { self.network.features } else { self.width() },
                &basis[usize::from(transposed)],
            ),
            None => metric.to_vec(),
        }
    }

    pub fn free(&self, stored: &[f64]) -> Vec<f64> {
        let mut free: Vec<f64> = stored[self.prototypes()].iter().map(|value| value / self.prototype_unit).collect();
        let metrics = self.stored_metrics().0;
        match self.network.metric {
            Metric::Diagonal => free.extend(stored[metrics.clone()].iter().map(|relevance| relevance.sqrt())),
            _ => free.extend(self.mapped(&stored[metrics.clone()], true)),
        }
        free.extend(&stored[metrics.end..]);
        if let (Some(_), Some(last)) = (self.network.temperature(), free.last_mut()) {
            *last = last.ln();
        }
        self.normalise(&mut free);
        free
    }

    /// Brings each metric back to unit norm, which changes no cost but keeps a step's length meaningful.
    pub fn normalise(&self, free: &mut [f64]) {
        let (range, size) = self.metrics();
        for metric in free[range].chunks_mut(size) {
            let factor = 1.0 / dot(metric, metric).sqrt();
            metric.iter_mut().for_each(|entry| *entry *= factor);
        }
    }

    pub fn store(&self, free: &[f64], stored: &mut Vec<f64>) {
        stored.clear();
        stored.extend(free[self.prototypes()].iter().map(|value| value * self.prototype_unit));
        let (range, size) = self.metrics();
        for metric in free[range.clone()].chunks(size) {
            let square = dot(metric, metric);
            match (self.network.metric, 1.0 / square.sqrt()) {
                (Metric::Diagonal, _) => stored.extend(metric.iter().map(|a| a * a / square)),
                (_, inverse) if self.basis.is_none() => stored.extend(metric.iter().map(|entry| entry * inverse)),
                (_, inverse) => stored.extend(self.mapped(metric, false).iter().map(|entry| entry * inverse)),
            }
        }
        stored.extend(&free[range.end..]);
        if let Some(at) = self.network.temperature() {
            stored[at] = stored[at].exp();
        }
    }

    /// The chain rule from a gradient in the model's numbers to one in the free numbers.
    pub fn pull(&self, free: &[f64], stored_gradient: &[f64], gradient: &mut [f64]) {
        gradient[self.prototypes()]
            .iter_mut()
            .zip(stored_gradient)
            .for_each(|(entry, slope)| *entry = slope * self.prototype_unit);
        let ((range, size), (stored_range, stored_size)) = (self.metrics(), self.stored_metrics());
        let slopes = stored_gradient[stored_range.clone()].chunks(stored_size);
        for ((out, metric), slopes) in
            gradient[range.clone()].chunks_mut(size).zip(free[range.clone()].chunks(size)).zip(slopes)
        {
            let square = dot(metric, metric);
            if self.network.metric == Metric::Diagonal {
                let mean = metric.iter().zip(slopes).map(|(a, slope)| a * a * slope).sum::<f64>() / square;
                out.iter_mut()
                    .zip(metric.iter().zip(slopes))
                    .for_each(|(out, (a, slope))| *out = 2.0 * a * (slope - mean) / square);
            } else {
                let slopes = self.mapped(slopes, true);
                let (along, inverse) = (dot(&slopes, metric) / square, 1.0 / square.sqrt());
                out.iter_mut()
                    .zip(metric.iter().zip(slopes))
                    .for_each(|(out, (entry, slope))| *out = (slope - along * entry) * inverse);
            }
        }
        gradient[range.end..].copy_from_slice(&stored_gradient[stored_range.end..]);
        if self.network.temperature().is_some() {
            gradient[free.len() - 1] *= free[free.len() - 1].exp();
        }
    }

    /// −(a / 2r) ln det(r ΩΩᵀ / trace ΩΩᵀ), averaged over the matrices. Adds its gradient.
    pub fn penalty(&self, weight: f64, free: &[f64], gradient: &mut [f64], threads: &Threads) -> f64 {
        if weight == 0.0 {
            return 0.0;
        }
        let ((range, size), rank, width) = (self.metrics(), self.network.rank(), self.width());
        let share = weight / (rank * self.network.metrics) as f64;
        let mut values = vec![0.0; self.network.metrics];
        let matrices = free[range.clone()].chunks(size).zip(gradient[range].chunks_mut(size)).zip(&mut values);
        let add = |((matrix, gradient), value): ((&[f64], &mut [f64]), &mut f64)| {
            let (mut square, trace) = (gram(matrix, width), dot(matrix, matrix));
            // The ridge keeps a given matrix of deficient rank finite.
            square.iter_mut().step_by(rank + 1).for_each(|entry| *entry += 1e-13 * trace);
            let Some((log_det, inverse)) = log_det_and_inverse(&square, rank) else { return *value = f64::INFINITY };
            *value = -share / 2.0 * (log_det + rank as f64 * (rank as f64 / trace).ln());
            add_scaled(gradient, -share, &product(&inverse, rank, matrix));
            add_scaled(gradient, share * rank as f64 / trace, matrix);
        };
        if self.network.metrics * size * rank > 100_000 {
            threads.for_each(matrices, add)
        } else {
            matrices.for_each(add)
        }
        values.iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Loss;
    use crate::random::{Purpose, Random};
    use crate::{LayerActivation, ModelKind};

    fn chart(metric: Metric, basis: Option<&[f64]>) -> Chart {
        let network = Network {
            kind: ModelKind::Lgmlvq,
            features: 3,
            classes: 2,
            prototype_classes: vec![0, 1],
            metric,
            metrics: 2,
            prototype_metrics: vec![0, 1],
            distance: None,
            params: Vec::new(),
            response: LayerActivation::Identity,
            loss: Loss::Likelihood,
        };
        Chart::new(&network, basis, 4.0)
    }

    #[test]
    fn the_chain_rule_and_the_penalty_agree_with_finite_differences() {
        let (mut random, threads) = (Random::new(0, Purpose::Sample, 0), Threads::new(1));
        let (matrix, basis) = (Metric::Matrix { rank: 2 }, [0.6, 0.8, 0.0, 0.0, 0.0, 1.0]);
        for (chart, penalty) in
            [(chart(Metric::Diagonal, None), 0.0), (chart(matrix, None), 0.5), (chart(matrix, Some(&basis)), 0.5)]
        {
            let slopes: Vec<f64> = (0..chart.network.size()).map(|_| random.normal()).collect();
            let free = chart.free(&slopes.iter().map(|_| random.uniform()).collect::<Vec<_>>());
            let cost = |free: &[f64]| {
                let mut stored = Vec::new();
                chart.store(free, &mut stored);
                dot(&stored, &slopes) + chart.penalty(penalty, free, &mut vec![0.0; free.len()], &threads)
            };
            let mut gradient = vec![0.0; free.len()];
            chart.pull(&free, &slopes, &mut gradient);
            chart.penalty(penalty, &free, &mut gradient, &threads);
            let check = lvqkit_diff::check_gradient(cost, &gradient, &free);
            assert!(check.passed(), "{check}");
        }
    }

    #[test]
    fn the_penalty_has_its_reference_value() {
        // Both matrices have singular values 1 and 2, so det(2 ΩΩᵀ / 5) = 16 / 25.
        let free = [&[0.0; 6][..], &[1.0, 0.0, 0.0, 0.0, 2.0, 0.0].repeat(2), &[0.0]].concat();
        let value = chart(Metric::Matrix { rank: 2 }, None).penalty(0.5, &free, &mut [0.0; 19], &Threads::new(1));
        assert!((value + 0.5 / 4.0 * 0.64f64.ln()).abs() < 1e-12);
    }
}
