//! Turning the caller's rows into samples.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::fences::Fences;
use super::preparation::{Gaps, Preparation};
use super::samples::{AnySamples, Samples};
use super::storage::Storage;
use super::units::Units;
use crate::data::Rows;
use crate::support::cache::RowWriter;
use crate::support::error::Result;
use crate::support::float::{Float, Precision};
use crate::support::threads::Threads;

/// Rows that are only scaled get no prepared copy of more bytes than this. Larger ones are scaled whenever they are
/// read, which makes an epoch slower unless the cost can work on them as they are.
const LARGEST_NEEDLESS_COPY: usize = 16 << 20;

/// A row's class, and its weight in the cost.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Label {
    pub class: u32,
    pub weight: f64,
}

/// What an earlier pass over some rows has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Known {
    Nothing,
    /// Each row has been through the preparation, and so has no bad cell.
    Checked,
    /// Besides, their moments show no gap, and their units [keep the digits](Units::keep_digits).
    FitUnscaled,
}

impl Known {
    /// For rows whose moments have been taken after this preparation, which would have found a bad cell.
    pub fn of_checked(
        has_gaps: bool,
        preparation: &Preparation,
        centre: &[f64],
        deviations: &[f64],
        precision: Precision,
    ) -> Self {
        let keeps_digits =
            preparation.only_scales() && Units::of(preparation, centre).keep_digits(deviations, precision);
        if keeps_digits && !has_gaps { Self::FitUnscaled } else { Self::Checked }
    }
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
    /// The bytes that a copy of the rows may take in memory.
    pub room: usize,
    pub threads: &'a Threads,
}

/// The rows in the order of their samples, and how many of them are complete.
type Order = (Arc<Vec<u32>>, usize);

impl<'rows> SampleSource<'_, 'rows> {
    /// A prepared copy of the chosen rows, without any whose cells are all missing.
    pub fn copy(&self, precision: Precision, chosen: &Arc<Vec<u32>>) -> Result<AnySamples<'static>> {
        match precision {
            Precision::F32 => self.copy_as::<f32>(chosen).map(AnySamples::from),
            Precision::F64 => self.copy_as::<f64>(chosen).map(AnySamples::from),
        }
    }

    /// The same samples, without a copy wherever they can do without.
    pub fn borrow(&self, precision: Precision, chosen: &Arc<Vec<u32>>, known: Known) -> Result<AnySamples<'rows>> {
        match precision {
            Precision::F32 => self.borrow_as::<f32>(chosen, known).map(AnySamples::from),
            Precision::F64 => self.borrow_as::<f64>(chosen, known).map(AnySamples::from),
        }
    }

    fn bytes_of<T>(&self, chosen: &[u32]) -> usize {
        chosen.len() * self.centre.len() * size_of::<T>()
    }

    fn borrow_as<T: Float>(&self, chosen: &Arc<Vec<u32>>, known: Known) -> Result<Samples<'rows, T>> {
        // The reciprocal of a tiny scale would overflow.
        let mut scales = self.preparation.scaling.iter().flat_map(|scaling| &scaling.scale);
        let is_small = self.bytes_of::<T>(chosen) <= LARGEST_NEEDLESS_COPY;
        if is_small || scales.any(|scale| !scale.is_normal()) || !self.preparation.reads_quickly(self.rows) {
            return self.copy_as(chosen);
        }
        let cells = Storage::<T>::rescaling(self.rows, self.preparation, self.fences, self.centre);
        if known == Known::FitUnscaled && self.fences.is_none() {
            let samples = self.samples(cells.clone(), (chosen.clone(), chosen.len()));
            // The moments would overlook a gap in a row that weighs next to nothing.
            if (0..samples.len()).all(|at| samples.weight(at).wide() > 2e-9 * samples.len() as f64) {
                let unscaled = Some((Storage::unscaled(self.rows), Units::of(self.preparation, self.centre)));
                return Ok(Samples { unscaled, ..samples });
            }
        }
        let order = match self.preparation.fill {
            Some(_) if known != Known::Nothing => (chosen.clone(), chosen.len()),
            _ => self.complete_rows_first(chosen, |_| Ok(()))?,
        };
        Ok(self.samples(cells, order))
    }

    fn copy_as<T: Float>(&self, chosen: &Arc<Vec<u32>>) -> Result<Samples<'static, T>> {
        if let Some(values) = self.quick_copy(chosen) {
            return Ok(self.samples(Storage::Held(values), (chosen.clone(), chosen.len())));
        }
        let mut writer = RowWriter::new(chosen.len(), self.centre.len(), self.room);
        let order = self.complete_rows_first(chosen, |cells| {
            self.fences.iter().for_each(|fences| fences.apply(cells));
            writer.push(cells.iter().zip(self.centre).map(|(value, centre)| T::of(value - centre)))
        })?;
        Ok(self.samples(writer.finish()?.into(), order))
    }

    /// There is one if the rows are complete, need only be scaled, and fit in memory.
    fn quick_copy<T: Float>(&self, chosen: &[u32]) -> Option<Vec<T>> {
        let &Self { rows, preparation, fences, centre, threads, room, .. } = self;
        if fences.is_some() || !preparation.reads_quickly(rows) || self.bytes_of::<T>(chosen) > room {
            return None;
        }
        let (mut values, width) = (vec![T::ZERO; chosen.len() * centre.len()], centre.len());
        let (part_rows, was_quick) = ((1usize << 18).div_ceil(width), AtomicBool::new(true));
        threads.for_each(values.chunks_mut(part_rows * width).zip(chosen.chunks(part_rows)), |(out, chosen)| {
            let chosen = chosen.iter().map(|&row| row as usize);
            let is_read = was_quick.load(Ordering::Relaxed) && preparation.read_quickly(rows, chosen, centre, out);
            was_quick.fetch_and(is_read, Ordering::Relaxed);
        });
        was_quick.into_inner().then_some(values)
    }

    /// Hands the prepared rows to `take` in the order of their samples.
    fn complete_rows_first(
        &self,
        chosen: &Arc<Vec<u32>>,
        mut take: impl FnMut(&mut [f64]) -> Result<()>,
    ) -> Result<Order> {
        let (mut cells, mut origins) = (vec![0.0; self.centre.len()], Vec::with_capacity(chosen.len()));
        let mut take_if = |wanted: Gaps, row: u32| -> Result<Gaps> {
            let gaps = self.preparation.read(self.rows, row as usize, &mut cells, self.features)?;
            if gaps == wanted {
                take(&mut cells)?;
                origins.push(row);
            }
            Ok(gaps)
        };
        let mut with_gaps = Vec::new();
        for &row in chosen.iter() {
            if take_if(Gaps::None, row)? == Gaps::Some {
                with_gaps.push(row);
            }
        }
        for &row in &with_gaps {
            take_if(Gaps::Some, row)?;
        }
        let complete = origins.len() - with_gaps.len();
        Ok((if complete == chosen.len() { chosen.clone() } else { Arc::new(origins) }, complete))
    }

    fn samples<'s, T: Float>(&self, cells: Storage<'s, T>, (origins, complete): Order) -> Samples<'s, T> {
        let labels = || origins.iter().map(|&row| (self.label_of)(row as usize));
        let (mut total, mut lightest, mut heaviest) = (0.0, f64::INFINITY, 0.0f64);
        let class_of = |Label { class, weight }| {
            (total, lightest, heaviest) = (total + weight, lightest.min(weight), heaviest.max(weight));
            class
        };
        let classes = labels().map(class_of).collect();
        let mean_weight = total / origins.len() as f64;
        let relative = |weight: f64| T::of(weight / mean_weight);
        let are_all_one = [lightest, heaviest].map(relative) == [T::of(1.0); 2];
        let weights = if are_all_one { Vec::new() } else { labels().map(|label| relative(label.weight)).collect() };
        Samples {
            cells,
            unscaled: None,
            width: self.centre.len(),
            labels: Arc::new(classes),
            weights: Arc::new(weights),
            mean_weight,
            origins,
            complete,
            room: self.room,
        }
    }
}
