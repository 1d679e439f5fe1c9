//! What the training rows were like, by which new rows are judged to have drifted or to be blank.

use serde::{Deserialize, Serialize};

use super::column_sample::ColumnSample;
use super::curve::Extent;
use super::moments::Moments;
use super::ranges::Ranges;
use super::samples::AnySamples;
use super::spectrum::measured_together;
use super::step::Scope;
use crate::data::Columns;
use crate::support::error::Result;
use crate::support::keys::{ensure, ensure_length};
use crate::support::threads::Threads;

/// A class's mean is taken over no more rows than about this, which place it within a sixteenth of a deviation.
const ROWS_PER_CLASS: usize = 256;
/// A row of fewer features may well be flat by chance.
const FEWEST_POINTS: usize = 20;
/// A spectrum is blank if its height is below this share of the least that any training row had.
const BLANK_HEIGHT: f64 = 0.1;
/// It is blank too if its cells other than zero are fewer than this share of the fewest that any training row had.
const BLANK_NONZEROS: f64 = 0.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Typical {
    /// How many rows each class's mean was taken over.
    pub rows: Vec<usize>,
    /// Each class's mean, in the model's units.
    pub means: Vec<Vec<f64>>,
    /// The standard deviation of each feature over all the classes, in the same units.
    pub deviation: Vec<f64>,
    /// The weakest [`Signal`] of the training rows. Both its numbers are 0 if the rows are no spectra.
    least_height: f64,
    #[serde(default)]
    least_nonzero_share: f64,
    /// The limits that the cells were held within, if the fit had [fences](super::Fences).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Ranges>,
}

/// The places of the features that make a row's spectrum, or none if there are too few for one.
pub(crate) fn spectrum_places(features: &[String], columns: &Columns) -> Vec<usize> {
    Some(measured_together(features, columns, Scope::Spectrum))
        .filter(|all| all.len() >= FEWEST_POINTS)
        .unwrap_or_default()
}

/// How much was measured in a row. A blank spectrum is flat, and in a failed table of peaks most are reported as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signal {
    /// How far the highest cell lies above the lowest, in the table's units.
    pub height: f64,
    /// The share of the cells that are not zero, among those that are present.
    pub nonzero_share: f64,
}

impl Signal {
    /// That of the cells at these places. There is no telling if a quarter of them are gaps, since the peaks may be
    /// among those.
    #[inline(always)]
    pub fn of(row: &[f64], places: &[usize]) -> Option<Self> {
        let extent = Extent::of(places.iter().map(|&j| &row[j]));
        let nonzero_share = 1.0 - extent.zeros as f64 / (places.len() - extent.gaps) as f64;
        (4 * extent.gaps < places.len()).then(|| Self { height: extent.height(), nonzero_share })
    }

    /// The lesser of the two in each respect.
    pub fn weakest(self, other: Self) -> Self {
        Self { height: self.height.min(other.height), nonzero_share: self.nonzero_share.min(other.nonzero_share) }
    }

    pub fn falls_short_of(self, limit: Self) -> bool {
        self.height < limit.height || self.nonzero_share < limit.nonzero_share
    }
}

impl Typical {
    /// `centre` has been subtracted from the sample and its moments. There is no answer unless every class has rows.
    pub fn of(
        sample: &AnySamples,
        classes: usize,
        centre: &[f64],
        moments: &Moments,
        is_fenced: bool,
        threads: &Threads,
    ) -> Option<Self> {
        let (mut sizes, mut passed, mut members) = (vec![0usize; classes], vec![0; classes], vec![Vec::new(); classes]);
        sample.labels().iter().for_each(|&class| sizes[class as usize] += 1);
        let steps: Vec<usize> = sizes.iter().map(|size| size.div_ceil(ROWS_PER_CLASS)).collect();
        for (at, class) in sample.labels().iter().map(|&class| class as usize).enumerate() {
            members[class].extend(ColumnSample::takes(passed[class], steps[class]).then_some(at));
            passed[class] += 1;
        }
        let of_class = |taken: &Vec<usize>| {
            taken.first()?;
            let mut sums = vec![(0.0, 0.0); centre.len()];
            for (row, weight) in taken.iter().map(|&at| (sample.row(at), sample.weight(at))) {
                for ((sum, total), value) in sums.iter_mut().zip(row).filter(|(_, value)| !value.is_nan()) {
                    (*sum, *total) = (*sum + weight * value, *total + weight);
                }
            }
            let mean =
                |(&(sum, total), centre): (&(f64, f64), &f64)| centre + if total > 0.0 { sum / total } else { 0.0 };
            Some((taken.len(), sums.iter().zip(centre).map(mean).collect()))
        };
        let (rows, means) = threads
            .map(classes, |class| of_class(&members[class]))
            .into_iter()
            .collect::<Option<(Vec<usize>, Vec<Vec<f64>>)>>()?;
        let uncentred = |ends: &[f64]| ends.iter().zip(centre).map(|(end, centre)| end + centre).collect();
        let limits = is_fenced.then(|| Ranges { low: uncentred(&moments.low), high: uncentred(&moments.high) });
        Some(Self {
            rows,
            means,
            deviation: moments.deviation.clone(),
            least_height: 0.0,
            least_nonzero_share: 0.0,
            limits,
        })
    }

    pub fn with_weakest_signal(self, signal: Signal) -> Self {
        Self { least_height: signal.height, least_nonzero_share: signal.nonzero_share, ..self }
    }

    /// A new row that falls short of this is taken for a blank.
    pub fn blank_limit(&self) -> Signal {
        Signal { height: BLANK_HEIGHT * self.least_height, nonzero_share: BLANK_NONZEROS * self.least_nonzero_share }
    }

    /// Checks what a model file has under this key.
    pub fn check(&self, key: &str, features: usize, classes: usize) -> Result<()> {
        ensure_length(&format!("{key}.rows"), self.rows.len(), classes, "classes")?;
        ensure(!self.rows.contains(&0), &format!("{key}.rows"), "must be above 0")?;
        ensure_length(&format!("{key}.means"), self.means.len(), classes, "classes")?;
        self.means
            .iter()
            .try_for_each(|mean| ensure_length(&format!("{key}.means"), mean.len(), features, "features"))?;
        self.limits.iter().try_for_each(|limits| limits.check(&format!("{key}.limits"), features))?;
        ensure_length(&format!("{key}.deviation"), self.deviation.len(), features, "features")
    }
}
