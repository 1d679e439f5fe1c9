//! Learning how the rows are to be prepared, one step after another.

use super::SummaryPlan;
use super::statistics::ShardStatistics;
use crate::fit::shard::Weighting;
use crate::fit::shards::RawShards;
use crate::monitor::{Monitor, Notice};
use crate::prepare::{Fences, Moments, Preparation, Scale, ScaledValues, Statistics, Transform};
use crate::support::error::Result;

/// Where the preparation of the rows comes from.
pub(crate) enum PreparationSource<'a> {
    Learned {
        transform: Transform,
        scale: Scale,
    },
    /// It is that of the model which the fit starts from.
    Inherited(&'a Preparation),
}

pub(super) struct FittedPreparation {
    pub preparation: Preparation,
    /// There are none unless some training value lies beyond them.
    pub fences: Option<Fences>,
    /// They are those of the rows after the preparation and the fences.
    pub moments: Moments,
}

pub(super) fn fit(
    plan: &SummaryPlan,
    shards: &RawShards,
    weighting: &Weighting,
    rows: usize,
    monitor: &mut Monitor,
) -> Result<FittedPreparation> {
    let after = |preparation: &Preparation, weighting: &Weighting| {
        ShardStatistics::new(shards, rows, plan.features.len(), preparation.clone(), weighting.clone())
    };
    let mut fitted = match plan.preparation {
        PreparationSource::Inherited(preparation) => {
            let moments = after(preparation, weighting).moments()?;
            FittedPreparation { preparation: preparation.clone(), fences: None, moments }
        }
        PreparationSource::Learned { transform, scale } => {
            // A transform describes the measurements themselves, so the class weights have no say in it.
            let mut raw = after(&Preparation::default(), &Weighting::equal(&weighting.classes));
            let unscaled = Preparation::fit_transform(transform, &mut raw)?;
            let mut transformed = after(&unscaled, weighting);
            let preparation = unscaled.fit_scaling(scale, &mut transformed)?;
            // The moments of the scaled rows follow from those before the scaling, without another pass.
            let mut moments = transformed.moments()?;
            preparation.scaling.iter().for_each(|scaling| moments.rescale(scaling));
            let mut fitted = FittedPreparation { preparation, fences: None, moments };
            if scale.values() == ScaledValues::TypicallyNearOne {
                fitted.fence_wild_cells(&after(&fitted.preparation, weighting), &plan.features, monitor)?;
            }
            fitted
        }
    };
    if plan.fills_gaps && fitted.preparation.fill.is_none() {
        fitted.preparation.fill = Some(fitted.moments.mean.clone());
    }
    Ok(fitted)
}

impl FittedPreparation {
    fn fence_wild_cells(&mut self, scaled: &ShardStatistics, features: &[String], monitor: &mut Monitor) -> Result<()> {
        let fences = Fences::around(scaled.columns_of_each_class()?, &self.moments);
        let with_wild_cells: Vec<String> =
            fences.crossed_by(&self.moments).iter().map(|&j| features[j].clone()).collect();
        if !with_wild_cells.is_empty() {
            monitor.notice(Notice::WildCellsFenced { features: with_wild_cells });
            self.moments = scaled.moments_within(Some(&fences))?;
            self.fences = Some(fences);
        }
        Ok(())
    }
}
