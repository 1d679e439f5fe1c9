//! Watching a fit, and stopping it.

mod notice;

use std::sync::atomic::AtomicBool;

pub(crate) use notice::unknown_classes;
pub use notice::{Cell, Divergence, Notice};

/// Where a fit stands after an epoch; epoch 0 is the start.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The epochs done.
    pub epoch: usize,
    /// The most that there will be.
    pub epochs: usize,
    /// The cost on the training rows, without the penalty.
    pub cost: f64,
    /// The weighted share of them that get their own class.
    pub accuracy: f64,
}

type Listener<'a> = dyn FnMut(&Notice) + 'a;

/// Receives the progress and the notices of a fit, and can stop it.
#[derive(Default)]
#[must_use]
pub struct Monitor<'a> {
    on_progress: Option<Box<dyn FnMut(Progress) + 'a>>,
    on_notice: Option<Box<Listener<'a>>>,
    pub(crate) on_fold: Option<Box<dyn Fn(usize, usize) + Sync + 'a>>,
    pub(crate) stop: Option<&'a AtomicBool>,
    pub(crate) keeps_replay: bool,
}

impl<'a> Monitor<'a> {
    /// Calls this after each epoch, on the caller's thread.
    pub fn on_progress(mut self, receive: impl FnMut(Progress) + 'a) -> Self {
        self.on_progress = Some(Box::new(receive));
        self
    }

    /// Calls this with whatever the user should know, such as a class that got fewer prototypes than asked for.
    pub fn on_notice(self, mut receive: impl FnMut(&str) + 'a) -> Self {
        self.on_typed_notice(move |notice| receive(&notice.to_string()))
    }

    /// The same, for a caller that treats some kinds of notice differently.
    #[doc(hidden)]
    pub fn on_typed_notice(mut self, receive: impl FnMut(&Notice) + 'a) -> Self {
        self.on_notice = Some(Box::new(receive));
        self
    }

    /// Once the flag is set, the fit ends within a block of rows, and returns the best model so far.
    pub fn stop_on(mut self, flag: &'a AtomicBool) -> Self {
        self.stop = Some(flag);
        self
    }

    /// Calls this from any thread after each fit of a cross-validation, with the fits done and all that there will be.
    pub fn on_fold(mut self, receive: impl Fn(usize, usize) + Sync + 'a) -> Self {
        self.on_fold = Some(Box::new(receive));
        self
    }

    /// Makes the fitted model keep its parameters at about ten epochs, for the report to show.
    #[doc(hidden)]
    pub fn keep_replay(mut self, keeps: bool) -> Self {
        self.keeps_replay = keeps;
        self
    }

    pub(crate) fn without_notices<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let receiver = self.on_notice.take();
        let result = work(self);
        self.on_notice = receiver;
        result
    }

    /// Whether anybody listens, so that a search which serves only a notice is worth its time.
    pub(crate) fn takes_notices(&self) -> bool {
        self.on_notice.is_some()
    }

    pub(crate) fn progress(&mut self, progress: Progress) {
        self.on_progress.iter_mut().for_each(|receive| receive(progress));
    }

    pub(crate) fn notice(&mut self, notice: Notice) {
        self.on_notice.iter_mut().for_each(|receive| receive(&notice));
    }
}

impl std::fmt::Debug for Monitor<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Monitor").finish_non_exhaustive()
    }
}
