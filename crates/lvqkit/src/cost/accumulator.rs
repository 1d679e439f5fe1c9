//! Adds up the tasks' results in the order of the tasks, whichever thread finishes first.

use std::sync::Mutex;

use super::function::Score;
use crate::support::error::Result;
use crate::support::threads::locked;

/// It holds only the results that have come before their turn, so its memory does not grow with the number of tasks.
pub(super) struct Accumulator<S>(Mutex<State<S>>);

struct TaskResult<S> {
    task: usize,
    score: Result<Score>,
    sums: S,
}

struct State<S> {
    next_task: usize,
    score: Result<Score>,
    total: S,
    waiting: Vec<TaskResult<S>>,
    /// Emptied sums, whose memory the next tasks use again.
    spare: Vec<S>,
}

impl<S: Default> Accumulator<S> {
    pub fn new() -> Self {
        let score = Ok(Score::default());
        Self(Mutex::new(State { next_task: 0, score, total: S::default(), waiting: Vec::new(), spare: Vec::new() }))
    }

    /// Sums for a new task. A thread that has run far ahead of a stalled one first waits a while.
    pub fn empty_sums(&self, threads: usize) -> S {
        (0..1000).take_while(|_| locked(&self.0).waiting.len() >= threads).for_each(|_| std::thread::yield_now());
        locked(&self.0).spare.pop().unwrap_or_default()
    }

    /// `merge` must add the second sums to the first, and empty them.
    pub fn add(&self, task: usize, score: Result<Score>, sums: S, merge: impl Fn(&mut S, &mut S)) {
        let state = &mut *locked(&self.0);
        state.waiting.push(TaskResult { task, score, sums });
        while let Some(at) = state.waiting.iter().position(|result| result.task == state.next_task) {
            let TaskResult { score, mut sums, .. } = state.waiting.swap_remove(at);
            if state.next_task == 0 {
                std::mem::swap(&mut state.total, &mut sums);
            } else {
                merge(&mut state.total, &mut sums);
            }
            state.score = state.score.clone().and_then(|earlier| score.map(|score| earlier + score));
            state.spare.push(sums);
            state.next_task += 1;
        }
    }

    /// Returns the total score, or the error of the first task that had one. `use_total` gets the
    /// total sums, and must empty them.
    pub fn finish(&mut self, use_total: impl FnOnce(&mut S)) -> Result<Score> {
        let state = self.0.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        state.next_task = 0;
        let score = std::mem::replace(&mut state.score, Ok(Score::default()));
        if score.is_ok() {
            use_total(&mut state.total);
        } else {
            state.total = S::default();
            state.spare.clear();
        }
        score
    }
}
