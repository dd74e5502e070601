//! Compares two trees of manifests, for people: Secret values and Helm's bookkeeping stay out of sight.
//!
//! [`Diff`] is the comparison of files that konfig.ts defines. [`Report`] adds the changes by object and field.

mod counts;
mod fields;
mod format;
mod markdown;
mod objects;
mod redact;
mod report;
mod risks;
mod rows;
mod secrets;
mod structural;
mod terminal;

pub use counts::Counts;
pub use redact::Redaction;
pub use report::{Format, Options, Report};
pub use secrets::each_secret_value;
pub use structural::{Diff, Document, Entry, diff_files};

#[cfg(test)]
mod tests;
