//! Counting memory, for the comparison of the gradient methods.

use peakmem_alloc::{PeakMemAlloc, PeakMemAllocTrait};

#[global_allocator]
static MEMORY: PeakMemAlloc<std::alloc::System> = PeakMemAlloc::system();

/// Runs the work, and returns the peak of the memory that it allocated.
pub fn meter(work: &mut dyn FnMut()) -> usize {
    MEMORY.reset_peak_memory();
    work();
    MEMORY.get_peak_memory()
}
