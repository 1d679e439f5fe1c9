//! The numbers that a fit starts from.

mod kmeans;
mod prototypes;
mod radii;
mod regularised;

use super::constraints::admit;
use super::plan::{BlockStart, Init, Plan, ROWS_PER_CENTRE, written_values};
use super::shards::PreparedShards;
use super::summary::{Summary, covariance};
use super::temperature::{TemperatureRows, fit_temperature};
use crate::cost::Home;
use crate::metric::StartingRows;
use crate::network::Network;
use crate::parameters::{Block, DeclaredStart, Owner};
use crate::prepare::{AnySamples, with_samples};
use crate::support::error::Result;
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;
use prototypes::Placement;
use radii::Wins;
pub(super) use regularised::HomeRule;
use regularised::Prior;

/// Only about this many cells of a large table are passed through a layer to place the prototypes.
const MOST_CELLS_BEHIND_LAYER: usize = 1 << 20;

pub(super) struct Start {
    /// The plan's network, now with the constants of a named distance.
    pub network: Network,
    /// The prototypes among them are for the centred rows.
    pub parameters: Vec<f64>,
    /// Only `rmlvq` has priors.
    pub prior: Option<Prior>,
    /// The home of each row of the summary's sample, if the prototypes are held near the means of clusters.
    pub homes: Vec<Home>,
    /// How the other rows of a cluster find theirs.
    pub home_rule: Option<HomeRule>,
}

impl Start {
    pub fn without_prior(network: Network, parameters: Vec<f64>) -> Self {
        Self { network, parameters, prior: None, homes: Vec::new(), home_rule: None }
    }
}

pub(super) fn initialise(plan: &Plan, summary: &Summary, shards: &PreparedShards, threads: &Threads) -> Result<Start> {
    let mut network = plan.network.clone();
    let mut parameters = inherited_and_declared(plan, summary);
    if let Some(preset) = &plan.preset {
        return regularised::start(plan, preset, summary, parameters, threads);
    }
    start_metric(plan, summary, &mut parameters, threads)?;

    // The prototypes and a named distance both start from the rows as they are behind the layer, if there is one.
    let sample = network.metric.behind_layer(network.layout.view(&parameters), sample_for_layer(plan, summary)?)?;
    if let BlockStart::Placed(init) = plan.starts[0] {
        let known_mean = if network.has_layer() { vec![0.0; sample.width()] } else { summary.moments.mean.clone() };
        let placement = Placement {
            init,
            sizes: network.sizes(),
            known_mean: &known_mean,
            suits_single_precision: !network.has_layer() && summary.suits_single_precision(),
            seed: plan.seed,
        };
        let prototypes = with_samples!(&sample, sample => placement.place(sample, threads))?;
        parameters[network.layout.prototype_range()].copy_from_slice(&prototypes);
    }
    admit(plan, summary, &mut parameters)?;
    if let Some(named) = network.distance().and_then(|distance| distance.named) {
        let covariance = || match network.has_layer() {
            true => {
                with_samples!(&sample, sample => Ok(sample.covariance::<f64>(&sample.moments_of_all()?.mean, None, threads)))
            }
            false => covariance(shards, &summary.moments.mean),
        };
        let constant = named.estimate_constant(&network.layout.constants, &sample, &covariance, plan.seed)?;
        network.layout.constants.extend(constant);
    }

    let mut radii = blocks_and_starts(plan)
        .filter(|(_, start)| matches!(start, BlockStart::Declared(DeclaredStart::Radius)))
        .peekable();
    if radii.peek().is_some() {
        let wins = with_samples!(&summary.sample, sample => Wins::of(&network, &parameters, sample))?;
        radii.for_each(|(block, _)| wins.write_radii(&network, block, &mut parameters));
        admit(plan, summary, &mut parameters)?;
    }
    if let Some(at) = network.layout.temperature().filter(|_| is_left_to(Owner::Loss, plan)) {
        parameters[at] = fit_temperature(&network, &parameters, summary, shards, TemperatureRows::Training)?;
    }
    Ok(Start::without_prior(network, parameters))
}

fn blocks_and_starts<'p>(plan: &'p Plan) -> impl Iterator<Item = (&'p Block, &'p BlockStart<'p>)> {
    plan.network.layout.blocks().iter().zip(&plan.starts)
}

/// Whether the metric, or the loss, is to start its own blocks.
fn is_left_to(owner: Owner, plan: &Plan) -> bool {
    blocks_and_starts(plan).any(|(block, start)| block.owner == owner && matches!(start, BlockStart::ByOwner))
}

/// The parameters, as far as they follow without a look at the rows.
fn inherited_and_declared(plan: &Plan, summary: &Summary) -> Vec<f64> {
    let layout = &plan.network.layout;
    let mut parameters = vec![0.0; layout.size()];
    let mut formula_blocks = 0;
    for (block, start) in blocks_and_starts(plan) {
        formula_blocks += usize::from(block.owner == Owner::Formula);
        let values = &mut parameters[block.range.clone()];
        match start {
            BlockStart::Inherited(inherited) if block.owner == Owner::Prototypes => {
                values.copy_from_slice(&plan.network.centred(inherited, &summary.recipe.centre));
            }
            BlockStart::Inherited(inherited) => values.copy_from_slice(inherited),
            BlockStart::Given(given) => values.copy_from_slice(given),
            BlockStart::Declared(declared) => {
                let mut random = Random::new(plan.seed, Purpose::Parameters, formula_blocks);
                let mut draw = || random.normal() / (layout.prototype_width() as f64).sqrt();
                for copy in values.chunks_mut(block.shape.size()) {
                    copy.copy_from_slice(&written_values(declared, block.shape, &mut draw));
                }
            }
            BlockStart::ByOwner if block.owner == Owner::Loss => values.fill(1.0),
            BlockStart::ByOwner | BlockStart::Placed(_) => {}
        }
    }
    parameters
}

fn start_metric(plan: &Plan, summary: &Summary, parameters: &mut [f64], threads: &Threads) -> Result<()> {
    let Network { metric, layout, .. } = &plan.network;
    let rows = StartingRows {
        deviation: &summary.moments.deviation,
        subspace: summary.subspace.as_ref(),
        sample: &summary.sample,
        seed: plan.seed,
        threads,
    };
    if is_left_to(Owner::Metric, plan) {
        metric.start(layout, &rows, parameters)?;
    } else if plan.descent.steps.epochs > 0 {
        metric.resume(layout, &rows, parameters);
    }
    Ok(())
}

/// The summary's sample, thinned if a layer would have to copy too much of it. Each class keeps its
/// first rows. A start at the class means keeps all the rows, so that no mean depends on the seed.
fn sample_for_layer<'rows>(plan: &Plan, summary: &Summary<'rows>) -> Result<AnySamples<'rows>> {
    let (sample, sizes) = (&summary.sample, plan.network.sizes());
    let most = (MOST_CELLS_BEHIND_LAYER / sizes.features.max(sizes.rank)).max(1);
    if !plan.network.has_layer() || sample.len() <= most || matches!(plan.starts[0], BlockStart::Placed(Init::Mean)) {
        return Ok(sample.clone());
    }
    let drawn = Random::new(plan.seed, Purpose::Sample, 1).subset(sample.len(), most);
    let mut seen = vec![0; sizes.classes];
    let is_kept = |at: &usize| {
        let seen = &mut seen[sample.labels()[*at] as usize];
        *seen += 1;
        *seen <= ROWS_PER_CENTRE || drawn.binary_search(at).is_ok()
    };
    let kept: Vec<u32> = (0..sample.len()).filter(is_kept).map(|at| at as u32).collect();
    sample.thinned(&kept, &vec![1.0; sizes.classes], summary.recipe.precision)
}
