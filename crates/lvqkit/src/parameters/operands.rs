//! The blocks as nodes of a graph.

use lvqkit_diff::graph::{Axis, Graph, Node};

use super::block::{Block, Copies, Owner};
use super::layout::Layout;

/// The nodes that a distance or a loss is built from. For training they stand for a block of rows
/// and all the prototypes, and in a trace for one row and one prototype.
#[derive(Clone, Debug)]
pub(crate) struct Operands<'a> {
    pub layout: &'a Layout,
    /// The row.
    pub x: Node,
    /// The prototype.
    pub w: Node,
    /// The blocks other than the prototypes.
    pub blocks: Vec<(&'a Block, Node)>,
    /// The node of each of the layout's constants.
    pub constants: Vec<Node>,
}

impl<'a> Operands<'a> {
    /// Adds every block to the graph, at its place in the flat vector.
    pub fn of_all_prototypes(graph: &mut Graph, layout: &'a Layout, x: Node) -> Self {
        let mut node_of = |block: &'a Block| {
            let axis = match block.copies {
                Copies::PerPrototype => Axis::Table(layout.sizes.prototypes()),
                Copies::PerMetric if layout.sizes.metrics > 1 => Axis::Table(layout.sizes.metrics),
                Copies::PerMetric | Copies::One => Axis::Shared,
            };
            (block, graph.parameter(&block.symbol, block.range.start, block.shape, axis))
        };
        let mut blocks: Vec<_> = layout.blocks().iter().map(&mut node_of).collect();
        let (_, w) = blocks.remove(0);
        Self { layout, x, w, blocks, constants: Self::constant_nodes(graph, layout) }
    }

    pub fn constant_nodes(graph: &mut Graph, layout: &Layout) -> Vec<Node> {
        layout.constants.iter().map(|constant| graph.fixed(&constant.name, &constant.values, constant.shape)).collect()
    }

    /// The node of a block that a metric or a loss has listed.
    pub fn block(&self, owner: Owner, name: &str) -> Node {
        let found = self.blocks.iter().find(|(block, _)| block.owner == owner && block.name == name);
        found.expect("a metric or a loss asks only for its own blocks").1
    }

    /// The parameters that a formula may read, by name. The local ones are left out unless they are asked for.
    pub fn formula_names(&self, with_local: bool) -> impl Iterator<Item = (&'a str, Node)> {
        let constants = self.layout.constants.iter().map(|constant| constant.name.as_str());
        let is_wanted =
            move |block: &Block| block.owner == Owner::Formula && (with_local || block.copies == Copies::One);
        let learned = self.blocks.iter().filter(move |(block, _)| is_wanted(block));
        constants.zip(self.constants.iter().copied()).chain(learned.map(|&(block, node)| (block.name.as_str(), node)))
    }
}
