//! Candidates are scored one inner fold at a time, and those that fall clearly behind get no further folds.
//!
//! They are compared row by row, so that the difficulty of the rows themselves cancels out.

use std::sync::atomic::AtomicBool;

use super::candidates::Candidate;
use crate::data::folds::{Scheme, Split};
use crate::data::{Dataset, split};
use crate::fit::Lvq;
use crate::monitor::Monitor;
use crate::support::error::{ErrorKind, Result};
use crate::support::threads::Threads;

/// A candidate that is this many standard errors behind the leader is dropped.
const HOPELESS: f64 = 2.5;
/// After the last fold, one that is no farther behind than this counts as equal, since the leader
/// of a dozen leads by luck too.
const EQUAL: f64 = 1.5;
/// On many rows the bar is stricter, because the smaller fits of the folds already favour small models.
const EQUAL_ON_MANY_ROWS: f64 = 0.5;
const MANY_ROWS: usize = 1000;

pub(super) struct SuccessiveHalving<'a, 'rows> {
    data: &'a Dataset<'rows>,
    splits: Vec<Split>,
    /// Each row's weight in the score, which is its weight in the cost.
    weights: Vec<f64>,
    threads: Threads,
    stop: Option<&'a AtomicBool>,
}

/// A candidate that is still being compared.
struct Survivor {
    position: usize,
    /// For each row that has been held out so far: its weight if it got its own class, and otherwise 0.
    hits: Vec<f64>,
}

impl Survivor {
    fn score(&self) -> f64 {
        self.hits.iter().sum()
    }

    /// How far it is behind the leader's hits, in standard errors of their paired difference.
    fn lag(&self, leader: &[f64]) -> f64 {
        let differences = || leader.iter().zip(&self.hits);
        let lead = differences().fold(0.0, |lead, (theirs, own)| lead + theirs - own);
        let squares: f64 = differences().map(|(theirs, own)| (theirs - own) * (theirs - own)).sum();
        if lead > 0.0 { lead / squares.sqrt() } else { 0.0 }
    }
}

fn row_weights(given: &Lvq, data: &Dataset) -> Result<Vec<f64>> {
    let mut totals = vec![0.0; data.classes.len()];
    data.labels.iter().enumerate().for_each(|(row, &label)| totals[label as usize] += data.weight(row));
    let factors = given.class_weights().factors(&data.classes, &totals, &mut Monitor::default())?;
    Ok(data.labels.iter().enumerate().map(|(row, &label)| data.weight(row) * factors[label as usize]).collect())
}

impl<'a, 'rows> SuccessiveHalving<'a, 'rows> {
    pub fn new(given: &Lvq, data: &'a Dataset<'rows>, stop: Option<&'a AtomicBool>) -> Result<Self> {
        let rows = data.labels.len();
        let units = split::units(data, &(0..rows).collect::<Vec<_>>()).len();
        let folds = units.clamp(2, if rows > 3 * MANY_ROWS { 3 } else { 5 });
        Ok(Self {
            data,
            splits: Scheme::Folds(folds).splits(data, 1, given.seed_or_default())?,
            weights: row_weights(given, data)?,
            threads: Threads::new(given.threads_or_default()),
            stop,
        })
    }

    fn hits(&self, candidate: &Candidate, split: &Split) -> Result<Vec<f64>> {
        let data = self.data;
        let model = candidate.settings.for_comparing().fit_fold(Lvq::fit_untuned, data, split, self.stop)?;
        let rows = data.subset(&split.held_out, Some(&data.positions_of(model.features())));
        let predicted = model.predict(rows.values.view()).map_err(|error| error.map_row(|row| split.held_out[row]))?;
        let hit = |(&row, class): (&usize, Option<&str>)| {
            if class == Some(&data.classes[data.labels[row] as usize]) { self.weights[row] } else { 0.0 }
        };
        Ok(split.held_out.iter().zip(predicted).map(hit).collect())
    }

    /// Scores the survivors on one more split. One that is too large or that diverges only drops
    /// out, but it is an error if they all do.
    fn score_on(&self, split: &Split, candidates: &[Candidate], survivors: Vec<Survivor>) -> Result<Vec<Survivor>> {
        // The largest candidates go first, so that no thread is left alone with one at the end.
        let from_the_end = |at: usize| &candidates[survivors[survivors.len() - 1 - at].position];
        let mut outcomes = self.threads.map(survivors.len(), |at| self.hits(from_the_end(at), split));
        outcomes.reverse();
        let have_all_failed = outcomes.iter().all(Result::is_err);
        let mut errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        if let Some(error) = errors.find(|error| have_all_failed || error.kind() == ErrorKind::Interrupted) {
            return Err(error.clone());
        }
        let extended = |(mut survivor, hits): (Survivor, Result<Vec<f64>>)| {
            survivor.hits.extend(hits.ok()?);
            Some(survivor)
        };
        Ok(survivors.into_iter().zip(outcomes).filter_map(extended).collect())
    }

    /// The position of the first candidate that equals the best.
    pub fn simplest_of_the_best(&self, candidates: &[Candidate]) -> Result<usize> {
        let mut survivors: Vec<Survivor> =
            (0..candidates.len()).map(|position| Survivor { position, hits: Vec::new() }).collect();
        let equal = if self.weights.len() > MANY_ROWS { EQUAL_ON_MANY_ROWS } else { EQUAL };
        for (round, split) in self.splits.iter().enumerate() {
            if survivors.len() == 1 {
                break;
            }
            survivors = self.score_on(split, candidates, survivors)?;
            let leader = survivors.iter().max_by(|a, b| a.score().total_cmp(&b.score()));
            let leader = leader.map_or(Vec::new(), |leader| leader.hits.clone());
            let greatest_lag = if round + 1 == self.splits.len() { equal } else { HOPELESS };
            survivors.retain(|survivor| survivor.lag(&leader) <= greatest_lag);
        }
        Ok(survivors[0].position)
    }
}
