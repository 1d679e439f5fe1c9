//! Large buffers in huge pages.

/// This many zeros, which cost nothing until they are written to.
pub fn zeros(count: usize) -> Vec<f64> {
    in_huge_pages(vec![0.0; count])
}

/// The first write to each small page is a fault, and for a large table those take longer than reading its file.
/// Linux is therefore asked for huge pages for the vector's whole capacity, as NumPy does. Nothing is lost if it declines.
#[allow(unused_mut)]
pub fn in_huge_pages<T>(mut values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = values.as_mut_ptr().cast::<u8>();
        let before = start.align_offset(HUGE_PAGE);
        let length = (values.capacity() * size_of::<T>()).saturating_sub(before) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: The range lies within the vector's own memory, and this advice changes none of its contents.
            unsafe { libc::madvise(start.add(before).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    values
}
