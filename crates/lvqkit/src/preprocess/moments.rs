//! What is measured of each feature: its range, mean and deviation, or its median and quartiles.

use lvqkit_kernel::Isa;

use super::Scaling;
use crate::threads::Threads;
use crate::{Result, Rows};

/// Of each feature's present cells, weighted. A constant feature has exactly its value and no deviation.
pub(crate) struct Moments {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub mean: Vec<f64>,
    pub deviation: Vec<f64>,
}

/// Folds the rows into `N` numbers for each feature, in parts that depend on the table's size alone.
fn fold_in_parts<const N: usize>(
    [count, width]: [usize; 2],
    threads: &Threads,
    read: &(impl Fn(usize, &mut [f64]) -> Result<f64> + Sync),
    start: [f64; N],
    add: impl Fn(&mut [Vec<f64>; N], &[f64], f64) + Sync,
) -> Result<Vec<[Vec<f64>; N]>> {
    let parts = (count * width / 200_000).clamp(1, 16);
    let fold = |part: usize| {
        let (mut sums, mut values) = (start.map(|value| vec![value; width]), vec![0.0; width]);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for row in part * count / parts..(part + 1) * count / parts {
                    let weight = read(row, &mut values)?;
                    add(&mut sums, &values, weight);
                }
                Ok(sums)
            },
        )
    };
    threads.map(parts, fold).into_iter().collect()
}

impl Moments {
    /// For a table of this many rows and features. `read` fills in a row and gives its weight.
    pub fn of(
        shape @ [_, width]: [usize; 2],
        threads: &Threads,
        read: impl Fn(usize, &mut [f64]) -> Result<f64> + Sync,
    ) -> Result<Self> {
        let ranges = fold_in_parts(
            shape,
            threads,
            &read,
            [f64::INFINITY, f64::NEG_INFINITY],
            #[inline(always)]
            |[low, high], values, _| {
                for ((low, high), &value) in low.iter_mut().zip(high).zip(values) {
                    *low = if value < *low { value } else { *low };
                    *high = if value > *high { value } else { *high };
                }
            },
        )?;
        let end = |side: usize, pick: fn(f64, f64) -> f64| -> Vec<f64> {
            let of = |j: usize| ranges.iter().map(|part| part[side][j]).reduce(pick).filter(|end| end.is_finite());
            (0..width).map(|j| of(j).unwrap_or(0.0)).collect()
        };
        let (low, high) = (end(0, f64::min), end(1, f64::max));

        // Sums about the middle of the range, in units of the range, neither overflow nor cancel much.
        let middle: Vec<f64> = low.iter().zip(&high).map(|(low, high)| low + (high - low) / 2.0).collect();
        let unit_of = |(low, high): (&f64, &f64)| (high - low).max(f64::MIN_POSITIVE).log2().floor().exp2();
        let unit: Vec<f64> = low.iter().zip(&high).map(unit_of).collect();
        let inverse: Vec<f64> = unit.iter().map(|unit| 1.0 / unit).collect();
        let about = |middle: &[f64]| -> Result<(Vec<f64>, Vec<f64>)> {
            let sums = fold_in_parts(
                shape,
                threads,
                &read,
                [0.0; 3],
                #[inline(always)]
                |[total, sum, squares], values, weight| {
                    let cells = values.iter().zip(middle).zip(&inverse);
                    for (((total, sum), squares), ((value, middle), inverse)) in
                        total.iter_mut().zip(sum).zip(squares).zip(cells)
                    {
                        let (weight, value) =
                            if value.is_nan() { (0.0, 0.0) } else { (weight, (value - middle) * inverse) };
                        *total += weight;
                        *sum += weight * value;
                        *squares += weight * value * value;
                    }
                },
            )?;
            let mean_of = |power: usize, j: usize| {
                let [total, sum] = [0, power].map(|power| sums.iter().map(|part| part[power][j]).sum::<f64>());
                if total > 0.0 { sum / total } else { 0.0 }
            };
            let mean = (0..width).map(|j| middle[j] + unit[j] * mean_of(1, j)).collect();
            let deviation =
                (0..width).map(|j| unit[j] * (mean_of(2, j) - mean_of(1, j).powi(2)).max(0.0).sqrt()).collect();
            Ok((mean, deviation))
        };
        let (mut mean, mut deviation) = about(&middle)?;
        // They do cancel if a far cell has next to no weight, and are then taken again about the mean.
        if (0..width).any(|j| deviation[j] < 1e-3 * (mean[j] - middle[j]).abs()) {
            (mean, deviation) = about(&mean)?;
        }
        Ok(Self { low, high, mean, deviation })
    }

    /// Those of the same rows after a scaling.
    pub fn scaled(mut self, scaling: &Scaling) -> Self {
        [&mut self.low, &mut self.high, &mut self.mean].into_iter().for_each(|values| scaling.apply(values));
        self.deviation.iter_mut().zip(&scaling.scale).for_each(|(deviation, scale)| *deviation /= scale);
        self
    }
}

/// Of values with their weights, which it sorts: the first by which each share of the weight is passed.
pub(crate) fn quantiles<const N: usize>(values: &mut [(f64, f64)], shares: [f64; N]) -> [Option<f64>; N] {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = values.iter().map(|(_, weight)| weight).sum();
    shares.map(|share| {
        let mut rest = total * (share + 1e-9);
        let reached = values.iter().find(|(_, weight)| {
            rest -= weight;
            rest < 0.0
        });
        reached.map(|&(value, _)| value)
    })
}

/// Each feature's median, and the distance between its quartiles. Where those meet, the mean distance from the median.
pub(crate) fn bulk(data: Rows, rows: &[u32], weight: impl Fn(usize) -> f64) -> Scaling {
    const MOST_CELLS: usize = 1 << 21;
    let (n, step) = (data.width(), rows.len().div_ceil((MOST_CELLS / data.width()).max(200)));
    let (mut columns, mut values) = (vec![Vec::new(); n], vec![0.0; n]);
    for row in rows.iter().step_by(step).map(|&row| row as usize) {
        data.read(row, &mut values);
        let present = columns.iter_mut().zip(&values).filter(|(_, value)| value.is_finite());
        present.for_each(|(column, &value)| column.push((value, weight(row))));
    }
    let of = |mut cells: Vec<(f64, f64)>| {
        let total: f64 = cells.iter().map(|(_, weight)| weight).sum();
        let [lower, median, upper] = quantiles(&mut cells, [0.25, 0.5, 0.75]).map(|found| found.unwrap_or(0.0));
        let scatter = cells.iter().map(|(value, weight)| weight / total * (value - median).abs()).sum();
        (median, [upper - lower, scatter].into_iter().find(|&spread| spread > 0.0).unwrap_or(1.0))
    };
    let (offset, scale) = columns.into_iter().map(of).unzip();
    Scaling { offset, scale }
}
