//! Vector kernels behind lvqkit. This crate is internal: its interface may change in any release.
//!
//! Every kernel adds its terms in an order that depends on the shapes alone, so the result for a
//! row never depends on the rows around it. `tests/twins.rs` holds a plain twin of each.

#![allow(unsafe_code)]

mod aligned;
mod distances;
mod exponential;
mod isa;
mod matmul;
mod pull;
mod real;
mod rows;
mod tile;
mod winners;

pub use aligned::Aligned;
pub use distances::{Factor, Term, factor_norms, pair_sums};
pub use exponential::{exp_f32, exp_f64};
pub use isa::Isa;
pub use matmul::{Strided, Write, matmul};
pub use pull::{Pairs, PullExtra, pull, row_dots};
pub use real::Real;
pub use rows::{RowMap, Transfer, differences, transfer};
pub use tile::{Column, TILE, transpose};
pub use winners::{ClassRun, Winners, class_runs, winners};
