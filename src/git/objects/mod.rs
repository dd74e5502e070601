//! Git's commits, trees and blobs: reading them from disk, and building them in memory. Nothing here knows a remote.

pub mod at_revision;
mod attributes;
mod checkout;
pub mod format;
pub mod id;
pub mod log;
pub mod odb;
pub mod signing;
pub mod tree_source;
