//! The eigenvalues and eigenvectors of a symmetric matrix.
//!
//! Reflections make the matrix tridiagonal, and implicit QR steps with Wilkinson's shift make that
//! diagonal (Golub and Van Loan, Matrix Computations, section 8.3). Both are recorded, and applied
//! to the unit vectors afterwards, which gives the eigenvectors.

use pulp::{Simd, WithSimd};

use crate::Isa;
use crate::real::{Real, lanes};
use crate::reflection::{dot, make_normal, reflect_in_reverse};
use crate::tile::{Column, TILE};

/// About two QR steps settle an eigenvalue, so this many for each mean that something is wrong.
const MOST_STEPS_PER_VALUE: usize = 30;

/// The decomposition of a symmetric matrix.
#[derive(Clone, Debug)]
pub struct Eigen {
    /// The eigenvalues, largest first.
    pub values: Vec<f64>,
    /// Their eigenvectors of unit length, one in each row.
    pub vectors: Vec<f64>,
}

struct Tridiagonal {
    diagonal: Vec<f64>,
    /// Entry i joins the rows i and i + 1.
    off_diagonal: Vec<f64>,
}

/// The rotations of one QR step. Rotation i turns the plane of the axes `first + i` and `first + i + 1`.
struct Sweep {
    first: usize,
    cosines_and_sines: Vec<[f64; 2]>,
}

/// Reads the upper triangle of the matrix, and leaves the normals of the reflections in all its rows but the last.
#[inline(always)]
fn tridiagonalise(isa: Isa, matrix: &mut [f64], size: usize) -> Tridiagonal {
    let mut found = Tridiagonal { diagonal: Vec::new(), off_diagonal: Vec::new() };
    for k in 0..size {
        let (row, later_rows) = matrix[k * size..].split_at_mut(size);
        found.diagonal.push(row[k]);
        let (settled, normal) = row.split_at_mut(k + 1);
        settled.fill(0.0);
        if !normal.is_empty() {
            found.off_diagonal.push(make_normal(isa, normal));
            reflect_both_sides(isa, later_rows, size, normal);
        }
    }
    found
}

/// Replaces the last square A of these rows by H A H = A − v uᵀ − u vᵀ, where u = A v − (vᵀA v / 2) v.
#[inline(always)]
fn reflect_both_sides(isa: Isa, rows: &mut [f64], size: usize, v: &[f64]) {
    let first_column = size - v.len();
    let mut u = vec![0.0; v.len()];
    for (i, row) in rows.chunks(size).enumerate() {
        let upper = &row[first_column + i..];
        u[i] += dot(isa, upper, &v[i..]);
        let weight = v[i];
        u[i + 1..].iter_mut().zip(&upper[1..]).for_each(|(sum, entry)| *sum += weight * entry);
    }
    let half = dot(isa, &u, v) / 2.0;
    u.iter_mut().zip(v).for_each(|(u, v)| *u -= half * v);
    for (i, row) in rows.chunks_mut(size).enumerate() {
        let (own_u, own_v) = (u[i], v[i]);
        for (entry, (u, v)) in row[first_column + i..].iter_mut().zip(u[i..].iter().zip(&v[i..])) {
            *entry -= own_v * u + own_u * v;
        }
    }
}

impl Tridiagonal {
    /// The matrix was scaled to entries of at most 1, so anything below ε² is rounding even beside a diagonal of zeros.
    fn is_split_after(&self, row: usize) -> bool {
        let neighbours = self.diagonal[row].abs() + self.diagonal[row + 1].abs();
        self.off_diagonal[row].abs() <= f64::EPSILON * neighbours.max(f64::EPSILON)
    }

    /// One QR step on the rows from `first` to `last`, which chases a bulge down the diagonal.
    fn step(&mut self, first: usize, last: usize) -> Sweep {
        let Self { diagonal, off_diagonal } = self;
        let half_gap = (diagonal[last - 1] - diagonal[last]) / 2.0;
        let coupling = off_diagonal[last - 1];
        let shift = diagonal[last] - coupling * coupling / (half_gap + half_gap.hypot(coupling).copysign(half_gap));

        let mut cosines_and_sines = Vec::with_capacity(last - first);
        let (mut kept, mut bulge) = (diagonal[first] - shift, off_diagonal[first]);
        for k in first..last {
            // No entry is large, so the squares cannot overflow, and `hypot` would take far longer.
            let length = (kept * kept + bulge * bulge).sqrt();
            let length = if length > 1e-140 { length } else { kept.hypot(bulge) };
            let [cosine, sine] = if length > 0.0 { [kept / length, bulge / length] } else { [1.0, 0.0] };
            if k > first {
                off_diagonal[k - 1] = length;
            }
            let mixed = sine * (diagonal[k + 1] - diagonal[k]) + 2.0 * cosine * off_diagonal[k];
            diagonal[k] += sine * mixed;
            diagonal[k + 1] -= sine * mixed;
            off_diagonal[k] = cosine * mixed - off_diagonal[k];
            if k + 1 < last {
                (kept, bulge) = (off_diagonal[k], sine * off_diagonal[k + 1]);
                off_diagonal[k + 1] *= cosine;
            }
            cosines_and_sines.push([cosine, sine]);
        }
        Sweep { first, cosines_and_sines }
    }

    /// Leaves the eigenvalues on the diagonal.
    fn diagonalise(&mut self) -> Option<Vec<Sweep>> {
        let mut sweeps = Vec::new();
        for last in (1..self.diagonal.len()).rev() {
            while !self.is_split_after(last - 1) {
                if sweeps.len() > MOST_STEPS_PER_VALUE * self.diagonal.len() {
                    return None;
                }
                let first = (1..last).rfind(|&row| self.is_split_after(row - 1)).unwrap_or(0);
                sweeps.push(self.step(first, last));
            }
        }
        Some(sweeps)
    }
}

/// Applies the sweeps to a tile of vectors, which stays in the cache while they all pass over it.
struct Rotate<'a> {
    sweeps: &'a [Sweep],
    tile: &'a mut [Column<f64>],
}

impl WithSimd for Rotate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        const VECTORS: usize = 4;
        for start in (0..TILE / lanes::<f64, S>()).step_by(VECTORS) {
            for Sweep { first, cosines_and_sines } in self.sweeps {
                let rows = &mut self.tile[*first..=first + cosines_and_sines.len()];
                // Each rotation hands its second row to the next one, so that row can stay in the registers.
                let mut carried = std::array::from_fn::<_, VECTORS, _>(|v| rows[0].vector::<S>(start + v));
                for (k, &[cosine, sine]) in cosines_and_sines.iter().enumerate() {
                    let (cosine, minus_sine, sine) =
                        (f64::splat(simd, cosine), f64::splat(simd, -sine), f64::splat(simd, sine));
                    for (v, carried) in carried.iter_mut().enumerate() {
                        let next = rows[k + 1].vector::<S>(start + v);
                        rows[k]
                            .set_vector::<S>(start + v, f64::fma(simd, cosine, *carried, f64::times(simd, sine, next)));
                        *carried = f64::fma(simd, minus_sine, *carried, f64::times(simd, cosine, next));
                    }
                }
                for (v, carried) in carried.into_iter().enumerate() {
                    rows[cosines_and_sines.len()].set_vector::<S>(start + v, carried);
                }
            }
        }
    }
}

/// Decomposes a symmetric matrix with this many rows, unless it holds a number that is not finite.
pub fn symmetric_eigen(isa: Isa, symmetric: &[f64], size: usize) -> Option<Eigen> {
    if !symmetric.iter().all(|entry| entry.is_finite()) {
        return None;
    }
    let scale = symmetric.iter().fold(f64::MIN_POSITIVE, |largest, entry| largest.max(entry.abs()));
    let mut normals: Vec<f64> = symmetric.iter().map(|entry| entry / scale).collect();
    let mut tridiagonal = isa.vectorize(
        #[inline(always)]
        || tridiagonalise(isa, &mut normals, size),
    );
    let sweeps = tridiagonal.diagonalise()?;
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| tridiagonal.diagonal[b].total_cmp(&tridiagonal.diagonal[a]));

    let mut vectors = vec![0.0; size * size];
    let mut tile = vec![Column::default(); size];
    for first in (0..size).step_by(TILE) {
        let lanes = TILE.min(size - first);
        tile.fill(Column::default());
        (0..lanes).for_each(|lane| tile[first + lane].0[lane] = 1.0);
        isa.run(Rotate { sweeps: &sweeps, tile: &mut tile });
        for (vector, &row) in vectors.chunks_mut(size).zip(&order) {
            vector[first..first + lanes].copy_from_slice(&tile[row].0[..lanes]);
        }
    }
    reflect_in_reverse(isa, &normals, &mut vectors, size);
    Some(Eigen { values: order.iter().map(|&row| scale * tridiagonal.diagonal[row]).collect(), vectors })
}
