//! Which of the held-out rows are scored.
//!
//! Every answer is kept, for the curves and the intervals. For a very long table the answers alone would take more memory
//! than is allowed, so an even sample of each class then stands for its rows. The folds still train on all of theirs.

use std::borrow::Cow;

use crate::data::Dataset;
use crate::data::folds::Split;
use crate::monitor::Notice;
use crate::prepare::ColumnSample;

/// What one answer takes in its fold and in the scores of all folds together, and what each class adds to that.
const ANSWER_BYTES: usize = 200;
const ANSWER_BYTES_PER_CLASS: usize = 24;

/// The sample in rising order, unless all the rows are scored.
pub(crate) struct ScoredRows(Option<Vec<usize>>);

impl ScoredRows {
    pub const ALL: Self = Self(None);

    /// For a caller that keeps this many answers for each row, and perhaps this many of its cells.
    pub fn within_memory(data: &Dataset, answers: usize, cells: usize) -> Self {
        let answer_bytes = ANSWER_BYTES + ANSWER_BYTES_PER_CLASS * data.classes.len();
        let most = data.most_sampled_rows(answers * answer_bytes + cells * size_of::<f64>());
        let (rows, step) = (0..data.labels.len(), data.labels.len().div_ceil(most));
        Self((step > 1).then(|| ColumnSample::of_each_class(data, rows, step)))
    }

    pub fn count(&self, data: &Dataset) -> usize {
        self.0.as_ref().map_or(data.labels.len(), Vec::len)
    }

    pub fn notice(&self, data: &Dataset) -> Option<Notice> {
        let (sample, mut counts) = (self.0.as_ref()?, vec![0; data.classes.len()]);
        sample.iter().for_each(|&row| counts[data.labels[row] as usize] += 1);
        Some(Notice::SampleScored {
            scored: sample.len(),
            rows: data.labels.len(),
            of_rarest: counts.into_iter().min()?,
        })
    }

    /// The split with only those of its held-out rows that are scored. It says nothing of the training rows any more.
    pub fn of<'s>(&self, split: &'s Split) -> Cow<'s, Split> {
        let Some(sample) = &self.0 else { return Cow::Borrowed(split) };
        let held_out = sample.iter().copied().filter(|row| split.held_out.binary_search(row).is_ok()).collect();
        Cow::Owned(Split { held_out, ..*split })
    }
}
