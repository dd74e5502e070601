//! Keeps absurdly nested source from crashing the process: the parser recurses, and has no limit of its own.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

pub const MAX_BRACKETS: usize = 2_000;

/// The byte at which brackets nest deeper than [`MAX_BRACKETS`], if they do. Brackets in strings and comments count
/// too, and the limit is high enough to allow for that.
pub fn too_deep(source: &str) -> Option<usize> {
    let mut depth = 0_usize;
    source.bytes().position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_BRACKETS
    })
}

static PARSING: AtomicBool = AtomicBool::new(false);

/// Runs `parse`. Source can also nest without brackets, as in `!!!…`. If that overflows the stack, the process prints
/// an error and exits with status 1 instead of crashing.
pub fn refusing_overflow<T>(parse: impl FnOnce() -> T) -> T {
    static INSTALL: Once = Once::new();
    // SAFETY: the handler makes only async-signal-safe calls, on the alternate stack that Rust gives each thread.
    INSTALL.call_once(|| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
    });
    PARSING.store(true, Ordering::SeqCst);
    let result = parse();
    PARSING.store(false, Ordering::SeqCst);
    result
}

/// Handles SIGSEGV. Outside the parser it just returns. The fault then happens again and ends the process as usual,
/// because `SA_RESETHAND` has removed this handler.
extern "C" fn on_fault(_: libc::c_int) {
    const MESSAGE: &str = "error: EnvLoadError: a source file nests deeper than the parser's limit\n";
    if PARSING.load(Ordering::SeqCst) {
        // SAFETY: both calls are async-signal-safe, and the message is static.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
}
