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
    pub monitor: &'a Monitor<'m>,
    /// How often it will run, each time with as many splits. With the fits done so far, that makes the monitor's count.
    runs: usize,
    fits_done: AtomicUsize,
}

impl<'a, 'm> FoldRunner<'a, 'm> {
    pub fn new(monitor: &'a Monitor<'m>, runs: usize) -> Self {
        Self { monitor, runs, fits_done: AtomicUsize::new(0) }
    }

    /// Returns what `keep` takes from each split's model.
    pub fn run<R: Send>(
        &self,
        settings: &Lvq,
        data: &Dataset,
        splits: &[Split],
        keep: impl Fn(&Split, Model) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (stop, on_fold) = (self.monitor.stop, self.monitor.on_fold.as_deref());
        let (done, fits_in_all) = (&self.fits_done, self.runs * splits.len());
        let threads = Threads::new(Threads::new(settings.threads_or_default()).count().min(data.most_fits_at_once()));
        // The threads go to the folds, unless there is memory for only one of those at a time.
        let settings = if threads.count() > 1 { settings.clone().threads(1) } else { settings.clone() };
        let run_one = |at: usize| {
            let split = &splits[at];
            let model = settings
                .fit_fold(Lvq::fit_with, data, split, stop)
                .map_err(|error| error.within(&format!("without the rows of fold {}", split.fold + 1)))?;
            on_fold.iter().for_each(|receive| receive(done.fetch_add(1, Ordering::Relaxed) + 1, fits_in_all));
            keep(split, model)
        };
        let kept: Result<Vec<R>> = threads.map(splits.len(), run_one).into_iter().collect();
        data.rows.check_readable().and(kept)
    }
}
