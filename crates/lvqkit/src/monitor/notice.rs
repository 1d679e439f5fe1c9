//! Everything that a fit or a calibration may have to tell the user. Each notice displays as its message.

use std::fmt;

use crate::cost::forecast::Forecast;
use crate::model::Tuning;
use crate::prepare::FENCE_DISTANCE;
use crate::support::error::listing;

/// Something that the user should know, but that is no error.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the message of each variant says what it means")]
pub enum Notice {
    FeaturesMatchedByPosition { of_model: Vec<String>, of_rows: Vec<String> },
    EmptyRowsLeftOut { count: usize },
    ClassesWithoutRows { classes: Vec<String> },
    ClassesWithOneRow { classes: Vec<String> },
    StartingClassesWithoutRows { classes: Vec<String> },
    UnknownClassesNamed { setting: &'static str, unknown: Vec<String>, classes: Vec<String> },
    WildCellsFenced { features: Vec<String> },
    FewerRowsThanPrototypes { classes: Vec<String> },
    RankLowered { given: usize, dimension: usize },
    SlowGradient(Forecast),
    BestEpochKept(Divergence),
    StuckAtStart,
    AccuracyFellWithCost,
    CalibrationNotInherited,
    Tuned(Tuning),
    CalibratedOnTrainingRows { share: f64 },
}

/// How training went wrong, and by which epoch.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the message of each variant says what it means")]
pub enum Divergence {
    NotFinite { epoch: usize },
    RanAway { epoch: usize },
    AccuracyFell { epoch: usize, from: f64, to: f64 },
}

impl fmt::Display for Divergence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (Self::NotFinite { epoch } | Self::RanAway { epoch } | Self::AccuracyFell { epoch, .. }) = self;
        write!(out, "training diverged by epoch {epoch}: ")?;
        match self {
            Self::NotFinite { .. } => write!(out, "the numbers are no longer finite"),
            Self::RanAway { .. } => write!(out, "the prototypes ran away from the rows"),
            Self::AccuracyFell { from, to, .. } => {
                write!(out, "the accuracy fell from {:.0} % to {:.0} %", 100.0 * from, 100.0 * to)
            }
        }
    }
}

/// These words open a notice if the setting also names a known class, and an error if it does not.
pub(crate) fn unknown_classes(setting: &str, unknown: &[String]) -> String {
    format!("`{setting}` names {}, but no training row has such a class", listing(unknown))
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FeaturesMatchedByPosition { of_model, of_rows } => write!(
                out,
                "the starting model's features are {}, but the rows have {}; they are matched by position",
                listing(of_model),
                listing(of_rows)
            ),
            Self::EmptyRowsLeftOut { count } => write!(out, "rows with every feature missing are left out: {count}"),
            Self::ClassesWithoutRows { classes } => {
                write!(out, "no usable row has the class {}, so the model will not know it", listing(classes))
            }
            Self::ClassesWithOneRow { classes } => write!(out, "only one row has the class {}", listing(classes)),
            Self::StartingClassesWithoutRows { classes } => write!(
                out,
                "no row has the starting model's class {}, so training can only push its prototypes away",
                listing(classes)
            ),
            Self::UnknownClassesNamed { setting, unknown, classes } => {
                write!(out, "{}; the classes are {}", unknown_classes(setting, unknown), listing(classes))
            }
            Self::WildCellsFenced { features } => write!(
                out,
                "some cells of {} lie over {FENCE_DISTANCE} interquartile ranges beyond the median of every class, \
                 and training counts them at that distance; if they are true values, `transform` asinh may do better",
                listing(features)
            ),
            Self::FewerRowsThanPrototypes { classes } => write!(
                out,
                "there are more prototypes than rows for the class {}; it gets one for each row",
                listing(classes)
            ),
            Self::RankLowered { given, dimension } => {
                write!(
                    out,
                    "the training rows span only {dimension} dimensions, so the rank is {dimension}, not {given}"
                )
            }
            Self::SlowGradient(forecast) => write!(out, "{forecast}"),
            Self::BestEpochKept(divergence) => write!(
                out,
                "{divergence}; the model is that of the best epoch, and a lower `learning_rate` may do better"
            ),
            Self::StuckAtStart => out.write_str(
                "training could not move from its start, where the gradient is zero; \
                 check `init`, and the start of any `param`",
            ),
            Self::AccuracyFellWithCost => {
                out.write_str("the accuracy fell as the cost did; `activation` must rise with mu")
            }
            Self::CalibrationNotInherited => {
                out.write_str("the starting model's calibration does not carry over; calibrate the new model")
            }
            Self::Tuned(tuning) => write!(out, "inner cross-validation chose {tuning}"),
            Self::CalibratedOnTrainingRows { share } => write!(
                out,
                "about {:.0} % of these rows were trained on, which makes the promises too hopeful; \
                 calibrate on held-out rows",
                (100.0 * share).max(1.0)
            ),
        }
    }
}
