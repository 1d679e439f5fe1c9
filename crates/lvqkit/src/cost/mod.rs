//! The cost and its gradient over many rows, by any of the gradient methods.

mod accumulator;
mod derived;
mod engine;
pub mod forecast;
mod formula_loss;
mod function;
mod manual;
mod unscaled;
mod winners;

use std::sync::Arc;

pub use function::GradientMethod;
pub(crate) use function::{CostFunction, Derivation, Differentiation, Home, Request, Score, check_stop};

use crate::network::{Network, Search};
use crate::prepare::{AnySamples, Samples, with_samples};
use crate::support::error::{Error, Result};
use crate::support::float::Float;
use crate::support::threads::Threads;
use derived::Derived;
use engine::Engine;
use manual::Manual;
use unscaled::{Conversion, UnscaledCost};

/// The cost of this network on these rows.
pub(crate) fn cost_function<'rows>(
    network: &Network,
    samples: &AnySamples<'rows>,
    method: Differentiation,
    threads: &Arc<Threads>,
) -> Result<Box<dyn CostFunction + 'rows>> {
    with_samples!(samples, samples => in_precision(network, samples.clone(), method, threads.clone()))
}

fn in_precision<'rows, T: Float>(
    network: &Network,
    samples: Arc<Samples<'rows, T>>,
    method: Differentiation,
    threads: Arc<Threads>,
) -> Result<Box<dyn CostFunction + 'rows>> {
    if let Some((conversion, (cells, units))) = Conversion::of(network, method).zip(samples.in_table_units()) {
        let on_cells = in_precision(network, Arc::new(cells), method, threads)?;
        return Ok(Box::new(UnscaledCost { on_cells, conversion, units }));
    }
    let search = Search::new(network)?;
    match method {
        Differentiation::Manual if network.has_hand_gradient() => {
            Ok(Box::new(Engine::new(Manual::new(network)?, search, samples, threads)))
        }
        Differentiation::Manual => Err(Error::setting("a formula or named distance has no hand-written gradient")
            .with_help("use reverse, forward, symbolic or numeric")),
        Differentiation::Derived(derivation) => {
            let derived = Derived::new(network, derivation, samples.has_gaps())?;
            Ok(Box::new(Engine::new(derived, search, samples, threads)))
        }
    }
}
