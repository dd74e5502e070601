//! Reading from and writing to git repositories. No `git2` type leaves this module, so the transport can change.
//!
//! ```text
//! mirror/    the controller's side: Git -> Repository (URL and credential) -> Store (packs on disk)
//! worker/    the child process that a Repository starts for each fetch, push or compaction
//! remote/    what controller and worker share: a remote's credentials and refs, and the messages between them
//! objects/   commits, trees and blobs, on disk and in memory
//! ```

mod blocking;
mod error;
mod mirror;
mod objects;
mod remote;
mod secret;
pub mod worker;
mod working_tree;

pub use blocking::blocking;
pub use error::{ErrorKind, GitError};
pub use mirror::client::{Git, Settings};
pub use mirror::freshness::Freshness;
pub use mirror::push::PushOutcome;
pub use mirror::repository::Repository;
pub use mirror::snapshot::Snapshot;
pub use objects::at_revision::AtRevision;
pub use objects::format::{CommitInfo, Entry, NewCommit, Tree, is_storable_name};
pub use objects::id::CommitId;
pub use objects::odb::{Objects, init};
pub use objects::signing::Signer;
pub use objects::tree_source::TreeSource;
pub use remote::credentials::{Login, Route, TokenSource};
pub use remote::hosts::check_host_of;
pub use remote::listing::Revision;
pub use remote::protocol::WORKER_SUBCOMMAND;
pub use remote::ref_name::{is_branch_name, is_ref_name};
pub use secret::{Keys, SecretData};
pub use working_tree::is_ignored;
