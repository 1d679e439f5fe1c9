//! The decompositions against closed forms, and against the equations that define them.

use lvqkit_kernel::{Isa, invert_positive_definite, is_positive_definite, orthonormal_rows, symmetric_eigen};

/// They lie on both sides of the sizes of a block and of a tile.
const SIZES: [usize; 8] = [1, 2, 3, 16, 19, 32, 33, 70];

fn noise(count: usize, seed: u64) -> Vec<f64> {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    };
    (0..count).map(|_| next()).collect()
}

/// The dot product of each row of `a` with each row of `b`.
fn dots(a: &[f64], b: &[f64], width: usize) -> Vec<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    a.chunks(width).flat_map(|a| b.chunks(width).map(move |b| dot(a, b))).collect()
}

fn matrix(size: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..size * size).map(|at| entry(at / size, at % size)).collect()
}

fn identity(size: usize) -> Vec<f64> {
    matrix(size, |i, j| f64::from(i == j))
}

/// The second difference, with 2 on the diagonal and −1 beside it.
fn second_difference(size: usize) -> Vec<f64> {
    matrix(size, |i, j| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)])
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found}, not {expected}");
    }
}

#[test]
fn the_second_difference_has_its_known_eigenvalues_determinant_and_inverse() {
    for isa in Isa::available() {
        for size in SIZES {
            let (symmetric, after) = (second_difference(size), size as f64 + 1.0);
            let values: Vec<f64> =
                (1..=size).map(|k| 2.0 + 2.0 * (k as f64 * std::f64::consts::PI / after).cos()).collect();
            assert_near(&symmetric_eigen(isa, &symmetric, size).unwrap().values, &values, 1e-13);

            let inverse = invert_positive_definite(isa, &symmetric, size).unwrap();
            assert_near(&[inverse.log_determinant], &[after.ln()], 1e-12);
            let expected = matrix(size, |i, j| ((i.min(j) + 1) * (size - i.max(j))) as f64 / after);
            assert_near(&inverse.entries, &expected, 1e-10);
        }
    }
}

#[test]
fn eigenvectors_are_orthonormal_and_solve_their_equation_at_any_rank_and_scale() {
    for isa in Isa::available() {
        for size in SIZES {
            let of_rank = |rank: usize| dots(&noise(size * rank, 1), &noise(size * rank, 1), rank);
            let graded = |i: usize| 0.5f64.powi(i as i32);
            let full = of_rank(size + 3);
            let cases = [
                of_rank(1),
                of_rank(size.div_ceil(2)),
                matrix(size, |i, j| full[i * size + j] * graded(i) * graded(j)),
                matrix(size, |i, j| full[i * size + j] * graded(size - i) * graded(size - j)),
                matrix(size, |i, j| f64::from(i + j + 1 == size)),
                matrix(size, |_, _| 1.0),
                matrix(size, |_, _| 0.0),
                identity(size),
                full,
            ];
            for (symmetric, scale) in cases.iter().flat_map(|case| [1.0, 1e-290, 1e290].map(|scale| (case, scale))) {
                let scaled: Vec<f64> = symmetric.iter().map(|entry| entry * scale).collect();
                let eigen = symmetric_eigen(isa, &scaled, size).unwrap();
                assert!(eigen.values.is_sorted_by(|a, b| a >= b));
                assert_near(&dots(&eigen.vectors, &eigen.vectors, size), &identity(size), 1e-13);
                let stretched = matrix(size, |i, j| eigen.values[i] / scale * eigen.vectors[i * size + j]);
                assert_near(&dots(&eigen.vectors, symmetric, size), &stretched, 1e-13 * size as f64);
            }
        }
        assert!(symmetric_eigen(isa, &[1.0, f64::NAN, f64::NAN, 1.0], 2).is_none());
    }
}

#[test]
fn a_matrix_is_definite_exactly_until_its_smallest_eigenvalue_is_taken_off() {
    for isa in Isa::available() {
        for size in SIZES {
            let symmetric = dots(&noise(size * (size + 3), 2), &noise(size * (size + 3), 2), size + 3);
            let inverse = invert_positive_definite(isa, &symmetric, size).unwrap();
            assert_near(&dots(&inverse.entries, &symmetric, size), &identity(size), 1e-10);

            let smallest = symmetric_eigen(isa, &symmetric, size).unwrap().values[size - 1];
            for (share, is_definite) in [(0.999, true), (1.001, false)] {
                let lowered = matrix(size, |i, j| symmetric[i * size + j] - f64::from(i == j) * share * smallest);
                assert_eq!(invert_positive_definite(isa, &lowered, size).is_some(), is_definite);
                assert_eq!(is_positive_definite(isa, lowered, size), is_definite);
            }
        }
    }
}

#[test]
fn each_given_row_lies_in_the_span_of_the_basis_up_to_it() {
    for isa in Isa::available() {
        for (count, columns) in SIZES.into_iter().flat_map(|count| [(count, count), (count, count + 41)]) {
            let mut rows = noise(count * columns, 3);
            // A repeated row adds nothing to the span, and must not spoil the basis.
            rows.copy_within(..columns, count / 2 * columns);
            let basis = orthonormal_rows(isa, &rows, columns);
            assert_near(&dots(&basis, &basis, columns), &identity(count), 1e-13);
            let coordinates = dots(&rows, &basis, columns);
            for (i, (row, coordinates)) in rows.chunks(columns).zip(coordinates.chunks(count)).enumerate() {
                assert_near(&dots(&coordinates[..=i], &coordinates[..=i], i + 1), &dots(row, row, columns), 1e-11);
            }
        }
    }
}

/// A large matrix takes larger blocks, and its products are computed in strips. A wrong entry
/// anywhere shows in the product with a random vector, which is far quicker to check.
#[test]
fn a_matrix_that_outgrows_the_cache_is_decomposed_as_well() {
    const SIZE: usize = 530;
    let (entries, vector) = (noise(SIZE * SIZE, 4), noise(SIZE, 5));
    let symmetric = matrix(SIZE, |i, j| entries[i.min(j) * SIZE + i.max(j)] + 100.0 * f64::from(i == j));
    let times = |matrix: &[f64], vector: &[f64]| dots(matrix, vector, SIZE);
    let transposed = |square: &[f64]| matrix(SIZE, |i, j| square[j * SIZE + i]);
    for isa in Isa::available() {
        let inverse = invert_positive_definite(isa, &symmetric, SIZE).unwrap();
        assert_near(&times(&inverse.entries, &times(&symmetric, &vector)), &vector, 1e-12);

        let eigen = symmetric_eigen(isa, &symmetric, SIZE).unwrap();
        let coordinates = times(&eigen.vectors, &vector);
        let stretched: Vec<f64> = coordinates.iter().zip(&eigen.values).map(|(entry, value)| entry * value).collect();
        assert_near(&times(&transposed(&eigen.vectors), &stretched), &times(&symmetric, &vector), 1e-10);
        assert_near(&[eigen.values.iter().map(|value| value.ln()).sum()], &[inverse.log_determinant], 1e-9);

        // The basis is orthonormal, and the given rows have triangular coordinates in it.
        let basis = orthonormal_rows(isa, &entries, SIZE);
        assert_near(&times(&transposed(&basis), &times(&basis, &vector)), &vector, 1e-12);
        assert_near(&times(&basis, &entries[300 * SIZE..][..SIZE])[301..], &[0.0; SIZE - 301], 1e-12);
    }
}
