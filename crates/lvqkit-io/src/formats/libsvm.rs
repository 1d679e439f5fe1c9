//! LIBSVM's sparse rows. Index i becomes the feature `x<i>`, and what a row leaves out is 0.

use lvqkit::Result;

use super::{Opened, Schema, encoding};
use crate::numbers::plain;
use crate::source::Stream;
use crate::{bad_data, limits, quoted};

/// The label and the pairs of index and value.
fn parse(line: &str) -> Option<(&str, Vec<(usize, &str)>)> {
    let mut tokens = line.split('#').next()?.split_whitespace().filter(|token| !token.starts_with("qid:")).peekable();
    let label = tokens.next_if(|first| !first.contains(':')).unwrap_or_default();
    let pair = |token| {
        let (index, value) = str::split_once(token, ':')?;
        (plain(value).is_some() || value.eq_ignore_ascii_case("nan")).then_some((index.parse().ok()?, value))
    };
    let pairs = tokens.map(pair).collect::<Option<Vec<(usize, &str)>>>()?;
    pairs.is_sorted_by(|a, b| a.0 < b.0).then_some((label, pairs))
}

fn is_data(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#')
}

pub(super) fn recognises(head: &str) -> bool {
    let rows: Option<Vec<_>> =
        head.split(['\n', '\r']).map(str::trim).filter(|line| is_data(line)).take(5).map(parse).collect();
    rows.is_some_and(|rows| {
        rows.iter().any(|(_, pairs)| !pairs.is_empty()) && rows.iter().all(|(label, _)| !label.contains([',', ';']))
    })
}

/// With a model's features, the rows stream; else all are read first, to find the last index.
pub(super) fn open(stream: Stream, features: Option<&[String]>) -> Result<Opened> {
    let mut lines = encoding::lines(stream).filter(|line| line.as_ref().map_or(true, |line| is_data(line)));
    let malformed = |row: usize, line: &str| {
        bad_data(format!("row {}: {} is not a label and index:value pairs with rising indices", row + 1, quoted(line)))
    };
    let known: Vec<String> =
        lines.by_ref().take(if features.is_some() { 1000 } else { usize::MAX }).collect::<Result<_>>()?;
    let (mut first, mut last) = (1, 0);
    for (row, line) in known.iter().enumerate() {
        let (_, pairs) = parse(line).ok_or_else(|| malformed(row, line))?;
        pairs.iter().for_each(|&(index, _)| (first, last) = (first.min(index), last.max(index)));
    }
    let expected: Option<Vec<usize>> =
        features.unwrap_or_default().iter().map(|name| name.strip_prefix('x')?.parse().ok()).collect();
    match &expected {
        Some(indices) => indices.iter().for_each(|&index| (first, last) = (first.min(index), last.max(index))),
        None => last = last.max(first + features.map_or(1, <[String]>::len) - 1),
    }
    limits::check_size(known.len(), last.saturating_add(1))?;

    let names = ["label".to_owned()].into_iter().chain((first..=last).map(|index| format!("x{index}"))).collect();
    let (mut rows, is_named) = (known.into_iter().map(Ok).chain(lines).enumerate(), expected.is_some());
    let records = Box::new(move |record: &mut csv::StringRecord| {
        let Some((row, line)) = rows.next() else { return Ok(false) };
        let line = line?;
        let (label, pairs) = parse(&line).ok_or_else(|| malformed(row, &line))?;
        if !is_named && pairs.iter().any(|(index, _)| !(first..=last).contains(index)) {
            return Err(bad_data(format!(
                "row {}: it has an index outside the model's features, {first} to {last}",
                row + 1
            )));
        }
        let mut pairs = pairs.into_iter().skip_while(|&(index, _)| index < first).peekable();
        record.clear();
        record.push_field(label);
        (first..=last)
            .for_each(|index| record.push_field(pairs.next_if(|pair| pair.0 == index).map_or("0", |pair| pair.1)));
        Ok(true)
    });
    Ok(Opened::new(records, Some(Schema { names, is_named, label: Some(0), categorical: Vec::new() })))
}
