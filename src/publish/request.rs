//! What the controller asks to have published.

use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;

use super::marker::Owner;
use super::target::Target;
use crate::base::failure::Result;
use crate::git::{CommitId, Signer, Snapshot};

/// A request to publish one env's output to one folder of a branch.
#[derive(Clone)]
pub struct PublishRequest {
    pub target: Target,
    pub owner: Owner,
    /// The commit that was rendered.
    pub source: Snapshot,
    /// `spec.cluster`. An env that has one may publish to a folder directly inside another env's.
    pub cluster: Option<String>,
    /// The commit of the target branch that the adopt annotation names.
    pub adopt: Option<String>,
    pub author: Author,
    /// Present if GitOps Promoter reads the branch.
    pub promoter: Option<Promoter>,
    pub authority: Arc<dyn Authority>,
}

/// Whoever made a request, and can tell whether it still stands.
pub trait Authority: Send + Sync {
    /// Asked each time that a ref update for the request is about to leave. Fails if it must not.
    fn may_push_until(&self) -> BoxFuture<'_, Result<Instant>>;

    /// The commit that would be rendered now, by a ref listing that starts after this call.
    fn current_source(&self) -> BoxFuture<'_, Result<CommitId>>;
}

/// Who rendered commits are by. Without a name or an email address, konfig's own is used.
#[derive(Clone)]
pub struct Author {
    pub name: Option<String>,
    pub email: Option<String>,
    pub signer: Option<Signer>,
}

#[derive(Clone)]
pub struct Promoter {
    /// The folder for Promoter's metadata file, when several apps share a branch. `None` stands for the root.
    pub active_path: Option<String>,
}
