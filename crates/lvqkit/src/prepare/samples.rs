//! Labelled rows in the model's units, held in the working precision.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lvqkit_kernel::{Isa, Strided, Write, matmul};
use serde::{Deserialize, Serialize};

use super::column_sample::ColumnSample;
use super::fences::Fences;
use super::flattening::Flattening;
use super::moments::Moments;
use super::preparation::{Gaps, Preparation};
use crate::data::Rows;
use crate::support::error::Result;
use crate::support::float::{Float, Precision, add_scaled, product, rounded};
use crate::support::threads::Threads;

/// Rows in the model's units, which are either all complete or all have gaps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowBlock<'a, T> {
    pub values: &'a [T],
    pub has_gaps: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LabelledBlock<'a, T> {
    pub rows: RowBlock<'a, T>,
    pub labels: &'a [u32],
    pub weights: &'a [T],
}

/// A row's class, and its weight in the cost.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Label {
    pub class: u32,
    pub weight: f64,
}

/// The caller's rows, and all that it takes to turn them into samples.
pub(crate) struct SampleSource<'a, 'rows> {
    pub rows: Rows<'rows>,
    pub features: &'a [String],
    pub label_of: &'a dyn Fn(usize) -> Label,
    pub preparation: &'a Preparation,
    pub fences: Option<&'a Fences>,
    /// It is subtracted from each prepared row, so that values far from the origin keep their digits.
    pub centre: &'a [f64],
    pub threads: &'a Threads,
}

/// Complete rows come first, so that they never pay for the others' gaps.
#[derive(Clone, Debug)]
pub(crate) struct Samples<T> {
    pub values: Vec<T>,
    pub width: usize,
    pub labels: Vec<u32>,
    /// The weights were divided by `mean_weight`, so that they average 1.
    pub weights: Vec<T>,
    pub mean_weight: f64,
    /// Each row's number among the caller's rows, for errors.
    origins: Vec<u32>,
    complete: usize,
}

/// Space for a block of rows that do not lie side by side.
#[derive(Debug, Default)]
pub(crate) struct Gathered<T> {
    values: Vec<T>,
    labels: Vec<u32>,
    weights: Vec<T>,
}

impl<T: Float> Samples<T> {
    /// Prepares the chosen rows, but leaves out any whose cells are all missing.
    pub fn collect(source: &SampleSource, chosen: &[u32]) -> Result<Self> {
        let &SampleSource { rows, features, label_of, preparation, fences, centre, threads } = source;
        let width = centre.len();
        let mut values = vec![T::ZERO; chosen.len() * width];
        let (part_rows, was_quick) = ((1usize << 18).div_ceil(width), AtomicBool::new(fences.is_none()));
        threads.for_each(values.chunks_mut(part_rows * width).zip(chosen.chunks(part_rows)), |(out, chosen)| {
            let chosen = chosen.iter().map(|&row| row as usize);
            let is_read = was_quick.load(Ordering::Relaxed) && preparation.read_quickly(rows, chosen, centre, out);
            was_quick.fetch_and(is_read, Ordering::Relaxed);
        });

        let (mut origins, mut complete) = (chosen.to_vec(), chosen.len());
        if !was_quick.into_inner() {
            values.clear();
            origins.clear();
            let mut cells = vec![0.0; width];
            let mut take_if = |wanted: Gaps, row: u32| -> Result<Gaps> {
                let gaps = preparation.read(rows, row as usize, &mut cells, features)?;
                if gaps == wanted {
                    fences.iter().for_each(|fences| fences.apply(&mut cells));
                    values.extend(cells.iter().zip(centre).map(|(value, centre)| T::of(value - centre)));
                    origins.push(row);
                }
                Ok(gaps)
            };
            let mut with_gaps = Vec::new();
            for &row in chosen {
                if take_if(Gaps::None, row)? == Gaps::Some {
                    with_gaps.push(row);
                }
            }
            for &row in &with_gaps {
                take_if(Gaps::Some, row)?;
            }
            complete = origins.len() - with_gaps.len();
        }

        let labels = || origins.iter().map(|&row| label_of(row as usize));
        let mean_weight = labels().map(|label| label.weight).sum::<f64>() / origins.len() as f64;
        let (labels, weights) = labels().map(|label| (label.class, T::of(label.weight / mean_weight))).unzip();
        Ok(Self { values, width, labels, weights, mean_weight, origins, complete })
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn total_weight(&self) -> f64 {
        self.mean_weight * self.len() as f64
    }

    pub fn has_gaps(&self) -> bool {
        self.complete < self.len()
    }

    pub fn row(&self, at: usize) -> &[T] {
        &self.values[at * self.width..][..self.width]
    }

    pub fn moments(&self, chosen: &[u32]) -> Result<Moments> {
        Moments::of(
            chosen.len(),
            self.width,
            &Threads::new(1),
            #[inline(always)]
            |at, out| {
                out.iter_mut().zip(self.row(chosen[at] as usize)).for_each(|(out, x)| *out = x.wide());
                Ok(self.weights[chosen[at] as usize].wide())
            },
        )
    }

    pub fn moments_of_all(&self) -> Result<Moments> {
        self.moments(&(0..self.len() as u32).collect::<Vec<_>>())
    }

    /// The chosen rows less the mean, each times the root of its share of the weight. A gap counts as the mean.
    pub fn deviations(&self, mean: &[f64], chosen: &[usize]) -> Vec<f64> {
        let mut deviations = Vec::with_capacity(chosen.len() * mean.len());
        for &at in chosen {
            let root = (self.weights[at].wide() / self.len() as f64).sqrt();
            let cells = self.row(at).iter().zip(mean);
            deviations.extend(cells.map(|(x, mean)| if x.is_gap() { 0.0 } else { root * (x.wide() - mean) }));
        }
        deviations
    }

    /// The covariance about this mean. If some rows are chosen, it is their share of the covariance.
    pub fn covariance(&self, mean: &[f64], chosen: Option<&[usize]>, threads: &Threads) -> Vec<f64> {
        const ROWS_AT_ONCE: usize = 96;
        let (n, count) = (mean.len(), chosen.map_or(self.len(), <[usize]>::len));
        let parts = (count / 1024).min((1 << 20) / (n * n)).clamp(2, 8);
        let mut sums = vec![0.0; parts * n * n];
        threads.for_each(sums.chunks_mut(n * n).enumerate(), |(part, sum)| {
            let end = (part + 1) * count / parts;
            for start in (part * count / parts..end).step_by(ROWS_AT_ONCE) {
                let places = start..end.min(start + ROWS_AT_ONCE);
                let rows: Vec<usize> = places.map(|at| chosen.map_or(at, |chosen| chosen[at])).collect();
                let deviations = self.deviations(mean, &rows);
                matmul(Isa::best(), sum, Write::Add, Strided::rows(&deviations, n).transposed(), &deviations);
            }
        });
        let (total, others) = sums.split_at_mut(n * n);
        others.chunks(n * n).for_each(|sum| add_scaled(total, 1.0, sum));
        sums.truncate(n * n);
        sums.shrink_to_fit();
        sums
    }

    /// A copy of some rows, which must be in rising order. Their weights stay as they are.
    pub fn picked(&self, chosen: &[usize]) -> Self {
        fn pick<V: Copy>(all: &[V], chosen: &[usize]) -> Vec<V> {
            chosen.iter().map(|&at| all[at]).collect()
        }
        Self {
            values: chosen.iter().flat_map(|&at| self.row(at)).copied().collect(),
            width: self.width,
            labels: pick(&self.labels, chosen),
            weights: pick(&self.weights, chosen),
            mean_weight: self.mean_weight,
            origins: pick(&self.origins, chosen),
            complete: chosen.partition_point(|&at| at < self.complete),
        }
    }

    /// The same rows times a matrix that has one row for each feature. None of them may have a gap.
    pub fn times(&self, matrix: &[f64]) -> Self {
        self.with_values(product(&self.values, self.width, &rounded(matrix)))
    }

    /// The same rows after a flattening. None of them may have a gap.
    pub fn flattened(&self, flattening: &Flattening) -> Self {
        let flatten = |rows: &[T]| rounded(&flattening.apply(&rows.iter().map(|x| x.wide()).collect::<Vec<_>>()));
        self.with_values(self.values.chunks(256 * self.width).flat_map(flatten).collect())
    }

    fn with_values(&self, values: Vec<T>) -> Self {
        Self {
            width: values.len() / self.len(),
            values,
            labels: self.labels.clone(),
            weights: self.weights.clone(),
            origins: self.origins.clone(),
            ..*self
        }
    }

    /// Cuts a part of the chosen rows, or of all the rows, into blocks. An error gets the caller's number of its row.
    pub fn for_each_block(
        &self,
        chosen: Option<&[u32]>,
        part: Range<usize>,
        block_rows: usize,
        gathered: &mut Gathered<T>,
        visit: &mut dyn FnMut(LabelledBlock<T>) -> Result<()>,
    ) -> Result<()> {
        let complete =
            chosen.map_or(self.complete, |chosen| chosen.partition_point(|&at| (at as usize) < self.complete));
        let mut start = part.start;
        while start < part.end {
            let has_gaps = start >= complete;
            let end = (start + block_rows).min(part.end).min(if has_gaps { usize::MAX } else { complete });
            let block = match chosen {
                None => LabelledBlock {
                    rows: RowBlock { values: &self.values[start * self.width..end * self.width], has_gaps },
                    labels: &self.labels[start..end],
                    weights: &self.weights[start..end],
                },
                Some(chosen) => self.gather(&chosen[start..end], has_gaps, gathered),
            };
            let origin =
                |row: usize| self.origins[chosen.map_or(start + row, |chosen| chosen[start + row] as usize)] as usize;
            visit(block).map_err(|error| error.map_row(origin))?;
            start = end;
        }
        Ok(())
    }

    fn gather<'a>(&self, chosen: &[u32], has_gaps: bool, out: &'a mut Gathered<T>) -> LabelledBlock<'a, T> {
        let Gathered { values, labels, weights } = out;
        values.clear();
        labels.clear();
        weights.clear();
        for at in chosen.iter().map(|&at| at as usize) {
            values.extend_from_slice(self.row(at));
            labels.push(self.labels[at]);
            weights.push(self.weights[at]);
        }
        LabelledBlock { rows: RowBlock { values, has_gaps }, labels, weights }
    }
}

/// Samples in either precision, so that code which only hands them on need not be generic.
#[derive(Clone, Debug)]
pub(crate) enum AnySamples {
    F32(Arc<Samples<f32>>),
    F64(Arc<Samples<f64>>),
}

/// Runs the body with the name bound to the samples, whatever their precision.
macro_rules! with_samples {
    ($any:expr, $samples:ident => $body:expr) => {
        match $any {
            $crate::prepare::AnySamples::F32($samples) => $body,
            $crate::prepare::AnySamples::F64($samples) => $body,
        }
    };
}
pub(crate) use with_samples;

impl From<Samples<f32>> for AnySamples {
    fn from(samples: Samples<f32>) -> Self {
        Self::F32(Arc::new(samples))
    }
}

impl From<Samples<f64>> for AnySamples {
    fn from(samples: Samples<f64>) -> Self {
        Self::F64(Arc::new(samples))
    }
}

impl AnySamples {
    pub fn collect(precision: Precision, source: &SampleSource, chosen: &[u32]) -> Result<Self> {
        match precision {
            Precision::F32 => Samples::<f32>::collect(source, chosen).map(Self::from),
            Precision::F64 => Samples::<f64>::collect(source, chosen).map(Self::from),
        }
    }

    pub fn len(&self) -> usize {
        with_samples!(self, samples => samples.len())
    }

    pub fn width(&self) -> usize {
        with_samples!(self, samples => samples.width)
    }

    pub fn total_weight(&self) -> f64 {
        with_samples!(self, samples => samples.total_weight())
    }

    pub fn has_gaps(&self) -> bool {
        with_samples!(self, samples => samples.has_gaps())
    }

    pub fn labels(&self) -> &[u32] {
        with_samples!(self, samples => &samples.labels)
    }

    /// One row in `f64`.
    pub fn row(&self, at: usize) -> Vec<f64> {
        use lvqkit_kernel::Real;
        with_samples!(self, samples => samples.row(at).iter().map(|cell| cell.wide()).collect())
    }

    pub fn weight(&self, at: usize) -> f64 {
        use lvqkit_kernel::Real;
        with_samples!(self, samples => samples.weights[at].wide())
    }

    /// The places of at most `count` rows from all over the table.
    pub fn spread_over(&self, count: usize) -> impl Iterator<Item = usize> {
        let step = self.len().div_ceil(count);
        (0..self.len()).filter(move |&at| ColumnSample::takes(at, step))
    }

    /// See [`Samples::flattened`].
    pub fn flattened(&self, flattening: &Flattening) -> Self {
        with_samples!(self, samples => samples.flattened(flattening).into())
    }

    /// See [`Samples::times`].
    pub fn times(&self, matrix: &[f64]) -> Self {
        with_samples!(self, samples => samples.times(matrix).into())
    }
}
