//! Fitting one model to each split, side by side.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::data::Dataset;
use crate::data::folds::Split;
use crate::fit::Lvq;
use crate::model::Model;
use crate::monitor::Monitor;
use crate::support::error::Result;
use crate::support::threads::Threads;

pub(crate) struct FoldRunner<'a, 'm> {
    pub settings: &'a Lvq,
    pub monitor: &'a Monitor<'m>,
    /// The fits that came before these, for the monitor's count.
    pub fits_done: usize,
    /// All the fits that there will be.
    pub fits_in_all: usize,
}

impl FoldRunner<'_, '_> {
    /// Returns what `keep` takes from each split's model.
    pub fn run<R: Send>(
        &self,
        data: &Dataset,
        splits: &[Split],
        keep: impl Fn(&Split, Model) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let Self { settings, monitor, fits_done, fits_in_all } = *self;
        let (stop, on_fold, done) = (monitor.stop, monitor.on_fold.as_deref(), AtomicUsize::new(fits_done));
        let run_one = |at: usize| {
            let split = &splits[at];
            let model = settings
                .fit_fold(Lvq::fit_with, data, split, stop)
                .map_err(|error| error.within(&format!("without the rows of fold {}", split.fold + 1)))?;
            on_fold.iter().for_each(|receive| receive(done.fetch_add(1, Ordering::Relaxed) + 1, fits_in_all));
            keep(split, model)
        };
        Threads::new(settings.threads_or_default()).map(splits.len(), run_one).into_iter().collect()
    }
}
