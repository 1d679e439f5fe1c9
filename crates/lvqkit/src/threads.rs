//! Threads of our own. Callers cut work into pieces that do not depend on the thread count, and
//! combine the results in a fixed order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// The helpers start on first use and end with this value, so none has to survive a `fork`.
#[derive(Debug)]
pub(crate) struct Threads {
    count: usize,
    helpers: OnceLock<Option<ThreadPool>>,
    /// On a busy machine a helper may get no core for milliseconds. After such a wait the caller works alone until this time.
    alone_until: Mutex<Instant>,
}

impl Threads {
    /// At most one thread for each core; 0 asks for all of them.
    pub fn new(count: usize) -> Self {
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self {
            count: if count == 0 { cores } else { count.min(cores.max(2)) },
            helpers: OnceLock::new(),
            alone_until: Mutex::new(Instant::now()),
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Works through the items, with one entry of `scratch` for each thread.
    pub fn for_each_with<S: Default + Send, I: Send>(
        &self,
        scratch: &mut Vec<S>,
        items: impl ExactSizeIterator<Item = I> + Send,
        work: impl Fn(&mut S, I) + Sync,
    ) {
        let used = self.count.min(items.len()).max(1);
        scratch.resize_with(scratch.len().max(used), S::default);
        let (own, others) = scratch[..used].split_at_mut(1);
        let start = || ThreadPoolBuilder::new().num_threads(self.count - 1).build().ok();
        let alone_until = || self.alone_until.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(helpers) =
            (used > 1 && Instant::now() >= *alone_until()).then(|| self.helpers.get_or_init(start).as_ref()).flatten()
        else {
            return items.for_each(|item| work(&mut own[0], item));
        };
        let (queue, busy) = (Mutex::new(items), AtomicUsize::new(others.len()));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = |scratch: &mut S| std::iter::from_fn(next).for_each(|item| work(scratch, item));
        let began = Instant::now();
        let worked = helpers.in_place_scope(|scope| {
            for scratch in others {
                scope.spawn(|_| {
                    drain(scratch);
                    busy.fetch_sub(1, Ordering::Release);
                });
            }
            drain(&mut own[0]);
            let worked = began.elapsed();
            // Going to sleep for the last few microseconds would cost more than a whole small epoch.
            (0..20_000).take_while(|_| busy.load(Ordering::Acquire) > 0).for_each(|_| std::hint::spin_loop());
            worked
        });
        let waited = began.elapsed() - worked;
        if waited > worked && (Duration::from_micros(500)..Duration::from_millis(50)).contains(&waited) {
            *alone_until() = Instant::now() + 8 * waited;
        }
    }

    pub fn for_each<I: Send>(&self, items: impl ExactSizeIterator<Item = I> + Send, work: impl Fn(I) + Sync) {
        self.for_each_with(&mut Vec::new(), items, |(), item| work(item));
    }

    /// `work(0)`, `work(1)`, … in order.
    pub fn map<R: Send>(&self, count: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
        let mut results: Vec<Option<R>> = (0..count).map(|_| None).collect();
        self.for_each(results.iter_mut().enumerate(), |(position, result)| *result = Some(work(position)));
        results.into_iter().flatten().collect()
    }
}
