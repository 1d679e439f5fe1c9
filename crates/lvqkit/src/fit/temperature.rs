//! The τ of the probabilities, by likelihood against Platt's smoothed targets. Plain targets would
//! drive it to 0 on rows that can be separated.

use serde::{Deserialize, Serialize};

use super::question::{Merge, Question};
use super::shard::PreparedShard;
use super::shards::PreparedShards;
use super::summary::Summary;
use crate::network::{Network, Search, SearchScratch, Tile};
use crate::prepare::{Gathered, Samples, with_samples};
use crate::support::error::Result;
use crate::support::float::Float;
use crate::support::threads::Threads;

/// One number needs no more distances than this.
const MOST_DISTANCES: usize = 60_000;
const FEWEST_ROWS: usize = 500;
const ROWS_PER_TASK: usize = 1024;
/// Fewer held-out rows than this would give a noisier τ than the training rows do.
pub(crate) const FEWEST_HELD_OUT: usize = 200;

#[derive(Serialize, Deserialize)]
pub(super) struct MeasureExcesses {
    network: Network,
    parameters: Vec<f64>,
    class_sizes: Vec<f64>,
    training_rows: usize,
    prefers_held_out: bool,
}

#[derive(Serialize, Deserialize)]
struct Target {
    weight: f64,
    /// The row's expected excess, if its class were drawn by the smoothed targets.
    excess: f64,
}

/// A class's excess is how much farther its nearest prototype is from a row than the nearest of all.
#[derive(Serialize, Deserialize)]
pub(super) struct Excesses {
    /// Each row has one for each class.
    values: Vec<f64>,
    targets: Vec<Target>,
    /// The weights of the targets are multiples of this.
    weight_unit: f64,
}

impl MeasureExcesses {
    /// Measures `count` evenly spaced rows.
    fn measure<T: Float>(&self, samples: &Samples<T>, count: usize, threads: &Threads) -> Result<Excesses> {
        let chosen: Vec<u32> = (0..count).map(|i| (i * samples.len() / count) as u32).collect();
        let mut search = Search::<T>::new(&self.network)?;
        search.set(&self.parameters, false, threads);
        let none = || Excesses { values: Vec::new(), targets: Vec::new(), weight_unit: samples.mean_weight };
        let of_task = |task: usize| {
            let (mut found, mut scratch, mut buffer) = (none(), SearchScratch::default(), Vec::new());
            let part = task * ROWS_PER_TASK..count.min((task + 1) * ROWS_PER_TASK);
            samples.for_each_block(Some(&chosen), part, 256, &mut Gathered::default(), &mut |block| {
                search.for_each_tile(block.rows, search.project(block.rows, &mut buffer, None), &mut scratch, |tile| {
                    for lane in 0..tile.count {
                        let row = tile.first + lane;
                        let excess = self.add_row(tile, lane, block.labels[row] as usize, &mut found.values);
                        found.targets.push(Target { weight: block.weights[row].wide(), excess });
                    }
                    Ok(())
                })
            })?;
            Ok(found)
        };
        threads.map(count.div_ceil(ROWS_PER_TASK), of_task).into_iter().try_fold(none(), |mut all, part: Result<_>| {
            all.merge(part?);
            Ok(all)
        })
    }

    /// Appends the excesses of one row, and returns the one that its targets expect.
    fn add_row<T: Float>(&self, tile: Tile<T>, lane: usize, label: usize, values: &mut Vec<f64>) -> f64 {
        let (sizes, start) = (self.network.sizes(), values.len());
        values.resize(start + sizes.classes, f64::INFINITY);
        let excesses = &mut values[start..];
        for (column, &class) in tile.distances.iter().zip(&sizes.prototype_classes) {
            excesses[class] = excesses[class].min(self.network.response().value(column.0[lane].wide()));
        }
        let nearest = excesses.iter().copied().fold(f64::INFINITY, f64::min);
        excesses.iter_mut().for_each(|excess| *excess -= nearest);
        let doubt = 1.0 / (self.class_sizes[label] + 2.0);
        let of_others = (excesses.iter().sum::<f64>() - excesses[label]) / (sizes.classes - 1) as f64;
        (1.0 - doubt) * excesses[label] + doubt * of_others
    }
}

impl Question<PreparedShard<'_>> for MeasureExcesses {
    const NAME: &'static str = "excesses";
    type Answer = Excesses;

    fn answer(&self, shard: &PreparedShard) -> Result<Excesses> {
        let held_out = shard.held_out.as_ref().filter(|rows| self.prefers_held_out && rows.len() >= FEWEST_HELD_OUT);
        let (rows, of_all_shards) = held_out.map_or((&shard.training, self.training_rows), |rows| (rows, rows.len()));
        let wanted = (MOST_DISTANCES / self.network.sizes().classes).max(FEWEST_ROWS).min(of_all_shards);
        let own_share = (wanted * rows.len()).div_ceil(of_all_shards);
        with_samples!(rows, samples => self.measure(samples, own_share, &shard.threads))
    }
}

impl Merge for Excesses {
    fn merge(&mut self, later: Self) {
        let factor = later.weight_unit / self.weight_unit;
        self.values.extend(later.values);
        self.targets
            .extend(later.targets.into_iter().map(|target| Target { weight: factor * target.weight, ..target }));
    }
}

impl Excesses {
    /// The loss is convex in 1/τ, and is least where the excess that the probabilities expect equals
    /// the one that the targets expect. Newton's steps in ln τ find that point, and a bracket keeps them safe.
    fn best_temperature(&self) -> f64 {
        let typical = self.values.iter().sum::<f64>() / self.values.len() as f64;
        if !(1e-280..1e280).contains(&typical) {
            return 1.0;
        }
        let classes = self.values.len() / self.targets.len();
        let (mut low, mut high, mut log_ratio) = (-25.0, 8.0, -2.0f64);
        for _ in 0..60 {
            let temperature = typical * log_ratio.exp();
            let (mut expected, mut variance, mut wanted) = (0.0, 0.0, 0.0);
            for (excesses, target) in self.values.chunks(classes).zip(&self.targets) {
                let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
                for z in excesses.iter().map(|excess| excess / temperature).filter(|&z| z < 40.0) {
                    let term = (-z).exp();
                    total += term;
                    first += term * z;
                    second += term * z * z;
                }
                expected += target.weight * first / total;
                variance += target.weight * (second / total - (first / total).powi(2));
                wanted += target.weight * target.excess / temperature;
            }
            if expected > wanted {
                high = log_ratio;
            } else {
                low = log_ratio;
            }
            let newton = log_ratio - (expected / wanted).ln() * expected / variance;
            if (newton - log_ratio).abs() < 1e-6 {
                return typical * newton.exp();
            }
            log_ratio = if low < newton && newton < high { newton } else { (low + high) / 2.0 };
        }
        typical * log_ratio.exp()
    }
}

/// The rows that a temperature is fitted on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TemperatureRows {
    Training,
    HeldOutIfEnough,
}

pub(super) fn fit_temperature(
    network: &Network,
    parameters: &[f64],
    summary: &Summary,
    shards: &PreparedShards,
    rows: TemperatureRows,
) -> Result<f64> {
    let question = MeasureExcesses {
        network: network.clone(),
        parameters: parameters.to_vec(),
        class_sizes: summary.class_sizes.clone(),
        training_rows: summary.rows,
        prefers_held_out: rows == TemperatureRows::HeldOutIfEnough,
    };
    Ok(shards.ask(&question)?.best_temperature())
}
