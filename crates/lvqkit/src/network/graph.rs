//! The cost, written once as a graph. Every gradient method but the hand-written one starts here.

use lvqkit_diff::graph::{Axis, Binary, Graph, Node, Program, Shape, Stage, Unary};

use super::{Loss, Metric, Network, Phi};
use crate::Result;

/// The slots of a block's inputs.
pub(crate) mod input {
    pub const ROWS: usize = 0;
    pub const WEIGHTS: usize = 1;
    /// 1 for a missing cell, else 0.
    pub const GAPS: usize = 2;
    /// The responses of the nearest prototype and of the nearest right one, which keep exponentials in range.
    pub const NEAREST: [usize; 2] = [3, 4];

    /// The rows, with their gaps filled from the prototype in this slot.
    pub fn filled(slot: usize) -> usize {
        5 + 2 * slot
    }

    /// 1 where the prototype in this slot has the row's class.
    pub fn is_right(slot: usize) -> usize {
        6 + 2 * slot
    }
}

/// What a distance is made of: whole tables for a block of rows, or single values for a trace.
#[derive(Clone, Debug)]
pub(crate) struct Operands<'a> {
    pub x: Node,
    pub w: Node,
    pub metric: Option<Node>,
    pub params: Vec<(&'a str, Node)>,
}

pub(crate) struct CostGraph {
    pub program: Program,
    /// The projected rows, which the search can read.
    pub projection: Option<Node>,
}

impl Network {
    pub fn metric_shape(&self) -> Option<Shape> {
        match self.metric {
            Metric::None => None,
            Metric::Diagonal => Some(Shape::Vector(self.features)),
            Metric::Matrix { rank } | Metric::Layer { rank, .. } => Some(Shape::Matrix(rank, self.features)),
        }
    }

    pub fn fixed_params(&self, graph: &mut Graph) -> Vec<(&str, Node)> {
        let fixed = self.params.iter().filter_map(|param| Some((param, param.fixed.as_ref()?)));
        fixed.map(|(param, values)| (param.name.as_str(), graph.fixed(&param.name, values, param.shape))).collect()
    }

    /// The parameters where they lie in the flat vector, and rows of this length.
    fn operands(&self, graph: &mut Graph, width: usize) -> Operands<'_> {
        let per_prototype = Axis::Table(self.prototypes());
        let metric_axis = if self.metrics > 1 { Axis::Table(self.metrics) } else { Axis::Shared };
        let mut params = self.fixed_params(graph);
        for (param, range) in self.learned() {
            let axis = if param.local { per_prototype } else { Axis::Shared };
            params.push((&param.name, graph.parameter(&param.name, range.start, param.shape, axis)));
        }
        Operands {
            x: graph.input(input::ROWS, Shape::Vector(width), Stage::Rows),
            w: graph.parameter("w", 0, Shape::Vector(self.prototype_width()), per_prototype),
            metric: self
                .metric_shape()
                .map(|shape| graph.parameter("metric", self.metric_range().start, shape, metric_axis)),
            params,
        }
    }

    /// g(Ω x + β).
    pub fn layer_node(&self, graph: &mut Graph, x: Node, [omega, bias]: [Node; 2]) -> Node {
        let Metric::Layer { activation, .. } = self.metric else { return x };
        let projected = graph.matmul(omega, x);
        let z = graph.add(projected, bias);
        activation.node(graph, z)
    }

    /// The distance to the prototype that `slots[0]` picks, under the metric that `slots[1]` picks.
    pub fn distance_node(&self, graph: &mut Graph, operands: &Operands, slots: [usize; 2]) -> Result<Node> {
        let Operands { x, w, metric, ref params } = *operands;
        graph.slot = slots[0];
        if let Some(distance) = &self.distance {
            let n = graph.constant(self.prototype_width() as f64);
            return Ok(distance.formula.lower(graph, &[&[("x", x), ("w", w), ("n", n)], &params[..]].concat())?);
        }
        if let Some(omega) = metric.filter(|_| self.has_own_matrices() && graph[x].stage == Stage::Rows) {
            // As Ω x − Ω w, no adjoint has to be pulled back through Ω for each row.
            let (row, images) = (graph.matmul(omega, x), graph.matmul(omega, w));
            let projected = graph.sub(row, images);
            return Ok(graph.dot(projected, projected));
        }
        let difference = graph.sub(x, w);
        graph.slot = slots[1];
        Ok(match (self.metric, metric) {
            (Metric::Diagonal, Some(relevances)) => {
                let squares = graph.unary(Unary::Square, difference);
                graph.dot(relevances, squares)
            }
            (Metric::Matrix { .. }, Some(omega)) => {
                let projected = graph.matmul(omega, difference);
                graph.dot(projected, projected)
            }
            _ => graph.dot(difference, difference),
        })
    }

    pub fn response_node(&self, graph: &mut Graph, distance: Node) -> Node {
        self.response.node(graph, distance)
    }

    /// φ(μ), from the responses of the right prototype and its rival.
    pub fn margin_node(&self, graph: &mut Graph, [right, rival]: [Node; 2], params: &[(&str, Node)]) -> Result<Node> {
        let (lead, total) = (graph.sub(right, rival), graph.add(right, rival));
        let mu = graph.binary(Binary::DivOrZero, lead, total);
        let Loss::Margin { phi, steepness } = &self.loss else { return Ok(mu) };
        let b = graph.constant(*steepness);
        match phi {
            Phi::Named(activation) => Ok(activation.node(graph, mu, b)),
            Phi::Formula(formula) => {
                let is_shared = |name: &str| self.params.iter().any(|param| param.name == name && !param.local);
                let shared = params.iter().copied().filter(|&(name, _)| is_shared(name));
                Ok(formula
                    .lower(graph, &[("mu", mu)].into_iter().chain(shared).chain([("b", b)]).collect::<Vec<_>>())?)
            }
        }
    }

    /// Measures from the rows with their gaps filled. A gap holds the prototype's value on both
    /// sides, as a constant, so it adds nothing to x − w and gets no gradient.
    fn with_gaps<'a>(&self, graph: &mut Graph, operands: &Operands<'a>, slot: usize) -> Operands<'a> {
        let shape = Shape::Vector(self.features);
        let (gaps, filled) =
            (graph.input(input::GAPS, shape, Stage::Rows), graph.input(input::filled(slot), shape, Stage::Indexed));
        let (one, w) = (graph.constant(1.0), graph.gather(operands.w, slot));
        let present = graph.sub(one, gaps);
        let (kept, frozen) = (graph.mul(present, w), graph.mul(gaps, filled));
        Operands { x: filled, w: graph.add(kept, frozen), ..operands.clone() }
    }

    /// The distance from projected rows to the prototype in slot 0.
    pub fn search_graph(&self, gaps: bool) -> Result<(Graph, Node)> {
        let mut graph = Graph::default();
        let mut operands = self.operands(&mut graph, self.prototype_width());
        if gaps {
            operands = self.with_gaps(&mut graph, &operands, 0);
        }
        let distance = self.distance_node(&mut graph, &operands, [0, 0])?;
        Ok((graph, distance))
    }

    /// Each row's weighted cost. The first [`slots`](Self::slots) lists of indices pick prototypes, and the next their metrics.
    pub fn cost_graph(&self, gaps: bool) -> Result<CostGraph> {
        let mut graph = Graph::default();
        let mut operands = self.operands(&mut graph, self.features);
        let projection = match (self.metric, operands.metric) {
            (Metric::Layer { rank, .. }, Some(omega)) => {
                let bias = graph.parameter("bias", self.bias_range().start, Shape::Vector(rank), Axis::Shared);
                operands.x = self.layer_node(&mut graph, operands.x, [omega, bias]);
                Some(operands.x)
            }
            (_, Some(omega)) if self.has_shared_matrix() && !gaps => Some(graph.matmul(omega, operands.x)),
            _ => None,
        };
        let mut responses = Vec::new();
        for slot in 0..self.slots() {
            let operands = if gaps { self.with_gaps(&mut graph, &operands, slot) } else { operands.clone() };
            let distance = self.distance_node(&mut graph, &operands, [slot, self.slots() + slot])?;
            let picked = graph.gather(distance, slot);
            responses.push(self.response_node(&mut graph, picked));
        }
        let cost = match self.temperature() {
            None => self.margin_node(&mut graph, [responses[0], responses[1]], &operands.params)?,
            Some(offset) => {
                let temperature = graph.parameter("temperature", offset, Shape::Scalar, Axis::Shared);
                let mut row_input = |slot| graph.input(slot, Shape::Scalar, Stage::Indexed);
                let (nearest, is_right) = (
                    input::NEAREST.map(&mut row_input),
                    (0..self.slots()).map(input::is_right).map(row_input).collect::<Vec<_>>(),
                );
                likelihood_node(&mut graph, &responses, &is_right, nearest, temperature)
            }
        };
        let weights = graph.input(input::WEIGHTS, Shape::Scalar, Stage::Rows);
        let output = graph.mul(weights, cost);
        Ok(CostGraph { program: Program::new(graph, output, projection.as_slice(), &[]), projection })
    }
}

/// ln Σ e^(−d/τ) over all prototypes, less the same over the right ones.
pub(crate) fn likelihood_node(
    graph: &mut Graph,
    responses: &[Node],
    is_right: &[Node],
    nearest: [Node; 2],
    temperature: Node,
) -> Node {
    let [all, right] = [0, 1].map(|side| {
        let mut total = None;
        for (&response, &is_right) in responses.iter().zip(is_right) {
            // Masking the exponent too keeps a nearer wrong prototype from overflowing.
            let mask = |graph: &mut Graph, node| if side == 1 { graph.mul(is_right, node) } else { node };
            let lead = graph.sub(nearest[side], response);
            let lead = mask(graph, lead);
            let exponent = graph.binary(Binary::Div, lead, temperature);
            let term = graph.unary(Unary::Exp, exponent);
            let term = mask(graph, term);
            total = Some(total.map_or(term, |total| graph.add(total, term)));
        }
        graph.unary(Unary::Log, total.unwrap_or(temperature))
    });
    let (ratio, gap) = (graph.sub(all, right), graph.sub(nearest[1], nearest[0]));
    let shift = graph.binary(Binary::Div, gap, temperature);
    graph.add(ratio, shift)
}
