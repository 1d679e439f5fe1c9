//! The clusters within each class, whose means are the centres of the prototypes' priors.

use serde::{Deserialize, Serialize};

use crate::cost::Home;
use crate::fit::init::kmeans::{TiledRows, kmeans};
use crate::parameters::Sizes;
use crate::prepare::{Moments, Samples};
use crate::support::error::Result;
use crate::support::float::{Float, add_scaled, dot, rounded};
use crate::support::random::{Purpose, Random};
use crate::support::threads::Threads;

/// k-means finds its centres from at most this many rows for each. All the rows are then given to the nearest.
const ROWS_PER_CENTRE: usize = 64;
/// That is done for this many at a time, since it takes a copy of them.
const ROWS_AT_ONCE: usize = 1024;
/// For k-means, a feature is stretched by 1 + F to this power, where F is the statistic of an analysis of variance.
/// The clusters then follow the features that tell the classes apart, more than they follow noise.
const EMPHASIS: f64 = 0.35;

/// There is one for each prototype.
pub(super) struct Clusters {
    pub means: Vec<f64>,
    /// The weight of each cluster's rows.
    pub weights: Vec<f64>,
    /// Each sample's cluster.
    owners: Vec<u32>,
    factors: Vec<f64>,
    of_classes: Vec<ClassRule>,
}

/// How a row of one class finds its cluster among those of the class.
#[derive(Clone, Default, Serialize, Deserialize)]
struct ClassRule {
    /// The centres that k-means has found. A class of one cluster has none.
    centres: Vec<f64>,
    /// The rows that were given to another cluster than their nearest, each with that cluster.
    moved: Vec<(Vec<f64>, u32)>,
}

/// How rows that the clusters were not found from get their homes.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::fit) struct HomeRule {
    /// What each feature was multiplied by for k-means.
    factors: Vec<f64>,
    /// Each class's rule, with the home that each of its clusters is.
    of_classes: Vec<(ClassRule, Vec<Home>)>,
}

impl HomeRule {
    pub fn homes_of<T: Float>(&self, samples: &Samples<T>) -> Vec<Home> {
        let (factors, mut homes) = (rounded(&self.factors), vec![Home { prototype: 0, stretch: 1.0 }; samples.len()]);
        for (members, (rule, of_class)) in members_of(samples, self.of_classes.len()).iter().zip(&self.of_classes) {
            let nearest = ClassRows { samples, members, factors: &factors }.nearest(&rounded(&rule.centres));
            for (&at, owner) in members.iter().zip(nearest) {
                let row = samples.row(at as usize);
                let moved = rule.moved.iter().find(|(cells, _)| cells.iter().zip(&*row).all(|(&a, b)| a == b.wide()));
                homes[at as usize] = of_class[moved.map_or(owner, |&(_, cluster)| cluster) as usize];
            }
        }
        homes
    }
}

/// The rows of each class.
fn members_of<T>(samples: &Samples<T>, classes: usize) -> Vec<Vec<u32>> {
    let mut members = vec![Vec::new(); classes];
    samples.labels.iter().zip(0..).for_each(|(&class, at)| members[class as usize].push(at));
    members
}

/// What each feature is multiplied by for k-means. `members` has the rows of each class.
fn emphasised<T: Float>(samples: &Samples<T>, members: &[Vec<u32>], units: &[f64]) -> Result<Vec<f64>> {
    let Moments { mean, deviation, .. } = samples.moments_of_all()?;
    let mut between = vec![0.0; samples.width];
    for members in members {
        let share = members.iter().map(|&at| samples.weight(at as usize).wide()).sum::<f64>() / samples.len() as f64;
        for ((between, of_class), mean) in between.iter_mut().zip(samples.moments(members)?.mean).zip(&mean) {
            *between += share * (of_class - mean).powi(2);
        }
    }
    let freedom = (samples.len() - members.len()) as f64 / (members.len() - 1) as f64;
    let factor = |j: usize| {
        // The floor keeps a feature that separates the classes perfectly from getting all the weight.
        let within = (deviation[j].powi(2) - between[j]).max(0.01 * deviation[j].powi(2)).max(f64::MIN_POSITIVE);
        units[j] * (1.0 + freedom * between[j] / within).powf(EMPHASIS)
    };
    Ok((0..samples.width).map(factor).collect())
}

/// The rows of one class, as k-means sees them.
struct ClassRows<'a, T> {
    samples: &'a Samples<'a, T>,
    members: &'a [u32],
    factors: &'a [T],
}

impl<T: Float> ClassRows<'_, T> {
    fn read(&self, member: usize, out: &mut [T]) {
        let row = self.samples.row(self.members[member] as usize);
        let cells = row.iter().zip(self.factors);
        out.iter_mut().zip(cells).for_each(|(out, (&x, &factor))| *out = x * factor);
    }

    /// Each member's nearest centre, or 0 if there are none.
    fn nearest(&self, centres: &[T]) -> Vec<u32> {
        let mut owners = vec![0; self.members.len()];
        let parts = owners.chunks_mut(ROWS_AT_ONCE).zip((0..).step_by(ROWS_AT_ONCE));
        for (owners, first) in parts.filter(|_| !centres.is_empty()) {
            let rows = TiledRows::new(self.samples.width, owners.len(), &|at, out| self.read(first + at, out));
            rows.assign(centres, owners);
        }
        owners
    }

    /// Each member's cluster, out of this many, and the rule that gives it. None stays empty.
    fn owners(&self, count: usize, random: &mut Random) -> (Vec<u32>, ClassRule) {
        if count <= 1 {
            return (self.nearest(&[]), ClassRule::default());
        }
        let drawn = random.subset(self.members.len(), ROWS_PER_CENTRE * count);
        let weights: Vec<f64> = drawn.iter().map(|&at| self.samples.weight(self.members[at] as usize).wide()).collect();
        let mut cells = vec![T::ZERO; drawn.len() * self.samples.width];
        cells.chunks_mut(self.samples.width).zip(&drawn).for_each(|(out, &member)| self.read(member, out));
        let centres = kmeans(&cells, &weights, count, random);
        let mut owners = self.nearest(&rounded(&centres));
        let moved = self.fill_small_clusters(&rounded(&centres), &mut owners);
        let with_cluster = |member: usize| {
            (self.samples.row(self.members[member] as usize).iter().map(|x| x.wide()).collect(), owners[member])
        };
        let rule = ClassRule { centres, moved: moved.into_iter().map(with_cluster).collect() };
        (owners, rule)
    }

    /// A cluster of one row cannot do without that row, and would only learn it by heart. So it takes the nearest
    /// row that another cluster can spare, if the class has two rows for each. It returns the members that have moved.
    fn fill_small_clusters(&self, centres: &[T], owners: &mut [u32]) -> Vec<usize> {
        let mut moved = Vec::new();
        let (width, count) = (self.samples.width, centres.len() / self.samples.width);
        let (fewest, mut rows, mut row) = ((owners.len() / count).min(2), vec![0; count], vec![T::ZERO; width]);
        owners.iter().for_each(|&owner| rows[owner as usize] += 1);
        for (cluster, centre) in centres.chunks(width).enumerate() {
            while rows[cluster] < fewest {
                let spare = (0..owners.len()).filter(|&member| rows[owners[member] as usize] > fewest);
                let with_distance = spare.map(|member| {
                    self.read(member, &mut row);
                    add_scaled(&mut row, T::of(-1.0), centre);
                    (member, dot(&row, &row).wide())
                });
                let (nearest, _) =
                    with_distance.min_by(|a, b| a.1.total_cmp(&b.1)).expect("some cluster has more than its share");
                rows[owners[nearest] as usize] -= 1;
                rows[cluster] += 1;
                owners[nearest] = cluster as u32;
                moved.push(nearest);
            }
        }
        moved
    }
}

impl Clusters {
    /// `units` makes the spread of each feature 1. The prototypes must be listed class after class.
    pub fn find<T: Float>(
        samples: &Samples<T>,
        sizes: &Sizes,
        units: &[f64],
        seed: u64,
        threads: &Threads,
    ) -> Result<Self> {
        let (n, members) = (samples.width, members_of(samples, sizes.classes));
        let needs_kmeans = sizes.prototypes() > sizes.classes;
        let factors: Vec<T> = if needs_kmeans { rounded(&emphasised(samples, &members, units)?) } else { Vec::new() };
        let first_of = |class: usize| sizes.prototype_classes.partition_point(|&owner| owner < class);
        let within_classes = threads.map(sizes.classes, |class| {
            let rows = ClassRows { samples, members: &members[class], factors: &factors };
            rows.owners(first_of(class + 1) - first_of(class), &mut Random::new(seed, Purpose::Prototypes, class))
        });

        let mut found = Self {
            means: vec![0.0; sizes.prototypes() * n],
            weights: vec![0.0; sizes.prototypes()],
            owners: vec![0; samples.len()],
            factors: factors.iter().map(|factor| factor.wide()).collect(),
            of_classes: Vec::new(),
        };
        for (class, (members, (owners, rule))) in members.iter().zip(within_classes).enumerate() {
            found.of_classes.push(rule);
            for (&at, owner) in members.iter().zip(owners) {
                found.add(samples, at as usize, first_of(class) + owner as usize);
            }
        }
        Ok(found)
    }

    fn add<T: Float>(&mut self, samples: &Samples<T>, at: usize, cluster: usize) {
        let weight = samples.weight(at).wide().max(f64::MIN_POSITIVE);
        self.owners[at] = cluster as u32;
        self.weights[cluster] += weight;
        let (share, mean) = (weight / self.weights[cluster], &mut self.means[cluster * samples.width..]);
        mean.iter_mut().zip(&*samples.row(at)).for_each(|(mean, x)| *mean += share * (x.wide() - *mean));
    }

    /// The home of each sample and the rule for other rows, for classes that count as this many rows.
    pub fn into_homes(self, sizes: &Sizes, class_sizes: &[f64]) -> (Vec<Home>, HomeRule) {
        let mut totals = vec![0.0; sizes.classes];
        sizes.prototype_classes.iter().zip(&self.weights).for_each(|(&class, weight)| totals[class] += weight);
        let home = |&prototype: &u32| {
            let class = sizes.prototype_classes[prototype as usize];
            let rows = (class_sizes[class] * self.weights[prototype as usize] / totals[class]).max(2.0);
            Home { prototype, stretch: (rows / (rows - 1.0)).powi(2) as f32 }
        };
        let homes_of = |class: usize| {
            let own = (0..sizes.prototypes() as u32).filter(|&k| sizes.prototype_classes[k as usize] == class);
            own.map(|prototype| home(&prototype)).collect()
        };
        let of_classes = self.of_classes.into_iter().zip((0..sizes.classes).map(homes_of)).collect();
        (self.owners.iter().map(home).collect(), HomeRule { factors: self.factors, of_classes })
    }
}
