//! The choice of vector instructions, made at run time.

use std::sync::OnceLock;

use pulp::{Simd, WithSimd};

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    Portable,
    /// AVX-512's lane counts in plain arithmetic, to test its tails on any processor.
    #[cfg(feature = "emulate")]
    Emulated512,
}

impl Isa {
    /// Every set that runs here, widest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Level::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Level::Neon),
            Some(Level::Portable),
            #[cfg(feature = "emulate")]
            Some(Level::Emulated512),
        ];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// The widest set, or the available one that the variable `LVQKIT_KERNELS` names.
    #[inline]
    pub fn best() -> Self {
        static BEST: OnceLock<Isa> = OnceLock::new();
        *BEST.get_or_init(|| {
            let (available, wanted) = (Self::available(), std::env::var("LVQKIT_KERNELS").ok());
            let named = available.iter().find(|isa| Some(isa.name()) == wanted.as_deref());
            *named.unwrap_or(&available[0])
        })
    }

    /// A short lower-case name.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            Level::Portable => "portable",
            #[cfg(feature = "emulate")]
            Level::Emulated512 => "emulated512",
        }
    }

    #[inline]
    pub(crate) fn run<K: WithSimd>(self, kernel: K) -> K::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(simd) => Simd::vectorize(simd, kernel),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(simd) => Simd::vectorize(simd, kernel),
            #[cfg(target_arch = "aarch64")]
            Level::Neon(simd) => Simd::vectorize(simd, kernel),
            Level::Portable => pulp::Scalar128b.vectorize(kernel),
            #[cfg(feature = "emulate")]
            Level::Emulated512 => pulp::Scalar512b.vectorize(kernel),
        }
    }

    /// Lets the compiler use these instructions for the plain loops of an `#[inline(always)]` closure.
    #[inline]
    pub fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        self.run(work)
    }
}
