//! What differs between two trees of manifests.

mod format;
mod redact;
mod structural;

pub use redact::{REDACTED, Redaction, redact};
pub use structural::{Diff, Document, Entry, diff_files};
