//! The last step of a fit: the probabilities, the model itself, and the record of its training.

use super::descent::Run;
use super::init::Start;
use super::plan::Plan;
use super::scores::ScoreModel;
use super::shards::{PreparedShards, RawShards};
use super::summary::Summary;
use super::temperature::{TemperatureRows, fit_temperature};
use crate::cost::{GradientMethod, Request};
use crate::data::Columns;
use crate::model::{Model, Snapshot, Training};
use crate::monitor::{Monitor, Notice};
use crate::prepare::Typical;
use crate::support::error::{Error, Result};
use crate::support::float::Precision;

/// What the earlier steps have left.
pub(super) struct Descended<'a> {
    pub plan: Plan<'a>,
    pub summary: Summary<'a>,
    pub prepared: PreparedShards<'a>,
    pub start: Start,
    pub run: Run,
}

impl Descended<'_> {
    /// The parameters of the kept epoch. Converting them to the optimizer's numbers and back rounds them,
    /// so a start that training has not improved on is taken from before that conversion.
    fn kept_parameters(&self) -> &[f64] {
        if !self.run.has_moved() && !self.plan.descent.flattens {
            &self.start.parameters
        } else {
            &self.run.kept.parameters
        }
    }

    /// The earlier model, if the fit has kept its parameters.
    fn untrained_model(&self) -> Option<&Model> {
        self.plan.earlier.filter(|_| self.run.kept.epoch == 0)
    }

    fn is_focused(&self) -> bool {
        self.run.is_focused_by(&self.plan.descent)
    }

    fn cost(&self) -> Result<f64> {
        // The history's cost is not the model's own if the start had to be normalised, the rows were left out of
        // their homes, a constant had yet to reach its last value, or the matrix was focused afterwards.
        let is_as_trained = self.start.homes.is_empty() && self.plan.schedules.is_empty() && !self.is_focused();
        if self.untrained_model().is_none() && is_as_trained {
            return Ok(self.run.history.cost[self.run.kept.epoch]);
        }
        let network = &self.start.network;
        let mut cost =
            self.prepared.training_cost(network, GradientMethod::quickest(network), self.summary.rows, None)?;
        Ok(cost.evaluate(self.kept_parameters(), Request::default(), None)?.cost)
    }

    /// The temperature and the softening, as far as the rows of this fit can tell them.
    fn temperatures(&self) -> Result<[f64; 2]> {
        let (network, parameters) = (&self.start.network, self.kept_parameters());
        if let Some(model) =
            self.untrained_model().filter(|model| model.network == *network && !self.plan.refits_temperature)
        {
            return Ok([model.temperature, model.softening]);
        }
        // Priors make the scores probabilities as they are.
        if self.start.prior.is_some() {
            return Ok([1.0, 1.0]);
        }
        let fitted =
            fit_temperature(network, parameters, &self.summary, &self.prepared, TemperatureRows::HeldOutIfEnough)?;
        // On rows that can be separated, a learned τ falls for as long as training lasts. The fitted one does not.
        let learned = network.layout.temperature().map(|at| parameters[at]);
        Ok(learned.map_or([fitted, 1.0], |learned| [learned, (fitted / learned).max(1.0)]))
    }

    /// A formula can be 0 for every row but for rounding. The temperature would then blow that noise up into confidence.
    fn check_distances_differ(&self, temperature: f64) -> Result<()> {
        let rounding = match self.summary.recipe.precision {
            Precision::F32 => f32::EPSILON.into(),
            Precision::F64 => f64::EPSILON,
        };
        let is_written = self.start.network.distance().is_some_and(|distance| distance.named.is_none());
        if is_written && temperature < (30.0 * rounding * self.summary.typical_spread().min(1.0)).powi(2) {
            return Err(Error::setting(
                "under this `distance`, a row's distances to the prototypes differ only by rounding",
            )
            .with_help(
                "check that it does not cancel out; a tangent plane needs fewer columns than there are features",
            ));
        }
        Ok(())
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
    mut descended: Descended,
    shards: &RawShards,
    columns: &Columns,
    threads: usize,
    monitor: &mut Monitor,
) -> Result<Model> {
    if descended.plan.earlier.is_some_and(|earlier| earlier.calibration.is_some()) {
        monitor.notice(Notice::CalibrationNotInherited);
    }
    let (cost, [temperature, softening]) = (descended.cost()?, descended.temperatures()?);
    descended.check_distances_differ(temperature)?;
    if descended.is_focused() {
        descended.run.history.cost[descended.run.kept.epoch] = cost;
    }
    let parameters = descended.final_parameters();
    let uncentred =
        |snapshot: &Snapshot| Snapshot { epoch: snapshot.epoch, parameters: descended.uncentred(&snapshot.parameters) };
    let mut snapshots: Vec<Snapshot> = descended.run.snapshots.iter().map(uncentred).collect();
    if monitor.keeps_replay {
        snapshots.push(Snapshot { epoch: descended.run.kept.epoch, parameters: parameters.clone() });
    }

    // The prepared rows are the largest thing that a fit holds, so they go before the last pass over the table.
    let Descended { plan, summary, prepared, start, run } = descended;
    let typical = summary.ranges.as_ref().and_then(|_| {
        let (classes, recipe) = (summary.class_rows.len(), &summary.recipe);
        Typical::of(
            &summary.sample,
            classes,
            &recipe.centre,
            &summary.moments,
            recipe.fences.is_some(),
            &shards.threads(),
        )
    });
    drop((prepared, summary.sample, summary.subspace));
    let earlier_ranges = plan.earlier.and_then(|earlier| earlier.ranges.as_ref());
    let question = ScoreModel(Model {
        network: start.network,
        parameters,
        features: summary.features,
        classes: summary.recipe.weighting.classes,
        preparation: summary.recipe.preparation,
        ranges: summary.ranges.map(|ranges| earlier_ranges.map_or(ranges.clone(), |earlier| earlier.joined(&ranges))),
        typical: None,
        found_spectrum: Default::default(),
        temperature,
        softening,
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
    // Cells near the largest number can give an infinite height, which a model file cannot hold.
    let weakest_signal = scores.weakest_signal.filter(|signal| signal.height.is_finite()).unwrap_or_default();
    // A small batch that trains a model further says less of the usual rows than the model knows already.
    let known = [
        plan.earlier.and_then(|earlier| earlier.typical.clone()),
        typical.map(|typical| typical.with_weakest_signal(weakest_signal)),
    ];
    let typical = known.into_iter().flatten().max_by_key(|typical| typical.rows.iter().sum::<usize>());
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
    Ok(Model { training: Some(training), typical, ..question.0 })
}
