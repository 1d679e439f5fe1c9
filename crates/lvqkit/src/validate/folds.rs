//! Making the splits, and fitting one model to each.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::cost::Request;
use crate::error::require;
use crate::random::{Purpose, Random};
use crate::threads::Threads;
use crate::{Dataset, Error, Lvq, Model, Monitor, Result, split};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scheme {
    Folds(usize),
    HoldOut(f64),
    LeaveOneOut,
}

pub(crate) struct Split {
    pub repeat: usize,
    pub fold: usize,
    /// In rising order.
    pub held_out: Vec<usize>,
}

impl Scheme {
    pub fn splits(self, data: &Dataset, repeats: usize, seed: u64) -> Result<Vec<Split>> {
        let units = split::units(data, &(0..data.labels.len()).collect::<Vec<_>>());
        let too_few = |setting: &str| {
            Error::setting(format!("there are only {} distinct rows or groups, too few for {setting}", units.len()))
        };
        let mut splits = Vec::new();
        for repeat in 0..repeats {
            let mut random = Random::new(seed, Purpose::Split, 1 + repeat);
            let parts = match self {
                Self::Folds(count) => {
                    require("folds", Some(count), |count| count >= 2, "2 or more")?;
                    if count > units.len() {
                        return Err(
                            too_few(&format!("`folds` {count}")).with_help("ask for fewer, or for `leave_one_out`")
                        );
                    }
                    split::deal(data, &units, &vec![1.0 / count as f64; count], &mut random)
                }
                Self::HoldOut(share) => {
                    require("holdout", Some(share), |share| share > 0.0 && share < 1.0, "between 0 and 1")?;
                    split::deal(data, &units, &[1.0 - share, share], &mut random).split_off(1)
                }
                Self::LeaveOneOut if repeats > 1 => {
                    return Err(Error::setting(
                        "`repeats` has no effect with `leave_one_out`, whose splits are always the same",
                    ));
                }
                Self::LeaveOneOut => units.clone(),
            };
            if parts.iter().any(|part| part.is_empty() || part.len() == data.labels.len()) {
                return Err(too_few("these splits").with_help("ask for fewer `folds`, or another `holdout`"));
            }
            splits.extend(parts.into_iter().enumerate().map(|(fold, held_out)| Split { repeat, fold, held_out }));
        }
        Ok(splits)
    }
}

impl Split {
    /// Fits to the other rows, on one thread and without notices.
    pub fn fit(&self, settings: &Lvq, data: &Dataset, stop: Option<&std::sync::atomic::AtomicBool>) -> Result<Model> {
        let rows: Vec<usize> = (0..data.labels.len()).filter(|row| self.held_out.binary_search(row).is_err()).collect();
        let mut monitor = stop.into_iter().fold(Monitor::default(), Monitor::stop_on);
        let model = settings
            .clone()
            .threads(1)
            .fit_with(&data.subset(&rows, None).dataset(), &mut monitor)
            .map_err(|error| error.map_row(|row| rows[row]))?;
        Request { stop, ..Request::default() }.check_stop().map(|()| model)
    }
}

/// What `keep` takes from each split's model. `counts` are the fits done before these, and all that there will be.
pub(super) fn run_folds<R: Send>(
    settings: &Lvq,
    data: &Dataset,
    splits: &[Split],
    monitor: &Monitor,
    (before, total): (usize, usize),
    keep: impl Fn(&Split, Model) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (stop, on_fold, done) = (monitor.stop, monitor.on_fold.as_deref(), AtomicUsize::new(before));
    let run = |at: usize| {
        let split = &splits[at];
        let model = split
            .fit(settings, data, stop)
            .map_err(|error| error.within(&format!("without the rows of fold {}", split.fold + 1)))?;
        on_fold.iter().for_each(|receive| receive(done.fetch_add(1, Ordering::Relaxed) + 1, total));
        keep(split, model)
    };
    Threads::new(settings.threads_or_default()).map(splits.len(), run).into_iter().collect()
}
