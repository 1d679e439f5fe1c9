//! Iterated relevance analysis (Lövdal and Biehl 2024, arXiv 2401.12842).
//!
//! One GMLVQ finds one good way to tell the classes apart, and gives no relevance to features that would do nearly as well.
//! So its leading directions are taken out of the rows, and another is fitted, until one does no better than chance.

use std::sync::atomic::AtomicBool;

use crate::data::Dataset;
use crate::data::folds::Split;
use crate::fit::Lvq;
use crate::model::Model;
use crate::prepare::Adjustment;
use crate::support::arrays::standardise;
use crate::support::error::{ErrorKind, Result};
use crate::support::threads::Threads;
use crate::validate::result::{Fold, mean_relevances, pooled};

const MOST_ROUNDS: usize = 10;

/// One GMLVQ in each fold, on rows without the leading directions of all the earlier rounds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Round {
    /// How many directions had been taken out before it.
    pub removed: usize,
    /// The mean recall of the classes, on the held-out rows of the first repeat.
    pub balanced_accuracy: f64,
    /// Whether that is more than chance could explain.
    pub beats_chance: bool,
    /// Each feature's mean relevance over the folds.
    pub relevances: Vec<f64>,
}

/// What a fold brings to the next round.
pub(super) struct Start {
    split: Split,
    /// A model that prepares the rows as the fold does.
    prepared_like: Model,
    removed: Vec<Vec<f64>>,
}

impl Start {
    pub fn new(split: &Split, prepared_like: Model) -> Self {
        Self { split: split.clone(), prepared_like, removed: Vec::new() }
    }

    /// The fold's answers, and the leading directions of its matrix.
    fn fit(
        &self,
        settings: &Lvq,
        data: &Dataset,
        count: usize,
        stop: Option<&AtomicBool>,
    ) -> Result<(Fold, Vec<Vec<f64>>)> {
        let (mut rows, training) = (self.prepared_like.prepared_rows(data.rows)?, self.split.training_rows(data));
        standardise(&mut rows, &training, &vec![1.0 / training.len() as f64; training.len()].into());
        let adjustment = Adjustment { directions: self.removed.clone(), levels: vec![0.0; self.removed.len()] };
        rows.as_slice_mut().unwrap_or_default().chunks_mut(data.rows.width()).for_each(|row| adjustment.apply(row));
        let projected = Dataset { centres: None, ..data.with_rows(rows.view().into()) };
        let model = settings.clone().threads(1).fit_fold(Lvq::fit_untuned, &projected, &self.split, stop)?;
        let leading = model.axes()?[0].directions.rows().into_iter().take(count).map(|axis| axis.to_vec()).collect();
        Ok((Fold::new(&projected, &self.split, &model)?, leading))
    }
}

pub(super) fn rounds(
    given: &Lvq,
    data: &Dataset,
    mut folds: Vec<Start>,
    stop: Option<&AtomicBool>,
) -> Result<Vec<Round>> {
    // The prototypes of the classes differ in this many directions.
    let (settings, count) = (given.for_iterated_relevance(), data.classes.len() - 1);
    let (threads, mut rounds) = (Threads::new(given.threads_or_default()), Vec::<Round>::new());
    for removed in (0..data.rows.width()).step_by(count).take(MOST_ROUNDS) {
        let fitted: Result<Vec<_>> =
            threads.map(folds.len(), |at| folds[at].fit(&settings, data, count, stop)).into_iter().collect();
        let (answers, leading): (Vec<Fold>, Vec<_>) = match fitted {
            Ok(fitted) => fitted.into_iter().unzip(),
            // The rows may span fewer dimensions than they have features, and then nothing is left of them.
            Err(error) if error.kind() == ErrorKind::Data && removed > 0 => break,
            Err(error) => return Err(error),
        };
        let is_exhausted = leading.iter().any(|directions: &Vec<_>| directions.len() < count);
        let scores = pooled(data, &answers)?;
        let relevances = mean_relevances(&answers).into_iter().map(|(mean, _)| mean).collect();
        let beats_chance = scores.beats_chance();
        rounds.push(Round { removed, balanced_accuracy: scores.balanced_accuracy, beats_chance, relevances });
        if !beats_chance || is_exhausted {
            break;
        }
        folds.iter_mut().zip(leading).for_each(|(fold, leading)| fold.removed.extend(leading));
    }
    Ok(rounds)
}
