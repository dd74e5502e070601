//! How many files a change touches.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The numbers of added, changed and removed files. A Secret in which only values changed counts as changed, although
/// [`Diff`](super::Diff) shows it as the same.
///
/// The marker file of a published folder stores these counts, so the field names are part of its format.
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
