//! Rust functions with loops and branches, the finite-difference schemes and the wide float.

use lvqkit_diff::{Scalar, Scheme, Wide, check_gradient, gradient, jvp, reference_gradient, vjp};

/// Heron's iteration, run until it stands still.
fn root<S: Scalar>(x: S) -> S {
    let mut guess = x + S::from_f64(1.0);
    loop {
        let next = (guess + x / guess) / S::from_f64(2.0);
        if next >= guess {
            return next;
        }
        guess = next;
    }
}

fn polar<S: Scalar>(x: &[S]) -> Vec<S> {
    vec![x[0] * x[1].cos(), x[0] * x[1].sin(), S::from_f64(7.0)]
}

#[test]
fn both_modes_pass_through_a_loop() {
    assert!((gradient(|x| root(x[0]), &[9.0]).1[0] - 1.0 / 6.0).abs() < 1e-15);
    assert!((jvp(|x| vec![root(x[0])], &[9.0f32], &[1.0]).1[0] - 1.0 / 6.0).abs() < 1e-7);
}

#[test]
fn jvp_and_vjp_give_a_column_and_a_row_of_the_jacobian() {
    let (sine, cosine) = 0.5f64.sin_cos();
    assert_eq!(jvp(polar, &[2.0, 0.5], &[0.0, 1.0]).1, [-2.0 * sine, 2.0 * cosine, 0.0]);
    assert_eq!(vjp(|x| polar(x), &[2.0, 0.5], &[1.0, 0.0, 1.0]).1, [cosine, -2.0 * sine]);
}

#[test]
fn a_constant_power_of_a_negative_number_has_a_derivative() {
    assert_eq!(gradient(|x| x[0].powf(Scalar::from_f64(3.0)), &[-2.0]).1, [12.0]);
    assert_eq!(jvp(|x| vec![x[0].powf(Scalar::from_f64(3.0))], &[-2.0], &[1.0]).1, [12.0]);
}

#[test]
fn each_scheme_has_its_order_and_a_sound_default_step() {
    for (&scheme, (order, bound)) in Scheme::ALL.iter().zip([(1, 1e-7), (2, 1e-10), (4, 1e-12), (6, 1e-12)]) {
        let error = |step| (scheme.derivative(f64::exp, 0.5, step) - 0.5f64.exp()).abs();
        assert_eq!((error(Some(0.4)) / error(Some(0.2))).log2().round(), f64::from(order), "{scheme:?}");
        assert!(error(None) < bound, "{scheme:?}: {}", error(None));
    }
}

#[test]
fn the_reference_has_more_than_fifty_digits() {
    let slope = reference_gradient(|x| x[0].exp(), &[1.0])[0];
    assert!(slope.to_string().starts_with("2.7182818284590452353602874713526624977572470936999595749"), "{slope}");
}

#[test]
fn wide_numbers_do_not_panic_at_the_edges() {
    let [zero, one, huge] = [0.0, 1.0, 1e300].map(Wide::from_f64);
    assert!(
        [zero / zero, (-one).ln(), (-one).sqrt(), (-one).powf(Wide::from_f64(0.5))].iter().all(|x| x.to_f64().is_nan())
    );
    assert_eq!([one / zero, -zero.ln(), huge.exp(), huge.powf(huge)].map(Wide::to_f64), [f64::INFINITY; 4]);
    assert_eq!([(-huge).sigmoid(), huge.tanh(), zero.powf(zero)].map(Wide::to_f64), [0.0, 1.0, 1.0]);
}

#[test]
fn the_checker_names_the_wrong_entry() {
    let function = |x: &[f64]| x[0] * x[0] + 3.0 * x[1];
    assert!(check_gradient(function, &[4.0, 3.0], &[2.0, 1.0]).passed());
    assert!(check_gradient(function, &[4.0, -3.0], &[2.0, 1.0]).to_string().starts_with("entry 1 is -3"));
    assert!(!check_gradient(function, &[4.0, f64::NAN], &[2.0, 1.0]).passed());
    assert!(!check_gradient(function, &[4.0], &[2.0, 1.0]).passed());
}
