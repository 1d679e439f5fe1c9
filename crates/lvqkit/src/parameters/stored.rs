//! The blocks as nested JSON lists, for the model file.

use serde_json::{Map, Value};

use super::block::{Block, Copies, Owner};
use super::layout::{Parameters, Sizes};
use crate::support::error::Result;
use crate::support::keys::{KeyReader, KeyWriter, ensure_length};

fn nested(values: &[f64], dimensions: &[usize]) -> Value {
    match dimensions {
        [] => values[0].into(),
        [count, rest @ ..] => values.chunks(values.len() / count).map(|part| nested(part, rest)).collect(),
    }
}

/// An array of any number of dimensions, with its entries in one list.
pub(crate) struct Flattened {
    pub dimensions: Vec<usize>,
    pub values: Vec<f64>,
}

/// Reads a number or nested lists of numbers. Lists that are ragged or empty give `None`.
pub(crate) fn flattened(value: &Value) -> Option<Flattened> {
    let Value::Array(items) = value else {
        return Some(Flattened { dimensions: Vec::new(), values: vec![value.as_f64()?] });
    };
    let mut all = flattened(items.first()?)?;
    for item in &items[1..] {
        all.values.extend(flattened(item).filter(|item| item.dimensions == all.dimensions)?.values);
    }
    all.dimensions.insert(0, items.len());
    Some(all)
}

impl<'a> Parameters<'a, f64> {
    /// Each parameter of the formulas by name: first the learned ones, and then the constants.
    pub fn of_formulas(&self) -> Vec<(&'a str, Flattened)> {
        let learned = self.layout.blocks_of(Owner::Formula).map(|block| {
            let values = self.values[block.range.clone()].to_vec();
            (block.name.as_str(), Flattened { dimensions: self.sizes.dimensions(block), values })
        });
        let constants = self.layout.constants.iter().map(|constant| {
            let values = constant.values.clone();
            (constant.name.as_str(), Flattened { dimensions: constant.shape.dimensions(), values })
        });
        learned.chain(constants).collect()
    }

    /// Writes each block under its name, and those of the formulas together under "params".
    /// A gradient is written in the same way, but it has no entries for the constants.
    pub fn write(&self, keys: &mut KeyWriter, with_constants: bool) {
        let write_blocks = |keys: &mut KeyWriter, owner: Owner| {
            for block in self.layout.blocks_of(owner) {
                keys.put(&block.name, nested(&self.values[block.range.clone()], &self.sizes.dimensions(block)));
            }
        };
        write_blocks(keys, Owner::Prototypes);
        write_blocks(keys, Owner::Metric);
        let mut arrays = self.of_formulas();
        if !with_constants {
            arrays.truncate(self.layout.blocks_of(Owner::Formula).count());
        }
        if !arrays.is_empty() {
            let named = arrays.iter().map(|(name, array)| (name.to_string(), nested(&array.values, &array.dimensions)));
            keys.put("params", named.collect::<Map<_, _>>().into());
        }
        write_blocks(keys, Owner::Loss);
    }
}

/// A block as a file has it, before its sizes have been checked. One with fewer than three
/// dimensions is wrapped in lists of one item.
pub(crate) struct StoredBlock {
    lists: Vec<Vec<Vec<f64>>>,
    dimensions: usize,
}

impl StoredBlock {
    /// Only the block's name and its number of dimensions count here.
    pub fn read(keys: &mut KeyReader, block: &Block) -> Result<Self> {
        let dimensions = usize::from(block.copies != Copies::One) + block.shape.dimensions().len();
        let lists = match dimensions {
            0 => vec![vec![vec![keys.required(&block.name)?]]],
            1 => vec![vec![keys.required(&block.name)?]],
            2 => vec![keys.required(&block.name)?],
            _ => keys.required(&block.name)?,
        };
        Ok(Self { lists, dimensions })
    }

    /// The length of the first list at each depth.
    pub fn leading_lengths(&self) -> Vec<usize> {
        let matrix = self.lists.first();
        let row = matrix.and_then(|matrix| matrix.first());
        [self.lists.len(), matrix.map_or(0, Vec::len), row.map_or(0, Vec::len)][3 - self.dimensions..].to_vec()
    }

    /// Checks that every list has the length that the block needs, and appends the entries.
    pub fn append_to(self, values: &mut Vec<f64>, block: &Block, sizes: &Sizes) -> Result<()> {
        let (wanted, wrappers) = (sizes.dimensions(block), 3 - self.dimensions);
        let check = |indices: &[usize], found: usize| {
            let Some(axis) = indices.len().checked_sub(wrappers) else { return Ok(()) };
            let things = match block.copies {
                Copies::PerPrototype if axis == 0 => "prototypes",
                Copies::PerMetric if axis == 0 => "metrics",
                _ if block.spans_features && axis + 1 == wanted.len() => "features",
                _ if block.owner == Owner::Loss => "prototypes",
                _ if block.copies == Copies::One && block.shape.dimensions().len() == 2 => {
                    ["segments", "features"][axis]
                }
                _ => "rows in the metric's first matrix",
            };
            let path: String = indices[wrappers..].iter().map(|index| format!("[{index}]")).collect();
            ensure_length(&format!("{}{path}", block.name), found, wanted[axis], things)
        };
        check(&[], self.lists.len())?;
        for (i, matrix) in self.lists.into_iter().enumerate() {
            check(&[i], matrix.len())?;
            for (j, row) in matrix.into_iter().enumerate() {
                check(&[i, j], row.len())?;
                values.extend(row);
            }
        }
        Ok(())
    }
}
