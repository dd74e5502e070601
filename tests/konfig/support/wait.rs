//! Awaiting a condition instead of sleeping.

use std::fmt::Display;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Generous, since only a failing test waits this long and the machine may be busy.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Asks until the answer is `Ok`. Past the deadline it panics with the last `Err`, so say there what was seen.
#[track_caller]
pub fn eventually<T, E: Display>(what: &str, mut check: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    loop {
        match check() {
            Ok(value) => return value,
            Err(seen) if start.elapsed() > DEADLINE => panic!("gave up waiting for {what}; last seen: {seen}"),
            Err(_) => sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// Asks until the answer is true.
#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(what, || if check() { Ok(()) } else { Err("false") });
}
