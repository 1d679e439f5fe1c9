//! A model's whole prediction as a program, for the exporters.

use super::calibration::{Border, Calibration, TrustScore};
use super::decision::{DecisionRule, TIE};
use super::fitted::Model;
use crate::loss::{Pooling, Tails};
use crate::metric::graph::input;
use crate::program::{Builder, Id, Program, Value, from_graph};
use crate::support::error::Result;

/// What an exported model computes from a row. Each [`Id`] is a value of the program.
#[derive(Clone, Debug)]
pub struct Export {
    /// All the operations.
    pub program: Program,
    /// The row in the model's units.
    pub prepared: Id,
    /// The distance to each prototype. It follows from the prepared row alone.
    pub distances: Id,
    /// The logarithm of each prototype's score.
    pub scores: Id,
    /// They are even for a refused row.
    pub probabilities: Id,
    /// The position of the class, or −1 for a row that `predict` gives no class or an error.
    pub class: Id,
    /// The prototypes in the model's units, if an explanation splits their distances into one term for each feature.
    pub prototypes: Option<Vec<Vec<f64>>>,
    /// What a gap becomes, in the same units.
    pub fill: Option<Vec<f64>>,
    /// The lowest and the highest training value of each feature, if they are known in the table's units.
    pub ranges: Option<[Vec<f64>; 2]>,
}

/// A calibrated threshold is the probability of one of the rows. It is moved by this much, so that a runtime which rounds
/// differently leaves that row on the same side.
fn slack(threshold: f64) -> f64 {
    TIE * threshold.min(1.0 - threshold).max(0.0)
}

fn distances<'p>(model: &Model, prepared: Value<'p>) -> Result<Value<'p>> {
    let network = &model.network;
    let (layout, sizes, centre) = (&network.layout, network.sizes(), network.centre(&model.parameters));
    let parameters = network.centred(&model.parameters, &centre);
    let (graph, distance) = network.distance_graph(model.preparation.fill.is_none())?;

    let row = if centre.iter().all(|&entry| entry == 0.0) { prepared } else { prepared - &centre };
    let each: Vec<usize> = (0..sizes.prototypes()).collect();
    let value_of = |slot: usize| match slot {
        input::ROWS => row,
        input::GAPS => row.if_present(0.0, 1.0),
        _ => row.filled(row.table(&parameters[layout.prototype_range()], sizes.features, &each)),
    };
    let distance = from_graph(graph, distance, &parameters, &value_of, [&each, &sizes.prototype_metrics])?;
    Ok(distance.for_each_prototype(each.len()))
}

/// Combines the entries of each class's prototypes. A class that has fewer than the others is padded with `neutral`.
fn by_class<'p>(
    model: &Model,
    values: Value<'p>,
    neutral: f64,
    combine: fn(Value<'p>, Value<'p>) -> Value<'p>,
) -> Value<'p> {
    let mut members = vec![Vec::new(); model.classes.len()];
    model.prototype_classes().iter().enumerate().for_each(|(prototype, &class)| members[class].push(prototype));
    let nth_of_each = |n: usize| {
        let is_there: Vec<f64> = members.iter().map(|own| f64::from(n < own.len())).collect();
        let picked = values.pick(members.iter().map(|own| own.get(n).copied().unwrap_or(0)));
        if is_there.contains(&0.0) { values.constant(&is_there).if_above(0.0, picked, neutral) } else { picked }
    };
    (1..members.iter().map(Vec::len).max().unwrap_or(0)).map(nth_of_each).fold(nth_of_each(0), combine)
}

impl Export {
    /// Follows [`Model::assess`] step by step.
    pub fn of(model: &Model) -> Result<Self> {
        let (builder, rule) = (Builder::new(model.features.len()), DecisionRule::of(model));
        let (owners, pooling) = (model.prototype_classes(), model.network.loss.pooling());
        let prepared = model.preparation.export(builder.input());
        let distances = distances(model, prepared)?;
        // A formula may have no value for a row, and a wild row may overflow.
        (distances * 0.0).sum().present().require();

        let responses = model.network.response().export(distances);
        let scores = match &rule.tails {
            Some(Tails { biases, decay, tail }) => (responses / *tail + 1.0).ln() * -decay + biases,
            None => (responses.smallest() - responses) / model.temperature,
        };
        let mut pooled = by_class(model, scores, f64::NEG_INFINITY, Value::max);
        if pooling == Pooling::Sum {
            let lags = scores - pooled.pick(owners.iter().copied());
            pooled = (pooled + by_class(model, lags.exp(), 0.0, |a, b| a + b).ln()) / rule.softening;
        }
        let odds = (pooled - pooled.largest()).exp();
        let probabilities = odds / odds.sum();

        let classes: Vec<f64> = owners.iter().map(|&class| class as f64).collect();
        let mut class = distances.constant(&classes).at(distances.negated().first_largest());
        if pooling == Pooling::Sum {
            class =
                probabilities.largest().if_above(probabilities.at(class) + TIE, probabilities.first_largest(), class);
        }
        if let Some(Border { positive, threshold }) = Border::of(model) {
            class = probabilities.pick([positive]).if_above(
                threshold + slack(threshold),
                positive as f64,
                (1 - positive) as f64,
            );
        }
        let is_usable = builder.is_usable();
        let (metric, prototypes) = (&model.network.metric, model.view().prototypes());
        let has_terms = metric.properties().is_shift_invariant()
            || (!model.network.has_layer()
                && metric.terms(model.view(), &prototypes[..model.features.len()], 0).is_some());
        Ok(Self {
            prototypes: has_terms.then(|| prototypes.chunks(model.features.len()).map(<[f64]>::to_vec).collect()),
            fill: model.preparation.fill.clone(),
            ranges: model.ranges_in_table_units().map(|ranges| [ranges.low, ranges.high]),
            prepared: prepared.id,
            distances: distances.id,
            scores: scores.id,
            probabilities: is_usable.if_above(0.0, probabilities, 1.0 / model.classes.len() as f64).id,
            class: is_usable.if_above(0.0, class, -1.0).id,
            program: builder.finish(),
        })
    }
}

/// The ways in which a calibrated model withholds or qualifies its answer.
#[derive(Clone, Debug, Default)]
pub struct Abstentions {
    /// A row is rejected if this score is below the threshold.
    pub reject: Option<(TrustScore, f64)>,
    /// For each class, the least probability that puts it into a row's set.
    pub sets: Option<Vec<f64>>,
    /// A row is an outlier if every prototype is farther than this.
    pub outliers: Option<f64>,
}

impl Abstentions {
    /// Those of this model.
    pub fn of(model: &Model) -> Self {
        model.calibration.as_ref().map_or(Self::default(), |Calibration { reject, sets, outliers, .. }| Self {
            reject: reject.as_ref().map(|reject| (reject.score, reject.threshold - slack(reject.threshold))),
            sets: sets.as_ref().map(|sets| sets.thresholds.iter().map(|&least| least - slack(least)).collect()),
            outliers: outliers.as_ref().map(|outliers| outliers.threshold * (1.0 + TIE)),
        })
    }
}
