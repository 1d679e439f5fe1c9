//! Matrix products over a block, where each row may pick its own matrix.

use lvqkit_kernel::{RowMap, Strided, Transfer, Write};

use super::evaluate::sized;
use super::{Element, Shape};

/// The rows of a block, sorted by the item that they pick.
#[derive(Clone, Debug, Default)]
pub(super) struct Groups(Vec<Vec<u32>>);

impl Groups {
    pub fn of(&mut self, indices: &[u32]) -> &Self {
        self.0.iter_mut().for_each(Vec::clear);
        for (row, &item) in indices.iter().enumerate() {
            self.0.resize_with(self.0.len().max(item as usize + 1), Vec::new);
            self.0[item as usize].push(row as u32);
        }
        self
    }

    fn iter(&self) -> impl Iterator<Item = (usize, &[u32])> {
        self.0.iter().map(Vec::as_slice).enumerate().filter(|(_, rows)| !rows.is_empty())
    }

    fn rows(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
}

/// Transposes each of the matrices in `values`.
pub(super) fn transpose<T: Element>(values: &[T], shape: Shape, out: &mut Vec<T>) {
    let Shape::Matrix(rows, columns) = shape else { return values.clone_into(out) };
    for (out, matrix) in sized(out, values.len()).chunks_mut(rows * columns).zip(values.chunks(rows * columns)) {
        for (j, out) in out.chunks_mut(rows).enumerate() {
            out.iter_mut().zip(matrix.chunks(columns)).for_each(|(entry, row)| *entry = row[j]);
        }
    }
}

fn picking<T>(rows: &[u32], width: usize) -> Transfer<'_, T> {
    Transfer { count: rows.len(), width, from: RowMap::At(rows), to: RowMap::Each, scales: None, write: Write::Replace }
}

fn pick<'a, T: Element>(values: &[T], width: usize, rows: &[u32], buffer: &'a mut Vec<T>) -> &'a [T] {
    // Never shrinking the buffer saves filling it again for the next group.
    let out = &mut sized(buffer, buffer.len().max(rows.len() * width))[..rows.len() * width];
    T::transfer(picking(rows, width), values, out);
    out
}

/// Multiplies each vector of this length, from the left, into the one matrix or into the one that it picks.
pub(super) fn apply<T: Element>(
    vectors: &[T],
    depth: usize,
    matrices: &[T],
    picks: Option<&Groups>,
    out: &mut [T],
    write: Write,
    [picked, results]: &mut [Vec<T>; 2],
) {
    let Some(picks) = picks else { return T::matmul(out, write, Strided::rows(vectors, depth), matrices) };
    let width = out.len() / picks.rows();
    for (item, rows) in picks.iter() {
        let matrix = &matrices[item * depth * width..][..depth * width];
        if rows.len() * width == out.len() {
            return T::matmul(out, write, Strided::rows(vectors, depth), matrix);
        }
        let results = &mut sized(results, out.len())[..rows.len() * width];
        T::matmul(results, Write::Replace, Strided::rows(pick(vectors, depth, rows, picked), depth), matrix);
        T::transfer(Transfer { from: RowMap::Each, to: RowMap::At(rows), write, ..picking(rows, width) }, results, out);
    }
}

/// Adds the outer product of each row's two vectors to the one matrix, or to the one that the row picks.
pub(super) fn add_outers<T: Element>(
    left: &[T],
    height: usize,
    right: &[T],
    width: usize,
    picks: Option<&Groups>,
    matrices: &mut [T],
    [first, second]: &mut [Vec<T>; 2],
) {
    let Some(picks) = picks else {
        return T::matmul(matrices, Write::Add, Strided::rows(left, height).transposed(), right);
    };
    for (item, rows) in picks.iter() {
        let matrix = &mut matrices[item * height * width..][..height * width];
        let picked_left = Strided::rows(pick(left, height, rows, first), height);
        T::matmul(matrix, Write::Add, picked_left.transposed(), pick(right, width, rows, second));
    }
}
