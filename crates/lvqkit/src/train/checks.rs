//! The mistakes in the settings that need no data to be found.

use super::Plan;
use super::settings::{ClassWeights, Counts};
use crate::error::require;
use crate::network::formula::{Declaration, Distance, ParamStart};
use crate::network::{Loss, Phi};
use crate::{BatchSize, Error, ModelKind, Optimizer, Result, Scale};

fn names<T: ToString + Copy>(all: &[T], wanted: impl Fn(T) -> bool) -> String {
    all.iter().copied().filter(|&item| wanted(item)).map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(super) fn no_effect(setting: &str, on: impl std::fmt::Display, help: impl Into<String>) -> Error {
    Error::setting(format!("`{setting}` has no effect on {on}")).with_help(help)
}

impl Plan<'_> {
    pub(super) fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_model()?;
        self.check_optimizer()?;
        self.check_declarations()?;
        self.check_start()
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
            ("transform", given.transform.is_some_and(|transform| transform.if_any() != start.preprocess.transform)),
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
}
