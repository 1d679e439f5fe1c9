//! The HTML page. Every text passes through `escape`.

use crate::evidence::Evidence;
use crate::figures::Frame;
use crate::svg::escape;
use crate::{Figure, prose};

const REPLAY_SCRIPT: &str = "const frames = document.querySelectorAll('#replay div');\n\
    document.querySelector('#replay input').oninput = event => frames.forEach((frame, at) => frame.hidden = at != event.target.value);";

fn tag(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}

fn replay(frames: &[Frame]) -> String {
    let Some(last) = frames.len().checked_sub(1).filter(|&last| last > 0) else { return String::new() };
    let frame = |(at, (epoch, svg)): (usize, &Frame)| {
        format!("<div{}>{svg}Epoch {epoch}</div>", if at == 0 { "" } else { " hidden" })
    };
    format!(
        "<figure id=\"replay\"><h3>Replay of training</h3>{}<input type=\"range\" aria-label=\"epoch\" min=\"0\" max=\"{last}\" value=\"0\" autocomplete=\"off\">\
         <figcaption>Move the slider to see the prototypes and regions during training, in the final model's plane.</figcaption></figure><script>{REPLAY_SCRIPT}</script>",
        frames.iter().enumerate().map(frame).collect::<String>()
    )
}

fn least_stable(evidence: &Evidence) -> String {
    let (table, votes) = (evidence.table, &evidence.stability);
    let mut rows: Vec<(usize, usize)> =
        votes.classes.iter().enumerate().filter_map(|(row, class)| Some((row, (*class)?))).collect();
    rows.retain(|&(row, _)| votes.stability[row] < 1.0);
    if rows.is_empty() {
        return "<figure><h3>The least stable rows</h3>None: the vote on every row was unanimous.</figure>".to_owned();
    }
    rows.sort_by(|a, b| votes.stability[a.0].total_cmp(&votes.stability[b.0]));
    let ids = table.ids.iter().take(1);
    let headers = ["row"].into_iter().chain(ids.clone().map(|(name, _)| name.as_str())).chain([
        "label",
        "prediction",
        "stability",
        "agreement",
    ]);
    let line = |&(row, class): &(usize, usize)| {
        let texts = ids
            .clone()
            .map(|(_, ids)| ids)
            .chain([&table.labels])
            .filter_map(|texts| texts.get(row))
            .chain([evidence.model.classes()[class].as_str()]);
        let cells = [(table.position(row) + 1).to_string()]
            .into_iter()
            .chain(texts.map(str::to_owned))
            .chain([&votes.stability, &votes.agreement].map(|scores| format!("{:.2}", scores[row])));
        format!("<tr>{}</tr>", cells.map(|cell| tag("td", &cell)).collect::<String>())
    };
    format!(
        "<figure><h3>The least stable rows</h3><table><tr>{}</tr>{}</table><figcaption>The rows on which the disturbed copies disagree most: borderline cases, and perhaps wrong labels.</figcaption></figure>",
        headers.map(|header| tag("th", header)).collect::<String>(),
        rows.iter().take(10).map(line).collect::<String>()
    )
}

pub fn html(evidence: &Evidence, figures: &[Figure], frames: &[Frame]) -> String {
    let file = std::path::Path::new(&evidence.table.source).file_name().unwrap_or_default().to_string_lossy();
    let title = format!("{} on {file}", evidence.model.kind().name().to_uppercase());
    let figure = |figure: &Figure| {
        let replay = if figure.name == "projection" { replay(frames) } else { String::new() };
        format!(
            "<figure id=\"{}\">{}{}{}</figure>\n{replay}",
            figure.name,
            tag("h3", &figure.title),
            figure.svg,
            tag("figcaption", &figure.caption)
        )
    };
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <link rel=\"icon\" href=\"data:,\">{}<style>{}</style>\n{}<h2>Findings</h2><ul>{}</ul>\n\
         <h2>Figures</h2><section class=\"figures\">{}{}</section>\n<h2>Methods</h2>{}{}</html>\n",
        tag("title", &title),
        include_str!("page.css"),
        tag("h1", &title),
        prose::findings(evidence)
            .iter()
            .map(|finding| tag("li", &finding.replace(" %", "\u{a0}%")))
            .collect::<String>(),
        figures.iter().map(figure).collect::<String>(),
        least_stable(evidence),
        tag("p", &prose::methods(evidence)),
        evidence.subject.command.map_or(String::new(), |command| format!(
            "<p>This command reproduces the report:</p><pre>{}</pre>",
            tag("code", command)
        )),
    )
}
