//! The cost and the gradient over all the shards.

use serde::{Deserialize, Serialize};

use super::question::{Merge, Question};
use super::remote::Remote;
use super::shard::PreparedShard;
use super::shards::{PreparedShards, Shards, needs_rows_in_memory};
use crate::cost::{CostFunction, GradientMethod, Request, Score, check_stop, cost_function};
use crate::network::Network;
use crate::support::error::Result;

#[derive(Serialize, Deserialize)]
pub(super) struct EvaluateCost {
    network: Network,
    parameters: Vec<f64>,
    method: GradientMethod,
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
        let mut cost = cost_function(&self.network, &shard.training, self.method.into(), &shard.threads)?;
        let mut gradient = self.wants_gradient.then(|| vec![0.0; self.parameters.len()]);
        let score = cost.evaluate(&self.parameters, Request::default(), gradient.as_deref_mut())?;
        Ok(MeanCost { weight: shard.training.total_weight(), score, gradient: gradient.unwrap_or_default() })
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
    /// buffers between evaluations, and can take a batch of them.
    pub fn training_cost(
        &self,
        network: &Network,
        method: GradientMethod,
        rows: usize,
    ) -> Result<Box<dyn CostFunction + 'rows>> {
        match self {
            Shards::InMemory(shard) => cost_function(network, &shard.training, method.into(), &shard.threads),
            Shards::Remote(remote) => {
                let question =
                    EvaluateCost { network: network.clone(), parameters: Vec::new(), method, wants_gradient: false };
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
