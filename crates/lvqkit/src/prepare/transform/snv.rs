//! The standard normal variate: each row gets mean 0 and standard deviation 1, which removes a spectrum's level and gain.

use serde::{Deserialize, Serialize};

use crate::prepare::operation::Operation;
use crate::prepare::statistics::Statistics;
use crate::prepare::step::Step;
use crate::support::error::Result;
use crate::support::keys::{KeyReader, KeyWriter};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snv;

/// The mean and the standard deviation of a row's present cells. A deviation of 0 is given as 1.
fn mean_and_deviation(row: &[f64]) -> (f64, f64) {
    let present = || row.iter().filter(|value| !value.is_nan());
    let count = present().count().max(1) as f64;
    // Measuring from the first cell gives a flat row exactly its own value as the mean.
    let first = present().next().copied().unwrap_or(0.0);
    let mean = first + present().map(|value| value - first).sum::<f64>() / count;
    let deviation = (present().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    (mean, if deviation > 0.0 { deviation } else { 1.0 })
}

impl Step for Snv {
    fn fit(_: &mut dyn Statistics) -> Result<Self> {
        Ok(Self)
    }

    fn takes_spectra() -> bool {
        true
    }

    fn read(_: &mut KeyReader, _: usize) -> Result<Self> {
        Ok(Self)
    }

    fn write(&self, _: &mut KeyWriter) {}

    fn apply(&self, row: &mut [f64], _: &[String]) -> Result<()> {
        let (mean, deviation) = mean_and_deviation(row);
        row.iter_mut().for_each(|value| *value = (*value - mean) / deviation);
        Ok(())
    }

    fn undo(&self, row: &mut [f64], original: Option<&[f64]>) {
        if let Some((mean, deviation)) = original.map(mean_and_deviation) {
            row.iter_mut().for_each(|value| *value = *value * deviation + mean);
        }
    }

    fn operations(&self) -> Vec<Operation> {
        vec![Operation::StandardiseRow]
    }

    fn mixes_features(&self) -> bool {
        true
    }
}
