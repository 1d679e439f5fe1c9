//! Everything that a fit, a calibration or a prediction may have to tell the user. Each notice displays as its message.

use std::fmt;

use crate::cost::forecast::Forecast;
use crate::model::Tuning;
use crate::prepare::{Chain, FENCE_DISTANCE};
use crate::support::error::listing;

/// Something that the user should know, but that is no error.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the message of each variant says what it means")]
pub enum Notice {
    FeaturesMatchedByPosition { of_model: Vec<String>, of_rows: Vec<String> },
    EmptyRowsLeftOut { count: usize },
    FlatRowsLeftOut { count: usize },
    ConstantButForRounding { features: Vec<String> },
    LeftUntransformed { features: Vec<String>, chain: Chain },
    PanelNeedsAllFeatures { chain: Chain },
    CentresConfounded,
    LabelInDisguise { columns: Vec<String> },
    OutlyingCells { cells: Vec<Cell>, count: usize },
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
    StoppedAtDomainEdge { epoch: usize },
    AccuracyFellWithCost,
    LearnedForCostAlone { names: Vec<String> },
    ClassOrderAssumed { classes: Vec<String> },
    ConstraintInScaledUnits,
    ArrayTakenByPosition { name: String, names: Vec<String> },
    PrototypesFarOut,
    OfRival { name: String, notice: Box<Notice> },
    CalibrationNotInherited,
    SampleScored { scored: usize, rows: usize, of_rarest: usize },
    InnerFoldsThinned { rows: usize },
    Tuned(Tuning),
    TemperatureFromTrainingRows { cause: String },
    NoBetterThanLuck,
    CalibratedOnTrainingRows { share: f64 },
    GapsFilled { features: Vec<String> },
    GapsInRelevantFeatures { features: Vec<String>, rows: usize, first_row: usize },
    GapsUnderMatrix { features: Vec<String> },
    FarRows { cells: Vec<Cell>, count: usize },
    FlatRowsUnclassified { count: usize },
    BlankRows { count: usize, first_row: usize },
    Drifted { shifts: Vec<(String, f64)> },
}

/// A cell that a notice names.
#[derive(Clone, Debug)]
pub struct Cell {
    /// It counts from 0.
    pub(crate) row: usize,
    pub(crate) feature: String,
    /// It is in the table's units.
    pub(crate) value: f64,
}

impl Cell {
    /// A notice names no more cells than this.
    pub(crate) const MOST_NAMED: usize = 3;
}

/// The first few of `count` places.
fn places(cells: &[Cell], count: usize, row_name: &dyn Fn(usize) -> String) -> String {
    let place = |Cell { row, feature, value }: &Cell| {
        let is_plain = *value == 0.0 || (1e-4..1e9).contains(&value.abs());
        let value = if is_plain { value.to_string() } else { format!("{value:e}") };
        format!("{}, column {feature:?} is {value}", row_name(*row))
    };
    let mut named: Vec<String> = cells.iter().take(Cell::MOST_NAMED).map(place).collect();
    if count > named.len() {
        named.push(format!("and {} more", count - named.len()));
    }
    named.join("; ")
}

impl Notice {
    /// The message, for a caller that numbers the rows in its own way. `row_name` gets a row counted from 0.
    pub fn with_rows_named(&self, row_name: &dyn Fn(usize) -> String) -> String {
        fmt::from_fn(|out| self.write(out, row_name)).to_string()
    }

    /// Whether it says that results are likely to be wrong, and does not merely tell what was done.
    pub fn is_warning(&self) -> bool {
        if let Self::OfRival { notice, .. } = self {
            return notice.is_warning();
        }
        matches!(
            self,
            Self::CentresConfounded
                | Self::ArrayTakenByPosition { .. }
                | Self::PrototypesFarOut
                | Self::ClassOrderAssumed { .. }
                | Self::ConstraintInScaledUnits
                | Self::LabelInDisguise { .. }
                | Self::BlankRows { .. }
                | Self::Drifted { .. }
                | Self::GapsInRelevantFeatures { .. }
                | Self::GapsUnderMatrix { .. }
                | Self::FarRows { .. }
                | Self::FlatRowsUnclassified { .. }
        )
    }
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
        self.write(out, &|row| format!("row {}", row + 1))
    }
}

impl Notice {
    fn write(&self, out: &mut fmt::Formatter, row_name: &dyn Fn(usize) -> String) -> fmt::Result {
        match self {
            Self::FeaturesMatchedByPosition { of_model, of_rows } => write!(
                out,
                "the starting model's features are {}, but the rows have {}; they are matched by position",
                listing(of_model),
                listing(of_rows)
            ),
            Self::EmptyRowsLeftOut { count } => write!(out, "rows with every feature missing are left out: {count}"),
            Self::FlatRowsLeftOut { count } => {
                write!(out, "blank or flat rows give the transform nothing to work on, and are left out: {count}")
            }
            Self::ConstantButForRounding { features } => {
                write!(out, "the values of {} differ only by rounding, and count as constant", listing(features))
            }
            Self::LeftUntransformed { features, chain } => write!(
                out,
                "`transform` {chain} leaves out {}; `transform_columns` says which features it acts on",
                listing(features)
            ),
            Self::PanelNeedsAllFeatures { chain } => write!(
                out,
                "`transform` {chain} reads the whole row, so a model of a few selected features still needs all of them measured"
            ),
            Self::InnerFoldsThinned { rows } => write!(
 out,
 "the inner folds that choose the settings and the temperature use only about {rows} rows; more `memory` allows more"
 ),
 Self::SampleScored { scored, rows, of_rarest } => write!(
                out,
                "the folds train on all their rows, but only {scored} of the {rows} are scored, the same share of each class, \
                 which leaves {of_rarest} of the rarest class; more `memory` allows more"
            ),
            Self::CentresConfounded => out.write_str(
                "some centres share no class with the others, so `adjust` cannot tell their effect from that of \
                 their classes, and leaves it in",
            ),
            Self::LabelInDisguise { columns } => write!(
                out,
                "the class can be read off {}, which looks like a copy of the label or what it was made from; \
                 if it would not be known for a new row, leave it out with `ignore`",
                listing(columns)
            ),
            Self::BlankRows { count, first_row } => write!(
                out,
                "some rows are far flatter or have far more zeros than any training row, like a blank or a failed \
                 measurement, so their classes mean nothing ({}; {count} such in all)",
                row_name(*first_row)
            ),
            Self::Drifted { shifts } => {
                let named =
                    shifts.iter().take(Cell::MOST_NAMED).map(|(name, shift)| format!("{name:?} by {shift:+.1}"));
                let more = shifts.len().saturating_sub(Cell::MOST_NAMED);
                let named: Vec<String> = named.chain((more > 0).then(|| format!("and {more} more"))).collect();
                write!(
                    out,
                    "these rows as a whole have drifted from the training rows, in standard deviations: {}; the model may \
                     be less accurate on them than it was; check their units, instrument and population",
                    named.join(", ")
                )
            }
            Self::OutlyingCells { cells, count } => write!(
                out,
                "some cells lie far from all others of their column, and can spoil the fit ({}); correct such a cell, \
                 or list it in `missing` if it stands for a gap; if it is true, `transform` asinh draws it in",
                places(cells, *count, row_name)
            ),
            Self::StoppedAtDomainEdge { epoch } => write!(
                out,
                "training stopped after epoch {epoch} at the edge of the formula's domain, and has not converged: \
                 the next step gives no number; keep w and each `param` in the domain with `constrain`, such as 'w>0', \
                 or keep the formula defined for all of them, such as by abs(w) under a power or a root"
            ),
            Self::LearnedForCostAlone { names } => write!(
                out,
                "only the cost reads {}, so a row still gets the class of its nearest prototype; \
                 what should count in predictions belongs in `distance`",
                listing(names)
            ),
            Self::ClassOrderAssumed { classes } => write!(
                out,
                "the cost takes the classes to be in the order {}; if they are not, give each its place, \
                 as in `const` place=low:0,medium:1,high:2",
                listing(classes)
            ),
            Self::ArrayTakenByPosition { name, names } => write!(
                out,
                "the array of {name} names {}, which are neither the classes nor the features, so it is taken in its own order",
                listing(names)
            ),
            Self::PrototypesFarOut => out.write_str(
                "the prototypes have moved far outside the rows, so the cost may have no minimum; \
                 `constrain` w=range or a `penalty` on w holds them",
            ),
            Self::OfRival { name, notice } => {
                write!(out, "under `against` {name:?}, ").and_then(|()| notice.write(out, row_name))
            }
            Self::ConstraintInScaledUnits => write!(
                out,
                "`constrain` holds w in scaled units, in which many rows lie outside it; \
                 give `scale` none for the table's own units"
            ),
            Self::GapsFilled { features } => {
                write!(out, "the gaps in {} are filled with values learned from the training rows", listing(features))
            }
            Self::GapsInRelevantFeatures { features, rows, first_row } => write!(
                out,
                "some rows lack features that the model leans on ({} in {}; {rows} such in all); a filled value counts \
                 as a measured one, so they can get a wrong class with high confidence; score them with a model that \
                 was trained without those features",
                listing(features),
                row_name(*first_row)
            ),
            Self::GapsUnderMatrix { features } => write!(
                out,
                "the model has no values to fill the gaps in {} with, and under its matrix such rows can get a wrong \
                 class with high confidence; train again from the start, with `impute` median",
                listing(features)
            ),
            Self::FarRows { cells, count } => write!(
                out,
                "some rows lie far outside the training rows, so their classes and probabilities cannot be trusted ({})",
                places(cells, *count, row_name)
            ),
            Self::FlatRowsUnclassified { count } => {
                write!(out, "blank or flat rows give the transform nothing to work on, and get no class: {count}")
            }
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
                out.write_str("the accuracy fell as the cost did; `activation` or `cost` must rise with mu, and `penalty` must not outweigh it")
            }
            Self::CalibrationNotInherited => {
                out.write_str("the starting model's calibration does not carry over; calibrate the new model")
            }
            Self::Tuned(tuning) => write!(out, "inner cross-validation chose {tuning}"),
            Self::TemperatureFromTrainingRows { cause } => write!(
                out,
                "the temperature comes from the training rows, so the probabilities may be too sure, because {cause}"
            ),
            Self::NoBetterThanLuck => out.write_str(
                "on unseen rows the model does no better than luck could explain, so its probabilities are made even; \
                 it takes more rows, or features that say more",
            ),
            Self::CalibratedOnTrainingRows { share } => write!(
                out,
                "about {:.0} % of these rows were trained on, which makes the promises too hopeful; \
                 calibrate on held-out rows",
                (100.0 * share).max(1.0)
            ),
        }
    }
}
