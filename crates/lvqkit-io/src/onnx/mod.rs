//! A model as one ONNX graph of standard operators.

mod builder;
mod graph;
mod proto;

use builder::Builder;
use lvqkit::internal::Parts;
use lvqkit::{Error, ErrorKind, Model, Precision, Result};
use prost::Message;
use serde_json::json;

/// How to export a model to ONNX (IR 8, opset 17).
///
/// The input `X` holds rows of the model's features, with NaN for a missing cell. The outputs are
/// `label` and `probabilities`. A row of gaps only, or a flat one under `snv`, gets an empty
/// label and equal probabilities.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Onnx {
    precision: Precision,
    drops_abstention: bool,
}

impl Default for Onnx {
    fn default() -> Self {
        Self { precision: Precision::F64, drops_abstention: false }
    }
}

impl Onnx {
    /// The type of the input, the arithmetic and the probabilities. Default: `f64`.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Exports a calibrated model without its reject threshold, class sets and outlier flag, which
    /// is otherwise an error. A threshold for specificity is always exported.
    pub fn without_abstention(self, drops: bool) -> Self {
        Self { drops_abstention: drops, ..self }
    }

    /// The bytes of the `.onnx` file.
    pub fn export(self, model: &Model) -> Result<Vec<u8>> {
        let parts = Parts::of(model);
        if let Some(abstention) = parts.abstentions.first().filter(|_| !self.drops_abstention) {
            let error = Error::new(ErrorKind::Setting, format!("the model's {abstention} cannot be exported"));
            return Err(error.with_help(
                "`without_abstention` exports the model without its reject threshold, class sets and outlier flag",
            ));
        }
        let Some(distance) = &parts.distance else {
            let message = match model.distance() {
                Some(formula) => format!("the distance {formula} is a formula, which cannot be exported"),
                None => format!("the metric of {} cannot be exported", model.kind()),
            };
            let error = Error::new(ErrorKind::Setting, message);
            return Err(error.with_help("the built-in metrics and the named distances can"));
        };

        let float = if self.precision == Precision::F32 { proto::FLOAT } else { proto::DOUBLE };
        let builder = Builder::new(float);
        let outputs = graph::predictions(&builder, model, &parts, distance);
        let mut graph = builder.finish([("label", outputs.label), ("probabilities", outputs.probabilities)]);
        graph.name = model.kind().to_string();
        graph.input = vec![proto::ValueInfo::rows("X", float, Some(model.features().len()))];
        graph.output = vec![
            proto::ValueInfo::rows("label", proto::STRING, None),
            proto::ValueInfo::rows("probabilities", float, Some(model.classes().len())),
        ];
        let entry = |key: &str, names: &[String]| proto::Entry { key: key.to_owned(), value: json!(names).to_string() };
        let metadata_props = vec![entry("features", model.features()), entry("classes", model.classes())];
        Ok(proto::Model {
            ir_version: 8,
            producer_name: "lvqkit".to_owned(),
            graph: Some(graph),
            opset_import: vec![proto::Opset { version: 17 }],
            metadata_props,
        }
        .encode_to_vec())
    }
}
