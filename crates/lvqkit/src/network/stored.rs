//! A network and its numbers in the model file. The metric and the loss only name their blocks and
//! options, and all the reading and checking of those is done here.

use std::collections::HashMap;

use lvqkit_diff::graph::Shape;
use serde_json::{Map, Value, json};

use super::definition::{Network, NetworkParts};
use super::kind::ModelKind;
use super::search::Search;
use crate::loss::{AnyLoss, Cost};
use crate::metric::MetricOptions;
use crate::parameters::stored::{Flattened, StoredBlock, flattened};
use crate::parameters::{
    Block, Constant, Copies, MAX_PARAMETERS, Owner, Parametrisation, RESERVED_NAMES, Sizes, TEMPERATURE,
};
use crate::support::error::Result;
use crate::support::keys::{KeyReader, KeyWriter, ensure, ensure_length, key_error};

/// The cost of a model whose file has no key "cost".
const UNNAMED_COST: Cost = Cost::Margin;

pub(crate) struct StoredNetwork {
    pub network: Network,
    pub parameters: Vec<f64>,
    /// The τ of the probabilities. If the loss learns it, it is among the parameters too.
    pub temperature: f64,
}

impl Network {
    pub fn write_keys(&self, keys: &mut KeyWriter, classes: &[String], parameters: &[f64], temperature: f64) {
        let sizes = self.sizes();
        keys.put("prototype_classes", sizes.prototype_classes.iter().map(|&class| classes[class].as_str()).collect());
        if self.kind.member().is_local {
            keys.put("prototype_metrics", json!(sizes.prototype_metrics));
        }
        self.options.write(keys, self.kind.metric_options());
        let local_blocks = self.layout.blocks_of(Owner::Formula).filter(|block| block.copies == Copies::PerPrototype);
        let local_names: Vec<&String> = local_blocks.map(|block| &block.name).collect();
        if !local_names.is_empty() {
            keys.put("local_params", json!(local_names));
        }
        self.layout.view(parameters).write(keys, true);
        if self.loss.cost() != UNNAMED_COST {
            keys.put("cost", json!(self.loss.cost()));
        }
        self.loss.write(keys);
        keys.put(TEMPERATURE, json!(temperature));
    }
}

impl StoredNetwork {
    pub fn read(keys: &mut KeyReader, kind: ModelKind, features: usize, classes: &[String]) -> Result<Self> {
        let prototype_classes = read_prototype_classes(keys, classes)?;
        let temperature = keys.optional(TEMPERATURE)?.unwrap_or(1.0);
        ensure(temperature > 0.0, TEMPERATURE, "must be above 0")?;
        let cost = keys.optional("cost")?.or(kind.member().own_cost).unwrap_or(UNNAMED_COST);
        ensure(kind.takes_cost(cost), "cost", format_args!("is {cost}, which {kind} cannot have"))?;
        // The rank and the number of metrics stay provisional until the blocks have shown them.
        let prototype_metrics = vec![0; prototype_classes.len()];
        let mut parts = NetworkParts {
            kind,
            options: MetricOptions::read(keys, kind.metric_options(), features)?,
            loss: AnyLoss::read(cost, keys, kind.member().kohonen.is_none())?,
            sizes: Sizes {
                features,
                rank: 0,
                classes: classes.len(),
                prototype_classes,
                metrics: 1,
                prototype_metrics,
            },
            formula_blocks: Vec::new(),
            constants: Vec::new(),
        };
        let mut stored_blocks = HashMap::new();
        for block in Network::from(parts.clone()).layout.blocks().iter().filter(|block| !is_temperature(block)) {
            let stored = StoredBlock::read(keys, block)?;
            if block.copies == Copies::PerMetric {
                take_sizes_from(&stored, block, kind, &mut parts.sizes, keys)?;
            }
            stored_blocks.insert(block.name.clone(), stored);
        }
        let mut formula_values = read_formula_parameters(keys, &mut parts)?.into_iter();

        let network = Network::from(parts);
        let mut parameters = Vec::new();
        for block in network.layout.blocks() {
            if is_temperature(block) {
                parameters.push(temperature);
            } else if block.owner == Owner::Formula {
                parameters.extend(formula_values.next().unwrap_or_default());
            } else if let Some(stored) = stored_blocks.remove(&block.name) {
                stored.append_to(&mut parameters, block, network.sizes())?;
                check_values(block, &parameters[block.range.clone()])?;
            }
        }
        let too_many = format_args!("and the metrics are past the limit of {MAX_PARAMETERS} numbers");
        ensure(parameters.len() <= MAX_PARAMETERS, "prototypes", too_many)?;

        // A formula shows its mistakes only when it is turned into a graph.
        Search::<f64>::new(&network).map_err(|error| key_error("distance", format_args!("is wrong: {error}")))?;
        if network.loss.formula().is_some() {
            network.cost_graph(false).map_err(|error| key_error("activation", format_args!("is wrong: {error}")))?;
        }
        Ok(Self { network, parameters, temperature })
    }
}

fn is_temperature(block: &Block) -> bool {
    block.owner == Owner::Loss && block.name == TEMPERATURE
}

fn read_prototype_classes(keys: &mut KeyReader, classes: &[String]) -> Result<Vec<usize>> {
    const KEY: &str = "prototype_classes";
    let names: Vec<String> = keys.required(KEY)?;
    let position = |name: &String| {
        let found = classes.iter().position(|class| class == name);
        found.ok_or_else(|| key_error(KEY, format_args!("has {name:?}, which is not in \"classes\"")))
    };
    let positions = names.iter().map(position).collect::<Result<_>>()?;
    match classes.iter().find(|class| !names.contains(class)) {
        Some(class) => Err(key_error(KEY, format_args!("has no prototype of the class {class:?}"))),
        None => Ok(positions),
    }
}

/// A block of the metric shows the rank and the number of metrics. If there are several such blocks, they must agree.
fn take_sizes_from(
    stored: &StoredBlock,
    block: &Block,
    kind: ModelKind,
    sizes: &mut Sizes,
    keys: &mut KeyReader,
) -> Result<()> {
    const KEY: &str = "prototype_metrics";
    let lengths = stored.leading_lengths();
    ensure(!lengths.contains(&0), &block.name, "has an empty list")?;
    if let [_, rank, _] = lengths[..] {
        sizes.rank = rank;
    }
    let (metrics, prototypes) = (lengths[0], sizes.prototypes());
    let too_many = format_args!("has {metrics} metrics, but {kind} has one");
    ensure(metrics == 1 || kind.member().is_local, &block.name, too_many)?;
    if let Some(given) = keys.optional::<Vec<usize>>(KEY)? {
        ensure_length(KEY, given.len(), prototypes, "prototypes")?;
        let out_of_range = format_args!("must count from 0, below the {metrics} in \"{}\"", block.name);
        ensure(given.iter().all(|&metric| metric < metrics), KEY, out_of_range)?;
        sizes.prototype_metrics = given;
    } else if metrics != sizes.metrics {
        ensure_length(&block.name, metrics, prototypes, "prototypes, and no \"prototype_metrics\"")?;
        sizes.prototype_metrics = (0..prototypes).collect();
    }
    sizes.metrics = metrics;
    Ok(())
}

fn check_values(block: &Block, values: &[f64]) -> Result<()> {
    let all = |test: fn(&f64) -> bool, complaint: &str| ensure(values.iter().all(test), &block.name, complaint);
    all(|value| value.abs() <= 1e150, "has a number past the limit of 1e150")?;
    match block.parametrisation {
        Parametrisation::Simplex => all(|&value| value >= 0.0, "has a negative entry"),
        Parametrisation::Positive => all(|&value| value > 0.0, "must be above 0"),
        Parametrisation::Free | Parametrisation::Position | Parametrisation::UnitMatrix => Ok(()),
    }
}

/// Adds the blocks and the constants of the formulas to the parts, and returns the values of each block.
fn read_formula_parameters(keys: &mut KeyReader, parts: &mut NetworkParts) -> Result<Vec<Vec<f64>>> {
    let arrays: Map<String, Value> = keys.optional("params")?.unwrap_or_default();
    let local_names: Vec<String> = keys.optional("local_params")?.unwrap_or_default();
    let are_known = local_names.iter().all(|name| arrays.contains_key(name));
    ensure(are_known, "local_params", "has a name that is not in \"params\"")?;

    let mut learned_values = Vec::new();
    for (name, array) in arrays {
        let key = format!("params.{name}");
        let Flattened { dimensions, values } = flattened(&array)
            .ok_or_else(|| key_error(&key, "must be a number, or lists of numbers of equal length"))?;
        let is_read = parts.reads(&name) && !RESERVED_NAMES.contains(&name.as_str());
        ensure(is_read, &key, "is not a parameter of the distance or the activation")?;
        ensure(dimensions.len() <= 3, &key, "has more dimensions than a matrix for each prototype")?;
        let is_local = dimensions.len() == 3 || local_names.contains(&name);
        if is_local {
            ensure_length(&key, dimensions.first().copied().unwrap_or(1), parts.sizes.prototypes(), "prototypes")?;
        }
        let shape = Shape::of(&dimensions[usize::from(is_local)..]);
        if parts.is_constant(&name) {
            ensure(!is_local, &key, "belongs to a named distance, and cannot be local")?;
            parts.constants.push(Constant { name, shape, values });
        } else {
            parts.formula_blocks.push(Block::of_formula(&name, shape, is_local));
            learned_values.push(values);
        }
    }
    Ok(learned_values)
}
