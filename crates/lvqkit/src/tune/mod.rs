//! Choosing what the user left open, by inner cross-validation. It chooses the transform first, then
//! the size of the model, and then its cost.

mod candidates;
mod successive_halving;

use std::fmt::Display;

use crate::data::{Dataset, Rows};
use crate::fit::{Lvq, default_penalty};
use crate::loss::USUAL_STEEPNESS;
use crate::model::Model;
use crate::monitor::{Monitor, Notice};
use crate::support::error::{Error, Result};
use candidates::{Candidate, UsualCost, has_long_tails};
use successive_halving::SuccessiveHalving;

impl Lvq {
    /// Trains on rows with one label each.
    pub fn fit<'a>(&self, rows: impl Into<Rows<'a>>, labels: impl IntoIterator<Item = impl Display>) -> Result<Model> {
        self.fit_with(&Dataset::new(rows, labels)?, &mut Monitor::default())
    }

    /// Trains on a dataset, while a monitor watches and may stop it.
    pub fn fit_with(&self, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
        if !self.wants_tuning() {
            return self.fit_untuned(data, monitor);
        }
        // The final fit gives the notices, so this look for mistakes gives none.
        monitor.without_notices(|monitor| self.check_on(data, monitor))?;
        let Candidate { settings, tuning } = choose(self, data, monitor)?;
        monitor.notice(Notice::Tuned(tuning));
        let mut model = settings.fit_untuned(data, monitor)?;
        model.training.iter_mut().for_each(|training| tuning.add_to_record(training));
        model.tuning = Some(tuning);
        Ok(model)
    }
}

fn choose(given: &Lvq, data: &Dataset, monitor: &Monitor) -> Result<Candidate> {
    let (untuned, open) = (Candidate::untuned(given), given.open_choices());
    let simplest = untuned.sizes(open, data).remove(0);
    simplest.settings.check()?;
    let any_cost = UsualCost { steepness: 1.0, penalty: 1.0 };
    if simplest.costs(open, any_cost)[0].tuning == untuned.tuning {
        return Err(Error::setting("`tune` has no effect: nothing is left open")
            .with_help("it chooses `model`, `prototypes`, `steepness` and `penalty`; leave one of them out"));
    }
    let halving = SuccessiveHalving::new(given, data, monitor.stop)?;
    let best = |mut candidates: Vec<Candidate>| -> Result<Candidate> {
        Ok(candidates.swap_remove(halving.simplest_of_the_best(&candidates)?))
    };

    let mut base = untuned;
    if open.transform
        && has_long_tails(data)
        && halving.simplest_of_the_best(&[simplest.clone(), simplest.with_asinh()])? == 1
    {
        base = base.with_asinh();
    }
    let sized = best(base.sizes(open, data))?;

    // The defaults follow the table and the size of the model, and a fit of no epochs shows what they are.
    let start = sized.settings.without_selection().epochs(0).fit_untuned(data, &mut Monitor::default())?;
    let steepness = start.activation().map_or(USUAL_STEEPNESS, |(_, steepness)| steepness);
    best(sized.costs(open, UsualCost { steepness, penalty: default_penalty(&start.network) }))
}
