//! Transforms and scaling: from the user's units to the model's, and back.

mod moments;

use lvqkit_kernel::Isa;
use serde::{Deserialize, Serialize};

pub(crate) use moments::{Moments, bulk, quantiles};

use crate::float::Float;
use crate::threads::Threads;
use crate::{Dataset, Error, Result, Rows, Scale, Transform};

/// The largest cell whose square can be held.
const LARGEST: f64 = 1e150;

/// A scaled value is (value − offset) / scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scaling {
    pub offset: Vec<f64>,
    pub scale: Vec<f64>,
}

impl Transform {
    pub(crate) fn if_any(self) -> Option<Self> {
        (self != Self::None).then_some(self)
    }
}

impl Scaling {
    #[inline(always)]
    fn apply(&self, values: &mut [f64]) {
        let cells = values.iter_mut().zip(&self.offset).zip(&self.scale);
        cells.for_each(|((value, offset), scale)| *value = (*value - offset) / scale);
    }

    fn undo(&self, values: &mut [f64]) {
        let cells = values.iter_mut().zip(&self.offset).zip(&self.scale);
        cells.for_each(|((value, offset), scale)| *value = *value * scale + offset);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Preprocess {
    pub transform: Option<Transform>,
    /// What a zero becomes before the logarithm.
    pub log_floor: Vec<f64>,
    /// The scaling inside `asinh`.
    pub asinh: Option<Scaling>,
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

/// A row's mean and standard deviation, over its present cells; 1 for a deviation of 0.
fn row_moments(values: &[f64]) -> [f64; 2] {
    let present = || values.iter().filter(|value| !value.is_nan());
    let (count, first) = (present().count().max(1) as f64, present().next().copied().unwrap_or(0.0));
    let mean = first + present().map(|value| value - first).sum::<f64>() / count;
    let deviation = (present().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    [mean, if deviation > 0.0 { deviation } else { 1.0 }]
}

impl Preprocess {
    /// Learns the transform's numbers from these rows. Class weights have no say in them.
    pub fn transforming(transform: Option<Transform>, data: &Dataset, rows: &[u32]) -> Self {
        let transform = transform.and_then(Transform::if_any);
        let (mut fitted, n) = (Self { transform, ..Self::default() }, data.rows.width());
        if transform == Some(Transform::Log) {
            let (mut smallest, mut values) = (vec![f64::INFINITY; n], vec![0.0; n]);
            for &row in rows {
                data.rows.read(row as usize, &mut values);
                let positive = smallest.iter_mut().zip(&values).filter(|(_, value)| **value > 0.0);
                positive.for_each(|(smallest, value)| *smallest = smallest.min(*value));
            }
            let floor = |value: f64| if value.is_finite() { (value / 2.0).max(f64::MIN_POSITIVE) } else { 1.0 };
            fitted.log_floor = smallest.into_iter().map(floor).collect();
        }
        fitted.asinh = (transform == Some(Transform::Asinh)).then(|| bulk(data.rows, rows, |row| data.weight(row)));
        fitted
    }

    /// The moments of these rows in the model's units.
    pub fn moments(
        &self,
        (data, names): (Rows, &[String]),
        rows: &[u32],
        weight: impl Fn(usize) -> f64 + Sync,
        threads: &Threads,
    ) -> Result<Moments> {
        Moments::of(
            [rows.len(), names.len()],
            threads,
            #[inline(always)]
            |at, values| {
                let row = rows[at] as usize;
                data.read(row, values);
                self.apply(values, names).map(|_| weight(row)).map_err(|error| error.at_row(row))
            },
        )
    }

    /// Learns the scaling from the moments of the transformed rows, and returns those of the scaled ones.
    pub fn scale_by(&mut self, scale: Scale, moments: Moments) -> Moments {
        let Moments { low, high, mean, deviation } = &moments;
        let (offset, spread) = match scale {
            Scale::None => return moments,
            Scale::Minmax => (low.clone(), high.iter().zip(low).map(|(high, low)| high - low).collect()),
            Scale::Zscore => (mean.clone(), deviation.clone()),
        };
        let scale = spread.iter().map(|&spread| if spread > 0.0 { spread } else { 1.0 }).collect();
        moments.scaled(self.scaling.insert(Scaling { offset, scale }))
    }

    /// Reads rows in the model's units and as seen from `centre`, in one pass. It gives up, for
    /// [`read`](Self::read) to take over, on a transform, a gap, a fault or rows that lie apart.
    pub fn read_plain<T: Float>(
        &self,
        data: Rows,
        rows: impl Iterator<Item = usize>,
        centre: &[f64],
        out: &mut [T],
    ) -> bool {
        match (self.transform, data.as_f32(), data.as_f64()) {
            (None, Some(cells), _) => self.convert(cells, rows, centre, out),
            (None, _, Some(cells)) => self.convert(cells, rows, centre, out),
            _ => false,
        }
    }

    fn convert<S: Float, T: Float>(
        &self,
        cells: &[S],
        rows: impl Iterator<Item = usize>,
        centre: &[f64],
        out: &mut [T],
    ) -> bool {
        let n = centre.len();
        Isa::best().vectorize(
            #[inline(always)]
            || {
                let mut is_plain = true;
                for (row, out) in rows.zip(out.chunks_exact_mut(n)) {
                    let cells = out.iter_mut().zip(&cells[row * n..][..n]).zip(centre);
                    if let Some(Scaling { offset, scale }) = &self.scaling {
                        for ((((out, cell), centre), offset), scale) in cells.zip(offset).zip(scale) {
                            is_plain &= cell.wide().abs() <= LARGEST;
                            *out = T::of((cell.wide() - offset) / scale - centre);
                        }
                    } else {
                        for ((out, cell), centre) in cells {
                            is_plain &= cell.wide().abs() <= LARGEST;
                            *out = T::of(cell.wide() - centre);
                        }
                    }
                }
                is_plain
            },
        )
    }

    /// Reads one row in the model's units.
    #[inline]
    pub fn read(&self, data: Rows, row: usize, values: &mut [f64], names: &[String]) -> Result<Gaps> {
        let gaps = Isa::best().vectorize(
            #[inline(always)]
            || {
                data.read(row, values);
                self.apply(values, names)
            },
        );
        gaps.map_err(|error| error.at_row(row))
    }

    #[inline(always)]
    pub fn apply(&self, values: &mut [f64], names: &[String]) -> Result<Gaps> {
        let mut gaps = Gaps::None;
        if !values.iter().fold(true, |ordinary, value| ordinary & (value.abs() <= LARGEST)) {
            if let Some(j) = values.iter().position(|value| value.abs() > LARGEST) {
                let message = format!("{:?} is {:e}, past the limit of 1e150", names[j], values[j]);
                return Err(Error::data(message).with_help("correct the cell, or mark it as missing"));
            }
            gaps = if values.iter().all(|value| value.is_nan()) { Gaps::Only } else { Gaps::Some };
        }
        match self.transform {
            None | Some(Transform::None) => {}
            Some(Transform::Snv) => {
                let [mean, deviation] = row_moments(values);
                values.iter_mut().for_each(|value| *value = (*value - mean) / deviation);
            }
            Some(Transform::Asinh) => {
                self.asinh.iter().for_each(|bulk| bulk.apply(values));
                values.iter_mut().for_each(|value| *value = value.clamp(-LARGEST, LARGEST).asinh());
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
        if let Some(scaling) = &self.scaling {
            scaling.apply(values);
        }
        if let (Gaps::Some, Some(fill)) = (gaps, &self.fill) {
            values.iter_mut().zip(fill).filter(|(value, _)| value.is_gap()).for_each(|(value, &fill)| *value = fill);
            gaps = Gaps::None;
        }
        Ok(gaps)
    }

    /// Back to the user's units. A standardised row gets the level and spread of `like`, or stays standardised.
    pub fn undo(&self, values: &mut [f64], like: Option<&[f64]>) {
        self.scaling.iter().for_each(|scaling| scaling.undo(values));
        match (self.transform, like.map(row_moments)) {
            (Some(Transform::Log), _) => values.iter_mut().for_each(|value| *value = value.exp()),
            (Some(Transform::Asinh), _) => {
                values.iter_mut().for_each(|value| *value = value.sinh());
                self.asinh.iter().for_each(|bulk| bulk.undo(values));
            }
            (Some(Transform::Snv), Some([mean, deviation])) => {
                values.iter_mut().for_each(|value| *value = *value * deviation + mean)
            }
            _ => {}
        }
    }
}
