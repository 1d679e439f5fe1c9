//! How much memory a fit may take.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytesize::ByteSize;
use clap::Args;
use lvqkit_io::{ReadOptions, Table};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::console::{self, Failure, Outcome};

const HELP: &str = "give a size such as 200M or 4G";
/// The program itself, its buffers and its samples take about this much, however small the table is.
const BASE_BYTES: usize = 40_000_000;
/// A fit keeps each row's class and its place among the training rows in memory.
const ROW_BYTES: usize = 24;
/// While the table is read, so is its value in each column of categories, and each of its ids twice.
const CATEGORY_BYTES: usize = 4;

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = text.parse::<ByteSize>().map_err(|_| HELP)?.as_u64();
    // A bare 200 is far more likely to mean megabytes than bytes.
    let has_unit = text.ends_with(char::is_alphabetic) || bytes >= 1_000_000;
    if bytes > 0 && has_unit { Ok(usize::try_from(bytes).unwrap_or(usize::MAX)) } else { Err(HELP) }
}

/// What this process may still take before the system ends it or refuses it more.
fn available() -> Option<usize> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let wanted = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
    let process = system.process(own)?;
    // The files that a container has read count as used, though the system drops them when it needs the room.
    let of_container = process.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let mut limits = vec![Some(system.available_memory()), of_container];
    #[cfg(unix)]
    limits.extend([rustix::process::Resource::As, rustix::process::Resource::Data].map(|resource| {
        rustix::process::getrlimit(resource).current.map(|limit| limit.saturating_sub(process.virtual_memory()))
    }));
    limits.into_iter().flatten().filter(|&bytes| bytes > 0).min().and_then(|bytes| bytes.try_into().ok())
}

#[derive(Args)]
pub struct MemoryFlags {
    /// Keep within this much memory, such as 200M or 4G, by streaming a larger table through a cache on disk [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
}

impl MemoryFlags {
    /// Sets the limit to read a table within. `whole_table_for` names something that is wanted and needs all the rows in memory.
    pub fn limit(&self, options: &mut ReadOptions, whole_table_for: Option<&str>) {
        // A file that grows past the user's limit would end the program without a word. With a handler it is an error.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::new(AtomicBool::new(false))).ok();
        options.memory = self.memory.or_else(|| if whole_table_for.is_some() { None } else { available() });
        options.is_memory_given = self.memory.is_some();
    }

    /// Tells the user if the table has gone to disk, or refuses what cannot be done then.
    pub fn check(&self, table: &Table, whole_table_for: Option<&str>) -> Outcome {
        if !table.is_streamed() {
            return Ok(());
        }
        let (source, rows) = (&table.source, table.row_count());
        let size = ByteSize((rows * table.features.len() * size_of::<f64>()) as u64).display().si();
        if let Some(wanted) = whole_table_for {
            return Err(Failure::Input(format!(
                "{source}: {wanted} needs all the rows in memory, but their {size} take more than half of `memory`\n  \
                 help: leave out one of the two, or use a sample of the rows for {wanted}"
            )));
        }
        let allowed = if self.memory.is_some() { "`memory`" } else { "the free memory" };
        console::notice(&format!(
            "{source}: its {size} of numbers take more than half of {allowed}, and are streamed through a cache in {}",
            std::env::temp_dir().display()
        ));
        let id_bytes: usize = table.ids.iter().flat_map(|(_, ids)| ids.iter()).map(|id| 2 * (8 + id.len())).sum();
        let needed = BASE_BYTES + (ROW_BYTES + CATEGORY_BYTES * table.columns.categories.len()) * rows + id_bytes;
        if self.memory.is_some_and(|memory| memory < needed) {
            let needed = ByteSize(needed as u64).display().si();
            console::notice(&format!("even so, {rows} rows need about {needed}, which is more than `memory`"));
        }
        Ok(())
    }
}
