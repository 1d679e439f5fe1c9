//! A network as JSON, for a runtime that evaluates our graphs with array operations of its own, as PyTorch does.
//!
//! Such a runtime picks the winners and follows the graphs. It knows no metric or loss by name.

use lvqkit_diff::graph::{Axis, Graph, Node, Op, Shape, Stage};
use serde_json::{Value, json};

use super::definition::Network;
use super::penalty::Penalty;
use crate::loss::{Contenders, Mark, Pooling};
use crate::metric::graph::{Slots, input};
use crate::parameters::{Block, Operands, Owner, Parametrisation, TEMPERATURE};
use crate::support::error::Result;

/// What an input is, and the slot that it belongs to.
fn input_name(position: usize) -> (&'static str, usize) {
    let of_slot = position.checked_sub(input::filled(0)).map(|offset| offset / (input::filled(1) - input::filled(0)));
    match (position, of_slot) {
        (input::ROWS, _) => ("rows", 0),
        (input::WEIGHTS, _) => ("weights", 0),
        (input::GAPS, _) => ("gaps", 0),
        (input::NEAREST, _) => ("nearest", 0),
        (input::NEAREST_RIGHT, _) => ("nearest_right", 0),
        (_, None) => (Mark::ALL[position - input::mark(0)].name(), 0),
        (_, Some(slot)) if position == input::filled(slot) => ("filled", slot),
        (_, Some(slot)) if position == input::is_right(slot) => ("is_right", slot),
        (_, Some(slot)) if position == input::stretch(slot) => ("stretch", slot),
        (_, Some(slot)) => ("distance", slot),
    }
}

/// The nodes that the output needs, operands first. The output is the last.
fn nodes(graph: &Graph, output: Node) -> Value {
    let needed = graph.needed(&[output], &[]);
    let describe = |&node: &Node| {
        let entry = &graph[node];
        let (op, detail) = match &entry.op {
            Op::Parameter { offset, .. } => ("parameter", json!(offset)),
            Op::Input { slot, .. } => ("input", json!(input_name(*slot))),
            Op::Constant { bits, .. } => ("constant", json!(bits)),
            Op::Unary(op, _) => ("function", json!(format!("{op:?}"))),
            Op::Binary(op, _) => ("function", json!(format!("{op:?}"))),
            Op::Sum(_) => ("sum", Value::Null),
            Op::Dot(_) => ("dot", Value::Null),
            Op::Mark { largest, .. } => ("mark", json!(largest)),
            Op::Peak { .. } => ("peak", Value::Null),
            Op::Stack(_) => ("stack", Value::Null),
            Op::Regroup { picks, backwards: false, .. } => ("regroup", json!(picks[..])),
            Op::Transpose(_) => ("transpose", Value::Null),
            Op::Apply { slot, .. } => ("apply", json!(slot)),
            Op::Product { sizes, .. } => ("product", json!(sizes)),
            Op::Gather { slot, .. } => ("gather", json!(slot)),
            Op::Collect { .. } | Op::Regroup { backwards: true, .. } => unreachable!("only derivatives have these"),
        };
        json!({
            "op": op,
            "detail": detail,
            "operands": entry.op.operands().map(|operand| needed.partition_point(|&known| known < operand)).collect::<Vec<_>>(),
            "shape": entry.shape.dimensions(),
            "items": if let Axis::Table(items) = entry.axis { items } else { 1 },
            "is_indexed": entry.stage == Stage::Indexed,
        })
    };
    needed.iter().map(describe).collect()
}

impl Network {
    /// From the rows to the prototypes that [`Slots::SINGLE`] picks.
    fn distance_nodes(&self, has_gaps: bool) -> Result<Value> {
        let (mut graph, distance) = self.distance_graph(has_gaps)?;
        let distance = graph.gather(distance, Slots::SINGLE.prototype);
        Ok(nodes(&graph, distance))
    }

    /// From the vector of a row's distances to their responses, and to the logarithms of the prototypes' scores.
    fn score_nodes(&self, temperature: f64) -> [Value; 2] {
        let mut graph = Graph::default();
        let distances = graph.input(input::distance(0), Shape::Vector(self.sizes().prototypes()), Stage::Rows);
        let operands = Operands::of_all_prototypes(&mut graph, &self.layout, distances);
        let responses = self.response().node(&mut graph, distances);
        let scores = self.loss.score_node(&mut graph, &operands, responses).unwrap_or_else(|| {
            let learned = self.layout.temperature().map(|_| operands.block(Owner::Loss, TEMPERATURE));
            let temperature = learned.unwrap_or_else(|| graph.constant(temperature));
            let ratios = graph.binary(lvqkit_diff::graph::Binary::Div, responses, temperature);
            graph.unary(lvqkit_diff::graph::Unary::Neg, ratios)
        });
        [responses, scores].map(|output| nodes(&graph, output))
    }

    /// The scores take this temperature, unless the loss learns one.
    pub fn description(&self, temperature: f64) -> Result<Value> {
        let (sizes, contenders, loss) = (self.sizes(), self.loss.contenders(), self.loss_graph()?.program);
        let block = |block: &Block| {
            let copies = Some(sizes.count(block.copies)).filter(|&copies| copies > 1);
            json!({
                "name": block.name,
                "start": block.range.start,
                "shape": copies.into_iter().chain(block.shape.dimensions()).collect::<Vec<_>>(),
                "is_learned": block.parametrisation != Parametrisation::Frozen,
                "is_free": matches!(block.parametrisation, Parametrisation::Free | Parametrisation::Position | Parametrisation::UnitMatrix | Parametrisation::Frozen),
            })
        };
        let [responses, scores] = self.score_nodes(temperature);
        Ok(json!({
            "blocks": self.layout.blocks().iter().map(block).collect::<Vec<_>>(),
            "classes": sizes.classes,
            "picks": [sizes.prototype_classes, sizes.prototype_metrics],
            "slots": {
                "pair": contenders != Contenders::All,
                "each_class": !contenders.of_classes(sizes).is_empty(),
                "all": !contenders.of_all(sizes).is_empty(),
            },
            "sums_scores": self.loss.pooling() == Pooling::Sum,
            "distance": self.distance_nodes(false)?,
            "distance_with_gaps": (!self.metric.needs_filled_gaps()).then(|| self.distance_nodes(true)).transpose()?,
            "responses": responses,
            "scores": scores,
            "loss": nodes(&loss.graph, loss.output),
            "penalty": Penalty::of(self)?.map(|Penalty(program)| nodes(&program.graph, program.output)),
        }))
    }
}
