//! Keeps absurdly nested source from crashing the process: the parser recurses, and has no limit of its own.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

pub const MAX_BRACKETS: usize = 2_000;

/// The byte at which brackets pass the limit. Those in strings and comments count too; the limit leaves room for them.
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

/// Runs `parse`. Source can nest without brackets too (`!!!…`); if that overflows the stack, the process ends with a
/// refusal and status 1.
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

/// On return the fault happens again, and takes the default action.
extern "C" fn on_fault(_: libc::c_int) {
    const MESSAGE: &str = "error: EnvLoadError: a source file nests deeper than the parser's limit\n";
    if PARSING.load(Ordering::SeqCst) {
        // SAFETY: plain system calls on static data.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
}
