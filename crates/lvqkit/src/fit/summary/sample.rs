//! The rows that the start of a fit is computed from.

use lvqkit_kernel::Real;
use serde::{Deserialize, Serialize};

use super::{SubspaceUse, SummaryPlan};
use crate::fit::question::{Merge, Question};
use crate::fit::shard::PreparedShard;
use crate::fit::shards::PreparedShards;
use crate::prepare::{AnySamples, Label, Preparation, SampleSource, with_samples};
use crate::support::error::Result;
use crate::support::float::matrix;
use crate::support::threads::Threads;

/// A table of up to this many cells is its own sample.
const MOST_CELLS: usize = 1 << 21;

#[derive(Serialize, Deserialize)]
pub(crate) struct TakeSample {
    /// For each class, one row in this many is taken.
    row_steps: Vec<usize>,
}

/// Prepared rows, each weighted for all the rows that it stands for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sample {
    values: Vec<f64>,
    labels: Vec<Label>,
}

impl Question<PreparedShard<'_>> for TakeSample {
    const NAME: &'static str = "sample";
    type Answer = Sample;

    fn answer(&self, shard: &PreparedShard) -> Result<Sample> {
        let mut sample = Sample { values: Vec::new(), labels: Vec::new() };
        // For each class: how many of its rows have passed, and the last of them that was taken.
        let (mut passed, mut taken) = (vec![0; self.row_steps.len()], vec![0; self.row_steps.len()]);
        for (at, &class) in shard.training.labels().iter().enumerate() {
            let of_class = class as usize;
            if passed[of_class] % self.row_steps[of_class] == 0 {
                taken[of_class] = sample.labels.len();
                sample.values.extend(shard.training.row(at));
                sample.labels.push(Label { class, weight: 0.0 });
            }
            passed[of_class] += 1;
            let weight = with_samples!(&shard.training, samples => samples.weight(at).wide() * samples.mean_weight);
            sample.labels[taken[of_class]].weight += weight;
        }
        Ok(sample)
    }
}

impl Merge for Sample {
    fn merge(&mut self, later: Self) {
        self.values.extend(later.values);
        self.labels.extend(later.labels);
    }
}

/// Rows that are in memory serve as they are, since that costs nothing. From a cluster comes an even sample of each class.
pub(super) fn take<'rows>(
    plan: &SummaryPlan,
    shards: &PreparedShards<'rows>,
    class_rows: &[usize],
) -> Result<AnySamples<'rows>> {
    if let Some(shard) = shards.in_memory() {
        return Ok(shard.training.clone());
    }
    let (width, rows) = (plan.features.len(), class_rows.iter().sum::<usize>());
    // With no more rows than features, their subspace can be found only from all of them.
    let takes_all = (rows <= width && plan.subspace != SubspaceUse::Nothing) || rows <= MOST_CELLS / width;
    let rows_per_class = (MOST_CELLS / width / class_rows.len()).max(plan.sample_rows_per_class);
    let step = |&rows: &usize| if takes_all { 1 } else { (rows / rows_per_class).max(1) };
    let Sample { values, labels } = shards.ask(&TakeSample { row_steps: class_rows.iter().map(step).collect() })?;
    let values = matrix(values, width);
    let source = SampleSource {
        rows: values.view().into(),
        features: &plan.features,
        label_of: &|row| labels[row],
        preparation: &Preparation::default(),
        fences: None,
        centre: &vec![0.0; width],
        room: usize::MAX,
        threads: &Threads::new(1),
    };
    source.copy(plan.precision, &(0..labels.len() as u32).collect::<Vec<_>>().into())
}
