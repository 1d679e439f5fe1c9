//! The penalty −(a / 2r) ln det(r ΩΩᵀ / trace ΩΩᵀ), which keeps a matrix of rank r from collapsing.

use lvqkit_kernel::{Isa, invert_positive_definite};

use crate::support::float::{add_scaled, dot, product};
use crate::support::linalg::gram;
use crate::support::threads::Threads;

/// Some matrices of one shape, one after another.
pub(super) struct Matrices<'a> {
    pub entries: &'a [f64],
    pub rank: usize,
    pub columns: usize,
}

/// Returns the mean penalty of the matrices under the weight a, and adds its gradient.
pub(super) fn add_penalty(weight: f64, matrices: Matrices, gradient: &mut [f64], threads: &Threads) -> f64 {
    let Matrices { entries, rank, columns } = matrices;
    let mut penalties = vec![0.0; entries.len() / (rank * columns)];
    let share = weight / (rank * penalties.len()) as f64;
    let of_one = |matrix: &[f64], gradient: &mut [f64]| {
        let (mut square, trace) = (gram(matrix, columns), dot(matrix, matrix));
        // This small ridge keeps the penalty finite for an inherited matrix of deficient rank.
        square.iter_mut().step_by(rank + 1).for_each(|entry| *entry += 1e-13 * trace);
        let Some(inverse) = invert_positive_definite(Isa::best(), &square, rank) else { return f64::INFINITY };
        add_scaled(gradient, -share, &product(&inverse.entries, rank, matrix));
        add_scaled(gradient, share * rank as f64 / trace, matrix);
        -share / 2.0 * (inverse.log_determinant + rank as f64 * (rank as f64 / trace).ln())
    };
    let tasks = entries.chunks(rank * columns).zip(gradient.chunks_mut(rank * columns)).zip(&mut penalties);
    if entries.len() * rank > 100_000 {
        threads.for_each(tasks, |((matrix, gradient), penalty)| *penalty = of_one(matrix, gradient));
    } else {
        tasks.for_each(|((matrix, gradient), penalty)| *penalty = of_one(matrix, gradient));
    }
    penalties.iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_penalty_has_its_reference_value() {
        // Both matrices have singular values 1 and 2, so det(2 ΩΩᵀ / 5) = 16 / 25.
        let entries = [1.0, 0.0, 0.0, 0.0, 2.0, 0.0].repeat(2);
        let matrices = Matrices { entries: &entries, rank: 2, columns: 3 };
        let value = add_penalty(0.5, matrices, &mut [0.0; 12], &Threads::new(1));
        assert!((value + 0.5 / 4.0 * 0.64f64.ln()).abs() < 1e-12);
    }
}
