//! What the controller and a git worker say to each other, in the frames of [`crate::base::child`].
//!
//! The controller sends a [`Request`] and the worker answers with a `Result`. After [`Task::List`] the connection stays
//! open, and the controller sends the [`Tip`](super::listing::Tip) to download, if any. After [`PushAnswer::Ready`] it
//! sends a `Duration`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::credentials::Login;
use crate::git::objects::format::ObjectKind;
use crate::git::objects::id::CommitId;

/// The hidden subcommand that runs a worker.
pub const WORKER_SUBCOMMAND: &str = "git-worker";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub remote: Remote,
    /// The folder of the mirror's objects, which the worker only reads.
    pub store: PathBuf,
    /// The worker's own folder. It leaves packs for the mirror in [`PACK_FOLDER`].
    pub scratch: PathBuf,
    pub task: Task,
}

/// Where a worker leaves its packs, relative to [`Request::scratch`].
pub const PACK_FOLDER: &str = "objects/pack";

#[derive(Serialize, Deserialize)]
pub struct Remote {
    /// The URL without user and password.
    pub url: String,
    /// Whether `url` is a path on this machine.
    pub is_local: bool,
    pub login: Login,
    /// PEM certificates that are trusted in addition to the system's.
    pub ca: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Lists the remote's refs, and answers with a `Listing`. If a download follows, the server is told that we have
    /// the commits in `haves`, so that it can leave out their objects.
    List { haves: Vec<CommitId> },
    /// Finds and downloads the commit whose id starts with `prefix`. Answers with an `Option<CommitId>`.
    Search { prefix: String },
    /// Answers with a `Vec<CommitInfo>` of `tip` and its ancestors, `depth` generations in all.
    Log { reference: String, tip: CommitId, depth: u32 },
    /// Answers with a [`PushAnswer`], and after [`PushAnswer::Ready`] with another.
    Push(Push),
    /// Makes one pack of these commits of the mirror, without their history. Answers with `()`.
    Compact { commits: Vec<CommitId> },
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum PushAnswer {
    /// The worker is about to send the update, and asks for how long it may do that. The time counts from before it
    /// asked, so a pause of either process can only shorten it.
    Ready,
    Landed,
    /// The ref was not at `old`, or the time was up.
    LeftAlone,
}

#[derive(Serialize, Deserialize)]
pub struct Push {
    pub reference: String,
    /// Where the ref must be for the push to go ahead. `None` if the ref must not exist yet.
    pub old: Option<CommitId>,
    pub new: CommitId,
    /// The objects that were built in memory for the new commits.
    pub objects: Vec<(ObjectKind, ByteBuf)>,
    /// Every commit in the mirror. Their parents may be missing, so the worker marks them as shallow.
    pub mirror_commits: Vec<CommitId>,
}
