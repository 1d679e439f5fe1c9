//! Threads of our own. Callers cut work into pieces that do not depend on the thread count, and
//! combine the results in a fixed order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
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

/// A panic on another thread reaches the caller anyway, so a poisoned lock needs no error of its own.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
        let Some(helpers) = self.helpers_for(used) else {
            return items.for_each(|item| work(&mut scratch[0], item));
        };
        // Each thread keeps the same entry from call to call, so that the entry stays in that core's cache.
        let entries: Vec<Mutex<&mut S>> = scratch[..used].iter_mut().map(Mutex::new).collect();
        let queue = Mutex::new(items);
        self.run_together(helpers, used, &|thread| {
            let mut entry = locked(&entries[thread]);
            std::iter::from_fn(|| locked(&queue).next()).for_each(|item| work(&mut entry, item));
        });
    }

    /// The pool, unless the caller should work alone.
    fn helpers_for(&self, used: usize) -> Option<&ThreadPool> {
        if used == 1 || Instant::now() < *locked(&self.alone_until) {
            return None;
        }
        self.helpers.get_or_init(|| ThreadPoolBuilder::new().num_threads(self.count - 1).build().ok()).as_ref()
    }

    /// Runs `work(0)` here and the others on helpers. It is not generic, so that it is compiled only once.
    fn run_together(&self, helpers: &ThreadPool, used: usize, work: &(dyn Fn(usize) + Sync)) {
        let busy = &AtomicUsize::new(used - 1);
        let began = Instant::now();
        let worked = helpers.in_place_scope(|scope| {
            for thread in 1..used {
                scope.spawn(move |_| {
                    work(thread);
                    busy.fetch_sub(1, Ordering::Release);
                });
            }
            work(0);
            let worked = began.elapsed();
            // Going to sleep for the last few microseconds would cost more than a whole small epoch.
            (0..20_000).take_while(|_| busy.load(Ordering::Acquire) > 0).for_each(|_| std::hint::spin_loop());
            worked
        });
        let waited = began.elapsed() - worked;
        if waited > worked && (Duration::from_micros(500)..Duration::from_millis(50)).contains(&waited) {
            *locked(&self.alone_until) = Instant::now() + 8 * waited;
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
