//! How many files a change touches.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Counts files. Unlike [`Diff`](super::Diff), it counts a Secret in which only values changed.
///
/// The marker stores this, so its fields are part of that format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
}

impl Counts {
    pub fn is_empty(&self) -> bool {
        *self == Counts::default()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{} ~{} -{}", self.added, self.changed, self.removed)
    }
}
