//! Taking the cost and its gradient from a device, such as a GPU, that keeps the prepared rows.

use std::sync::Arc;

use crate::cost::{CostFunction, Request, Score, check_stop};
use crate::network::Network;
use crate::prepare::{AnySamples, Gathered, Samples};
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::float::Float;

/// The rows travel in blocks of about this many cells, so that no whole copy of them is made on the way.
const CELLS_AT_ONCE: usize = 1 << 22;

/// Prepared rows, one after another, in the precision of the fit.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum DeviceCells<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// What one evaluation is to compute.
#[derive(Debug)]
pub struct DeviceStep<'a> {
    /// The network's graphs as JSON. They seldom change from one step to the next.
    pub network: &'a str,
    /// The flat vector that the graphs refer to.
    pub parameters: &'a [f64],
    /// The places of some rows, or else all of them.
    pub rows: Option<&'a [u32]>,
    /// Whether the gradient is wanted beside the cost.
    pub wants_gradient: bool,
}

/// The sums of the rows' weighted costs and hits, and the gradient of the first if it was wanted.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct DeviceScore {
    pub cost: f64,
    pub hits: f64,
    pub gradient: Vec<f64>,
}

/// Somewhere to keep rows and evaluate graphs.
pub trait Device: Send + Sync + std::fmt::Debug {
    /// Makes room for rows of this width, which have these classes and weights. Each may have a home, which is a
    /// prototype and the factor on the distance to it.
    fn open(
        &self,
        width: usize,
        labels: &[u32],
        weights: Vec<f64>,
        homes: Vec<(u32, f32)>,
    ) -> Result<Arc<dyn DeviceRows>>;
}

/// Rows that lie on a device.
pub trait DeviceRows: Send + Sync {
    /// Takes the next rows.
    fn append(&self, cells: DeviceCells) -> Result<()>;

    /// Computes one cost.
    fn evaluate(&self, step: DeviceStep) -> Result<DeviceScore>;
}

/// The training rows of a fit on a device.
#[derive(Clone)]
pub(super) struct OnDevice {
    rows: Arc<dyn DeviceRows>,
    count: usize,
}

fn send<T: Float>(samples: &Samples<T>, append: &dyn Fn(&[T]) -> Result<()>) -> Result<()> {
    let (all, block_rows) = (0..samples.len(), CELLS_AT_ONCE.div_ceil(samples.width));
    samples.for_each_block(None, all, block_rows, &mut Gathered::default(), &mut |block| append(block.rows.values))
}

impl OnDevice {
    pub fn new(device: &dyn Device, samples: &AnySamples, homes: &[crate::cost::Home]) -> Result<Self> {
        let weights = (0..samples.len()).map(|at| samples.weight(at)).collect();
        let homes = homes.iter().map(|home| (home.prototype, home.stretch)).collect();
        let rows = device.open(samples.width(), samples.labels(), weights, homes)?;
        match samples {
            AnySamples::F32(samples) => send(samples, &|cells| rows.append(DeviceCells::F32(cells)))?,
            AnySamples::F64(samples) => send(samples, &|cells| rows.append(DeviceCells::F64(cells)))?,
        }
        Ok(Self { rows, count: samples.len() })
    }

    pub fn cost(&self, network: &Network) -> Result<Box<dyn CostFunction>> {
        // The temperature changes no class, and so no accuracy.
        Ok(Box::new(DeviceCost { on_device: self.clone(), network: network.description(1.0)?.to_string() }))
    }
}

struct DeviceCost {
    on_device: OnDevice,
    network: String,
}

impl CostFunction for DeviceCost {
    fn evaluate(&mut self, parameters: &[f64], request: Request, gradient: Option<&mut [f64]>) -> Result<Score> {
        check_stop(request.stop)?;
        let step =
            DeviceStep { network: &self.network, parameters, rows: request.rows, wants_gradient: gradient.is_some() };
        let sums = self.on_device.rows.evaluate(step)?;
        if !sums.gradient.iter().chain([&sums.cost]).all(|value| value.is_finite()) {
            return Err(Error::new(ErrorKind::Diverged, "the cost or its gradient is not finite")
                .with_help("without `device`, the error names the row and the part of the formula"));
        }
        // The weights average 1 over all rows, so the number of rows in a batch is its expected weight.
        let rows = request.rows.map_or(self.on_device.count, <[u32]>::len) as f64;
        gradient.into_iter().flatten().zip(sums.gradient).for_each(|(mean, sum)| *mean = sum / rows);
        Ok(Score { cost: sums.cost / rows, accuracy: sums.hits / rows })
    }

    fn rows(&self) -> usize {
        self.on_device.count
    }
}
