//! eˣ without a branch or a call, so that a loop around it becomes vector code.
//!
//! x = k ln 2 + r, and eˣ = 2ᵏ times Taylor's series in r. It is within two units in the last place.

macro_rules! exponential {
    ($(#[$doc:meta])* $name:ident, $float:ident, $terms:literal, $limit:literal, $ln_2:expr) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(x: $float) -> $float {
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            // Adding this rounds to a whole number, and leaves it in the low bits with the exponent's bias.
            const SHIFTER: $float = (3u64 << (FRACTION_BITS - 1)) as $float + ($float::MAX_EXP - 1) as $float;
            const TAYLOR: [$float; $terms] = {
                let (mut terms, mut term, mut power) = ([0.0; $terms], 1.0f64, 0);
                while power < $terms {
                    terms[power] = term as $float;
                    power += 1;
                    term /= power as f64;
                }
                terms
            };
            let shifted = x * std::$float::consts::LOG2_E + SHIFTER;
            let (k, [high, low]) = (shifted - SHIFTER, $ln_2);
            let r = x - k * high - k * low;
            // Even and odd powers apart, which halves the chain of waiting operations.
            let (mut even, mut odd, mut power) = (TAYLOR[$terms - 2], TAYLOR[$terms - 1], $terms - 2);
            while power > 2 {
                power -= 2;
                (even, odd) = (even * (r * r) + TAYLOR[power], odd * (r * r) + TAYLOR[power + 1]);
            }
            let series = 1.0 + (r + r * r * (even + r * odd));
            let value = series * $float::from_bits(shifted.to_bits() << FRACTION_BITS);
            let bounded = if x > $limit { $float::INFINITY } else { value };
            if x < -$limit { 0.0 } else { bounded }
        }
    };
}

// ln 2 is split so that k times its first part is exact.
exponential! {
    /// eˣ; beyond ±86 it is infinite or 0.
    exp_f32, f32, 8, 86.0, [355.0 / 512.0, -2.121_944_4e-4]
}
exponential! {
    /// eˣ; beyond ±707 it is infinite or 0.
    exp_f64, f64, 14, 707.0, [2_977_044_471.0 / 4_294_967_296.0, 1.908_214_929_270_587_7e-10]
}
