//! Timing commands in turn, and printing the results.

use std::process::{Command, Stdio};
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Sample {
    pub ms: f64,
    pub peak_mib: f64,
}

/// Runs a command that must succeed, with its output thrown away.
pub fn run(command: &mut Command) -> Sample {
    let started = Instant::now();
    let id = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn().map(|child| child.id()).unwrap();
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and the child is ours and not yet waited for.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(id as i32, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    Sample { ms: ms_since(started), peak_mib: usage.ru_maxrss as f64 / 1024.0 }
}

pub fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs each contestant once to warm up, then all of them in turn, so that a slow moment of the machine hits them alike.
pub fn in_turn<const N: usize>(rounds: usize, mut contestants: [&mut dyn FnMut() -> Sample; N]) -> [Sample; N] {
    let samples: Vec<_> = (0..=rounds).map(|_| contestants.each_mut().map(|contestant| contestant())).skip(1).collect();
    std::array::from_fn(|index| Sample {
        ms: median(samples.iter().map(|round| round[index].ms)),
        peak_mib: median(samples.iter().map(|round| round[index].peak_mib)),
    })
}

pub fn row(work: &str, result: std::fmt::Arguments) {
    println!("| {work} | {result} |");
}

impl std::fmt::Display for Sample {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1} ms, {:.0} MiB", self.ms, self.peak_mib)
    }
}
