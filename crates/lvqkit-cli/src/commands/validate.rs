//! `lvq validate`, and what `lvq markers` shares with it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use lvqkit::internal::WholeFile;
use lvqkit::{Compared, Dataset, Fold, Lvq, Markers, Monitor, Spread, Validate, Validation};
use lvqkit_io::{CsvWriter, Source, Table};
use lvqkit_report::scores::{self, Focus, rival_title};
use lvqkit_report::{Subject, results};
use serde_json::{Value, json};

use super::evaluate::{ScoreFlags, confusion_table, score_text, score_title};
use super::predict::write_csv_row;
use super::report::{ReportFlags, focused};
use crate::console::{self, Outcome, percent, row};
use crate::flags::{Common, TableFlags};
use crate::memory::MemoryFlags;
use crate::output;
use crate::training_flags::TrainingFlags;

#[derive(clap::Args)]
#[group(skip)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The table: a file, - for standard input, or builtin:iris, builtin:wine or builtin:wdbc
    data: PathBuf,
    /// The number of stratified folds [default: 5]
    #[arg(long, value_name = "K", group = "scheme")]
    folds: Option<usize>,
    /// Hold out this share of each class, in place of folds
    #[arg(long, value_name = "SHARE", group = "scheme")]
    holdout: Option<f64>,
    /// Hold out each row, or each group, in turn
    #[arg(long, group = "scheme")]
    leave_one_out: bool,
    /// Do it this often, with new splits
    #[arg(long, value_name = "R", default_value_t = 1)]
    repeats: usize,
    /// Do it all again this often with shuffled labels, for a p-value [default: 0, but 39 for markers]
    #[arg(long, value_name = "N")]
    pub permutations: Option<usize>,
    /// Also score the majority class, nearest centroid, shrinkage LDA and ridge logistic regression on the same folds
    #[arg(long)]
    compare: bool,
    /// Also score these other flags of a model on the same folds; they stand alone, and may be repeated
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    against: Vec<String>,
    /// Write the out-of-fold predictions to this CSV file
    #[arg(long, value_name = "FILE", value_parser = output::path())]
    predictions: Option<PathBuf>,
    /// Write text that begins with = + - or @ as it is, without an apostrophe
    #[arg(long, requires = "predictions")]
    verbatim: bool,
    #[command(flatten)]
    memory: MemoryFlags,
    #[command(flatten)]
    scores: ScoreFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    training: TrainingFlags,
    #[command(flatten)]
    table: TableFlags,
}

fn warn_of_leaks<'a>(table: &Table, mut trainings: impl Iterator<Item = &'a TrainingFlags>) {
    let repeats = |ids: &lvqkit_io::Texts| {
        let mut seen = HashSet::new();
        ids.iter().any(|id| !id.is_empty() && !seen.insert(id))
    };
    for (name, _) in table.ids.iter().filter(|(_, ids)| table.groups.is_none() && repeats(ids)) {
        console::warning(&format!(
            "{name:?} repeats, so one subject's rows may leak between folds and flatter the result; --group {name:?} keeps them together"
        ));
    }
    if trainings.any(|training| training.start_file().is_some()) {
        console::warning(
            "every fold starts from the model of --init; if that has seen these rows, the result flatters",
        );
    }
}

fn write_predictions(path: &Path, verbatim: bool, table: &Table, validation: &Validation) -> Outcome {
    let (classes, mut file) = (&validation.pooled.classes, WholeFile::create(path)?);
    let mut csv = CsvWriter::new(&mut file).verbatim(verbatim);
    let mut headers = row!["row", "repeat", "fold", "label", "prediction", "confidence"; classes.iter().map(|class| format!("p_{class}"))];
    headers.splice(
        1..1,
        output::id_headers(&table.ids.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>(), &headers),
    );
    write_csv_row(&mut csv, &headers.into_iter().map(Value::from).collect::<Vec<_>>())?;
    let mut places: Vec<(&Fold, usize)> =
        validation.folds.iter().flat_map(|fold| (0..fold.rows.len()).map(move |at| (fold, at))).collect();
    places.sort_by_key(|&(fold, at)| (fold.repeat, fold.rows[at]));
    for (Fold { repeat, fold, rows, assessment, .. }, at) in places {
        let (row, class) = (rows[at], assessment.classes[at]);
        let mut cells = vec![json!(table.position(row) + 1)];
        cells.extend(table.ids.iter().map(|(_, ids)| json!(ids.get(row))));
        cells.extend([
            json!(repeat + 1),
            json!(fold + 1),
            json!(table.labels.get(row)),
            json!(class.map(|class| &classes[class])),
        ]);
        cells.extend(
            [&assessment.confidences[at]]
                .into_iter()
                .chain(assessment.probabilities.row(at))
                .map(|value| json!(class.map(|_| value))),
        );
        write_csv_row(&mut csv, &cells)?;
    }
    csv.finish()?;
    Ok(file.finish(&[])?)
}

fn comparison_table(compared: &[Compared]) -> String {
    let points = |share: f64| format!("{:+.1}", 100.0 * share);
    let line = |Compared { name, accuracy, auc, difference, .. }: &Compared| {
        let (auc, interval) =
            (auc.map_or("-".to_owned(), |auc| score_text("auc", auc)), [difference.low, difference.high].map(points));
        row![rival_title(name), percent(*accuracy), auc, points(difference.mean), interval.join(" to ")]
    };
    let heading = row!["on the same folds", "accuracy", "auc", "our lead in points", "95 % interval"];
    console::table(1, [heading].into_iter().chain(compared.iter().map(line)))
}

/// What the folds have learned and chosen.
fn learned_tables(table: &Table, validation: &Validation) -> String {
    let mut parts = Vec::new();
    let (mut order, shares): (Vec<usize>, _) =
        ((0..validation.relevances.len()).collect(), results::selected_shares(&table.features, validation));
    order.sort_by(|&a, &b| validation.relevances[b].0.total_cmp(&validation.relevances[a].0));
    let bar = |&feature: &usize| {
        let (mean, sd) = validation.relevances[feature];
        row![table.features[feature], format!("{mean:.3} ± {sd:.3}  {}", console::bar(mean / validation.relevances[order[0]].0)); shares.iter().map(|shares| percent(shares[feature]))]
    };
    let heading = row!["feature", "relevance"; shares.iter().map(|_| "kept in folds")];
    parts.extend(
        (!order.is_empty()).then(|| console::table(2, [heading].into_iter().chain(order.iter().take(15).map(bar)))),
    );
    let mut choices: Vec<String> = validation.folds.iter().filter_map(|fold| Some(fold.tuning?.to_string())).collect();
    choices.sort();
    let counted = choices.chunk_by(|a, b| a == b).map(|same| row![same[0], same.len()]);
    parts.extend(
        (!choices.is_empty()).then(|| console::table(1, [row!["tuning chose", "folds"]].into_iter().chain(counted))),
    );
    parts.join("\n")
}

/// A table with the settings to validate on it.
pub struct Study<'a> {
    args: &'a Args,
    common: &'a Common,
    settings: Lvq,
    rivals: Vec<(String, Lvq)>,
    table: Table,
    focus: Focus,
}

impl<'a> Study<'a> {
    /// `whole_table_for` names the caller's work, if that needs all the rows in memory.
    pub fn open(args: &'a Args, common: &'a Common, whole_table_for: Option<&str>) -> Outcome<Self> {
        let rival_flags =
            args.against.iter().map(|text| TrainingFlags::parse_text(text)).collect::<Outcome<Vec<_>>>()?;
        let files: Vec<PathBuf> =
            [&args.training].into_iter().chain(&rival_flags).flat_map(TrainingFlags::input_files).collect();
        let inputs: Vec<&Path> = [&args.data].into_iter().chain(&files).map(PathBuf::as_path).collect();
        output::reserve_all(&[&args.predictions, &args.report.report], args.report.figures.as_deref(), &inputs)?;
        let (settings, start) = args.training.settings(common)?;
        settings.check()?;
        let rival = |(text, flags): (&String, &TrainingFlags)| {
            let name = if text.trim().is_empty() { "default" } else { text };
            Ok((name.to_owned(), flags.settings(common)?.0))
        };
        let rivals = args.against.iter().zip(&rival_flags).map(rival).collect::<Outcome<_>>()?;
        let whole_table_for =
            whole_table_for.or(args.report.is_wanted().then_some("a report")).or(args.compare.then_some("`compare`"));
        let mut options = args.training.read_options(&args.table, common);
        args.memory.limit(&mut options, whole_table_for);
        let table = super::train::read(&Source::new(&args.data)?, &options, start.as_ref())?;
        args.memory.check(&table, whole_table_for)?;
        let focus = args.scores.focus(table.dataset()?.classes(), None)?;
        warn_of_leaks(&table, [&args.training].into_iter().chain(&rival_flags));
        Ok(Self { args, common, settings, rivals, table, focus })
    }

    /// Does the work under a progress bar.
    pub fn run<R>(&self, work: impl FnOnce(&Lvq, &Dataset, Validate, &mut Monitor) -> lvqkit::Result<R>) -> Outcome<R> {
        let Self { args, settings, table, .. } = self;
        let scheme = args.holdout.map(Validate::hold_out).or(args.folds.map(Validate::folds)).unwrap_or_default();
        let how = if args.leave_one_out { Validate::leave_one_out() } else { scheme };
        let how = how.repeats(args.repeats).permutations(args.permutations.unwrap_or(0)).compare(args.compare);
        let how = how.score_every_row(args.predictions.is_some());
        let how = self.rivals.iter().fold(how, |how, (name, rival)| how.against(name, rival.clone()));
        let bar = ProgressBar::no_length().with_style(
            ProgressStyle::with_template("{bar:30} fit {pos}/{len}  {eta} left")
                .unwrap_or(ProgressStyle::default_bar()),
        );
        let mut monitor = Monitor::default()
            .keep_replay(args.report.is_wanted())
            .on_typed_notice(|notice| console::notice_of_fit(table, notice))
            .on_fold(|done, all| {
                bar.set_length(all as u64);
                bar.set_position(done as u64);
            });
        let outcome = work(settings, &table.dataset()?, how, &mut monitor);
        bar.finish_and_clear();
        Ok(outcome.map_err(|error| table.locate(error))?)
    }

    /// Writes the predictions and the report, if they are wanted.
    pub fn write_files(&self, validation: &Validation, markers: Option<&Markers>) -> Outcome {
        let Self { args, table, .. } = self;
        args.predictions.iter().try_for_each(|path| write_predictions(path, args.verbatim, table, validation))?;
        if !args.report.is_wanted() {
            return Ok(());
        }
        let fitted = self.settings.fit_with(&table.dataset()?, &mut Monitor::default().keep_replay(true));
        let model = fitted.map_err(|error| table.locate(error))?;
        let rows = table.narrowed(&model);
        let subject = Subject::new(&model, &rows).validated(validation, table);
        let subject = markers.map_or(subject, |markers| subject.markers(markers, table));
        args.report.write(focused(subject, &validation.pooled.classes, self.focus), table, self.common)
    }

    pub fn keys(&self, validation: &Validation) -> Value {
        let mut keys = results::validation(&self.table.features, validation, self.focus);
        keys["rows"] = self.table.row_count().into();
        keys
    }

    pub fn score_tables(&self, validation: &Validation) -> String {
        let line = |(name, spread): (&str, Option<Spread>)| {
            let (title, format) =
                (score_title(name, &validation.pooled.classes, self.focus), |value: f64| score_text(name, value));
            spread.map(|Spread { mean, sd, low, high, .. }| {
                row![title, format(mean), format(sd), format!("{} to {}", format(low), format(high))]
            })
        };
        let scores = scores::of_folds(validation, self.focus).into_iter().filter_map(line);
        let mut parts =
            vec![console::table(1, [row![validation.how, "mean", "sd", "95 % interval"]].into_iter().chain(scores))];
        parts.extend(validation.p_value.map(|p| format!("Against shuffled labels, p = {}\n", console::number(p))));
        parts.push(confusion_table(&validation.pooled, &validation.confusion_per_repeat()));
        parts.extend((!validation.compared.is_empty()).then(|| comparison_table(&validation.compared)));
        parts.join("\n")
    }
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    let study = Study::open(args, common, None)?;
    let validation = study.run(|settings, data, how, monitor| settings.validate(data, how, monitor))?;
    study.write_files(&validation, None)?;
    if common.json {
        return console::print_json(&study.keys(&validation));
    }
    let caveat = if validation.beats_chance() {
        ""
    } else {
        "The model does no better than chance could explain, so what follows may be noise.\n"
    };
    console::print(&format!(
        "{}\n{caveat}{}",
        study.score_tables(&validation),
        learned_tables(&study.table, &validation)
    ))
}
