//! The cost, written once as a graph. Every gradient method but the hand-written one starts here.

use lvqkit_diff::graph::{Graph, Node, Program, Shape, Stage};

use super::definition::Network;
use crate::loss::LossOperands;
use crate::metric::graph::{Slots, input, with_gaps};
use crate::parameters::Operands;
use crate::support::error::Result;

pub(crate) struct CostGraph {
    pub program: Program,
    /// The projected rows. The search reads them here, so that they are not computed twice.
    pub projection: Option<Node>,
}

impl Network {
    /// Each row's weighted cost. The first [`slots`](Self::slots) lists of indices pick the
    /// prototypes, and as many more pick their copies of the metric.
    pub fn cost_graph(&self, has_gaps: bool) -> Result<CostGraph> {
        let mut graph = Graph::default();
        let rows = graph.input(input::ROWS, Shape::Vector(self.sizes().features), Stage::Rows);
        let mut operands = Operands::of_all_prototypes(&mut graph, &self.layout, rows);
        let projection = if has_gaps { None } else { self.metric.projection_node(&mut graph, &operands) };
        if self.has_layer() {
            operands.x = projection.expect("the inputs of a layer have no gaps");
        }

        let mut responses = Vec::new();
        for slot in 0..self.slots() {
            let operands =
                if has_gaps { with_gaps(&mut graph, &*self.metric, &operands, slot) } else { operands.clone() };
            let slots = Slots { prototype: slot, metric: self.slots() + slot };
            let distance = self.metric.distance_node(&mut graph, &operands, slots)?;
            let mut distance = graph.gather(distance, slot);
            if self.loss.takes_homes() {
                let stretch = graph.input(input::stretch(slot), Shape::Scalar, Stage::Indexed);
                distance = graph.mul(stretch, distance);
            }
            responses.push(self.response().node(&mut graph, distance));
        }
        let mut row_input = |position| graph.input(position, Shape::Scalar, Stage::Indexed);
        let loss_operands = LossOperands {
            responses,
            parameters: operands,
            nearest: row_input(input::NEAREST),
            nearest_right: row_input(input::NEAREST_RIGHT),
            is_right: (0..self.slots()).map(input::is_right).map(row_input).collect(),
        };
        let cost = self.loss.node(&mut graph, &loss_operands)?;
        let weights = graph.input(input::WEIGHTS, Shape::Scalar, Stage::Rows);
        let output = graph.mul(weights, cost);
        Ok(CostGraph { program: Program::new(graph, output, projection.as_slice(), &[]), projection })
    }
}
