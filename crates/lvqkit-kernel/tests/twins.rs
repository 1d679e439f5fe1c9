//! Each kernel against a plain twin, on every instruction set that runs here and in both precisions.
//! The inputs are small integers, so the sums are exact in any order and ties are common.

use lvqkit_kernel::*;
use proptest::prelude::*;

fn integers<T: Real>(count: usize, seed: u64) -> Vec<T> {
    let mut state = seed;
    let mut next = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        T::of((state >> 61) as f64 - 3.0)
    };
    (0..count).map(|_| next()).collect()
}

fn sum<T: Real>(count: usize, term: impl Fn(usize) -> T) -> T {
    (0..count).fold(T::ZERO, |sum, j| sum + term(j))
}

fn tile<T: Real>(rows: &[T], width: usize) -> Vec<Column<T>> {
    let mut columns = vec![Column::default(); width];
    transpose(rows, &mut columns);
    columns
}

fn check_matmul<T: Real>(isa: Isa, [rows, depth, width]: [usize; 3], seed: u64) {
    let (a, b) = (integers::<T>(rows * depth, seed), integers::<T>(depth * width, !seed));
    let mut out = integers::<T>(rows * width, 7);
    matmul(isa, &mut out, Write::Replace, Strided::rows(&a, depth), &b);
    matmul(isa, &mut out, Write::Add, Strided::rows(&a, rows).transposed(), &b);
    for (at, &entry) in out.iter().enumerate() {
        let (i, j) = (at / width, at % width);
        assert_eq!(entry, sum(depth, |k| (a[i * depth + k] + a[k * rows + i]) * b[k * width + j]));
    }
}

/// These shapes outgrow the cache, in the output or in the right operand, and end in a part of a strip.
#[test]
fn a_product_that_is_computed_in_strips_matches_its_twin() {
    for isa in Isa::available() {
        for shape in [[49, 1100, 261], [301, 70, 1031]] {
            check_matmul::<f32>(isa, shape, 1);
            check_matmul::<f64>(isa, shape, 2);
        }
    }
}

fn check_distances<T: Real>(isa: Isa, [count, points, width]: [usize; 3], seed: u64) {
    let (x, w) = (integers::<T>(count * width, seed), integers::<T>(points * width, !seed));
    let (columns, weights) = (tile(&x, width), integers::<T>(points * width, 3));
    let mut out = vec![Column::default(); points];
    for term in [Term::Square, Term::Abs] {
        for weights in [None, Some(&weights[..])] {
            pair_sums(isa, term, TileView { columns: &columns, count }, &w, weights, &mut out);
            for (i, k) in (0..count * points).map(|at| (at / points, at % points)) {
                let expected = sum(width, |j| {
                    let delta = (x[i * width + j] - w[k * width + j]).wide();
                    let value = if term == Term::Abs { delta.abs() } else { delta * delta };
                    T::of(value * weights.map_or(1.0, |weights| weights[k * width + j].wide()))
                });
                assert_eq!(out[k].0[i], expected);
            }
        }
    }
    for triangular in [false, true] {
        let kept = |at: usize| !triangular || at % width >= at / width;
        let matrix: Vec<T> = (0..w.len()).map(|at| if kept(at) { w[at] } else { T::ZERO }).collect();
        let image = &weights[..points];
        factor_norms(
            isa,
            TileView { columns: &columns, count },
            Factor { matrix: &matrix, image, triangular },
            &mut out[0],
        );
        for i in 0..count {
            let delta = |axis: usize| sum(width, |j| matrix[axis * width + j] * x[i * width + j]) - image[axis];
            assert_eq!(out[0].0[i], sum(points, |axis| delta(axis) * delta(axis)));
        }
    }
}

fn check_winners<T: Real>(isa: Isa, [count, points, _]: [usize; 3], seed: u64) {
    let classes_of =
        |count, seed| integers::<f64>(count, seed).iter().map(|c| c.abs() as usize % 3).collect::<Vec<_>>();
    let (classes, labels) = (classes_of(points, seed), classes_of(count, 5));
    let distances = integers::<T>(count * points, !seed);
    let label_column = tile(&labels.iter().map(|&label| T::of(label as f64)).collect::<Vec<_>>(), 1)[0];
    let mut found = TileWinners::default();
    winners(
        isa,
        TileView { columns: &tile(&distances, points), count },
        &class_runs(&classes),
        &label_column,
        &mut found,
    );
    for (i, side) in (0..2 * count).map(|at| (at / 2, at % 2)) {
        let candidates = (0..points).filter(|&k| (classes[k] == labels[i]) == (side == 0));
        let nearest =
            candidates.map(|k| (distances[i * points + k].wide(), k as f64)).min_by(|a, b| a.0.total_cmp(&b.0));
        let got = (found.distances[side].0[i].wide(), found.indices[side].0[i].wide());
        assert_eq!(got, nearest.unwrap_or((f64::INFINITY, 0.0)));
    }
}

fn check_rows<T: Real>(isa: Isa, [count, points, width]: [usize; 3], seed: u64) {
    let (x, w) = (integers::<T>(count * width, seed), integers::<T>(points * width, !seed));
    let (c, indices) = (integers::<T>(count, 9), (0..count).map(|i| (i * 7 % points) as u32).collect::<Vec<_>>());
    let pairs = Pairs { width, rows: &x, points: &w, indices: &indices, coefficients: &c };
    let (mut sums, mut squares, mut per_row) = (vec![T::ZERO; w.len()], vec![T::ZERO; w.len()], vec![T::ZERO; x.len()]);
    pull(isa, pairs, &mut sums, PullExtra::None);
    pull(isa, pairs, &mut sums, PullExtra::PerRow(&mut per_row));
    pull(isa, pairs, &mut sums, PullExtra::Squares(&mut squares));
    let delta = |i: usize, j: usize| x[i * width + j] - w[indices[i] as usize * width + j];
    for (at, &entry) in per_row.iter().enumerate() {
        assert_eq!(entry, c[at / width] * delta(at / width, at % width));
    }
    for at in 0..w.len() {
        let share = |i: usize| if indices[i] as usize == at / width { c[i] * delta(i, at % width) } else { T::ZERO };
        assert_eq!(sums[at], T::of(3.0) * sum(count, share));
        assert_eq!(squares[at], sum(count, |i| share(i) * delta(i, at % width)));
    }
    let mut moved = vec![T::ZERO; x.len()];
    let gather =
        Transfer { count, width, from: RowMap::At(&indices), to: RowMap::Each, scales: None, write: Write::Replace };
    transfer(isa, gather, &w, &mut moved);
    transfer(isa, Transfer { from: RowMap::First, scales: Some(&c), write: Write::Add, ..gather }, &x, &mut moved);
    for (at, &entry) in moved.iter().enumerate() {
        let (i, j) = (at / width, at % width);
        assert_eq!(entry, w[indices[i] as usize * width + j] + c[i] * x[j]);
    }
    let each: Vec<u32> = (0..count as u32).collect();
    differences(
        isa,
        width,
        Picked { values: &x, indices: &each },
        Picked { values: &w, indices: &indices },
        &mut moved,
    );
    assert!(moved.iter().enumerate().all(|(at, &entry)| entry == delta(at / width, at % width)));
    let mut dots = vec![T::ZERO; count];
    row_dots(isa, width, &x, &w[..width], &mut dots);
    for (i, &dot) in dots.iter().enumerate() {
        assert_eq!(dot, sum(width, |j| x[i * width + j] * w[j]));
    }
}

#[test]
fn the_exponential_is_within_two_units_of_the_standard_one() {
    for step in -70_000..=70_000 {
        let (x, short) = (f64::from(step) * 0.010_07, step as f32 * 0.001_21);
        assert!((exp_f64(x) / x.exp() - 1.0).abs() <= 2.0 * f64::EPSILON, "{x}");
        assert!((exp_f32(short) / short.exp() - 1.0).abs() <= 2.0 * f32::EPSILON, "{short}");
    }
    assert_eq!([0.0, 1e300, f64::NEG_INFINITY].map(exp_f64), [1.0, f64::INFINITY, 0.0]);
    assert_eq!([0.0, f32::INFINITY, -1e30].map(exp_f32), [1.0, f32::INFINITY, 0.0]);
    assert!(exp_f64(f64::NAN).is_nan() && exp_f32(f32::NAN).is_nan());
}

#[test]
fn the_logarithm_is_within_three_units_of_the_standard_one() {
    for step in -70_000..=70_000 {
        for rate in [0.010_07, 1.3e-5] {
            let (x, short) = ((f64::from(step) * rate).exp(), (f64::from(step) * rate / 9.0).exp() as f32);
            assert!((lvqkit_kernel::ln_f64(x) - x.ln()).abs() <= 3.0 * f64::EPSILON * x.ln().abs(), "{x}");
            assert!(
                (lvqkit_kernel::ln_f32(short) - short.ln()).abs() <= 3.0 * f32::EPSILON * short.ln().abs(),
                "{short}"
            );
        }
    }
    assert_eq!([1.0, f64::INFINITY].map(lvqkit_kernel::ln_f64), [0.0, f64::INFINITY]);
    assert!(lvqkit_kernel::ln_f64(f64::NAN).is_nan() && lvqkit_kernel::ln_f32(f32::NAN).is_nan());
}

#[test]
fn the_instruction_set_in_use_is_the_named_one_or_the_widest() {
    let widest = Isa::available()[0].name().to_owned();
    assert_eq!(Isa::best().name(), std::env::var("LVQKIT_KERNELS").unwrap_or(widest));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(300) })]

    #[test]
    fn kernels_match_their_twins(rows in 1..=TILE, points in 1..20usize, width in 1..70usize, seed: u64) {
        for isa in Isa::available() {
            for check in [
                check_matmul::<f32>, check_matmul::<f64>, check_distances::<f32>, check_distances::<f64>,
                check_winners::<f32>, check_winners::<f64>, check_rows::<f32>, check_rows::<f64>,
            ] {
                check(isa, [rows, points, width], seed);
            }
        }
    }
}
