//! A model as one ONNX graph of standard operators. It is built from the keys of the model file.

mod builder;
mod proto;

use builder::{Builder, INPUT, Value};
use lvqkit::{Cost, Error, ErrorKind, Model, ModelKind, Precision, Result, Transform};
use prost::Message;
use serde_json::Value as Json;

/// How to export a model to ONNX (IR 8, opset 17).
///
/// The input `X` holds rows of the model's features, with NaN for a missing cell. The outputs are
/// `label` and `probabilities`. A row of gaps only gets equal probabilities.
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

fn numbers(json: &Json) -> Vec<f64> {
    json.as_array()
        .map_or_else(|| json.as_f64().into_iter().collect(), |items| items.iter().flat_map(numbers).collect())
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
        let file: Json = serde_json::from_str(&model.to_json()).unwrap_or_default();
        let promises = [("reject", "reject threshold"), ("sets", "class sets"), ("outliers", "outlier flag")];
        if let Some((_, name)) =
            promises.iter().find(|(key, _)| !self.drops_abstention && !file["calibration"][key].is_null())
        {
            let error = Error::new(ErrorKind::Setting, format!("the model's {name} cannot be exported"));
            return Err(error.with_help(
                "`without_abstention` exports the model without its reject threshold, class sets and outlier flag",
            ));
        }
        let float = if self.precision == Precision::F32 { proto::FLOAT } else { proto::DOUBLE };
        let export = Export { g: Builder::new(float), model, file };
        let (scaled, present) = export.preprocess();
        let [label, probabilities] = export.decide(export.distances(scaled, present)?, present);

        let mut graph = export.g.finish([("label", label), ("probabilities", probabilities)]);
        graph.name = model.kind().to_string();
        graph.input = vec![proto::ValueInfo::rows("X", float, Some(model.features().len()))];
        graph.output = vec![
            proto::ValueInfo::rows("label", proto::STRING, None),
            proto::ValueInfo::rows("probabilities", float, Some(model.classes().len())),
        ];
        let metadata_props = ["features", "classes"]
            .map(|key| proto::Entry { key: key.to_owned(), value: export.file[key].to_string() })
            .into();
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

struct Export<'a> {
    g: Builder,
    model: &'a Model,
    file: Json,
}

impl Export<'_> {
    fn vector(&self, json: &Json) -> Value {
        self.g.vector(&numbers(json))
    }

    fn scaled(&self, x: Value, scaling: &Json) -> Value {
        self.g.op("Div", &[self.g.op("Sub", &[x, self.vector(&scaling["offset"])]), self.vector(&scaling["scale"])])
    }

    /// The scaled rows, and 1 for each cell that is present. What a gap holds is finite, and means nothing.
    fn preprocess(&self) -> (Value, Value) {
        let (g, gaps) = (&self.g, self.g.op("IsNaN", &[INPUT]));
        let present = g.op_with("Cast", &[g.op("Not", &[gaps])], &[("to", &[g.float.into()])]);
        let mut x = g.op("Where", &[gaps, g.number(0.0), INPUT]);
        if self.model.transform() == Some(Transform::Log) {
            x = g.op(
                "Log",
                &[g.op(
                    "Where",
                    &[g.op("Greater", &[g.op("Abs", &[x]), g.number(0.0)]), x, self.vector(&self.file["log_floor"])],
                )],
            );
        } else if self.model.transform() == Some(Transform::Asinh) {
            // Runtimes have Asinh in f32 only.
            let z = self.scaled(x, &self.file["asinh"]);
            let root = g.op("Sqrt", &[g.op("Add", &[g.op("Mul", &[z, z]), g.number(1.0)])]);
            x = g.op("Mul", &[g.op("Sign", &[z]), g.op("Log", &[g.op("Add", &[g.op("Abs", &[z]), root])])]);
        } else if self.model.transform() == Some(Transform::Snv) {
            let count = g.sum(present);
            let centred = g.op("Mul", &[g.op("Sub", &[x, g.divide_unless_zero(g.sum(x), count)]), present]);
            x = g.divide_unless_zero(centred, g.op("Sqrt", &[g.divide_unless_zero(g.sum_of_squares(centred), count)]));
        }
        if let scaling @ Json::Object(_) = &self.file["scaling"] {
            x = self.scaled(x, scaling);
        }
        if self.model.kind() == ModelKind::Mln {
            x = g.op("Where", &[gaps, self.vector(&self.file["fill"]), x]);
        }
        (x, present)
    }

    fn activate(&self, key: &str, z: Value) -> Value {
        match self.file[key].as_str() {
            Some("tanh") => self.g.op("Tanh", &[z]),
            Some("sigmoid") => self.g.op("Sigmoid", &[z]),
            Some("relu") => self.g.op("Relu", &[z]),
            Some("swish") => self.g.op("Mul", &[z, self.g.op("Sigmoid", &[z])]),
            _ => z,
        }
    }

    /// `x · Mᵀ` for one matrix, or for one matrix for each prototype.
    fn project(&self, x: Value, matrices: &[&Json]) -> Value {
        let (rows, columns) = (matrices[0].as_array().map_or(0, Vec::len), numbers(&matrices[0][0]).len());
        let turned = |matrix: &&Json| {
            ndarray::Array2::from_shape_vec((rows, columns), numbers(matrix))
                .unwrap_or_default()
                .t()
                .iter()
                .copied()
                .collect::<Vec<_>>()
        };
        let dimensions = [matrices.len(), columns, rows];
        self.g.op(
            "MatMul",
            &[
                x,
                self.g.floats(
                    &matrices.iter().flat_map(turned).collect::<Vec<_>>(),
                    &dimensions[usize::from(matrices.len() == 1)..],
                ),
            ],
        )
    }

    /// One row for each row, and one column for each prototype.
    fn distances(&self, scaled: Value, present: Value) -> Result<Value> {
        let (g, file, count) = (&self.g, &self.file, self.model.prototype_classes().len());
        let entries = numbers(&file["prototypes"]);
        let (width, is_layered) = (entries.len() / count, self.model.kind() == ModelKind::Mln);
        // Differences have the prototypes as their first axis, so that local matrices are one batched product.
        let w = g.floats(&entries, &[count, 1, width]);
        let difference = if is_layered {
            let z = g.op("Add", &[self.project(scaled, &[&file["omega"][0]]), self.vector(&file["bias"])]);
            g.op("Sub", &[self.activate("projection_activation", z), w])
        } else {
            g.op("Mul", &[g.op("Sub", &[scaled, w]), present])
        };
        let own =
            |key: &str| self.model.prototype_metrics().iter().map(|&metric| &file[key][metric]).collect::<Vec<_>>();
        let unit = |vector| g.divide_unless_zero(vector, g.op("Sqrt", &[g.sum_of_squares(vector)]));
        let distances = match (self.model.distance(), self.model.kind()) {
            (None, ModelKind::Gmlvq) => g.sum_of_squares(self.project(difference, &[&file["omega"][0]])),
            (None, ModelKind::Lgmlvq) => g.sum_of_squares(self.project(difference, &own("omega"))),
            (None, ModelKind::Grlvq | ModelKind::Lgrlvq) => {
                let relevances =
                    g.floats(&own("relevances").into_iter().flat_map(numbers).collect::<Vec<_>>(), &[count, 1, width]);
                g.sum(g.op("Mul", &[g.op("Mul", &[difference, difference]), relevances]))
            }
            (None, _) => g.sum_of_squares(difference),
            (Some("euclidean"), _) => g.op("Sqrt", &[g.sum_of_squares(difference)]),
            (Some("manhattan"), _) => g.sum(g.op("Abs", &[difference])),
            (Some("cosine"), _) => g.op(
                "Mul",
                &[g.sum_of_squares(g.op("Sub", &[unit(g.op("Add", &[w, difference])), unit(w)])), g.number(0.5)],
            ),
            (Some("mahalanobis"), _) => g.sum_of_squares(self.project(difference, &[&file["params"]["whitening"]])),
            (Some("kernel"), _) => {
                let exponent = g.op(
                    "Mul",
                    &[g.sum_of_squares(difference), g.number(-0.5 / numbers(&file["params"]["sigma"])[0].powi(2))],
                );
                g.op("Sub", &[g.number(2.0), g.op("Mul", &[g.number(2.0), g.op("Exp", &[exponent])])])
            }
            (Some(formula), _) => {
                let error = Error::new(
                    ErrorKind::Setting,
                    format!("the distance {formula} is a formula, which cannot be exported"),
                );
                return Err(error.with_help("the built-in metrics and the named distances can"));
            }
        };
        Ok(g.op_with("Transpose", &[g.op("Squeeze", &[distances, g.integers(&[2], &[1])])], &[("perm", &[1, 0])]))
    }

    fn decide(&self, distances: Value, present: Value) -> [Value; 2] {
        let (g, owners, classes) = (&self.g, self.model.prototype_classes(), self.model.classes());
        let temperature = self.file["temperature"].as_f64().unwrap_or(1.0);
        let scores = g.op("Div", &[self.activate("response_activation", distances), g.number(-temperature)]);
        let members = |inside: f64, outside: f64| {
            let table = owners
                .iter()
                .flat_map(|&owner| (0..classes.len()).map(move |class| if class == owner { inside } else { outside }));
            g.floats(&table.collect::<Vec<_>>(), &[owners.len(), classes.len()])
        };
        let along_rows: [(&str, &[i64]); 2] = [("axis", &[1]), ("keepdims", &[0])];
        let (probabilities, mut class) = if self.model.cost() == Cost::Likelihood {
            let probabilities = g.op("MatMul", &[g.op("Softmax", &[scores]), members(1.0, 0.0)]);
            (probabilities, g.op_with("ArgMax", &[probabilities], &along_rows))
        } else {
            let by_class =
                g.op("Add", &[g.op("Unsqueeze", &[scores, g.integers(&[2], &[1])]), members(0.0, f64::NEG_INFINITY)]);
            let owners = g.integers(&owners.iter().map(|&owner| owner as i64).collect::<Vec<_>>(), &[owners.len()]);
            let nearest = g.op_with("ReduceMax", &[by_class], &[("axes", &[1]), ("keepdims", &[0])]);
            (g.op("Softmax", &[nearest]), g.op("Gather", &[owners, g.op_with("ArgMin", &[distances], &along_rows)]))
        };
        let has_values = g.op("Greater", &[g.sum(present), g.number(0.0)]);
        let probabilities = g.op("Where", &[has_values, probabilities, g.number(1.0 / classes.len() as f64)]);
        if let cutoff @ Json::Object(_) = &self.file["calibration"]["cutoff"] {
            let positive = i64::from(cutoff["positive"] == classes[1]);
            let chance = g.op_with("Gather", &[probabilities, g.integers(&[positive], &[])], &[("axis", &[1])]);
            class = g.op(
                "Where",
                &[
                    g.op("Greater", &[chance, self.vector(&cutoff["threshold"])]),
                    g.integers(&[positive], &[]),
                    g.integers(&[1 - positive], &[]),
                ],
            );
        }
        [g.op("Gather", &[g.texts(classes), class]), probabilities]
    }
}
