//! A layout of JSON that a person can read.

use serde_json::Value;

/// Writes the value with one key, or one row of a matrix, on each line.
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
