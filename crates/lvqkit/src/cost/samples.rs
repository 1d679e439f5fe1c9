//! Labelled rows in the model's units, held in the working precision.

use std::ops::Range;

use crate::Result;
use crate::float::Float;
use crate::preprocess::{Gaps, Moments};
use crate::search::Block;

/// Complete rows come first, so that they never pay for the others' gaps.
#[derive(Clone, Debug)]
pub(crate) struct Samples<T> {
    pub values: Vec<T>,
    pub width: usize,
    pub labels: Vec<u32>,
    /// They average 1.
    pub weights: Vec<T>,
    /// Each row's number among the caller's.
    pub origins: Vec<u32>,
    complete: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LabelledBlock<'a, T> {
    pub rows: Block<'a, T>,
    pub labels: &'a [u32],
    pub weights: &'a [T],
}

/// Room for a block of rows that do not lie side by side.
#[derive(Debug)]
pub(crate) struct Gathered<T>(Vec<T>, Vec<u32>, Vec<T>);

impl<T> Default for Gathered<T> {
    fn default() -> Self {
        Self(Vec::new(), Vec::new(), Vec::new())
    }
}

impl<T: Float> Samples<T> {
    /// Takes these rows with their weights, as `read` gives them and as seen from `centre`, but none that has gaps only.
    pub fn collect(
        (rows, weights): (&[usize], &[f64]),
        labels: &[u32],
        centre: &[f64],
        mut read: impl FnMut(usize, &mut [f64]) -> Result<Gaps>,
    ) -> Result<Self> {
        let width = centre.len();
        let (mut values, mut row, mut taken, mut later) =
            (Vec::with_capacity(rows.len() * width), vec![0.0; width], Vec::new(), Vec::new());
        for (at, &origin) in rows.iter().enumerate() {
            match read(origin, &mut row)? {
                Gaps::None => {
                    values.extend(row.iter().zip(centre).map(|(value, centre)| T::of(value - centre)));
                    taken.push(at as u32);
                }
                Gaps::Some => later.push(at as u32),
                Gaps::Only => {}
            }
        }
        let complete = taken.len();
        for at in later {
            read(rows[at as usize], &mut row)?;
            values.extend(row.iter().zip(centre).map(|(value, centre)| T::of(value - centre)));
            taken.push(at);
        }
        let mean = taken.iter().map(|&at| weights[at as usize]).sum::<f64>() / taken.len() as f64;
        let weights = taken.iter().map(|&at| T::of(weights[at as usize] / mean)).collect();
        taken.iter_mut().for_each(|at| *at = rows[*at as usize] as u32);
        Ok(Self {
            values,
            width,
            labels: taken.iter().map(|&row| labels[row as usize]).collect(),
            weights,
            origins: taken,
            complete,
        })
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn has_gaps(&self) -> bool {
        self.complete < self.len()
    }

    pub fn row(&self, at: usize) -> &[T] {
        &self.values[at * self.width..][..self.width]
    }

    pub fn moments(&self, rows: &[usize]) -> Result<Moments> {
        Moments::of(rows.len(), self.width, |at, out| {
            out.iter_mut().zip(self.row(rows[at])).for_each(|(out, x)| *out = x.wide());
            Ok(self.weights[rows[at]].wide())
        })
    }

    /// The same rows, none with gaps, times a matrix with one row for each feature.
    pub fn times(&self, matrix: &[T]) -> Self {
        let (labels, weights, origins) = (self.labels.clone(), self.weights.clone(), self.origins.clone());
        let values = crate::float::product(&self.values, self.width, matrix);
        Self { values, width: matrix.len() / self.width, labels, weights, origins, complete: self.complete }
    }

    /// Cuts a part of the chosen rows into blocks. An error's row becomes the caller's.
    pub fn for_each_block(
        &self,
        chosen: Option<&[u32]>,
        part: Range<usize>,
        most: usize,
        Gathered(values, labels, weights): &mut Gathered<T>,
        mut visit: impl FnMut(LabelledBlock<T>) -> Result<()>,
    ) -> Result<()> {
        let complete =
            chosen.map_or(self.complete, |chosen| chosen.partition_point(|&at| (at as usize) < self.complete));
        let mut start = part.start;
        while start < part.end {
            let gaps = start >= complete;
            let end = (start + most).min(part.end).min(if gaps { usize::MAX } else { complete });
            let (values, labels, weights) = match chosen {
                None => (
                    &self.values[start * self.width..end * self.width],
                    &self.labels[start..end],
                    &self.weights[start..end],
                ),
                Some(chosen) => {
                    values.clear();
                    labels.clear();
                    weights.clear();
                    for at in chosen[start..end].iter().map(|&at| at as usize) {
                        values.extend_from_slice(self.row(at));
                        labels.push(self.labels[at]);
                        weights.push(self.weights[at]);
                    }
                    (&values[..], &labels[..], &weights[..])
                }
            };
            let origin =
                |row: usize| self.origins[chosen.map_or(start + row, |chosen| chosen[start + row] as usize)] as usize;
            visit(LabelledBlock { rows: Block { values, gaps }, labels, weights })
                .map_err(|error| error.map_row(origin))?;
            start = end;
        }
        Ok(())
    }
}
