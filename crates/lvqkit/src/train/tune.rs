//! Choosing what the user left open, by inner cross-validation: first the model's size, then its cost.

use super::Plan;
use super::settings::ClassWeights;
use crate::threads::Threads;
use crate::validate::folds::{Scheme, Split};
use crate::{Dataset, Error, ErrorKind, Lvq, ModelKind, Monitor, Result};

const PROTOTYPES: [usize; 6] = [1, 2, 3, 5, 10, 20];
/// The defaults come first, and so win among equals.
const STEEPNESS: [f64; 3] = [10.0, 4.0, 25.0];
const PENALTY: [f64; 3] = [0.05, 0.25, 0.01];
const ROWS_PER_PROTOTYPE: usize = 8;
/// In standard errors of the paired difference: a candidate this far behind the leader is dropped, and one this near is its equal.
const HOPELESS: f64 = 2.5;
const EQUAL: f64 = 1.0;

#[derive(Clone)]
struct Candidate {
    settings: Lvq,
    /// What was chosen, as the command's flags say it.
    choices: Vec<String>,
}

impl Candidate {
    /// Each value of an open setting that the model can take.
    fn vary<V: Copy + std::fmt::Display>(
        self,
        is_open: bool,
        name: &str,
        values: &[V],
        set: fn(Lvq, V) -> Lvq,
    ) -> Vec<Self> {
        let with = |&value: &V| Self {
            settings: set(self.settings.clone(), value),
            choices: [&self.choices[..], &[format!("{name} {value}")]].concat(),
        };
        let varied: Vec<Self> = values
            .iter()
            .filter(|_| is_open)
            .map(with)
            .filter(|candidate| candidate.settings.check().is_ok())
            .collect();
        if varied.is_empty() { vec![self] } else { varied }
    }
}

struct Race<'a> {
    data: &'a Dataset<'a>,
    splits: Vec<Split>,
    weights: Vec<f64>,
    threads: Threads,
}

/// How far `other` is behind `leader`, in standard errors. Both list each row's weight if it was right, and else 0.
fn lag(leader: &[f64], other: &[f64]) -> f64 {
    let (lead, squares) = leader
        .iter()
        .zip(other)
        .fold((0.0, 0.0), |(lead, squares), (a, b)| (lead + a - b, squares + (a - b) * (a - b)));
    if lead > 0.0 { lead / f64::sqrt(squares) } else { 0.0 }
}

impl Race<'_> {
    fn hits(
        &self,
        settings: &Lvq,
        split: &Split,
        monitor_stop: Option<&std::sync::atomic::AtomicBool>,
    ) -> Result<Vec<f64>> {
        let model = split.fit(settings, self.data, monitor_stop)?;
        let rows = self.data.subset(&split.held_out, Some(&self.data.features_of(&model)));
        let predicted = model.predict(rows.values.view()).map_err(|error| error.map_row(|row| split.held_out[row]))?;
        let hit = |(&row, class): (&usize, Option<&str>)| {
            if class == Some(&self.data.classes[self.data.labels[row] as usize]) { self.weights[row] } else { 0.0 }
        };
        Ok(split.held_out.iter().zip(predicted).map(hit).collect())
    }

    /// The first of the candidates, which come simplest first, that equals the best.
    fn run(&self, candidates: Vec<Candidate>, monitor: &Monitor) -> Result<Candidate> {
        let (mut field, stop): (Vec<(Candidate, Vec<f64>)>, _) =
            (candidates.into_iter().map(|candidate| (candidate, Vec::new())).collect(), monitor.stop);
        for (round, split) in self.splits.iter().enumerate() {
            if field.len() == 1 {
                break;
            }
            // The largest start first, so that no thread is left with one at the end.
            let mut outcomes =
                self.threads.map(field.len(), |at| self.hits(&field[field.len() - 1 - at].0.settings, split, stop));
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
            field.retain(|(_, hits)| {
                lag(&leader, hits) <= if round + 1 == self.splits.len() { EQUAL } else { HOPELESS }
            });
        }
        Ok(field.remove(0).0)
    }
}

/// Each row's weight in the score, as in the cost.
fn row_weights(given: &Lvq, data: &Dataset) -> Vec<f64> {
    let mut totals = vec![0.0; data.classes.len()];
    data.labels.iter().enumerate().for_each(|(row, &label)| totals[label as usize] += data.weight(row));
    let of_class = |class: usize| match &given.class_weight {
        None => 1.0,
        Some(ClassWeights::Balanced) => 1.0 / f64::max(totals[class], 1e-100),
        Some(ClassWeights::ByClass(weights)) => {
            weights.iter().find(|(name, _)| *name == data.classes[class]).map_or(1.0, |&(_, weight)| weight)
        }
    };
    data.labels.iter().enumerate().map(|(row, &label)| data.weight(row) * of_class(label as usize)).collect()
}

/// The settings with nothing left open, and what was chosen.
pub(super) fn choose(given: &Lvq, data: &Dataset, monitor: &mut Monitor) -> Result<(Lvq, String)> {
    let base = Candidate { settings: Lvq { tune: None, ..given.clone() }, choices: Vec::new() };
    let (rows, is_fresh) = (data.labels.len(), given.start.is_none());
    let counts: Vec<usize> = PROTOTYPES
        .into_iter()
        .filter(|&count| count == 1 || count * ROWS_PER_PROTOTYPE * data.classes.len() <= rows)
        .collect();
    let is_kind_open = is_fresh && given.model.is_none() && given.distance.is_none();
    let kinds = base.clone().vary(is_kind_open, "model", &[ModelKind::Gmlvq, ModelKind::Lgmlvq], Lvq::model);
    let mut sizes: Vec<Candidate> = kinds
        .into_iter()
        .flat_map(|kind| {
            kind.vary(is_fresh && given.prototypes.is_none(), "prototypes", &counts, Lvq::prototypes_per_class)
        })
        .collect();
    // Twenty matrices for each class cost far more than they have ever gained.
    sizes.retain(|candidate| !is_kind_open || candidate.choices[..] != ["model lgmlvq", "prototypes 20"]);
    let costs = |size: Candidate| -> Vec<Candidate> {
        let steepnesses = size.vary(given.steepness.is_none(), "steepness", &STEEPNESS, Lvq::steepness);
        steepnesses
            .into_iter()
            .flat_map(|candidate| candidate.vary(given.penalty.is_none(), "penalty", &PENALTY, Lvq::penalty))
            .collect()
    };
    Plan::new(&sizes[0].settings)?;
    if costs(sizes[0].clone())[0].choices.is_empty() {
        return Err(Error::setting("`tune` has no effect: nothing is left open")
            .with_help("it chooses `model`, `prototypes`, `steepness` and `penalty`; leave one of them out"));
    }

    let units = crate::split::units(data, &(0..rows).collect::<Vec<_>>()).len();
    let splits =
        Scheme::Folds(units.clamp(2, if rows > 3000 { 3 } else { 5 })).splits(data, 1, given.seed_or_default())?;
    let race = Race {
        data: &data.reborrow(),
        splits,
        weights: row_weights(given, data),
        threads: Threads::new(given.threads_or_default()),
    };
    let chosen = race.run(sizes, monitor).and_then(|size| race.run(costs(size), monitor))?;
    let choices = chosen.choices.join(", ");
    monitor.notice(&format!("inner cross-validation chose {choices}"));
    Ok((chosen.settings, choices))
}
