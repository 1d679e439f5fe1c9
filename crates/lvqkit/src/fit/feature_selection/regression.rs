//! Choosing the columns from which least squares best predicts where a row lies along some directions.

use std::collections::BTreeMap;
use std::ops::Range;

use super::directions::Direction;
use super::sample::Sample;
use crate::support::float::{add_scaled, dot, product, transposed};

/// The features of one column of the table.
pub(super) type Column = Range<usize>;

/// Every feature is taken to have this much variance of its own, so that exact copies leave the equations solvable.
/// Much more would make a second copy seem worth its place.
const RIDGE: f64 = 1e-5;

/// What each direction is multiplied by, if the rows' places along it vary. A pair of classes then counts by its
/// share of the rows; otherwise the classes that lie furthest apart would count most.
fn target_factors(directions: &[Direction], places: &[f64], rows: usize) -> Vec<Option<f64>> {
    let mut pairs = BTreeMap::new();
    for (direction, places) in directions.iter().zip(places.chunks(rows)) {
        let (share, spread) = pairs.entry(direction.classes).or_insert((0.0, 0.0));
        *share += direction.share;
        *spread += direction.share * dot(places, places);
    }
    let factor = |direction: &Direction| {
        let (share, spread) = pairs.get(&direction.classes)?;
        Some((direction.share * share / spread).sqrt()).filter(|factor: &f64| factor.is_finite())
    };
    directions.iter().map(factor).collect()
}

/// The regression of one target for each direction on the features, which are standardised.
pub(super) struct Regression {
    rows: usize,
    /// One feature after another, each of unit length or all 0.
    features: Vec<f64>,
    targets: usize,
    /// For one feature after another, its covariance with each target.
    covariances: Vec<f64>,
}

impl Regression {
    pub fn new(sample: Sample, directions: &[Direction]) -> Self {
        let Sample { mut values, shares, means, .. } = sample;
        let (rows, n) = (shares.len(), means.len());
        for (row, share) in values.chunks_mut(n).zip(&shares) {
            row.iter_mut().zip(&means).for_each(|(value, mean)| *value = (*value - mean) * share.sqrt());
        }
        let mut features = transposed(&values, rows, n);
        drop(values);
        let standardise = |feature: &mut [f64]| {
            let deviation = dot(feature, feature).sqrt();
            feature.iter_mut().for_each(|value| *value = if deviation > 0.0 { *value / deviation } else { 0.0 });
            deviation
        };
        let deviations: Vec<f64> = features.chunks_mut(rows).map(standardise).collect();

        let slopes =
            directions.iter().flat_map(|direction| direction.slope.iter().zip(&deviations).map(|(a, b)| a * b));
        let mut slopes: Vec<f64> = slopes.collect();
        let mut places = product(&slopes, n, &features);
        let factors = target_factors(directions, &places, rows);
        for ((slope, places), factor) in slopes.chunks_mut(n).zip(places.chunks_mut(rows)).zip(factors) {
            slope.iter_mut().chain(places).for_each(|value| *value = factor.map_or(0.0, |factor| *value * factor));
        }
        let targets = directions.len();
        let mut covariances = product(&features, rows, &transposed(&places, targets, rows));
        // If the rows are so few that any columns reproduce them, this lets the model's own weights decide.
        add_scaled(&mut covariances, RIDGE, &transposed(&slopes, targets, n));
        Self { rows, features, targets, covariances }
    }

    fn feature(&self, feature: usize) -> &[f64] {
        &self.features[feature * self.rows..][..self.rows]
    }

    /// Takes `count` columns in turn: those of `start`, and then each time the one that explains most of what the earlier
    /// ones have left.
    pub fn add_greedily(&self, start: &[Column], columns: &[Column], count: usize) -> Vec<Column> {
        let (mut open, mut taken) = (columns.to_vec(), Vec::new());
        let mut covariances = self.covariances.clone();
        let mut variances = vec![1.0 + RIDGE; covariances.len() / self.targets];
        // These are the rows of a Cholesky factor, so the covariances of all pairs of features are never held.
        let mut factor: Vec<Vec<f64>> = Vec::new();
        while taken.len() < count {
            let gain = |feature: usize| {
                let own = &covariances[feature * self.targets..][..self.targets];
                dot(own, own) / variances[feature]
            };
            // Any one of a text column's features follows from the others, so their sum counts one too many.
            let gain = |column: &Column| {
                column.clone().map(gain).sum::<f64>() * (column.len().max(2) - 1) as f64 / column.len() as f64
            };
            let best = match start.get(taken.len()) {
                Some(given) => open.iter().position(|column| column == given),
                None => least(open.iter().map(|column| -gain(column))),
            };
            let Some(best) = best else { break };
            let column = open.remove(best);
            for pivot in column.clone() {
                let mut shared: Vec<f64> =
                    self.features.chunks(self.rows).map(|other| dot(other, self.feature(pivot))).collect();
                factor.iter().for_each(|earlier| add_scaled(&mut shared, -earlier[pivot], earlier));
                let deviation = variances[pivot].sqrt();
                let explained = covariances[pivot * self.targets..][..self.targets].to_vec();
                for ((shared, variance), left) in
                    shared.iter_mut().zip(&mut variances).zip(covariances.chunks_mut(self.targets))
                {
                    *shared /= deviation;
                    *variance = (*variance - shared.powi(2)).max(RIDGE);
                    add_scaled(left, -*shared / deviation, &explained);
                }
                factor.push(shared);
            }
            taken.push(column);
        }
        taken
    }

    /// The normal equations of these columns' features.
    fn equations(&self, columns: &[Column]) -> Equations {
        let features: Vec<usize> = columns.iter().cloned().flatten().collect();
        let equation = |&feature: &usize| {
            let with = |&other: &usize| {
                if other == feature { 1.0 + RIDGE } else { dot(self.feature(feature), self.feature(other)) }
            };
            let right_side = &self.covariances[feature * self.targets..][..self.targets];
            features.iter().map(with).chain(right_side.iter().copied()).collect()
        };
        Equations(features.iter().map(equation).collect())
    }

    /// The share of the targets' variance that these columns explain together.
    pub fn explained_by(&self, columns: &[Column]) -> f64 {
        self.equations(columns).quadratic_form()
    }

    /// Drops columns in turn until `count` are left, each time the one that the others make up for best.
    pub fn drop_greedily(&self, mut columns: Vec<Column>, count: usize) -> Vec<Column> {
        let mut solved = self.equations(&columns).inverted();
        while columns.len() > count {
            let mut end = 0;
            let place = |column: &Column| {
                end += column.len();
                end - column.len()..end
            };
            let places: Vec<Range<usize>> = columns.iter().map(place).collect();
            let Some(worst) = least(places.iter().map(|place| solved.part(place).quadratic_form())) else { break };
            places[worst].clone().rev().for_each(|unknown| solved.eliminate(unknown));
            columns.remove(worst);
        }
        columns
    }
}

/// The position of the first least value.
fn least(values: impl Iterator<Item = f64>) -> Option<usize> {
    values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map(|(position, _)| position)
}

/// The rows of [A | B], where A is positive definite.
struct Equations(Vec<Vec<f64>>);

impl Equations {
    /// The equations of these unknowns, as if there were no others.
    fn part(&self, unknowns: &Range<usize>) -> Self {
        Self(
            self.0[unknowns.clone()]
                .iter()
                .map(|row| [&row[unknowns.clone()], &row[self.0.len()..]].concat())
                .collect(),
        )
    }

    /// Takes one unknown and its equation out, by a step of Gaussian elimination.
    fn eliminate(&mut self, unknown: usize) {
        let pivot = self.0.remove(unknown);
        for row in &mut self.0 {
            let factor = -row[unknown] / pivot[unknown];
            add_scaled(row, factor, &pivot);
            row.remove(unknown);
        }
    }

    /// The trace of Bᵀ A⁻¹ B.
    fn quadratic_form(mut self) -> f64 {
        let mut sum = 0.0;
        while let Some(row) = self.0.last() {
            let last = self.0.len() - 1;
            sum += dot(&row[last + 1..], &row[last + 1..]) / row[last];
            self.eliminate(last);
        }
        sum
    }

    /// [A⁻¹ | A⁻¹ B]. Eliminating an unknown from that gives the same for the regression without it, and the
    /// quadratic form of a part is what the regression loses without that part.
    fn inverted(mut self) -> Self {
        for unknown in 0..self.0.len() {
            let mut pivot = std::mem::take(&mut self.0[unknown]);
            let size = std::mem::replace(&mut pivot[unknown], 1.0);
            pivot.iter_mut().for_each(|entry| *entry /= size);
            for row in self.0.iter_mut().filter(|row| !row.is_empty()) {
                let factor = -std::mem::take(&mut row[unknown]);
                add_scaled(row, factor, &pivot);
            }
            self.0[unknown] = pivot;
        }
        self
    }
}
