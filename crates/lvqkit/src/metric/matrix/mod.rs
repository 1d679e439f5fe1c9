//! A learned matrix: d = ‖Ω (x − w)‖², with trace ΩᵀΩ = 1.
//!
//! This file defines the metric. Its tuned kernels differ between one matrix that all prototypes
//! share and several local ones, and have a file each.

mod local;
mod pairwise;
mod shared;

use lvqkit_diff::graph::{Graph, Node, Shape, Stage};
use ndarray::{Array2, aview1};

use super::axes::Axes;
use super::definition::{Disturbed, MatrixRank, Metric, Properties, StartingRows};
use super::graph::Slots;
use super::kernels::Distances;
use super::squared::{mapped, relevance_shares};
use crate::parameters::{Block, Layout, OMEGA_SYMBOL, Operands, Owner, Parameters, Parametrisation, Sizes};
use crate::support::error::Result;
use crate::support::float::{Float, matrix};
use crate::support::linalg::normalise;

const OMEGA: &str = "omega";

#[derive(Clone, Debug)]
pub(crate) struct Matrix;

/// Each copy of Ω, row by row.
fn omegas<T>(parameters: Parameters<'_, T>) -> std::slice::Chunks<'_, T> {
    parameters.metric(OMEGA).chunks(parameters.sizes.rank * parameters.sizes.features)
}

impl Metric for Matrix {
    fn properties(&self) -> Properties {
        Properties {
            // Giving a distance is what replaces this metric by a formula in its matrix.
            options: &["distance"],
            rank: MatrixRank::WithinSubspace,
            has_layer: false,
            is_quadratic: true,
            has_hand_gradient: true,
            disturbed: Disturbed::Weights { power: 1 },
        }
    }

    fn blocks(&self, sizes: &Sizes) -> Vec<Block> {
        let omega = Block::feature_weights(OMEGA, OMEGA_SYMBOL, Shape::Matrix(sizes.rank, sizes.features));
        vec![omega.parametrised(Parametrisation::UnitMatrix)]
    }

    fn start(&self, layout: &Layout, rows: &StartingRows, parameters: &mut [f64]) -> Result<()> {
        let mut omega = rows.leading_axes(layout.sizes.rank)?;
        normalise(&mut omega);
        parameters[layout.metric_range(OMEGA)].chunks_mut(omega.len()).for_each(|copy| copy.copy_from_slice(&omega));
        Ok(())
    }

    fn distance_node(&self, graph: &mut Graph, operands: &Operands, slots: Slots) -> Result<Node> {
        let (omega, sizes) = (operands.block(Owner::Metric, OMEGA), &operands.layout.sizes);
        let each_has_its_own = sizes.prototype_metrics.iter().copied().eq(0..sizes.metrics);
        graph.slot = slots.prototype;
        let projected = if each_has_its_own && graph[operands.x].stage == Stage::Rows {
            // Written as Ω x − Ω w, the distance spares reverse mode a product with Ωᵀ for each row.
            let row = graph.matmul(omega, operands.x);
            let prototype = graph.matmul(omega, operands.w);
            graph.sub(row, prototype)
        } else {
            let difference = graph.sub(operands.x, operands.w);
            graph.slot = slots.metric;
            graph.matmul(omega, difference)
        };
        Ok(graph.dot(projected, projected))
    }

    fn relevances(&self, parameters: Parameters<f64>) -> Vec<f64> {
        // Ω is not normalised if it has a constraint, or if PyTorch has trained it.
        omegas(parameters).flat_map(|omega| relevance_shares(omega, parameters.sizes.features)).collect()
    }

    fn distances<T: Float>(&self, layout: &Layout) -> Result<Box<dyn Distances<T>>> {
        Ok(if layout.sizes.metrics == 1 {
            Box::new(shared::SharedMatrix::default())
        } else {
            Box::new(local::LocalMatrices::default())
        })
    }

    fn projection_node(&self, graph: &mut Graph, operands: &Operands) -> Option<Node> {
        (operands.layout.sizes.metrics == 1).then(|| graph.matmul(operands.block(Owner::Metric, OMEGA), operands.x))
    }

    fn row_work(&self, sizes: &Sizes) -> usize {
        let projection = sizes.rank * sizes.features;
        if sizes.metrics == 1 {
            projection + sizes.prototypes() * (sizes.rank + 4)
        } else {
            sizes.prototypes() * projection
        }
    }

    fn matrices(&self, parameters: Parameters<f64>) -> Vec<Array2<f64>> {
        omegas(parameters).map(|omega| matrix(omega.to_vec(), parameters.sizes.features)).collect()
    }

    /// The leading axis comes first.
    fn embed(&self, parameters: Parameters<f64>, rows: Array2<f64>) -> Result<Option<Array2<f64>>> {
        let axes = Axes::of(&self.matrices(parameters)[0])?;
        Ok(Some(mapped(&rows, axes.directions.view()) * aview1(&axes.eigenvalues).sqrt()))
    }
}
