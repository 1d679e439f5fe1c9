//! Cross-validation. Everything that a fit learns, its scaling, tuning and selection included, is learned inside each fold.

mod baselines;
mod comparison;
mod evaluation;
mod fold_runner;
mod markers;
mod plane;
mod probability_losses;
mod ranking;
mod result;
mod scored_rows;
mod settings;
mod small_samples;

pub use comparison::{Compared, Difference};
pub use evaluation::{Evaluation, Interval, Intervals};
pub(crate) use fold_runner::FoldRunner;
pub use markers::{Marker, Markers, Panel, Round};
pub(crate) use ranking::Ranking;
pub use result::{Fold, Spread, Validation};
pub(crate) use scored_rows::ScoredRows;
pub use settings::Validate;

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;

use crate::data::folds::Split;
use crate::data::split::Units;
use crate::data::{Dataset, first_repeat};
use crate::fit::{Lvq, TemperatureFrom};
use crate::model::Model;
use crate::monitor::{Monitor, Notice};
use crate::support::error::{Error, Result, require};
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;
use evaluation::check_room_for_scores;
use plane::FoldPlane;

/// The same rows with shuffled labels, for a permutation test. If every group has a single label, the
/// labels are shuffled between whole groups. Otherwise they are shuffled within each group. With centres, a label
/// stays at its centre, so that the shuffled labels are as confounded with the centres as the true ones.
fn shuffled<'a>(data: &Dataset<'a>, random: &mut Random) -> Dataset<'a> {
    let (units, mut labels) = (Units::of_all(data), data.labels.clone());
    let label_of = |row: u32| data.labels[row as usize];
    let mut shuffle_between = |mut sets: Vec<&[u32]>| {
        let centre = |set: &&[u32]| data.centres.as_ref().map(|centres| centres[set[0] as usize]);
        sets.sort_by_key(centre);
        for sets in sets.chunk_by(|a, b| centre(a) == centre(b)) {
            let mut drawn: Vec<u32> = sets.iter().map(|set| label_of(set[0])).collect();
            random.shuffle(&mut drawn);
            sets.iter().zip(drawn).for_each(|(set, label)| set.iter().for_each(|&row| labels[row as usize] = label));
        }
    };
    if units.iter().all(|unit| unit.iter().all(|&row| label_of(row) == label_of(unit[0]))) {
        shuffle_between(units.iter().collect());
    } else if data.groups.is_some() {
        units.iter().for_each(|unit| shuffle_between(unit.chunks(1).collect()));
    } else {
        shuffle_between(Units::single_rows(data.labels.len()).iter().collect());
    }
    Dataset { labels, ..data.clone() }
}

/// The baselines and the pictures need all the rows at once anyway.
fn scored_rows(data: &Dataset, how: &Validate, monitor: &Monitor) -> ScoredRows {
    if how.scores_every_row || how.compares || monitor.keeps_replay {
        return ScoredRows::ALL;
    }
    ScoredRows::within_memory(data, (1 + how.rivals.len()) * how.repeats, 0)
}

fn against(name: &str, error: Error) -> Error {
    error.within(&format!("under `against` {name:?}"))
}

/// A cross-validation, with what its caller has taken from each fold's model and from each shuffle of the labels.
struct Validated<F, S> {
    validation: Validation,
    of_folds: Vec<F>,
    of_shuffles: Vec<S>,
}

impl Lvq {
    /// Estimates how these settings do on rows that they have not seen. The folds run in parallel.
    pub fn validate(&self, data: &Dataset, how: Validate, monitor: &mut Monitor) -> Result<Validation> {
        let (settings, data) = (self.with_table(data)?, &self.spelled_as_start(data));
        settings.check_validation(data, &how, monitor)?;
        let runner = FoldRunner::new(monitor, how.runs());
        Ok(settings.validated(data, &how, &runner, |_, _| Ok(()), |_, _| ())?.validation)
    }

    fn check_validation(&self, data: &Dataset, how: &Validate, monitor: &mut Monitor) -> Result<()> {
        require("repeats", Some(how.repeats), |repeats| (1..=100_000).contains(&repeats), "from 1 to 100000")?;
        require("permutations", Some(how.permutations), |count| count <= 1_000_000, "at most 1000000")?;
        // Every answer is kept in its fold, and is ranked there and among all the answers.
        let classifiers = 1 + how.rivals.len() + if how.compares { baselines::NAMES.len() } else { 0 };
        let scored = scored_rows(data, how, monitor);
        check_room_for_scores(3 * classifiers * how.repeats * scored.count(data), data.classes.len())?;
        scored.notice(data).into_iter().for_each(|notice| monitor.notice(notice));
        self.check_room(data, Threads::new(self.threads_or_default()).count().min(5).min(data.most_fits_at_once()))?;
        // A fit of no epochs on all rows finds the mistakes, and gives the notices, once and not in every fold.
        self.check_on(data, monitor)?;
        let baselines = baselines::NAMES.into_iter().filter(|_| how.compares).map(str::to_owned);
        let names: Vec<String> = how.rivals.iter().map(|(name, _)| name.clone()).chain(baselines).collect();
        if let Some(name) = first_repeat(&names) {
            return Err(Error::setting(format!("`against` has {name:?} twice")));
        }
        // What has been said of the table itself is not said again for each rival.
        let own_notices = if how.rivals.is_empty() { Vec::new() } else { self.notices_on(data)? };
        for (name, rival) in &how.rivals {
            let notices = rival.with_table(data).and_then(|rival| rival.notices_on(data));
            let is_new = |notice: &Notice| own_notices.iter().all(|own| own.to_string() != notice.to_string());
            for notice in notices.map_err(|error| against(name, error))?.into_iter().filter(is_new) {
                monitor.notice(Notice::OfRival { name: name.clone(), notice: notice.into() });
            }
        }
        Ok(())
    }

    fn notices_on(&self, data: &Dataset) -> Result<Vec<Notice>> {
        let mut notices = Vec::new();
        self.check_on(data, &mut Monitor::default().on_typed_notice(|notice| notices.push(notice.clone())))?;
        Ok(notices)
    }

    /// A model that prepares every feature as this fold's model does, also those that it has not selected.
    fn with_all_features<'m>(
        &self,
        model: &'m Model,
        data: &Dataset,
        split: &Split,
        stop: Option<&AtomicBool>,
    ) -> Result<Cow<'m, Model>> {
        Ok(match self.features_to_select() {
            Some(_) => Cow::Owned(self.as_chosen_for(model).for_start_only().threads(1).fit_fold(
                Lvq::fit_untuned,
                data,
                split,
                stop,
            )?),
            None => Cow::Borrowed(model),
        })
    }

    fn validated<F: Send, S>(
        &self,
        data: &Dataset,
        how: &Validate,
        runner: &FoldRunner,
        of_fold: impl Fn(&Split, &Model) -> Result<F> + Sync,
        of_shuffle: impl Fn(&Dataset, &[Fold]) -> S,
    ) -> Result<Validated<F, S>> {
        let (seed, stop, keeps_planes) = (self.seed_or_default(), runner.monitor.stop, runner.monitor.keeps_replay);
        let scored = scored_rows(data, how, runner.monitor);
        let keep = |split: &Split, model: Model| {
            let (mut fold, mut rivals) = (Fold::new(data, &scored.of(split), &model)?, Vec::new());
            fold.plane = (keeps_planes && split.repeat == 0).then(|| FoldPlane::of(data, split, &model)).transpose()?;
            if how.compares {
                let prepared_like = self.with_all_features(&model, data, split, stop)?;
                let answers = baselines::answers(self, data, split, &prepared_like, &fold.assessment, stop)?;
                rivals.extend(answers.map(|assessment| Fold::of_answers(data, split, assessment)));
            }
            Ok((fold, (rivals, of_fold(split, &model)?)))
        };
        let splits = how.scheme.splits(data, how.repeats, seed)?;
        let kept = runner.run(self, data, &splits, keep)?;
        let (folds, rest): (Vec<Fold>, Vec<_>) = kept.into_iter().unzip();
        let (mut rivals, of_folds): (Vec<Vec<Fold>>, Vec<F>) = rest.into_iter().unzip();
        let mut validation = Validation::new(data, how.clone(), folds, seed)?;
        for (name, rival) in &how.rivals {
            let theirs = runner.run(&*rival.with_table(data)?, data, &splits, |split, model| {
                Fold::new(data, &scored.of(split), &model)
            });
            let theirs = theirs.map_err(|error| against(name, error))?;
            validation.compared.push(Compared::new(name, data, &validation.folds, validation.accuracy.mean, &theirs)?);
        }
        for name in baselines::NAMES.into_iter().filter(|_| how.compares) {
            let theirs: Vec<Fold> = rivals.iter_mut().map(|of_fold| of_fold.remove(0)).collect();
            validation.compared.push(Compared::new(name, data, &validation.folds, validation.accuracy.mean, &theirs)?);
        }

        // The temperature changes no class, so the shuffles can do without its inner folds. Nor do they need every digit.
        let (quick, mut as_good, mut of_shuffles) =
            (self.for_comparing().temperature_from(TemperatureFrom::Training), 0, Vec::new());
        for round in 1..=how.permutations {
            let data = &shuffled(data, &mut Random::new(seed, Purpose::Shuffle, round));
            let splits = how.scheme.splits(data, how.repeats, seed)?;
            let folds = runner.run(&quick, data, &splits, |split, model| Fold::new(data, &scored.of(split), &model))?;
            let by_chance = result::pooled(data, &folds)?.balanced_accuracy;
            as_good += usize::from(by_chance >= validation.pooled.balanced_accuracy - 1e-12);
            of_shuffles.push(of_shuffle(data, &folds));
        }
        validation.p_value = (how.permutations > 0).then(|| (1 + as_good) as f64 / (1 + how.permutations) as f64);
        Ok(Validated { validation, of_folds, of_shuffles })
    }
}
