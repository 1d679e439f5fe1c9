//! The cost and the gradient over all the shards.

use serde::{Deserialize, Serialize};

use super::init::HomeRule;
use super::question::{Merge, Question};
use super::remote::Remote;
use super::shard::PreparedShard;
use super::shards::{PreparedShards, Shards, needs_rows_in_memory};
use crate::cost::{CostFunction, GradientMethod, Home, Request, Score, check_stop, cost_function};
use crate::network::Network;
use crate::prepare::with_samples;
use crate::support::error::Result;

/// What stays the same from step to step.
#[derive(Serialize, Deserialize)]
pub(super) struct CostSetup {
    network: Network,
    method: GradientMethod,
    homes: Option<HomeRule>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct EvaluateCost {
    pub setup: CostSetup,
    parameters: Vec<f64>,
    wants_gradient: bool,
}

/// Weighted means over some rows.
#[derive(Serialize, Deserialize)]
pub(super) struct MeanCost {
    weight: f64,
    score: Score,
    /// It is empty unless it was wanted.
    gradient: Vec<f64>,
}

impl Question<PreparedShard<'_>> for EvaluateCost {
    const NAME: &'static str = "cost";
    type Answer = MeanCost;

    fn answer(&self, shard: &PreparedShard) -> Result<MeanCost> {
        ShardCost::new(&self.setup, shard)?.evaluate(self)
    }
}

/// The cost function of one shard of a cluster.
pub(super) struct ShardCost<'rows> {
    function: Box<dyn CostFunction + 'rows>,
    homes: Option<Vec<Home>>,
    weight: f64,
}

impl<'rows> ShardCost<'rows> {
    pub fn new(setup: &CostSetup, shard: &PreparedShard<'rows>) -> Result<Self> {
        Ok(Self {
            function: cost_function(&setup.network, &shard.training, setup.method.into(), &shard.threads)?,
            homes: setup.homes.as_ref().map(|rule| with_samples!(&shard.training, samples => rule.homes_of(samples))),
            weight: shard.training.total_weight(),
        })
    }

    pub fn evaluate(&mut self, question: &EvaluateCost) -> Result<MeanCost> {
        let mut gradient = question.wants_gradient.then(|| vec![0.0; question.parameters.len()]);
        let request = Request { homes: self.homes.as_deref(), ..Request::default() };
        let score = self.function.evaluate(&question.parameters, request, gradient.as_deref_mut())?;
        Ok(MeanCost { weight: self.weight, score, gradient: gradient.unwrap_or_default() })
    }
}

impl Merge for MeanCost {
    fn merge(&mut self, later: Self) {
        self.weight += later.weight;
        let share = later.weight / self.weight;
        let blend = |mean: &mut f64, later: f64| *mean += share * (later - *mean);
        blend(&mut self.score.cost, later.score.cost);
        blend(&mut self.score.accuracy, later.score.accuracy);
        self.gradient.iter_mut().zip(later.gradient).for_each(|(mean, later)| blend(mean, later));
    }
}

struct RemoteCost {
    remote: Remote,
    question: EvaluateCost,
    rows: usize,
}

impl CostFunction for RemoteCost {
    fn evaluate(&mut self, parameters: &[f64], request: Request, gradient: Option<&mut [f64]>) -> Result<Score> {
        check_stop(request.stop)?;
        if request.rows.is_some() {
            return Err(needs_rows_in_memory());
        }
        parameters.clone_into(&mut self.question.parameters);
        self.question.wants_gradient = gradient.is_some();
        let mean = self.remote.ask(&self.question)?;
        if let Some(gradient) = gradient {
            gradient.copy_from_slice(&mean.gradient);
        }
        Ok(mean.score)
    }

    fn rows(&self) -> usize {
        self.rows
    }
}

impl<'rows> PreparedShards<'rows> {
    /// The cost on the training rows, of which there are this many. For rows in memory it keeps its
    /// buffers between evaluations, and can take a batch of them. Those of a cluster find their homes by the rule.
    pub fn training_cost(
        &self,
        network: &Network,
        method: GradientMethod,
        rows: usize,
        homes: Option<&HomeRule>,
    ) -> Result<Box<dyn CostFunction + 'rows>> {
        match self {
            Shards::InMemory(shard) => cost_function(network, &shard.training, method.into(), &shard.threads),
            Shards::Remote(remote) => {
                let setup = CostSetup { network: network.clone(), method, homes: homes.cloned() };
                let question = EvaluateCost { setup, parameters: Vec::new(), wants_gradient: false };
                Ok(Box::new(RemoteCost { remote: remote.clone(), question, rows }))
            }
        }
    }

    /// The cost on the held-out rows, if there are any.
    pub fn held_out_cost(&self, network: &Network) -> Result<Option<Box<dyn CostFunction + 'rows>>> {
        let Some(PreparedShard { held_out: Some(rows), threads, .. }) = self.in_memory() else { return Ok(None) };
        cost_function(network, rows, GradientMethod::quickest(network).into(), threads).map(Some)
    }
}
