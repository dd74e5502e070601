//! The memory of a process group, read from /proc.
//!
//! A resource limit would not do: it counts the address space that allocators and Go programs reserve and never use,
//! and it applies to each process alone.

use std::fs;
use std::time::Duration;

use rustix::process::Pid;

const PAUSE: Duration = Duration::from_millis(50);

/// Returns once the group holds more than `limit` bytes. Without /proc it never returns, and only the engine's own heap
/// limit applies.
pub async fn exceeds(group: Pid, limit: u64) {
    loop {
        tokio::time::sleep(PAUSE).await;
        if tokio::task::spawn_blocking(move || of_group(group)).await.is_ok_and(|bytes| bytes > limit) {
            return;
        }
    }
}

fn of_group(group: Pid) -> u64 {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    // rustix's `getpgid` cannot represent the group id 0, which kernel threads have.
    // SAFETY: the call takes a number and touches no memory.
    let is_member = |process: &Pid| unsafe { libc::getpgid(process.as_raw_pid()) } == group.as_raw_pid();
    processes.filter(is_member).filter_map(of_process).sum()
}

/// Anonymous memory only: the program's own file is shared, and so are the mapped git packs.
fn of_process(process: Pid) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.as_raw_nonzero())).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}
