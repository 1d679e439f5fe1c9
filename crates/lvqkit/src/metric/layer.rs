//! A perceptron layer with the prototypes behind it: d(g(Ω x + β), w), where d is the squared
//! Euclidean distance or a formula.

use lvqkit_diff::graph::{Graph, Node, Shape};
use lvqkit_kernel::{Aligned, Column, Isa, RowMap, Strided, Transfer, Write, matmul, transfer};
use ndarray::{Array2, aview1};

use super::activation::LayerActivation;
use super::definition::{Disturbed, MatrixRank, Metric, Properties, StartingRows};
use super::euclidean::Euclidean;
use super::formula::{FeatureMatrix, Formula};
use super::graph::Slots;
use super::graph_distances::GraphDistances;
use super::kernels::{
    Distances, GradientBlock, GradientScratch, GradientSums, HandGradient, MeasureScratch, SharedProjection,
    add_to_gradient,
};
use super::options::MetricOptions;
use super::squared::{
    add_outer_products, add_projected_pulls, collect_outer_products, mapped, measure_squares, relevance_shares,
};
use crate::parameters::{Block, Layout, OMEGA_SYMBOL, Operands, Owner, Parameters, Sizes};
use crate::prepare::{AnySamples, RowBlock, Samples, with_samples};
use crate::support::error::Result;
use crate::support::float::{Float, dot, grown_to, matrix, product, rounded, transpose_into, transposed};
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;

const OMEGA: &str = "omega";
const BIAS: &str = "bias";

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    activation: LayerActivation,
    /// The activation that follows the distance. The layer must know it to start where it is not saturated.
    response: LayerActivation,
    formula: Option<Formula>,
}

impl Layer {
    pub fn new(options: &MetricOptions) -> Self {
        Self {
            activation: options.projection_activation,
            response: options.response_activation,
            formula: options.distance.clone().map(|distance| Formula { distance, matrix: FeatureMatrix::None }),
        }
    }

    /// The metric that measures behind the layer.
    fn inner(&self) -> &dyn Metric {
        match &self.formula {
            Some(formula) => formula,
            None => &Euclidean,
        }
    }

    /// Shrinks Ω until the bounded activations start in their steep part, since a saturated one learns nothing.
    fn avoid_saturation(&self, omega: &mut [f64], sample: &AnySamples) {
        let n = sample.width();
        let typical_input = |unit: &[f64]| {
            let rows = (0..sample.len()).step_by(sample.len().div_ceil(1024));
            let inputs: Vec<f64> =
                rows.map(|at| sample.row(at).iter().zip(unit).map(|(x, weight)| x * weight).sum()).collect();
            (dot(&inputs, &inputs) / inputs.len() as f64).sqrt()
        };
        if self.response.is_bounded() {
            let length = omega.chunks(n).map(typical_input).fold(0.0, f64::hypot);
            omega.iter_mut().for_each(|weight| *weight /= (2.0 * length).max(1.0));
        } else if self.activation.is_bounded() {
            for unit in omega.chunks_mut(n) {
                let size = typical_input(unit).max(1.0);
                unit.iter_mut().for_each(|weight| *weight /= size);
            }
        }
    }

    fn outputs<T: Float>(&self, parameters: Parameters<f64>, samples: &Samples<T>) -> Result<Samples<'static, T>> {
        let sizes = parameters.sizes;
        let weights: Vec<T> = rounded(&transposed(parameters.metric(OMEGA), sizes.rank, sizes.features));
        samples.mapped(sizes.rank, |rows| {
            let mut outputs = product(rows, sizes.features, &weights);
            for (z, &bias) in outputs.iter_mut().zip(parameters.metric(BIAS).iter().cycle()) {
                *z = self.activation.value(*z + T::of(bias));
            }
            outputs
        })
    }
}

impl Metric for Layer {
    fn properties(&self) -> Properties {
        Properties {
            options: &["distance", "projection_activation", "response_activation"],
            rank: MatrixRank::Unlimited,
            has_layer: true,
            is_quadratic: self.activation == LayerActivation::Identity && self.formula.is_none(),
            has_hand_gradient: self.formula.is_none(),
            disturbed: Disturbed::Weights { power: 1 },
        }
    }

    fn blocks(&self, sizes: &Sizes) -> Vec<Block> {
        vec![
            Block::feature_weights(OMEGA, OMEGA_SYMBOL, Shape::Matrix(sizes.rank, sizes.features)),
            Block::new(Owner::Metric, BIAS, Shape::Vector(sizes.rank)),
        ]
    }

    /// The units start on the leading axes of the rows, and any further ones at random. The bias starts at 0.
    fn start(&self, layout: &Layout, rows: &StartingRows, parameters: &mut [f64]) -> Result<()> {
        let (n, rank) = (layout.sizes.features, layout.sizes.rank);
        let mut omega = rows.leading_axes(rank)?;
        let mut random = Random::new(rows.seed, Purpose::Parameters, 0);
        for at in omega.len()..rank * n {
            omega.push(if rows.deviation[at % n] > 0.0 { random.normal() / (n as f64).sqrt() } else { 0.0 });
        }
        self.avoid_saturation(&mut omega, rows.sample);
        parameters[layout.metric_range(OMEGA)].copy_from_slice(&omega);
        Ok(())
    }

    /// `operands.x` is the output of the layer here.
    fn distance_node(&self, graph: &mut Graph, operands: &Operands, slots: Slots) -> Result<Node> {
        self.inner().distance_node(graph, operands, slots)
    }

    /// The layer's matrix is not normalised, so its relevances are divided by their sum.
    fn relevances(&self, parameters: Parameters<f64>) -> Vec<f64> {
        relevance_shares(parameters.metric(OMEGA), parameters.sizes.features)
    }

    fn distances<T: Float>(&self, layout: &Layout) -> Result<Box<dyn Distances<T>>> {
        let formula = self.formula.as_ref().map(|_| self.graph_distances(layout)).transpose()?;
        Ok(Box::new(LayerDistances { activation: self.activation, transposed: Aligned::default(), formula }))
    }

    fn projection_node(&self, graph: &mut Graph, operands: &Operands) -> Option<Node> {
        let projected = graph.matmul(operands.block(Owner::Metric, OMEGA), operands.x);
        let z = graph.add(projected, operands.block(Owner::Metric, BIAS));
        Some(self.activation.node(graph, z))
    }

    fn behind_layer<'rows>(
        &self,
        parameters: Parameters<f64>,
        samples: AnySamples<'rows>,
    ) -> Result<AnySamples<'rows>> {
        with_samples!(&samples, samples => self.outputs(parameters, samples).map(AnySamples::from))
    }

    fn row_work(&self, sizes: &Sizes) -> usize {
        sizes.rank * sizes.features + sizes.prototypes() * (sizes.rank + 4)
    }

    fn matrices(&self, parameters: Parameters<f64>) -> Vec<Array2<f64>> {
        vec![matrix(parameters.metric(OMEGA).to_vec(), parameters.sizes.features)]
    }

    fn embed(&self, parameters: Parameters<f64>, rows: Array2<f64>) -> Result<Option<Array2<f64>>> {
        let inputs = mapped(&rows, self.matrices(parameters)[0].view()) + aview1(parameters.metric(BIAS));
        Ok(Some(inputs.mapv(|z| self.activation.value(z))))
    }
}

#[derive(Debug)]
struct LayerDistances<T> {
    activation: LayerActivation,
    /// Ωᵀ.
    transposed: Aligned<T>,
    formula: Option<GraphDistances<T>>,
}

impl<T: Float> Distances<T> for LayerDistances<T> {
    fn set(&mut self, parameters: Parameters<T>, many_rows: bool, threads: &Threads) {
        let (omega, sizes) = (parameters.metric(OMEGA), parameters.sizes);
        transpose_into(omega, sizes.rank, sizes.features, self.transposed.resized(omega.len()));
        self.formula.iter_mut().for_each(|formula| formula.set(parameters, many_rows, threads));
    }

    fn projected_width(&self, sizes: &Sizes, _: bool) -> Option<usize> {
        Some(sizes.rank)
    }

    fn project(&self, parameters: Parameters<T>, rows: &[T], out: &mut [T], slopes: Option<&mut Vec<T>>) {
        matmul(Isa::best(), out, Write::Replace, Strided::rows(rows, parameters.sizes.features), &self.transposed);
        let bias = parameters.metric(BIAS);
        for inputs in out.chunks_mut(bias.len()) {
            inputs.iter_mut().zip(bias).for_each(|(z, &bias)| *z += bias);
        }
        match slopes {
            _ if self.activation == LayerActivation::Identity => {}
            Some(slopes) => {
                for (slope, z) in grown_to(slopes, out.len()).iter_mut().zip(out) {
                    [*z, *slope] = self.activation.with_slope(*z);
                }
            }
            None => out.iter_mut().for_each(|z| *z = self.activation.value(*z)),
        }
    }

    fn measure(
        &self,
        parameters: Parameters<T>,
        rows: RowBlock<T>,
        scratch: &mut MeasureScratch<T>,
        out: &mut [Column<T>],
    ) -> Result<()> {
        if let Some(formula) = &self.formula {
            return formula.measure(parameters, rows, scratch, out);
        }
        measure_squares(rows.values, parameters.prototypes(), &mut scratch.columns, out);
        Ok(())
    }

    fn hand_gradient(&self) -> Option<&dyn HandGradient<T>> {
        self.formula.is_none().then_some(self)
    }

    fn shared_projection<'a>(&'a self, parameters: Parameters<'a, T>) -> Option<SharedProjection<'a, T>> {
        self.formula.is_none().then(|| SharedProjection {
            transposed: &self.transposed,
            bias: parameters.metric(BIAS),
            activation: self.activation,
            points: parameters.prototypes(),
        })
    }
}

/// `sums.extra` holds half the gradient of the bias.
impl<T: Float> HandGradient<T> for LayerDistances<T> {
    fn add_block(
        &self,
        parameters: Parameters<T>,
        block: GradientBlock<T>,
        scratch: &mut GradientScratch<T>,
        sums: &mut GradientSums<T>,
    ) {
        let rank = parameters.sizes.rank;
        let per_row = add_projected_pulls(parameters.prototypes(), rank, block, &mut scratch.per_row, &mut sums.pulls);
        if self.activation != LayerActivation::Identity {
            per_row.iter_mut().zip(block.activation_slopes).for_each(|(entry, &slope)| *entry *= slope);
        }
        let onto_bias = Transfer {
            count: per_row.len() / rank,
            width: rank,
            from: RowMap::Each,
            to: RowMap::First,
            scales: None,
            write: Write::Add,
        };
        transfer(Isa::best(), onto_bias, per_row, grown_to(&mut sums.extra, rank));
        add_outer_products(parameters.sizes, per_row, block.rows.values, sums);
    }

    fn finish(&self, parameters: Parameters<T>, sums: &mut GradientSums<T>, gradient: &mut [f64]) {
        collect_outer_products(parameters.sizes, sums);
        add_to_gradient(gradient, -2.0, &sums.pulls);
        add_to_gradient(&mut gradient[parameters.layout.metric_range(OMEGA)], 2.0, &sums.weights);
        add_to_gradient(&mut gradient[parameters.layout.metric_range(BIAS)], 2.0, &sums.extra);
    }
}
