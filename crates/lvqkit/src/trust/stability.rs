//! The votes of an ensemble of disturbed models.

use std::ops::Range;

use lvqkit_kernel::{Column, Isa, TILE, Term, TileView, pair_sums, transpose};
use ndarray::Array2;

use crate::data::Rows;
use crate::metric::{Disturbed, LayerActivation};
use crate::model::{DecisionRule, LoadedRows, Model, Predictor};
use crate::network::{Disturbance, Network, Search, SearchScratch, Tile};
use crate::prepare::RowBlock;
use crate::support::error::Result;
use crate::support::float::{Float, grown_to, matrix, product, with_precision};
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;

/// Up to this chance of a change, it is quicker to follow the changed entries of a shared matrix than to project again.
const MOST_FOR_SPARSE_UPDATES: f64 = 0.15;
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

/// What a draw has added to one entry of a shared matrix.
#[derive(Clone, Copy)]
struct Change<T> {
    row: u32,
    column: u32,
    amount: T,
}

/// One disturbed model.
struct Draw<T> {
    search: Search<T>,
    parameters: Vec<f64>,
    /// If the features themselves are disturbed, the factor on each. NaN turns a feature into a gap.
    factors: Vec<T>,
    /// If the feature weights are disturbed, their changes in the order of the entries.
    changes: Vec<Change<T>>,
}

impl<T: Float> Draw<T> {
    fn new(network: &Network) -> Result<Self> {
        Ok(Self { search: Search::new(network)?, parameters: Vec::new(), factors: Vec::new(), changes: Vec::new() })
    }

    /// Becomes the draw of this number, starting from the undisturbed parameters. Its search has yet to be set to it.
    fn redraw(&mut self, undisturbed: &[f64], disturbance: &Disturbance, number: usize) {
        let Self { search, parameters, factors, changes } = self;
        let (layout, properties) = (&search.network.layout, search.network.metric.properties());
        let (n, weights) = (layout.sizes.features, layout.feature_weights());
        undisturbed.clone_into(parameters);
        factors.clear();
        factors.resize(if properties.weighs_features() { 0 } else { n }, T::of(1.0));
        changes.clear();
        let mut random = Random::new(disturbance.seed, Purpose::Disturbance, number);
        disturbance.draw(layout, &mut random, |at, factor| match properties.disturbed {
            Disturbed::Weights { power } => {
                let factor = (1..power).fold(factor, |product, _| product * factor);
                let weight = &mut parameters[weights.start + at];
                changes.push(Change {
                    row: (at / n) as u32,
                    column: (at % n) as u32,
                    amount: T::of(*weight * (factor - 1.0)),
                });
                *weight *= factor;
            }
            Disturbed::FeaturesAsGaps if factor == 0.0 => factors[at] = T::of(f64::NAN),
            Disturbed::Features | Disturbed::FeaturesAsGaps => {
                factors[at] = T::of(factor);
                parameters[layout.prototype_range()].chunks_mut(n).for_each(|prototype| prototype[at] *= factor);
            }
        });
    }

    /// Turns a tile's undisturbed projection into this draw's, at the cost of the changed entries alone.
    fn update_projection(&self, projection: &mut [Column<T>], features: &[Column<T>], activation: LayerActivation) {
        T::vectorize(
            #[inline(always)]
            || {
                for of_one_row in self.changes.chunk_by(|a, b| a.row == b.row) {
                    let mut sums = projection[of_one_row[0].row as usize].0;
                    for &Change { column, amount, .. } in of_one_row {
                        sums.iter_mut().zip(&features[column as usize].0).for_each(|(sum, &x)| *sum += amount * x);
                    }
                    projection[of_one_row[0].row as usize].0 = sums;
                }
            },
        );
        if activation != LayerActivation::Identity {
            projection.iter_mut().flat_map(|column| &mut column.0).for_each(|z| *z = activation.value(*z));
        }
    }
}

/// One thread's memory for counting votes.
#[derive(Default)]
struct Scratch<T> {
    search: SearchScratch<T>,
    disturbed_rows: Vec<T>,
    projected: Vec<T>,
    projection: Vec<Column<T>>,
    distances: Vec<Column<T>>,
    probabilities: Vec<f64>,
}

/// Gets a draw's search, and a tile that it has measured.
type CountVotes<'a, T> = dyn FnMut(&Search<T>, Tile<T>, &mut Vec<f64>) -> Result<()> + 'a;

/// A block of prepared rows that the draws vote on.
struct VotingBlock<T> {
    loaded: LoadedRows<T>,
    first_place: usize,
    /// For sparse updates, each tile of complete rows has its features here, and then its undisturbed projection.
    tiles: Vec<Column<T>>,
    outcome: Result<()>,
}

impl<T: Float> VotingBlock<T> {
    fn load(predictor: &Predictor<T>, rows: Rows, places: Range<usize>, disturbance: &Disturbance) -> Self {
        let (mut loaded, mut tiles, first_place) = (LoadedRows::default(), Vec::new(), places.start);
        let outcome = predictor.load(rows, None, places, &mut loaded);
        let shared = predictor.search.shared_projection().filter(|_| disturbance.p <= MOST_FOR_SPARSE_UPDATES);
        if let Some((shared, (complete, _))) = shared.zip(loaded.blocks().find(|(block, _)| !block.has_gaps)) {
            let sizes = predictor.search.network.sizes();
            for rows in complete.values.chunks(TILE * sizes.features) {
                let mut projected = product(rows, sizes.features, shared.transposed);
                projected.iter_mut().zip(shared.bias.iter().cycle()).for_each(|(z, &bias)| *z += bias);
                let start = tiles.len();
                tiles.resize(start + sizes.features + sizes.rank, Column::default());
                let (features, projection) = tiles[start..].split_at_mut(sizes.features);
                transpose(rows, features);
                transpose(&projected, projection);
            }
        }
        Self { loaded, first_place, tiles, outcome }
    }

    /// Adds the votes of these draws. `votes` has one row for each row of the block.
    fn vote(&self, model: &Model, draws: &[Draw<T>], scratch: &mut Scratch<T>, votes: &mut [f64]) -> Result<()> {
        let rule = DecisionRule::of(model);
        for (block, places) in self.loaded.blocks() {
            let mut count = |search: &Search<T>, tile: Tile<T>, probabilities: &mut Vec<f64>| {
                let decisions = rule.decide(search, tile, probabilities)?;
                for (place, decision) in places[tile.first..][..tile.count].iter().zip(decisions) {
                    votes[(place - self.first_place) * model.classes.len() + decision.class as usize] += 1.0;
                }
                Ok(())
            };
            let outcome = if block.has_gaps || self.tiles.is_empty() {
                measure_afresh(block, draws, scratch, &mut count)
            } else {
                self.measure_by_updates(places.len(), draws, scratch, &mut count)
            };
            outcome.map_err(|error| error.map_row(|row| places[row]))?;
        }
        Ok(())
    }

    fn measure_by_updates(
        &self,
        rows: usize,
        draws: &[Draw<T>],
        scratch: &mut Scratch<T>,
        count: &mut CountVotes<T>,
    ) -> Result<()> {
        let sizes = draws[0].search.network.sizes();
        let distances = grown_to(&mut scratch.distances, sizes.prototypes());
        for (columns, first) in self.tiles.chunks(sizes.features + sizes.rank).zip((0..).step_by(TILE)) {
            let (features, undisturbed) = columns.split_at(sizes.features);
            for draw in draws {
                let shared = draw.search.shared_projection().expect("tiles are made for a shared projection only");
                undisturbed.clone_into(&mut scratch.projection);
                draw.update_projection(&mut scratch.projection, features, shared.activation);
                let projected = TileView { columns: &scratch.projection, count: TILE.min(rows - first) };
                pair_sums(Isa::best(), Term::Square, projected, shared.points, None, distances);
                count(&draw.search, Tile { first, count: projected.count, distances }, &mut scratch.probabilities)
                    .map_err(|error| error.map_row(|lane| first + lane))?;
            }
        }
        Ok(())
    }
}

fn measure_afresh<T: Float>(
    block: RowBlock<T>,
    draws: &[Draw<T>],
    scratch: &mut Scratch<T>,
    count: &mut CountVotes<T>,
) -> Result<()> {
    for Draw { search, factors, .. } in draws {
        let mut rows = block;
        if !factors.is_empty() {
            scratch.disturbed_rows.clear();
            scratch
                .disturbed_rows
                .extend(block.values.iter().zip(factors.iter().cycle()).map(|(&x, &factor)| x * factor));
            let has_gaps = block.has_gaps || factors.iter().any(|factor| factor.is_gap());
            rows = RowBlock { values: &scratch.disturbed_rows, has_gaps };
        }
        let projected = search.project(rows, &mut scratch.projected, None);
        search.for_each_tile(rows, projected, &mut scratch.search, |tile| {
            count(search, tile, &mut scratch.probabilities)
        })?;
    }
    Ok(())
}

fn count_votes<T: Float>(model: &Model, rows: Rows, disturbance: &Disturbance) -> Result<Vec<f64>> {
    const BLOCK_ROWS: usize = 3 * TILE;
    let (network, sizes, threads) = (&model.network, model.network.sizes(), Threads::new(model.threads));
    let predictor = Predictor::<T>::new(model)?;
    let undisturbed = network.centred(&model.parameters, &predictor.centre);
    let draws_at_once = (NUMBERS_AT_ONCE / undisturbed.len()).clamp(1, DRAWS_AT_ONCE);
    let mut draws = (0..draws_at_once).map(|_| Draw::new(network)).collect::<Result<Vec<_>>>()?;

    let (mut votes, mut scratch) = (vec![0.0; rows.count() * sizes.classes], Vec::new());
    let part_rows = (NUMBERS_AT_ONCE / (sizes.features + sizes.rank)).next_multiple_of(BLOCK_ROWS).max(BLOCK_ROWS);
    for (votes, start) in votes.chunks_mut(part_rows * sizes.classes).zip((0..).step_by(part_rows)) {
        let end = start + votes.len() / sizes.classes;
        let mut blocks = threads.map((end - start).div_ceil(BLOCK_ROWS), |block| {
            let first = start + block * BLOCK_ROWS;
            VotingBlock::load(&predictor, rows, first..end.min(first + BLOCK_ROWS), disturbance)
        });
        for first in (0..disturbance.draws).step_by(draws_at_once) {
            let draws = &mut draws[..draws_at_once.min(disturbance.draws - first)];
            threads.for_each(draws.iter_mut().enumerate(), |(at, draw)| {
                draw.redraw(&undisturbed, disturbance, first + at);
                draw.search.set(&draw.parameters, true, &Threads::new(1));
            });
            let tasks = blocks.iter_mut().zip(votes.chunks_mut(BLOCK_ROWS * sizes.classes));
            threads.for_each_with(&mut scratch, tasks, |scratch, (block, votes)| {
                block.outcome = block.outcome.clone().and_then(|()| block.vote(model, draws, scratch, votes));
            });
            blocks.iter().try_for_each(|block| block.outcome.clone())?;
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
        self.check_room_for_answers(rows, self.classes.len())?;
        self.check_width(rows)?;
        let mut votes = with_precision!(self.precision, T => count_votes::<T>(self, rows, disturbance))?;
        votes.iter_mut().for_each(|count| *count /= disturbance.draws as f64);
        self.stability_of_votes(rows, votes)
    }

    /// One draw of an ensemble, for a device that counts the votes: its parameters, and the factor on each prepared
    /// feature. There are no factors unless the features themselves are disturbed, and NaN makes a gap.
    #[doc(hidden)]
    pub fn draw(&self, disturbance: &Disturbance, number: usize) -> Result<(Vec<f64>, Vec<f64>)> {
        disturbance.check()?;
        let mut draw = Draw::<f64>::new(&self.network)?;
        draw.redraw(&self.parameters, disturbance, number);
        Ok((draw.parameters, draw.factors))
    }

    /// The scores that follow from each row's shares of the votes.
    #[doc(hidden)]
    pub fn stability_of_votes(&self, rows: Rows, votes: Vec<f64>) -> Result<Stability> {
        let classes: Vec<Option<usize>> = self.decide(rows, None)?.iter().map(|decision| decision.class()).collect();
        let scores = |(shares, class): (&[f64], &Option<usize>)| {
            let entropy: f64 = shares.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum();
            class.map_or((0.0, 0.0), |class| ((1.0 - entropy / (shares.len() as f64).ln()).max(0.0), shares[class]))
        };
        let (stability, agreement) = votes.chunks(self.classes.len()).zip(&classes).map(scores).unzip();
        Ok(Stability { classes, votes: matrix(votes, self.classes.len()), stability, agreement })
    }
}
