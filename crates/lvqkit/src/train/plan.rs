//! The settings, checked and with their defaults, as far as that needs no data.

use std::collections::BTreeMap;

use super::settings::{ClassWeights, Counts};
use crate::error::require;
use crate::network::formula::{Declaration, Distance, ParamStart, SQUARED_EUCLIDEAN};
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
    pub penalty: f64,
    pub seed: u64,
    pub precision: Precision,
}

/// How the steps are taken, once the number of rows is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub epochs: usize,
    pub batch: usize,
    pub rate: f64,
    pub schedule: Schedule,
}

fn names<T: ToString + Copy>(all: &[T], wanted: impl Fn(T) -> bool) -> String {
    all.iter().copied().filter(|&item| wanted(item)).map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn no_effect(setting: &str, on: impl std::fmt::Display, help: impl Into<String>) -> Error {
    Error::setting(format!("`{setting}` has no effect on {on}")).with_help(help)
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
            penalty: if kind.is_matrix() { given.penalty.unwrap_or(0.05) } else { 0.0 },
            seed: given.seed_or_default(),
            precision: given.precision.unwrap_or(Precision::F64),
        };
        plan.check_ranges()?;
        plan.check_model()?;
        plan.check_optimizer()?;
        plan.check_declarations()?;
        plan.check_start()?;
        Ok(plan)
    }

    /// The starting model's network, if its metric and formulas carry over.
    pub fn kept(&self) -> Option<&'a Network> {
        self.given.start.as_ref().map(|model| &model.network).filter(|start| start.kind == self.kind)
    }

    fn check_ranges(&self) -> Result<()> {
        let given = self.given;
        let (positive, fraction) =
            (|value: f64| value > 0.0 && value.is_finite(), |value: f64| (0.0..1.0).contains(&value));
        require("rank", given.rank, |rank| (1..=1_000_000).contains(&rank), "from 1 to 1000000")?;
        require("select", given.select, |count| count > 0, "1 or more")?;
        require("patience", given.patience, |patience| patience > 0, "1 or more")?;
        require("penalty", given.penalty, |penalty| (0.0..=1e6).contains(&penalty), "from 0 to 1000000")?;
        require(
            "steepness",
            given.steepness,
            |steepness| (1e-6..=1e6).contains(&steepness),
            "from 0.000001 to 1000000",
        )?;
        require("learning_rate", given.learning_rate, positive, "above 0")?;
        require("epsilon", given.epsilon, |epsilon| (0.0..=1.0).contains(&epsilon), "from 0 to 1")?;
        for (name, value) in
            [("momentum", given.momentum), ("dropconnect", given.dropconnect), ("dropout", given.dropout)]
        {
            require(name, value, fraction, "at least 0 and below 1")?;
        }
        for (name, value) in [("validation", given.validation), ("window", given.window)] {
            require(name, value, |value| positive(value) && fraction(value), "between 0 and 1")?;
        }
        if let Some(BatchSize::Rows(rows)) = given.batch_size {
            require("batch_size", Some(rows), |rows| rows > 0, "1 or more, or all")?;
        }
        let fewest = given.prototypes.as_ref().and_then(|counts| match counts {
            Counts::Each(count) => Some(*count),
            Counts::ByClass(counts) => counts.iter().map(|&(_, count)| count).min(),
        });
        require("prototypes", fewest, |count| count > 0, "1 or more for every class")?;
        if let Some(ClassWeights::ByClass(weights)) = &given.class_weight {
            weights.iter().try_for_each(|&(_, weight)| {
                require("class_weight", Some(weight), |weight| (1e-12..=1e12).contains(&weight), "from 1e-12 to 1e12")
            })?;
        }
        if given.patience.is_some() && given.validation.is_none() {
            return Err(no_effect("patience", "a fit without held-out rows", "hold some out with `validation` 0.2"));
        }
        Ok(())
    }

    fn check_model(&self) -> Result<()> {
        use ModelKind::*;
        type Rule = (&'static str, bool, fn(ModelKind) -> bool);
        let (given, by_gradient) = (self.given, |kind: ModelKind| !kind.is_kohonen());
        let has_metric = |kind: ModelKind| kind.is_matrix() || kind.is_diagonal() || kind == Mln;
        let rules: [Rule; 20] = [
            ("select", given.select.is_some(), has_metric),
            ("rank", given.rank.is_some(), |kind| kind.is_matrix() || kind == Mln),
            ("penalty", given.penalty.is_some(), ModelKind::is_matrix),
            ("metric_per", given.metric_per.is_some(), ModelKind::is_local),
            ("distance", given.distance.is_some(), |kind| matches!(kind, Glvq | Mln)),
            ("projection_activation", given.projection_activation.is_some(), |kind| kind == Mln),
            ("response_activation", given.response_activation.is_some(), |kind| kind == Mln),
            ("dropconnect", given.dropconnect.is_some(), has_metric),
            ("dropout", given.dropout.is_some(), has_metric),
            ("window", given.window.is_some(), |kind| matches!(kind, Lvq21 | Lvq3)),
            ("epsilon", given.epsilon.is_some(), |kind| kind == Lvq3),
            ("schedule", given.schedule.is_some(), |kind| kind != Olvq1),
            ("cost", given.cost.is_some(), by_gradient),
            ("activation", given.activation.is_some(), by_gradient),
            ("steepness", given.steepness.is_some(), by_gradient),
            ("param", !given.params.is_empty(), by_gradient),
            ("gradient", given.gradient.is_some(), by_gradient),
            ("optimizer", given.optimizer.is_some(), by_gradient),
            ("momentum", given.momentum.is_some(), by_gradient),
            ("batch_size", given.batch_size.is_some_and(|size| size != BatchSize::Rows(1)), by_gradient),
        ];
        match rules.into_iter().find(|&(_, is_given, applies)| is_given && !applies(self.kind)) {
            Some((setting, _, applies)) => Err(no_effect(
                setting,
                self.kind,
                format!("leave it out, or choose `model` {}", names(ModelKind::ALL, applies)),
            )),
            None => Ok(()),
        }
    }

    fn check_optimizer(&self) -> Result<()> {
        use Optimizer::*;
        type Rule = (&'static str, bool, fn(Optimizer) -> bool);
        let (Some(optimizer), given) = (self.optimizer, self.given) else { return Ok(()) };
        let (has_rate, takes_batches) = (
            |optimizer| matches!(optimizer, Sgd | Adam | Adadelta),
            |optimizer| !matches!(optimizer, Lbfgs | Waypoint),
        );
        let rules: [Rule; 5] = [
            ("learning_rate", given.learning_rate.is_some(), has_rate),
            ("schedule", given.schedule.is_some(), has_rate),
            ("momentum", given.momentum.is_some(), |optimizer| optimizer == Sgd),
            ("batch_size", given.batch_size.is_some_and(|size| size != BatchSize::All), takes_batches),
            (self.disturbance.map_or("", |(kind, _)| kind.name()), self.disturbance.is_some(), takes_batches),
        ];
        match rules.into_iter().find(|&(_, is_given, applies)| is_given && !applies(optimizer)) {
            Some((setting, _, applies)) => {
                let error = Error::setting(format!("`{setting}` does not work with `optimizer` {optimizer}"));
                Err(error.with_help(format!("leave it out, or choose `optimizer` {}", names(Optimizer::ALL, applies))))
            }
            None => Ok(()),
        }
    }

    fn check_declarations(&self) -> Result<()> {
        for (position, declaration @ Declaration { name, .. }) in self.declarations.iter().enumerate() {
            let in_distance = self.distance.as_ref().filter(|distance| distance.formula.uses(name));
            let in_activation =
                matches!(&self.loss, Loss::Margin { phi: Phi::Formula(formula), .. } if formula.uses(name));
            let is_width = name == "sigma"
                && !declaration.local
                && matches!(declaration.start, ParamStart::All(width) if width > 0.0);
            let fault = match in_distance {
                _ if self.declarations[..position].iter().any(|earlier| earlier.name == *name) => "is declared twice",
                _ if in_activation && declaration.local => "is local, but `activation` can read only a shared `param`",
                _ if in_activation && name == "b" && self.given.steepness.is_some() => {
                    "takes the place of `steepness`; give one of them"
                }
                None if !in_activation => "is declared, but neither `distance` nor `activation` uses it",
                Some(Distance { name: Some(_), .. }) if !is_width => {
                    "belongs to a named distance, which takes only sigma=NUMBER, above 0"
                }
                _ => continue,
            };
            return Err(Error::setting(format!("the parameter \"{name}\" {fault}")));
        }
        Ok(())
    }

    fn check_start(&self) -> Result<()> {
        let (Some(start), given, is_kept) = (&self.given.start, self.given, self.kept().is_some()) else {
            return Ok(());
        };
        let settled = [
            ("prototypes", given.prototypes.is_some()),
            ("init", given.init.is_some()),
            ("select", given.select.is_some()),
            ("scale", given.scale.is_some_and(|scale| scale != Scale::None || start.preprocess.scaling.is_some())),
            ("transform", given.transform.is_some() && given.transform != start.preprocess.transform),
            ("rank", is_kept && given.rank.is_some_and(|rank| rank != start.network.rank())),
            ("metric_per", is_kept && given.metric_per.is_some()),
            ("projection_activation", is_kept && given.projection_activation.is_some()),
        ];
        if let Some((setting, _)) = settled.into_iter().find(|&(_, is_given)| is_given) {
            return Err(no_effect(setting, "a fit that starts from a model, which settles it", "leave it out"));
        }
        if !is_kept && [self.kind, start.network.kind].contains(&ModelKind::Mln) {
            return Err(Error::setting(format!(
                "{} cannot start from {}: the prototypes of mln lie behind its layer",
                self.kind, start.network.kind
            )));
        }
        Ok(())
    }

    pub fn has_rate(&self) -> bool {
        matches!(self.optimizer, None | Some(Optimizer::Sgd | Optimizer::Adam | Optimizer::Adadelta))
    }

    pub fn pace(&self, rows: usize) -> Pace {
        let (given, is_disturbed) = (self.given, self.disturbance.is_some());
        let batch = match (self.optimizer, given.batch_size) {
            (None, _) => 1,
            (Some(Optimizer::Lbfgs | Optimizer::Waypoint), _) | (_, Some(BatchSize::All)) => rows,
            (_, Some(BatchSize::Rows(size))) => size.min(rows),
            (_, None) => rows.min(if is_disturbed { 256 } else { 32 }),
        };
        // A small table needs as many steps as a large one, so it gets more epochs.
        let epochs_for = |steps: usize| steps.div_ceil(rows.div_ceil(batch)).max(30);
        let (epochs, rate) = match self.optimizer {
            Some(Optimizer::Lbfgs | Optimizer::Waypoint) => (150, 1.0),
            Some(Optimizer::Adam) if is_disturbed => (epochs_for(4000), 0.003),
            Some(Optimizer::Adam) => (epochs_for(2000), 0.003),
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
        Pace { epochs: given.epochs.unwrap_or(epochs), batch, rate: given.learning_rate.unwrap_or(rate), schedule }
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
            ("penalty", text(self.kind.is_matrix().then_some(self.penalty))),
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
        (Some(text), _) => (Phi::parse(text)?, 10.0),
        (None, Some(Loss::Margin { phi, steepness })) => (phi.clone(), *steepness),
        (None, _) => (Phi::Named(Activation::Sigmoid), 10.0),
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
