//! A model as JSON, for a runtime that evaluates its preparation and its graphs with array operations of its own.

use serde_json::{Value, json};

use super::calibration::Border;
use super::decision::DecisionRule;
use super::fitted::Model;
use crate::program::{Builder, Entry, Op};
use crate::support::error::Result;

fn step(Entry { op, .. }: &Entry) -> Value {
    let (name, detail) = match op {
        Op::Input => ("input", Value::Null),
        // JSON has no infinity, so the numbers go as their bits.
        Op::Constant(values) => ("constant", values.iter().map(|value| value.to_bits()).collect()),
        Op::Function(function, _) => ("function", json!(format!("{function:?}"))),
        Op::Arithmetic(function, _) => ("function", json!(format!("{function:?}"))),
        Op::IfAbove(_) => ("if_above", Value::Null),
        Op::Sum(_) => ("sum", Value::Null),
        Op::Largest(_) => ("largest", Value::Null),
        Op::Sorted(_) => ("sorted", Value::Null),
        Op::Pick(_, places) => ("pick", json!(places)),
        Op::Join(_) => ("join", Value::Null),
        Op::Product(_, sizes) => ("product", json!(sizes)),
        Op::Table { .. } | Op::ForEachPrototype(_) => unreachable!("a preparation knows no prototypes"),
    };
    json!({ "op": name, "detail": detail, "operands": op.operands() })
}

impl Model {
    /// The network's graphs, with the steps that prepare a row and the constants of the decision.
    #[doc(hidden)]
    pub fn description(&self) -> Result<Value> {
        let builder = Builder::new(self.features.len());
        let (prepared, is_usable) = (self.preparation.export(builder.input()).id, builder.is_usable().id);
        let steps: Value = builder.finish().entries.iter().map(step).collect();
        Ok(json!({
            "network": self.network.description(self.temperature)?,
            "preparation": { "steps": steps, "prepared": prepared, "is_usable": is_usable },
            "softening": DecisionRule::of(self).softening,
            "border": Border::of(self).map(|Border { positive, threshold }| (positive, threshold)),
        }))
    }

    /// All the learned numbers, in the order of a [`Gradient`](crate::Gradient).
    #[doc(hidden)]
    pub fn flat_parameters(&self) -> &[f64] {
        &self.parameters
    }
}
