//! The settings, checked and with their defaults, as far as that needs no data.

use std::collections::BTreeMap;

use super::checks::no_effect;
use super::defaults;
use super::settings::ClassWeights;
use crate::network::formula::{Declaration, Distance, SQUARED_EUCLIDEAN};
use crate::network::{Loss, Network, Phi};
use crate::{
    Activation, BatchSize, Cost, DisturbanceKind, Error, Init, Lvq, ModelKind, Optimizer, Precision, Result, Scale,
    Schedule,
};

pub(super) struct Plan<'a> {
    pub given: &'a Lvq,
    pub kind: ModelKind,
    pub loss: Loss,
    pub distance: Option<Distance>,
    pub declarations: Vec<Declaration>,
    /// `None` for Kohonen's rules.
    pub optimizer: Option<Optimizer>,
    pub disturbance: Option<(DisturbanceKind, f64)>,
    pub seed: u64,
    pub precision: Precision,
}

/// How the steps are taken, once the number of rows and the network are known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub epochs: usize,
    pub batch: usize,
    pub rate: f64,
    pub schedule: Schedule,
    pub penalty: f64,
}

impl<'a> Plan<'a> {
    pub fn new(given: &'a Lvq) -> Result<Self> {
        let start = given.start.as_ref().map(|model| &model.network);
        let kind = given.model.or(start.map(|start| start.kind)).unwrap_or(if given.distance.is_some() {
            ModelKind::Glvq
        } else {
            ModelKind::Gmlvq
        });
        let kept = start.filter(|start| start.kind == kind);
        let disturbance =
            [(DisturbanceKind::DropConnect, given.dropconnect), (DisturbanceKind::Dropout, given.dropout)];
        let mut disturbances = disturbance.into_iter().filter_map(|(kind, p)| Some((kind, p.filter(|&p| p > 0.0)?)));
        let disturbance = disturbances.next();
        if disturbances.next().is_some() {
            return Err(Error::setting("`dropconnect` and `dropout` are two ways to do one thing")
                .with_help("give one of them"));
        }
        let default_optimizer = if disturbance.is_some() { Optimizer::Adam } else { Optimizer::Lbfgs };
        let distance = given.distance.as_deref().map(Distance::parse).transpose()?;
        let plan = Self {
            given,
            kind,
            loss: loss(given, kind, kept)?,
            distance: distance.filter(|distance| distance.name != Some(SQUARED_EUCLIDEAN)),
            declarations: given
                .params
                .iter()
                .map(|(text, local)| Declaration::parse(text, *local))
                .collect::<Result<_>>()?,
            optimizer: (!kind.is_kohonen()).then(|| given.optimizer.unwrap_or(default_optimizer)),
            disturbance,
            seed: given.seed_or_default(),
            precision: given.precision.unwrap_or(Precision::F64),
        };
        plan.check()?;
        Ok(plan)
    }

    /// The starting model's network, if its metric and formulas carry over.
    pub fn kept(&self) -> Option<&'a Network> {
        self.given.start.as_ref().map(|model| &model.network).filter(|start| start.kind == self.kind)
    }

    pub fn has_rate(&self) -> bool {
        matches!(self.optimizer, None | Some(Optimizer::Sgd | Optimizer::Adam | Optimizer::Adadelta))
    }

    /// Whether the steepness is the default one of the default activation.
    pub fn has_open_steepness(&self) -> bool {
        let is_sigmoid = matches!(self.loss, Loss::Margin { phi: Phi::Named(Activation::Sigmoid), .. });
        let is_inherited = self.kept().is_some() && self.given.activation.is_none();
        is_sigmoid && self.given.steepness.is_none() && !is_inherited
    }

    pub fn pace(&self, rows: usize, network: &Network) -> Pace {
        let (given, is_disturbed) = (self.given, self.disturbance.is_some());
        let batch = match (self.optimizer, given.batch_size) {
            (None, _) => 1,
            (Some(Optimizer::Lbfgs | Optimizer::Waypoint), _) | (_, Some(BatchSize::All)) => rows,
            (_, Some(BatchSize::Rows(size))) => size.min(rows),
            // Each step also pays for every parameter, which small batches of a large table would repeat to no gain.
            (_, None) => rows.min((rows / 128).clamp(if is_disturbed { 256 } else { 32 }, 512)),
        };
        // A small table needs as many steps as a large one, so it gets more epochs.
        let epochs_for = |steps: usize| steps.div_ceil(rows.div_ceil(batch)).max(30);
        let (epochs, rate) = match self.optimizer {
            Some(Optimizer::Lbfgs | Optimizer::Waypoint) => (150, 1.0),
            Some(Optimizer::Adam) if is_disturbed => (epochs_for(4000), defaults::adam_rate(network)),
            Some(Optimizer::Adam) => (epochs_for(2000), defaults::adam_rate(network)),
            Some(Optimizer::Sgd) => (epochs_for(2000), 0.02 * (batch.min(32) as f64).sqrt()),
            Some(_) => (epochs_for(2000), 1.0),
            None => (
                epochs_for(5000),
                if self.kind == ModelKind::Olvq1 {
                    0.1
                } else if self.kind == ModelKind::Lvq21 {
                    0.002
                } else {
                    0.01
                },
            ),
        };
        let schedule =
            given.schedule.unwrap_or(if self.optimizer.is_none() { Schedule::Linear } else { Schedule::Constant });
        let penalty = given.penalty.unwrap_or(if self.kind.is_matrix() { defaults::penalty(network) } else { 0.0 });
        Pace {
            epochs: given.epochs.unwrap_or(epochs),
            batch,
            rate: given.learning_rate.unwrap_or(rate),
            schedule,
            penalty,
        }
    }

    /// The settings that the rest of a model file does not show.
    pub fn describe(&self, pace: Pace) -> BTreeMap<String, String> {
        let given = self.given;
        let text = |value: Option<f64>| value.map(|value| value.to_string());
        let has_rate = self.has_rate();
        let class_weight = given.class_weight.as_ref().map(|weights| match weights {
            ClassWeights::Balanced => "balanced".to_owned(),
            ClassWeights::ByClass(weights) => {
                weights.iter().map(|(class, weight)| format!("{class}={weight}")).collect::<Vec<_>>().join(",")
            }
        });
        let settings = [
            ("optimizer", self.optimizer.map(|optimizer| optimizer.to_string())),
            ("epochs", Some(pace.epochs.to_string())),
            ("batch_size", Some(pace.batch.to_string())),
            ("learning_rate", text(has_rate.then_some(pace.rate))),
            ("schedule", (has_rate && self.kind != ModelKind::Olvq1).then(|| pace.schedule.to_string())),
            ("penalty", text(self.kind.is_matrix().then_some(pace.penalty))),
            (
                "init",
                Some(
                    if given.start.is_some() { "model" } else { given.init.unwrap_or(Init::Kmeans).name() }.to_owned(),
                ),
            ),
            ("scale", given.start.is_none().then(|| given.scale.unwrap_or(Scale::Zscore).to_string())),
            ("gradient", given.gradient.map(|method| method.to_string())),
            ("class_weight", class_weight),
            ("momentum", text(given.momentum)),
            ("window", text(given.window)),
            ("epsilon", text(given.epsilon)),
            ("validation", text(given.validation)),
            ("patience", given.patience.map(|patience| patience.to_string())),
            ("dropconnect", text(given.dropconnect)),
            ("dropout", text(given.dropout)),
            ("seed", Some(self.seed.to_string())),
            ("precision", Some(self.precision.to_string())),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}

fn loss(given: &Lvq, kind: ModelKind, kept: Option<&Network>) -> Result<Loss> {
    if kind.is_kohonen() {
        return Ok(Loss::Margin { phi: Phi::Named(Activation::Identity), steepness: 1.0 });
    }
    let inherited = kept.map(|network| &network.loss);
    if given.cost.map_or(inherited == Some(&Loss::Likelihood), |cost| cost == Cost::Likelihood) {
        return match [("activation", given.activation.is_some()), ("steepness", given.steepness.is_some())]
            .into_iter()
            .find(|&(_, is_given)| is_given)
        {
            Some((setting, _)) => {
                Err(no_effect(setting, "the likelihood cost", "leave it out, or choose `cost` margin"))
            }
            None => Ok(Loss::Likelihood),
        };
    }
    let (phi, steepness) = match (given.activation.as_deref(), inherited) {
        (Some(text), _) => (Phi::parse(text)?, defaults::STEEPNESS),
        (None, Some(Loss::Margin { phi, steepness })) => (phi.clone(), *steepness),
        (None, _) => (Phi::Named(Activation::Sigmoid), defaults::STEEPNESS),
    };
    let is_steep = match &phi {
        Phi::Named(named) => *named != Activation::Identity,
        Phi::Formula(formula) if !formula.uses("mu") => {
            // A misspelt name is better shown with its caret.
            formula.at([("mu", 0.0), ("b", 1.0)])?;
            return Err(Error::setting("`activation` must depend on mu"));
        }
        Phi::Formula(formula) => formula.uses("b"),
    };
    if !is_steep && given.steepness.is_some() {
        return Err(no_effect(
            "steepness",
            format!("the activation {}", phi.text()),
            "leave it out, or choose `activation` sigmoid, swish or softplus",
        ));
    }
    Ok(Loss::Margin { phi, steepness: if is_steep { given.steepness.unwrap_or(steepness) } else { 1.0 } })
}
