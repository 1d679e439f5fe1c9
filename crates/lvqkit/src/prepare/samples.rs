//! Labelled rows in the model's units, held in the working precision.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use lvqkit_kernel::{Isa, Strided, Write, matmul};

use super::column_sample::ColumnSample;
use super::flattening::Flattening;
use super::moments::Moments;
use super::storage::Storage;
use super::units::Units;
use crate::support::cache::RowWriter;
use crate::support::error::Result;
use crate::support::float::{Float, Precision, grown_to, product, rounded, with_precision};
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

/// Complete rows come first, so that they never pay for the others' gaps.
#[derive(Clone)]
pub(crate) struct Samples<'rows, T> {
    pub(super) cells: Storage<'rows, T>,
    /// The table's own cells and their units, if a cost may work on those in place of the prepared ones.
    pub(super) unscaled: Option<(Storage<'rows, T>, Units)>,
    pub width: usize,
    pub labels: Arc<Vec<u32>>,
    /// They were divided by `mean_weight`, so that they average 1. If all of them are 1, none is kept.
    pub(super) weights: Arc<Vec<T>>,
    pub mean_weight: f64,
    /// Each row's number among the caller's rows.
    pub origins: Arc<Vec<u32>>,
    pub(super) complete: usize,
    /// The bytes that a copy of the rows may take in memory.
    pub(super) room: usize,
}

/// Space for a block of rows that do not lie side by side in memory.
#[derive(Debug, Default)]
pub(crate) struct Gathered<T> {
    values: Vec<T>,
    labels: Vec<u32>,
    weights: Vec<T>,
    origins: Vec<u32>,
}

impl<T: Float> Samples<'_, T> {
    /// The same samples in the table's units, and the way from those to the model's.
    pub fn in_table_units(&self) -> Option<(Self, Units)> {
        let (cells, units) = self.unscaled.clone()?;
        Some((Self { cells, unscaled: None, ..self.clone() }, units))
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

    #[inline]
    pub fn weight(&self, at: usize) -> T {
        self.weights.get(at).copied().unwrap_or(T::of(1.0))
    }

    #[inline]
    pub fn row(&self, at: usize) -> Cow<'_, [T]> {
        if let Storage::Held(values) = &self.cells {
            return Cow::Borrowed(&values[at * self.width..][..self.width]);
        }
        let mut row = vec![T::ZERO; self.width];
        self.read([at].into_iter(), &[self.origins[at]], &mut row);
        Cow::Owned(row)
    }

    /// Writes the rows at these places, which have these origins.
    fn read(&self, places: impl Iterator<Item = usize>, origins: &[u32], out: &mut [T]) {
        let width = self.width;
        match &self.cells {
            Storage::Held(values) => {
                out.chunks_exact_mut(width)
                    .zip(places)
                    .for_each(|(out, at)| out.copy_from_slice(&values[at * width..][..width]));
            }
            Storage::Cached(cache) => {
                let mut reader = cache.reader();
                out.chunks_exact_mut(width).zip(places).for_each(|(out, at)| out.copy_from_slice(reader.row(at)));
            }
            Storage::Rescaled(rescale) => rescale(origins, out),
            Storage::Table(values) => {
                out.chunks_exact_mut(width)
                    .zip(origins)
                    .for_each(|(out, &row)| out.copy_from_slice(&values[row as usize * width..][..width]));
            }
        }
    }

    /// An error if they lie on a disk that has failed.
    pub fn check_readable(&self) -> Result<()> {
        if let Storage::Cached(rows) = &self.cells { rows.check() } else { Ok(()) }
    }

    pub fn moments(&self, chosen: &[u32]) -> Result<Moments> {
        Moments::of(
            chosen.len(),
            self.width,
            &Threads::new(1),
            #[inline(always)]
            |at, out| {
                out.iter_mut().zip(&*self.row(chosen[at] as usize)).for_each(|(out, x)| *out = x.wide());
                Ok(self.weight(chosen[at] as usize).wide())
            },
        )
    }

    pub fn moments_of_all(&self) -> Result<Moments> {
        self.moments(&(0..self.len() as u32).collect::<Vec<_>>())
    }

    /// The chosen rows less the mean, each times the root of its share of the weight. A gap counts as the mean.
    pub fn deviations<S: Float>(&self, mean: &[f64], chosen: &[usize]) -> Vec<S> {
        let mut deviations = vec![S::ZERO; chosen.len() * mean.len()];
        for (&at, out) in chosen.iter().zip(deviations.chunks_mut(mean.len())) {
            let (row, root) = (self.row(at), (self.weight(at).wide() / self.len() as f64).sqrt());
            T::vectorize(
                #[inline(always)]
                || {
                    for ((out, x), mean) in out.iter_mut().zip(&*row).zip(mean) {
                        *out = if x.is_gap() { S::ZERO } else { S::of(root * (x.wide() - mean)) };
                    }
                },
            );
        }
        deviations
    }

    /// The covariance about this mean. If some rows are chosen, it is their share of the covariance. The products are
    /// summed in the precision `S`.
    pub fn covariance<S: Float>(&self, mean: &[f64], chosen: Option<&[usize]>, threads: &Threads) -> Vec<f64> {
        const ROWS_AT_ONCE: usize = 192;
        // The matrix is symmetric, so it is cut into bands of this many columns, and each is computed from its diagonal down.
        const BAND: usize = 96;
        let (n, count) = (mean.len(), chosen.map_or(self.len(), <[usize]>::len));
        let bands = || (0..n).step_by(BAND).map(|first| (first, BAND.min(n - first)));
        let parts = (count / 1024).min((1 << 20) / (n * n)).clamp(2, 8);
        let sums_of_part = |part: usize| {
            let mut sums: Vec<Vec<S>> = bands().map(|(first, width)| vec![S::ZERO; (n - first) * width]).collect();
            let (end, mut band) = ((part + 1) * count / parts, Vec::new());
            for start in (part * count / parts..end).step_by(ROWS_AT_ONCE) {
                let places = start..end.min(start + ROWS_AT_ONCE);
                let rows: Vec<usize> = places.map(|at| chosen.map_or(at, |chosen| chosen[at])).collect();
                let deviations = self.deviations::<S>(mean, &rows);
                for ((first, width), sum) in bands().zip(&mut sums) {
                    band.clear();
                    deviations.chunks(n).for_each(|row| band.extend_from_slice(&row[first..][..width]));
                    let later_features = Strided::rows(&deviations, n).starting_at_column(first).transposed();
                    matmul(Isa::best(), sum, Write::Add, later_features, &band);
                }
            }
            sums
        };
        let (of_parts, mut covariance) = (threads.map(parts, sums_of_part), vec![0.0; n * n]);
        for (band, (first, width)) in bands().enumerate() {
            for (i, row) in covariance.chunks_mut(n).enumerate().skip(first) {
                let own = &mut row[first..][..width];
                for sums in &of_parts {
                    own.iter_mut()
                        .zip(&sums[band][(i - first) * width..])
                        .for_each(|(total, sum)| *total += sum.wide());
                }
            }
            for j in first..first + width {
                (first + width..n).for_each(|i| covariance[j * n + i] = covariance[i * n + j]);
            }
        }
        covariance
    }

    /// Some rows, which must be in rising order, in the precision `S`. Their weights get a factor for each class.
    pub fn thinned<S: Float>(&self, chosen: &[u32], factors: &[f64]) -> Result<Samples<'static, S>> {
        let (mut writer, places) =
            (RowWriter::new(chosen.len(), self.width, self.room), chosen.iter().map(|&at| at as usize));
        let mut write = |block: LabelledBlock<T>| writer.push(block.rows.values.iter().map(|x| S::of(x.wide())));
        self.for_each_block(Some(chosen), 0..chosen.len(), 64, &mut Gathered::default(), &mut write)?;
        let weight_of = |at: usize| S::of(self.weight(at).wide() * factors[self.labels[at] as usize]);
        Ok(Samples {
            cells: writer.finish()?.into(),
            unscaled: None,
            width: self.width,
            labels: Arc::new(places.clone().map(|at| self.labels[at]).collect()),
            weights: Arc::new(places.clone().map(weight_of).collect()),
            mean_weight: self.mean_weight,
            origins: Arc::new(places.map(|at| self.origins[at]).collect()),
            complete: chosen.partition_point(|&at| (at as usize) < self.complete),
            room: self.room,
        })
    }

    /// The same rows times a matrix that has one row for each feature. None of them may have a gap.
    pub fn times(&self, matrix: &[f64]) -> Result<Samples<'static, T>> {
        let matrix: Vec<T> = rounded(matrix);
        self.mapped(matrix.len() / self.width, |rows| product(rows, self.width, &matrix))
    }

    /// The same rows after a flattening. None of them may have a gap.
    pub fn flattened(&self, flattening: &Flattening) -> Result<Samples<'static, T>> {
        self.mapped(self.width, |rows| rounded(&flattening.apply(&rows.iter().map(|x| x.wide()).collect::<Vec<_>>())))
    }

    /// `map` turns some rows into as many of this width.
    pub fn mapped(&self, width: usize, map: impl Fn(&[T]) -> Vec<T>) -> Result<Samples<'static, T>> {
        let mut writer = RowWriter::new(self.len(), width, self.room);
        let mut write = |block: LabelledBlock<T>| writer.push(map(block.rows.values));
        self.for_each_block(None, 0..self.len(), 256, &mut Gathered::default(), &mut write)?;
        Ok(Samples {
            cells: writer.finish()?.into(),
            unscaled: None,
            width,
            labels: self.labels.clone(),
            weights: self.weights.clone(),
            mean_weight: self.mean_weight,
            origins: self.origins.clone(),
            complete: self.complete,
            room: self.room,
        })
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
                None => self.stretch(start..end, has_gaps, gathered),
                Some(chosen) => self.gather(&chosen[start..end], has_gaps, gathered),
            };
            let origin =
                |row: usize| self.origins[chosen.map_or(start + row, |chosen| chosen[start + row] as usize)] as usize;
            visit(block).map_err(|error| error.map_row(origin))?;
            start = end;
        }
        Ok(())
    }

    fn stretch<'a>(&'a self, places: Range<usize>, has_gaps: bool, out: &'a mut Gathered<T>) -> LabelledBlock<'a, T> {
        let Gathered { values, weights: ones, .. } = out;
        let origins = &self.origins[places.clone()];
        let values = match &self.cells {
            Storage::Held(all) => &all[places.start * self.width..places.end * self.width],
            Storage::Table(all) if origins.is_sorted_by(|a, b| a + 1 == *b) => {
                &all[origins[0] as usize * self.width..][..origins.len() * self.width]
            }
            _ => {
                let values = grown_to(values, places.len() * self.width);
                self.read(places.clone(), origins, values);
                values
            }
        };
        let weights = self.weights.get(places.clone()).unwrap_or_else(|| {
            ones.resize(places.len(), T::of(1.0));
            ones
        });
        LabelledBlock { rows: RowBlock { values, has_gaps }, labels: &self.labels[places], weights }
    }

    fn gather<'a>(&self, chosen: &[u32], has_gaps: bool, out: &'a mut Gathered<T>) -> LabelledBlock<'a, T> {
        let (Gathered { values, labels, weights, origins }, places) = (out, chosen.iter().map(|&at| at as usize));
        labels.clear();
        labels.extend(places.clone().map(|at| self.labels[at]));
        weights.clear();
        weights.extend(places.clone().map(|at| self.weight(at)));
        origins.clear();
        origins.extend(places.clone().map(|at| self.origins[at]));
        let values = grown_to(values, chosen.len() * self.width);
        self.read(places, origins, values);
        LabelledBlock { rows: RowBlock { values, has_gaps }, labels, weights }
    }
}

/// Samples in either precision, so that code which only hands them on need not be generic.
#[derive(Clone)]
pub(crate) enum AnySamples<'rows> {
    F32(Arc<Samples<'rows, f32>>),
    F64(Arc<Samples<'rows, f64>>),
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

impl<'rows> From<Samples<'rows, f32>> for AnySamples<'rows> {
    fn from(samples: Samples<'rows, f32>) -> Self {
        Self::F32(Arc::new(samples))
    }
}

impl<'rows> From<Samples<'rows, f64>> for AnySamples<'rows> {
    fn from(samples: Samples<'rows, f64>) -> Self {
        Self::F64(Arc::new(samples))
    }
}

impl AnySamples<'_> {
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
        with_samples!(self, samples => samples.weight(at).wide())
    }

    /// The places of at most `count` rows from all over the table.
    pub fn spread_over(&self, count: usize) -> impl Iterator<Item = usize> {
        let step = self.len().div_ceil(count);
        (0..self.len()).filter(move |&at| ColumnSample::takes(at, step))
    }

    /// See [`Samples::thinned`].
    pub fn thinned(&self, chosen: &[u32], factors: &[f64], precision: Precision) -> Result<AnySamples<'static>> {
        with_samples!(self, samples => with_precision!(precision, S => samples.thinned::<S>(chosen, factors).map(AnySamples::from)))
    }

    /// See [`Samples::flattened`].
    pub fn flattened(&self, flattening: &Flattening) -> Result<AnySamples<'static>> {
        with_samples!(self, samples => samples.flattened(flattening).map(AnySamples::from))
    }

    /// See [`Samples::times`].
    pub fn times(&self, matrix: &[f64]) -> Result<AnySamples<'static>> {
        with_samples!(self, samples => samples.times(matrix).map(AnySamples::from))
    }
}
