//! Checks the keys of a model file against each other, and builds the model from them.

use lvqkit_diff::graph::Shape;

use super::file::{Contents, damaged};
use super::json::flattened;
use crate::data::first_repeat;
use crate::network::formula::{Distance, Param, RESERVED, SQUARED_EUCLIDEAN};
use crate::network::{Loss, MAX_PARAMETERS, Metric, Network, Phi};
use crate::preprocess::Preprocess;
use crate::search::Geometry;
use crate::{Cost, Error, LayerActivation, Model, ModelKind, Result, Transform};

fn fault(key: &str, what: impl std::fmt::Display) -> Error {
    damaged(format!("the key \"{key}\" {what}"))
}

fn ensure(holds: bool, key: &str, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(fault(key, what)) }
}

fn length(key: &str, found: usize, wanted: usize, of: &str) -> Result<()> {
    ensure(found == wanted, key, &format!("has {found} entries, but there are {wanted} {of}"))
}

impl Contents {
    pub(super) fn check(self) -> Result<Model> {
        self.check_keys()?;
        let (mut network, mut parameters) = (self.network()?, self.prototypes.concat());
        parameters.extend(
            self.relevances.iter().flatten().chain(self.omega.iter().flatten().flatten()).chain(&self.bias).flatten(),
        );
        self.add_params(&mut network, &mut parameters)?;
        let temperature = self.temperature.unwrap_or(1.0);
        ensure(temperature > 0.0, "temperature", "must be above 0")?;
        parameters.extend(network.temperature().map(|_| temperature));
        ensure(
            parameters.len() <= MAX_PARAMETERS,
            "prototypes",
            &format!("and the metrics are past the limit of {MAX_PARAMETERS} numbers"),
        )?;
        Geometry::<f64>::new(&network).map_err(|error| fault("distance", format!("is wrong: {error}")))?;
        if matches!(network.loss, Loss::Margin { phi: Phi::Formula(_), .. }) {
            network.cost_graph(false).map_err(|error| fault("activation", format!("is wrong: {error}")))?;
        }

        for (key, range) in [
            ("prototypes", network.prototype_range()),
            (if self.omega.is_some() { "omega" } else { "relevances" }, network.metric_range()),
        ] {
            ensure(
                parameters[range].iter().all(|value| value.abs() <= 1e150),
                key,
                "has a number past the limit of 1e150",
            )?;
        }

        let preprocess = self.preprocess()?;
        let mut model = Model::new(network, parameters, self.features, self.classes, preprocess);
        (model.temperature, model.columns, model.training, model.calibration) =
            (temperature, self.columns.unwrap_or_default(), self.training, self.calibration);
        for (column, values) in &model.columns.categories {
            let has_features =
                !values.is_empty() && values.iter().all(|value| model.features.contains(&format!("{column}={value}")));
            ensure(has_features, "columns.categories", &format!("lists a value of {column:?} that has no feature"))?;
        }
        if let Some(training) = &model.training {
            length("training.wins", training.wins.len(), model.network.prototypes(), "prototypes")?;
        }
        model.calibration.iter().try_for_each(|calibration| {
            calibration.check(&model.classes).map_err(|(key, what)| fault(&format!("calibration.{key}"), what))
        })?;
        Ok(model)
    }

    /// Each key must be there exactly if the model uses it.
    fn check_keys(&self) -> Result<()> {
        let (kind, is_layered, is_margin) =
            (self.model, self.model == ModelKind::Mln, self.cost != Some(Cost::Likelihood));
        let (has_omega, is_log) = (kind.is_matrix() || is_layered, self.transform == Some(Transform::Log));
        let is_asinh = self.transform == Some(Transform::Asinh);
        // The key, whether it is there, whether it must be, and whether it may be.
        let keys = [
            ("relevances", self.relevances.is_some(), kind.is_diagonal(), kind.is_diagonal()),
            ("omega", self.omega.is_some(), has_omega, has_omega),
            ("bias", self.bias.is_some(), is_layered, is_layered),
            ("projection_activation", self.projection_activation.is_some(), false, is_layered),
            ("response_activation", self.response_activation.is_some(), false, is_layered),
            ("fill", self.fill.is_some(), false, is_layered),
            ("distance", self.distance.is_some(), false, is_layered || kind == ModelKind::Glvq),
            ("prototype_metrics", self.prototype_metrics.is_some(), false, has_omega || kind.is_diagonal()),
            ("activation", self.activation.is_some(), is_margin && !kind.is_kohonen(), true),
            ("steepness", self.steepness.is_some(), is_margin && !kind.is_kohonen(), true),
            ("log_floor", self.log_floor.is_some(), is_log, is_log),
            ("asinh", self.asinh.is_some(), is_asinh, is_asinh),
        ];
        for (key, is_there, must, may) in keys {
            ensure(is_there || !must, key, &format!("is missing; this {kind} model needs it"))?;
            ensure(!is_there || may, key, &format!("does not belong in this {kind} model"))?;
        }
        for (key, names, fewest) in [("features", &self.features, 1), ("classes", &self.classes, 2)] {
            ensure(names.len() >= fewest, key, &format!("must list at least {fewest}"))?;
            first_repeat(names).map_or(Ok(()), |name| Err(fault(key, format!("lists {name:?} twice"))))?;
        }
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        let (n, count) = (self.features.len(), self.prototypes.len());
        length("prototype_classes", self.prototype_classes.len(), count, "prototypes")?;
        let class_of = |name: &String| {
            self.classes
                .iter()
                .position(|class| class == name)
                .ok_or_else(|| fault("prototype_classes", format!("has {name:?}, which is not in \"classes\"")))
        };
        let prototype_classes: Vec<usize> = self.prototype_classes.iter().map(class_of).collect::<Result<_>>()?;
        if let Some(class) = self.classes.iter().find(|class| !self.prototype_classes.contains(class)) {
            return Err(fault("prototype_classes", format!("has no prototype of the class {class:?}")));
        }

        let (key, metrics, metric) = match (&self.relevances, &self.omega) {
            (Some(relevances), _) => {
                relevances.iter().try_for_each(|row| length("relevances", row.len(), n, "features"))?;
                ensure(
                    relevances.iter().flatten().all(|&relevance| relevance >= 0.0),
                    "relevances",
                    "has a negative entry",
                )?;
                ("relevances", relevances.len(), Metric::Diagonal)
            }
            (_, Some(omega)) => {
                let rank = omega.first().map_or(0, Vec::len);
                ensure(
                    rank > 0 && omega.iter().all(|matrix| matrix.len() == rank),
                    "omega",
                    "must hold matrices of one size, with at least one row",
                )?;
                omega.iter().flatten().try_for_each(|row| length("omega", row.len(), n, "features"))?;
                self.bias.iter().try_for_each(|bias| length("bias", bias.len(), rank, "rows in \"omega\""))?;
                let activation = self.projection_activation.unwrap_or(LayerActivation::Identity);
                (
                    "omega",
                    omega.len(),
                    if self.bias.is_some() { Metric::Layer { rank, activation } } else { Metric::Matrix { rank } },
                )
            }
            _ => ("model", 1, Metric::None),
        };
        ensure(
            metrics == 1 || self.model.is_local(),
            key,
            &format!("has {metrics} metrics, but {} has one", self.model),
        )?;
        let prototype_metrics = match &self.prototype_metrics {
            Some(given) => given.clone(),
            None if metrics == 1 => vec![0; count],
            None => length(key, metrics, count, "prototypes, and no \"prototype_metrics\"")
                .map(|()| (0..count).collect())?,
        };
        length("prototype_metrics", prototype_metrics.len(), count, "prototypes")?;
        ensure(
            prototype_metrics.iter().all(|&metric| metric < metrics),
            "prototype_metrics",
            &format!("must count from 0, below the {metrics} in \"{key}\""),
        )?;

        let steepness = self.steepness.unwrap_or(1.0);
        ensure(steepness > 0.0, "steepness", "must be above 0")?;
        let phi = Phi::parse(self.activation.as_deref().unwrap_or("identity"))
            .map_err(|error| fault("activation", format!("is wrong: {error}")))?;
        let distance = self
            .distance
            .as_deref()
            .map(Distance::parse)
            .transpose()
            .map_err(|error| fault("distance", format!("is wrong: {error}")))?;
        let network = Network {
            kind: self.model,
            features: n,
            classes: self.classes.len(),
            prototype_classes,
            metric,
            metrics,
            prototype_metrics,
            distance: distance.filter(|distance| distance.name != Some(SQUARED_EUCLIDEAN)),
            params: Vec::new(),
            response: self.response_activation.unwrap_or(LayerActivation::Identity),
            loss: if self.cost == Some(Cost::Likelihood) { Loss::Likelihood } else { Loss::Margin { phi, steepness } },
        };
        let of = if self.bias.is_some() { "rows in \"omega\"" } else { "features" };
        self.prototypes
            .iter()
            .enumerate()
            .try_for_each(|(k, row)| length(&format!("prototypes[{k}]"), row.len(), network.prototype_width(), of))?;
        Ok(network)
    }

    fn add_params(&self, network: &mut Network, parameters: &mut Vec<f64>) -> Result<()> {
        for (name, value) in self.params.iter().flatten() {
            let key = format!("params.{name}");
            let (dimensions, values) =
                flattened(value).ok_or_else(|| fault(&key, "must be a number, or lists of numbers of equal length"))?;
            ensure(
                network.uses(name) && !RESERVED.contains(&name.as_str()),
                &key,
                "is not a parameter of the distance or the activation",
            )?;
            let local = dimensions.len() == 3 || self.local_params.iter().flatten().any(|local| local == name);
            ensure(dimensions.len() <= 3, &key, "has more dimensions than a matrix for each prototype")?;
            if local {
                length(&key, dimensions.first().copied().unwrap_or(1), network.prototypes(), "prototypes")?;
            }
            let is_fixed = network
                .distance
                .as_ref()
                .is_some_and(|distance| distance.name.is_some() && distance.formula.uses(name));
            ensure(!(is_fixed && local), &key, "belongs to a named distance, and cannot be local")?;
            parameters.extend(values.iter().filter(|_| !is_fixed));
            network.params.push(Param {
                name: name.clone(),
                shape: Shape::of(&dimensions[usize::from(local)..]),
                local,
                fixed: is_fixed.then_some(values),
            });
        }
        let is_known = |name: &String| network.params.iter().any(|param| param.name == *name);
        ensure(self.local_params.iter().flatten().all(is_known), "local_params", "has a name that is not in \"params\"")
    }

    fn preprocess(&self) -> Result<Preprocess> {
        let (n, scaling) = (self.features.len(), self.scaling.as_ref());
        let vectors = [
            ("scaling.offset", scaling.map(|scaling| &scaling.offset), false),
            ("scaling.scale", scaling.map(|scaling| &scaling.scale), true),
            ("asinh.offset", self.asinh.as_ref().map(|bulk| &bulk.offset), false),
            ("asinh.scale", self.asinh.as_ref().map(|bulk| &bulk.scale), true),
            ("log_floor", self.log_floor.as_ref(), true),
            ("fill", self.fill.as_ref(), false),
        ];
        for (key, values, is_positive) in vectors {
            let Some(values) = values else { continue };
            length(key, values.len(), n, "features")?;
            ensure(!is_positive || values.iter().all(|&value| value > 0.0), key, "must be above 0")?;
        }
        let fill = (self.model == ModelKind::Mln).then(|| self.fill.clone().unwrap_or_else(|| vec![0.0; n]));
        Ok(Preprocess {
            transform: self.transform.and_then(Transform::if_any),
            log_floor: self.log_floor.clone().unwrap_or_default(),
            asinh: self.asinh.clone(),
            scaling: self.scaling.clone(),
            fill,
        })
    }
}
