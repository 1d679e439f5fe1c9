//! Why a row got its class, and what would change it.

use lvqkit_diff::Method;

use crate::float::{add_scaled, dot};
use crate::grad::single::{RowGraph, nearest};
use crate::network::{Loss, Metric};
use crate::{Classifier, LayerActivation, Model, Precision, Result};

/// The search for a counterfactual aims at this many of the nearest prototypes of other classes.
const TARGETS: usize = 6;

/// Why one row got its class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The class, as a position in [`Model::classes`].
    pub class: usize,
    /// The nearest prototype of that class.
    pub winner: Contender,
    /// The nearest prototype of any other class.
    pub rival: Contender,
    /// What each feature adds to the winner's lead, the rival's distance less its own; a negative
    /// entry speaks for the rival. Under a quadratic metric they sum to the lead. Under `mln` or a
    /// formula, each is what the lead loses when that feature is missing.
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

/// A row just past the border. Missing cells and categories stay as they are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counterfactual {
    /// The class that it gets.
    pub class: usize,
    /// Its values, in the user's units.
    pub values: Vec<f64>,
    /// The length of the change, in scaled units like the radius.
    pub length: f64,
}

impl Model {
    /// Explains the class of one row, which has the model's features in their order.
    pub fn explain(&self, row: &[f64]) -> Result<Explanation> {
        let model = self.clone().with_precision(Precision::F64);
        let ((scaled, distances), mut classifier) = (model.measure_row(row)?, model.classifier()?);
        let class = classifier.classify(row)?.unwrap_or(0);
        let [winner, rival] =
            [true, false].map(|is_own| nearest(&self.network, &distances, |of| (of == class) == is_own));
        let mut rivals: Vec<usize> =
            (0..distances.len()).filter(|&k| self.network.prototype_classes[k] != class).collect();
        rivals.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));

        let mut radius = None;
        if self.has_certificate() {
            // The lead over each rival is linear in the row, so its zero lies at the lead over the slope's length.
            let own = self.slope(&scaled, winner)?.1;
            let mut bounds = Vec::new();
            for &k in &rivals {
                let mut slope = self.slope(&scaled, k)?.1;
                add_scaled(&mut slope, -1.0, &own);
                slope.iter_mut().zip(row).filter(|(_, x)| x.is_nan()).for_each(|(slope, _)| *slope = 0.0);
                let length = dot(&slope, &slope).sqrt();
                bounds
                    .push((if length > 0.0 { (distances[k] - distances[winner]) / length } else { f64::INFINITY }, k));
            }
            bounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            (radius, rivals) = (Some(bounds[0].0), bounds.iter().map(|&(_, k)| k).collect());
        }

        let is_category = |name: &String| {
            self.columns
                .categories
                .iter()
                .any(|(column, values)| values.iter().any(|value| *name == format!("{column}={value}")))
        };
        let movable = row.iter().zip(&self.features).map(|(x, name)| !x.is_nan() && !is_category(name)).collect();
        let mut search = Search { model: &model, classifier, row, scaled: &scaled, class, movable, best: None };
        rivals.iter().take(TARGETS).try_for_each(|&target| search.aim_at(target))?;
        Ok(Explanation {
            class,
            winner: Contender { prototype: winner, distance: distances[winner] },
            rival: Contender { prototype: rival, distance: distances[rival] },
            contributions: self.contributions(&scaled, [winner, rival])?,
            radius,
            counterfactual: search.best,
        })
    }

    fn has_certificate(&self) -> bool {
        let network = &self.network;
        let is_linear =
            !matches!(network.metric, Metric::Layer { activation, .. } if activation != LayerActivation::Identity);
        is_linear
            && network.metrics == 1
            && network.distance.is_none()
            && network.loss != Loss::Likelihood
            && self.threshold().is_none()
    }

    /// The distance from a scaled row to one prototype, and its gradient in the row.
    fn slope(&self, scaled: &[f64], prototype: usize) -> Result<(f64, Vec<f64>)> {
        let mut graph = RowGraph::new(self, scaled);
        let point = graph.distance(prototype, "").map(|distance| graph.at(distance))?;
        Ok((point.value(), point.gradient(Method::Reverse)[..scaled.len()].to_vec()))
    }

    fn contributions(&self, scaled: &[f64], [winner, rival]: [usize; 2]) -> Result<Vec<f64>> {
        let n = scaled.len();
        if self.network.is_shift_invariant() {
            // d = Σ δ_j (Λδ)_j, and the gradient is 2Λδ.
            let terms = |k: usize| -> Result<Vec<f64>> {
                let entries = self.slope(scaled, k)?.1.into_iter().zip(scaled).zip(&self.parameters[k * n..]);
                Ok(entries.map(|((slope, x), w)| if x.is_nan() { 0.0 } else { (x - w) * slope / 2.0 }).collect())
            };
            return Ok(terms(rival)?.iter().zip(terms(winner)?).map(|(rival, winner)| rival - winner).collect());
        }
        let unscaled = Self { preprocess: Default::default(), ..self.clone() };
        let mut leads = Vec::new();
        for first in (0..=n).step_by(256) {
            let without = |(at, j): (usize, usize)| {
                if first + at == j { self.preprocess.fill.as_ref().map_or(f64::NAN, |fill| fill[j]) } else { scaled[j] }
            };
            let distances =
                unscaled.distances(ndarray::Array2::from_shape_fn((256.min(n + 1 - first), n), without).view())?;
            leads.extend(distances.rows().into_iter().map(|row| row[rival] - row[winner]));
        }
        Ok(leads[..n].iter().map(|lead| leads[n] - lead).collect())
    }
}

/// Looks for the nearest row of another class. Every candidate is judged in the user's units by the model itself.
struct Search<'a> {
    model: &'a Model,
    classifier: Classifier<'a>,
    row: &'a [f64],
    scaled: &'a [f64],
    class: usize,
    movable: Vec<bool>,
    best: Option<Counterfactual>,
}

impl Search<'_> {
    /// The row after a change of its scaled values.
    fn moved(&self, change: &[f64], times: f64) -> Vec<f64> {
        let mut values = self.scaled.to_vec();
        add_scaled(&mut values, times, change);
        self.model.preprocess.undo(&mut values, Some(self.row));
        values
            .iter()
            .zip(self.row)
            .zip(change)
            .map(|((&new, &old), &change)| if change == 0.0 { old } else { new })
            .collect()
    }

    fn flips(&mut self, change: &[f64], times: f64) -> Option<usize> {
        self.classifier.classify(&self.moved(change, times)).ok()?.filter(|&class| class != self.class)
    }

    /// Finds the border along a change, and keeps the point past it if that is the nearest yet.
    fn follow(&mut self, change: &[f64]) -> Option<f64> {
        let (mut low, mut high) =
            (0.0, (-2..12).map(|power| 1.001 * 2f64.powi(power)).find(|&times| self.flips(change, times).is_some())?);
        for _ in 0..40 {
            let middle = (low + high) / 2.0;
            *if self.flips(change, middle).is_some() { &mut high } else { &mut low } = middle;
        }
        // A little further, so that the class survives the rounding of a spreadsheet or of f32.
        let times = Some(high * (1.0 + 1e-4)).filter(|&times| self.flips(change, times).is_some()).unwrap_or(high);
        let (class, values) = (self.flips(change, times)?, self.moved(change, times));
        let reached = self.model.measure_row(&values).ok()?.0;
        let length = reached
            .iter()
            .zip(self.scaled)
            .map(|(a, b)| (a - b).powi(2))
            .filter(|term| !term.is_nan())
            .sum::<f64>()
            .sqrt();
        if self.best.as_ref().is_none_or(|best| length < best.length) {
            self.best = Some(Counterfactual { class, values, length });
        }
        Some(times)
    }

    fn restrict(&self, change: &mut [f64]) {
        change.iter_mut().zip(&self.movable).filter(|(_, movable)| !**movable).for_each(|(entry, _)| *entry = 0.0);
    }

    /// Steps to the linearised border with the target, again and again; then tries the straight way to it.
    fn aim_at(&mut self, target: usize) -> Result<()> {
        let (model, n) = (self.model, self.row.len());
        let mut change = vec![0.0; n];
        for _ in 0..12 {
            let Ok((point, distances)) = model.measure_row(&self.moved(&change, 1.0)) else { break };
            let own = nearest(&model.network, &distances, |class| class == self.class);
            let ((far, mut slope), (near, own_slope)) = (model.slope(&point, target)?, model.slope(&point, own)?);
            add_scaled(&mut slope, -1.0, &own_slope);
            self.restrict(&mut slope);
            let square = dot(&slope, &slope);
            if !square.is_normal() {
                break;
            }
            // The shortest change from the row itself that meets this linearisation; a row on the border still needs a nudge.
            let lead = far - near - dot(&slope, &change);
            let lead = if lead == 0.0 { 1e-9 * square.sqrt() } else { lead };
            let next: Vec<f64> = slope.iter().map(|slope| -lead * slope / square).collect();
            let is_settled = lvqkit_diff::relative_error(&change, &next) < 1e-3;
            let times = self.follow(&next);
            if times.is_none() && lead < 0.0 {
                // A threshold or a sum of probabilities can give a row its class although a rival is nearer.
                self.follow(&next.iter().map(|entry| -entry).collect::<Vec<_>>());
            }
            change = next.iter().map(|entry| entry * times.unwrap_or(1.0)).collect();
            if is_settled {
                break;
            }
        }
        if model.network.bias_range().is_empty() {
            let mut straight: Vec<f64> =
                model.parameters[target * n..].iter().zip(self.scaled).map(|(w, x)| w - x).collect();
            self.restrict(&mut straight);
            self.follow(&straight);
        }
        Ok(())
    }
}
