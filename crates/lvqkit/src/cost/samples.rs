//! Labelled rows in the model's units, held in the working precision.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::float::Float;
use crate::preprocess::{Gaps, Moments, Preprocess};
use crate::search::Block;
use crate::threads::Threads;
use crate::{Result, Rows};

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
    /// Takes these rows as seen from `centre`, but none that has gaps only. `about` gives a row's class and weight.
    pub fn collect(
        (data, names): (Rows, &[String]),
        rows: &[u32],
        about: impl Fn(usize) -> (u32, f64),
        (preprocess, centre): (&Preprocess, &[f64]),
        threads: &Threads,
    ) -> Result<Self> {
        let (width, is_plain) = (centre.len(), AtomicBool::new(true));
        let (mut values, part) = (vec![T::ZERO; rows.len() * width], (1usize << 18).div_ceil(width));
        threads.for_each(values.chunks_mut(part * width).zip(rows.chunks(part)), |(out, rows)| {
            let rows = rows.iter().map(|&row| row as usize);
            let is_read = is_plain.load(Ordering::Relaxed) && preprocess.read_plain(data, rows, centre, out);
            is_plain.fetch_and(is_read, Ordering::Relaxed);
        });
        let (mut origins, mut complete) = (rows.to_vec(), rows.len());
        if !is_plain.into_inner() {
            values.clear();
            let (mut cells, mut later) = (vec![0.0; width], Vec::new());
            let mut take = |row: u32, wanted: Gaps, origins: &mut Vec<u32>| -> Result<Gaps> {
                let gaps = preprocess.read(data, row as usize, &mut cells, names)?;
                if gaps == wanted {
                    values.extend(cells.iter().zip(centre).map(|(value, centre)| T::of(value - centre)));
                    origins.push(row);
                }
                Ok(gaps)
            };
            origins.clear();
            for &row in rows {
                later.extend((take(row, Gaps::None, &mut origins)? == Gaps::Some).then_some(row));
            }
            complete = origins.len();
            later.into_iter().try_for_each(|row| take(row, Gaps::Some, &mut origins).map(drop))?;
        }
        let about = || origins.iter().map(|&row| about(row as usize));
        let mean = about().map(|(_, weight)| weight).sum::<f64>() / origins.len() as f64;
        let (labels, weights) = about().map(|(label, weight)| (label, T::of(weight / mean))).unzip();
        Ok(Self { values, width, labels, weights, origins, complete })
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

    pub fn moments(&self, rows: &[u32]) -> Result<Moments> {
        Moments::of(
            [rows.len(), self.width],
            &Threads::new(1),
            #[inline(always)]
            |at, out| {
                out.iter_mut().zip(self.row(rows[at] as usize)).for_each(|(out, x)| *out = x.wide());
                Ok(self.weights[rows[at] as usize].wide())
            },
        )
    }

    /// A copy of some rows, which must be in rising order. Their weights stay as they are.
    pub fn picked(&self, rows: &[usize]) -> Self {
        fn pick<V: Copy>(all: &[V], rows: &[usize]) -> Vec<V> {
            rows.iter().map(|&at| all[at]).collect()
        }
        Self {
            values: rows.iter().flat_map(|&at| self.row(at)).copied().collect(),
            width: self.width,
            labels: pick(&self.labels, rows),
            weights: pick(&self.weights, rows),
            origins: pick(&self.origins, rows),
            complete: rows.partition_point(|&at| at < self.complete),
        }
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
