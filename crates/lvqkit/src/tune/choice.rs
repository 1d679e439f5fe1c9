//! Whether a fit has anything to choose, and what it chooses among.

use super::candidates::{Candidate, UsualCost};
use super::inner_folds::InnerFolds;
use super::race::Race;
use super::search::Search;
use super::table_traits::has_large_baselines;
use crate::data::Dataset;
use crate::fit::{Lvq, OpenChoices};
use crate::model::Preset;
use crate::monitor::Monitor;
use crate::support::error::{Error, ErrorKind, Result};

/// What `rmlvq` chooses among by itself. Tuning tries every preset.
const USUAL_PRESETS: [Preset; 5] =
    [Preset::Simple, Preset::Spectral, Preset::Warped, Preset::Clustered, Preset::Neighbours];

pub(super) struct Choice {
    pub candidate: Candidate,
    /// What its probabilities are to be raised to, if it has been through the inner folds.
    pub power: Option<f64>,
}

/// `folds_of` makes the inner folds from one in so many of the table's `rows`. Unless the settings ask for tuning, `data` may
/// be a small sample of that table.
pub(super) fn choose(
    given: &Lvq,
    data: &Dataset,
    rows: usize,
    folds_of: &dyn Fn(usize) -> Result<InnerFolds>,
    monitor: &mut Monitor,
) -> Result<Choice> {
    given.check()?;
    let (untuned, open, stop) = (Candidate::untuned(given), given.open_choices(), monitor.stop);
    let new_race = |row_step: usize| folds_of(row_step).map(|folds| Race::new(given, folds, stop));
    if given.wants_tuning() {
        // The final fit gives the notices, so this look for mistakes gives none.
        monitor.without_notices(|monitor| given.check_on(data, monitor))?;
        check_open(&untuned, open, data)?;
        let mut search =
            Search { data, open, race: new_race(InnerFolds::row_step_for_choice(rows)).map_err(in_inner_folds)? };
        let candidate = search.best(&untuned).map_err(in_inner_folds)?;
        return Ok(Choice { power: Some(search.race.power(&candidate)?), candidate });
    }

    let raced = if given.kind().has_priors() && open.preset {
        let presets = untuned.presets(open, &USUAL_PRESETS);
        let race = new_race(InnerFolds::row_step_for_choice(rows));
        race.and_then(|mut race| Ok((presets[race.simplest_of_the_best(&presets)?].clone(), race))).ok()
    } else if open.flattening && has_large_baselines(data) {
        let both = [untuned.clone(), untuned.with_flattening()];
        let race = new_race(InnerFolds::row_step_for_temperature(rows));
        race.and_then(|mut race| Ok((both[race.quick_best(&both)?].clone(), race))).ok()
    } else {
        None
    };
    // Nobody has asked for a choice here. If none can be made, the plain fit goes ahead, and says what is wrong if anything is.
    Ok(match raced {
        Some((candidate, mut race)) => Choice { power: race.power(&candidate).ok(), candidate },
        None => Choice { candidate: untuned, power: None },
    })
}

/// The whole table has been checked, so a fault in the rows is one of a part of them, and must not read as the table's.
fn in_inner_folds(error: Error) -> Error {
    if error.kind() != ErrorKind::Data {
        return error;
    }
    error
        .within("the table is too small for `tune`, which trains on parts of it; in such a part")
        .with_help("give more rows or groups of each class, or leave out `tune`")
}

fn check_open(untuned: &Candidate, open: OpenChoices, data: &Dataset) -> Result<()> {
    let (is_any_open, choices) = if untuned.settings.kind().has_priors() {
        (
            open.preset,
            "for rmlvq it chooses `preset`, unless the fit starts from a model; leave out one of them, or `tune`",
        )
    } else {
        let simplest = untuned.sizes(open, data).remove(0);
        simplest.settings.check()?;
        let any_cost = UsualCost { steepness: 1.0, penalty: 1.0 };
        let is_any_open = simplest.costs(open, any_cost)[0].tuning != untuned.tuning;
        (is_any_open, "it chooses `model`, `prototypes`, `steepness` and `penalty`; leave one of them out")
    };
    if is_any_open {
        Ok(())
    } else {
        Err(Error::setting("`tune` has no effect: nothing is left open").with_help(choices))
    }
}
