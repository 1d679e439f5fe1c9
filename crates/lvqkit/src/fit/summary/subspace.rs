//! Finding the subspace that the centred training rows span.
//!
//! Its dimension is judged on features of equal spread, so that their units do not decide it.

use lvqkit_kernel::{Isa, is_positive_definite};
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::fit::question::{Merge, Question};
use crate::fit::shard::PreparedShard;
use crate::fit::shards::PreparedShards;
use crate::prepare::{Samples, Subspace, with_samples};
use crate::support::error::Result;
use crate::support::float::{Float, Precision, product, transposed, with_precision};
use crate::support::linalg::{eigen, gram, identity, orthonormal_rows};
use crate::support::random::{Purpose, Random};

/// An eigenvalue this far below the largest is rounding.
const NEGLIGIBLE: f64 = 1e-13;
/// A covariance that takes far more multiplications than this is tried on a sample of the rows first.
const SAMPLED_WORK: usize = 50_000_000;
/// With this many features, even the covariance of a sample is a large part of a short fit.
const MANY_FEATURES: usize = 256;
/// A stream with up to this many features gets a matrix of full rank, however small its first batch is.
const MOST_FEATURES_AT_FULL_RANK: usize = 1000;
/// A wider stream gets this many directions for each class, beyond those that its first batch spans.
const SPARE_DIRECTIONS_PER_CLASS: usize = 20;

/// What a fit needs the subspace for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SubspaceUse {
    Nothing,
    /// A matrix starts in it, or is learned in it.
    TheseRows,
    /// The same, but later batches will reach beyond what these rows span.
    LaterRowsToo,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FindCovariance {
    mean: Vec<f64>,
    /// Without it, all the rows count.
    sampling: Option<Sampling>,
}

/// A choice of rows that very likely span all that the whole table spans.
#[derive(Serialize, Deserialize)]
struct Sampling {
    wanted_rows: usize,
    all_rows: usize,
    varying_features: Vec<usize>,
    seed: u64,
    /// Single precision takes half the time, and is enough unless some features are nearly dependent.
    precision: Precision,
}

impl Sampling {
    /// A shard's share of random rows. A feature that is nearly constant may look constant on those, so
    /// a few rows on which it differs from the first row are added.
    fn rows_of<T: Float>(&self, samples: &Samples<T>) -> Vec<usize> {
        const FEW: usize = 4;
        let share = (self.wanted_rows * samples.len()).div_ceil(self.all_rows);
        let mut rows = Random::new(self.seed, Purpose::Sample, 2).subset(samples.len(), share);
        let first = samples.row(0);
        // Adds rows from among these to the list of each feature, until it has more than a few on which the feature differs.
        let find_differing = |features: &[usize], among: &mut dyn Iterator<Item = usize>| {
            let (mut found, mut open) = (vec![Vec::new(); features.len()], Vec::from_iter(0..features.len()));
            while let Some(at) = among.next().filter(|_| !open.is_empty()) {
                let row = samples.row(at);
                open.retain(|&place| {
                    let j = features[place];
                    found[place].extend((!row[j].is_gap() && row[j] != first[j]).then_some(at));
                    found[place].len() <= FEW
                });
            }
            found
        };
        let in_sample = find_differing(&self.varying_features, &mut rows.iter().copied());
        let rare = self.varying_features.iter().zip(in_sample).filter(|(_, found)| found.len() <= FEW);
        let rare: Vec<usize> = rare.map(|(&j, _)| j).collect();
        for found in find_differing(&rare, &mut (0..samples.len())) {
            rows.extend(found.iter().take(FEW));
        }
        rows
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Covariance {
    weight: f64,
    entries: Vec<f64>,
}

impl Question<PreparedShard<'_>> for FindCovariance {
    const NAME: &'static str = "covariance";
    type Answer = Covariance;

    fn answer(&self, shard: &PreparedShard) -> Result<Covariance> {
        let entries = with_samples!(&shard.training, samples => {
            let chosen = self.sampling.as_ref().map(|sampling| sampling.rows_of(samples));
            let precision = self.sampling.as_ref().map_or(Precision::F64, |sampling| sampling.precision);
            with_precision!(precision, S => samples.covariance::<S>(&self.mean, chosen.as_deref(), &shard.threads))
        });
        Ok(Covariance { weight: shard.training.total_weight(), entries })
    }
}

/// Every shard measures from the mean of the whole table, so their covariances are simply averaged.
impl Merge for Covariance {
    fn merge(&mut self, later: Self) {
        self.weight += later.weight;
        let share = later.weight / self.weight;
        self.entries.iter_mut().zip(later.entries).for_each(|(entry, later)| *entry += share * (later - *entry));
    }
}

/// The covariance of all the training rows about their mean.
pub(crate) fn covariance(shards: &PreparedShards, mean: &[f64]) -> Result<Vec<f64>> {
    Ok(shards.ask(&FindCovariance { mean: mean.to_vec(), sampling: None })?.entries)
}

/// How many of these falling eigenvalues are more than rounding.
fn significant(values: &[f64]) -> usize {
    values.iter().take_while(|&&value| value > NEGLIGIBLE * values[0]).count()
}

/// It is `None` if it is not needed, or if every feature is constant.
pub(super) fn find(
    usage: SubspaceUse,
    summary: &Summary,
    shards: &PreparedShards,
    seed: u64,
) -> Result<Option<Subspace>> {
    let n = summary.features.len();
    let varying: Vec<usize> = (0..n).filter(|&j| summary.moments.deviation[j] > 0.0).collect();
    if varying.is_empty() {
        return Ok(None);
    }
    let finder = Finder { summary, shards, varying, n, seed };
    Ok(match usage {
        SubspaceUse::Nothing => None,
        SubspaceUse::TheseRows => Some(finder.of_rows()?),
        SubspaceUse::LaterRowsToo if n <= MOST_FEATURES_AT_FULL_RANK => {
            Some(finder.of_all_varying(covariance(shards, &summary.moments.mean)?))
        }
        SubspaceUse::LaterRowsToo => Some(finder.with_spare_directions(finder.of_rows()?)),
    })
}

struct Finder<'a> {
    summary: &'a Summary<'a>,
    shards: &'a PreparedShards<'a>,
    /// The features that are not constant. All the work is done on these alone.
    varying: Vec<usize>,
    n: usize,
    seed: u64,
}

impl Finder<'_> {
    fn of_rows(&self) -> Result<Subspace> {
        if self.summary.rows <= self.varying.len() { self.of_few_rows() } else { self.of_many_rows() }
    }

    /// Rows over the varying features, as rows over all the features.
    fn widened(&self, rows: &[f64]) -> Vec<f64> {
        let mut wide = vec![0.0; rows.len() / self.varying.len() * self.n];
        for (wide, row) in wide.chunks_mut(self.n).zip(rows.chunks(self.varying.len())) {
            self.varying.iter().zip(row).for_each(|(&j, &entry)| wide[j] = entry);
        }
        wide
    }

    /// The covariance among the varying features, with each measured in its given unit.
    fn among_varying(&self, covariance: &[f64], unit: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut entries = Vec::with_capacity(self.varying.len().pow(2));
        for &i in &self.varying {
            entries.extend(self.varying.iter().map(|&j| covariance[i * self.n + j] / unit(i) / unit(j)));
        }
        entries
    }

    /// The subspace that lacks only the constant features, in which the others keep their own axes.
    fn of_all_varying(&self, covariance: Vec<f64>) -> Subspace {
        if self.varying.len() == self.n {
            return Subspace { features: self.n, basis: None, covariance };
        }
        let basis = Some(self.widened(&identity(self.varying.len())));
        Subspace { features: self.n, basis, covariance: self.among_varying(&covariance, |_| 1.0) }
    }

    /// Cholesky's method shows this usual case in a fraction of the time that the eigenvalues take.
    fn clearly_spans_all_varying(&self, covariance: &[f64], precision: Precision) -> bool {
        let above_rounding = if precision == Precision::F32 { 1e-3 } else { 1e-8 };
        let size = self.varying.len();
        let spreads: Vec<f64> = covariance.iter().step_by(self.n + 1).map(|variance| variance.sqrt()).collect();
        let mut correlation = self.among_varying(covariance, |j| spreads[j]);
        correlation.iter_mut().step_by(size + 1).for_each(|entry| *entry -= above_rounding);
        correlation.iter().all(|entry| entry.is_finite()) && is_positive_definite(Isa::best(), correlation, size)
    }

    /// With no more rows than features, the dot products of the rows are a smaller matrix than the covariance.
    fn of_few_rows(&self) -> Result<Subspace> {
        let (moments, rows, width) = (&self.summary.moments, self.summary.rows, self.varying.len());
        let all: Vec<usize> = (0..rows).collect();
        let mut deviations: Vec<f64> =
            with_samples!(&self.summary.sample, samples => samples.deviations(&moments.mean, &all));
        let mut is_varying = moments.deviation.iter().cycle().map(|&deviation| deviation > 0.0);
        deviations.retain(|_| is_varying.next() == Some(true));

        let standardised = deviations.iter().zip(self.varying.iter().cycle());
        let standardised: Vec<f64> = standardised.map(|(value, &j)| value / moments.deviation[j]).collect();
        let (values, mixtures) = eigen(&gram(&standardised, width), rows)?;
        drop(standardised);
        let basis = orthonormal_rows(&product(&mixtures[..significant(&values) * rows], rows, &deviations), width);
        let covariance = gram(&product(&basis, width, &transposed(&deviations, rows, width)), rows);
        Ok(Subspace { features: self.n, basis: Some(self.widened(&basis)), covariance })
    }

    fn of_many_rows(&self) -> Result<Subspace> {
        let (moments, n, width) = (&self.summary.moments, self.n, self.varying.len());
        let (wanted_rows, all_rows) = ((6 * n).max(SAMPLED_WORK / (n * n)), self.summary.rows);
        let precisions = [(n >= MANY_FEATURES).then_some(Precision::F32), Some(Precision::F64)];
        for precision in precisions.into_iter().flatten().filter(|_| all_rows > 2 * wanted_rows) {
            let sampling =
                Sampling { wanted_rows, all_rows, varying_features: self.varying.clone(), seed: self.seed, precision };
            let of_sample =
                self.shards.ask(&FindCovariance { mean: moments.mean.clone(), sampling: Some(sampling) })?;
            if self.clearly_spans_all_varying(&of_sample.entries, precision) {
                return Ok(self.of_all_varying(of_sample.entries));
            }
        }
        let covariance = covariance(self.shards, &moments.mean)?;
        if self.clearly_spans_all_varying(&covariance, Precision::F64) {
            return Ok(self.of_all_varying(covariance));
        }
        let (values, mut axes) = eigen(&self.among_varying(&covariance, |j| moments.deviation[j]), width)?;
        let dimension = significant(&values);
        if dimension == width {
            return Ok(self.of_all_varying(covariance));
        }
        axes.truncate(dimension * width);
        axes.iter_mut().zip(self.varying.iter().cycle()).for_each(|(entry, &j)| *entry *= moments.deviation[j]);
        let basis = self.widened(&orthonormal_rows(&axes, width));
        let covariance = product(&product(&basis, n, &covariance), n, &transposed(&basis, dimension, n));
        Ok(Subspace { features: n, basis: Some(basis), covariance })
    }

    /// Adds random directions along which these rows do not vary, so that the matrix has a rank
    /// large enough for later batches, which may vary in other directions.
    fn with_spare_directions(&self, subspace: Subspace) -> Subspace {
        let (dimension, width) = (subspace.dimension(), self.varying.len());
        let larger = (dimension + SPARE_DIRECTIONS_PER_CLASS * self.summary.classes().len()).min(width);
        let Some(basis) = subspace.basis.as_ref().filter(|_| larger > dimension) else { return subspace };
        let mut rows: Vec<f64> = basis.chunks(self.n).flat_map(|row| self.varying.iter().map(|&j| row[j])).collect();
        let mut random = Random::new(self.seed, Purpose::Sample, 4);
        rows.resize_with(larger * width, || random.normal());
        let mut covariance = vec![0.0; larger * larger];
        for (row, known) in covariance.chunks_mut(larger).zip(subspace.covariance.chunks(dimension)) {
            row[..dimension].copy_from_slice(known);
        }
        Subspace { features: self.n, basis: Some(self.widened(&orthonormal_rows(&rows, width))), covariance }
    }
}
