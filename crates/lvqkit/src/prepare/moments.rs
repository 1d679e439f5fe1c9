//! Each feature's range, mean and standard deviation.

use lvqkit_kernel::Isa;
use serde::{Deserialize, Serialize};

use super::scaling::Scaling;
use crate::support::error::Result;
use crate::support::threads::Threads;

/// The weighted moments of each feature's present cells. A constant feature has exactly its value
/// as the mean and exactly 0 as the deviation. A feature without cells has 0 for everything.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    /// The total weight of the cells, which a merge needs.
    weight: Vec<f64>,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub mean: Vec<f64>,
    pub deviation: Vec<f64>,
}

/// The rows that moments are taken of.
struct Source<'a, F> {
    rows: usize,
    features: usize,
    threads: &'a Threads,
    /// Fills in a row, and returns its weight.
    read: F,
}

impl<F: Fn(usize, &mut [f64]) -> Result<f64> + Sync> Source<'_, F> {
    /// Folds the rows into `N` numbers for each feature. The parts depend on the table's size alone,
    /// so the number of threads changes no sum.
    fn fold_in_parts<const N: usize>(
        &self,
        start: [f64; N],
        add: impl Fn(&mut [Vec<f64>; N], &[f64], f64) + Sync,
    ) -> Result<Vec<[Vec<f64>; N]>> {
        let parts = (self.rows * self.features / 200_000).clamp(1, 16);
        let fold = |part: usize| {
            let mut sums = start.map(|value| vec![value; self.features]);
            let mut values = vec![0.0; self.features];
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    for row in part * self.rows / parts..(part + 1) * self.rows / parts {
                        let weight = (self.read)(row, &mut values)?;
                        add(&mut sums, &values, weight);
                    }
                    Ok(sums)
                },
            )
        };
        self.threads.map(parts, fold).into_iter().collect()
    }

    /// Each feature's lowest and highest value.
    fn ranges(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let parts = self.fold_in_parts(
            [f64::INFINITY, f64::NEG_INFINITY],
            #[inline(always)]
            |[low, high], values, _| {
                for ((low, high), &value) in low.iter_mut().zip(high).zip(values) {
                    *low = if value < *low { value } else { *low };
                    *high = if value > *high { value } else { *high };
                }
            },
        )?;
        let ends = |side: usize, pick: fn(f64, f64) -> f64| -> Vec<f64> {
            let of = |j: usize| parts.iter().map(|part| part[side][j]).reduce(pick).filter(|end| end.is_finite());
            (0..self.features).map(|j| of(j).unwrap_or(0.0)).collect()
        };
        Ok((ends(0, f64::min), ends(1, f64::max)))
    }

    /// Fills in the weights, means and deviations, from sums about `origin`. The sums are taken in
    /// units of each feature's range, so that they cannot overflow.
    fn add_up(&self, origin: &[f64], moments: &mut Moments) -> Result<()> {
        let power_of_two = |(low, high): (&f64, &f64)| (high - low).max(f64::MIN_POSITIVE).log2().floor().exp2();
        let units: Vec<f64> = moments.low.iter().zip(&moments.high).map(power_of_two).collect();
        let inverses: Vec<f64> = units.iter().map(|unit| 1.0 / unit).collect();
        let parts = self.fold_in_parts(
            [0.0; 3],
            #[inline(always)]
            |[total, sum, squares], values, weight| {
                let cells = values.iter().zip(origin).zip(&inverses);
                for (((total, sum), squares), ((value, origin), inverse)) in
                    total.iter_mut().zip(sum).zip(squares).zip(cells)
                {
                    let (weight, value) =
                        if value.is_nan() { (0.0, 0.0) } else { (weight, (value - origin) * inverse) };
                    *total += weight;
                    *sum += weight * value;
                    *squares += weight * value * value;
                }
            },
        )?;
        for j in 0..self.features {
            let [total, sum, squares] = [0, 1, 2].map(|power| parts.iter().map(|part| part[power][j]).sum::<f64>());
            let [mean, mean_square] = [sum, squares].map(|sum| if total > 0.0 { sum / total } else { 0.0 });
            moments.weight[j] = total;
            moments.mean[j] = origin[j] + units[j] * mean;
            moments.deviation[j] = units[j] * (mean_square - mean.powi(2)).max(0.0).sqrt();
        }
        Ok(())
    }
}

impl Moments {
    /// `read` fills in a row, and returns its weight.
    pub fn of(
        rows: usize,
        features: usize,
        threads: &Threads,
        read: impl Fn(usize, &mut [f64]) -> Result<f64> + Sync,
    ) -> Result<Self> {
        let source = Source { rows, features, threads, read };
        let (low, high) = source.ranges()?;
        let middle: Vec<f64> = low.iter().zip(&high).map(|(low, high)| low + (high - low) / 2.0).collect();
        let zeros = || vec![0.0; features];
        let mut moments = Self { weight: zeros(), low, high, mean: zeros(), deviation: zeros() };
        source.add_up(&middle, &mut moments)?;
        // A far cell of next to no weight draws the middle away from all the others. The sums then
        // cancel, and are taken again about the mean.
        if (0..features).any(|j| moments.deviation[j] < 1e-3 * (moments.mean[j] - middle[j]).abs()) {
            source.add_up(&moments.mean.clone(), &mut moments)?;
        }
        Ok(moments)
    }

    /// Takes in the moments of further rows (Chan, Golub and LeVeque 1979).
    pub fn merge(&mut self, later: &Self) {
        for j in (0..self.mean.len()).filter(|&j| later.weight[j] > 0.0) {
            if self.weight[j] == 0.0 {
                (self.low[j], self.high[j], self.mean[j]) = (later.low[j], later.high[j], later.mean[j]);
            }
            let total = self.weight[j] + later.weight[j];
            let (own_share, later_share) = (self.weight[j] / total, later.weight[j] / total);
            let shift = later.mean[j] - self.mean[j];
            // `hypot` adds the squares without letting them overflow or vanish.
            let within = (own_share.sqrt() * self.deviation[j]).hypot(later_share.sqrt() * later.deviation[j]);
            self.deviation[j] = within.hypot((own_share * later_share).sqrt() * shift);
            self.mean[j] += later_share * shift;
            self.low[j] = self.low[j].min(later.low[j]);
            self.high[j] = self.high[j].max(later.high[j]);
            self.weight[j] = total;
        }
    }

    /// The weight of each feature's gaps, among rows of this total weight. Rounding in the sums does not count.
    fn gap_weights(&self, total: f64) -> impl Iterator<Item = f64> {
        self.weight.iter().map(move |present| if total - present > 1e-9 * total { total - present } else { 0.0 })
    }

    pub fn features_without_cells(&self) -> Vec<usize> {
        (0..self.weight.len()).filter(|&j| self.weight[j] == 0.0).collect()
    }

    /// Whether any cell is missing, among rows of this total weight.
    pub fn has_gaps(&self, total_weight: f64) -> bool {
        self.gap_weights(total_weight).any(|weight| weight > 0.0)
    }

    /// Turns them into the moments of the same rows with these values in their gaps.
    pub fn fill_gaps(&mut self, fill: &[f64], total_weight: f64) {
        let (weight, deviation) = (self.gap_weights(total_weight).collect(), vec![0.0; fill.len()]);
        self.merge(&Self { weight, low: fill.to_vec(), high: fill.to_vec(), mean: fill.to_vec(), deviation });
    }

    /// Turns them into the moments of rows in which each of these features is always its mean.
    pub fn make_constant(&mut self, features: &[usize]) {
        for &j in features {
            (self.low[j], self.high[j], self.deviation[j]) = (self.mean[j], self.mean[j], 0.0);
        }
    }

    /// Turns them into the moments of the same rows after a scaling.
    pub fn rescale(&mut self, scaling: &Scaling) {
        [&mut self.low, &mut self.high, &mut self.mean].into_iter().for_each(|values| scaling.apply(values));
        self.deviation.iter_mut().zip(&scaling.scale).for_each(|(deviation, scale)| *deviation /= scale);
    }

    /// Turns them into the moments of the same rows less `centre`.
    pub fn subtract(&mut self, centre: &[f64]) {
        for values in [&mut self.low, &mut self.high, &mut self.mean] {
            values.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
        }
    }

    pub fn of_columns(&self, columns: &[usize]) -> Self {
        let [weight, low, high, mean, deviation] = [&self.weight, &self.low, &self.high, &self.mean, &self.deviation]
            .map(|all| columns.iter().map(|&j| all[j]).collect());
        Self { weight, low, high, mean, deviation }
    }
}
