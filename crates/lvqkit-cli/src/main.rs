//! The `lvq` command.

use peakmem_alloc::{PeakMemAlloc, PeakMemAllocTrait};

#[global_allocator]
static MEMORY: PeakMemAlloc<std::alloc::System> = PeakMemAlloc::system();

/// Runs the work, and returns the peak of the memory that it allocated.
fn meter(work: &mut dyn FnMut()) -> usize {
    MEMORY.reset_peak_memory();
    work();
    MEMORY.get_peak_memory()
}

fn main() -> std::process::ExitCode {
    lvqkit_cli::main(std::env::args_os().collect(), meter).into()
}
