//! The search under a formula.
//!
//! A sum of the form Σ c · f(u − v), with f a square or an absolute value, u from the row and c and
//! v from the prototype, runs on the kernel for all prototypes at once. Whatever else the formula
//! has is then evaluated one prototype at a time.

use lvqkit_diff::graph::{Axis, Batch, Binary, Frame, Graph, Hoisted, Node, Op, Program, Stage, Unary};
use lvqkit_kernel::{Column, Isa, Term, pair_sums, transpose};

use super::{Block, fill_gaps};
use crate::float::{Float, room};
use crate::network::Network;
use crate::network::graph::input;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug)]
struct FusedSum {
    result: Node,
    term: Term,
    rows: Node,
    points: Node,
    weights: Option<Node>,
}

impl FusedSum {
    fn recognise(graph: &Graph, result: Node) -> Option<Self> {
        let per_prototype = |node: Node| match graph[node].op {
            Op::Gather { table, .. } => Some(table),
            _ => (graph[node].stage == Stage::Hoisted).then_some(node),
        };
        let of_difference = |difference: Node, term, weights| {
            let Op::Binary(Binary::Sub, [a, b]) = graph[difference].op else { return None };
            let (rows, other) = if graph[a].stage == Stage::Rows { (a, b) } else { (b, a) };
            let points = per_prototype(other)?;
            (graph[rows].stage == Stage::Rows && graph[rows].shape == graph[points].shape).then_some(Self {
                result,
                term,
                rows,
                points,
                weights,
            })
        };
        let of_term = |node: Node, weights| match graph[node].op {
            Op::Unary(Unary::Square, difference) => of_difference(difference, Term::Square, weights),
            Op::Unary(Unary::Abs, difference) => of_difference(difference, Term::Abs, weights),
            _ => None,
        };
        let weighted = |weights: Node, node: Node| of_term(node, Some(per_prototype(weights)?));
        match graph[result].op {
            Op::Sum(terms) => of_term(terms, None),
            Op::Dot([a, b]) if a == b => of_difference(a, Term::Square, None),
            Op::Dot([a, b]) => weighted(a, b).or_else(|| weighted(b, a)),
            _ => None,
        }
    }
}

#[derive(Debug)]
struct Route<T> {
    program: Program,
    sums: Vec<FusedSum>,
    hoisted: Option<Hoisted<T>>,
    /// For each sum: its points and weights, one for each prototype.
    tables: Vec<(Vec<T>, Option<Vec<T>>)>,
}

/// One route for complete rows, and one for rows with gaps.
#[derive(Debug)]
pub(super) struct FormulaSearch<T> {
    routes: Vec<Route<T>>,
    prototypes: usize,
}

#[derive(Debug)]
pub(super) struct FormulaScratch<T> {
    frames: [Frame<T>; 2],
    columns: Vec<Column<T>>,
    sums: Vec<Column<T>>,
    gaps: Vec<T>,
    filled: Vec<T>,
    indices: [Vec<u32>; 1],
}

impl<T> Default for FormulaScratch<T> {
    fn default() -> Self {
        Self {
            frames: Default::default(),
            columns: Vec::new(),
            sums: Vec::new(),
            gaps: Vec::new(),
            filled: Vec::new(),
            indices: Default::default(),
        }
    }
}

impl<T: Float> FormulaSearch<T> {
    pub fn new(network: &Network) -> Result<Self> {
        let route = |gaps| {
            let (graph, output) = network.search_graph(gaps)?;
            if graph[output].axis != Axis::Row || graph[output].stage != Stage::Indexed {
                return Err(Error::setting("`distance` must depend on both x and w"));
            }
            let sums: Vec<FusedSum> =
                graph.needed(&[output], &[]).into_iter().filter_map(|node| FusedSum::recognise(&graph, node)).collect();
            let also: Vec<Node> =
                sums.iter().flat_map(|sum| [Some(sum.rows), Some(sum.points), sum.weights]).flatten().collect();
            let given: Vec<Node> =
                sums.iter().map(|sum| sum.result).filter(|&node| graph[node].stage == Stage::Indexed).collect();
            let sums = sums.into_iter().filter(|sum| given.contains(&sum.result)).collect();
            Ok(Route { program: Program::new(graph, output, &also, &given), sums, hoisted: None, tables: Vec::new() })
        };
        // A layer's inputs are filled, so its prototypes never meet a gap.
        let kinds: &[bool] = if network.bias_range().is_empty() { &[false, true] } else { &[false] };
        Ok(Self { routes: kinds.iter().copied().map(route).collect::<Result<_>>()?, prototypes: network.prototypes() })
    }

    pub fn set(&mut self, parameters: &[T]) {
        for Route { program, sums, hoisted, tables } in &mut self.routes {
            let scope = program.without_rows(hoisted.insert(program.hoist(parameters)));
            let table = |node: Node| {
                scope.get(node).repeat(if program.graph[node].axis == Axis::Shared { self.prototypes } else { 1 })
            };
            *tables = sums.iter().map(|sum| (table(sum.points), sum.weights.map(table))).collect();
        }
    }

    pub fn measure(
        &self,
        rows: Block<T>,
        prototypes: &[T],
        scratch: &mut FormulaScratch<T>,
        out: &mut [Column<T>],
    ) -> Result<()> {
        let Route { program, sums, hoisted: Some(hoisted), tables } = &self.routes[usize::from(rows.gaps)] else {
            unreachable!("the parameters are set before any search")
        };
        let FormulaScratch { frames, columns, sums: results, gaps, filled, indices } = scratch;
        let (frame, width) = (&mut frames[usize::from(rows.gaps)], prototypes.len() / out.len());
        let count = rows.values.len() / width;
        gaps.clear();
        if rows.gaps {
            gaps.extend(rows.values.iter().map(|cell| T::of(f64::from(cell.is_gap()))));
        }
        let mut inputs = [&[][..]; 6];
        (inputs[input::ROWS], inputs[input::GAPS]) = (rows.values, gaps);
        let batch = Batch { count, inputs: &inputs, indices: &[] };
        program.run(Stage::Rows, hoisted, frame, batch);

        let results = room(results, sums.len() * out.len());
        for ((sum, (points, weights)), results) in sums.iter().zip(tables).zip(results.chunks_mut(out.len())) {
            let columns = room(columns, program.graph[sum.rows].shape.size());
            transpose(program.scope(hoisted, frame, batch).get(sum.rows), columns);
            if sum.result == program.output {
                pair_sums(
                    Isa::best(),
                    sum.term,
                    lvqkit_kernel::TileView { columns, count },
                    points,
                    weights.as_deref(),
                    out,
                );
                return check(out, count);
            }
            pair_sums(
                Isa::best(),
                sum.term,
                lvqkit_kernel::TileView { columns, count },
                points,
                weights.as_deref(),
                results,
            );
        }
        for (k, out) in out.iter_mut().enumerate() {
            indices[0].clear();
            indices[0].resize(count, k as u32);
            let mut inputs = inputs;
            if rows.gaps {
                fill_gaps(rows.values, width, prototypes, &indices[0], room(filled, count * width));
                inputs[input::filled(0)] = &filled[..count * width];
            }
            for (sum, results) in sums.iter().zip(results.chunks(self.prototypes)) {
                results[k].0[..count].clone_into(frame.given(sum.result));
            }
            let batch = Batch { count, inputs: &inputs, indices };
            program.run(Stage::Indexed, hoisted, frame, batch);
            out.0[..count].copy_from_slice(program.scope(hoisted, frame, batch).get(program.output));
        }
        check(out, count)
    }
}

fn check<T: Float>(distances: &mut [Column<T>], count: usize) -> Result<()> {
    let is_sound = |distance: T| (distance >= T::ZERO) & (distance < T::of(f64::INFINITY));
    let mut all_sound = true;
    T::vectorize(
        #[inline(always)]
        || {
            all_sound = distances.iter().fold(true, |all, column| {
                column.0[..count].iter().fold(all, |all, &distance| all & is_sound(distance))
            });
        },
    );
    for lane in (0..count).filter(|_| !all_sound) {
        for (k, column) in distances.iter_mut().enumerate() {
            let distance = column.0[lane];
            // 1 − cos and its like round to just below zero on a prototype.
            if distance < T::ZERO && T::of(1.0) + distance / T::of(64.0) == T::of(1.0) {
                column.0[lane] = T::ZERO;
            } else if !is_sound(distance) {
                let kind = if distance < T::ZERO { ErrorKind::Setting } else { ErrorKind::Diverged };
                let error = Error::new(kind, format!("its distance to prototype {} is {}", k + 1, distance.wide()))
                    .at_row(lane);
                return Err(error.with_help(match distance.wide() {
                    ..0.0 => "`distance` must never go below 0; square a learned weight, as in a^2",
                    f64::INFINITY => "`distance` must stay finite; bound a learned power, as in 1 + sigmoid(q), and keep divisors from 0",
                    _ => "`distance` must be a number: add 1e-9 to a divisor that can be 0, and take abs before a root or a logarithm",
                }));
            }
        }
    }
    Ok(())
}
