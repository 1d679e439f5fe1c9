//! The votes of an ensemble of disturbed models.

use lvqkit_kernel::{Column, TILE, transpose};
use ndarray::Array2;

use super::{Disturbance, draw_changes};
use crate::float::{Float, product, room, with_precision};
use crate::model::{Decider, Loaded, Prepared, matrix};
use crate::network::Metric;
use crate::random::{Purpose, Random};
use crate::search::{Block, Geometry, SearchScratch, Tile};
use crate::threads::Threads;
use crate::{Model, Result, Rows};

/// Draws are made a few at a time and rows loaded a part at a time, so memory grows with neither.
const DRAWS_AT_ONCE: usize = 16;
const NUMBERS_AT_ONCE: usize = 1 << 23;

/// How an ensemble voted on each row. A row of gaps only has no class, no votes, and 0 for both scores.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stability {
    /// The undisturbed model's class, as a position in [`Model::classes`].
    pub classes: Vec<Option<usize>>,
    /// The share P of the votes, with one column for each class.
    pub votes: Array2<f64>,
    /// 1 − H(P) / ln C: 1 if all agree, and 0 if the votes are even.
    pub stability: Vec<f64>,
    /// The share that votes as the undisturbed model does. An ensemble can be stable and yet disagree with it.
    pub agreement: Vec<f64>,
}

/// One disturbed model.
struct Draw<T> {
    geometry: Geometry<T>,
    parameters: Vec<f64>,
    /// For a model without a metric: the factor on each feature, of rows and prototypes alike.
    factors: Vec<T>,
    /// For a shared matrix: each changed entry's row and column, and by how much it changed.
    changes: Vec<(u32, u32, T)>,
}

impl<T: Float> Draw<T> {
    fn redraw(&mut self, base: &[f64], disturbance: &Disturbance, number: usize) {
        let Self { geometry, parameters, factors, changes } = self;
        let (network, n) = (&geometry.network, geometry.network.features);
        base.clone_into(parameters);
        factors.clear();
        factors.resize(if network.metric == Metric::None { n } else { 0 }, T::of(1.0));
        changes.clear();
        let (mut random, offset) =
            (Random::new(disturbance.seed, Purpose::Disturbance, number), network.metric_range().start);
        draw_changes(network, (disturbance.kind, disturbance.p, disturbance.noise), &mut random, |at, factor| {
            match network.metric {
                // Zeroing both sides would leave the domain of a formula such as (x − w)² / (x + w); a gap also makes x − w zero.
                Metric::None if factor == 0.0 && network.distance.is_some() => factors[at] = T::of(f64::NAN),
                Metric::None => {
                    factors[at] = T::of(factor);
                    (at..offset).step_by(n).for_each(|at| parameters[at] *= factor);
                }
                Metric::Diagonal => parameters[offset + at] *= factor * factor,
                Metric::Matrix { .. } | Metric::Layer { .. } => {
                    changes.push(((at / n) as u32, (at % n) as u32, T::of(parameters[offset + at] * (factor - 1.0))));
                    parameters[offset + at] *= factor;
                }
            }
        });
        geometry.set(parameters, true, &Threads::new(1));
    }
}

/// A block of rows with its votes so far.
struct Voters<T> {
    loaded: Loaded<T>,
    first: usize,
    /// If few entries change: for each tile of complete rows, its features and then its undisturbed projection.
    tiles: Vec<Column<T>>,
    outcome: Result<()>,
}

struct Scratch<T> {
    search: SearchScratch<T>,
    buffers: [Vec<T>; 2],
    columns: [Vec<Column<T>>; 2],
    probabilities: Vec<f64>,
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            search: SearchScratch::default(),
            buffers: Default::default(),
            columns: Default::default(),
            probabilities: Vec::new(),
        }
    }
}

impl<T: Float> Voters<T> {
    fn load(prepared: &Prepared<T>, rows: Rows, places: std::ops::Range<usize>, is_sparse: bool) -> Self {
        let (mut loaded, mut tiles, first) = (Loaded::default(), Vec::new(), places.start);
        let outcome = prepared.load(rows, None, places, &mut loaded);
        let (geometry, network) = (&prepared.geometry, &prepared.geometry.network);
        let (n, rank) = (network.features, network.rank());
        for rows in loaded
            .blocks()
            .filter(|(block, _)| is_sparse && !block.gaps)
            .flat_map(|(block, _)| block.values.chunks(TILE * n))
        {
            let mut projected = product(rows, n, &geometry.turned);
            projected
                .iter_mut()
                .zip(geometry.parameters[network.bias_range()].iter().cycle())
                .for_each(|(z, &bias)| *z += bias);
            let at = tiles.len();
            tiles.resize(at + n + rank, Column::default());
            transpose(rows, &mut tiles[at..at + n]);
            transpose(&projected, &mut tiles[at + n..]);
        }
        Self { loaded, first, tiles, outcome }
    }

    fn vote(&self, model: &Model, draws: &[Draw<T>], scratch: &mut Scratch<T>, votes: &mut [f64]) -> Result<()> {
        let Scratch { search, buffers: [scaled, projected], columns: [moved, distances], probabilities } = scratch;
        let (network, n) = (&model.network, model.features.len());
        for (block, places) in self.loaded.blocks() {
            let mut count = |geometry: &Geometry<T>, tile: Tile<T>| {
                let decisions = Decider(model).decide(geometry, tile, probabilities)?;
                let voters = places[tile.first..][..tile.count].iter().zip(decisions);
                voters.for_each(|(place, decision)| {
                    votes[(place - self.first) * network.classes + decision.class as usize] += 1.0
                });
                Ok(())
            };
            let outcome = if block.gaps || self.tiles.is_empty() {
                draws.iter().try_for_each(|Draw { geometry, factors, .. }| {
                    scaled.clear();
                    scaled.extend(block.values.iter().zip(factors.iter().cycle()).map(|(&x, &factor)| x * factor));
                    let block = if factors.is_empty() {
                        block
                    } else {
                        Block { values: scaled, gaps: block.gaps || factors.iter().any(|factor| factor.is_gap()) }
                    };
                    geometry.for_each_tile(block, geometry.project(block, projected, None), search, |tile| {
                        count(geometry, tile)
                    })
                })
            } else {
                self.tiles.chunks(n + network.rank()).zip((0..).step_by(TILE)).try_for_each(|(tile, first)| {
                    let rows = TILE.min(places.len() - first);
                    draws.iter().try_for_each(|Draw { geometry, changes, .. }| {
                        tile[n..].clone_into(moved);
                        shift(moved, &tile[..n], changes, network.metric);
                        let distances = room(distances, network.prototypes());
                        geometry.measure_columns((moved, rows), distances);
                        count(geometry, Tile { first, count: rows, distances })
                            .map_err(|error: crate::Error| error.map_row(|lane| first + lane))
                    })
                })
            };
            outcome.map_err(|error| error.map_row(|row| places[row]))?;
        }
        Ok(())
    }
}

/// Turns the undisturbed projection into the disturbed one, at the cost of the changed entries alone.
fn shift<T: Float>(projection: &mut [Column<T>], features: &[Column<T>], changes: &[(u32, u32, T)], metric: Metric) {
    T::vectorize(
        #[inline(always)]
        || {
            for run in changes.chunk_by(|a, b| a.0 == b.0) {
                let mut sums = projection[run[0].0 as usize].0;
                for &(_, column, change) in run {
                    sums.iter_mut().zip(&features[column as usize].0).for_each(|(sum, &x)| *sum += change * x);
                }
                projection[run[0].0 as usize].0 = sums;
            }
        },
    );
    if let Metric::Layer { activation, .. } = metric {
        projection.iter_mut().flat_map(|column| &mut column.0).for_each(|z| *z = activation.value(*z));
    }
}

fn count_votes<T: Float>(model: &Model, rows: Rows, disturbance: &Disturbance) -> Result<Vec<f64>> {
    const BLOCK: usize = 3 * TILE;
    let (network, threads) = (&model.network, Threads::new(model.threads));
    let prepared = Prepared::<T>::new(model)?;
    let base = network.shifted(&model.parameters, &prepared.centre);
    let is_shared = network.has_shared_matrix() || matches!(network.metric, Metric::Layer { .. });
    let is_sparse = is_shared && network.distance.is_none() && disturbance.p <= 0.15;
    let blank = |_| {
        Ok(Draw {
            geometry: Geometry::<T>::new(network)?,
            parameters: Vec::new(),
            factors: Vec::new(),
            changes: Vec::new(),
        })
    };
    let at_once = (NUMBERS_AT_ONCE / base.len()).clamp(1, DRAWS_AT_ONCE);
    let mut draws = (0..at_once).map(blank).collect::<Result<Vec<_>>>()?;

    let (mut votes, mut scratch) = (vec![0.0; rows.count() * network.classes], Vec::new());
    let part_rows = (NUMBERS_AT_ONCE / (network.features + network.rank())).next_multiple_of(BLOCK).max(BLOCK);
    for (votes, start) in votes.chunks_mut(part_rows * network.classes).zip((0..).step_by(part_rows)) {
        let end = start + votes.len() / network.classes;
        let load = |block: usize| {
            Voters::load(&prepared, rows, start + block * BLOCK..end.min(start + (block + 1) * BLOCK), is_sparse)
        };
        let mut blocks = threads.map((end - start).div_ceil(BLOCK), load);
        for first in (0..disturbance.draws).step_by(at_once) {
            let draws = &mut draws[..at_once.min(disturbance.draws - first)];
            threads.for_each(draws.iter_mut().enumerate(), |(number, draw)| {
                draw.redraw(&base, disturbance, first + number)
            });
            threads.for_each_with(
                &mut scratch,
                blocks.iter_mut().zip(votes.chunks_mut(BLOCK * network.classes)),
                |scratch, (voters, votes)| {
                    voters.outcome = voters.outcome.clone().and_then(|()| voters.vote(model, draws, scratch, votes));
                },
            );
            blocks.iter().try_for_each(|voters| voters.outcome.clone())?;
        }
    }
    Ok(votes)
}

impl Model {
    /// Lets an ensemble of disturbed models vote on each row. A row's result does not depend on the other rows.
    pub fn stability<'a>(&self, rows: impl Into<Rows<'a>>, disturbance: Disturbance) -> Result<Stability> {
        self.stability_of(rows.into(), &disturbance)
    }

    fn stability_of(&self, rows: Rows, disturbance: &Disturbance) -> Result<Stability> {
        disturbance.check()?;
        let classes: Vec<Option<usize>> = self.decide(rows, None)?.iter().map(|decision| decision.class()).collect();
        let mut votes = with_precision!(self.precision, T => count_votes::<T>(self, rows, disturbance))?;
        votes.iter_mut().for_each(|count| *count /= disturbance.draws as f64);
        let scores = |(shares, class): (&[f64], &Option<usize>)| {
            let entropy: f64 = shares.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum();
            class.map_or((0.0, 0.0), |class| ((1.0 - entropy / (shares.len() as f64).ln()).max(0.0), shares[class]))
        };
        let (stability, agreement) = votes.chunks(self.classes.len()).zip(&classes).map(scores).unzip();
        Ok(Stability { classes, votes: matrix(votes, self.classes.len()), stability, agreement })
    }
}
