//! Moving rows about: one kernel for gathering, scattering, broadcasting and summing.

use pulp::{Simd, WithSimd};

use crate::real::{Real, lanes, load, store};
use crate::{Isa, Write};

/// Runs the body with a very short row's width as a constant, where loop control would cost more than the arithmetic.
macro_rules! with_width {
    ($value:expr, $width:ident => $body:expr) => {
        $crate::rows::with_width!($value, $width => $body; 2 3 4)
    };
    ($value:expr, $width:ident => $body:expr; $($short:literal)*) => {
        match $value {
            $($short => { let $width = $short; $body })*
            // Here the compiler sees that no row has a tail.
            whole if whole % 16 == 0 => { let $width = whole / 16 * 16; $body }
            $width => $body,
        }
    };
}
pub(crate) use with_width;

/// Which row of an array step `i` touches.
#[derive(Clone, Copy, Debug)]
pub enum RowMap<'a> {
    /// Row `i`.
    Each,
    /// Always the first.
    First,
    /// Row `indices[i]`.
    At(&'a [u32]),
}

/// `out[to(i)] = scales[i] · source[from(i)]`, or `+=`, for each `i` below `count`.
#[derive(Clone, Copy, Debug)]
pub struct Transfer<'a, T> {
    /// The number of steps.
    pub count: usize,
    /// The length of a row.
    pub width: usize,
    /// The row that a step reads.
    pub from: RowMap<'a>,
    /// The row that it writes.
    pub to: RowMap<'a>,
    /// A factor for each step; without them, 1.
    pub scales: Option<&'a [T]>,
    /// Whether it replaces or adds.
    pub write: Write,
}

impl<T> Transfer<'_, T> {
    /// Where step `i` reads and where it writes.
    #[inline(always)]
    pub fn offsets(&self, i: usize) -> [usize; 2] {
        let row = |map| match map {
            RowMap::Each => i,
            RowMap::First => 0,
            RowMap::At(indices) => indices[i] as usize,
        };
        [row(self.from) * self.width, row(self.to) * self.width]
    }
}

pub(crate) fn transfer<T: Real>(isa: Isa, plan: Transfer<T>, source: &[T], out: &mut [T]) {
    match plan.write {
        Write::Replace => isa.run(Move::<T, false> { plan, source, out }),
        Write::Add => isa.run(Move::<T, true> { plan, source, out }),
    }
}

struct Move<'a, T, const ADD: bool> {
    plan: Transfer<'a, T>,
    source: &'a [T],
    out: &'a mut [T],
}

impl<T: Real, const ADD: bool> WithSimd for Move<'_, T, ADD> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // Spelling the common ways out takes their choice out of the loop.
        let plan = self.plan;
        match (plan.from, plan.to, plan.scales) {
            (from @ RowMap::At(_), RowMap::Each, None) => {
                self.along(simd, Transfer { from, to: RowMap::Each, scales: None, ..plan })
            }
            (RowMap::Each, to @ RowMap::At(_), None) => {
                self.along(simd, Transfer { from: RowMap::Each, to, scales: None, ..plan })
            }
            (RowMap::Each, RowMap::Each, scales @ Some(_)) => {
                self.along(simd, Transfer { from: RowMap::Each, to: RowMap::Each, scales, ..plan })
            }
            _ => self.steps(simd, plan.width),
        }
    }
}

impl<'a, T: Real, const ADD: bool> Move<'a, T, ADD> {
    #[inline(always)]
    fn along<S: Simd>(self, simd: S, plan: Transfer<'a, T>) {
        with_width!(plan.width, width => Self { plan, ..self }.steps(simd, width));
    }

    #[inline(always)]
    fn steps<S: Simd>(self, simd: S, width: usize) {
        let lanes = lanes::<T, S>();
        let whole = width - width % lanes;
        for i in 0..self.plan.count {
            let [from, to] = self.plan.offsets(i);
            let (source, out) = (&self.source[from..][..width], &mut self.out[to..][..width]);
            let scale = self.plan.scales.map_or(T::of(1.0), |scales| scales[i]);
            let (factor, mut j) = (T::splat(simd, scale), 0);
            while j < whole {
                // SAFETY: j + lanes ≤ whole ≤ width, the length of both slices.
                unsafe {
                    let value = load::<T, S>(source, j);
                    let result = if ADD {
                        T::fma(simd, factor, value, load::<T, S>(out, j))
                    } else {
                        T::times(simd, factor, value)
                    };
                    store::<T, S>(out, j, result);
                }
                j += lanes;
            }
            // Reading the whole tail before writing any of it lets a short row move as one small vector.
            if whole == 0 && width <= 4 {
                let values: [T; 4] = std::array::from_fn(|j| {
                    if j >= width {
                        T::ZERO
                    } else if ADD {
                        out[j] + scale * source[j]
                    } else {
                        scale * source[j]
                    }
                });
                out.copy_from_slice(&values[..width]);
                continue;
            }
            for j in (whole..whole + lanes - 1).take_while(|&j| j < width) {
                out[j] = if ADD { out[j] + scale * source[j] } else { scale * source[j] };
            }
        }
    }
}

/// Some rows of an array, picked by their indices.
#[derive(Clone, Copy, Debug)]
pub struct Picked<'a, T> {
    /// All the rows, one after another.
    pub values: &'a [T],
    /// The rows to take. One may come several times.
    pub indices: &'a [u32],
}

pub(crate) fn differences<T: Real>(isa: Isa, width: usize, a: Picked<T>, b: Picked<T>, out: &mut [T]) {
    isa.run(Differences { width, a, b, out });
}

struct Differences<'a, T> {
    width: usize,
    a: Picked<'a, T>,
    b: Picked<'a, T>,
    out: &'a mut [T],
}

impl<T: Real> WithSimd for Differences<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (width, lanes) = (self.width, lanes::<T, S>());
        for ((out, &a), &b) in self.out.chunks_exact_mut(width).zip(self.a.indices).zip(self.b.indices) {
            let (a, b) = (&self.a.values[a as usize * width..][..width], &self.b.values[b as usize * width..][..width]);
            if width < lanes {
                out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = a - b);
                continue;
            }
            // The last vector overlaps the one before it, and writes the same values there.
            for j in (0..width.div_ceil(lanes)).map(|vector| (vector * lanes).min(width - lanes)) {
                // SAFETY: j + lanes ≤ width, the length of all three slices.
                unsafe { store::<T, S>(out, j, T::minus(simd, load::<T, S>(a, j), load::<T, S>(b, j))) }
            }
        }
    }
}
