//! The `lvq` command. It parses, calls and prints; the mathematics is all in the library.
//!
//! It is a library so that the Python package can offer it too. Its items are not a stable interface.

mod commands;
mod console;
mod flags;
mod memory;
mod output;
mod promises;
mod training_flags;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};
use lvqkit::internal::Meter;

use commands::{
    calibrate, data, evaluate, explain, export, grad, markers, predict, report, show, stability, train, validate,
    variants,
};
use console::Failure;

/// Learning Vector Quantization: classifiers made of a few prototypes and a learned metric.
#[derive(Parser)]
#[command(
    name = "lvq",
    version,
    max_term_width = 110,
    after_help = "Try: lvq train builtin:wine -o wine.json, then: lvq show wine.json"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: flags::Common,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a model to a table
    Train(Box<train::Args>),
    /// Classify the rows of a table, as CSV
    Predict(predict::Args),
    /// Score a model on labelled rows
    Evaluate(evaluate::Args),
    /// Cross-validate the settings of a fit
    Validate(Box<validate::Args>),
    /// Say which features matter, and how sure that is
    Markers(Box<markers::Args>),
    /// Write one HTML page about a model and a table
    Report(report::Args),
    /// Show what a model has learned
    Show(show::Args),
    /// Show how a table is read
    Data(data::Args),
    /// Let disturbed copies of a model vote on each row
    Stability(stability::Args),
    /// Learn from held-out rows when to abstain
    Calibrate(calibrate::Args),
    /// Say why one row got its class
    Explain(explain::Args),
    /// Write a model as an ONNX graph, a C file or a calculator page
    Export(export::Args),
    /// List the published variants, each with its formulas and its source
    Variants,
    /// Compute, compare and trace gradients
    #[command(subcommand)]
    Grad(grad::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn run(Cli { command, common }: Cli, meter: Meter) -> Result<(), Failure> {
    match command {
        Command::Train(args) => train::run(&args, &common),
        Command::Predict(args) => predict::run(&args, &common),
        Command::Evaluate(args) => evaluate::run(&args, &common),
        Command::Validate(args) => validate::run(&args, &common),
        Command::Markers(args) => markers::run(&args, &common),
        Command::Report(args) => report::run(&args, &common),
        Command::Show(args) => show::run(&args, &common),
        Command::Data(args) => data::run(&args, &common),
        Command::Stability(args) => stability::run(&args, &common),
        Command::Calibrate(args) => calibrate::run(&args, &common),
        Command::Explain(args) => explain::run(&args, &common),
        Command::Export(args) => export::run(&args, &common),
        Command::Variants => variants::run(&common),
        Command::Grad(command) => grad::run(&command, &common, meter),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lvq", &mut script);
            console::print(&String::from_utf8_lossy(&script))
        }
    }
}

/// Runs the command with these arguments, of which the first is its name, and returns its exit code.
/// `meter` counts the memory for `lvq grad compare`. It comes from the program, since only that may choose the allocator.
pub fn main(arguments: Vec<OsString>, meter: Meter) -> u8 {
    // The readers turn other libraries' panics on damaged files into errors, so a panic is reported only if it gets this far.
    static PANIC: std::sync::Mutex<String> = std::sync::Mutex::new(String::new());
    std::panic::set_hook(Box::new(|panic| PANIC.lock().into_iter().for_each(|mut last| *last = panic.to_string())));
    let bug = |_| {
        Failure::Other(format!(
            "lvq has a bug, please report it: {}",
            PANIC.lock().map(|last| last.clone()).unwrap_or_default()
        ))
    };
    let mut cli = Cli::parse_from(&arguments);
    cli.common.arguments = arguments;
    std::panic::catch_unwind(|| run(cli, meter)).map_err(bug).flatten().map_or_else(Failure::report, |()| 0)
}
