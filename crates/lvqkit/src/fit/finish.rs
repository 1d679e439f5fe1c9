//! The last step of a fit: the probabilities, the model itself, and the record of its training.

use serde::{Deserialize, Serialize};

use super::descent::Run;
use super::init::Start;
use super::plan::Plan;
use super::shards::{Merge, PreparedShards, Question, RawShards, Shard, Weighting};
use super::summary::Summary;
use super::temperature::{TemperatureRows, fit_temperature};
use crate::cost::{GradientMethod, Request};
use crate::data::Columns;
use crate::model::{Decision, Fingerprint, Model, Snapshot, Training};
use crate::monitor::{Monitor, Notice};
use crate::support::error::{Error, Result};
use crate::support::float::Precision;

/// What the earlier steps have left.
pub(super) struct Descended<'a> {
    pub plan: Plan<'a>,
    pub summary: Summary,
    pub prepared: PreparedShards,
    pub start: Start,
    pub run: Run,
}

impl Descended<'_> {
    /// If the start itself is kept, it is taken as it was, without the rounding of a trip through the free numbers.
    fn kept_parameters(&self) -> &[f64] {
        if self.run.kept.epoch == 0 { &self.start.parameters } else { &self.run.kept.parameters }
    }

    /// The earlier model, if the fit has kept its parameters.
    fn untrained_model(&self) -> Option<&Model> {
        self.plan.earlier.filter(|_| self.run.kept.epoch == 0)
    }

    fn cost(&self) -> Result<f64> {
        if self.untrained_model().is_none() {
            return Ok(self.run.history.cost[self.run.kept.epoch]);
        }
        // The history has the cost of the normalised start, and an earlier model need not have been normalised.
        let network = &self.start.network;
        let mut cost = self.prepared.training_cost(network, GradientMethod::quickest(network), self.summary.rows)?;
        Ok(cost.evaluate(&self.start.parameters, Request::default(), None)?.cost)
    }

    fn temperature(&self) -> Result<f64> {
        let (network, parameters) = (&self.start.network, self.kept_parameters());
        if let Some(at) = network.layout.temperature() {
            return Ok(parameters[at]);
        }
        match self.untrained_model().filter(|model| model.network == *network) {
            Some(model) => Ok(model.temperature),
            None => {
                fit_temperature(network, parameters, &self.summary, &self.prepared, TemperatureRows::HeldOutIfEnough)
            }
        }
    }

    /// The parameters for rows that have not been centred.
    fn uncentred(&self, parameters: &[f64]) -> Vec<f64> {
        let opposite: Vec<f64> = self.summary.recipe.centre.iter().map(|centre| -centre).collect();
        self.start.network.centred(parameters, &opposite)
    }

    fn final_parameters(&self) -> Vec<f64> {
        let kept = self.kept_parameters();
        let mut parameters = self.uncentred(kept);
        // An inherited prototype that never moved comes back bit for bit, and not by way of the centre.
        if let Some(earlier) = self.plan.earlier {
            for at in self.start.network.layout.prototype_range().filter(|&at| kept[at] == self.start.parameters[at]) {
                parameters[at] = earlier.parameters[at];
            }
        }
        parameters
    }
}

pub(super) fn finish(
    descended: Descended,
    shards: &RawShards,
    columns: &Columns,
    threads: usize,
    monitor: &mut Monitor,
) -> Result<Model> {
    if descended.plan.earlier.is_some_and(|earlier| earlier.calibration.is_some()) {
        monitor.notice(Notice::CalibrationNotInherited);
    }
    let (cost, temperature) = (descended.cost()?, descended.temperature()?);
    let parameters = descended.final_parameters();
    let uncentred =
        |snapshot: &Snapshot| Snapshot { epoch: snapshot.epoch, parameters: descended.uncentred(&snapshot.parameters) };
    let mut snapshots: Vec<Snapshot> = descended.run.snapshots.iter().map(uncentred).collect();
    if monitor.keeps_replay {
        snapshots.push(Snapshot { epoch: descended.run.kept.epoch, parameters: parameters.clone() });
    }

    // The prepared rows are the largest thing that a fit holds, so they go before the last pass over the table.
    let Descended { plan, summary, prepared, start, run } = descended;
    drop((prepared, summary.sample, summary.subspace));
    let question = ScoreModel(Model {
        network: start.network,
        parameters,
        features: summary.features,
        classes: summary.recipe.weighting.classes,
        preparation: summary.recipe.preparation,
        temperature,
        columns: columns.clone(),
        training: None,
        tuning: None,
        calibration: None,
        snapshots,
        threads,
        precision: Precision::F64,
    });
    let mut scores = shards.ask(&question)?;
    if let Some(earlier) = plan.earlier.and_then(Model::training) {
        scores.fingerprint.merge(&earlier.fingerprint);
    }
    let training = Training {
        rows: summary.rows,
        epochs: run.history.cost.len() - 1,
        kept_epoch: run.kept.epoch,
        stop: run.stop,
        cost,
        accuracy: scores.training.accuracy(),
        validation_accuracy: (scores.held_out.rows > 0).then(|| scores.held_out.accuracy()),
        wins: scores.wins,
        settings: plan.record,
        selected: Vec::new(),
        history: run.history,
        fingerprint: scores.fingerprint,
    };
    Ok(Model { training: Some(training), ..question.0 })
}

/// Asks how the finished model does on the rows. It travels as the text of its file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(super) struct ScoreModel(Model);

impl From<ScoreModel> for String {
    fn from(question: ScoreModel) -> Self {
        question.0.to_json()
    }
}

impl TryFrom<String> for ScoreModel {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Ok(Self(Model::from_json(&text)?.with_threads(1)))
    }
}

#[derive(Serialize, Deserialize)]
struct Hits {
    rows: usize,
    right: usize,
}

impl Hits {
    fn accuracy(&self) -> f64 {
        self.right as f64 / self.rows as f64
    }

    fn add(&mut self, more: &Self) {
        self.rows += more.rows;
        self.right += more.right;
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct ModelScores {
    training: Hits,
    held_out: Hits,
    /// For each prototype, the training rows that it is nearest to.
    wins: Vec<usize>,
    fingerprint: Fingerprint,
}

impl Question<Shard<'_, '_>> for ScoreModel {
    const NAME: &'static str = "scores";
    type Answer = ModelScores;

    fn answer(&self, shard: &Shard) -> Result<ModelScores> {
        const ROWS_PER_TASK: usize = 4096;
        let (model, rows) = (&self.0, shard.data.rows);
        let weighting = Weighting::equal(&model.classes);
        let label_of = weighting.labels_of(shard.data);
        let hits = |chosen: &[u32], decisions: &[Decision]| {
            let right =
                chosen.iter().zip(decisions).filter(|&(&row, decision)| decision.class == label_of(row as usize).class);
            Hits { rows: chosen.len(), right: right.count() }
        };
        let decisions = model.decide(rows, Some(&shard.training))?;
        let mut wins = vec![0; model.network.sizes().prototypes()];
        decisions.iter().for_each(|decision| wins[decision.winner as usize] += 1);

        let tasks: Vec<&[u32]> = shard.training.chunks(ROWS_PER_TASK).collect();
        let hashes_of = |task: usize| rows.hashes(tasks[task].iter().map(|&row| row as usize)).collect::<Vec<_>>();
        Ok(ModelScores {
            training: hits(&shard.training, &decisions),
            held_out: hits(&shard.held_out, &model.decide(rows, Some(&shard.held_out))?),
            wins,
            fingerprint: Fingerprint::of(shard.threads.map(tasks.len(), hashes_of).into_iter().flatten()),
        })
    }
}

impl Merge for ModelScores {
    fn merge(&mut self, later: Self) {
        self.training.add(&later.training);
        self.held_out.add(&later.held_out);
        self.wins.iter_mut().zip(later.wins).for_each(|(wins, more)| *wins += more);
        self.fingerprint.merge(&later.fingerprint);
    }
}
