//! The cost, written once as a graph. Every gradient method but the hand-written one starts here.

use lvqkit_diff::graph::{Axis, Graph, Node, Program, Shape, Stage};

use super::definition::Network;
use crate::loss::{LossOperands, Mark};
use crate::metric::graph::{Slots, input, with_gaps};
use crate::parameters::Operands;
use crate::support::error::Result;

pub(crate) struct CostGraph {
    pub program: Program,
    /// The projected rows. The search reads them here, so that they are not computed twice.
    pub projection: Option<Node>,
}

/// The cost of rows whose distances are known.
pub(crate) struct LossGraph {
    pub program: Program,
    /// The input that has each slot's distance.
    pub distances: Vec<Node>,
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

        let mut distances = Vec::new();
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
            distances.push(distance);
        }
        let output = self.weighted_cost(&mut graph, operands, &distances)?;
        Ok(CostGraph { program: Program::new(graph, output, projection.as_slice(), &[]), projection })
    }

    /// The distance from rows in the model's units to the prototype that [`Slots::SINGLE`] picks.
    pub fn distance_graph(&self, has_gaps: bool) -> Result<(Graph, Node)> {
        let mut graph = Graph::default();
        let x = graph.input(input::ROWS, Shape::Vector(self.sizes().features), Stage::Rows);
        let mut operands = Operands::of_all_prototypes(&mut graph, &self.layout, x);
        if self.has_layer() {
            operands.x = self.metric.projection_node(&mut graph, &operands).unwrap_or(x);
        } else if has_gaps {
            operands = with_gaps(&mut graph, &*self.metric, &operands, Slots::SINGLE.prototype);
        }
        let distance = self.metric.distance_node(&mut graph, &operands, Slots::SINGLE)?;
        Ok((graph, distance))
    }

    /// The cost without the metric.
    pub fn loss_graph(&self) -> Result<LossGraph> {
        let mut graph = Graph::default();
        let distances: Vec<Node> = (0..self.slots()).map(|slot| graph.varying_input(input::distance(slot))).collect();
        // No loss reads the row, so any node can stand in for it.
        let operands = Operands::of_all_prototypes(&mut graph, &self.layout, distances[0]);
        let output = self.weighted_cost(&mut graph, operands, &distances)?;
        Ok(LossGraph { program: Program::new(graph, output, &[], &[]), distances })
    }

    fn weighted_cost(&self, graph: &mut Graph, parameters: Operands, distances: &[Node]) -> Result<Node> {
        let responses = distances.iter().map(|&distance| self.response().node(graph, distance)).collect();
        let whole_blocks = self
            .blocks_read_by_loss()
            .map(|(block, shape)| {
                (&*block.symbol, graph.parameter(&block.symbol, block.range.start, shape, Axis::Shared))
            })
            .collect();
        let marks =
            Mark::ALL.map(|mark| graph.input(input::mark(mark as usize), mark.shape(self.sizes()), Stage::Indexed));
        let mut row_input = |position| graph.input(position, Shape::Scalar, Stage::Indexed);
        let operands = LossOperands {
            responses,
            parameters,
            whole_blocks,
            marks: marks.into(),
            nearest: row_input(input::NEAREST),
            nearest_right: row_input(input::NEAREST_RIGHT),
            is_right: (0..self.slots()).map(input::is_right).map(row_input).collect(),
        };
        let cost = self.loss.node(graph, &operands)?;
        let weights = graph.input(input::WEIGHTS, Shape::Scalar, Stage::Rows);
        Ok(graph.mul(weights, cost))
    }
}
