//! The cost of regularised matrix LVQ: −ln p, where p adds up softmax(s) over the prototypes of the row's class.
//!
//! A prototype's score is s = b − β (ν + 1) ln(1 + d / ν), as in Student's t-distribution. Far from all the prototypes
//! their scores draw together, so a far row is not a sure one. The bias b and the sharpness β are learned.

use lvqkit_diff::graph::{Binary, Graph, Node, Shape, Unary};
use lvqkit_kernel::Isa;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::definition::{Contenders, Loss, LossBlock, LossOperands, LossOptions, Mixture, Pooling, Tails, Winners};
use crate::parameters::{Block, Operands, Owner, Parameters, Parametrisation, Sizes};
use crate::support::error::Result;
use crate::support::float::{Float, dot, grown_to, wide_sum};
use crate::support::keys::{KeyReader, KeyWriter, ensure};

pub(crate) const BIASES: &str = "biases";
pub(crate) const SHARPNESS: &str = "sharpness";
const TAIL: &str = "tail";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Student {
    /// The degrees of freedom ν. The larger it is, the more the scores are those of a normal distribution.
    pub tail: f64,
}

/// The biases and the sharpness.
fn own_values<'a, T: Copy>(parameters: Parameters<'a, T>) -> (&'a [T], T) {
    let (&sharpness, biases) = parameters.values[parameters.layout.loss_range()].split_last().expect("it has blocks");
    (biases, sharpness)
}

impl Student {
    /// β (ν + 1) ln(1 + d / ν), which is what a distance takes from a score.
    fn fall_node(&self, graph: &mut Graph, parameters: &Operands, distance: Node) -> Node {
        let [one, tail, growth] = [1.0, self.tail, self.tail + 1.0].map(|value| graph.constant(value));
        let decay = graph.mul(growth, parameters.block(Owner::Loss, SHARPNESS));
        let ratio = graph.binary(Binary::Div, distance, tail);
        let base = graph.add(one, ratio);
        let logarithm = graph.unary(Unary::Log, base);
        graph.mul(decay, logarithm)
    }

    /// ln Σ eˢ, over all the prototypes or over the right ones only. The scores are measured from the fall at the
    /// `nearest` of those, which keeps the sum in range.
    fn log_sum_node(&self, graph: &mut Graph, operands: &LossOperands, nearest: Node, right_only: bool) -> Node {
        let (shift, count) = (self.fall_node(graph, &operands.parameters, nearest), operands.responses.len());
        let mut total = None;
        for (k, (&distance, &is_right)) in operands.responses.iter().zip(&operands.is_right).enumerate() {
            let masked = |graph: &mut Graph, node| if right_only { graph.mul(is_right, node) } else { node };
            let unit = graph.unit_vector(k, count);
            let bias = graph.dot(unit, operands.parameters.block(Owner::Loss, BIASES));
            let fall = self.fall_node(graph, &operands.parameters, distance);
            let lead = graph.sub(shift, fall);
            let exponent = graph.add(bias, lead);
            // The exponent is masked too, since that of a nearer prototype of another class could overflow.
            let exponent = masked(graph, exponent);
            let term = graph.unary(Unary::Exp, exponent);
            let term = masked(graph, term);
            total = Some(total.map_or(term, |total| graph.add(total, term)));
        }
        let shifted = graph.unary(Unary::Log, total.expect("a model has prototypes"));
        graph.sub(shifted, shift)
    }
}

impl Loss for Student {
    fn new(options: LossOptions) -> Result<Self> {
        options.refuse_activation("the student cost of rmlvq", "leave it out, or choose `model` gmlvq")?;
        // The plan of a fit puts its own tail in place of this one.
        Ok(Self { tail: 1.0 })
    }

    fn read(_: &str, keys: &mut KeyReader, _: bool) -> Result<Self> {
        let tail = keys.required(TAIL)?;
        ensure((1e-6..=1e6).contains(&tail), TAIL, "must be from 0.000001 to 1000000")?;
        Ok(Self { tail })
    }

    fn write(&self, keys: &mut KeyWriter) {
        keys.put_since(2, TAIL, json!(self.tail));
    }

    fn contenders(&self) -> Contenders {
        Contenders::All
    }

    fn pooling(&self) -> Pooling {
        Pooling::Sum
    }

    fn blocks(&self, sizes: &Sizes) -> Vec<Block> {
        vec![
            Block::new(Owner::Loss, BIASES, Shape::Vector(sizes.prototypes())),
            Block::new(Owner::Loss, SHARPNESS, Shape::Scalar).parametrised(Parametrisation::Positive),
        ]
    }

    fn node(&self, graph: &mut Graph, operands: &LossOperands) -> Result<Node> {
        let of_all = self.log_sum_node(graph, operands, operands.nearest, false);
        let of_right = self.log_sum_node(graph, operands, operands.nearest_right, true);
        Ok(graph.sub(of_all, of_right))
    }

    fn tails(&self, parameters: Parameters<f64>) -> Option<Tails> {
        let (biases, sharpness) = own_values(parameters);
        Some(Tails { biases: biases.to_vec(), decay: sharpness * (self.tail + 1.0), tail: self.tail })
    }

    fn score_node(&self, graph: &mut Graph, parameters: &Operands, responses: Node) -> Option<Node> {
        let falls = self.fall_node(graph, parameters, responses);
        Some(graph.sub(parameters.block(Owner::Loss, BIASES), falls))
    }

    fn takes_homes(&self) -> bool {
        true
    }

    fn has_hand_gradient(&self) -> bool {
        true
    }

    /// A term is measured from the nearest right prototype if it is a right one, and otherwise from the nearest of
    /// all. So one exponential for each pair of a row and a prototype serves both sums.
    fn weigh<T: Float>(&self, block: &LossBlock<T>, winners: &mut Winners<T>) -> Option<f64> {
        let (sizes, rows, (biases, sharpness)) =
            (block.parameters.sizes, block.labels.len(), own_values(block.parameters));
        let (one, inverse_tail, decay) = (T::of(1.0), T::of(1.0 / self.tail), sharpness * T::of(self.tail + 1.0));
        let Winners { distances, nearest, nearest_right, mixture, .. } = winners;
        let Mixture { logarithms, terms, class_sums, per_row } = mixture;
        let (logarithms, terms) =
            (grown_to(logarithms, distances.len() * rows), grown_to(terms, distances.len() * rows));
        let class_sums = grown_to(class_sums, sizes.classes * rows);
        class_sums.fill(T::ZERO);
        let [of_nearest, of_nearest_right, right, wrong, best_wrong] = per_row.each_mut().map(|buffer| {
            buffer.clear();
            grown_to(buffer, rows)
        });
        let (labels, weights) = (&block.labels[..rows], &block.weights[..rows]);

        Some(Isa::best().vectorize(
            #[inline(always)]
            || {
                for row in 0..rows {
                    of_nearest[row] = (one + nearest[row] * inverse_tail).quick_ln();
                    of_nearest_right[row] = (one + nearest_right[row] * inverse_tail).quick_ln();
                }
                for (k, &class) in sizes.prototype_classes.iter().enumerate() {
                    let (logarithms, terms) = (&mut logarithms[k * rows..][..rows], &mut terms[k * rows..][..rows]);
                    for (logarithm, &distance) in logarithms.iter_mut().zip(&distances[k]) {
                        *logarithm = (one + distance * inverse_tail).quick_ln();
                    }
                    let shifts = labels.iter().zip(&*of_nearest).zip(&*of_nearest_right);
                    let (bias, class_sums) = (biases[k], &mut class_sums[class * rows..][..rows]);
                    for (((term, &logarithm), ((&label, &of_all), &of_right)), sum) in
                        terms.iter_mut().zip(&*logarithms).zip(shifts).zip(class_sums)
                    {
                        let shift = if label == class as u32 { of_right } else { of_all };
                        let exponent = bias - decay * (logarithm - shift);
                        let value = exponent.quick_exp();
                        *term = if exponent < T::NEGLIGIBLE_EXPONENT { T::ZERO } else { value };
                        *sum += *term;
                    }
                }
                for (class, sums) in class_sums.chunks(rows).enumerate() {
                    let totals = right.iter_mut().zip(wrong.iter_mut()).zip(best_wrong.iter_mut());
                    for (((right, wrong), best_wrong), (&sum, &label)) in totals.zip(sums.iter().zip(labels)) {
                        let (own, other) = if label == class as u32 { (sum, T::ZERO) } else { (T::ZERO, sum) };
                        *right += own;
                        *wrong += other;
                        *best_wrong = if other > *best_wrong { other } else { *best_wrong };
                    }
                }
                for row in 0..rows {
                    let lag = decay * (of_nearest_right[row] - of_nearest[row]);
                    let is_right = right[row] * (-lag).quick_exp() > best_wrong[row];
                    best_wrong[row] = if is_right { weights[row] } else { T::ZERO };
                }
                wide_sum(best_wrong)
            },
        ))
    }

    fn differentiate<T: Float>(&self, block: LossBlock<T>, winners: &mut Winners<T>, own_gradient: &mut [f64]) -> f64 {
        let (sizes, rows, (_, sharpness)) = (block.parameters.sizes, block.labels.len(), own_values(block.parameters));
        let (tail, decay) = (T::of(self.tail), sharpness * T::of(self.tail + 1.0));
        let Mixture { logarithms, terms, per_row, .. } = &mut winners.mixture;
        let [of_nearest, of_nearest_right, right, wrong, costs] = per_row.each_mut().map(|buffer| &mut buffer[..rows]);
        let (labels, weights) = (&block.labels[..rows], &block.weights[..rows]);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                // The two sums become the factors that turn a right or a wrong term into the slope of the cost in its score.
                for row in 0..rows {
                    let lag = decay * (of_nearest_right[row] - of_nearest[row]);
                    let total = wrong[row] + right[row] * (-lag).quick_exp();
                    let cost = (total / right[row]).quick_ln() + lag;
                    let is_in_range = total > T::ZERO && right[row] > T::ZERO;
                    costs[row] = if is_in_range { weights[row] * cost } else { T::of(f64::INFINITY) };
                    right[row] = -weights[row] * wrong[row] / (total * right[row]);
                    wrong[row] = weights[row] / total;
                }
                for (k, &class) in sizes.prototype_classes.iter().enumerate() {
                    let (slopes, factors) = (&mut terms[k * rows..][..rows], labels.iter().zip(&*right).zip(&*wrong));
                    for ((slope, distance), ((&label, &right), &wrong)) in
                        slopes.iter_mut().zip(&mut winners.distances[k]).zip(factors)
                    {
                        *slope *= if label == class as u32 { right } else { wrong };
                        *distance = -*slope * decay / (tail + *distance);
                    }
                    own_gradient[k] += wide_sum(slopes);
                    own_gradient[sizes.prototypes()] -=
                        (self.tail + 1.0) * dot(slopes, &logarithms[k * rows..][..rows]).wide();
                }
                wide_sum(costs)
            },
        )
    }
}
