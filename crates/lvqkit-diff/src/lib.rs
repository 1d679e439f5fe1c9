//! Derivatives four ways: numerically, symbolically, and automatically in forward and reverse mode.
//!
//! A Rust function that is generic over [`Scalar`] may have loops and branches:
//!
//! ```
//! use lvqkit_diff::{Scalar, gradient, jvp};
//!
//! fn longest_step<S: Scalar>(path: &[S]) -> S {
//!     let mut longest = S::from_f64(0.0);
//!     for pair in path.windows(2) {
//!         let step = (pair[1] - pair[0]).square();
//!         if step > longest {
//!             longest = step;
//!         }
//!     }
//!     longest
//! }
//!
//! let at = [0.0, 1.0, 4.0];
//! assert_eq!(gradient(|x| longest_step(x), &at), (9.0, vec![0.0, -6.0, 6.0]));
//! assert_eq!(jvp(|x| vec![longest_step(x)], &at, &[0.0, 0.0, 1.0]).1, [6.0]);
//! ```
//!
//! A [`Formula`] over scalars, vectors and matrices can also be differentiated symbolically, and traced:
//!
//! ```
//! use lvqkit_diff::{Formula, Method};
//!
//! let point = Formula::parse("(y - x*w)^2")?.at([("y", 5.0), ("x", 2.0), ("w", 1.0)])?;
//! assert_eq!(point.gradient(Method::Reverse), [6.0, -6.0, -12.0]);
//! assert_eq!(point.derivatives(true)[0].text, "2 * (y - x * w)");
//! # Ok::<(), lvqkit_diff::FormulaError>(())
//! ```
//!
//! At 0, `abs`, `relu` and `sqrt` have derivative 0, and so has 0^p in its exponent, and in its
//! base unless p = 1. A tie in `min` or `max` goes to the first operand.

mod check;
mod dual;
mod formula;
#[doc(hidden)]
pub mod graph;
mod numeric;
mod rules;
mod scalar;
mod tape;
mod trace;
mod wide;

pub use check::{GradientCheck, check_gradient, relative_error};
pub use dual::{Dual, jvp};
pub use formula::{Array, Expression, Formula, FormulaError, Method, Point};
pub use numeric::{Scheme, reference_gradient};
pub use scalar::Scalar;
pub use tape::{Var, gradient, vjp};
pub use trace::{Step, Trace};
pub use wide::Wide;
