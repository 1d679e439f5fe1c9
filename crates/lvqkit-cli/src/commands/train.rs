//! `lvq train`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use lvqkit::internal::duration;
use lvqkit::{Lvq, Model, Monitor, Stop, Validate, Validation};
use lvqkit_io::{ReadOptions, Reader, Source, Table};
use lvqkit_report::Subject;
use lvqkit_report::scores::Focus;
use serde_json::json;
use signal_hook::consts::SIGINT;

use super::report::{ReportFlags, focused};
use super::show;
use crate::console::{self, Failure, Outcome, number, percent, row};
use crate::flags::{Common, TableFlags, positive_class};
use crate::memory::MemoryFlags;
use crate::output;
use crate::promises::PromiseFlags;
use crate::training_flags::TrainingFlags;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The table: a file, - for standard input, or builtin:iris, builtin:wine or builtin:wdbc
    data: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL", value_parser = output::path())]
    output: Option<PathBuf>,
    /// A labelled table to score the model on
    #[arg(long, value_name = "DATA")]
    test: Option<PathBuf>,
    #[command(flatten)]
    memory: MemoryFlags,
    #[command(flatten)]
    training: TrainingFlags,
    #[command(flatten)]
    promises: PromiseFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    table: TableFlags,
}

/// The first Ctrl-C ends the fit with its best model; a second, or one after the fit, ends the program.
fn fit(settings: &Lvq, table: &Table, keeps_replay: bool) -> Outcome<Model> {
    let stop = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, stop.clone())
        .and_then(|_| signal_hook::flag::register(SIGINT, stop.clone()))?;
    let style = ProgressStyle::with_template("{bar:30} epoch {pos}/{len}  {msg}  {eta} left")
        .unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style);
    let mut monitor = Monitor::default()
        .keep_replay(keeps_replay)
        .stop_on(&stop)
        .on_typed_notice(|notice| bar.suspend(|| console::notice_of_fit(table, notice)))
        .on_progress(|progress| {
            if !bar.is_hidden() {
                bar.set_length(progress.epochs as u64);
                bar.set_position(progress.epoch as u64);
                bar.set_message(format!("cost {}  accuracy {}", number(progress.cost), percent(progress.accuracy)));
            }
        });
    let fitted =
        table.dataset().and_then(|data| settings.fit_with(&data, &mut monitor).map_err(|error| table.locate(error)));
    bar.finish_and_clear();
    stop.store(true, Ordering::Relaxed);
    Ok(fitted?)
}

/// A starting model finds its features by name, if the table has them all and no others than it left out by selection.
pub fn read(source: &Source, options: &ReadOptions, start: Option<&Model>) -> Outcome<Table> {
    let mut options = options.clone();
    if let Some(start) = start {
        if !(start.columns().categories.is_empty() && start.columns().merged.is_empty()) {
            return Ok(Reader::open(source, start, &options)?.labelled().inspect(console::notices_of)?);
        }
        options = options.or_as_trained(start.columns());
    }
    let (mut table, _) = lvqkit_io::read(source, &options)?;
    let has_selected = start.and_then(Model::training).is_some_and(|training| !training.selected.is_empty());
    let places = |start: &Model| {
        start
            .features()
            .iter()
            .map(|name| table.features.iter().position(|feature| feature == name))
            .collect::<Option<Vec<_>>>()
    };
    if let Some(order) = start
        .and_then(places)
        .filter(|order| if order.len() == table.features.len() { !order.is_sorted() } else { has_selected })
    {
        table.keep_features(&order)?;
    }
    console::notices_of(&table);
    Ok(table)
}

/// The test rows, and the accuracy on them.
fn score_test(model: &Model, source: &Source, options: &ReadOptions) -> Outcome<(Table, f64)> {
    // The test file needs no weights, groups or centres, but by position the same columns are set aside.
    let mut options = options.clone();
    let companions = [options.weight.take(), options.group.take(), options.adjust.take()];
    options.ignore.extend(companions.into_iter().flatten().chain(std::mem::take(&mut options.id)));
    (options.numeric, options.categorical, options.memory) = Default::default();
    if model.columns().unnamed.is_none() {
        options.ignore.clear();
        options.features.clear();
        options.label = None;
    }
    let table = Reader::open(source, model, &options)?.labelled().inspect(console::notices_of)?;
    let evaluation = model.evaluate(&table.dataset()?).map_err(|error| table.locate(error))?;
    if model.share_trained_on(table.rows.view()) > 0.5 {
        let source = &table.source;
        console::warning(&format!(
            "{source}: most of these rows are training rows too, so their accuracy flatters the model"
        ));
    }
    console::review(model, &table, 0..table.rows.nrows());
    super::evaluate::notices(model, &evaluation, &table);
    Ok((table, evaluation.accuracy))
}

/// The training rows flatter a model, so its report needs folds. A table may be too small for them.
fn validate_for_report(settings: &Lvq, table: &Table) -> Outcome<Option<Validation>> {
    let validation =
        settings.validate(&table.dataset()?, Validate::default(), &mut Monitor::default().keep_replay(true));
    let tell =
        |error: &lvqkit::Error| console::notice(&format!("the report has no cross-validation: {}", error.message()));
    Ok(validation.inspect_err(tell).ok())
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    let files = args.training.input_files();
    let inputs: Vec<_> = [&args.data].into_iter().chain(&args.test).chain(&files).map(PathBuf::as_path).collect();
    output::reserve_all(&[&args.output, &args.report.report], args.report.figures.as_deref(), &inputs)?;
    args.promises.check_positive(args.report.is_wanted())?;
    args.promises.is_given().then(|| args.promises.wanted(None, common.seed)).transpose()?;
    if let Some(test) = args
        .test
        .as_ref()
        .filter(|test| !test.exists() && !test.to_string_lossy().starts_with("builtin:") && *test != "-")
    {
        return Err(Failure::Input(format!("--test {}: there is no such file", test.display())));
    }
    let (test, mut options) =
        (args.test.as_ref().map(Source::new).transpose()?, args.training.read_options(&args.table, common));
    let (settings, start) = args.training.settings(common)?;
    settings.check()?;
    let whole_table_for = args.report.is_wanted().then_some("a report");
    args.memory.limit(&mut options, whole_table_for);
    let table = read(&Source::new(&args.data)?, &options, start.as_ref())?;
    args.memory.check(&table, whole_table_for)?;
    if args.report.is_wanted() && args.promises.positive.is_some() {
        positive_class(table.dataset()?.classes(), args.promises.positive.as_deref())?;
    }

    let began = Instant::now();
    let mut model = fit(&settings, &table, args.report.is_wanted())?;
    let seconds = began.elapsed().as_secs_f64();
    let interrupted = model.training().filter(|training| training.stop == Stop::Interrupted);
    if interrupted.is_some_and(|training| training.kept_epoch == 0 || args.promises.is_given()) {
        let state = if args.promises.is_given() { "calibrated" } else { "trained" };
        return Err(Failure::Other(format!("stopped on request before the model was {state}, so none is saved")));
    }
    if args.promises.is_given() {
        let wanted = args.promises.wanted(Some(&model), common.seed)?;
        model = settings
            .calibrate_out_of_fold(&model, &table.dataset()?, &wanted, &mut console::monitor())
            .map_err(|error| table.locate(error))?;
        console::notice(
            "the calibration uses out-of-fold scores, so its promises are approximate; held-out rows and lvq calibrate make them firmer",
        );
    }
    // Saved first, so that a bad test file does not cost the fit.
    args.output.iter().try_for_each(|path| model.save(path))?;
    let Some(training) = model.training() else { return Ok(()) };
    if training.stop == Stop::Interrupted {
        console::notice(&format!(
            "interrupted after {} epochs; the model is the best so far, from epoch {}",
            training.epochs, training.kept_epoch
        ));
    }
    let (test_table, test_accuracy) = test.map(|source| score_test(&model, &source, &options)).transpose()?.unzip();
    if args.report.is_wanted() {
        // Folds that start from a model may have been seen by it, and whoever interrupts a fit wants no more of them.
        let can_validate = test_table.is_none() && start.is_none() && training.stop != Stop::Interrupted;
        let validation = can_validate.then(|| validate_for_report(&settings, &table)).transpose()?.flatten();
        let rows = test_table.unwrap_or_else(|| table.narrowed(&model));
        let subject =
            validation.iter().fold(Subject::new(&model, &rows), |subject, folds| subject.validated(folds, &table));
        let named =
            model.calibration().and_then(|calibration| calibration.positive()).or(args.promises.positive.as_deref());
        // The folds also score a class that the model lacks for want of any weight.
        let classes = validation.as_ref().map_or(model.classes(), |validation| &validation.pooled.classes);
        let focus = Focus { positive: positive_class(classes, named)?, specificity: args.promises.specificity };
        args.report.write(focused(subject, classes, focus), &rows, common)?;
    }

    if common.json {
        return console::print_json(&json!({
            "model": model.kind(),
            "rows": training.rows,
            "features": model.features().len(),
            "classes": model.classes(),
            "cost": training.cost,
            "accuracy": training.accuracy,
            "validation_accuracy": training.validation_accuracy,
            "test_accuracy": test_accuracy,
            "epochs": training.epochs,
            "kept_epoch": training.kept_epoch,
            "stop": training.stop,
            "seconds": seconds,
            "tuned": model.tuning().map(lvqkit_report::results::tuning),
            "temperature": model.temperature(),
            "selected": (!training.selected.is_empty()).then_some(&training.selected),
            "calibration": model.calibration(),
            "history": training.history,
        }));
    }
    let ending = match training.stop {
        Stop::Converged => ", converged".to_owned(),
        Stop::DomainEdge => ", stopped at the edge of the formula's domain".to_owned(),
        _ if training.kept_epoch < training.epochs => format!(", keeping epoch {}", training.kept_epoch),
        _ => String::new(),
    };
    let [chosen, temperature] = show::choices(&model);
    let lines = [
        Some(row!["model", show::summary(&model)]),
        chosen,
        temperature,
        Some(row!["epochs", format!("{} in {}{ending}", training.epochs, duration(seconds))]),
        Some(row!["cost", format!("{}  {}", number(training.cost), console::sparkline(&training.history.cost))]),
        Some(row!["accuracy", format!("{} on the {} training rows", percent(training.accuracy), training.rows)]),
        training.validation_accuracy.map(|accuracy| row!["", format!("{} on the held-out rows", percent(accuracy))]),
        test_accuracy.map(|accuracy| row!["", format!("{} on the test rows", percent(accuracy))]),
        Some(row![
            "saved",
            args.output.as_ref().map_or("no; -o MODEL.json saves it".to_owned(), |path| path.display().to_string())
        ]),
    ];
    let calibration = model.calibration().map_or(String::new(), ToString::to_string);
    console::print(
        &[console::table(2, lines.into_iter().flatten()), show::relevance_bars(&model, 8), calibration].join("\n"),
    )
}
