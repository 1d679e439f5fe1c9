//! Correcting a model's temperature by what its inner folds have shown.
//!
//! Each model of a fold has its own scale of distances, so their temperatures cannot be shared. What carries over is
//! how much too sure each was with the temperature from its own training rows.

use super::confidence::EVEN;
use crate::data::Dataset;
use crate::fit::{FEWEST_HELD_OUT, Lvq, TemperatureFrom};
use crate::model::{Model, Stop, Training};
use crate::monitor::{Monitor, Notice};
use crate::parameters::Parametrisation;
use crate::support::error::{ErrorKind, Result};

/// With this many rows for each number that moves a border, a model does on new rows as on its training rows.
const AMPLE_ROWS_PER_NUMBER: usize = 50;
/// With fewer rows than this, it goes without saying that none can be spared.
const FEWEST_ROWS_FOR_NOTICE: usize = 20;
/// The record keeps the factor on the temperature under this name.
const FACTOR: &str = "temperature_factor";

/// How many of the model's numbers move its borders. One shared matrix gives them no more freedom than the prototypes have.
fn deciding_numbers(model: &Model) -> usize {
    let layout = &model.network.layout;
    let has_matrix = layout.blocks().iter().any(|block| block.parametrisation == Parametrisation::UnitMatrix);
    if has_matrix && layout.sizes.metrics == 1 { layout.prototype_range().len() } else { layout.size() }
}

fn apply(model: &mut Model, power: f64) {
    model.raise_probabilities(power);
    if let Some(Training { settings, .. }) = &mut model.training {
        settings.insert("temperature_from".to_owned(), TemperatureFrom::Unseen.to_string());
        settings.insert(FACTOR.to_owned(), format!("{:.3}", 1.0 / power));
    }
}

/// The power that the model's probabilities have been raised to, if its record says so.
fn recorded_power(model: &Model) -> Option<f64> {
    let factor: f64 = model.training()?.settings.get(FACTOR)?.parse().ok()?;
    (factor.is_normal() && factor > 0.0).then(|| 1.0 / factor)
}

/// Whether training has left the model as it started, with that start's temperature.
fn has_kept_start(given: &Lvq, model: &Model) -> bool {
    let is_untrained = model.training().is_some_and(|training| training.kept_epoch == 0);
    is_untrained && given.starting_model().is_some_and(|earlier| earlier.network == model.network)
}

/// Gives the model of a fold the correction that the model of all the rows has got. A threshold on the probabilities of the one
/// then holds for the other, which it would not if each had found a correction of its own.
pub(crate) fn correct_temperature_like(given: &Lvq, of_fold: &mut Model, of_all_rows: &Model) {
    if let Some(power) = recorded_power(of_all_rows).filter(|_| !has_kept_start(given, of_fold)) {
        of_fold.raise_probabilities(power);
    }
}

/// `data` is the table, if it is in memory. `find_power` gives the power that the probabilities of this model are to be
/// raised to, and `is_known` says that it takes no time.
pub(super) fn correct_temperature(
    given: &Lvq,
    model: &mut Model,
    data: Option<&Dataset>,
    is_known: bool,
    find_power: impl FnOnce() -> Result<f64>,
    monitor: &mut Monitor,
) {
    let Some(training) = model.training().filter(|_| given.wants_unseen_temperature()) else { return };
    let (rows, earlier) = (training.rows, given.starting_model());
    if has_kept_start(given, model) {
        // The model has kept its start's temperature, and so keeps what the record says of that.
        let of_start = earlier.and_then(Model::training).into_iter().flat_map(|training| &training.settings);
        let kept = of_start
            .filter(|(name, _)| name.starts_with("temperature_"))
            .map(|(name, value)| (name.clone(), value.clone()));
        model.training.iter_mut().for_each(|training| training.settings.extend(kept.clone()));
        return;
    }
    let held_out = data.filter(|_| training.validation_accuracy.is_some()).map_or(0, |data| data.labels.len() - rows);
    // Rows of one group are alike, so no number of them is known to be ample.
    let has_groups = data.is_some_and(|data| data.groups.is_some());
    let are_ample = !has_groups && !is_known && rows >= AMPLE_ROWS_PER_NUMBER * deciding_numbers(model);
    if training.stop == Stop::Interrupted || are_ample {
        return;
    }
    if held_out >= FEWEST_HELD_OUT && !model.kind().has_priors() {
        // The fit has taken its temperature from these rows already.
        apply(model, 1.0);
        return;
    }
    // No fold can hide the rows that the starting model was trained on, so the folds may find too high a power. That
    // model's own may be too high as well, if the labels or the kind of model have changed. The lower one counts.
    let has_seen_rows = |earlier: &&Model| data.is_some_and(|data| earlier.share_trained_on(data.rows) > 0.5);
    let inherited = earlier.filter(has_seen_rows).map(recorded_power);
    if inherited == Some(None) {
        monitor.notice(Notice::TemperatureFromTrainingRows { cause: "the starting model has seen them".to_owned() });
    }
    let inherited = inherited.flatten();
    match find_power().or_else(|error| inherited.ok_or(error)) {
        Ok(power) => {
            let power = inherited.map_or(power, |inherited| inherited.min(power));
            if power <= EVEN {
                monitor.notice(Notice::NoBetterThanLuck);
            }
            apply(model, power);
        }
        Err(error) if rows >= FEWEST_ROWS_FOR_NOTICE || error.kind() == ErrorKind::Interrupted => {
            let cause = format!("no inner fold could be fitted: {}", error.message());
            monitor.notice(Notice::TemperatureFromTrainingRows { cause });
        }
        Err(_) => {}
    }
}
