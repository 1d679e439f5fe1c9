//! The ways to scale the features.
//!
//! Each is a file with the function `fit`, which learns a [`Scaling`] from the training rows, and the
//! constant `VALUES`. The model stores only the [`Scaling`], so prediction and export need
//! nothing more for a new way.

use super::scaling::Scaling;
use super::statistics::Statistics;
use crate::support::choice::choice;
use crate::support::error::Result;

/// How large the training values can be after a scaling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScaledValues {
    /// They are neither huge nor all tiny, whatever the table holds. Single precision is safe for them.
    Bounded,
    /// Their size depends on the units of the table.
    AnySize,
    /// Most are within about 1 of 0, but a wild cell may lie any distance away. A fit sets [`Fences`](super::Fences) for those.
    TypicallyNearOne,
}

/// Declares each listed file as a module, and as a choice of [`Scale`] that has the file's name.
macro_rules! scales {
    ($($variant:ident = $name:literal in $file:ident: $doc:literal,)*) => {
        $(mod $file;)*

        choice! {
            /// How each feature is scaled.
            Scale { $(#[doc = $doc] $variant = $name,)* }
        }

        impl Scale {
            pub(super) fn fit(self, rows: &mut dyn Statistics) -> Result<Option<Scaling>> {
                match self {
                    $(Self::$variant => $file::fit(rows),)*
                }
            }

            pub(crate) fn values(self) -> ScaledValues {
                match self {
                    $(Self::$variant => $file::VALUES,)*
                }
            }
        }
    };
}

// New entries go at the end, since a program may rely on the position of a choice.
scales! {
    Zscore = "zscore" in zscore: "To mean 0 and standard deviation 1.",
    Minmax = "minmax" in minmax: "To the range from 0 to 1.",
    None = "none" in unscaled: "Not at all.",
    Pareto = "pareto" in pareto: "To mean 0, divided by the square root of the standard deviation.",
    Robust = "robust" in robust: "To median 0 and interquartile range 1.",
}
