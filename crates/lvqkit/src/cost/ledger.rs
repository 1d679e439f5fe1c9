//! Adds up the tasks' results in their order, whichever thread finishes first.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Score;
use crate::Result;

/// Only results that are ahead of their turn are held, so memory does not grow with the number of tasks.
pub(super) struct Ledger<S>(Mutex<Books<S>>);

struct Books<S> {
    next: usize,
    score: Result<Score>,
    total: S,
    early: Vec<(usize, Result<Score>, S)>,
    spare: Vec<S>,
}

impl<S: Default> Ledger<S> {
    pub fn new() -> Self {
        Self(Mutex::new(Books {
            next: 0,
            score: Ok(Score::default()),
            total: S::default(),
            early: Vec::new(),
            spare: Vec::new(),
        }))
    }

    fn books(&self) -> MutexGuard<'_, Books<S>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Empty sums for a task. A thread that has run far ahead of a stalled one waits a while first.
    pub fn blank(&self, threads: usize) -> S {
        (0..1000).take_while(|_| self.books().early.len() >= threads).for_each(|_| std::thread::yield_now());
        self.books().spare.pop().unwrap_or_default()
    }

    /// `merge` adds the second sums to the first, and empties them.
    pub fn enter(&self, task: usize, score: Result<Score>, sums: S, merge: impl Fn(&mut S, &mut S)) {
        let books = &mut *self.books();
        books.early.push((task, score, sums));
        while let Some(at) = books.early.iter().position(|entry| entry.0 == books.next) {
            let (_, score, mut sums) = books.early.swap_remove(at);
            if books.next == 0 {
                std::mem::swap(&mut books.total, &mut sums);
            } else {
                merge(&mut books.total, &mut sums);
            }
            books.score = books.score.clone().and_then(|earlier| score.map(|score| earlier + score));
            books.spare.push(sums);
            books.next += 1;
        }
    }

    /// The total score, or the first task's error. `finish` gets the total sums, and must empty them.
    pub fn close(&mut self, finish: impl FnOnce(&mut S)) -> Result<Score> {
        let books = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        books.next = 0;
        let score = std::mem::replace(&mut books.score, Ok(Score::default()));
        if score.is_ok() {
            finish(&mut books.total)
        } else {
            (books.total, books.spare) = Default::default()
        }
        score
    }
}
