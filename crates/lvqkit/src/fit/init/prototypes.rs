//! Placing the prototypes among the rows of their classes.

use super::kmeans::kmeans;
use crate::fit::plan::{Init, ROWS_PER_CENTRE};
use crate::parameters::Sizes;
use crate::prepare::{Moments, Samples};
use crate::support::error::Result;
use crate::support::float::Float;
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;

/// To keep within this many cells of wide rows, k-means takes as few as a quarter of its usual rows.
const MOST_CELLS: usize = 1 << 19;
/// From this many cells on, k-means works in single precision if it can, which takes half the time and is enough for a start.
const MANY_CELLS: usize = 1 << 18;

pub(super) struct Placement<'a> {
    pub init: Init,
    pub sizes: &'a Sizes,
    /// It stands in for the mean of a class that has no value at all for some feature.
    pub known_mean: &'a [f64],
    pub suits_single_precision: bool,
    pub seed: u64,
}

fn weights_of<T: Float>(samples: &Samples<T>, rows: &[u32]) -> Vec<f64> {
    rows.iter().map(|&at| samples.weight(at as usize).wide()).collect()
}

/// Points about the mean, scattered by half the standard deviation.
fn scattered(mean: &[f64], deviation: &[f64], count: usize, random: &mut Random) -> Vec<f64> {
    let cells = mean.iter().zip(deviation).cycle().take(count * mean.len());
    cells.map(|(mean, deviation)| mean + 0.5 * deviation * random.normal()).collect()
}

/// Turns a row of dissimilarities into equal weights on its smallest few.
fn weigh_nearest_columns(dissimilarities: &mut [f64], count: usize) {
    let mut columns: Vec<usize> = (0..dissimilarities.len()).collect();
    columns.sort_by(|&a, &b| dissimilarities[a].total_cmp(&dissimilarities[b]));
    dissimilarities.fill(0.0);
    columns[..count].iter().for_each(|&column| dissimilarities[column] = 1.0 / count as f64);
}

impl Placement<'_> {
    /// All the prototypes, class after class.
    pub fn place<T: Float>(&self, samples: &Samples<T>, threads: &Threads) -> Result<Vec<f64>> {
        let mut members = vec![Vec::new(); self.sizes.classes];
        samples.labels.iter().enumerate().for_each(|(at, &class)| members[class as usize].push(at as u32));
        let of_class = |class: usize| {
            let count = self.sizes.prototype_classes.iter().filter(|&&owner| owner == class).count();
            self.place_class(samples, &members[class], count, &mut Random::new(self.seed, Purpose::Prototypes, class))
        };
        Ok(threads.map(self.sizes.classes, of_class).into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn place_class<T: Float>(
        &self,
        samples: &Samples<T>,
        members: &[u32],
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<f64>> {
        let supported = count.min(members.len());
        let mut prototypes =
            if supported > 0 { self.among_rows(samples, members, supported, random)? } else { Vec::new() };
        // The first batch of a stream may have too few rows of a class, or none. The rest of its
        // prototypes then wait near the middle of all the rows for later batches to draw them away.
        if supported < count {
            let all = samples.moments_of_all()?;
            prototypes.extend(scattered(&all.mean, &all.deviation, count - supported, random));
        }
        if self.init == Init::Relational {
            // Half as many columns as a cluster has rows are taken, so that few of another class are among them.
            let nearest = (samples.width * members.len() / samples.len() / (2 * count)).max(1);
            prototypes.chunks_mut(samples.width).for_each(|centre| weigh_nearest_columns(centre, nearest));
        }
        Ok(prototypes)
    }

    fn among_rows<T: Float>(
        &self,
        samples: &Samples<T>,
        members: &[u32],
        count: usize,
        random: &mut Random,
    ) -> Result<Vec<f64>> {
        Ok(match self.init {
            Init::Kmeans | Init::Relational if count > 1 => {
                let most = (MOST_CELLS / samples.width).clamp(ROWS_PER_CENTRE / 4 * count, ROWS_PER_CENTRE * count);
                let drawn: Vec<u32> = random.subset(members.len(), most).into_iter().map(|at| members[at]).collect();
                let weights = weights_of(samples, &drawn);
                if self.suits_single_precision && drawn.len() * samples.width >= MANY_CELLS {
                    kmeans(&self.filled_cells::<T, f32>(samples, &drawn, &drawn)?, &weights, count, random)
                } else {
                    kmeans(&self.filled_cells::<T, T>(samples, &drawn, &drawn)?, &weights, count, random)
                }
            }
            Init::Kmeans | Init::Relational | Init::Mean => self.moments(samples, members)?.mean.repeat(count),
            Init::Sample => {
                let mut chances = weights_of(samples, members);
                let draw = |_| {
                    let at = random.weighted(&chances);
                    chances[at] = 0.0;
                    members[at]
                };
                self.filled_cells(samples, &(0..count).map(draw).collect::<Vec<_>>(), members)?
            }
            Init::Random => {
                let Moments { mean, deviation, .. } = self.moments(samples, members)?;
                scattered(&mean, &deviation, count, random)
            }
        })
    }

    /// Those of some rows of a class, with a mean for every feature.
    fn moments<T: Float>(&self, samples: &Samples<T>, members: &[u32]) -> Result<Moments> {
        let mut moments = samples.moments(members)?;
        moments.features_without_cells().into_iter().for_each(|j| moments.mean[j] = self.known_mean[j]);
        Ok(moments)
    }

    /// The chosen rows one after another, in the precision `S`. A gap gets the mean of the members.
    fn filled_cells<T: Float, S: Float>(
        &self,
        samples: &Samples<T>,
        chosen: &[u32],
        members: &[u32],
    ) -> Result<Vec<S>> {
        let mut cells = Vec::with_capacity(chosen.len() * samples.width);
        chosen.iter().for_each(|&at| cells.extend(samples.row(at as usize).iter().map(|cell| S::of(cell.wide()))));
        if samples.has_gaps() {
            let means = self.moments(samples, members)?.mean;
            let gaps = cells.iter_mut().zip(means.iter().cycle()).filter(|(cell, _)| cell.is_gap());
            gaps.for_each(|(cell, &mean)| *cell = S::of(mean));
        }
        Ok(cells)
    }
}
