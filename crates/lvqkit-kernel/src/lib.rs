//! Vector kernels behind lvqkit. This crate is internal: its interface may change in any release.
//!
//! Every kernel adds its terms in an order that depends on the shapes alone, so the result for a
//! row never depends on the rows around it. `tests/twins.rs` holds a plain twin of each.
//!
//! The three matrix decompositions that LVQ needs are built on these kernels. The linear algebra
//! crates are either several times slower on wide tables, or slow to compile.

#![allow(unsafe_code)]

mod aligned;
mod cholesky;
mod distances;
mod eigen;
mod entry_points;
mod exponential;
mod isa;
mod logarithm;
mod matmul;
mod pages;
mod pull;
mod real;
mod reflection;
mod rows;
mod tile;
mod winners;

pub use aligned::Aligned;
pub use cholesky::{Inverse, invert_positive_definite, is_positive_definite};
pub use distances::{Factor, Term};
pub use eigen::{Eigen, symmetric_eigen};
pub use entry_points::{differences, factor_norms, matmul, pair_sums, pull, row_dots, transfer, winners};
pub use exponential::{exp_f32, exp_f64};
pub use isa::Isa;
pub use logarithm::{ln_f32, ln_f64};
pub use matmul::{Strided, Write};
pub use pages::{in_huge_pages, zeros};
pub use pull::{Pairs, PullExtra};
pub use real::Real;
pub use reflection::orthonormal_rows;
pub use rows::{Picked, RowMap, Transfer};
pub use tile::{Column, TILE, TileView, transpose};
pub use winners::{ClassRun, TileWinners, class_runs};
