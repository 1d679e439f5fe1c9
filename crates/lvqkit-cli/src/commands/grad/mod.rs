//! `lvq grad`.

mod compare;
mod compute;
mod trace;

use lvqkit::internal::Meter;

use crate::console::Outcome;
use crate::flags::Common;

#[derive(clap::Subcommand)]
pub enum Command {
    /// One cost and gradient, in the numbers as the model file stores them
    Compute(compute::Args),
    /// Each method's error, time and memory
    Compare(compare::Args),
    /// Every step of a formula, or of one row's cost, with its derivatives
    Trace(trace::Args),
}

pub fn run(command: &Command, common: &Common, meter: Meter) -> Outcome {
    match command {
        Command::Compute(args) => compute::run(args, common),
        Command::Compare(args) => compare::run(args, common, meter),
        Command::Trace(args) => trace::run(args, common),
    }
}
