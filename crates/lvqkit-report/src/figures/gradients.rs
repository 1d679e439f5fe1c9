//! The figures of a comparison of gradient methods.

use lvqkit::StepError;
use lvqkit::internal::Timing;

use crate::Figure;
use crate::plot::{Scale, along, lines, numbers};

fn by_name(points: impl Iterator<Item = (&'static str, [f64; 2])>) -> Vec<(String, Vec<[f64; 2]>)> {
    let mut series: Vec<(String, Vec<[f64; 2]>)> = Vec::new();
    for (name, point) in points.filter(|(_, point)| point[1].is_finite()) {
        match series.iter_mut().find(|(known, _)| known == name) {
            Some((_, points)) => points.push(point),
            None => series.push((name.to_owned(), vec![point])),
        }
    }
    series
}

fn log_log(titles: [&str; 2], series: &[(String, Vec<[f64; 2]>)]) -> String {
    lines(Scale::log(titles[0], along(series, 0)), Scale::log(titles[1], along(series, 1)), series, |_| {})
}

/// The error of each finite-difference scheme against its step.
pub fn step_figure(sweep: &[StepError]) -> Figure {
    let series = by_name(sweep.iter().map(|trial| (trial.scheme.name(), [trial.step, trial.error])));
    let caption = "Round-off grows to the left, and truncation to the right.".to_owned();
    let svg = log_log(["step", "relative error"], &series);
    Figure {
        name: "error-against-step",
        title: "Error against step size".to_owned(),
        caption,
        svg,
        numbers: numbers(["scheme", "step", "error"], &series),
    }
}

/// Each method's time against the number of parameters.
pub fn time_figure(timings: &[Timing]) -> Figure {
    let series =
        by_name(timings.iter().map(|timing| (timing.method.name(), [timing.parameters as f64, timing.seconds])));
    let caption = "The time for one gradient on all rows.".to_owned();
    let svg = log_log(["parameters", "seconds"], &series);
    Figure {
        name: "time-against-parameters",
        title: "Time against parameter count".to_owned(),
        caption,
        svg,
        numbers: numbers(["method", "parameters", "seconds"], &series),
    }
}
