//! The operators that compute a model's predictions. They follow its [`Parts`], and know no model by name.

use lvqkit::Model;
use lvqkit::internal::{Border, DistanceForm, FLAT_ROW, Operation, Parts, Pooling, Scaling, Tails};
use ndarray::Array2;

use super::builder::{Builder, INPUT, Value};

pub(super) struct Outputs {
    pub label: Value,
    pub probabilities: Value,
}

struct Export<'a> {
    g: &'a Builder,
    model: &'a Model,
    parts: &'a Parts,
    /// True for each cell of the input that is missing.
    gaps: Value,
    /// 1 for each cell of the input that is present, and 0 for the others.
    present: Value,
}

pub(super) fn predictions(g: &Builder, model: &Model, parts: &Parts, distance: &DistanceForm) -> Outputs {
    let gaps = g.op("IsNaN", &[INPUT]);
    let present = g.op_with("Cast", &[g.op("Not", &[gaps])], &[("to", &[g.float.into()])]);
    let export = Export { g, model, parts, gaps, present };
    // From here on a gap holds some finite number, which is masked or filled before it can count.
    let rows = g.op("Where", &[gaps, g.number(0.0), INPUT]);
    let rows = parts.operations.iter().fold(rows, |rows, operation| export.apply(operation, rows));
    export.decide(export.distances(distance, rows))
}

impl Export<'_> {
    fn apply(&self, operation: &Operation, x: Value) -> Value {
        let g = self.g;
        match operation {
            Operation::Scale(Scaling { offset, scale }) => {
                g.op("Div", &[g.op("Sub", &[x, g.vector(offset)]), g.vector(scale)])
            }
            Operation::ReplaceZeros(values) => {
                let is_not_zero = g.op("Greater", &[g.op("Abs", &[x]), g.number(0.0)]);
                g.op("Where", &[is_not_zero, x, g.vector(values)])
            }
            Operation::FillGaps(values) => g.op("Where", &[self.gaps, g.vector(values), x]),
            Operation::StandardiseRow => {
                let count = g.sum(self.present);
                let mean = g.divide_unless_zero(g.sum(g.op("Mul", &[x, self.present])), count);
                let centred = g.op("Mul", &[g.op("Sub", &[x, mean]), self.present]);
                let variance = g.divide_unless_zero(g.sum_of_squares(centred), count);
                g.divide_unless_zero(centred, g.op("Sqrt", &[variance]))
            }
            Operation::Linear { matrix, bias } => {
                g.op("Add", &[self.project(x, std::slice::from_ref(matrix)), g.vector(bias)])
            }
            Operation::Warp { slope, knots, bends } => {
                let past = |at: usize| g.op("Sub", &[x, g.vector(&knots.row(at).to_vec())]);
                (0..knots.nrows()).fold(g.op("Mul", &[past(0), g.vector(slope)]), |warped, at| {
                    g.op("Add", &[warped, g.op("Mul", &[g.op("Relu", &[past(at)]), g.vector(&bends.row(at).to_vec())])])
                })
            }
            Operation::Log => g.op("Log", &[x]),
            Operation::Asinh => {
                // Runtimes have the operator Asinh in f32 only, so this spells it out as sign(x) ln(|x| + √(x² + 1)).
                let root = g.op("Sqrt", &[g.op("Add", &[g.op("Mul", &[x, x]), g.number(1.0)])]);
                g.op("Mul", &[g.op("Sign", &[x]), g.op("Log", &[g.op("Add", &[g.op("Abs", &[x]), root])])])
            }
            Operation::Tanh => g.op("Tanh", &[x]),
            Operation::Sigmoid => g.op("Sigmoid", &[x]),
            Operation::Relu => g.op("Relu", &[x]),
            Operation::Swish => g.op("Mul", &[x, g.op("Sigmoid", &[x])]),
        }
    }

    /// `x · Mᵀ` for one matrix, or for one matrix for each prototype.
    fn project(&self, x: Value, matrices: &[Array2<f64>]) -> Value {
        let (rows, columns) = matrices[0].dim();
        let transposed: Vec<f64> = matrices.iter().flat_map(|matrix| matrix.t()).copied().collect();
        let dimensions = if matrices.len() == 1 { vec![columns, rows] } else { vec![matrices.len(), columns, rows] };
        self.g.op("MatMul", &[x, self.g.floats(&transposed, &dimensions)])
    }

    /// A constant with one row for each prototype. The prototypes are its first axis, as they are in
    /// the differences, so that local matrices make one batched product.
    fn for_each_prototype(&self, rows: &Array2<f64>) -> Value {
        self.g.floats(&rows.iter().copied().collect::<Vec<_>>(), &[rows.nrows(), 1, rows.ncols()])
    }

    /// The result has one row for each row, and one column for each prototype.
    fn distances(&self, form: &DistanceForm, rows: Value) -> Value {
        let g = self.g;
        let w = self.for_each_prototype(&self.parts.prototypes);
        let mut difference = g.op("Sub", &[rows, w]);
        if self.parts.keeps_gaps {
            difference = g.op("Mul", &[difference, self.present]);
        }
        let weighted =
            |weights| g.sum(g.op("Mul", &[g.op("Mul", &[difference, difference]), self.for_each_prototype(weights)]));
        let distances = match form {
            DistanceForm::SquaredEuclidean => g.sum_of_squares(difference),
            DistanceForm::Weighted(weights) => weighted(weights),
            DistanceForm::WeightedAndProjected { weights, matrix } => g.op(
                "Add",
                &[weighted(weights), g.sum_of_squares(self.project(difference, std::slice::from_ref(matrix)))],
            ),
            DistanceForm::Projected(matrices) => g.sum_of_squares(self.project(difference, matrices)),
            DistanceForm::Euclidean => g.op("Sqrt", &[g.sum_of_squares(difference)]),
            DistanceForm::Manhattan => g.sum(g.op("Abs", &[difference])),
            DistanceForm::Cosine => {
                let direction = |vector| g.divide_unless_zero(vector, g.op("Sqrt", &[g.sum_of_squares(vector)]));
                let kept = |vector| if self.parts.keeps_gaps { g.op("Mul", &[vector, self.present]) } else { vector };
                g.op(
                    "Mul",
                    &[g.sum_of_squares(g.op("Sub", &[direction(kept(rows)), direction(kept(w))])), g.number(0.5)],
                )
            }
            DistanceForm::Gaussian { sigma } => {
                let exponent = g.op("Mul", &[g.sum_of_squares(difference), g.number(-0.5 / sigma.powi(2))]);
                g.op("Sub", &[g.number(2.0), g.op("Mul", &[g.number(2.0), g.op("Exp", &[exponent])])])
            }
        };
        g.op_with("Transpose", &[g.op("Squeeze", &[distances, g.integers(&[2], &[1])])], &[("perm", &[1, 0])])
    }

    /// A matrix with one row for each prototype, which has `inside` in the column of its class and `outside` elsewhere.
    fn memberships(&self, inside: f64, outside: f64) -> Value {
        let (owners, classes) = (self.model.prototype_classes(), self.model.classes().len());
        let row = |&owner: &usize| (0..classes).map(move |class| if class == owner { inside } else { outside });
        self.g.floats(&owners.iter().flat_map(row).collect::<Vec<_>>(), &[owners.len(), classes])
    }

    /// The class of each prototype.
    fn owners(&self) -> Value {
        let owners: Vec<i64> = self.model.prototype_classes().iter().map(|&owner| owner as i64).collect();
        self.g.integers(&owners, &[owners.len()])
    }

    /// True for each row that gets a class, as a column.
    fn is_usable(&self) -> Value {
        let g = self.g;
        let has_values = g.op("Greater", &[g.sum(self.present), g.number(0.0)]);
        if !self.parts.refuses_flat_rows {
            return has_values;
        }
        let extreme = |operator, in_gaps| {
            g.op_with(operator, &[g.op("Where", &[self.gaps, g.number(in_gaps), INPUT])], &[("axes", &[1])])
        };
        let (high, low) = (extreme("ReduceMax", f64::NEG_INFINITY), extreme("ReduceMin", f64::INFINITY));
        let rounding = g.op("Mul", &[g.op("Abs", &[high]), g.number(FLAT_ROW)]);
        g.op("And", &[has_values, g.op("Greater", &[g.op("Sub", &[high, low]), rounding])])
    }

    fn decide(&self, distances: Value) -> Outputs {
        let (g, classes) = (self.g, self.model.classes());
        let responses =
            self.parts.response.iter().fold(distances, |distances, response| self.apply(response, distances));
        let scores = match &self.parts.tails {
            Some(Tails { biases, decay, tail }) => {
                let base = g.op("Add", &[g.op("Div", &[responses, g.number(*tail)]), g.number(1.0)]);
                g.op("Sub", &[g.vector(biases), g.op("Mul", &[g.op("Log", &[base]), g.number(*decay)])])
            }
            None => g.op("Div", &[responses, g.number(-self.parts.temperature)]),
        };
        // The scores get one more axis, for the classes, on which each prototype counts only for its own.
        let within_class = || {
            let for_each_class = g.op("Unsqueeze", &[scores, g.integers(&[2], &[1])]);
            g.op("Add", &[for_each_class, self.memberships(0.0, f64::NEG_INFINITY)])
        };
        let best_of = |scores| g.op_with("ReduceMax", &[scores], &[("axes", &[1]), ("keepdims", &[0])]);
        let along_rows: [(&str, &[i64]); 2] = [("axis", &[1]), ("keepdims", &[0])];
        let (probabilities, mut class) = match self.parts.pooling {
            Pooling::Sum if self.parts.softening != 1.0 => {
                let best = best_of(within_class());
                let lags = g.op("Sub", &[scores, g.op_with("Gather", &[best, self.owners()], &[("axis", &[1])])]);
                let sums = g.op("MatMul", &[g.op("Exp", &[lags]), self.memberships(1.0, 0.0)]);
                let pooled = g.op("Add", &[best, g.op("Log", &[sums])]);
                let probabilities = g.op("Softmax", &[g.op("Div", &[pooled, g.number(self.parts.softening)])]);
                (probabilities, g.op_with("ArgMax", &[pooled], &along_rows))
            }
            Pooling::Sum => {
                let probabilities = g.op("MatMul", &[g.op("Softmax", &[scores]), self.memberships(1.0, 0.0)]);
                (probabilities, g.op_with("ArgMax", &[probabilities], &along_rows))
            }
            Pooling::Nearest => {
                let nearest = g.op_with("ArgMin", &[distances], &along_rows);
                (g.op("Softmax", &[best_of(within_class())]), g.op("Gather", &[self.owners(), nearest]))
            }
        };
        let is_usable = self.is_usable();
        let probabilities = g.op("Where", &[is_usable, probabilities, g.number(1.0 / classes.len() as f64)]);
        if let Some(Border { positive, threshold }) = self.parts.border {
            let [positive, negative] = [positive, 1 - positive].map(|class| g.integers(&[class as i64], &[]));
            let chance = g.op_with("Gather", &[probabilities, positive], &[("axis", &[1])]);
            class = g.op("Where", &[g.op("Greater", &[chance, g.vector(&[threshold])]), positive, negative]);
        }
        // A row without a class gets the empty label, which follows those of the classes.
        let has_class = g.op("Squeeze", &[is_usable, g.integers(&[1], &[1])]);
        let class = g.op("Where", &[has_class, class, g.integers(&[classes.len() as i64], &[])]);
        let labels = g.texts(&[classes, &[String::new()]].concat());
        Outputs { label: g.op("Gather", &[labels, class]), probabilities }
    }
}
