//! Training: the way from the start of a fit to its final parameters.

mod epochs;
mod exchanges;
mod flattened;
mod focus;
mod kohonen;
mod objective;
mod optimizer;
mod parametrisation;
mod penalty;
mod reduction;
mod warm_up;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use optimizer::minimise;

pub(super) use epochs::Run;
pub(crate) use flattened::flattening_of;

use super::constraints::ranges_of_rows;
use super::coordinates::Coordinates;
use super::device::{Device, OnDevice};
use super::init::Start;
use super::plan::{DescentPlan, Learner, Optimizer, Plan, ScheduledConstant};
use super::shards::{PreparedShards, needs_rows_in_memory};
use super::summary::Summary;
use crate::cost::CostFunction;
use crate::cost::forecast::{Forecast, seconds_per_pass};
use crate::monitor::{Monitor, Notice};
use crate::network::{Network, Penalty};
use crate::parameters::Rule;
use crate::prepare::{Ranges, with_samples};
use crate::support::error::Result;
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;
use epochs::Limits;
use exchanges::Exchanges;
use flattened::Flattened;
use kohonen::Kohonen;
use objective::{TrainingCost, TrainingObjective};
use optimizer::{Stepper, stepper};
use parametrisation::FreeParameters;
use reduction::{Reduction, basis_for_matrices};

/// Prototypes that are this many times as far out as any row have run away.
const FARTHEST_IN_RADII: f64 = 50.0;

pub(super) fn descend(
    plan: &Plan,
    summary: &Summary,
    start: &Start,
    shards: &PreparedShards,
    threads: &Arc<Threads>,
    monitor: &mut Monitor,
) -> Result<Run> {
    let (schedules, ranges) = (&plan.schedules, ranges_of_rows(plan, summary));
    let descent = Descent {
        plan: &plan.descent,
        schedules,
        ranges,
        warms_up: warm_up::pays(plan, summary, start),
        device: plan.device,
        seed: plan.seed,
        summary,
        threads,
    };
    let mut run = if plan.descent.flattens {
        let flattened = Flattened::new(start, &summary.sample, shards)?;
        let mut run = descent.in_subspace(&flattened.start, &flattened.shards, monitor)?;
        run.all_parameters().for_each(|parameters| flattened.restore(parameters));
        run
    } else {
        descent.in_subspace(start, shards, monitor)?
    };
    let (network, kept) = (&start.network, &run.kept.parameters);
    let is_far = |entry: &f64| entry.abs() > FARTHEST_IN_RADII * summary.radius();
    let may_lack_minimum = network.loss.whole_formula().is_some() || network.penalty().is_some();
    if may_lack_minimum && !network.has_layer() && kept[network.layout.prototype_range()].iter().any(is_far) {
        monitor.notice(Notice::PrototypesFarOut);
    }
    if run.is_focused_by(&plan.descent) {
        focus::focus(&start.network.layout, &mut run.kept.parameters)?;
    }
    Ok(run)
}

struct Descent<'a> {
    plan: &'a DescentPlan,
    schedules: &'a [ScheduledConstant],
    /// What `w=range` keeps the prototypes in.
    ranges: Ranges,
    warms_up: bool,
    device: Option<&'a dyn Device>,
    seed: u64,
    summary: &'a Summary<'a>,
    threads: &'a Arc<Threads>,
}

impl Descent<'_> {
    fn in_subspace(&self, start: &Start, shards: &PreparedShards, monitor: &mut Monitor) -> Result<Run> {
        let basis = basis_for_matrices(self.summary, start);
        match basis.and_then(|basis| Reduction::if_it_pays(basis, self.plan, start, shards)).transpose()? {
            Some(reduction) => {
                let mut run = self.run(&reduction.start, None, &reduction.shards, monitor)?;
                run.all_parameters().for_each(|parameters| *parameters = reduction.restore(parameters));
                Ok(run)
            }
            None => self.run(start, basis, shards, monitor),
        }
    }

    /// With a basis, the rows of the matrices stay inside its span.
    fn run(&self, start: &Start, basis: Option<&[f64]>, shards: &PreparedShards, monitor: &mut Monitor) -> Result<Run> {
        let (plan, network) = (self.plan, &start.network);
        let rows_for_device = self.device.filter(|_| plan.steps.epochs > 0).zip(shards.in_memory());
        let on_device = rows_for_device.map(|(device, shard)| OnDevice::new(device, &shard.training, &start.homes));
        let on_device = on_device.transpose()?;
        let cost_in_epoch = |epoch| {
            let network = self.network_in_epoch(network, epoch);
            let of_rows = match &on_device {
                Some(on_device) => on_device.cost(&network)?,
                None => shards.training_cost(&network, plan.gradient, self.summary.rows, start.home_rule.as_ref())?,
            };
            Ok(TrainingCost { of_rows, penalty: Penalty::of(&network)? })
        };
        let normalised = FreeParameters::new(
            &network.layout,
            basis,
            self.prototype_unit(),
            &self.ranges,
            plan.penalty,
            self.threads,
        );
        let (free, mut position): (&dyn Coordinates, _) = match &start.prior {
            Some(prior) => (prior, prior.first_position()),
            None => (&normalised, normalised.position_of(&start.parameters)),
        };
        let mut training = cost_in_epoch(0)?;
        if plan.gradient.is_slow() {
            monitor.notice(Notice::SlowGradient(self.forecast(training.of_rows.as_mut(), &start.parameters)?));
        }
        let mut stepper = self.stepper(network, free, shards, monitor)?;
        if network.prototype_rule() == Some(Rule::Rows) {
            stepper = Box::new(Exchanges::new(stepper, network, &self.summary.sample, self.seed));
        }
        let mut objective = TrainingObjective {
            layout: &network.layout,
            free,
            training,
            cost_in_epoch: (!self.schedules.is_empty()).then_some(&cost_in_epoch),
            held_out: shards.held_out_cost(network)?,
            homes: (!start.homes.is_empty()).then_some(&start.homes),
            // It takes the last stream of random numbers, which no draw of an ensemble ever reaches.
            disturbance: plan
                .disturbance
                .map(|kind| (kind, Random::new(self.seed, Purpose::Disturbance, usize::MAX >> 8))),
            stop: monitor.stop,
            buffers: Default::default(),
        };
        let sample = self.warms_up.then(|| warm_up::cost_on_sample(network, self.summary, shards, self.threads));
        let sample = sample.transpose()?.flatten();
        let was_warmed_up = sample.is_some();
        if let Some(sample) = sample {
            warm_up::descend_on(sample, &mut objective, stepper.as_mut(), &mut position);
        }
        let mut run = epochs::run(&mut objective, stepper.as_mut(), position, &self.limits(start), monitor)?;
        run.was_warmed_up = was_warmed_up;
        run.all_parameters().for_each(|position| free.write_parameters(&std::mem::take(position), position));
        Ok(run)
    }

    /// The network with each scheduled constant at its value for this epoch.
    fn network_in_epoch<'n>(&self, network: &'n Network, epoch: usize) -> Cow<'n, Network> {
        let mut network = Cow::Borrowed(network);
        for schedule in self.schedules {
            let mut constants = network.to_mut().layout.constants.iter_mut();
            let constant = constants.find(|constant| constant.name == schedule.name).expect("it has been declared");
            constant.values.fill(schedule.at(epoch, self.plan.steps.epochs));
        }
        network
    }

    fn forecast(&self, training: &mut dyn CostFunction, start: &[f64]) -> Result<Forecast> {
        let DescentPlan { learner, steps, gradient, .. } = *self.plan;
        let passes_per_epoch = match learner.optimizer() {
            Some(Optimizer::Waypoint | Optimizer::Vsgd) => 2.0,
            Some(Optimizer::Lbfgs | Optimizer::Sgd | Optimizer::Adam | Optimizer::Adadelta) | None => 1.0,
        };
        let seconds = seconds_per_pass(training, gradient, start, steps.batch_rows)?;
        Forecast::new(gradient, start.len(), steps.epochs as f64 * passes_per_epoch * seconds)
    }

    /// Plain descent and Kohonen's rules work in the model's own numbers. The others count the prototypes
    /// in units of the rows' spread, so that their defaults suit unscaled features too. The unit is a
    /// power of two, so that converting changes no bit.
    fn prototype_unit(&self) -> f64 {
        let keeps_own_units = self.plan.learner.optimizer().is_none_or(|optimizer| optimizer == Optimizer::Sgd);
        if keeps_own_units { 1.0 } else { self.summary.typical_spread().log2().round().exp2() }
    }

    fn stepper<'s, 'm: 's>(
        &self,
        network: &'s Network,
        free: &dyn Coordinates,
        shards: &PreparedShards<'s>,
        monitor: &Monitor<'m>,
    ) -> Result<Box<dyn Stepper + 's>> {
        let (steps, random) = (self.plan.steps, Random::new(self.seed, Purpose::Order, 0));
        Ok(match self.plan.learner {
            Learner::Gradient { optimizer, momentum } => stepper(optimizer, steps, momentum, free.vector(), random),
            Learner::Kohonen(rule) => {
                let shard = shards.in_memory().ok_or_else(needs_rows_in_memory)?;
                with_samples!(&shard.training, samples => {
                    Box::new(Kohonen::new(rule, steps, network.sizes(), samples.clone(), random, monitor.stop))
                })
            }
        })
    }

    fn limits(&self, start: &Start) -> Limits {
        let (plan, network) = (self.plan, &start.network);
        let prototypes = &start.parameters[network.layout.prototype_range()];
        let farthest = prototypes.iter().fold(self.summary.radius(), |farthest, value| farthest.max(value.abs()));
        // A layer is not normalised, so its outputs, and the prototypes with them, may rightly grow far more.
        let allowance = if network.has_layer() { 1e4 } else { FARTHEST_IN_RADII };
        // Under priors, the free numbers are offsets in fractions of a feature's spread. Under a constraint they are no
        // positions at all.
        Limits {
            epochs: plan.steps.epochs,
            patience: if self.schedules.is_empty() { plan.patience } else { usize::MAX },
            keeps_best: plan.learner.optimizer() == Some(Optimizer::Waypoint) && self.schedules.is_empty(),
            largest_prototype_entry: plan.learner.has_learning_rate().then_some(if start.prior.is_some() {
                1e4
            } else if network.prototype_rule().is_some() {
                f64::INFINITY
            } else {
                allowance * farthest / self.prototype_unit()
            }),
            blames_rate_for_overflow: plan.learner.has_learning_rate() && !network.has_formula(),
            has_formula: network.has_formula(),
            forgives_divergence: plan.forgives_divergence,
            trusts_accuracy: self.summary.rows >= 20,
        }
    }
}
