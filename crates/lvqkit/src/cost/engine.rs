//! Cuts the rows into tasks and blocks, runs a gradient method on them, and adds up the results.

use std::sync::Arc;

use lvqkit_kernel::TILE;

use super::accumulator::Accumulator;
use super::function::{CostFunction, Request, Score, check_stop};
use crate::network::{Network, Search};
use crate::prepare::{Gathered, LabelledBlock, Samples};
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::float::Float;
use crate::support::threads::Threads;

/// A way to turn blocks of rows into a gradient.
pub(super) trait Method<T>: Send + Sync + 'static {
    /// The memory of one thread.
    type Scratch: Default + Send;
    /// What one task has added up.
    type Sums: Default + Send;

    /// Does the work that depends on the parameters alone. The search has them in the working precision.
    fn prepare(&mut self, search: &Search<T>, parameters: &[f64]);

    fn block_rows(&self, search: &Search<T>) -> usize;

    /// Returns the block's weighted sums of cost and accuracy. An error's row is its place in the block.
    fn add_block(
        &self,
        search: &Search<T>,
        block: LabelledBlock<T>,
        request: Request,
        scratch: &mut Self::Scratch,
        sums: Option<&mut Self::Sums>,
    ) -> Result<Score>;

    /// Adds `part` to `total`, and empties it.
    fn merge(&self, total: &mut Self::Sums, part: &mut Self::Sums);

    /// Adds the sums to the gradient, and empties them.
    fn finish(&self, search: &Search<T>, sums: &mut Self::Sums, gradient: &mut [f64]);
}

pub(super) struct Engine<'rows, T, M: Method<T>> {
    method: M,
    search: Search<T>,
    samples: Arc<Samples<'rows, T>>,
    threads: Arc<Threads>,
    workers: Vec<(Gathered<T>, M::Scratch)>,
    accumulator: Accumulator<M::Sums>,
}

impl<'rows, T, M: Method<T>> Engine<'rows, T, M> {
    pub fn new(method: M, search: Search<T>, samples: Arc<Samples<'rows, T>>, threads: Arc<Threads>) -> Self {
        Self { method, search, samples, threads, workers: Vec::new(), accumulator: Accumulator::new() }
    }
}

/// How many tasks share the rows. It depends on the problem alone, so the order of every sum does
/// too. A task must be worth waking a thread for, and worth the adding of its own gradient.
fn task_count(network: &Network, rows: usize) -> usize {
    let sizes = network.sizes();
    let work = rows.saturating_mul(network.metric.row_work(sizes));
    let gradient_size = network.layout.feature_weights().len() + sizes.prototypes() * sizes.rank.max(16);
    1 << (work / 400_000).min(work / (400 * gradient_size)).min(rows / TILE).clamp(1, 64).ilog2()
}

impl<T: Float, M: Method<T>> CostFunction for Engine<'_, T, M> {
    fn evaluate(&mut self, parameters: &[f64], request: Request, mut gradient: Option<&mut [f64]>) -> Result<Score> {
        let Self { method, search, samples, threads, workers, accumulator } = self;
        let rows = request.rows.map_or(samples.len(), <[u32]>::len);
        search.set(parameters, rows >= 8 * samples.width, threads);
        method.prepare(search, parameters);

        let (tasks, block_rows) = (task_count(&search.network, rows), method.block_rows(search));
        let first_row = |task: usize| (task * rows.div_ceil(TILE) / tasks * TILE).min(rows);
        let wants_gradient = gradient.is_some();
        threads.for_each_with(workers, 0..tasks, |(gathered, scratch), task| {
            let (mut score, mut sums) = (Score::default(), accumulator.empty_sums(threads.count()));
            let part = first_row(task)..first_row(task + 1);
            let (mut places, mut homes) = (part.clone(), Vec::new());
            let outcome = samples.for_each_block(request.rows, part, block_rows, gathered, &mut |block| {
                check_stop(request.stop)?;
                if let Some(all) = request.homes {
                    let home_of = |at: usize| all[request.rows.map_or(at, |rows| rows[at] as usize)];
                    homes.clear();
                    homes.extend(places.by_ref().take(block.labels.len()).map(home_of));
                }
                let request = Request { homes: request.homes.and(Some(&homes)), ..request };
                score =
                    score + method.add_block(search, block, request, scratch, wants_gradient.then_some(&mut sums))?;
                Ok(())
            });
            accumulator.add(task, outcome.map(|()| score), sums, |total, part| method.merge(total, part));
        });
        let total = accumulator.finish(|sums| {
            if let Some(gradient) = gradient.as_deref_mut() {
                gradient.fill(0.0);
                method.finish(search, sums, gradient);
            }
        })?;

        samples.check_readable()?;

        // The weights average 1 over all rows, so the number of rows in a batch is its expected weight.
        let share = 1.0 / rows as f64;
        if let Some(gradient) = gradient {
            gradient.iter_mut().for_each(|entry| *entry *= share);
            if !gradient.iter().fold(true, |finite, entry| finite & entry.is_finite()) {
                let help = "check the formulas' domains, which `constrain` can keep to, or try `scale` zscore and `precision` f64";
                return Err(Error::new(ErrorKind::Diverged, "the gradient is not finite").with_help(help));
            }
        }
        Ok(Score { cost: total.cost / rows as f64, accuracy: total.accuracy / rows as f64 })
    }

    fn rows(&self) -> usize {
        self.samples.len()
    }
}
