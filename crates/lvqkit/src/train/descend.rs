//! From the start to the trained parameters: sets up the problem and its optimizer.

use std::sync::Arc;

use super::chart::Chart;
use super::epochs::{self, Limits, Run};
use super::kohonen::Kohonen;
use super::objective::Problem;
use super::optimizer::{Layout, Stepper, stepper};
use super::plan::Pace;
use super::{Plan, Table, forecast};
use crate::cost::{CostFunction, Rule, cost_function};
use crate::float::{Float, add_scaled, narrow, product, transposed};
use crate::network::{Metric, Network};
use crate::random::{Purpose, Random};
use crate::threads::Threads;
use crate::{Monitor, Optimizer, Result};

/// The run, whose position is the trained parameters. With a basis, the matrices stay inside its span.
pub(super) fn descend<T: Float>(
    (plan, pace): (&Plan, Pace),
    table: &Table<T>,
    (network, start): (&Network, &[f64]),
    basis: Option<&[f64]>,
    threads: &Arc<Threads>,
    monitor: &mut Monitor,
) -> Result<Run> {
    // Gaps and disturbances refer to the features' own axes. Without them the whole problem can move
    // into the basis, which for far more features than rows is far smaller. It takes a copy of the rows.
    let pays = |basis: &&[f64]| {
        let dimension = basis.len() / network.features;
        table.samples.len() * dimension <= 1 << 21 || 4 * dimension <= network.features
    };
    let Some(basis) = basis.filter(pays).filter(|_| !table.has_gaps() && plan.disturbance.is_none()) else {
        return optimise((plan, pace), table, (network, start), basis, threads, monitor);
    };
    let (n, end) = (network.features, network.metric_range().end);
    let turned = transposed(basis, [basis.len() / n, n]);
    let small = Network { features: basis.len() / n, ..network.clone() };
    let small_start = [&product(&start[..end], n, &turned), &start[end..]].concat();
    let mut run =
        optimise((plan, pace), &table.times(&narrow(&turned)), (&small, &small_start), None, threads, monitor)?;

    let (prototypes, small_end) = (small.prototype_range(), small.metric_range().end);
    for position in run.positions() {
        add_scaled(&mut position[prototypes.clone()], -1.0, &small_start[prototypes.clone()]);
        let mut trained = product(&position[..small_end], small.features, basis);
        add_scaled(&mut trained[network.prototype_range()], 1.0, &start[network.prototype_range()]);
        trained.extend(&position[small_end..]);
        *position = trained;
    }
    Ok(run)
}

fn optimise<T: Float>(
    (plan, pace): (&Plan, Pace),
    table: &Table<T>,
    (network, start): (&Network, &[f64]),
    basis: Option<&[f64]>,
    threads: &Arc<Threads>,
    monitor: &mut Monitor,
) -> Result<Run> {
    let quickest = Rule::quickest(network);
    let rule = plan.given.gradient.map_or(quickest, Rule::from);
    let mut training = cost_function(network, table.samples.clone(), rule, threads.clone())?;
    if let (Some(method), Some(optimizer)) =
        (plan.given.gradient.filter(|_| rule.grows_with_parameters()), plan.optimizer)
    {
        let gradients =
            pace.epochs as f64 * if matches!(optimizer, Optimizer::Waypoint | Optimizer::Vsgd) { 2.0 } else { 1.0 };
        let seconds = gradients * forecast::seconds_per_pass(training.as_mut(), rule, start, pace.batch)?;
        forecast::announce(method, start.len(), seconds, monitor)?;
    }

    let held_out =
        table.held_out.clone().map(|rows| cost_function(network, rows, quickest, threads.clone())).transpose()?;
    let stop = monitor.stop;
    let kohonen = || Box::new(Kohonen::new(plan, network, table.samples.clone(), pace, stop)) as Box<dyn Stepper>;
    let (costs, own_rule) = ((training, held_out), plan.optimizer.is_none().then(kohonen));
    Descent { plan, pace, network, basis, spread: table.spread, reach: table.reach, threads }
        .run(start, costs, own_rule, monitor)
}

/// What a descent needs to know, wherever its rows lie.
pub(super) struct Descent<'a> {
    pub plan: &'a Plan<'a>,
    pub pace: Pace,
    pub network: &'a Network,
    pub basis: Option<&'a [f64]>,
    /// As in [`Table`].
    pub spread: f64,
    pub reach: f64,
    pub threads: &'a Threads,
}

impl Descent<'_> {
    /// `costs` are those of the training rows and of the held-out ones. `own_rule` takes the optimizer's place.
    pub fn run(
        self,
        start: &[f64],
        costs: (Box<dyn CostFunction>, Option<Box<dyn CostFunction>>),
        own_rule: Option<Box<dyn Stepper + '_>>,
        monitor: &mut Monitor,
    ) -> Result<Run> {
        let Self { plan, pace, network, basis, spread, reach, threads } = self;
        // Plain descent and Kohonen's rules work in the model's own numbers. The others get prototypes in
        // units of the rows' spread, so that their defaults suit unscaled features too.
        let optimizer = plan.optimizer.unwrap_or(Optimizer::Sgd);
        let unit = if optimizer == Optimizer::Sgd { 1.0 } else { spread.log2().round().exp2() };
        let chart = Chart::new(network, basis, unit);
        let position = chart.free(start);

        let farthest = start[network.prototype_range()].iter().fold(reach, |farthest, value| farthest.max(value.abs()));
        let freedom = if let Metric::Layer { .. } = network.metric { 1e4 } else { 50.0 };
        let limits = Limits {
            epochs: pace.epochs,
            patience: plan.given.patience.unwrap_or(20),
            keeps_best: optimizer == Optimizer::Waypoint,
            reach: plan.has_rate().then_some(freedom * farthest / unit),
            // Kohonen's rules descend no cost, and can run away at any rate where the classes overlap.
            forgives: plan.optimizer.is_none() && plan.given.learning_rate.is_none(),
        };
        let layout =
            Layout { size: position.len(), prototypes: network.prototype_range().end, metrics: network.metrics };
        let (momentum, random) = (plan.given.momentum.unwrap_or(0.0), Random::new(plan.seed, Purpose::Order, 0));
        let mut stepper = own_rule.unwrap_or_else(|| stepper(optimizer, pace, momentum, &layout, random));
        let mut problem = Problem::new((plan, pace.penalty), network, chart, costs, threads, monitor.stop);
        let mut run = epochs::run(&mut problem, stepper.as_mut(), position, &limits, monitor)?;
        run.positions().for_each(|position| problem.chart.store(&std::mem::take(position), position));
        Ok(run)
    }
}
