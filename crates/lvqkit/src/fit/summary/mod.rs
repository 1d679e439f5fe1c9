//! What a fit must know of the rows before it can plan and start.
//!
//! Each file here holds some questions to the shards, with the way to merge their answers.

mod census;
mod centres;
mod classes;
mod outliers;
mod preparation;
mod sample;
mod statistics;
mod subspace;

pub(super) use census::{CountClasses, FindDistinctRows};
pub(crate) use classes::ClassWeights;
pub(super) use classes::{ClassSource, by_class};
pub(super) use outliers::LocateOutliers;
pub(super) use preparation::PreparationSource;
pub(super) use sample::TakeSample;
pub(super) use statistics::{FindMoments, FindSmallestPositive, SampleColumns};
pub(super) use subspace::{FindCovariance, SubspaceUse, covariance};

use super::shard::RowRecipe;
use super::shards::{PreparedShards, RawShards};
use crate::monitor::Monitor;
use crate::prepare::{AnySamples, Known, Moments, Ranges, Subspace};
use crate::support::error::{Error, Result};
use crate::support::float::{Precision, dot};
use preparation::FittedPreparation;

/// What is to be found out, and how the rows are to be prepared.
pub(super) struct SummaryPlan<'a> {
    pub features: Vec<String>,
    pub classes: ClassSource<'a>,
    pub class_weights: &'a ClassWeights,
    /// The share of the rows to hold out, if any.
    pub held_out_share: Option<f64>,
    pub preparation: PreparationSource<'a>,
    /// Whether the model is to keep the ranges of the rows.
    pub keeps_ranges: bool,
    /// Whether the rows' mean is subtracted from them, which only a shift-invariant metric allows.
    pub centres_rows: bool,
    /// Whether it is an error if every feature is constant.
    pub needs_variation: bool,
    pub subspace: SubspaceUse,
    /// The distinct rows are counted up to this many.
    pub distinct_rows_limit: usize,
    /// How many rows of each class the start would like to see, at the least.
    pub sample_rows_per_class: usize,
    pub precision: Precision,
    pub seed: u64,
}

/// What is known of the training rows. Unless it says otherwise, it is about the prepared and centred rows.
pub(super) struct Summary<'rows> {
    pub features: Vec<String>,
    /// How the rows were prepared. It includes the classes.
    pub recipe: RowRecipe,
    pub rows: usize,
    pub distinct_rows: usize,
    pub class_rows: Vec<usize>,
    /// The rows of each class, or their total weight if that is more.
    pub class_sizes: Vec<f64>,
    pub moments: Moments,
    /// Those of the rows before they were centred, if the model is to keep them.
    pub ranges: Option<Ranges>,
    /// All the rows if they are on this machine, and otherwise a weighted sample of each class.
    pub sample: AnySamples<'rows>,
    pub subspace: Option<Subspace>,
}

impl Summary<'_> {
    pub fn classes(&self) -> &[String] {
        &self.recipe.weighting.classes
    }

    /// The root mean square of the deviations of the features that vary, or 1 if none does.
    pub fn typical_spread(&self) -> f64 {
        let deviations = varying_deviations(&self.moments);
        let spread = (dot(&deviations, &deviations) / deviations.len() as f64).sqrt();
        if spread > 0.0 { spread } else { 1.0 }
    }

    /// Whether rough work loses nothing in single precision. It would if the rows lay far out or close together.
    pub fn suits_single_precision(&self) -> bool {
        self.radius() < 1e4 && self.typical_spread() > 1e-4
    }

    /// No row is farther from the origin than this.
    pub fn radius(&self) -> f64 {
        let Moments { low, high, .. } = &self.moments;
        low.iter().zip(high).map(|(low, high)| (low * low).max(high * high)).sum::<f64>().sqrt()
    }
}

fn varying_deviations(moments: &Moments) -> Vec<f64> {
    moments.deviation.iter().copied().filter(|&deviation| deviation > 0.0).collect()
}

/// Learns all that the plan asks for, and prepares the rows.
pub(super) fn summarise<'rows>(
    plan: SummaryPlan,
    shards: &mut RawShards<'_, 'rows>,
    monitor: &mut Monitor,
) -> Result<(Summary<'rows>, PreparedShards<'rows>)> {
    let classes = classes::count(&plan, shards, monitor)?;
    let rows = classes.rows.iter().sum();
    let FittedPreparation { preparation, fences, mut moments, ranges, has_gaps } =
        preparation::fit(&plan, shards, &classes, monitor)?;
    check_variation(&plan, &moments)?;
    if matches!(plan.classes, ClassSource::Declared(_)) && varying_deviations(&moments).is_empty() {
        // A stream's single first row shows no spread, so every feature is presumed to have the same.
        moments.deviation.fill(1.0);
    }
    let centre = if plan.centres_rows { moments.mean.clone() } else { vec![0.0; plan.features.len()] };
    moments.subtract(&centre);

    let (weighting, precision) = (classes.weighting, plan.precision);
    let of_training_rows = Known::of_checked(has_gaps, &preparation, &centre, &moments.deviation, precision);
    let recipe = RowRecipe { weighting, preparation, fences, centre, precision, of_training_rows };
    let prepared = shards.prepare(&recipe)?;
    let mut summary = Summary {
        sample: sample::take(&plan, &prepared, &classes.rows)?,
        distinct_rows: shards.ask(&FindDistinctRows { limit: plan.distinct_rows_limit })?.count(),
        features: plan.features,
        recipe,
        rows,
        class_rows: classes.rows,
        class_sizes: classes.sizes,
        moments,
        ranges: plan.keeps_ranges.then_some(ranges),
        subspace: None,
    };
    summary.subspace = subspace::find(plan.subspace, &summary, &prepared, plan.seed)?;
    Ok((summary, prepared))
}

fn check_variation(plan: &SummaryPlan, moments: &Moments) -> Result<()> {
    let deviations = varying_deviations(moments);
    if deviations.is_empty() && plan.needs_variation {
        return Err(Error::data("every feature is constant, so nothing tells the classes apart"));
    }
    // The square of a smaller deviation would underflow.
    let smallest = match plan.precision {
        Precision::F32 => 1e-15,
        Precision::F64 => 1e-140,
    };
    if !deviations.is_empty() && deviations.iter().all(|&deviation| deviation < smallest) {
        return Err(Error::data("the features vary too little for their distances to be computed")
            .with_help("scale them, with `scale` zscore"));
    }
    Ok(())
}
