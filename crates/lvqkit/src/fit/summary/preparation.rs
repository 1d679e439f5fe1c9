//! Learning how the rows are to be prepared, one step after another.

use super::classes::Classes;
use super::outliers::{self, ScaledRows};
use super::statistics::ShardStatistics;
use super::{SummaryPlan, centres};
use crate::fit::fetch::FetchedRows;
use crate::fit::shard::{Shard, Weighting};
use crate::fit::shards::{RawShards, Shards};
use crate::monitor::{Monitor, Notice};
use crate::prepare::{
    Adjustment, ColumnSample, Fences, FittedChain, Impute, Moments, Preparation, Ranges, Scale, ScaledValues,
    Statistics, TransformPlan, constant_but_for_rounding, medians,
};
use crate::support::error::Result;
use crate::support::threads::Threads;

/// Where the preparation of the rows comes from.
pub(crate) enum PreparationSource<'a> {
    Learned {
        transform: TransformPlan,
        scale: Scale,
        impute: Impute,
    },
    /// It is that of the model which the fit starts from.
    Inherited {
        preparation: &'a Preparation,
        /// Whether the means are to fill the gaps if that model has nothing for them.
        needs_fill: bool,
    },
}

pub(super) struct FittedPreparation {
    pub preparation: Preparation,
    /// There are none unless some training value lies beyond them.
    pub fences: Option<Fences>,
    /// They are those of the rows after the preparation and the fences.
    pub moments: Moments,
    /// They are those of the prepared rows without the fences.
    pub ranges: Ranges,
    /// Whether the moments have shown a gap, before any was filled.
    pub has_gaps: bool,
}

pub(super) fn fit(
    plan: &SummaryPlan,
    shards: &RawShards,
    classes: &Classes,
    monitor: &mut Monitor,
) -> Result<FittedPreparation> {
    let rows = TrainingRows { shards, features: &plan.features, classes };
    match plan.preparation {
        PreparationSource::Inherited { preparation, needs_fill } => {
            let moments = rows.after(preparation, &classes.weighting).moments()?;
            let fill = preparation.fill.clone().or_else(|| needs_fill.then(|| moments.mean.clone()));
            Ok(FittedPreparation::unfenced(Preparation { fill, ..preparation.clone() }, moments, classes))
        }
        PreparationSource::Learned { ref transform, scale, impute } => {
            let (mut fitted, constant) = rows.transform_and_scale(transform, scale, monitor)?;
            let scaled = rows.after(&fitted.preparation, &classes.weighting);
            let has_gaps = fitted.has_gaps;
            // A transform has drawn the tails in already.
            let seeks_outliers = transform.chain.is_empty() && monitor.takes_notices();
            // The medians of complete rows do not enter the fit, so a small sample serves for them.
            let take_sample = || if has_gaps { scaled.columns_of_all() } else { scaled.few_rows() };
            let mut sample = (seeks_outliers || impute == Impute::Median).then(take_sample).transpose()?;
            if let Some(sample) = sample.as_mut().filter(|_| seeks_outliers) {
                let (moments, scaling) = (&fitted.moments, fitted.preparation.scaling.as_ref());
                let (features, weighting, class_rows) = (rows.features, &classes.weighting, &classes.rows);
                let scaled = ScaledRows { sample, moments, scaling, features, weighting, class_rows };
                outliers::notice(scaled, shards)?.into_iter().for_each(|notice| monitor.notice(notice));
            }
            if scale.values() == ScaledValues::TypicallyNearOne {
                fitted.fence_wild_cells(&scaled, rows.features, monitor)?;
            }
            fitted.hold_constant(&constant);
            fitted.preparation.fill = match impute {
                Impute::Median => sample.as_mut().map(|sample| medians(sample, &fitted.moments, &shards.threads())),
                Impute::Mean => Some(fitted.moments.mean.clone()),
                Impute::None => None,
            };
            if let Some(fill) = fitted.preparation.fill.as_ref().filter(|_| has_gaps) {
                fitted.moments.fill_gaps(fill, classes.total_weight);
            }
            if let Some(adjustment) = rows.adjustment(transform, &fitted, monitor)? {
                fitted.preparation.adjustment = Some(adjustment);
                let adjusted = rows.after(&fitted.preparation, &classes.weighting);
                fitted.ranges = Ranges::of(&adjusted.moments_within(None)?);
                fitted.moments = adjusted.moments_within(fitted.fences.as_ref())?;
            }
            Ok(fitted)
        }
    }
}

struct TrainingRows<'s, 'a, 'rows> {
    shards: &'s RawShards<'a, 'rows>,
    features: &'s [String],
    classes: &'s Classes,
}

impl<'s, 'a, 'rows> TrainingRows<'s, 'a, 'rows> {
    fn after(&self, preparation: &Preparation, weighting: &Weighting) -> ShardStatistics<'s, 'a, 'rows> {
        let rows = self.classes.rows.iter().sum();
        ShardStatistics::new(self.shards, rows, self.features.len(), preparation.clone(), weighting.clone())
    }

    /// There is one if the rows have centres. That of a cluster is learned from a sample of its rows.
    fn adjustment(
        &self,
        transform: &TransformPlan,
        fitted: &FittedPreparation,
        monitor: &mut Monitor,
    ) -> Result<Option<Adjustment>> {
        let mut learn = |shard: &Shard| {
            let of =
                |centres: &Vec<u32>| centres::learn(shard, centres, &fitted.preparation, &fitted.moments.mean, monitor);
            shard.data.centres.as_ref().map(of).transpose()
        };
        match self.shards {
            Shards::InMemory(shard) => learn(shard),
            Shards::Remote(remote) if remote.has_centres => {
                let row_step = ColumnSample::row_step(self.classes.rows.iter().sum(), self.features.len());
                let fetched = FetchedRows::of(remote, row_step)?;
                learn(&Shard::new(&fetched.dataset(self.features)?, self.features, transform, Threads::new(1).into()))
            }
            Shards::Remote(_) => Ok(None),
        }
    }

    /// It also returns the features that are constant but for rounding, which both steps take for constant.
    fn transform_and_scale(
        &self,
        transform: &TransformPlan,
        scale: Scale,
        monitor: &mut Monitor,
    ) -> Result<(FittedPreparation, Vec<usize>)> {
        let (weighting, untouched) = (&self.classes.weighting, Preparation::default());
        // A transform describes the measurements themselves, so the class weights have no say in it.
        let equal = Weighting::equal(&weighting.classes);
        let mut raw = self.after(&untouched, if transform.chain.is_empty() { weighting } else { &equal });
        // A constant cell of a spectrum does vary once the spectrum is standardised.
        let is_mixed = |j: usize| transform.mixes_features() && transform.acts_on(j);
        let mut constant =
            if (0..self.features.len()).all(is_mixed) { Vec::new() } else { constant_but_for_rounding(&mut raw)? };
        constant.retain(|&j| !is_mixed(j));
        if !constant.is_empty() {
            let features = constant.iter().map(|&j| self.features[j].clone()).collect();
            monitor.notice(Notice::ConstantButForRounding { features });
        }
        if transform.mixes_features() && transform.columns.is_some() {
            let others = (0..self.features.len()).filter(|&j| !transform.acts_on(j)).map(|j| self.features[j].clone());
            monitor.notice(Notice::LeftUntransformed { features: others.collect(), chain: transform.chain.clone() });
        }

        raw.take_as_constant(&constant);
        let mut unscaled =
            Preparation { transform: FittedChain::unfitted(transform.clone(), self.features), ..untouched };
        let mut transformed = raw;
        while !unscaled.transform.is_fitted() {
            unscaled.transform.fit_next(&mut transformed)?;
            transformed = self.after(&unscaled, if unscaled.transform.is_fitted() { weighting } else { &equal });
            transformed.take_as_constant(&constant);
        }
        let preparation = unscaled.fit_scaling(scale, &mut transformed)?;
        // The moments of the scaled rows follow from those before the scaling, without another pass.
        let mut moments = transformed.moments()?;
        preparation.scaling.iter().for_each(|scaling| moments.rescale(scaling));
        Ok((FittedPreparation::unfenced(preparation, moments, self.classes), constant))
    }
}

impl FittedPreparation {
    fn unfenced(preparation: Preparation, moments: Moments, classes: &Classes) -> Self {
        let (ranges, has_gaps) = (Ranges::of(&moments), moments.has_gaps(classes.total_weight));
        Self { preparation, fences: None, ranges, moments, has_gaps }
    }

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

    /// Fences each of these features in on one value, so that no later step of the fit can see its rounding errors.
    fn hold_constant(&mut self, features: &[usize]) {
        self.moments.make_constant(features);
        for &j in features {
            self.fences.get_or_insert_with(|| Fences::open(self.moments.mean.len())).pin(j, self.moments.mean[j]);
        }
    }
}
