//! The cost and its gradient over many rows: parameters in, (cost, gradient) out.

mod contest;
mod derived;
mod ledger;
mod manual;
mod samples;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lvqkit_diff::Scheme;
use lvqkit_kernel::TILE;

use crate::float::Float;
use crate::network::Network;
use crate::search::Geometry;
use crate::threads::Threads;
use crate::{Error, ErrorKind, GradientMethod, Result};
use ledger::Ledger;
pub(crate) use samples::Samples;
use samples::{Gathered, LabelledBlock};

/// Weighted means over the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Score {
    pub cost: f64,
    pub accuracy: f64,
}

impl std::ops::Add for Score {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cost: self.cost + other.cost, accuracy: self.accuracy + other.accuracy }
    }
}

/// How the gradient is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    Manual,
    Reverse,
    Forward,
    Symbolic,
    Numeric(Scheme, Option<f64>),
    /// Central differences in wide floats.
    Reference,
}

impl Rule {
    pub fn quickest(network: &Network) -> Self {
        if network.has_manual_gradient() { Self::Manual } else { Self::Reverse }
    }

    pub fn grows_with_parameters(self) -> bool {
        !matches!(self, Self::Manual | Self::Reverse)
    }
}

impl From<GradientMethod> for Rule {
    fn from(method: GradientMethod) -> Self {
        match method {
            GradientMethod::Manual => Self::Manual,
            GradientMethod::Reverse => Self::Reverse,
            GradientMethod::Forward => Self::Forward,
            GradientMethod::Symbolic => Self::Symbolic,
            GradientMethod::Numeric => Self::Numeric(Scheme::Central, None),
        }
    }
}

/// What is asked of one evaluation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Request<'a> {
    /// Places in the samples, rising; else all of them.
    pub rows: Option<&'a [u32]>,
    /// The methods that take one parameter at a time may leave the other entries at 0.
    pub entries: Option<&'a [usize]>,
    pub stop: Option<&'a AtomicBool>,
}

impl Request<'_> {
    pub fn check_stop(&self) -> Result<()> {
        match self.stop {
            Some(stop) if stop.load(Ordering::Relaxed) => Err(Error::new(ErrorKind::Interrupted, "stopped on request")),
            _ => Ok(()),
        }
    }
}

pub(crate) trait CostFunction: Send {
    /// Leaves the gradient out if there is no room for it.
    fn evaluate(&mut self, parameters: &[f64], request: Request, gradient: Option<&mut [f64]>) -> Result<Score>;
    fn rows(&self) -> usize;
}

pub(crate) fn cost_function<T: Float>(
    network: &Network,
    samples: Arc<Samples<T>>,
    rule: Rule,
    threads: Arc<Threads>,
) -> Result<Box<dyn CostFunction>> {
    fn boxed<T: Float, M: Method<T>>(
        method: M,
        geometry: Geometry<T>,
        samples: Arc<Samples<T>>,
        threads: Arc<Threads>,
    ) -> Box<dyn CostFunction> {
        Box::new(Engine { method, geometry, samples, threads, workers: Vec::new(), ledger: Ledger::new() })
    }
    let geometry = Geometry::new(network)?;
    match rule {
        Rule::Manual if network.has_manual_gradient() => Ok(boxed(manual::Manual, geometry, samples, threads)),
        Rule::Manual => Err(Error::setting("a formula or named distance has no hand-written gradient")
            .with_help("use reverse, forward, symbolic or numeric")),
        _ => Ok(boxed(derived::Derived::new(network, rule, samples.has_gaps())?, geometry, samples, threads)),
    }
}

/// A way to turn blocks of rows into a gradient.
trait Method<T>: Send + Sync + 'static {
    /// Memory of one thread.
    type Scratch: Default + Send;
    /// What one task has added up.
    type Sums: Default + Send;

    fn prepare(&mut self, geometry: &Geometry<T>, parameters: &[f64]);
    fn block_rows(&self, network: &Network) -> usize;
    /// Returns the block's weighted sums. An error's row is its place in the block.
    fn add_block(
        &self,
        geometry: &Geometry<T>,
        block: LabelledBlock<T>,
        request: Request,
        scratch: &mut Self::Scratch,
        sums: Option<&mut Self::Sums>,
    ) -> Result<Score>;
    /// Adds `part` to `total`, and empties it.
    fn merge(&self, total: &mut Self::Sums, part: &mut Self::Sums);
    /// Adds the sums to the gradient, and empties them.
    fn finish(&self, geometry: &Geometry<T>, sums: &mut Self::Sums, gradient: &mut [f64]);
}

struct Engine<T, M: Method<T>> {
    method: M,
    geometry: Geometry<T>,
    samples: Arc<Samples<T>>,
    threads: Arc<Threads>,
    workers: Vec<(Gathered<T>, M::Scratch)>,
    ledger: Ledger<M::Sums>,
}

/// How many tasks share the rows. It depends on the problem alone, so the order of every sum does
/// too. A task must be worth waking a thread for, and worth the adding of its own gradient.
fn task_count(network: &Network, rows: usize) -> usize {
    let work = rows.saturating_mul(network.row_work());
    let sums = network.metric_range().len() + network.prototypes() * network.rank().max(16);
    1 << (work / 400_000).min(work / (400 * sums)).min(rows / TILE).clamp(1, 64).ilog2()
}

impl<T: Float, M: Method<T>> CostFunction for Engine<T, M> {
    fn evaluate(&mut self, parameters: &[f64], request: Request, mut gradient: Option<&mut [f64]>) -> Result<Score> {
        let rows = request.rows.map_or(self.samples.len(), <[u32]>::len);
        self.geometry.set(parameters, rows >= 8 * self.geometry.network.features, &self.threads);
        self.method.prepare(&self.geometry, parameters);

        let Self { method, geometry, samples, threads, workers, ledger } = self;
        let (count, block_rows, wants_gradient) =
            (task_count(&geometry.network, rows), method.block_rows(&geometry.network), gradient.is_some());

        let boundary = |task: usize| (task * rows.div_ceil(TILE) / count * TILE).min(rows);
        threads.for_each_with(workers, 0..count, |(gathered, scratch), task| {
            let (mut score, mut sums) = (Score::default(), ledger.blank(threads.count()));
            let outcome = samples.for_each_block(
                request.rows,
                boundary(task)..boundary(task + 1),
                block_rows,
                gathered,
                |block| {
                    request.check_stop()?;
                    score = score
                        + method.add_block(geometry, block, request, scratch, wants_gradient.then_some(&mut sums))?;
                    Ok(())
                },
            );
            ledger.enter(task, outcome.map(|()| score), sums, |total, part| method.merge(total, part));
        });
        let total = ledger.close(|sums| {
            if let Some(gradient) = gradient.as_deref_mut() {
                gradient.fill(0.0);
                method.finish(geometry, sums, gradient);
            }
        })?;

        // The weights average 1 over all rows, so a batch's count stands for its expected weight.
        let share = 1.0 / rows as f64;
        if let Some(gradient) = gradient {
            gradient.iter_mut().for_each(|entry| *entry *= share);
            if !gradient.iter().fold(true, |finite, entry| finite & entry.is_finite()) {
                let help = "check the formulas' domains, or try `scale` zscore and `precision` f64";
                return Err(Error::new(ErrorKind::Diverged, "the gradient is not finite").with_help(help));
            }
        }
        Ok(Score { cost: total.cost / rows as f64, accuracy: total.accuracy / rows as f64 })
    }

    fn rows(&self) -> usize {
        self.samples.len()
    }
}
