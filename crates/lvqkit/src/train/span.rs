//! The space that the centred training rows span, and their principal axes.

use lvqkit_kernel::{Isa, Strided, Write, matmul};

use crate::Result;
use crate::cost::Samples;
use crate::float::{Float, add_scaled, dot, product, transposed};
use crate::linalg::{eigen, orthonormal_rows};
use crate::preprocess::Moments;
use crate::threads::Threads;

/// An eigenvalue this far below the largest is rounding.
const NEGLIGIBLE: f64 = 1e-13;

pub(super) struct Span {
    features: usize,
    /// Orthonormal rows; `None` if the span is the whole space.
    pub basis: Option<Vec<f64>>,
    /// The covariance of the rows in that basis.
    covariance: Vec<f64>,
}

/// Rows about their mean and times the root of their share of the weight. A gap counts as the mean.
fn deviations<T: Float>(samples: &Samples<T>, mean: &[f64], rows: std::ops::Range<usize>) -> Vec<f64> {
    let mut out = Vec::with_capacity(rows.len() * mean.len());
    for at in rows {
        let root = (samples.weights[at].wide() / samples.len() as f64).sqrt();
        out.extend(
            samples.row(at).iter().zip(mean).map(|(x, mean)| if x.is_gap() { 0.0 } else { root * (x.wide() - mean) }),
        );
    }
    out
}

pub(super) fn covariance<T: Float>(samples: &Samples<T>, mean: &[f64], threads: &Threads) -> Vec<f64> {
    const ROWS: usize = 96;
    let n = mean.len();
    let parts = (samples.len() / 1024).min((1 << 21) / (n * n)).clamp(2, 8);
    let sums = threads.map(parts, |part| {
        let (mut sum, end) = (vec![0.0; n * n], (part + 1) * samples.len() / parts);
        for start in (part * samples.len() / parts..end).step_by(ROWS) {
            let rows = deviations(samples, mean, start..end.min(start + ROWS));
            matmul(Isa::best(), &mut sum, Write::Add, Strided::rows(&rows, n).transposed(), &rows);
        }
        sum
    });
    let total = sums.into_iter().reduce(|mut total, sum| {
        add_scaled(&mut total, 1.0, &sum);
        total
    });
    total.unwrap_or_default()
}

fn significant(values: &[f64]) -> usize {
    values.iter().take_while(|&&value| value > NEGLIGIBLE * values[0]).count()
}

impl Span {
    /// `moments` are those of the samples. The dimension is judged on features of equal spread, so that their units do not decide it.
    pub fn of<T: Float>(samples: &Samples<T>, moments: &Moments, threads: &Threads) -> Result<Self> {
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
            let rows = deviations(samples, &moments.mean, 0..samples.len());
            let narrow: Vec<f64> = rows.chunks(n).flat_map(|row| varying.iter().map(|&j| row[j])).collect();
            let standard: Vec<f64> =
                narrow.iter().zip(varying.iter().cycle()).map(|(value, &j)| value / spread[j]).collect();
            let (values, mixes) = eigen(&gram(&standard, varying.len()), samples.len())?;
            let spanning = product(&mixes[..significant(&values) * samples.len()], samples.len(), &narrow);
            let basis = embed(&orthonormal_rows(&spanning, varying.len()));
            let covariance = gram(&product(&basis, n, &transposed(&rows, [samples.len(), n])), samples.len());
            return Ok(Self { features: n, basis: Some(basis), covariance });
        }

        let full = covariance(samples, &moments.mean, threads);
        let correlation: Vec<f64> = varying
            .iter()
            .flat_map(|&i| varying.iter().map(move |&j| (i, j)))
            .map(|(i, j)| full[i * n + j] / spread[i] / spread[j])
            .collect();
        let (values, mut axes) = eigen(&correlation, varying.len())?;
        let basis = match significant(&values) {
            dimension if dimension == n => return Ok(Self { features: n, basis: None, covariance: full }),
            // Only constant features are lost, so the others keep their own axes.
            dimension if dimension == varying.len() => embed(&crate::linalg::identity(dimension)),
            dimension => {
                axes.truncate(dimension * varying.len());
                axes.iter_mut().zip(varying.iter().cycle()).for_each(|(entry, &j)| *entry *= spread[j]);
                embed(&orthonormal_rows(&axes, varying.len()))
            }
        };
        let covariance = product(&product(&basis, n, &full), n, &transposed(&basis, [basis.len() / n, n]));
        Ok(Self { features: n, basis: Some(basis), covariance })
    }

    pub fn dimension(&self) -> usize {
        self.basis.as_ref().map_or(self.features, |basis| basis.len() / self.features)
    }

    /// Orthonormal rows to start Ω from: the identity if they fill the span, else the leading principal axes.
    pub fn start(&self, rank: usize) -> Result<Vec<f64>> {
        let dimension = self.dimension();
        let inside = if rank >= dimension {
            crate::linalg::identity(dimension)
        } else {
            eigen(&self.covariance, dimension)?.1[..rank * dimension].to_vec()
        };
        Ok(self.basis.as_ref().map_or_else(|| inside.clone(), |basis| product(&inside, dimension, basis)))
    }
}

/// The dot products of all pairs of rows.
pub(super) fn gram(rows: &[f64], width: usize) -> Vec<f64> {
    product(rows, width, &transposed(rows, [rows.len() / width, width]))
}

/// S with ‖S δ‖² = δᵀ Σ⁻¹ δ, after Σ has been shrunk towards its diagonal until it can be inverted.
pub(super) fn whitening(covariance: &[f64], n: usize) -> Result<Vec<f64>> {
    let spread: Vec<f64> = (0..n)
        .map(|j| covariance[j * n + j].sqrt())
        .map(|spread| if spread > 0.0 { spread } else { f64::INFINITY })
        .collect();
    let correlation: Vec<f64> = covariance
        .iter()
        .enumerate()
        .map(|(at, entry)| if at / n == at % n { 1.0 } else { entry / spread[at / n] / spread[at % n] })
        .collect();
    let (values, mut axes) = eigen(&correlation, n)?;
    let shrunk = |value: f64, share: f64| (1.0 - share) * value + share;
    let share = [0.0, 1e-4, 1e-3, 1e-2]
        .into_iter()
        .find(|&share| shrunk(values[n - 1], share) > 1e-5 * shrunk(values[0], share))
        .unwrap_or(0.1);
    for (axis, &value) in axes.chunks_mut(n).zip(&values) {
        axis.iter_mut().zip(&spread).for_each(|(entry, spread)| *entry /= spread * shrunk(value, share).sqrt());
    }
    Ok(axes)
}

/// Scales values to unit length, unless they are all 0.
pub(super) fn normalise(values: &mut [f64]) {
    let length = dot(values, values).sqrt();
    if length > 0.0 {
        values.iter_mut().for_each(|value| *value /= length);
    }
}
