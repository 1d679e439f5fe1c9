//! Adds a distance from outside the crate: a weighted pseudo-Huber distance, which is quadratic near
//! a prototype and linear far from it, so that one wild cell cannot decide a class.
//!
//! Run it with `cargo run --release -p lvqkit --example own_distance`.

use lvqkit::{Dataset, GradientMethod, Lvq, Monitor};
use lvqkit_diff::{Scalar, check_gradient, gradient, relative_error};
use lvqkit_io::{ReadOptions, Source};

const HUBER: &str = "sum(a^2 * (sqrt(1 + (x - w)^2) - 1))";

/// The same distance as plain Rust, without the weights.
fn huber<S: Scalar>(x: &[f64], w: &[S]) -> S {
    let one = S::from_f64(1.0);
    x.iter().zip(w).fold(S::from_f64(0.0), |sum, (&x, &w)| sum + (one + (S::from_f64(x) - w).square()).sqrt() - one)
}

fn main() -> lvqkit::Result<()> {
    // To train, the formula is all that it takes.
    let (wine, _) = lvqkit_io::read(&Source::new("builtin:wine")?, &ReadOptions::default())?;
    let data: Dataset = wine.dataset()?;
    let model = Lvq::glvq().distance(HUBER).param("a[n]=1").fit_with(&data, &mut Monitor::default())?;
    println!("accuracy on the training rows: {:.3}", model.evaluate(&data)?.accuracy);

    let by = |method| model.gradient(&data, method, &mut Monitor::default()).map(|gradient| gradient.values);
    let difference = relative_error(&by(GradientMethod::Forward)?, &by(GradientMethod::Reverse)?);
    println!("forward and reverse mode differ by {difference:.1e}");

    // A derivative written by hand can be checked, and a Rust function differentiated as it stands.
    let (x, w) = ([0.5, -1.0, 2.0], [1.0, 0.0, -1.0]);
    let by_hand: Vec<f64> = x.iter().zip(w).map(|(x, w): (&f64, f64)| (w - x) / (x - w).hypot(1.0)).collect();
    println!("{}", check_gradient(|w| huber(&x, w), &by_hand, &w));
    assert!(relative_error(&gradient(|w| huber(&x, w), &w).1, &by_hand) < 1e-14);
    Ok(())
}
