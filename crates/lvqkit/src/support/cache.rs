//! Temporary files for what does not fit in memory.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use lvqkit_kernel::in_huge_pages;
use positioned_io::{ReadAt, Size, SizeCursor, WriteAt};

use super::error::{Error, ErrorKind, Result};

/// A thread reads ahead by at most this many bytes, which stay in its core's own cache.
const LARGEST_WINDOW: usize = 128 << 10;
/// Reading through a gap of up to this many bytes is quicker than asking the system again.
const SHORT_GAP: usize = 4 << 10;

fn failure(verb: &str, cause: &io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::new(ErrorKind::Io, format!("cannot {verb} the table's cache in {}: {cause}", folder.display()))
        .with_help("free some space there, name a folder on a larger disk in the variable TMPDIR, or raise `memory`")
}

/// A file in the folder for temporary files. It has no name, so the system removes it however the program ends.
#[derive(Debug)]
pub struct Cache {
    file: File,
    first_failure: OnceLock<Error>,
}

impl Cache {
    /// An empty one.
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().map_err(|cause| failure("create", &cause))?;
        Ok(Self { file, first_failure: OnceLock::new() })
    }

    /// An error if a cache of this many bytes is sure to fill its disk. It spares the user the wait for that.
    pub fn check_space(bytes: usize) -> Result<()> {
        let free = fs4::available_space(std::env::temp_dir()).map_err(|cause| failure("create", &cause))?;
        let [needed, left] = [bytes as u64, free].map(|bytes| bytes as f64 / 1e9);
        let cause = || io::Error::other(format!("it needs {needed:.3} GB, and only {left:.3} GB are free"));
        if bytes as u64 > free { Err(failure("write", &cause())) } else { Ok(()) }
    }

    /// Writes these values. `first` counts in values of their type.
    pub fn write<T: Pod>(&mut self, first: usize, values: &[T]) -> Result<()> {
        let written = self.file.write_all_at((first * size_of::<T>()) as u64, bytemuck::cast_slice(values));
        written.map_err(|cause| failure("write", &cause))
    }

    /// Reads values that have been written. Only a failing disk can prevent that, so the many readers need not look for an
    /// error. They get zeros, and whoever uses their result must [`check`](Self::check).
    pub fn read<T: Pod>(&self, first: usize, values: &mut [T]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        if let Err(cause) = self.file.read_exact_at((first * size_of::<T>()) as u64, bytes) {
            bytes.fill(0);
            self.first_failure.get_or_init(|| failure("read", &cause));
        }
    }

    /// All that has been written, as a file of its own.
    pub fn bytes(self: Arc<Self>) -> impl io::Read + io::Seek + 'static {
        SizeCursor::new(SharedCache(self))
    }

    /// An error if any reading has failed.
    pub fn check(&self) -> Result<()> {
        self.first_failure.get().cloned().map_or(Ok(()), Err)
    }
}

struct SharedCache(Arc<Cache>);

impl ReadAt for SharedCache {
    fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.file.read_at(position, buffer)
    }
}

impl Size for SharedCache {
    fn size(&self) -> io::Result<Option<u64>> {
        self.0.file.size()
    }
}

/// Rows of equal width in a [`Cache`].
#[derive(Debug)]
pub struct RowCache<T = f64> {
    /// It may hold other values beyond the rows.
    cache: Cache,
    width: usize,
    count: usize,
    /// By this a thread knows whose rows its window holds.
    id: u64,
    cell: PhantomData<T>,
}

/// The rows that a thread has read last. It outlives a reader, since most callers ask for one row at a time.
#[derive(Default)]
struct Window {
    owner: u64,
    rows: std::ops::Range<usize>,
    /// It is as aligned as any cell needs.
    words: Vec<u64>,
}

thread_local!(static WINDOW: Cell<Window> = Cell::default());

impl<T: Pod> RowCache<T> {
    /// The cache must begin with this many rows.
    pub fn new(cache: Cache, count: usize, width: usize) -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        Self { cache, width, count, id: 1 + LAST_ID.fetch_add(1, Ordering::Relaxed), cell: PhantomData }
    }

    /// Appends whole rows.
    fn push(&mut self, rows: &[T]) -> Result<()> {
        self.cache.write(self.count * self.width, rows)?;
        self.count += rows.len() / self.width;
        Ok(())
    }

    /// See [`Cache::check`].
    pub fn check(&self) -> Result<()> {
        self.cache.check()
    }

    /// The number of rows, and their width.
    pub fn dimensions(&self) -> (usize, usize) {
        (self.count, self.width)
    }

    /// All the rows, one after another.
    pub fn all_cells(&self) -> Result<Vec<T>> {
        let mut cells = vec![T::zeroed(); self.count * self.width];
        self.cache.read(0, &mut cells);
        self.check().map(|()| cells)
    }

    /// A copy with only these columns, in this order.
    pub fn with_columns(&self, order: &[usize]) -> Result<RowStore<T>> {
        let (mut writer, mut reader) = (RowWriter::new(self.count, order.len(), 0), self.reader());
        for row in 0..self.count {
            let row = reader.row(row);
            writer.push(order.iter().map(|&column| row[column]))?;
        }
        self.check().and_then(|()| writer.finish())
    }

    /// Gives access to the rows in any order, and most quickly in rising order.
    #[inline]
    pub fn reader(&self) -> RowReader<'_, T> {
        let window = WINDOW.take();
        let rows = if window.owner == self.id { window.rows } else { 0..0 };
        RowReader { rows: self, window: Window { owner: self.id, rows, words: window.words } }
    }
}

/// See [`RowCache::reader`].
pub struct RowReader<'a, T> {
    rows: &'a RowCache<T>,
    window: Window,
}

impl<T: Pod> RowReader<'_, T> {
    /// The cells of one row.
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &[T] {
        if !self.window.rows.contains(&row) {
            self.move_to(row);
        }
        let width = self.rows.width;
        &bytemuck::cast_slice(&self.window.words)[(row - self.window.rows.start) * width..][..width]
    }

    /// The window doubles for as long as the rows follow each other closely, and shrinks to one row after a jump.
    fn move_to(&mut self, row: usize) {
        let (RowCache { cache, width, count, .. }, Window { rows, words, .. }) = (self.rows, &mut self.window);
        let row_bytes = width * size_of::<T>();
        let follows = row.checked_sub(rows.end).is_some_and(|gap| gap * row_bytes <= SHORT_GAP);
        let length = if follows { (2 * rows.len()).min(LARGEST_WINDOW / row_bytes) } else { 1 };
        *rows = row..(row + length.max(1)).min(*count);
        words.resize(words.len().max((rows.len() * row_bytes).div_ceil(size_of::<u64>())), 0);
        cache.read::<T>(row * width, &mut bytemuck::cast_slice_mut(words)[..rows.len() * width]);
    }
}

impl<T> Drop for RowReader<'_, T> {
    #[inline]
    fn drop(&mut self) {
        WINDOW.set(std::mem::take(&mut self.window));
    }
}

/// Rows in memory, or on disk if they are too many for that.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum RowStore<T> {
    Held(Vec<T>),
    Cached(RowCache<T>),
}

/// Collects the rows of a [`RowStore`]. They stay in memory for as long as they fit in its room.
#[derive(Debug)]
pub struct RowWriter<T> {
    pending: Vec<T>,
    cache: Option<RowCache<T>>,
    width: usize,
    /// The bytes that may be pending.
    room: usize,
}

impl<T: Pod> RowWriter<T> {
    /// At least `rows` rows are expected, and `room` is in bytes.
    pub fn new(rows: usize, width: usize, room: usize) -> Self {
        let (capacity, room) = if rows * width * size_of::<T>() <= room { (rows * width, room) } else { (0, 0) };
        Self { pending: in_huge_pages(Vec::with_capacity(capacity)), cache: None, width, room }
    }

    /// Appends the cells of whole rows.
    pub fn push(&mut self, cells: impl IntoIterator<Item = T>) -> Result<()> {
        const WORTH_WRITING: usize = 1 << 20;
        self.pending.extend(cells);
        if size_of_val(&self.pending[..]) > self.room {
            let cache =
                self.cache.take().map_or_else(|| Ok(RowCache::new(Cache::new()?, 0, self.width)), Result::<_>::Ok)?;
            self.cache.insert(cache).push(&self.pending)?;
            (self.pending, self.room) = (Vec::with_capacity(WORTH_WRITING / size_of::<T>()), WORTH_WRITING);
        }
        Ok(())
    }

    /// All the rows.
    pub fn finish(self) -> Result<RowStore<T>> {
        let Some(mut cache) = self.cache else { return Ok(RowStore::Held(self.pending)) };
        cache.push(&self.pending).map(|()| RowStore::Cached(cache))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_in_any_order_and_from_several_caches_in_turn() {
        let filled = |width: usize| {
            let mut cache = RowCache::<f32>::new(Cache::new().unwrap(), 0, width);
            cache.push(&(0..30_000 * width).map(|at| at as f32).collect::<Vec<_>>()).unwrap();
            (cache, width)
        };
        let caches = [filled(3), filled(7)];
        let order = (0..30_000).chain((0..30_000).rev().step_by(97)).chain((0..30_000).step_by(5));
        for (step, row) in order.enumerate() {
            let (cache, width) = &caches[step / 20_000 % 2];
            let expected: Vec<f32> = (row * width..(row + 1) * width).map(|at| at as f32).collect();
            assert_eq!(cache.reader().row(row), expected);
        }
        assert!(caches.iter().all(|(cache, _)| cache.check().is_ok()));
    }

    #[test]
    fn a_failed_reading_is_remembered() {
        let cache = Cache::new().unwrap();
        cache.read(0, &mut [0.0f64]);
        assert!(cache.check().unwrap_err().message().starts_with("cannot read the table's cache"));
    }
}
