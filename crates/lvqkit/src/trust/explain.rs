//! Why a row got its class, and what would change it.

use ndarray::Array2;

use super::counterfactual::{Counterfactual, CounterfactualSearch};
use crate::model::row_graph::MeasuredRow;
use crate::model::{DecisionRule, Model};
use crate::support::error::Result;
use crate::support::float::{Precision, add_scaled, dot};

/// The search for a counterfactual aims at this many of the nearest prototypes of other classes.
const TARGETS: usize = 6;

/// Why one row got its class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The class, as a position in [`Model::classes`].
    pub class: usize,
    /// The nearest prototype of that class, or for `rmlvq` the one with the highest score.
    pub winner: Contender,
    /// The same for all other classes.
    pub rival: Contender,
    /// What the winner's bias adds to its lead, as a distance. It outscores the rival if the two sum to more than 0.
    /// Only `rmlvq` has biases, which favour the prototypes of many rows.
    pub head_start: f64,
    /// What each feature adds to the winner's lead, the rival's distance less its own; a negative
    /// entry speaks for the rival. Under a quadratic metric or `rmlvq` they sum to the lead. Under `mln` or a
    /// formula, each is what the lead loses when that feature is missing. A gap that the model fills
    /// counts with the value that it gets.
    pub contributions: Vec<f64>,
    /// No shorter change of the scaled row alters its class. There is such a certificate only if one
    /// quadratic metric serves all prototypes and the nearest one decides. It is infinite if no change can.
    pub radius: Option<f64>,
    /// The smallest change found that does alter the class.
    pub counterfactual: Option<Counterfactual>,
}

/// A prototype that competed for a row.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contender {
    /// As a row of [`Model::prototypes`].
    pub prototype: usize,
    /// Its distance to the row.
    pub distance: f64,
}

impl Model {
    /// Explains the class of one row, which has the model's features in their order.
    pub fn explain(&self, row: &[f64]) -> Result<Explanation> {
        let model = self.clone().with_precision(Precision::F64);
        let measured = model.measure_row(row)?;
        let distances = &measured.distances;
        let class = model.classifier()?.classify(row)?.unwrap_or(0);
        let rule = DecisionRule::of(self);
        let winner = rule.strongest(|k| distances[k], |owner| owner == class);
        let rival = rule.strongest(|k| distances[k], |owner| owner != class);

        // The rivals are listed with the most promising target for a counterfactual first.
        let mut rivals: Vec<usize> = (0..distances.len()).filter(|&k| self.prototype_classes()[k] != class).collect();
        rivals.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        let mut radius = None;
        if self.has_certificate() {
            let mut borders = self.distances_to_borders(row, &measured, winner, &rivals)?;
            borders.sort_by(|a, b| a.1.total_cmp(&b.1));
            radius = Some(borders[0].1);
            rivals = borders.into_iter().map(|(rival, _)| rival).collect();
        }

        let mut search = CounterfactualSearch::new(&model, row, &measured.values, class)?;
        rivals.iter().take(TARGETS).try_for_each(|&target| search.aim_at(target))?;
        Ok(Explanation {
            class,
            winner: Contender { prototype: winner, distance: distances[winner] },
            rival: Contender { prototype: rival, distance: distances[rival] },
            head_start: rule.head_start(winner, rival, distances[rival]),
            contributions: self.contributions(&measured.values, winner, rival)?,
            radius,
            counterfactual: search.into_best(),
        })
    }

    /// Whether all the borders are flat, as they are if one quadratic metric serves all prototypes and the nearest decides.
    fn has_certificate(&self) -> bool {
        let network = &self.network;
        network.metric.properties().is_quadratic
            && network.sizes().metrics == 1
            && DecisionRule::of(self).follows_nearest()
    }

    /// Each rival with the row's distance to the flat border between it and the winner. The winner's
    /// lead is linear in the row, so it reaches 0 after the lead divided by the length of its slope.
    fn distances_to_borders(
        &self,
        row: &[f64],
        measured: &MeasuredRow,
        winner: usize,
        rivals: &[usize],
    ) -> Result<Vec<(usize, f64)>> {
        let (_, own_slope) = self.distance_and_slope(&measured.values, winner)?;
        let to_border = |&rival: &usize| {
            let (_, mut slope) = self.distance_and_slope(&measured.values, rival)?;
            add_scaled(&mut slope, -1.0, &own_slope);
            // A missing cell cannot change, even if the model has filled it.
            slope.iter_mut().zip(row).filter(|(_, x)| x.is_nan()).for_each(|(slope, _)| *slope = 0.0);
            let (lead, length) = (measured.distances[rival] - measured.distances[winner], dot(&slope, &slope).sqrt());
            Ok((rival, if length > 0.0 { lead / length } else { f64::INFINITY }))
        };
        rivals.iter().map(to_border).collect()
    }

    fn contributions(&self, scaled: &[f64], winner: usize, rival: usize) -> Result<Vec<f64>> {
        let own_terms = |k: usize| self.network.metric.terms(self.view(), scaled, k);
        if let Some((of_rival, of_winner)) = own_terms(rival).zip(own_terms(winner)) {
            return Ok(of_rival.iter().zip(of_winner).map(|(rival, winner)| rival - winner).collect());
        }
        if !self.network.metric.properties().is_shift_invariant() {
            return self.losses_without_each_feature(scaled, winner, rival);
        }
        // The distance is Σ δ_j (Λδ)_j, and its gradient is 2Λδ.
        let terms = |k: usize| -> Result<Vec<f64>> {
            let (_, slopes) = self.distance_and_slope(scaled, k)?;
            let entries = slopes.into_iter().zip(scaled).zip(&self.parameters[k * scaled.len()..]);
            Ok(entries.map(|((slope, x), w)| if x.is_nan() { 0.0 } else { (x - w) * slope / 2.0 }).collect())
        };
        Ok(terms(rival)?.iter().zip(terms(winner)?).map(|(rival, winner)| rival - winner).collect())
    }

    /// What the winner's lead loses when each feature in turn is missing.
    fn losses_without_each_feature(&self, scaled: &[f64], winner: usize, rival: usize) -> Result<Vec<f64>> {
        const ROWS_AT_ONCE: usize = 256;
        let (n, model) = (scaled.len(), self.without_preparation());
        let missing = |j: usize| self.preparation.fill.as_ref().map_or(f64::NAN, |fill| fill[j]);
        // Row j of these lacks feature j, and one more row at the end lacks nothing.
        let mut leads = Vec::new();
        for first in (0..=n).step_by(ROWS_AT_ONCE) {
            let cell = |(at, j): (usize, usize)| if first + at == j { missing(j) } else { scaled[j] };
            let rows = Array2::from_shape_fn((ROWS_AT_ONCE.min(n + 1 - first), n), cell);
            leads.extend(model.distances(rows.view())?.rows().into_iter().map(|row| row[rival] - row[winner]));
        }
        Ok(leads[..n].iter().map(|lead| leads[n] - lead).collect())
    }
}
