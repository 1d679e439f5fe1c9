//! Arrays as nested JSON lists, and a layout that a person can read.

use serde_json::Value;

pub(super) fn nested(values: &[f64], dimensions: &[usize]) -> Value {
    match dimensions {
        [] => values[0].into(),
        [count, rest @ ..] => values.chunks(values.len() / count).map(|part| nested(part, rest)).collect(),
    }
}

/// The dimensions and entries of a number or of nested lists, unless they are ragged, empty or not all numbers.
pub(super) fn flattened(value: &Value) -> Option<(Vec<usize>, Vec<f64>)> {
    let Value::Array(items) = value else { return Some((Vec::new(), vec![value.as_f64()?])) };
    let (inner, mut values) = flattened(items.first()?)?;
    for item in &items[1..] {
        values.extend(flattened(item).filter(|(dimensions, _)| *dimensions == inner)?.1);
    }
    Some(([&[items.len()], &inner[..]].concat(), values))
}

/// One key or one row of a matrix on each line.
pub(super) fn readable(value: &Value, depth: usize, out: &mut String) {
    let (brackets, items): (_, Vec<(Option<&String>, &Value)>) = match value {
        Value::Object(entries) if !entries.is_empty() => {
            (['{', '}'], entries.iter().map(|(key, value)| (Some(key), value)).collect())
        }
        Value::Array(items) if items.first().is_some_and(Value::is_array) => {
            (['[', ']'], items.iter().map(|item| (None, item)).collect())
        }
        Value::Array(items) => {
            return *out += &format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "));
        }
        _ => return *out += &value.to_string(),
    };
    for (position, (key, item)) in items.into_iter().enumerate() {
        *out += &format!("{}\n{}", if position == 0 { brackets[0] } else { ',' }, " ".repeat(depth + 1));
        out.extend(key.map(|key| format!("{}: ", Value::from(key.as_str()))));
        readable(item, depth + 1, out);
    }
    *out += &format!("\n{}{}", " ".repeat(depth), brackets[1]);
}
