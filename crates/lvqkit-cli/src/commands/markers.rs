//! `lvq markers`.

use lvqkit::{Marker, Markers};
use lvqkit_report::results;

use super::validate::{self, Study};
use crate::console::{self, Failure, Outcome, percent, row};
use crate::flags::Common;

const MOST_SHOWN: usize = 15;
const MOST_DIRECTIONS: usize = 6;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// List every feature, not just those above the null level and the next few
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    validation: validate::Args,
}

fn marker_table(found: &Markers, all: bool) -> String {
    let (classes, above) =
        (&found.validation.pooled.classes, found.markers.iter().filter(|marker| marker.above_null).count());
    let shown = if all { found.markers.len() } else { above.max(MOST_SHOWN).min(found.markers.len()) };
    let directions = if classes.len() <= MOST_DIRECTIONS { classes.len() } else { 0 };
    let line = |marker: &Marker| {
        let cells = row![
            marker.feature,
            if marker.above_null { "yes" } else { "" },
            format!("{:.4}", marker.strength),
            format!("{:.3} ± {:.3}", marker.relevance, marker.sd),
            format!("{:.2}", marker.pattern),
            format!("{:.3}", marker.iterated_relevance),
            marker.selected.map_or("-".to_owned(), |share| format!("{:.0} %", 100.0 * share))
        ];
        [cells, row![; marker.direction[..directions].iter().map(|shift| format!("{shift:+.2}"))]].concat()
    };
    let kept = found.panel_size.map_or("selected".to_owned(), |size| format!("in panel of {size}"));
    let heading =
        row!["feature", "above null", "strength", "relevance", "pattern", "iterated", kept; &classes[..directions]];
    let verdict = match found.validation.beats_chance() {
        true => {
            format!("{above} of {} features are above the null level of {:.4}", found.markers.len(), found.null_level)
        }
        false => "The model does no better than with shuffled labels, so no feature is a marker".to_owned(),
    };
    let rest =
        (shown < found.markers.len()).then(|| format!("{} more; --all lists them\n", found.markers.len() - shown));
    format!(
        "{verdict}.\n{}{}Strength is relevance times the share of the feature's variance between the classes.\n{}",
        console::table(2, [heading].into_iter().chain(found.markers[..shown].iter().map(line))),
        rest.unwrap_or_default(),
        if directions > 0 {
            "Under a class stands its mean less that of the other rows, in standard deviations.\n"
        } else {
            ""
        }
    )
}

fn text(found: &Markers, all: bool) -> String {
    let panel = |panel: &lvqkit::Panel| {
        row![
            panel.size,
            percent(panel.accuracy.mean),
            format!("{} to {}", percent(panel.accuracy.low), percent(panel.accuracy.high))
        ]
    };
    let round = |round: &lvqkit::Round| {
        row![round.removed, percent(round.balanced_accuracy), if round.beats_chance { "yes" } else { "no" }]
    };
    let panels = [row!["panel size", "accuracy", "95 % interval"]].into_iter().chain(found.panels.iter().map(panel));
    let rounds = [row!["directions taken out", "balanced accuracy", "beats chance"]]
        .into_iter()
        .chain(found.rounds.iter().map(round));
    [marker_table(found, all), console::table(1, panels), console::table(1, rounds)].join("\n")
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    if args.validation.permutations == Some(0) {
        return Err(Failure::Input(
            "--permutations must be 19 or more, since markers are judged against shuffled labels".to_owned(),
        ));
    }
    let study = Study::open(&args.validation, common, Some("lvq markers"))?;
    let found = study.run(|settings, data, how, monitor| settings.markers(data, how, monitor))?;
    study.write_files(&found.validation, Some(&found))?;
    if common.json {
        return console::print_json(&results::with_markers(study.keys(&found.validation), &found));
    }
    console::print(&format!("{}\n{}", study.score_tables(&found.validation), text(&found, args.all)))
}
