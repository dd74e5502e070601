//! What the controller and a git worker say to each other, in the frames of [`crate::base::child`].
//!
//! The controller sends a [`Request`] and the worker answers with a `Result`. After [`Task::List`] the connection stays
//! open, and the controller sends the [`Tip`](super::listing::Tip) to download, if any.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::credentials::Login;
use crate::git::objects::format::Kind;
use crate::git::objects::id::CommitId;

/// The hidden subcommand that runs a worker.
pub const WORKER_SUBCOMMAND: &str = "git-worker";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub remote: Remote,
    /// The mirror's objects, which the worker only reads.
    pub store: PathBuf,
    /// The worker's own folder. It leaves packs for the mirror in [`PACKS`].
    pub scratch: PathBuf,
    pub task: Task,
}

/// Relative to [`Request::scratch`].
pub const PACKS: &str = "objects/pack";

#[derive(Serialize, Deserialize)]
pub struct Remote {
    /// Without user and password.
    pub url: String,
    pub is_local: bool,
    pub login: Login,
    pub ca: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Gives a `Listing`. A download that follows leaves out what the commits in `haves` hold.
    List { haves: Vec<CommitId> },
    /// Finds and downloads a commit that no ref names. Gives an `Option<CommitId>`.
    Search { prefix: String },
    /// Gives the `CommitInfo` of a commit and of its ancestors, `depth` generations in all.
    Log { reference: String, tip: CommitId, depth: u32 },
    /// Gives `false` if the ref was not at `old`, so that nothing was sent.
    Push(Push),
    /// Packs these commits of the mirror, without their history.
    Compact { commits: Vec<CommitId> },
}

#[derive(Serialize, Deserialize)]
pub struct Push {
    pub reference: String,
    pub old: Option<CommitId>,
    pub new: CommitId,
    pub objects: Vec<(Kind, ByteBuf)>,
    /// Every commit in the mirror: their parents may be missing.
    pub held: Vec<CommitId>,
}
