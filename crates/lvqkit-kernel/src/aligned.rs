//! Numbers that begin on a cache line. A vector that straddles two lines costs two loads.

use crate::Real;

const LINE_BYTES: usize = 64;

/// A buffer for the operand of a product that is read again and again.
#[derive(Debug, Default)]
pub struct Aligned<T> {
    values: Vec<T>,
    range: std::ops::Range<usize>,
}

impl<T: Real> Aligned<T> {
    /// Takes this length, and holds any numbers afterwards.
    pub fn resized(&mut self, length: usize) -> &mut [T] {
        let slack = LINE_BYTES / size_of::<T>();
        if self.values.len() < length + slack {
            self.values.resize(length + slack, T::ZERO);
        }
        let start = self.values.as_ptr().align_offset(LINE_BYTES).min(slack);
        self.range = start..start + length;
        &mut self.values[start..start + length]
    }
}

impl<T> std::ops::Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values[self.range.clone()]
    }
}
