//! From distances to classes and probabilities.

use lvqkit_kernel::{Real, TILE, TileWinners};
use ndarray::{Array2, ArrayView2};

use super::matrix;
use super::scan::{Prepared, Scratch};
use crate::float::{Float, first_largest, with_precision};
use crate::network::Loss;
use crate::search::{Geometry, Tile};
use crate::{Model, Result, Rows};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Decision {
    pub class: u32,
    /// The nearest prototype.
    pub winner: u32,
}

impl Decision {
    /// For a row of gaps only.
    const NONE: Self = Self { class: u32::MAX, winner: u32::MAX };

    pub fn class(self) -> Option<usize> {
        (self.class != u32::MAX).then_some(self.class as usize)
    }
}

/// All that a model says of some rows. For a row of gaps only, there is no class and every class is equally probable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assessment {
    /// Each row's class, as a position in [`Model::classes`].
    pub classes: Vec<Option<usize>>,
    /// One row for each row and one column for each class. The class is the most probable one, unless a specificity was calibrated.
    pub probabilities: Array2<f64>,
    /// The probability of the row's class.
    pub confidences: Vec<f64>,
    /// (d′ − d) / (d′ + d), from the nearest prototypes of the row's class and of any other: 0 on the border, and 1 on a prototype.
    pub margins: Vec<f64>,
    /// The distance to the nearest prototype.
    pub distances: Vec<f64>,
}

/// Turns a tile's distances into decisions. Predictions and the ensembles' votes share it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decider<'m>(pub &'m Model);

impl Decider<'_> {
    /// Whether the class can be other than the nearest prototype's.
    pub fn needs_probabilities(self) -> bool {
        self.0.network.loss == Loss::Likelihood || self.0.threshold().is_some()
    }

    pub fn decide<T: Float>(
        self,
        geometry: &Geometry<T>,
        tile: Tile<T>,
        probabilities: &mut Vec<f64>,
    ) -> Result<[Decision; TILE]> {
        let (mut found, mut winners) = (TileWinners::default(), [0; TILE]);
        geometry.winners(tile, None, &mut found)?;
        found.write_indices(1, &mut winners[..tile.count]);
        let mut decisions =
            winners.map(|winner| Decision { class: self.0.network.prototype_classes[winner as usize] as u32, winner });
        if self.needs_probabilities() {
            probabilities.resize(self.0.classes.len(), 0.0);
            for (lane, decision) in decisions[..tile.count].iter_mut().enumerate() {
                decision.class = self.weigh(tile, lane, decision.winner as usize, probabilities) as u32;
            }
        }
        Ok(decisions)
    }

    fn response<T: Float>(self, tile: Tile<T>, lane: usize, prototype: usize) -> f64 {
        self.0.network.response.value(tile.distances[prototype].0[lane].wide())
    }

    /// Writes the probabilities of one row, and returns its class.
    fn weigh<T: Float>(self, tile: Tile<T>, lane: usize, winner: usize, out: &mut [f64]) -> usize {
        let (network, nearest) = (&self.0.network, self.response(tile, lane, winner));
        let exponents = network
            .prototype_classes
            .iter()
            .enumerate()
            .map(|(k, &class)| (class, (nearest - self.response(tile, lane, k)) / self.0.temperature));
        if network.loss == Loss::Likelihood {
            out.fill(0.0);
            exponents.for_each(|(class, exponent)| out[class] += exponent.exp());
        } else {
            out.fill(f64::NEG_INFINITY);
            exponents.for_each(|(class, exponent)| out[class] = out[class].max(exponent));
            out.iter_mut().for_each(|entry| *entry = entry.exp());
        }
        let total: f64 = out.iter().sum();
        out.iter_mut().for_each(|entry| *entry /= total);

        let likeliest = first_largest(out);
        let class = if network.loss == Loss::Likelihood && out[likeliest] > out[network.prototype_classes[winner]] {
            likeliest
        } else {
            network.prototype_classes[winner]
        };
        if class != likeliest {
            // A tie went to the lower prototype; the last bit says so to whoever takes the largest probability.
            out[class] = out[likeliest].next_up();
        }
        self.0
            .threshold()
            .map_or(class, |(positive, threshold)| if out[positive] > threshold { positive } else { 1 - positive })
    }
}

impl Model {
    pub(crate) fn decide(&self, rows: Rows, chosen: Option<&[u32]>) -> Result<Vec<Decision>> {
        let mut decisions = vec![Decision::NONE; chosen.map_or(rows.count(), <[u32]>::len)];
        with_precision!(self.precision, T => {
            let prepared = Prepared::<T>::new(self)?;
            prepared.scan(rows, chosen, (&mut decisions, 1), |tile, places, out| {
                places.iter().zip(Decider(self).decide(&prepared.geometry, tile, &mut Vec::new())?).for_each(|(&place, decision)| out[place] = decision);
                Ok(())
            })?;
        });
        Ok(decisions)
    }

    /// Each row's class, or `None` for a row of gaps only. A row's result never depends on the other rows.
    pub fn predict<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<Option<&str>>> {
        Ok(self
            .decide(rows.into(), None)?
            .iter()
            .map(|decision| decision.class().map(|class| self.classes[class].as_str()))
            .collect())
    }

    /// The same, as positions in [`classes`](Self::classes).
    pub fn classify<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<Option<usize>>> {
        Ok(self.decide(rows.into(), None)?.iter().map(|decision| decision.class()).collect())
    }

    /// Each row's class with its probabilities, margin and distance.
    pub fn assess<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Assessment> {
        self.assess_rows(rows.into())
    }

    fn assess_rows(&self, rows: Rows) -> Result<Assessment> {
        // Each row's outputs are its probabilities, then its class, margin and distance.
        let (count, decider) = (self.classes.len(), Decider(self));
        let mut outputs = [&vec![1.0 / count as f64; count][..], &[-1.0, 0.0, 0.0]].concat().repeat(rows.count());
        with_precision!(self.precision, T => {
            let prepared = Prepared::<T>::new(self)?;
            prepared.scan(rows, None, (&mut outputs, count + 3), |tile, places, out| {
                for (lane, (&place, decision)) in places.iter().zip(decider.decide(&prepared.geometry, tile, &mut Vec::new())?).enumerate() {
                    let (probabilities, rest) = out[place * (count + 3)..][..count + 3].split_at_mut(count);
                    let class = decider.weigh(tile, lane, decision.winner as usize, probabilities);
                    let mut nearest = [f64::INFINITY; 2];
                    for (column, &of) in tile.distances.iter().zip(&self.network.prototype_classes) {
                        nearest[usize::from(of != class)] = nearest[usize::from(of != class)].min(Real::wide(column.0[lane]));
                    }
                    let [own, rival] = nearest.map(|distance| self.network.response.value(distance.min(f64::MAX / 2.0)));
                    rest.copy_from_slice(&[class as f64, if own == rival { 0.0 } else { (rival - own) / (rival + own) }, nearest[0].min(nearest[1])]);
                }
                Ok(())
            })?;
        });
        let column = |at: usize| outputs.chunks(count + 3).map(move |row| row[count + at]);
        Ok(Assessment {
            classes: column(0).map(|class| (class >= 0.0).then_some(class as usize)).collect(),
            confidences: outputs.chunks(count + 3).map(|row| row[row[count].max(0.0) as usize]).collect(),
            margins: column(1).collect(),
            distances: column(2).collect(),
            probabilities: matrix(outputs.chunks(count + 3).flat_map(|row| &row[..count]).copied().collect(), count),
        })
    }

    /// The distance from each row to each prototype; all 0 for a row of gaps only.
    pub fn distances<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f64>> {
        self.distances_of(rows.into())
    }

    fn distances_of(&self, rows: Rows) -> Result<Array2<f64>> {
        let count = self.network.prototypes();
        let mut distances = vec![0.0; rows.count() * count];
        with_precision!(self.precision, T => {
            let prepared = Prepared::<T>::new(self)?;
            prepared.scan(rows, None, (&mut distances, count), |tile, places, out| {
                prepared.geometry.winners(tile, None, &mut TileWinners::default())?;
                for (lane, &place) in places.iter().enumerate() {
                    out[place * count..].iter_mut().zip(tile.distances).for_each(|(out, column)| *out = Real::wide(column.0[lane]));
                }
                Ok(())
            })?;
        });
        Ok(matrix(distances, count))
    }

    /// Each prototype's place in each row's competition: 1 for the nearest, and a tie goes to the lower prototype.
    pub fn winner_ranks<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<usize>> {
        let distances = self.distances(rows)?;
        let mut ranks = Array2::zeros(distances.dim());
        for (mut ranks, distances) in ranks.rows_mut().into_iter().zip(distances.rows()) {
            let mut order: Vec<usize> = (0..distances.len()).collect();
            order.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
            order.into_iter().zip(1..).for_each(|(prototype, rank)| ranks[prototype] = rank);
        }
        Ok(ranks)
    }

    /// Prepares for rows that come one at a time, in `f64`.
    pub fn classifier(&self) -> Result<Classifier<'_>> {
        Ok(Classifier { prepared: Prepared::new(self)?, scratch: Scratch::default(), probabilities: Vec::new() })
    }
}

/// Classifies one row at a time, as [`Model::predict`] would. After the first, a complete row allocates nothing.
#[derive(Debug)]
pub struct Classifier<'m> {
    prepared: Prepared<'m, f64>,
    scratch: Scratch<f64>,
    probabilities: Vec<f64>,
}

impl Classifier<'_> {
    /// The row's class as a position in [`Model::classes`], or `None` for a row of gaps only.
    pub fn classify(&mut self, row: &[f64]) -> Result<Option<usize>> {
        let (rows, mut class) = (ndarray::aview1(row).insert_axis(ndarray::Axis(0)), None);
        self.prepared.visit(Rows::from(rows as ArrayView2<f64>), None, 0..1, &mut self.scratch, |tile, _| {
            class =
                Decider(self.prepared.model).decide(&self.prepared.geometry, tile, &mut self.probabilities)?[0].class();
            Ok(())
        })?;
        Ok(class)
    }
}
