//! Drawing. Every figure has the same width, and text is measured generously, since the reader's font is unknown.

use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const WIDTH: f64 = 480.0;
pub const INK: &str = "#222";
const CELL: f64 = 7.6;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 7] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#444444"];

pub fn colour(series: usize) -> &'static str {
    COLOURS[series % COLOURS.len()]
}

/// Text as text, without the control characters that XML forbids.
pub fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(
        &text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " "),
    )
    .into_owned()
}

fn cells(c: char) -> f64 {
    c.width().unwrap_or(1) as f64
        * if "MWmw@%".contains(c) {
            1.55
        } else if c.is_ascii_uppercase() {
            1.2
        } else {
            1.0
        }
}

pub fn text_width(text: &str) -> f64 {
    CELL * text.chars().map(cells).sum::<f64>()
}

/// Cuts the middle out of a text that is too wide, since names often differ only at their ends.
pub fn fitted(text: &str, room: f64) -> String {
    if text_width(text) <= room + 0.01 || text.width() <= 1 {
        return text.to_owned();
    }
    let half = |characters: &mut dyn Iterator<Item = char>| {
        let mut used = 0.0;
        let fits = |&c: &char| {
            used += CELL * cells(c);
            used <= room / 2.0 - CELL
        };
        characters.take_while(fits).collect::<Vec<char>>()
    };
    half(&mut text.chars()).into_iter().chain(['…']).chain(half(&mut text.chars().rev()).into_iter().rev()).collect()
}

/// Three significant digits.
pub fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value) + 0.0;
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// A series' marker: colours repeat after seven, and shapes after five.
pub fn marker(series: usize, [x, y]: [f64; 2], r: f64) -> String {
    let d = 2.0 * r;
    match series % 5 {
        0 => format!("M{:.1} {y:.1}a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0z", x - r),
        1 => format!("M{:.1} {:.1}h{d}v{d}h-{d}z", x - r, y - r),
        2 => format!("M{x:.1} {:.1}l{r} {d}h-{d}z", y - r),
        3 => format!("M{x:.1} {:.1}l{r} {r}l-{r} {r}l-{r}-{r}z", y - r),
        _ => format!("M{x:.1} {:.1}l{r}-{d}h-{d}z", y + r),
    }
}

#[derive(Default)]
pub struct Canvas(String);

impl Canvas {
    pub fn raw(&mut self, markup: std::fmt::Arguments) {
        let _ = self.0.write_fmt(markup);
    }

    pub fn path(&mut self, outline: &str, style: &str) {
        self.raw(format_args!("<path d=\"{outline}\" {style}/>"));
    }

    pub fn rect(&mut self, [x, y]: [f64; 2], [width, height]: [f64; 2], fill: &str) {
        self.raw(format_args!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{fill}\"/>"
        ));
    }

    /// `anchor` is start, middle or end; `y` is the middle of the line.
    pub fn text(&mut self, [x, y]: [f64; 2], anchor: &str, text: &str, fill: &str) {
        self.raw(format_args!(
            "<text x=\"{x:.1}\" y=\"{:.1}\" text-anchor=\"{anchor}\" fill=\"{fill}\">{}</text>",
            y + 4.0,
            escape(text)
        ));
    }

    /// Text that runs upwards.
    pub fn upright_text(&mut self, [x, y]: [f64; 2], anchor: &str, text: &str) {
        let place = format!("translate({:.1} {y:.1})rotate(-90)", x + 4.0);
        self.raw(format_args!(
            "<text transform=\"{place}\" text-anchor=\"{anchor}\" fill=\"{INK}\">{}</text>",
            escape(text)
        ));
    }

    /// Lists the series in as many lines as they need, and returns where those end.
    pub fn legend(&mut self, top: f64, names: &[String]) -> f64 {
        let (mut x, mut y) = (16.0, top + 10.0);
        for (series, name) in names.iter().enumerate().take(60) {
            let name = fitted(name, 200.0);
            if x + 16.0 + text_width(&name) > WIDTH - 4.0 {
                (x, y) = (16.0, y + 19.0);
            }
            self.path(&marker(series, [x, y], 5.0), &format!("fill=\"{}\"", colour(series)));
            self.text([x + 10.0, y], "start", &name, INK);
            x += 28.0 + text_width(&name);
        }
        if names.is_empty() { top } else { y + 14.0 }
    }

    pub fn finish(self, height: f64) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{WIDTH}\" height=\"{height:.0}\" viewBox=\"0 0 {WIDTH} {height:.0}\" \
             font-family=\"Helvetica,Arial,sans-serif\" font-size=\"12\"><rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>{}</svg>\n",
            self.0
        )
    }
}
