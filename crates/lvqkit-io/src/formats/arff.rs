//! Weka's ARFF, dense or sparse.

use lvqkit::Result;

use super::{Opened, Schema, encoding};
use crate::source::Stream;
use crate::{bad_data, limits, quoted};

fn after_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    line.split_at_checked(keyword.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(keyword))
        .map(|(_, rest)| rest.trim())
}

pub(super) fn recognises(head: &str) -> bool {
    head.split(['\n', '\r'])
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with('%'))
        .is_some_and(|line| after_keyword(line, "@relation").is_some())
}

/// The first value, quoted or up to one of the `ends`, and what follows it.
fn token<'a>(text: &'a str, ends: &[char]) -> (String, &'a str) {
    let text = text.trim_start();
    let Some(quote) = text.chars().next().filter(|first| "'\"".contains(*first)) else {
        let (value, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        return (value.trim_end().to_owned(), rest);
    };
    let (mut value, mut characters) = (String::new(), text[1..].chars());
    while let Some(c) = characters.next().filter(|&c| c != quote) {
        value.extend(if c == '\\' { characters.next() } else { Some(c) });
    }
    (value, characters.as_str().trim_start_matches(' '))
}

/// Values with commas or tabs between them, up to a comment.
fn values(mut text: &str) -> Vec<String> {
    let mut values = Vec::new();
    loop {
        let (value, rest) = token(text, &[',', '\t', '%']);
        values.push(value);
        match rest.trim_start().strip_prefix(',').or_else(|| rest.strip_prefix('\t')) {
            Some(rest) if !rest.trim_start().starts_with('%') => text = rest,
            _ => return values,
        }
    }
}

/// `{index value, …}`, with the defaults for all that it leaves out.
fn sparse(mut text: &str, defaults: &[String]) -> Option<Vec<String>> {
    let mut row = defaults.to_vec();
    while !text.trim_start().starts_with('}') {
        let (index, rest) = token(text, &[' ', '\t']);
        let (value, rest) = token(rest, &[',', '}']);
        *row.get_mut(index.parse::<usize>().ok()?)? = value;
        text = rest.strip_prefix(',').unwrap_or(rest);
    }
    (text.trim() == "}").then_some(row)
}

pub(super) fn open(stream: Stream) -> Result<Opened> {
    let mut lines = encoding::lines(stream)
        .filter(|line| !line.as_ref().is_ok_and(|line| line.is_empty() || line.starts_with('%')));
    let (mut schema, mut defaults) = (Schema { is_named: true, ..Schema::default() }, Vec::new());
    loop {
        let line = lines.next().ok_or_else(|| bad_data("the ARFF file has no @data line"))??;
        if after_keyword(&line, "@data").is_some() {
            break;
        }
        let Some(declaration) = after_keyword(&line, "@attribute") else { continue };
        let (name, kind) = token(declaration, &[' ', '\t', '{']);
        if after_keyword(kind.trim(), "relational").is_some() {
            return Err(bad_data(format!(
                "the attribute {} is relational, and so no column of a table",
                quoted(&name)
            )));
        }
        let nominal = kind.trim().strip_prefix('{').map(|list| token(list, &[',', '}']).0);
        schema.categorical.extend(nominal.is_some().then_some(schema.names.len()));
        schema.names.push(name);
        defaults.push(nominal.unwrap_or("0".to_owned()));
        limits::check_size(1, defaults.len())?;
    }
    // Weka's own rule: the class comes last.
    schema.label = schema.categorical.last().copied().filter(|last| last + 1 == defaults.len());
    let records = Box::new(move |record: &mut csv::StringRecord| {
        let Some(line) = lines.next().transpose()? else { return Ok(false) };
        let row = line.strip_prefix('{').map_or_else(|| Some(values(&line)), |pairs| sparse(pairs, &defaults));
        *record = row
            .ok_or_else(|| bad_data(format!("the sparse row {} is not of the form {{index value, …}}", quoted(&line))))?
            .into();
        Ok(true)
    });
    Ok(Opened::new(records, Some(schema)))
}
