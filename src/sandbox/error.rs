//! The failures of a child process itself, as opposed to those of the code that it runs.

use std::fmt::Display;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;

use crate::base::failure::{Failure, Kind};
use crate::base::mask::Mask;

/// The status with which a Rust program exits after a panic.
const PANIC_STATUS: i32 = 101;
/// What Rust's runtime and `eval/nesting.rs` write to standard error when the stack overflows.
const SIGNS_OF_OVERFLOW: [&str; 2] = ["overflowed its stack", "nests deeper"];

pub fn unavailable(cause: impl Display) -> Failure {
    Failure::of(Kind::SandboxUnavailable, format!("cannot run the render process: {cause}"))
}

pub fn limit_exceeded(message: impl Into<String>) -> Failure {
    Failure::of(Kind::RenderLimitExceeded, message)
}

/// Why a child ended before it had answered.
pub fn cause_of_death(status: ExitStatus, stderr: &str, mask: &Mask) -> Failure {
    let last_words = mask.apply(stderr.trim());
    if status.code() == Some(PANIC_STATUS) {
        let failure = Failure::of(Kind::RenderPanicked, format!("the render process panicked: {last_words}"));
        return failure.with_hint("this is a bug in konfig, so please report it".to_owned());
    }
    if SIGNS_OF_OVERFLOW.iter().any(|sign| stderr.contains(sign)) {
        return limit_exceeded("the render overflowed its stack: code or data is nested too deeply");
    }
    if status.signal() == Some(Signal::KILL.as_raw()) {
        return limit_exceeded("the render was killed, most likely because the machine ran out of memory");
    }
    // A failed allocation aborts the process, so a signal most often means a limit too.
    limit_exceeded(format!("the render crashed ({status}) {last_words}").trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_told_from_a_limit() {
        let (exit, signal) = (|code| ExitStatus::from_raw(code << 8), |it: Signal| ExitStatus::from_raw(it.as_raw()));
        for (status, stderr, kind, words) in [
            (exit(101), "panicked at src/a.rs: hunter2", Kind::RenderPanicked, "at src/a.rs: <redacted>"),
            (exit(101), "panicked over 'nests deeper'", Kind::RenderPanicked, "a bug in konfig"),
            (exit(1), "a source file nests deeper than", Kind::RenderLimitExceeded, "nested too deeply"),
            (signal(Signal::ABORT), "has overflowed its stack", Kind::RenderLimitExceeded, "nested too deeply"),
            (signal(Signal::KILL), "", Kind::RenderLimitExceeded, "ran out of memory"),
            (signal(Signal::ABORT), "hunter2", Kind::RenderLimitExceeded, ") <redacted>"),
        ] {
            let failure = cause_of_death(status, stderr, &Mask::of(["hunter2"]));
            assert_eq!(failure.kind(), kind, "{stderr}");
            assert!(failure.summary().contains(words), "{failure}");
        }
    }
}
