//! `lvq calibrate`.

use std::path::PathBuf;

use lvqkit::{Calibrate, Monitor, TrustScore};
use serde_json::json;

use crate::console::{self, Failure, Outcome};
use crate::flags::{Common, EnsembleFlags, ModelAndData, choices, positive_class};
use crate::output;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// Where to save the calibrated model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Reject rows until at most this share of the accepted ones is wrong
    #[arg(long, value_name = "E")]
    max_error: Option<f64>,
    /// What to reject by [default: probability]
    #[arg(long, value_parser = choices!(TrustScore))]
    score: Option<TrustScore>,
    /// Give each row a set of classes that holds its own with this chance
    #[arg(long, value_name = "Q")]
    coverage: Option<f64>,
    /// Make the coverage hold within each class
    #[arg(long)]
    per_class: bool,
    /// For two classes: move the border to reach this specificity
    #[arg(long, value_name = "S")]
    specificity: Option<f64>,
    /// The positive class [default: the second]
    #[arg(long, value_name = "CLASS", requires = "specificity", allow_hyphen_values = true)]
    positive: Option<String>,
    /// Flag rows that are farther from every prototype than all but this share of ordinary rows
    #[arg(long, value_name = "RATE")]
    outliers: Option<f64>,
    /// For the scores stability and agreement: the chance that a draw changes an entry [default: 0.1]
    #[arg(long, value_name = "P")]
    p: Option<f64>,
    #[command(flatten)]
    ensemble: EnsembleFlags,
    #[command(flatten)]
    input: ModelAndData,
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    output::reserve(Some(&args.output), &args.input.paths())?;
    let (model, table) = args.input.labelled(common)?;
    let mut wanted = Calibrate::default().per_class(args.per_class);
    wanted = args.max_error.into_iter().fold(wanted, Calibrate::max_error);
    wanted = args.score.into_iter().fold(wanted, Calibrate::score);
    wanted = args.coverage.into_iter().fold(wanted, Calibrate::coverage);
    wanted = args.outliers.into_iter().fold(wanted, Calibrate::outliers);
    if let Some(specificity) = args.specificity {
        let too_many =
            || Failure::Input(format!("--specificity needs two classes, but the model has {}", model.classes().len()));
        wanted = wanted.specificity(
            specificity,
            &model.classes()[positive_class(&model, args.positive.as_deref())?.ok_or_else(too_many)?],
        );
    }
    if args.p.is_some()
        || args.ensemble.is_given()
        || matches!(args.score, Some(TrustScore::Stability | TrustScore::Agreement))
    {
        wanted = wanted.disturb(args.ensemble.at(args.p.unwrap_or(0.1), common.seed)?);
    }

    let mut monitor = Monitor::default().on_notice(|notice| console::warning(&format!("{}: {notice}", table.source)));
    let calibrated = model.calibrate(&table.dataset()?, &wanted, &mut monitor).map_err(|error| table.locate(error))?;
    calibrated.save(&args.output)?;
    if model.calibration().is_some() {
        console::notice(
            "the model's earlier calibration is replaced; give all the promises in one call to keep them all",
        );
    }
    match calibrated.calibration() {
        Some(calibration) if !common.json => console::print(&calibration.to_string()),
        calibration => console::print_json(&json!(calibration)),
    }
}
