//! Compares two trees of manifests for people to read. Secret values, and the labels and annotations that Helm adds,
//! are left out.
//!
//! [`Diff`] compares file by file, as konfig.ts does. [`Report`] adds the changes by object and by field. Throughout,
//! "left" is the old tree and "right" the new one.

mod counts;
mod fields;
mod format;
mod markdown;
mod objects;
mod redact;
mod report;
pub mod risks;
mod rows;
mod secrets;
mod structural;
mod terminal;

pub use counts::Counts;
pub use markdown::Comment;
pub use redact::Redaction;
pub use report::{Format, Options, Report};
pub use secrets::{each_secret_value, stands_for_a_secret};
pub use structural::{Diff, diff_files};

#[cfg(test)]
mod tests;
