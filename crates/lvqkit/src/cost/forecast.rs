//! How long a slow gradient method will take.

use std::time::Instant;

use super::function::{CostFunction, GradientMethod, Request};
use crate::support::error::{Error, Result};

const LONGEST_SECONDS: f64 = 24.0 * 3600.0;

/// A time in words, to two digits.
pub fn duration(seconds: f64) -> String {
    let units = [("days", 86_400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3)];
    let (unit, size) = units
        .into_iter()
        .find(|&(_, size)| seconds >= if size > 1.0 { 2.0 * size } else { size })
        .unwrap_or(("µs", 1e-6));
    format!("{:.*} {unit}", usize::from(seconds < 10.0 * size), seconds / size)
}

/// The time for the gradients of all rows in batches of this size, from a trial on a few rows and entries.
pub(crate) fn seconds_per_pass(
    cost: &mut dyn CostFunction,
    method: GradientMethod,
    parameters: &[f64],
    batch: usize,
) -> Result<f64> {
    let rows: Vec<u32> = (0..batch.min(256) as u32).collect();
    let count = parameters.len().min(16);
    let entries: Vec<usize> = (0..count).map(|i| (2 * i + 1) * parameters.len() / (2 * count)).collect();
    let mut gradient = vec![0.0; parameters.len()];
    let mut time = |entries| {
        let began = Instant::now();
        cost.evaluate(
            parameters,
            Request { rows: Some(&rows), entries: Some(entries), ..Request::default() },
            Some(&mut gradient),
        )
        .map(|_| began.elapsed().as_secs_f64())
    };
    let (fixed, sampled) = (time(&[])?.min(time(&[])?), time(&entries)?.min(time(&entries)?));
    // The symbolic method computes every entry at once, whichever are asked for.
    let per_entry = if method == GradientMethod::Symbolic { 0.0 } else { (sampled - fixed).max(0.0) / count as f64 };
    Ok((fixed + per_entry * parameters.len() as f64) * cost.rows() as f64 / rows.len() as f64)
}

/// The time that a slow method is expected to take. It displays as a sentence.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    method: GradientMethod,
    parameters: usize,
    seconds: f64,
}

impl Forecast {
    /// A time of more than a day is refused.
    pub(crate) fn new(method: GradientMethod, parameters: usize, seconds: f64) -> Result<Self> {
        let forecast = Self { method, parameters, seconds };
        if seconds > LONGEST_SECONDS {
            return Err(Error::setting(format!("{forecast}, past the limit of a day")).with_help(
                "reverse mode gives the same gradient in one pass; or use fewer rows, epochs or prototypes",
            ));
        }
        Ok(forecast)
    }
}

impl std::fmt::Display for Forecast {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { method, parameters, seconds } = *self;
        write!(out, "the {method} gradient of {parameters} parameters will take up to about {}", duration(seconds))
    }
}
