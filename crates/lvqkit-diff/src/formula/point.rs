//! A formula with a value for each name, ready to be differentiated.

use super::{Formula, FormulaError};
use crate::graph::{Adjoints, Axis, Element, Graph, Node, Notation, Op, Printer, Program, Shape, Tangents};
use crate::{Scalar, Scheme, Trace, reference_gradient};

/// A scalar, a vector or a matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub(crate) shape: Shape,
    pub(crate) values: Vec<f64>,
}

impl Array {
    /// An array with none, one or two dimensions and its entries row by row, if they fit and there is at least one.
    pub fn new(dimensions: &[usize], values: Vec<f64>) -> Option<Self> {
        let shape = Shape::of(dimensions);
        (dimensions.len() <= 2 && shape.size() == values.len() && !values.is_empty()).then_some(Self { shape, values })
    }

    /// None for a scalar, the length of a vector, or the rows and columns of a matrix.
    pub fn dimensions(&self) -> Vec<usize> {
        self.shape.dimensions()
    }

    /// The entries, row by row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

impl From<f64> for Array {
    fn from(value: f64) -> Self {
        Self { shape: Shape::Scalar, values: vec![value] }
    }
}

/// A way to differentiate a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// One pass back from the output.
    Reverse,
    /// One pass for each entry of the inputs.
    Forward,
    /// Evaluates the simplified expression of the derivative.
    Symbolic,
    /// Finite differences with the default step.
    Numeric(Scheme),
    /// Central differences in [`Wide`](crate::Wide) numbers, rounded.
    Reference,
}

/// The derivative in one name, as an expression.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Expression {
    /// The name that it is the derivative in.
    pub name: String,
    /// The expression. A long one first gives names to its repeated parts, one on each line.
    pub text: String,
    /// The same in LaTeX.
    pub latex: String,
    /// Its nodes when written out in full, which is where expressions swell. It saturates.
    pub nodes: u64,
    /// Its nodes when repeated parts count once.
    pub distinct_nodes: usize,
}

/// A formula at a point. Gradients list the entries of all names, in the order in which they were given.
#[derive(Clone, Debug)]
pub struct Point {
    pub(crate) program: Program,
    pub(crate) inputs: Vec<Node>,
    pub(crate) values: Vec<f64>,
}

impl Formula {
    /// Gives each name its value. Unless it has one too, `n` is the length of `w`.
    pub fn at<'a>(&self, values: impl IntoIterator<Item = (&'a str, impl Into<Array>)>) -> Result<Point, FormulaError> {
        let (mut graph, mut names, mut flat) = (Graph::default(), Vec::new(), Vec::new());
        for (name, value) in values {
            let value: Array = value.into();
            names.push((name, graph.parameter(name, flat.len(), value.shape, Axis::Shared)));
            flat.extend(value.values);
        }
        let inputs = names.iter().map(|&(_, node)| node).collect();
        if let Some(&(_, w)) = names.iter().find(|(name, _)| *name == "w").filter(|_| self.uses("n")) {
            names.push(("n", graph.constant(graph[w].shape.size() as f64)));
        }
        let output = self.lower(&mut graph, &names)?;
        Ok(Point::of_graph(graph, output, inputs, flat))
    }
}

impl Point {
    /// A graph without rows or tables, whose parameters `inputs` read `values`.
    #[doc(hidden)]
    pub fn of_graph(graph: Graph, output: Node, inputs: Vec<Node>, values: Vec<f64>) -> Self {
        Self { program: Program::new(graph, output, &inputs, &[]), inputs, values }
    }

    fn evaluate<T: Element>(&self, values: &[T]) -> T {
        self.program.without_rows(&self.program.hoist(values)).get(self.program.output)[0]
    }

    pub(crate) fn name_and_offset(&self, input: Node) -> (&str, usize) {
        match &self.program.graph[input].op {
            Op::Parameter { name, offset } => (name, *offset),
            _ => unreachable!("inputs are parameters"),
        }
    }

    /// The value of the formula.
    pub fn value(&self) -> f64 {
        self.evaluate(&self.values)
    }

    /// The gradient by one method.
    pub fn gradient(&self, method: Method) -> Vec<f64> {
        let (program, values) = (&self.program, &self.values);
        let mut gradient = vec![0.0; values.len()];
        let mut set = |offset: usize, part: &[f64]| gradient[offset..][..part.len()].copy_from_slice(part);
        match method {
            Method::Reverse => {
                let (hoisted, mut adjoints) = (program.hoist(values), Adjoints::default());
                program.pull_back(program.without_rows(&hoisted), &mut adjoints);
                program.finish(&hoisted, &mut adjoints, set);
            }
            Method::Forward => {
                let (hoisted, mut tangents) = (program.hoist(values), Tangents::default());
                (0..values.len()).for_each(|entry| {
                    set(entry, &[program.push_forward(program.without_rows(&hoisted), entry, &mut tangents)])
                });
            }
            Method::Symbolic => {
                let derivative = program.derive(true);
                let hoisted = derivative.program.hoist(values);
                derivative
                    .gradients
                    .iter()
                    .for_each(|&(offset, node)| set(offset, derivative.program.without_rows(&hoisted).get(node)));
            }
            Method::Numeric(scheme) => return scheme.gradient(|values| self.evaluate(values), values, None),
            Method::Reference => {
                return reference_gradient(|values| self.evaluate(values), values)
                    .iter()
                    .map(|entry| entry.to_f64())
                    .collect();
            }
        }
        gradient
    }

    /// The formula itself, to compare its size with that of its derivatives.
    pub fn expression(&self) -> Expression {
        Expression::of(&self.program.graph, self.program.output, "")
    }

    /// The derivative in each name, as the chain rule leaves it or simplified.
    pub fn derivatives(&self, simplify: bool) -> Vec<Expression> {
        let mut derivative = self.program.derive(simplify);
        let zero = derivative.program.graph.constant(0.0);
        let expression = |&input: &Node| {
            let (name, offset) = self.name_and_offset(input);
            let found = derivative.gradients.iter().find(|&&(at, _)| at == offset);
            Expression::of(&derivative.program.graph, found.map_or(zero, |&(_, node)| node), name)
        };
        self.inputs.iter().map(expression).collect()
    }

    /// Every step with its value, its adjoint, and its tangent along one entry of the gradient.
    pub fn trace(&self, entry: usize) -> Trace {
        Trace::of(self, entry)
    }
}

impl Expression {
    fn of(graph: &Graph, root: Node, name: &str) -> Self {
        const LONGEST_LINE: u64 = 200;
        let order = graph.needed(&[root], &[]);
        let (mut sizes, mut uses) = (vec![1u64; root.0 + 1], vec![0; root.0 + 1]);
        for &node in &order {
            for operand in graph[node].op.operands() {
                sizes[node.0] = sizes[node.0].saturating_add(sizes[operand.0]);
                uses[operand.0] += 1;
            }
        }
        let write = |notation| {
            let (mut printer, mut lines) = (Printer::new(graph, notation), Vec::new());
            for &node in &order {
                let text = printer.print(node);
                if node == root {
                    lines.push(text);
                } else if sizes[root.0] > LONGEST_LINE && uses[node.0] > 1 && sizes[node.0] > 3 {
                    let part = if notation == Notation::Latex {
                        format!("t_{{{}}}", lines.len() + 1)
                    } else {
                        format!("t{}", lines.len() + 1)
                    };
                    lines.push(format!("{part} = {text}"));
                    printer.rename(node, part);
                }
            }
            lines.join(if notation == Notation::Latex { " \\\\\n" } else { "\n" })
        };
        let (text, latex) = (write(Notation::Text), write(Notation::Latex));
        Self { name: name.to_owned(), text, latex, nodes: sizes[root.0], distinct_nodes: order.len() }
    }
}
