//! Transforms and scaling: from the user's units to the model's, and back.

use serde::{Deserialize, Serialize};

use crate::float::Float;
use crate::{Error, Result, Rows, Scale, Transform};

/// A scaled value is (value − offset) / scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scaling {
    pub offset: Vec<f64>,
    pub scale: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Preprocess {
    pub transform: Option<Transform>,
    /// What a zero becomes before the logarithm.
    pub log_floor: Vec<f64>,
    pub scaling: Option<Scaling>,
    /// What a missing cell becomes after scaling, in the models that fill them.
    pub fill: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gaps {
    None,
    Some,
    Only,
}

/// Of each feature's present cells, weighted. A constant feature has exactly its value and no deviation.
pub(crate) struct Moments {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub mean: Vec<f64>,
    pub deviation: Vec<f64>,
}

impl Moments {
    /// `read` fills in a row and gives its weight.
    pub fn of(count: usize, width: usize, mut read: impl FnMut(usize, &mut [f64]) -> Result<f64>) -> Result<Self> {
        let mut values = vec![0.0; width];
        let (mut low, mut high) = (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width]);
        for row in 0..count {
            read(row, &mut values)?;
            for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(&values) {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        }
        for (low, high) in low.iter_mut().zip(&mut high).filter(|(low, _)| low.is_infinite()) {
            (*low, *high) = (0.0, 0.0);
        }
        // Sums about the middle of the range, in units of the range, neither overflow nor cancel much.
        let middle: Vec<f64> = low.iter().zip(&high).map(|(low, high)| low + (high - low) / 2.0).collect();
        let unit: Vec<f64> = low
            .iter()
            .zip(&high)
            .map(|(low, high)| (high - low).max(f64::MIN_POSITIVE).log2().floor().exp2())
            .collect();
        let inverse: Vec<f64> = unit.iter().map(|unit| 1.0 / unit).collect();
        let [mut total, mut sum, mut squares] = [(); 3].map(|()| vec![0.0; width]);
        for row in 0..count {
            let weight = read(row, &mut values)?;
            for j in 0..width {
                let (weight, value) =
                    if values[j].is_nan() { (0.0, 0.0) } else { (weight, (values[j] - middle[j]) * inverse[j]) };
                total[j] += weight;
                sum[j] += weight * value;
                squares[j] += weight * value * value;
            }
        }
        let mean_of = |sums: &[f64], j: usize| if total[j] > 0.0 { sums[j] / total[j] } else { 0.0 };
        let mean = (0..width).map(|j| middle[j] + unit[j] * mean_of(&sum, j)).collect();
        let deviation =
            (0..width).map(|j| unit[j] * (mean_of(&squares, j) - mean_of(&sum, j).powi(2)).max(0.0).sqrt()).collect();
        Ok(Self { low, high, mean, deviation })
    }
}

/// A row's mean and standard deviation, over its present cells; 1 for a deviation of 0.
fn row_moments(values: &[f64]) -> [f64; 2] {
    let present = || values.iter().filter(|value| !value.is_nan());
    let (count, first) = (present().count().max(1) as f64, present().next().copied().unwrap_or(0.0));
    let mean = first + present().map(|value| value - first).sum::<f64>() / count;
    let deviation = (present().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    [mean, if deviation > 0.0 { deviation } else { 1.0 }]
}

impl Preprocess {
    /// Learns from these rows, each with its weight.
    pub fn fit(
        transform: Option<Transform>,
        scale: Scale,
        data: Rows,
        (rows, weights): (&[usize], &[f64]),
        names: &[String],
    ) -> Result<Self> {
        let mut fitted = Self { transform, ..Self::default() };
        if transform == Some(Transform::Log) {
            let (mut smallest, mut values) = (vec![f64::INFINITY; names.len()], vec![0.0; names.len()]);
            for &row in rows {
                data.read(row, &mut values);
                smallest
                    .iter_mut()
                    .zip(&values)
                    .filter(|(_, value)| **value > 0.0)
                    .for_each(|(smallest, value)| *smallest = smallest.min(*value));
            }
            fitted.log_floor = smallest
                .iter()
                .map(|&value| if value.is_finite() { (value / 2.0).max(f64::MIN_POSITIVE) } else { 1.0 })
                .collect();
        }
        if scale != Scale::None {
            let read = |at: usize, values: &mut [f64]| fitted.read(data, rows[at], values, names).map(|_| weights[at]);
            let Moments { low, high, mean, deviation } = Moments::of(rows.len(), names.len(), read)?;
            let (offset, spread) = match scale {
                Scale::Minmax => (low.clone(), high.iter().zip(&low).map(|(high, low)| high - low).collect()),
                _ => (mean, deviation),
            };
            fitted.scaling = Some(Scaling {
                offset,
                scale: spread.iter().map(|&spread| if spread > 0.0 { spread } else { 1.0 }).collect(),
            });
        }
        Ok(fitted)
    }

    /// Reads one row in the model's units.
    #[inline]
    pub fn read(&self, data: Rows, row: usize, values: &mut [f64], names: &[String]) -> Result<Gaps> {
        let mut gaps = Ok(Gaps::None);
        <f64 as lvqkit_diff::graph::Element>::vectorize(
            #[inline(always)]
            || {
                data.read(row, values);
                gaps = self.apply(values, names);
            },
        );
        gaps.map_err(|error| error.at_row(row))
    }

    #[inline(always)]
    pub fn apply(&self, values: &mut [f64], names: &[String]) -> Result<Gaps> {
        const LARGEST: f64 = 1e150;
        let mut gaps = Gaps::None;
        if !values.iter().fold(true, |ordinary, value| ordinary & (value.abs() <= LARGEST)) {
            if let Some(j) = values.iter().position(|value| value.abs() > LARGEST) {
                let message = format!("{:?} is {:e}, past the limit of 1e150", names[j], values[j]);
                return Err(Error::data(message).with_help("correct the cell, or mark it as missing"));
            }
            gaps = if values.iter().all(|value| value.is_nan()) { Gaps::Only } else { Gaps::Some };
        }
        match self.transform {
            None => {}
            Some(Transform::Snv) => {
                let [mean, deviation] = row_moments(values);
                values.iter_mut().for_each(|value| *value = (*value - mean) / deviation);
            }
            Some(Transform::Log) => {
                if let Some(j) = values.iter().position(|&value| value < 0.0) {
                    let message = format!("{:?} is {}, which has no logarithm", names[j], values[j]);
                    return Err(Error::data(message).with_help("`transform` log needs values of 0 or more"));
                }
                values
                    .iter_mut()
                    .zip(&self.log_floor)
                    .for_each(|(value, &floor)| *value = if *value == 0.0 { floor } else { *value }.ln());
            }
        }
        if let Some(Scaling { offset, scale }) = &self.scaling {
            values
                .iter_mut()
                .zip(offset)
                .zip(scale)
                .for_each(|((value, offset), scale)| *value = (*value - offset) / scale);
        }
        if let (Gaps::Some, Some(fill)) = (gaps, &self.fill) {
            values.iter_mut().zip(fill).filter(|(value, _)| value.is_gap()).for_each(|(value, &fill)| *value = fill);
            gaps = Gaps::None;
        }
        Ok(gaps)
    }

    /// Back to the user's units. A standardised row gets the level and spread of `like`, or stays standardised.
    pub fn undo(&self, values: &mut [f64], like: Option<&[f64]>) {
        if let Some(Scaling { offset, scale }) = &self.scaling {
            values
                .iter_mut()
                .zip(offset)
                .zip(scale)
                .for_each(|((value, offset), scale)| *value = *value * scale + offset);
        }
        match (self.transform, like.map(row_moments)) {
            (Some(Transform::Log), _) => values.iter_mut().for_each(|value| *value = value.exp()),
            (Some(Transform::Snv), Some([mean, deviation])) => {
                values.iter_mut().for_each(|value| *value = *value * deviation + mean)
            }
            _ => {}
        }
    }
}
