//! Spreads file-system work over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

/// With fewer items than this for each thread, starting the threads costs more time than they save.
const ITEMS_PER_THREAD: usize = 16;
const MAX_THREADS: usize = 8;

/// Applies `work` to each item, and returns the results in the order of `items`. If any fail, it returns one of the
/// errors.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> io::Result<R> + Sync) -> io::Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || -> io::Result<Vec<(usize, R)>> {
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return Ok(results) };
            results.push((index, work(item)?));
        }
    };
    let threads = match items.len() / ITEMS_PER_THREAD {
        0 | 1 => 1,
        wanted => thread::available_parallelism().map_or(1, usize::from).min(wanted).min(MAX_THREADS),
    };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(worker)).collect();
        let mut results = worker()?;
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        io::Result::Ok(results)
    })?;
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
