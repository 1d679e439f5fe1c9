//! The two floating-point types, and their vector operations under one name.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use pulp::Simd;
use pulp::bytemuck::Pod;

use crate::entry_points::Compiled;

/// `f32` or `f64`.
pub trait Real:
    Compiled
    + Pod
    + Debug
    + Default
    + PartialOrd
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// Zero.
    const ZERO: Self;
    /// Rounds to this type.
    fn of(value: f64) -> Self;
    /// Widens without loss.
    fn wide(self) -> f64;

    /// One register of these numbers.
    type Vector<S: Simd>: Pod;
    /// The outcome of comparing two registers.
    type Mask<S: Simd>: Copy;
    /// The value in every lane.
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    /// The values in the first lanes, and zero in the rest.
    fn load_part<S: Simd>(simd: S, values: &[Self]) -> Self::Vector<S>;
    /// `a + b`.
    fn plus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `a − b`.
    fn minus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `a · b`.
    fn times<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `a · b + c`, fused where the processor can.
    fn fma<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, c: Self::Vector<S>) -> Self::Vector<S>;
    /// `|a|`.
    fn magnitude<S: Simd>(simd: S, a: Self::Vector<S>) -> Self::Vector<S>;
    /// `a < b`.
    fn less<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Mask<S>;
    /// `a == b`.
    fn equal<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Mask<S>;
    /// `a` where the mask holds, else `b`.
    fn select<S: Simd>(simd: S, mask: Self::Mask<S>, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// The sum of the lanes.
    fn total<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
}

macro_rules! real {
    ($float:ty, $vector:ident, $mask:ident;
     $($name:ident($($argument:ident: $kind:ty),*) -> $result:ty = $method:ident;)*) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            type Vector<S: Simd> = S::$vector;
            type Mask<S: Simd> = S::$mask;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                f64::from(self)
            }

            $(#[inline(always)]
            fn $name<S: Simd>(simd: S, $($argument: $kind),*) -> $result {
                simd.$method($($argument),*)
            })*
        }
    };
}

real! { f32, f32s, m32s;
    splat(value: f32) -> S::f32s = splat_f32s;
    load_part(values: &[f32]) -> S::f32s = partial_load_f32s;
    plus(a: S::f32s, b: S::f32s) -> S::f32s = add_f32s;
    minus(a: S::f32s, b: S::f32s) -> S::f32s = sub_f32s;
    times(a: S::f32s, b: S::f32s) -> S::f32s = mul_f32s;
    fma(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s = mul_add_e_f32s;
    magnitude(a: S::f32s) -> S::f32s = abs_f32s;
    less(a: S::f32s, b: S::f32s) -> S::m32s = less_than_f32s;
    equal(a: S::f32s, b: S::f32s) -> S::m32s = equal_f32s;
    select(mask: S::m32s, a: S::f32s, b: S::f32s) -> S::f32s = select_f32s;
    total(a: S::f32s) -> f32 = reduce_sum_f32s;
}

real! { f64, f64s, m64s;
    splat(value: f64) -> S::f64s = splat_f64s;
    load_part(values: &[f64]) -> S::f64s = partial_load_f64s;
    plus(a: S::f64s, b: S::f64s) -> S::f64s = add_f64s;
    minus(a: S::f64s, b: S::f64s) -> S::f64s = sub_f64s;
    times(a: S::f64s, b: S::f64s) -> S::f64s = mul_f64s;
    fma(a: S::f64s, b: S::f64s, c: S::f64s) -> S::f64s = mul_add_e_f64s;
    magnitude(a: S::f64s) -> S::f64s = abs_f64s;
    less(a: S::f64s, b: S::f64s) -> S::m64s = less_than_f64s;
    equal(a: S::f64s, b: S::f64s) -> S::m64s = equal_f64s;
    select(mask: S::m64s, a: S::f64s, b: S::f64s) -> S::f64s = select_f64s;
    total(a: S::f64s) -> f64 = reduce_sum_f64s;
}

#[inline(always)]
pub(crate) const fn lanes<T: Real, S: Simd>() -> usize {
    size_of::<T::Vector<S>>() / size_of::<T>()
}

/// # Safety
/// `values` must hold a whole vector from `at` on.
#[inline(always)]
pub(crate) unsafe fn load<T: Real, S: Simd>(values: &[T], at: usize) -> T::Vector<S> {
    debug_assert!(at + lanes::<T, S>() <= values.len());
    // SAFETY: in bounds by the contract, and a vector is plain floats.
    unsafe { values.as_ptr().add(at).cast::<T::Vector<S>>().read_unaligned() }
}

/// # Safety
/// `values` must hold a whole vector from `at` on.
#[inline(always)]
pub(crate) unsafe fn store<T: Real, S: Simd>(values: &mut [T], at: usize, vector: T::Vector<S>) {
    debug_assert!(at + lanes::<T, S>() <= values.len());
    // SAFETY: in bounds by the contract, and a vector is plain floats.
    unsafe { values.as_mut_ptr().add(at).cast::<T::Vector<S>>().write_unaligned(vector) }
}

/// # Safety
/// `at` must be inside `values`.
#[inline(always)]
pub(crate) unsafe fn broadcast<T: Real, S: Simd>(simd: S, values: &[T], at: usize) -> T::Vector<S> {
    debug_assert!(at < values.len());
    // SAFETY: in bounds by the contract.
    T::splat(simd, unsafe { *values.get_unchecked(at) })
}
