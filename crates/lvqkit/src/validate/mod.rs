//! Cross-validation. Everything that a fit learns, its scaling, tuning and selection included, is learned inside each fold.

mod evaluation;
mod fold_runner;
mod result;
mod settings;

pub(crate) use evaluation::Ranking;
pub use evaluation::{Evaluation, Interval, Intervals};
pub(crate) use fold_runner::FoldRunner;
pub use result::{Fold, Spread, Validation};
pub use settings::Validate;

use crate::data::{Dataset, split};
use crate::fit::Lvq;
use crate::monitor::Monitor;
use crate::support::error::{Result, require};
use crate::support::random::{Purpose, Random};

/// Labels that say nothing of the rows, but respect the groups: whole groups trade labels if each
/// has one, and otherwise the labels move within each group.
fn shuffled<'a>(data: &Dataset<'a>, random: &mut Random) -> Dataset<'a> {
    let (rows, mut labels): (Vec<usize>, _) = ((0..data.labels.len()).collect(), data.labels.clone());
    let units = split::units(data, &rows);
    let mut trade = |sets: &[&[usize]]| {
        let mut drawn: Vec<u32> = sets.iter().map(|set| data.labels[set[0]]).collect();
        random.shuffle(&mut drawn);
        sets.iter().zip(drawn).for_each(|(set, label)| set.iter().for_each(|&row| labels[row] = label));
    };
    if units.iter().all(|unit| unit.iter().all(|&row| data.labels[row] == data.labels[unit[0]])) {
        trade(&units.iter().map(Vec::as_slice).collect::<Vec<_>>());
    } else if data.groups.is_some() {
        units.iter().for_each(|unit| trade(&unit.chunks(1).collect::<Vec<_>>()));
    } else {
        trade(&rows.chunks(1).collect::<Vec<_>>());
    }
    Dataset { labels, ..data.clone() }
}

impl Lvq {
    /// Estimates how these settings do on rows that they have not seen. The folds run in parallel.
    pub fn validate(&self, data: &Dataset, how: Validate, monitor: &mut Monitor) -> Result<Validation> {
        require("repeats", Some(how.repeats), |repeats| (1..=100_000).contains(&repeats), "from 1 to 100000")?;
        require("permutations", Some(how.permutations), |count| count <= 1_000_000, "at most 1000000")?;
        // A fit of no epochs on all rows finds the mistakes, and gives the notices, once and not in every fold.
        self.check_on(data, monitor)?;
        let seed = self.seed_or_default();
        let run = |data: &Dataset, round: usize| {
            let splits = how.scheme.splits(data, how.repeats, seed)?;
            let (fits_done, fits_in_all) = (round * splits.len(), (1 + how.permutations) * splits.len());
            let runner = FoldRunner { settings: self, monitor, fits_done, fits_in_all };
            runner.run(data, &splits, |split, model| Fold::new(data, split, &model))
        };
        let mut validation = Validation::new(data, how.clone(), run(data, 0)?, seed)?;
        let mut as_good = 0;
        for round in 1..=how.permutations {
            let data = shuffled(data, &mut Random::new(seed, Purpose::Shuffle, round));
            as_good += usize::from(
                result::pooled(&data, &run(&data, round)?)?.balanced_accuracy
                    >= validation.pooled.balanced_accuracy - 1e-12,
            );
        }
        validation.p_value = (how.permutations > 0).then(|| (1 + as_good) as f64 / (1 + how.permutations) as f64);
        Ok(validation)
    }
}
