//! Learning the matrices inside the subspace of the rows, which is known as null-space correction.
//!
//! If there are far more features than rows, the whole problem can move into a basis of that
//! subspace, where it is far smaller.

use crate::fit::init::Start;
use crate::fit::plan::DescentPlan;
use crate::fit::shards::{PreparedShards, Shards};
use crate::fit::summary::Summary;
use crate::parameters::{Parametrisation, Sizes};
use crate::support::error::Result;
use crate::support::float::{add_scaled, dot, product, transposed};

/// The basis that the matrices are to stay in, if there are any and the rows do not span everything.
/// An inherited matrix may reach outside the subspace of these rows. It must not lose what it has
/// learned there, and so gets no basis.
pub(super) fn basis_for_matrices<'a>(summary: &'a Summary, start: &Start) -> Option<&'a [f64]> {
    let basis = summary.subspace.as_ref()?.basis.as_deref().filter(|_| !start.network.is_tied_to_axes())?;
    let (sizes, blocks) = (start.network.sizes(), start.network.layout.blocks());
    let matrices = blocks.iter().find(|block| block.parametrisation == Parametrisation::UnitMatrix)?;
    let (matrices, dimension) = (&start.parameters[matrices.range.clone()], basis.len() / sizes.features);
    let inside = product(matrices, sizes.features, &transposed(basis, dimension, sizes.features));
    let holds_them = sizes.rank <= dimension && dot(&inside, &inside) > (1.0 - 1e-9) * dot(matrices, matrices);
    holds_them.then_some(basis)
}

/// A problem that has been moved into a basis.
pub(super) struct Reduction<'a> {
    basis: &'a [f64],
    original: &'a Start,
    pub start: Start,
    pub shards: PreparedShards<'static>,
}

impl<'a> Reduction<'a> {
    pub fn if_it_pays(
        basis: &'a [f64],
        plan: &DescentPlan,
        original: &'a Start,
        shards: &PreparedShards,
    ) -> Option<Result<Self>> {
        let (shard, network) = (shards.in_memory()?, &original.network);
        let n = network.sizes().features;
        let dimension = basis.len() / n;
        // It takes a copy of the rows, which must be small or save much.
        let pays = shard.training.len() * dimension <= 1 << 21 || 4 * dimension <= n;
        // Gaps, disturbances and weights for single features all refer to the features' own axes.
        let has_gaps = shard.training.has_gaps() || shard.held_out.as_ref().is_some_and(|rows| rows.has_gaps());
        let can_rotate = network
            .layout
            .blocks()
            .iter()
            .filter(|block| block.spans_features)
            .all(|block| matches!(block.parametrisation, Parametrisation::Position | Parametrisation::UnitMatrix));
        let is_quadratic = network.metric.properties().is_shift_invariant();
        if !pays || has_gaps || plan.disturbance.is_some() || !can_rotate || !is_quadratic {
            return None;
        }

        let into_basis = transposed(basis, dimension, n);
        let (along_features, rest) = original.parameters.split_at(network.layout.feature_weights().end);
        let start = Start::without_prior(
            network.resized(Sizes { features: dimension, ..network.sizes().clone() }),
            [&product(along_features, n, &into_basis), rest].concat(),
        );
        let reduced = shard.mapped(|rows| rows.times(&into_basis));
        Some(reduced.map(|shard| Self { basis, original, start, shards: Shards::InMemory(shard) }))
    }

    /// Takes parameters back to the features. A prototype may have started outside the subspace, so
    /// only its movement is taken back, and added to its original start.
    pub fn restore(&self, reduced: &[f64]) -> Vec<f64> {
        let layout = &self.start.network.layout;
        let (along_basis, rest) = reduced.split_at(layout.feature_weights().end);
        let mut along_basis = along_basis.to_vec();
        add_scaled(&mut along_basis, -1.0, &self.start.parameters[layout.prototype_range()]);
        let mut restored = product(&along_basis, layout.sizes.features, self.basis);
        add_scaled(&mut restored, 1.0, &self.original.parameters[self.original.network.layout.prototype_range()]);
        restored.extend(rest);
        restored
    }
}
