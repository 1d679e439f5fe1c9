//! The model file: one JSON object. `docs/model-file.md` describes it.

use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::json::{nested, readable};
use crate::network::{Metric, Network};
use crate::output::WholeFile;
use crate::preprocess::Scaling;
use crate::{
    Calibration, Columns, Cost, Error, ErrorKind, LayerActivation, Model, ModelKind, Result, Training, Transform,
};

const FORMAT: &str = "lvqkit";
const VERSION: u64 = 1;
const MAX_BYTES: u64 = 2 << 30;

/// The keys as they stand in a file, not yet checked against each other.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Contents {
    #[serde(rename = "format")]
    _format: String,
    #[serde(rename = "version")]
    _version: u64,
    pub model: ModelKind,
    pub features: Vec<String>,
    pub classes: Vec<String>,
    pub prototypes: Vec<Vec<f64>>,
    pub prototype_classes: Vec<String>,
    pub activation: Option<String>,
    pub steepness: Option<f64>,
    pub cost: Option<Cost>,
    pub temperature: Option<f64>,
    pub relevances: Option<Vec<Vec<f64>>>,
    pub omega: Option<Vec<Vec<Vec<f64>>>>,
    pub prototype_metrics: Option<Vec<usize>>,
    pub bias: Option<Vec<f64>>,
    pub projection_activation: Option<LayerActivation>,
    pub response_activation: Option<LayerActivation>,
    pub distance: Option<String>,
    pub params: Option<Map<String, Value>>,
    pub local_params: Option<Vec<String>>,
    pub transform: Option<Transform>,
    pub log_floor: Option<Vec<f64>>,
    pub asinh: Option<Scaling>,
    pub scaling: Option<Scaling>,
    pub fill: Option<Vec<f64>>,
    pub columns: Option<Columns>,
    pub calibration: Option<Calibration>,
    pub training: Option<Training>,
}

pub(super) fn damaged(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::ModelFile, message)
}

/// The learned numbers, or a gradient in them, under their keys in the file.
pub(crate) fn parameter_keys(network: &Network, values: &[f64], with_fixed: bool) -> Map<String, Value> {
    let mut keys = Map::new();
    let mut add = |key: &str, value| keys.insert(key.to_owned(), value);
    add("prototypes", nested(&values[network.prototype_range()], &[network.prototypes(), network.prototype_width()]));
    let metrics = &values[network.metric_range()];
    match network.metric {
        Metric::None => None,
        Metric::Diagonal => add("relevances", nested(metrics, &[network.metrics, network.features])),
        Metric::Matrix { rank } | Metric::Layer { rank, .. } => {
            add("omega", nested(metrics, &[network.metrics, rank, network.features]))
        }
    };
    if !network.bias_range().is_empty() {
        add("bias", json!(values[network.bias_range()]));
    }
    let params = network.named_params(values).take(if with_fixed { usize::MAX } else { network.learned().count() });
    let params: Map<_, _> =
        params.map(|(name, dimensions, values)| (name.to_owned(), nested(values, &dimensions))).collect();
    if !params.is_empty() {
        add("params", params.into());
    }
    if let Some(at) = network.temperature() {
        add("temperature", json!(values[at]));
    }
    keys
}

impl Model {
    /// The text of the model file. Every number survives it exactly.
    pub fn to_json(&self) -> String {
        let (network, preprocess) = (&self.network, &self.preprocess);
        let prototype_classes: Vec<&String> =
            network.prototype_classes.iter().map(|&class| &self.classes[class]).collect();
        let margin = self.activation();
        let layer = if let Metric::Layer { activation, .. } = network.metric { Some(activation) } else { None };
        let local: Vec<&String> = network.params.iter().filter(|param| param.local).map(|param| &param.name).collect();
        let head = json!({
            "format": FORMAT,
            "version": VERSION,
            "model": network.kind,
            "features": self.features,
            "classes": self.classes,
            "prototype_classes": prototype_classes,
            "prototype_metrics": network.kind.is_local().then_some(&network.prototype_metrics),
            "distance": self.distance(),
            "local_params": (!local.is_empty()).then_some(local),
        });
        let tail = json!({
            "projection_activation": layer,
            "response_activation": (network.response != LayerActivation::Identity).then_some(network.response),
            "cost": margin.is_none().then_some(Cost::Likelihood),
            "activation": margin.map(|(phi, _)| phi),
            "steepness": margin.map(|(_, steepness)| steepness),
            "temperature": self.temperature,
            "transform": preprocess.transform,
            "log_floor": (!preprocess.log_floor.is_empty()).then_some(&preprocess.log_floor),
            "asinh": preprocess.asinh,
            "scaling": preprocess.scaling,
            "fill": preprocess.fill,
            "columns": (self.columns != Columns::default()).then_some(&self.columns),
            "calibration": self.calibration,
            "training": self.training,
        });
        let parts = [head, parameter_keys(network, &self.parameters, true).into(), tail];
        let keys = parts
            .into_iter()
            .filter_map(|part| if let Value::Object(keys) = part { Some(keys) } else { None })
            .flatten();
        let mut text = String::new();
        readable(&keys.filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into(), 0, &mut text);
        text + "\n"
    }

    /// Reads the text of a model file, as it is: nothing is renormalised, and an unknown key is an error.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tag {
            format: Option<String>,
            version: Option<u64>,
        }
        fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
            let mut reader = serde_json::Deserializer::from_str(text);
            let parsed = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
                let (key, cause) = (error.path().to_string(), error.inner().to_string().replace('`', "\""));
                let state = if error.inner().is_eof() { "cut off" } else { "damaged" };
                damaged(if key == "." {
                    format!("the model file is {state}: {cause}")
                } else {
                    format!("the model file is {state} at \"{key}\": {cause}")
                })
            })?;
            reader.end().map_err(|error| damaged(format!("the model file is damaged: {error}")))?;
            Ok(parsed)
        }

        let text = text.trim_start_matches('\u{feff}');
        let not_ours =
            || damaged(format!("this is not a model file: that is a JSON object whose \"format\" is \"{FORMAT}\""));
        if !text.trim_start().starts_with('{') {
            return Err(not_ours());
        }
        let tag: Tag = parse(text)?;
        match (tag.format.as_deref(), tag.version) {
            (Some(FORMAT), Some(VERSION)) => parse::<Contents>(text)?.check(),
            (Some(FORMAT), Some(later @ 2..)) => {
                Err(damaged(format!("the model file has \"version\" {later}, but this release reads up to {VERSION}"))
                    .with_help("upgrade lvqkit"))
            }
            (Some(FORMAT), _) => Err(damaged(format!("the key \"version\" must be {VERSION}"))),
            _ => Err(not_ours()),
        }
    }

    /// Writes the model file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        WholeFile::create(path.as_ref())?.finish(self.to_json().as_bytes())
    }

    /// Reads a model file of at most 2 GiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let read = || -> std::io::Result<Option<Vec<u8>>> {
            let (file, mut bytes) = (std::fs::File::open(&path)?, Vec::new());
            let fits = file.metadata()?.len() <= MAX_BYTES
                && file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_BYTES;
            Ok(fits.then_some(bytes))
        };
        let model = match read() {
            Ok(Some(bytes)) => str::from_utf8(&bytes)
                .map_err(|_| damaged("this is not a model file: that is JSON in UTF-8"))
                .and_then(Self::from_json),
            Ok(None) => Err(damaged("the file is past the limit of 2 GiB for a model")),
            Err(cause) => Err(damaged(format!("cannot read the model: {cause}"))),
        };
        model.map_err(|error| error.in_file(&path.as_ref().display().to_string()))
    }
}
