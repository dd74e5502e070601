//! Small parts that every other folder may use. Nothing here imports the rest of the crate.

pub mod atomic_file;
pub mod child;
pub mod digest;
pub mod edition;
pub mod failure;
pub mod git_url;
pub mod go_regex;
pub mod hosts;
pub mod mask;
pub mod text;
pub mod trust;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks the mutex even if a thread panicked while holding it, so that one panic does not fail every later caller.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
