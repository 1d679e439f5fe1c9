//! The kernels as other crates call them.
//!
//! A generic function is compiled again in every crate that calls it, and a kernel is large: it
//! has a copy for each instruction set and block height. So each function here only forwards to a
//! method of [`Compiled`], which this crate compiles once for `f32` and once for `f64`.

use crate::distances::{Factor, Term};
use crate::matmul::{Strided, Write};
use crate::pull::{Pairs, PullExtra};
use crate::rows::{Picked, Transfer};
use crate::tile::{Column, TileView};
use crate::winners::{ClassRun, TileWinners};
use crate::{Isa, Real};

/// `T` stands for the type of the numbers in every signature that is given to this macro.
macro_rules! entry_points {
    ($($(#[$doc:meta])* $module:ident::$name:ident($($argument:ident: $type:ty),*);)*) => {
        /// The kernels for the numbers `T`.
        #[allow(missing_docs)]
        pub trait Compiled<T = Self> {
            $(fn $name(isa: Isa, $($argument: $type),*);)*
        }

        $($(#[$doc])*
        #[inline(always)]
        pub fn $name<T: Real>(isa: Isa, $($argument: $type),*) {
            <T as Compiled>::$name(isa, $($argument),*);
        })*

        entry_points!(@compile f32: $($module::$name($($argument: $type),*);)*);
        entry_points!(@compile f64: $($module::$name($($argument: $type),*);)*);
    };
    (@compile $float:ty: $($module:ident::$name:ident($($argument:ident: $type:ty),*);)*) => {
        const _: () = {
            type T = $float;
            impl Compiled for T {
                $(#[inline(never)]
                fn $name(isa: Isa, $($argument: $type),*) {
                    crate::$module::$name(isa, $($argument),*);
                })*
            }
        };
    };
}

entry_points! {
    /// `out = left · right` or `out += left · right`, where `out` and `right` are stored row by row.
    matmul::matmul(out: &mut [T], write: Write, left: Strided<T>, right: &[T]);
    /// `out[k] = Σ_j weights[k][j] · term(x[j] − points[k][j])` for each row x of the tile.
    distances::pair_sums(term: Term, tile: TileView<T>, points: &[T], weights: Option<&[T]>, out: &mut [Column<T>]);
    /// `out = ‖F·x − F·w‖²` for each row x of the tile.
    distances::factor_norms(tile: TileView<T>, factor: Factor<T>, out: &mut Column<T>);
    /// Finds both winners of each row of a tile. A label that is no class makes d⁻ the nearest of all.
    winners::winners(distances: TileView<T>, runs: &[ClassRun], labels: &Column<T>, out: &mut TileWinners<T>);
    /// Adds c·δ, with δ = row − point, to the point's entry of `sums`.
    pull::pull(pairs: Pairs<T>, sums: &mut [T], extra: PullExtra<T>);
    /// `out[i] = a[i] · b[i]` for rows of this width. An operand of a single row serves every `i`.
    pull::row_dots(width: usize, a: &[T], b: &[T], out: &mut [T]);
    /// Carries out a [`Transfer`].
    rows::transfer(plan: Transfer<T>, source: &[T], out: &mut [T]);
    /// `out[i] = a[i] − b[i]` for the picked rows, which have this width.
    rows::differences(width: usize, a: Picked<T>, b: Picked<T>, out: &mut [T]);
}
