//! How much memory there is.

use std::fmt::Display;
use std::sync::LazyLock;

use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Refuses `what` if its `bytes` could not be held, since a failed allocation ends the process.
pub(crate) fn check_fits(what: impl Display, bytes: u128) -> Result<()> {
    /// Asking the system takes longer than making anything this small.
    const TRIFLE: u128 = 16 << 20;
    if bytes <= TRIFLE || bytes <= usable_memory().into() {
        return Ok(());
    }
    let needed = u64::try_from(bytes)
        .map_or_else(|_| format!("{:.1e} bytes", bytes as f64), |b| ByteSize(b).to_string());
    let usable = ByteSize(usable_memory());
    Err(Error::data(format!("{what} needs {needed} of memory, but there is only {usable}")))
}

/// The machine's memory, or less if this process's control group says so.
pub(super) fn usable_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(ask_system);
    *BYTES
}

fn ask_system() -> u64 {
    /// For systems that do not tell.
    const GUESS: u64 = 4 << 30;
    let Ok(mut system) = System::new() else { return GUESS };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own_group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let only_itself = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_itself);
        system.process(pid)?.cgroup_limits()
    });
    let groups =
        own_group.into_iter().chain(system.cgroup_limits()).map(|group| group.total_memory);
    groups.chain([system.total_memory()]).filter(|&bytes| bytes > 0).min().unwrap_or(GUESS)
}
