//! The transforms, which come before the scaling. Each is a file with one type that implements [`Step`].

use serde::{Deserialize, Serialize};

use super::statistics::Statistics;
use super::step::Step;
use crate::support::choice::choice;
use crate::support::error::Result;
use crate::support::keys::KeyReader;

/// Declares each listed file as a module, and its type as a choice of [`Transform`] and a variant of [`AnyStep`].
/// The choice that does nothing stands between the two lists.
macro_rules! transforms {
    (
        $($early:ident = $early_name:literal in $early_file:ident: $early_doc:literal,)*
        ;
        $($late:ident = $late_name:literal in $late_file:ident: $late_doc:literal,)*
    ) => {
        choice! {
            /// What is done to a row before it is scaled.
            Transform {
                $(#[doc = $early_doc] $early = $early_name,)*
                /// Nothing, also under tuning.
                None = "none",
                $(#[doc = $late_doc] $late = $late_name,)*
            }
        }

        transforms!(@steps $($early in $early_file,)* $($late in $late_file,)*);
    };
    (@steps $($step:ident in $file:ident,)*) => {
        $(pub(super) mod $file;)*

        /// Any fitted transform.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub(crate) enum AnyStep {
            $($step($file::$step),)*
        }

        impl Transform {
            pub(super) fn fit(self, rows: &mut dyn Statistics) -> Result<Option<AnyStep>> {
                Ok(match self {
                    $(Self::$step => Some(AnyStep::$step(Step::fit(rows)?)),)*
                    Self::None => None,
                })
            }

            /// See [`Step::takes_spectra`].
            pub(crate) fn takes_spectra(self) -> bool {
                match self {
                    $(Self::$step => <$file::$step as Step>::takes_spectra(),)*
                    Self::None => false,
                }
            }

            pub(super) fn read(self, keys: &mut KeyReader, features: usize) -> Result<Option<AnyStep>> {
                Ok(match self {
                    $(Self::$step => Some(AnyStep::$step(Step::read(keys, features)?)),)*
                    Self::None => None,
                })
            }
        }

        impl AnyStep {
            pub fn choice(&self) -> Transform {
                match self {
                    $(Self::$step(_) => Transform::$step,)*
                }
            }
        }

        impl std::ops::Deref for AnyStep {
            type Target = dyn Step;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$step(step) => step,)*
                }
            }
        }
    };
}

// New entries go at the end, since a program may rely on the position of a choice.
transforms! {
    Snv = "snv" in snv: "Standardises each row, for spectra.",
    Log = "log" in log: "The logarithm. A zero becomes half the feature's smallest positive training value.",
    Asinh = "asinh" in asinh: "asinh((x − median) / interquartile range), which draws in long tails of either sign.",
    ;
    Softlog = "softlog" in softlog: "A logarithm that is linear near 0, for amounts. Other features get `asinh`.",
}
