//! The space that the centred training rows span, and their principal axes.

use lvqkit_kernel::{Isa, Strided, Write, matmul};

use crate::Result;
use crate::cost::Samples;
use crate::float::{Float, add_scaled, product, transposed};
use crate::linalg::{eigen, gram, identity, is_positive_definite, leading_axes, orthonormal_rows};
use crate::preprocess::Moments;
use crate::random::{Purpose, Random};
use crate::threads::Threads;

/// An eigenvalue this far below the largest is rounding.
const NEGLIGIBLE: f64 = 1e-13;
/// A covariance that takes far more multiplications than this is tried on a sample of the rows first.
const SAMPLED_WORK: usize = 50_000_000;

pub(super) struct Span {
    features: usize,
    /// Orthonormal rows; `None` if the span is the whole space.
    pub basis: Option<Vec<f64>>,
    /// The covariance of the rows in that basis, up to a factor.
    covariance: Vec<f64>,
}

/// Rows about their mean and times the root of their share of the weight. A gap counts as the mean.
fn deviations<T: Float>(samples: &Samples<T>, mean: &[f64], rows: &[usize]) -> Vec<f64> {
    let mut out = Vec::with_capacity(rows.len() * mean.len());
    for &at in rows {
        let root = (samples.weights[at].wide() / samples.len() as f64).sqrt();
        out.extend(
            samples.row(at).iter().zip(mean).map(|(x, mean)| if x.is_gap() { 0.0 } else { root * (x.wide() - mean) }),
        );
    }
    out
}

pub(super) fn covariance<T: Float>(samples: &Samples<T>, mean: &[f64], threads: &Threads) -> Vec<f64> {
    scatter(samples, mean, (samples.len(), |at| at), threads)
}

/// The share of the covariance that this many rows have, each at the given place.
fn scatter<T: Float>(
    samples: &Samples<T>,
    mean: &[f64],
    (count, place): (usize, impl Fn(usize) -> usize + Sync),
    threads: &Threads,
) -> Vec<f64> {
    const ROWS: usize = 96;
    let n = mean.len();
    let parts = (count / 1024).min((1 << 20) / (n * n)).clamp(2, 8);
    let mut sums = vec![0.0; parts * n * n];
    threads.for_each(sums.chunks_mut(n * n).enumerate(), |(part, sum)| {
        let end = (part + 1) * count / parts;
        for start in (part * count / parts..end).step_by(ROWS) {
            let rows = deviations(samples, mean, &(start..end.min(start + ROWS)).map(&place).collect::<Vec<_>>());
            matmul(Isa::best(), sum, Write::Add, Strided::rows(&rows, n).transposed(), &rows);
        }
    });
    let (total, others) = sums.split_at_mut(n * n);
    others.chunks(n * n).for_each(|sum| add_scaled(total, 1.0, sum));
    sums.truncate(n * n);
    sums.shrink_to_fit();
    sums
}

/// Rows that very likely span what all do: some at random, and for each feature a few on which it is not as on the first.
fn witnesses<T: Float>(samples: &Samples<T>, varying: &[usize], count: usize, seed: u64) -> Vec<usize> {
    const FEW: usize = 4;
    let mut rows = Random::new(seed, Purpose::Sample, 2).subset(samples.len(), count);
    let differs = |at: usize, j: usize| !samples.row(at)[j].is_gap() && samples.row(at)[j] != samples.row(0)[j];
    let is_rare = |&j: &usize| rows.iter().filter(|&&at| differs(at, j)).nth(FEW).is_none();
    for j in varying.iter().copied().filter(is_rare).collect::<Vec<_>>() {
        rows.extend((0..samples.len()).filter(|&at| differs(at, j)).take(FEW));
    }
    rows
}

fn significant(values: &[f64]) -> usize {
    values.iter().take_while(|&&value| value > NEGLIGIBLE * values[0]).count()
}

impl Span {
    /// `moments` are those of the samples. The dimension is judged on features of equal spread, so that their units do not decide it.
    pub fn of<T: Float>(samples: &Samples<T>, moments: &Moments, seed: u64, threads: &Threads) -> Result<Self> {
        let (n, spread) = (samples.width, &moments.deviation);
        let varying: Vec<usize> = (0..n).filter(|&j| spread[j] > 0.0).collect();
        let embed = |rows: &[f64]| {
            let mut full = vec![0.0; rows.len() / varying.len() * n];
            rows.iter()
                .enumerate()
                .for_each(|(at, &entry)| full[at / varying.len() * n + varying[at % varying.len()]] = entry);
            full
        };
        if samples.len() <= varying.len() {
            let (count, rows) = (samples.len(), (0..samples.len()).collect::<Vec<_>>());
            let mut narrow = deviations(samples, &moments.mean, &rows);
            let mut is_varying = spread.iter().cycle().map(|&spread| spread > 0.0);
            narrow.retain(|_| is_varying.next() == Some(true));
            let standard = narrow.iter().zip(varying.iter().cycle()).map(|(value, &j)| value / spread[j]);
            let (values, mixes) = eigen(&gram(&standard.collect::<Vec<_>>(), varying.len()), count)?;
            let basis =
                orthonormal_rows(&product(&mixes[..significant(&values) * count], count, &narrow), varying.len());
            let covariance = gram(&product(&basis, varying.len(), &transposed(&narrow, [count, varying.len()])), count);
            return Ok(Self { features: n, basis: Some(embed(&basis)), covariance });
        }

        let among_varying = |full: &[f64], unit: &dyn Fn(usize) -> f64| -> Vec<f64> {
            let mut entries = Vec::with_capacity(varying.len().pow(2));
            let pairs = varying.iter().flat_map(|&i| varying.iter().map(move |&j| (i, j)));
            entries.extend(pairs.map(|(i, j)| full[i * n + j] / unit(i) / unit(j)));
            entries
        };
        // Only constant features are lost, so the others keep their own axes.
        let filled = |full: Vec<f64>| Self {
            features: n,
            basis: (varying.len() < n).then(|| embed(&identity(varying.len()))),
            covariance: if varying.len() < n { among_varying(&full, &|_| 1.0) } else { full },
        };
        // Cholesky's method shows the usual case in a fraction of the time of the eigenvalues.
        let fills = |full: &[f64]| {
            let mut correlation = among_varying(full, &|j| full[j * n + j].sqrt());
            correlation.iter_mut().step_by(varying.len() + 1).for_each(|entry| *entry -= 1e-8);
            correlation.iter().all(|entry| entry.is_finite()) && is_positive_definite(&correlation, varying.len())
        };
        let enough = (6 * n).max(SAMPLED_WORK / (n * n));
        if samples.len() > 2 * enough {
            let rows = witnesses(samples, &varying, enough, seed);
            let part = scatter(samples, &moments.mean, (rows.len(), |at| rows[at]), threads);
            if fills(&part) {
                return Ok(filled(part));
            }
        }
        let full = covariance(samples, &moments.mean, threads);
        if fills(&full) {
            return Ok(filled(full));
        }
        let (values, mut axes) = eigen(&among_varying(&full, &|j| spread[j]), varying.len())?;
        if significant(&values) == varying.len() {
            return Ok(filled(full));
        }
        axes.truncate(significant(&values) * varying.len());
        axes.iter_mut().zip(varying.iter().cycle()).for_each(|(entry, &j)| *entry *= spread[j]);
        let basis = embed(&orthonormal_rows(&axes, varying.len()));
        let covariance = product(&product(&basis, n, &full), n, &transposed(&basis, [basis.len() / n, n]));
        Ok(Self { features: n, basis: Some(basis), covariance })
    }

    pub fn dimension(&self) -> usize {
        self.basis.as_ref().map_or(self.features, |basis| basis.len() / self.features)
    }

    /// Orthonormal rows to start Ω from: the identity if they fill the span, else the leading principal axes.
    pub fn start(&self, rank: usize) -> Result<Vec<f64>> {
        let dimension = self.dimension();
        let inside =
            if rank >= dimension { identity(dimension) } else { leading_axes(&self.covariance, dimension, rank)? };
        Ok(self.basis.as_ref().map_or_else(|| inside.clone(), |basis| product(&inside, dimension, basis)))
    }
}
