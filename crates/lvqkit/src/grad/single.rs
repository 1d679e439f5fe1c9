//! One row's distances and cost as a graph of single values, for traces and explanations.

use lvqkit_diff::Point;
use lvqkit_diff::graph::{Axis, Graph, Node, Shape};

use crate::network::graph::{Operands, likelihood_node};
use crate::network::{Metric, Network};
use crate::preprocess::Gaps;
use crate::{Dataset, Error, Model, Result};

/// A graph whose first input is the row, in the model's units.
pub(crate) struct RowGraph<'m> {
    model: &'m Model,
    graph: Graph,
    inputs: Vec<(String, Node)>,
    values: Vec<f64>,
    row: Vec<f64>,
}

impl<'m> RowGraph<'m> {
    pub fn new(model: &'m Model, row: &[f64]) -> Self {
        let mut built =
            Self { model, graph: Graph::default(), inputs: Vec::new(), values: Vec::new(), row: row.to_vec() };
        built.input(
            "x",
            Shape::Vector(row.len()),
            &row.iter().map(|&x| if x.is_nan() { 0.0 } else { x }).collect::<Vec<_>>(),
        );
        built
    }

    fn input(&mut self, name: &str, shape: Shape, values: &[f64]) -> Node {
        if let Some(&(_, node)) = self.inputs.iter().find(|(known, _)| known == name) {
            return node;
        }
        self.inputs.push((name.to_owned(), self.graph.parameter(name, self.values.len(), shape, Axis::Shared)));
        self.values.extend(&values[..shape.size()]);
        self.inputs[self.inputs.len() - 1].1
    }

    /// The parameters as prototype `k` sees them; what is its own gets the suffix.
    fn params(&mut self, k: usize, suffix: &str) -> Vec<(&'m str, Node)> {
        let Model { network, parameters, .. } = self.model;
        let mut params = network.fixed_params(&mut self.graph);
        for (param, range) in network.learned() {
            let (name, skipped) = if param.local {
                (format!("{}{suffix}", param.name), k * param.shape.size())
            } else {
                (param.name.clone(), 0)
            };
            params.push((&param.name, self.input(&name, param.shape, &parameters[range.start + skipped..])));
        }
        params
    }

    pub fn distance(&mut self, k: usize, suffix: &str) -> Result<Node> {
        let (Model { network, parameters, .. }, width) = (self.model, self.model.network.prototype_width());
        let (mut x, prototype) = (self.inputs[0].1, &parameters[k * width..][..width]);
        let mut w = self.input(&format!("w{suffix}"), Shape::Vector(width), prototype);
        let metric = network.metric_shape().map(|shape| {
            let name = format!(
                "{}{}",
                if network.metric == Metric::Diagonal { "lambda" } else { "Omega" },
                if network.metrics > 1 { suffix } else { "" }
            );
            self.input(
                &name,
                shape,
                &parameters[network.metric_range().start + network.prototype_metrics[k] * shape.size()..],
            )
        });
        if let (Metric::Layer { rank, .. }, Some(omega)) = (network.metric, metric) {
            let bias = self.input("bias", Shape::Vector(rank), &parameters[network.bias_range()]);
            x = network.layer_node(&mut self.graph, x, [omega, bias]);
        } else if self.row.iter().any(|x| x.is_nan()) {
            let present: Vec<f64> = self.row.iter().map(|x| f64::from(!x.is_nan())).collect();
            let frozen: Vec<f64> = prototype.iter().zip(&present).map(|(w, present)| w * (1.0 - present)).collect();
            let present = self.graph.fixed("present", &present, Shape::Vector(width));
            let frozen = self.graph.fixed(&format!("gaps{suffix}"), &frozen, Shape::Vector(width));
            [x, w] = [x, w].map(|node| {
                let kept = self.graph.mul(present, node);
                self.graph.add(kept, frozen)
            });
        }
        let params = self.params(k, suffix);
        network.distance_node(&mut self.graph, &Operands { x, w, metric, params }, [0, 0])
    }

    pub fn at(&self, output: Node) -> Point {
        Point::of_graph(
            self.graph.clone(),
            output,
            self.inputs.iter().map(|&(_, node)| node).collect(),
            self.values.clone(),
        )
    }
}

/// The nearest of the prototypes whose class passes the test.
pub(crate) fn nearest(network: &Network, distances: &[f64], wanted: impl Fn(usize) -> bool) -> usize {
    let candidates = (0..distances.len()).filter(|&k| wanted(network.prototype_classes[k]));
    candidates.min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0)
}

impl Model {
    /// One row in the model's units, and its distance to each prototype.
    pub(crate) fn measure_row(&self, row: &[f64]) -> Result<(Vec<f64>, Vec<f64>)> {
        let distances = self.distances(ndarray::aview1(row).insert_axis(ndarray::Axis(0)))?;
        let mut scaled = row.to_vec();
        if self.preprocess.apply(&mut scaled, &self.features)? == Gaps::Only {
            return Err(Error::data("every feature is missing, so it gets no class").at_row(0));
        }
        Ok((scaled, distances.into_iter().collect()))
    }

    /// The cost of one row, counted from 0, as a formula at a point: to trace, draw or differentiate.
    /// Its inputs are the scaled row `x` and what the winners own, such as `w_right` and `w_rival`.
    pub fn cost_of_row(&self, data: &Dataset, row: usize) -> Result<Point> {
        let (network, mut values) = (&self.network, vec![0.0; data.rows.width()]);
        let labels = data.labels_among(&self.classes)?;
        let label = *labels
            .get(row)
            .ok_or_else(|| Error::setting(format!("`row` is {}, but there are {} rows", row + 1, labels.len())))?
            as usize;
        data.rows.read(row, &mut values);
        let (scaled, distances) = self.measure_row(&values).map_err(|error| error.map_row(|_| row))?;
        let mut built = RowGraph::new(self, &scaled);
        let mut response = |k: usize, suffix: &str| {
            built.distance(k, suffix).map(|distance| network.response_node(&mut built.graph, distance))
        };
        let [right, rival] =
            [true, false].map(|is_right| nearest(network, &distances, |class| (class == label) == is_right));
        let cost = if network.temperature().is_some() {
            let responses =
                (0..distances.len()).map(|k| response(k, &format!("_{}", k + 1))).collect::<Result<Vec<_>>>()?;
            let is_right: Vec<Node> = network
                .prototype_classes
                .iter()
                .map(|&class| built.graph.constant(f64::from(class == label)))
                .collect();
            let shifts = [distances[right].min(distances[rival]), distances[right]]
                .map(|distance| built.graph.constant(network.response.value(distance)));
            let temperature = built.input("temperature", Shape::Scalar, &[self.temperature]);
            likelihood_node(&mut built.graph, &responses, &is_right, shifts, temperature)
        } else {
            let responses = [response(right, "_right")?, response(rival, "_rival")?];
            let params = built.params(right, "_right");
            network.margin_node(&mut built.graph, responses, &params)?
        };
        Ok(built.at(cost))
    }
}
