//! Building an ONNX graph, one named value at a time.

use std::cell::RefCell;

use super::proto::{self, Attribute, Graph, Node, Tensor};

/// A value of the graph.
#[derive(Clone, Copy, Debug)]
pub struct Value(usize);

pub const INPUT: Value = Value(0);

impl Value {
    fn name(self) -> String {
        if self.0 == 0 { "X".to_owned() } else { format!("v{}", self.0) }
    }
}

pub struct Builder {
    graph: RefCell<Graph>,
    pub float: i32,
}

impl Builder {
    pub fn new(float: i32) -> Self {
        Self { graph: RefCell::default(), float }
    }

    fn next(&self) -> Value {
        let graph = self.graph.borrow();
        Value(1 + graph.node.len() + graph.initializer.len())
    }

    fn tensor(&self, tensor: Tensor, dimensions: &[usize]) -> Value {
        let value = self.next();
        self.graph.borrow_mut().initializer.push(Tensor {
            name: value.name(),
            dims: dimensions.iter().map(|&size| size as i64).collect(),
            ..tensor
        });
        value
    }

    pub fn floats(&self, values: &[f64], dimensions: &[usize]) -> Value {
        let bytes = |&value: &f64| {
            if self.float == proto::DOUBLE {
                value.to_le_bytes().to_vec()
            } else {
                (value as f32).to_le_bytes().to_vec()
            }
        };
        self.tensor(
            Tensor { data_type: self.float, raw_data: values.iter().flat_map(bytes).collect(), ..Tensor::default() },
            dimensions,
        )
    }

    pub fn vector(&self, values: &[f64]) -> Value {
        self.floats(values, &[values.len()])
    }

    pub fn number(&self, value: f64) -> Value {
        self.floats(&[value], &[])
    }

    pub fn integers(&self, values: &[i64], dimensions: &[usize]) -> Value {
        self.tensor(
            Tensor {
                data_type: proto::INT64,
                raw_data: values.iter().flat_map(|value| value.to_le_bytes()).collect(),
                ..Tensor::default()
            },
            dimensions,
        )
    }

    pub fn texts(&self, values: &[String]) -> Value {
        self.tensor(
            Tensor { data_type: proto::STRING, string_data: values.to_vec(), ..Tensor::default() },
            &[values.len()],
        )
    }

    /// `perm` and `axes` are lists; every other attribute is one integer.
    pub fn op_with(&self, operator: &str, inputs: &[Value], attributes: &[(&str, &[i64])]) -> Value {
        let attribute = |&(name, values): &(&str, &[i64])| match name {
            "perm" | "axes" => Attribute { name: name.to_owned(), i: None, ints: values.to_vec(), kind: 7 },
            _ => Attribute { name: name.to_owned(), i: Some(values[0]), ints: Vec::new(), kind: 2 },
        };
        let (value, input) = (self.next(), inputs.iter().map(|input| input.name()).collect());
        self.graph.borrow_mut().node.push(Node {
            input,
            output: vec![value.name()],
            op_type: operator.to_owned(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        value
    }

    pub fn op(&self, operator: &str, inputs: &[Value]) -> Value {
        self.op_with(operator, inputs, &[])
    }

    /// The sum along the last axis, which stays as an axis of length 1.
    pub fn sum(&self, value: Value) -> Value {
        self.op("ReduceSum", &[value, self.integers(&[-1], &[1])])
    }

    pub fn sum_of_squares(&self, value: Value) -> Value {
        self.sum(self.op("Mul", &[value, value]))
    }

    /// `a / b`, or `a` where `b` is 0.
    pub fn divide_unless_zero(&self, a: Value, b: Value) -> Value {
        self.op("Div", &[a, self.op("Where", &[self.op("Greater", &[b, self.number(0.0)]), b, self.number(1.0)])])
    }

    pub fn finish(self, outputs: [(&str, Value); 2]) -> Graph {
        let rename = |(name, value): (&str, Value)| Node {
            input: vec![value.name()],
            output: vec![name.to_owned()],
            op_type: "Identity".to_owned(),
            attribute: Vec::new(),
        };
        let mut graph = self.graph.into_inner();
        graph.node.extend(outputs.map(rename));
        graph
    }
}
