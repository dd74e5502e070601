//! Reading from and writing to git repositories. No `git2` type leaves this module, so the transport can change.
//!
//! ```text
//! Git -> Repository (url + credential) -> Mirror (what is known and held) -> Store (packs on disk)
//!                   `-> a worker process for each connection
//! ```

mod client;
mod credentials;
mod error;
mod fetch;
mod github;
mod history;
mod id;
mod known_hosts;
mod listing;
mod local;
mod mirror;
mod object;
mod odb;
mod process;
mod push;
mod repository;
mod signing;
mod store;
mod tree_source;
mod url;
mod wire;
pub mod worker;

pub use client::{Git, Settings};
pub use credentials::SecretData;
pub use error::{ErrorKind, GitError};
pub use id::CommitId;
pub use listing::{Revision, is_branch_name};
pub use local::AtRevision;
pub use object::{CommitInfo, Entry, NewCommit, Tree, is_storable_name};
pub use odb::Objects;
pub use push::PushOutcome;
pub use repository::Repository;
pub use signing::Signer;
pub use store::Snapshot;
pub use tree_source::TreeSource;
pub use url::{identity, scrub_url};

pub use crate::pipeline::lock;

/// Runs work that reads the disk off the async threads.
pub async fn blocking<T, E>(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, E>
where
    T: Send + 'static,
    E: From<GitError> + Send + 'static,
{
    tokio::task::spawn_blocking(work).await.map_err(GitError::unavailable)?
}
