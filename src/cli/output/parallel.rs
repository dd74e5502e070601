//! Spreads file-system work over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

/// Below this many items, starting threads costs more than they save.
const ITEMS_PER_THREAD: usize = 16;
const MAX_THREADS: usize = 8;

/// The results in the order of `items`, or an error of one of them.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> io::Result<R> + Sync) -> io::Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claims
            .map_while(|index| Some(work(items.get(index)?).map(|result| (index, result))))
            .collect::<io::Result<Vec<_>>>()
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
