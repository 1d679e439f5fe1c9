//! The cells of a table that is too large for memory, while its columns have no roles yet.
//!
//! The guesses of the roles look at one column after another, so each part of the rows is stored column by column.

use lvqkit::Result;
use lvqkit::internal::Cache;

/// A part has about this many cells.
pub(crate) const PART_CELLS: usize = 1 << 18;

pub(crate) struct Spill {
    cache: Cache,
    width: usize,
    /// The first row of each part, and then the number of all rows.
    starts: Vec<usize>,
    /// For each row, whether it still belongs to the table. Until a row is dropped, the list is empty.
    is_kept: Vec<bool>,
}

/// Turns rows of this width into columns.
fn transpose(cells: &[f64], width: usize, out: &mut Vec<f64>) {
    out.resize(cells.len(), 0.0);
    transpose::transpose(cells, out, width, cells.len() / width);
}

impl Spill {
    pub fn new(width: usize) -> Result<Self> {
        Ok(Self { cache: Cache::new()?, width, starts: vec![0], is_kept: Vec::new() })
    }

    /// The rows that have been stored, with any that were dropped later.
    pub fn rows(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// Appends whole rows.
    pub fn push(&mut self, rows: &[f64]) -> Result<()> {
        let mut columns = Vec::new();
        for part in rows.chunks(PART_CELLS.next_multiple_of(self.width)) {
            transpose(part, self.width, &mut columns);
            self.cache.write(self.rows() * self.width, &columns)?;
            self.starts.push(self.rows() + part.len() / self.width);
        }
        Ok(())
    }

    /// Drops all but these of its present rows, which must be in rising order.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        self.is_kept.resize(self.rows(), true);
        let mut wanted = rows.iter().peekable();
        for (row, is_kept) in self.is_kept.iter_mut().filter(|is_kept| **is_kept).enumerate() {
            *is_kept = wanted.next_if_eq(&&row).is_some();
        }
    }

    /// Takes the dropped rows out of a part that begins with this row, and has this many cells for each.
    fn without_dropped(&self, mut cells: Vec<f64>, first: usize, width: usize) -> Vec<f64> {
        if !self.is_kept.is_empty() {
            let mut of_cells = self.is_kept[first..].iter().flat_map(|&is_kept| std::iter::repeat_n(is_kept, width));
            cells.retain(|_| of_cells.next() == Some(true));
        }
        cells
    }

    /// It reads only as far as it is asked to.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        self.starts.windows(2).flat_map(move |ends| {
            let mut cells = vec![0.0; ends[1] - ends[0]];
            self.cache.read(ends[0] * self.width + column * cells.len(), &mut cells);
            self.without_dropped(cells, ends[0], 1)
        })
    }

    /// Hands over one part after another, row after row, with the cache. That may be written over up to the part's end.
    pub fn drain(mut self, mut take: impl FnMut(Vec<f64>, &mut Cache) -> Result<()>) -> Result<Cache> {
        let mut columns = Vec::new();
        for part in 1..self.starts.len() {
            let (first, count, mut rows) =
                (self.starts[part - 1], self.starts[part] - self.starts[part - 1], Vec::new());
            columns.resize(count * self.width, 0.0);
            self.cache.read(first * self.width, &mut columns);
            transpose(&columns, count, &mut rows);
            take(self.without_dropped(rows, first, self.width), &mut self.cache)?;
        }
        self.cache.check().map(|()| self.cache)
    }
}
