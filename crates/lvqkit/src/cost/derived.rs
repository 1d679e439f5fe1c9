//! The gradients that are derived from the cost's graph: reverse, forward, symbolic, numeric and the reference.

use lvqkit_diff::graph::{Adjoints, Axis, Batch, Element, Frame, Hoisted, Node, Program, Stage, Tangents};
use lvqkit_diff::{Scalar, Scheme, Wide};
use lvqkit_kernel::TILE;

use super::contest::Contest;
use super::samples::LabelledBlock;
use super::{Method, Request, Rule, Score};
use crate::float::{Float, room, wide_sum};
use crate::network::graph::{CostGraph, input};
use crate::network::{Metric, Network};
use crate::search::{Geometry, fill_gaps};
use crate::{Error, ErrorKind, Result};

/// The most numbers that one thread may hold for a block.
const MAX_FRAME: usize = 1 << 27;

struct Route<T> {
    program: Program,
    projection: Option<Node>,
    /// The symbolic method's expression for each parameter, by its offset.
    gradients: Vec<(usize, Node)>,
    hoisted: Option<Hoisted<T>>,
}

pub(super) struct Derived<T> {
    rule: Rule,
    /// One for complete rows, and one for rows with gaps if there are any.
    routes: Vec<Route<T>>,
    /// The reference takes the route for gaps throughout. It forms x − w before anything else, which
    /// spares it the projection of every prototype.
    all_as_gaps: bool,
    exact_parameters: Vec<f64>,
}

pub(super) struct Scratch<T> {
    contest: Contest<T>,
    frames: [Frame<T>; 2],
    inputs: Vec<Vec<T>>,
    projected: Vec<T>,
    tangents: [Tangents<T>; 2],
    adjoints: [Adjoints<T>; 2],
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        let (frames, tangents, adjoints) = Default::default();
        Self { contest: Contest::default(), frames, inputs: Vec::new(), projected: Vec::new(), tangents, adjoints }
    }
}

pub(super) struct Sums<T> {
    adjoints: [Adjoints<T>; 2],
    flat: Vec<f64>,
}

impl<T> Default for Sums<T> {
    fn default() -> Self {
        Self { adjoints: Default::default(), flat: Vec::new() }
    }
}

impl<T: Float> Derived<T> {
    pub fn new(network: &Network, rule: Rule, has_gaps: bool) -> Result<Self> {
        let route = |gaps| {
            let CostGraph { mut program, projection } = network.cost_graph(gaps)?;
            let mut gradients = Vec::new();
            if rule == Rule::Symbolic {
                let derivative = program.derive(true);
                (program, gradients) = (derivative.program, derivative.gradients);
            }
            let copies = |node: &Node| if let Axis::Table(items) = program.graph[*node].axis { items } else { 1 };
            let numbers: usize =
                program.order.iter().map(|node| copies(node) * program.graph[*node].shape.size()).sum();
            if numbers > MAX_FRAME {
                let message =
                    format!("this gradient method would hold {numbers} numbers at once, past the limit of {MAX_FRAME}");
                return Err(Error::setting(message).with_help("use `gradient` manual or reverse, or a smaller model"));
            }
            Ok(Route { program, projection, gradients, hoisted: None })
        };
        let all_as_gaps = rule == Rule::Reference && !matches!(network.metric, Metric::Layer { .. });
        let kinds: &[bool] = if has_gaps || all_as_gaps { &[false, true] } else { &[false] };
        Ok(Self {
            rule,
            routes: kinds.iter().copied().map(route).collect::<Result<_>>()?,
            all_as_gaps,
            exact_parameters: Vec::new(),
        })
    }
}

/// The block's inputs by slot.
fn gather_inputs<'a, T>(block: LabelledBlock<'a, T>, buffers: &'a [Vec<T>]) -> Vec<&'a [T]> {
    let mut inputs: Vec<&[T]> = buffers.iter().map(Vec::as_slice).collect();
    (inputs[input::ROWS], inputs[input::WEIGHTS]) = (block.rows.values, block.weights);
    inputs
}

/// Fills in the inputs and indices that follow from the contest.
fn follow_contest<T: Float>(
    geometry: &Geometry<T>,
    block: LabelledBlock<T>,
    gaps: bool,
    contest: &mut Contest<T>,
    inputs: &mut [Vec<T>],
) {
    let (network, slots) = (&geometry.network, geometry.network.slots());
    contest.indices.resize_with(if network.metrics > 1 { 2 * slots } else { slots }, Vec::new);
    let (prototypes, metrics) = contest.indices.split_at_mut(slots);
    for (metrics, prototypes) in metrics.iter_mut().zip(&*prototypes) {
        metrics.clear();
        metrics.extend(prototypes.iter().map(|&k| network.prototype_metrics[k as usize] as u32));
    }
    for (slot, prototypes) in prototypes.iter().enumerate().filter(|_| gaps) {
        let filled = &mut inputs[input::filled(slot)];
        filled.resize(block.rows.values.len(), T::ZERO);
        fill_gaps(block.rows.values, network.features, geometry.prototypes(), prototypes, filled);
    }
    if network.temperature().is_some() {
        for (slot, nearest) in input::NEAREST.into_iter().zip(&contest.nearest) {
            inputs[slot] = nearest.iter().map(|&distance| network.response.value(distance)).collect();
        }
        for (slot, &class) in network.prototype_classes.iter().enumerate() {
            inputs[input::is_right(slot)] =
                block.labels.iter().map(|&label| T::of(f64::from(label as usize == class))).collect();
        }
    }
}

/// A finite difference of the block's cost, with the winners held fixed. Each row's own difference is
/// taken before the rows are added, which keeps the digits that a large sum would round away.
fn difference<E: Element>(
    program: &Program,
    batch: Batch<E>,
    parameters: &mut [E],
    entry: usize,
    (scheme, step): (Scheme, Option<f64>),
    frame: &mut Frame<E>,
) -> f64 {
    let mut baseline: Option<Vec<E>> = None;
    let cost = |parameters: &[E]| {
        let hoisted = program.hoist(parameters);
        let costs = program.run_all(&hoisted, frame, batch).get(program.output);
        let baseline = baseline.get_or_insert_with(|| costs.to_vec());
        costs.iter().zip(baseline).fold(E::from_f64(0.0), |sum, (&cost, baseline)| sum + (cost - *baseline))
    };
    scheme.partial(cost, parameters, entry, step).to_f64()
}

impl<T: Float> Method<T> for Derived<T> {
    type Scratch = Scratch<T>;
    type Sums = Sums<T>;

    fn prepare(&mut self, geometry: &Geometry<T>, parameters: &[f64]) {
        self.routes.iter_mut().for_each(|route| route.hoisted = Some(route.program.hoist(&geometry.parameters)));
        if self.rule == Rule::Reference {
            self.exact_parameters = parameters.to_vec();
        }
    }

    fn block_rows(&self, network: &Network) -> usize {
        let row_size = self.routes.iter().map(|route| route.program.row_size()).max().unwrap_or(1);
        let wanted = match self.rule {
            Rule::Reverse if network.metrics > 1 => 12 * TILE,
            Rule::Reverse if row_size <= 64 => 6 * TILE,
            Rule::Reverse => 3 * TILE,
            // These repeat the hoisted work for each block.
            _ => 16 * TILE,
        };
        wanted.min((1 << 21) / row_size.max(1)).max(1)
    }

    fn add_block(
        &self,
        geometry: &Geometry<T>,
        block: LabelledBlock<T>,
        request: Request,
        scratch: &mut Scratch<T>,
        sums: Option<&mut Sums<T>>,
    ) -> Result<Score> {
        let Scratch { contest, frames, inputs, projected, tangents, adjoints } = scratch;
        let (gaps, count) = (block.rows.gaps || self.all_as_gaps, block.labels.len());
        let way = usize::from(gaps);
        let Route { program, projection, gradients, hoisted: Some(hoisted) } = &self.routes[way] else {
            unreachable!("prepared before any block")
        };
        let frame = &mut frames[way];
        inputs.resize_with(input::filled(geometry.network.slots()), Vec::new);
        if gaps {
            inputs[input::GAPS] = block.rows.values.iter().map(|cell| T::of(f64::from(cell.is_gap()))).collect();
        }

        let early_inputs = gather_inputs(block, inputs);
        let batch = Batch { count, inputs: &early_inputs, indices: &[] };
        program.run(Stage::Rows, hoisted, frame, batch);
        let projected = match projection {
            Some(node) => program.scope(hoisted, frame, batch).get(*node),
            None => geometry.project(block.rows, projected, None),
        };
        let accuracy = contest.hold(geometry, block, projected)?;
        follow_contest(geometry, block, gaps, contest, inputs);

        let inputs = gather_inputs(block, inputs);
        let batch = Batch { count, inputs: &inputs, indices: &contest.indices };
        program.run(Stage::Indexed, hoisted, frame, batch);
        let scope = program.scope(hoisted, frame, batch);
        let score = Score { cost: wide_sum(scope.get(program.output)), accuracy };
        if !score.cost.is_finite() {
            let row = scope.get(program.output).iter().position(|cost| !cost.wide().is_finite()).unwrap_or(0);
            let error = Error::new(ErrorKind::Diverged, "its cost is not finite").at_row(row);
            return Err(error.with_help("`activation` must be defined for every mu from -1 to 1"));
        }
        let Some(sums) = sums else { return Ok(score) };
        if self.rule == Rule::Reverse {
            // The rows' adjoints stay with the thread, and only those of the parameters go to the task.
            program.lend_hoisted(&mut sums.adjoints[way], &mut adjoints[way]);
            program.pull_back(scope, &mut adjoints[way]);
            program.lend_hoisted(&mut sums.adjoints[way], &mut adjoints[way]);
            return Ok(score);
        }

        sums.flat.resize(geometry.parameters.len(), 0.0);
        let mut each_entry = |slope: &mut dyn FnMut(usize) -> f64| -> Result<()> {
            for at in 0..request.entries.map_or(sums.flat.len(), <[usize]>::len) {
                request.check_stop()?;
                let entry = request.entries.map_or(at, |entries| entries[at]);
                sums.flat[entry] += slope(entry);
            }
            Ok(())
        };
        match self.rule {
            Rule::Forward => each_entry(&mut |entry| program.push_forward(scope, entry, &mut tangents[way]).wide())?,
            Rule::Numeric(scheme, step) => {
                let mut parameters = geometry.parameters.clone();
                each_entry(&mut |entry| difference(program, batch, &mut parameters, entry, (scheme, step), frame))?;
            }
            Rule::Reference => {
                let widen = |values: &&[T]| values.iter().map(|value| Wide::from_f64(value.wide())).collect::<Vec<_>>();
                let (inputs, mut frame) = (inputs.iter().map(widen).collect::<Vec<_>>(), Frame::default());
                let batch = Batch {
                    count,
                    inputs: &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                    indices: batch.indices,
                };
                let mut parameters: Vec<Wide> =
                    self.exact_parameters.iter().map(|&value| Wide::from_f64(value)).collect();
                each_entry(&mut |entry| {
                    difference(program, batch, &mut parameters, entry, (Scheme::Central, None), &mut frame)
                })?;
            }
            _ => gradients.iter().for_each(|&(offset, node)| add_at(&mut sums.flat, offset, scope.get(node))),
        }
        Ok(score)
    }

    fn merge(&self, total: &mut Sums<T>, part: &mut Sums<T>) {
        for (way, route) in self.routes.iter().enumerate() {
            route.program.hand_over(&mut part.adjoints[way], &mut total.adjoints[way]);
        }
        add_at(room(&mut total.flat, part.flat.len()), 0, &part.flat);
        part.flat.clear();
    }

    fn finish(&self, _: &Geometry<T>, sums: &mut Sums<T>, gradient: &mut [f64]) {
        for (Route { program, hoisted, .. }, adjoints) in self.routes.iter().zip(&mut sums.adjoints) {
            if let (Rule::Reverse, Some(hoisted)) = (self.rule, hoisted) {
                program.finish(hoisted, adjoints, |offset, part| add_at(gradient, offset, part));
                adjoints.clear();
            }
        }
        add_at(gradient, 0, &sums.flat);
        sums.flat.clear();
    }
}

fn add_at<T: Float>(gradient: &mut [f64], offset: usize, part: &[T]) {
    gradient[offset..].iter_mut().zip(part).for_each(|(entry, value)| *entry += value.wide());
}
