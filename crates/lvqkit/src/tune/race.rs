//! Candidates are scored one inner fold at a time, and those that fall clearly behind get no further folds.

use std::sync::atomic::AtomicBool;

use super::candidates::Candidate;
use super::confidence::{HeldOutScores, Standing};
use super::inner_folds::InnerFolds;
use crate::fit::Lvq;
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::threads::Threads;

/// A candidate that is this many standard errors behind the leader is dropped.
const HOPELESS: f64 = 2.5;
/// After the last fold, one that is no farther behind than this counts as equal. The bar is strict, because the
/// smaller fits of the folds already favour small models.
const EQUAL: f64 = 0.25;
/// Another model replaces `rmlvq` only with a lead of this many, since it is the pick of many tries.
const CLEAR: f64 = 1.0;
/// A leader with this many times the numbers is harder to read. It must lead clearly, or by more than a slight log loss.
const FAR_LARGER: usize = 3;
const SLIGHT_LOSS: f64 = 0.02;
/// The two models of the last comparison are often close, so it takes this many rows if there are as many.
const ROWS_FOR_DUEL: usize = 5000;
/// More held-out rows than these would seldom change a choice, or a temperature.
const ROWS_FOR_CHOICE: usize = 2000;
const ROWS_FOR_TEMPERATURE: usize = 250;

fn is_at_most_slightly_behind(candidate: &Standing, other: &Standing) -> bool {
    candidate.loss() - other.loss() <= SLIGHT_LOSS * other.rows() as f64
}

fn equals(candidate: &Standing, leader: &Standing) -> bool {
    let is_far_smaller = FAR_LARGER * candidate.numbers <= leader.numbers;
    candidate.lag(leader) <= if is_far_smaller && is_at_most_slightly_behind(candidate, leader) { CLEAR } else { EQUAL }
}

/// It remembers every fit, so that none is made twice.
pub(super) struct Race<'a> {
    folds: InnerFolds,
    /// Each candidate that has been entered, with its outcome on the first few folds.
    outcomes: Vec<(Candidate, Vec<Result<HeldOutScores>>)>,
    threads: Threads,
    stop: Option<&'a AtomicBool>,
}

impl<'a> Race<'a> {
    pub fn new(given: &Lvq, folds: InnerFolds, stop: Option<&'a AtomicBool>) -> Self {
        Self { folds, outcomes: Vec::new(), threads: Threads::new(given.threads_or_default()), stop }
    }

    /// The candidate's place among the outcomes.
    fn enter(&mut self, candidate: &Candidate) -> usize {
        self.outcomes.iter().position(|(known, _)| known.is_same_as(candidate)).unwrap_or_else(|| {
            self.outcomes.push((candidate.clone(), Vec::new()));
            self.outcomes.len() - 1
        })
    }

    /// Scores these entrants on the first `folds` folds, as far as that has not been done.
    fn run(&mut self, entrants: &[usize], folds: usize) -> Result<()> {
        // The last entrants are the largest. They go first, so that no thread is left alone with one at the end.
        let lacking = |&entrant: &usize| (self.outcomes[entrant].1.len()..folds).map(move |fold| (entrant, fold));
        let fits: Vec<(usize, usize)> = entrants.iter().rev().flat_map(lacking).collect();
        let score = |at: usize| self.folds.score(&self.outcomes[fits[at].0].0.settings, fits[at].1, self.stop);
        for (&(entrant, _), outcome) in fits.iter().zip(self.threads.map(fits.len(), score)) {
            match outcome {
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                outcome => self.outcomes[entrant].1.push(outcome),
            }
        }
        Ok(())
    }

    /// The standings on the first `folds` folds. A fold that no entrant could be fitted on is passed over, and an entrant
    /// that has failed on any other drops out. It is an error if none is left.
    fn standings(&mut self, entrants: &[usize], folds: usize) -> Result<Vec<(usize, Standing)>> {
        self.run(entrants, folds)?;
        let outcome = |entrant: usize, fold: usize| self.outcomes[entrant].1[fold].as_ref();
        let usable: Vec<usize> =
            (0..folds).filter(|&fold| entrants.iter().any(|&at| outcome(at, fold).is_ok())).collect();
        let standing = |&entrant: &usize| {
            let scores = usable.iter().map(|&fold| outcome(entrant, fold).ok()).collect::<Option<Vec<_>>>()?;
            (!scores.is_empty()).then(|| (entrant, Standing::of(&scores)))
        };
        let standings: Vec<_> = entrants.iter().filter_map(standing).collect();
        match (0..folds).find_map(|fold| outcome(entrants[0], fold).err()) {
            Some(error) if standings.is_empty() => Err(Error::clone(error)),
            _ => Ok(standings),
        }
    }

    /// The candidate's loss on the first fold, which is infinite if it cannot be fitted there.
    pub fn first_loss(&mut self, candidate: &Candidate) -> Result<f64> {
        let entrant = self.enter(candidate);
        self.run(&[entrant], 1)?;
        Ok(self.standings(&[entrant], 1).map_or(f64::INFINITY, |standings| standings[0].1.loss()))
    }

    /// The standings of two candidates, if both can be fitted.
    fn duel(&mut self, candidates: [&Candidate; 2], folds: usize) -> Result<Option<[Standing; 2]>> {
        let entrants = candidates.map(|candidate| self.enter(candidate));
        self.run(&entrants, folds)?;
        let standings = self.standings(&entrants, folds).into_iter().flatten().map(|(_, standing)| standing);
        Ok(standings.collect::<Vec<_>>().try_into().ok())
    }

    /// Whether the challenger keeps near enough to the holder on the first fold to be worth more fits.
    pub fn has_hope(&mut self, challenger: &Candidate, holder: &Candidate) -> Result<bool> {
        Ok(self.duel([challenger, holder], 1)?.is_some_and(|[challenger, holder]| challenger.lag(&holder) <= HOPELESS))
    }

    /// Whether the challenger is clearly the better one. The log loss decides, because it is steadier than the accuracy.
    /// But if the rows are many, clearly fewer errors outweigh a lag in it that is slight or within noise.
    pub fn beats(&mut self, challenger: &Candidate, holder: &Candidate) -> Result<bool> {
        let folds = self.folds.count_for(ROWS_FOR_DUEL);
        Ok(self.duel([challenger, holder], folds)?.is_some_and(|[challenger, holder]| {
            let keeps_up = challenger.lag(&holder) <= CLEAR || is_at_most_slightly_behind(&challenger, &holder);
            let counts_errors = keeps_up && holder.rows() >= ROWS_FOR_CHOICE;
            holder.lag(&challenger) > CLEAR || (counts_errors && holder.lag_in_accuracy(&challenger) > CLEAR)
        }))
    }

    /// The position of the smallest candidate that equals the best.
    pub fn simplest_of_the_best(&mut self, candidates: &[Candidate]) -> Result<usize> {
        self.simplest_after(candidates, self.folds.count_for(ROWS_FOR_CHOICE))
    }

    /// The same from no more folds than a temperature needs, for a fit that must be quick.
    pub fn quick_best(&mut self, candidates: &[Candidate]) -> Result<usize> {
        self.simplest_after(candidates, self.folds.count_for(ROWS_FOR_TEMPERATURE))
    }

    fn simplest_after(&mut self, candidates: &[Candidate], last: usize) -> Result<usize> {
        let entered: Vec<usize> = candidates.iter().map(|candidate| self.enter(candidate)).collect();
        let mut survivors = entered.clone();
        for folds in 1..=last {
            if survivors.len() == 1 {
                break;
            }
            let standings = match self.standings(&survivors, folds) {
                Err(error) if folds < last && error.kind() != ErrorKind::Interrupted => continue,
                standings => standings?,
            };
            let leader = standings.iter().map(|(_, standing)| standing).min_by(|a, b| a.loss().total_cmp(&b.loss()));
            let keeps_up = |(_, standing): &&(usize, Standing)| {
                leader.is_none_or(|leader| {
                    if folds == last { equals(standing, leader) } else { standing.lag(leader) <= HOPELESS }
                })
            };
            survivors = standings.iter().filter(keeps_up).map(|&(entrant, _)| entrant).collect();
        }
        let numbers = |&entrant: &usize| self.outcomes[entrant].1.iter().flatten().map(|scores| scores.numbers).next();
        let winner = survivors.into_iter().min_by_key(numbers);
        Ok(entered.iter().position(|&entrant| Some(entrant) == winner).unwrap_or(0))
    }

    /// The power that the probabilities are to be raised to, once this candidate has been fitted to all the rows.
    pub fn power(&mut self, candidate: &Candidate) -> Result<f64> {
        let entrant = self.enter(candidate);
        let folds = self.folds.count_for(ROWS_FOR_TEMPERATURE).max(self.outcomes[entrant].1.len());
        Ok(self.standings(&[entrant], folds)?[0].1.power_for_all_rows(self.folds.trained_share, self.outcomes.len()))
    }
}
