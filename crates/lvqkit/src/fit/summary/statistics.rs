//! The statistics that preparation steps learn from, as questions to the shards.

use serde::{Deserialize, Serialize};

use crate::fit::question::{Merge, Question};
use crate::fit::shard::{Shard, Weighting};
use crate::fit::shards::RawShards;
use crate::prepare::{ColumnSample, Fences, Label, Moments, Preparation, Statistics};
use crate::support::error::Result;

/// The steps that the rows have been through, and their weights.
#[derive(Clone, Serialize, Deserialize)]
struct Stage {
    preparation: Preparation,
    weighting: Weighting,
}

impl Stage {
    /// Hands one in `row_step` of each class's training rows to `visit`.
    fn for_each_row(&self, shard: &Shard, row_step: usize, mut visit: impl FnMut(&[f64], Label)) -> Result<()> {
        let label_of = self.weighting.labels_of(shard.data);
        let mut values = vec![0.0; shard.features.len()];
        let mut passed = vec![0; self.weighting.classes.len()];
        for row in shard.training.iter().map(|&row| row as usize) {
            let label = label_of(row);
            if ColumnSample::takes(passed[label.class as usize], row_step) {
                self.preparation.read(shard.data.rows, row, &mut values, shard.features)?;
                visit(&values, label);
            }
            passed[label.class as usize] += 1;
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FindMoments {
    stage: Stage,
    fences: Option<Fences>,
}

impl Question<Shard<'_, '_>> for FindMoments {
    const NAME: &'static str = "moments";
    type Answer = Moments;

    fn answer(&self, shard: &Shard) -> Result<Moments> {
        let Stage { preparation, weighting } = &self.stage;
        let label_of = weighting.labels_of(shard.data);
        Moments::of(
            shard.training.len(),
            shard.features.len(),
            &shard.threads,
            #[inline(always)]
            |at, values| {
                let row = shard.training[at] as usize;
                shard.data.rows.read(row, values);
                preparation.apply(values, shard.features).map_err(|error| error.at_row(row))?;
                self.fences.iter().for_each(|fences| fences.apply(values));
                Ok(label_of(row).weight)
            },
        )
    }
}

impl Merge for Moments {
    fn merge(&mut self, later: Self) {
        Moments::merge(self, &later);
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SampleColumns {
    stage: Stage,
    /// Every shard takes one row in this many, so that the merged sample is even.
    row_step: usize,
    /// Whether each class gets a sample of its own, or all share one.
    by_class: bool,
}

impl Question<Shard<'_, '_>> for SampleColumns {
    const NAME: &'static str = "columns";
    type Answer = Vec<ColumnSample>;

    fn answer(&self, shard: &Shard) -> Result<Vec<ColumnSample>> {
        let count = if self.by_class { self.stage.weighting.classes.len() } else { 1 };
        let mut samples = vec![ColumnSample::new(shard.features.len()); count];
        samples.iter_mut().for_each(|sample| sample.reserve(shard.training.len() / self.row_step / count + 8));
        self.stage.for_each_row(shard, self.row_step, |values, Label { class, weight }| {
            samples[if self.by_class { class as usize } else { 0 }].add_row(values, weight);
        })?;
        Ok(samples)
    }
}

impl Merge for Vec<ColumnSample> {
    fn merge(&mut self, later: Self) {
        self.iter_mut().zip(later).for_each(|(sample, more)| sample.merge(more));
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FindSmallestPositive(Stage);

#[derive(Serialize, Deserialize)]
pub(crate) struct SmallestPositive(Vec<f64>);

impl SmallestPositive {
    fn include(&mut self, values: &[f64]) {
        for (smallest, &value) in self.0.iter_mut().zip(values).filter(|(_, value)| **value > 0.0) {
            *smallest = smallest.min(value);
        }
    }
}

impl Question<Shard<'_, '_>> for FindSmallestPositive {
    const NAME: &'static str = "smallest positive";
    type Answer = SmallestPositive;

    fn answer(&self, shard: &Shard) -> Result<SmallestPositive> {
        let mut smallest = SmallestPositive(vec![f64::INFINITY; shard.features.len()]);
        self.0.for_each_row(shard, 1, |values, _| smallest.include(values))?;
        Ok(smallest)
    }
}

impl Merge for SmallestPositive {
    fn merge(&mut self, later: Self) {
        self.include(&later.0);
    }
}

/// The training rows of all the shards, at one stage of their preparation.
pub(super) struct ShardStatistics<'s, 'a, 'rows> {
    shards: &'s RawShards<'a, 'rows>,
    stage: Stage,
    rows: usize,
    features: usize,
    row_step: usize,
    /// These features are reported as constant, whatever their cells are.
    constant: Vec<usize>,
    /// They are kept, since both a scaling and the summary may ask for them.
    moments: Option<Moments>,
}

impl<'s, 'a, 'rows> ShardStatistics<'s, 'a, 'rows> {
    pub fn new(
        shards: &'s RawShards<'a, 'rows>,
        rows: usize,
        features: usize,
        preparation: Preparation,
        weighting: Weighting,
    ) -> Self {
        let row_step = ColumnSample::row_step(rows, features);
        Self {
            shards,
            stage: Stage { preparation, weighting },
            rows,
            features,
            row_step,
            constant: Vec::new(),
            moments: None,
        }
    }

    /// From now on, the steps that learn from these statistics see these features as constant.
    pub fn take_as_constant(&mut self, features: &[usize]) {
        self.constant = features.to_vec();
    }

    fn sample(&self, row_step: usize) -> Result<ColumnSample> {
        let mut sample =
            self.shards.ask(&SampleColumns { stage: self.stage.clone(), row_step, by_class: false })?.remove(0);
        sample.make_constant(&self.constant);
        Ok(sample)
    }

    pub fn columns_of_all(&self) -> Result<ColumnSample> {
        self.sample(self.row_step)
    }

    /// A sample that costs next to nothing beside a fit, and still places a median within 4 % of a standard deviation.
    pub fn few_rows(&self) -> Result<ColumnSample> {
        const MOST_ROWS: usize = 1024;
        self.sample(self.rows.div_ceil(MOST_ROWS).max(self.row_step))
    }

    pub fn columns_of_each_class(&self) -> Result<Vec<ColumnSample>> {
        self.shards.ask(&SampleColumns { stage: self.stage.clone(), row_step: self.row_step, by_class: true })
    }

    pub fn moments_within(&self, fences: Option<&Fences>) -> Result<Moments> {
        self.shards.ask(&FindMoments { stage: self.stage.clone(), fences: fences.cloned() })
    }
}

impl Statistics for ShardStatistics<'_, '_, '_> {
    fn width(&self) -> usize {
        self.features
    }

    fn moments(&mut self) -> Result<Moments> {
        let mut moments = self.moments.take().map_or_else(|| self.moments_within(None), Ok)?;
        moments.make_constant(&self.constant);
        Ok(self.moments.insert(moments).clone())
    }

    fn columns(&mut self) -> Result<ColumnSample> {
        self.columns_of_all()
    }

    fn smallest_positive(&mut self) -> Result<Vec<f64>> {
        Ok(self.shards.ask(&FindSmallestPositive(self.stage.clone()))?.0)
    }
}
