//! ln x without a branch or a call, so that a loop around it becomes vector code.
//!
//! x = 2ᵏ m with m from √½ to √2, and ln m = 2 artanh s with s = (m − 1) / (m + 1), whose series is short.

macro_rules! logarithm {
    ($(#[$doc:meta])* $name:ident, $float:ident, $terms:literal) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(x: $float) -> $float {
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            // A whole number in the low bits of this is added to it, which spares a conversion that few processors
            // have for vectors.
            const SHIFTER: $float = (1u64 << FRACTION_BITS) as $float;
            const LOWEST: $float = std::$float::consts::FRAC_1_SQRT_2;
            let bits = x.to_bits().wrapping_add($float::to_bits(1.0) - LOWEST.to_bits());
            let biased = $float::from_bits(SHIFTER.to_bits() | bits >> FRACTION_BITS) - SHIFTER;
            let k = biased - ($float::MAX_EXP - 1) as $float;
            let m = $float::from_bits((bits & ((1 << FRACTION_BITS) - 1)).wrapping_add(LOWEST.to_bits()));
            let s = (m - 1.0) / (m + 1.0);
            let (mut series, mut term) = (0.0, $terms);
            while term > 0 {
                series = (series + 2.0 / (2 * term + 1) as $float) * (s * s);
                term -= 1;
            }
            let value = k * std::$float::consts::LN_2 + (2.0 * s + s * series);
            if x < $float::INFINITY { value } else { x }
        }
    };
}

logarithm! {
    /// ln x, for a normal number above 0. Infinity and NaN stay as they are.
    ln_f32, f32, 4
}
logarithm! {
    /// ln x, for a normal number above 0. Infinity and NaN stay as they are.
    ln_f64, f64, 10
}
