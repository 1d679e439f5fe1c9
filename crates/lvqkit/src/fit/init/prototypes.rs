//! Placing the prototypes among the rows of their classes.

use std::borrow::Cow;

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

pub(super) struct Placement<'a> {
    pub init: Init,
    pub sizes: &'a Sizes,
    /// It stands in for the mean of a class that has no value at all for some feature.
    pub known_mean: &'a [f64],
    pub seed: u64,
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
        let uses_kmeans = matches!(self.init, Init::Kmeans | Init::Relational) && count > 1;
        let members: Cow<[u32]> = if uses_kmeans {
            let most = (MOST_CELLS / samples.width).clamp(ROWS_PER_CENTRE / 4 * count, ROWS_PER_CENTRE * count);
            random.subset(members.len(), most).into_iter().map(|at| members[at]).collect()
        } else {
            members.into()
        };
        // k-means reads its few rows again and again, so they are fetched only once.
        let fetched: Vec<_> = members.iter().filter(|_| uses_kmeans).map(|&at| samples.row(at as usize)).collect();
        let cells =
            |at: usize| fetched.get(at).map_or_else(|| samples.row(members[at] as usize), |row| Cow::from(&**row));
        let weights = || members.iter().map(|&row| samples.weight(row as usize).wide()).collect::<Vec<f64>>();

        let Moments { mut mean, deviation, .. } = samples.moments(&members)?;
        let has_no_value = |&j: &usize| samples.has_gaps() && (0..members.len()).all(|at| cells(at)[j].is_gap());
        (0..samples.width).filter(has_no_value).for_each(|j| mean[j] = self.known_mean[j]);
        let filled = |at: usize| {
            let row = cells(at);
            mean.iter().enumerate().map(move |(j, &mean)| if row[j].is_gap() { mean } else { row[j].wide() })
        };

        Ok(match self.init {
            Init::Kmeans | Init::Relational if uses_kmeans => {
                let read = |at: usize, out: &mut [T]| match samples.has_gaps() {
                    true => out.iter_mut().zip(filled(at)).for_each(|(out, x)| *out = T::of(x)),
                    false => out.copy_from_slice(&cells(at)),
                };
                kmeans(samples.width, &read, &weights(), count, random)
            }
            Init::Kmeans | Init::Relational | Init::Mean => mean.repeat(count),
            Init::Sample => {
                let mut chances = weights();
                let mut draw = |_| {
                    let at = random.weighted(&chances);
                    chances[at] = 0.0;
                    filled(at)
                };
                (0..count).flat_map(&mut draw).collect()
            }
            Init::Random => scattered(&mean, &deviation, count, random),
        })
    }
}
