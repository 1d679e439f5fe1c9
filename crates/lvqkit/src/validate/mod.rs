//! Cross-validation. Everything that a fit learns, its scaling, tuning and selection included, is learned inside each fold.

pub(crate) mod folds;
mod result;

pub use result::{Fold, Spread, Validation};

use crate::error::require;
use crate::random::{Purpose, Random};
use crate::{Calibrate, Dataset, Lvq, Model, Monitor, Result, split};
use folds::{Scheme, Split, run_folds};

/// How to cross-validate. By default: five stratified folds, once.
///
/// No split parts a group or identical rows, and the splits depend only on the data, the groups and the fit's seed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Validate {
    scheme: Scheme,
    repeats: usize,
    permutations: usize,
}

impl Default for Validate {
    fn default() -> Self {
        Self::folds(5)
    }
}

impl Validate {
    /// This many stratified folds.
    pub fn folds(count: usize) -> Self {
        Self { scheme: Scheme::Folds(count), repeats: 1, permutations: 0 }
    }

    /// Holds out this share of each class.
    pub fn hold_out(share: f64) -> Self {
        Self { scheme: Scheme::HoldOut(share), ..Self::default() }
    }

    /// Holds out each row, or each group, in turn.
    pub fn leave_one_out() -> Self {
        Self { scheme: Scheme::LeaveOneOut, ..Self::default() }
    }

    /// Does it this often, with new splits.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// Does it all again this often with shuffled labels, for a p-value.
    pub fn permutations(self, permutations: usize) -> Self {
        Self { permutations, ..self }
    }
}

/// Such as "10 repeats of 5 stratified folds".
impl std::fmt::Display for Validate {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.repeats > 1 {
            write!(out, "{} repeats of ", self.repeats)?;
        }
        match self.scheme {
            Scheme::Folds(count) => write!(out, "{count} stratified folds"),
            Scheme::HoldOut(share) => write!(out, "a stratified hold-out of {:.0} %", 100.0 * share),
            Scheme::LeaveOneOut => write!(out, "leave-one-out"),
        }
    }
}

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
        self.rehearse(data, monitor)?;
        let seed = self.seed_or_default();
        let run = |data: &Dataset, round: usize| {
            let splits = how.scheme.splits(data, how.repeats, seed)?;
            let total = splits.len() * (1 + how.permutations);
            run_folds(self, data, &splits, monitor, (round * splits.len(), total), |split, model| {
                Fold::new(data, split, &model)
            })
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

    /// Calibrates a model that these settings have fitted to all the rows, on the scores of five folds.
    /// For tables too small to hold rows out; the promises are then approximate.
    pub fn calibrate_out_of_fold(
        &self,
        model: &Model,
        data: &Dataset,
        wanted: &Calibrate,
        monitor: &mut Monitor,
    ) -> Result<Model> {
        wanted.check()?;
        let splits = Scheme::Folds(5).splits(data, 1, self.seed_or_default())?;
        let keep =
            |split: &Split, model: Model| Ok((data.subset(&split.held_out, Some(&data.features_of(&model))), model));
        let folds = run_folds(self, data, &splits, monitor, (0, splits.len()), keep)?;
        if let Some(class) =
            model.classes.iter().find(|class| folds.iter().any(|(_, fold)| !fold.classes.contains(class)))
        {
            return Err(crate::Error::data(format!(
                "the class {class:?} has too few rows or groups to calibrate out of fold: it takes at least 2"
            )));
        }
        model.calibrate_on(&folds.iter().map(|(rows, model)| (model, rows.dataset())).collect::<Vec<_>>(), wanted, true)
    }
}
