//! Settings compete on inner folds, row by row, and those that fall behind drop out early.

use std::sync::atomic::AtomicBool;

use super::selection::class_weights;
use crate::threads::Threads;
use crate::validate::folds::{Scheme, Split};
use crate::{Dataset, ErrorKind, Lvq, Monitor, Precision, Result, Scale};

/// In standard errors of the paired difference: a candidate this far behind the leader is dropped.
const HOPELESS: f64 = 2.5;
/// One this near is its equal, since the leader of a dozen leads by luck too. On many rows, where the
/// folds' smaller fits favour small models, less is asked.
const EQUAL: [f64; 2] = [1.5, 0.5];
const MANY_ROWS: usize = 1000;

pub(super) struct Race<'a> {
    data: &'a Dataset<'a>,
    splits: Vec<Split>,
    weights: Vec<f64>,
    threads: Threads,
    stop: Option<&'a AtomicBool>,
}

/// How far `other` is behind `leader`, in standard errors. Both list each row's weight if it was right, and else 0.
fn lag(leader: &[f64], other: &[f64]) -> f64 {
    let (lead, squares) = leader
        .iter()
        .zip(other)
        .fold((0.0, 0.0), |(lead, squares), (a, b)| (lead + a - b, squares + (a - b) * (a - b)));
    if lead > 0.0 { lead / f64::sqrt(squares) } else { 0.0 }
}

/// Each row's weight in the score, as in the cost.
fn row_weights(given: &Lvq, data: &Dataset) -> Result<Vec<f64>> {
    let mut totals = vec![0.0; data.classes.len()];
    data.labels.iter().enumerate().for_each(|(row, &label)| totals[label as usize] += data.weight(row));
    let of_class = class_weights(given, &data.classes, &totals, &mut Monitor::default())?;
    Ok(data.labels.iter().enumerate().map(|(row, &label)| data.weight(row) * of_class[label as usize]).collect())
}

impl<'a> Race<'a> {
    pub fn new(given: &Lvq, data: &'a Dataset<'a>, stop: Option<&'a AtomicBool>) -> Result<Self> {
        let rows = data.labels.len();
        let units = crate::split::units(data, &(0..rows).collect::<Vec<_>>()).len();
        let scheme = Scheme::Folds(units.clamp(2, if rows > 3 * MANY_ROWS { 3 } else { 5 }));
        let (splits, threads) =
            (scheme.splits(data, 1, given.seed_or_default())?, Threads::new(given.threads_or_default()));
        Ok(Self { data, splits, weights: row_weights(given, data)?, threads, stop })
    }

    fn hits(&self, settings: &Lvq, split: &Split) -> Result<Vec<f64>> {
        // Scaled rows lose nothing that matters to a comparison in f32, which takes half the time.
        let is_scaled = settings.start.is_none() && settings.distance.is_none() && settings.scale != Some(Scale::None);
        let precision = if is_scaled { Some(Precision::F32) } else { settings.precision };
        let model = split.fit(&Lvq { precision, ..settings.clone() }, self.data, self.stop)?;
        let rows = self.data.subset(&split.held_out, Some(&self.data.features_of(&model)));
        let predicted = model.predict(rows.values.view()).map_err(|error| error.map_row(|row| split.held_out[row]))?;
        let hit = |(&row, class): (&usize, Option<&str>)| {
            if class == Some(&self.data.classes[self.data.labels[row] as usize]) { self.weights[row] } else { 0.0 }
        };
        Ok(split.held_out.iter().zip(predicted).map(hit).collect())
    }

    /// The place of the first candidate that equals the best. They come simplest first.
    pub fn run(&self, candidates: &[&Lvq]) -> Result<usize> {
        let mut field: Vec<(usize, Vec<f64>)> = (0..candidates.len()).map(|place| (place, Vec::new())).collect();
        for (round, split) in self.splits.iter().enumerate() {
            if field.len() == 1 {
                break;
            }
            // The largest start first, so that no thread is left with one at the end.
            let mut outcomes =
                self.threads.map(field.len(), |at| self.hits(candidates[field[field.len() - 1 - at].0], split));
            outcomes.reverse();
            // A candidate that is too large or diverges only drops out; what stops them all is an error.
            let is_fatal = |outcome: &&Result<_>| {
                outcome
                    .as_ref()
                    .is_err_and(|error| error.kind() == ErrorKind::Interrupted || outcomes.iter().all(Result::is_err))
            };
            outcomes.iter().find(is_fatal).map_or(Ok(()), |outcome| outcome.clone().map(drop))?;
            field = field
                .into_iter()
                .zip(outcomes)
                .filter_map(|((candidate, hits), more)| Some((candidate, [hits, more.ok()?].concat())))
                .collect();

            let total = |hits: &[f64]| hits.iter().sum::<f64>();
            let leader = field
                .iter()
                .map(|(_, hits)| hits)
                .max_by(|a, b| total(a).total_cmp(&total(b)))
                .cloned()
                .unwrap_or_default();
            let equal = EQUAL[usize::from(self.weights.len() > MANY_ROWS)];
            field.retain(|(_, hits)| {
                lag(&leader, hits) <= if round + 1 == self.splits.len() { equal } else { HOPELESS }
            });
        }
        Ok(field[0].0)
    }
}
