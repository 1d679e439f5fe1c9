//! What `tune` does. It finds the best preset of `rmlvq` and the best of the other models, and takes the better of the two.

use super::candidates::{Candidate, UsualCost};
use super::race::Race;
use super::table_traits::{has_large_baselines, has_long_tails};
use crate::data::Dataset;
use crate::fit::OpenChoices;
use crate::loss::USUAL_STEEPNESS;
use crate::model::Preset;
use crate::monitor::Monitor;
use crate::prepare::Transform;
use crate::support::error::Result;

/// A full matrix with a longer side than this takes far longer than all the presets together. Without many rows for
/// each feature it has never been better than they are.
const WIDE: usize = 100;
const ROWS_PER_FEATURE_IF_WIDE: usize = 10;
/// With fewer rows in a class for each feature, more than one prototype is left to the presets.
const ROWS_PER_FEATURE_FOR_SIZES: usize = 2;
/// With this many rows, a model of many prototypes may well be the best. One size that is no gain is then taken for bad luck.
const ROWS_FOR_PATIENCE: usize = 2000;

pub(super) struct Search<'a, 'rows> {
    pub data: &'a Dataset<'rows>,
    pub open: OpenChoices,
    pub race: Race<'a>,
}

impl Search<'_, '_> {
    pub fn best(&mut self, untuned: &Candidate) -> Result<Candidate> {
        let (presets, preparations) = (untuned.presets(self.open, Preset::ALL), self.preparations(untuned));
        if presets.is_empty() {
            let simplest: Vec<Candidate> = preparations.iter().map(|prepared| self.simplest(prepared)).collect();
            let sizes = preparations[self.race.simplest_of_the_best(&simplest)?].sizes(self.open, self.data);
            let sized = self.winner(sizes)?;
            return self.with_best_cost(&sized);
        }
        let preset = self.winner(presets)?;
        let challenger = if self.open.model { self.challenger(&preparations, &preset)? } else { None };
        match challenger {
            Some(challenger) if self.race.beats(&challenger, &preset)? => Ok(challenger),
            _ => Ok(preset),
        }
    }

    fn winner(&mut self, mut candidates: Vec<Candidate>) -> Result<Candidate> {
        Ok(candidates.swap_remove(self.race.simplest_of_the_best(&candidates)?))
    }

    fn simplest(&self, candidate: &Candidate) -> Candidate {
        candidate.sizes(self.open, self.data).remove(0)
    }

    /// The ways to prepare the rows that are worth a try.
    fn preparations(&self, untuned: &Candidate) -> Vec<Candidate> {
        let asinh =
            (self.open.transform && has_long_tails(self.data)).then(|| untuned.with_transform(Transform::Asinh));
        let flattened = (self.open.flattening && has_large_baselines(self.data)).then(|| untuned.with_flattening());
        [Some(untuned.clone()), asinh, flattened].into_iter().flatten().collect()
    }

    fn with_best_cost(&mut self, sized: &Candidate) -> Result<Candidate> {
        // The defaults follow the table and the size of the model, and a fit of no epochs shows what they are.
        let start = sized.settings.without_selection().epochs(0).fit_untuned(self.data, &mut Monitor::default())?;
        let steepness = start.activation().map_or(USUAL_STEEPNESS, |(_, steepness)| steepness);
        let penalty = start.training().and_then(|training| training.settings.get("penalty")?.parse().ok());
        self.winner(sized.costs(self.open, UsualCost { steepness, penalty: penalty.unwrap_or(0.0) }))
    }

    /// The candidate with the lowest loss on the first fold. None is tried after `patience` in a row have been no gain.
    fn best_before_stall(&mut self, candidates: &[Candidate], patience: usize) -> Result<Candidate> {
        let (mut best, mut lowest) = (0, f64::INFINITY);
        for (at, candidate) in candidates.iter().enumerate() {
            match self.race.first_loss(candidate)? {
                loss if loss < lowest => (best, lowest) = (at, loss),
                _ if at - best >= patience => break,
                _ => {}
            }
        }
        Ok(candidates[best].clone())
    }

    fn best_on_first_fold(&mut self, candidates: &[Candidate]) -> Result<Candidate> {
        self.best_before_stall(candidates, candidates.len())
    }

    /// The best of the other models, unless it has no hope against this preset. They cost far more than the presets, so
    /// only the first fold picks among them, and a model gets more prototypes only for as long as that helps.
    fn challenger(&mut self, preparations: &[Candidate], preset: &Candidate) -> Result<Option<Candidate>> {
        let (rows, width) = (self.data.labels.len(), self.data.rows.width());
        let rows_per_feature = rows / self.data.classes.len() / width;
        if rows.min(width) > WIDE && rows_per_feature < ROWS_PER_FEATURE_IF_WIDE {
            return Ok(None);
        }
        let sizes: Vec<Vec<Candidate>> =
            preparations.iter().map(|prepared| prepared.sizes(self.open, self.data)).collect();
        let like = |model: &Candidate| -> Vec<Candidate> {
            sizes.iter().flatten().filter(|other| other.has_size_of(model)).cloned().collect()
        };
        let mut best = self.best_on_first_fold(&like(&sizes[0][0]))?;
        if rows_per_feature >= ROWS_PER_FEATURE_FOR_SIZES {
            let prepared = sizes.iter().find(|sizes| sizes[0].is_same_as(&best)).unwrap_or(&sizes[0]);
            let of_each_model = prepared.chunk_by(|a, b| a.tuning.model == b.tuning.model);
            let patience = if rows >= ROWS_FOR_PATIENCE { 2 } else { 1 };
            let sized: Vec<_> =
                of_each_model.map(|sizes| self.best_before_stall(sizes, patience)).collect::<Result<_>>()?;
            best = self.best_on_first_fold(&sized)?;
        }
        if !self.race.has_hope(&best, preset)? {
            return Ok(None);
        }
        // A larger model may need no transform where the simplest one did.
        let best = self.best_on_first_fold(&like(&best))?;
        self.with_best_cost(&best).map(Some)
    }
}
