//! The evaluation trace: every step with its value, tangent and adjoint.

mod picture;

use std::fmt;

use crate::graph::{Adjoints, Node, Notation, Op, Printer, Shape, Tangents};
use crate::{Array, Point};

/// One input or operation of a [`Trace`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// An input's own name, or u1, u2, … for a result.
    pub name: String,
    /// How it follows from earlier steps; empty for an input.
    pub expression: String,
    /// The positions of those steps.
    pub operands: Vec<usize>,
    /// Its value.
    pub value: Array,
    /// Its derivative in the chosen input: the forward trace.
    pub tangent: Array,
    /// The derivative of the output in it: the reverse trace.
    pub adjoint: Array,
}

/// The steps of a computation, inputs first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    /// The steps.
    pub steps: Vec<Step>,
    /// The value of the whole.
    pub value: f64,
}

impl Trace {
    pub(crate) fn of(point: &Point, entry: usize) -> Self {
        let (program, graph) = (&point.program, &point.program.graph);
        let (hoisted, mut tangents, mut adjoints) =
            (program.hoist(&point.values), Tangents::default(), Adjoints::default());
        let scope = program.without_rows(&hoisted);
        program.push_forward(scope, entry, &mut tangents);
        program.pull_back(scope, &mut adjoints);
        program.finish(&hoisted, &mut adjoints, |_, _| {});

        let (mut printer, mut nodes, mut steps) = (Printer::new(graph, Notation::Text), Vec::<Node>::new(), Vec::new());
        let results = program.order.iter().filter(|node| !point.inputs.contains(node));
        for &node in point.inputs.iter().chain(results) {
            let text = printer.print(node);
            let (name, expression) = match graph[node].op {
                Op::Constant { .. } => continue,
                Op::Parameter { .. } => (text, String::new()),
                _ => (format!("u{}", nodes.len() + 1 - point.inputs.len()), text),
            };
            printer.rename(node, name.clone());
            let shape = graph[node].shape;
            let array = |values: &[f64]| Array {
                shape,
                values: if values.is_empty() { vec![0.0; shape.size()] } else { values.to_vec() },
            };
            let mut operands: Vec<usize> = graph[node]
                .op
                .operands()
                .filter_map(|operand| nodes.iter().position(|&seen| seen == operand))
                .collect();
            operands.dedup();
            let (value, tangent, adjoint) =
                (array(scope.get(node)), array(tangents.get(node)), array(adjoints.get(node)));
            steps.push(Step { name, expression, operands, value, tangent, adjoint });
            nodes.push(node);
        }
        Self { steps, value: scope.get(program.output)[0] }
    }
}

/// Six significant digits, and the first few entries of a large array.
impl fmt::Display for Array {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fn list(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
            let rest = if items.len() > most { ", …" } else { "" };
            format!("[{}{rest}]", items.take(most).collect::<Vec<_>>().join(", "))
        }
        let number = |value: &f64| {
            let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(*value) + 0.0;
            if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
                rounded.to_string()
            } else {
                format!("{rounded:e}")
            }
        };
        out.write_str(&match self.shape {
            Shape::Scalar => number(&self.values[0]),
            Shape::Vector(_) => list(self.values.iter().map(number), 4),
            Shape::Matrix(_, columns) => {
                list(self.values.chunks(columns).map(|row| list(row.iter().map(number), 2)), 2)
            }
        })
    }
}
