//! What the controller and its child say to each other.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Mask;
use crate::failure::Result;
use crate::git::CommitId;
use crate::graph::Graph;
use crate::pipeline::{Confinement, Inputs, Memo, RenderContext};
use crate::{diff, validate};

/// Files by their path below the output folder.
pub type Texts = BTreeMap<String, Arc<str>>;

#[derive(Serialize, Deserialize)]
pub enum Job {
    Render(Box<RenderJob>),
    Compare(Box<CompareJob>),
}

#[derive(Serialize, Deserialize)]
pub struct RenderJob {
    /// The git object folder that holds `commit`.
    pub objects: PathBuf,
    pub commit: CommitId,
    /// Where the search for konfig.json starts, from the repository root.
    pub start: String,
    pub context: RenderContext,
    pub variables: BTreeMap<String, String>,
    /// Its scratch folder is made for this job, and removed afterwards.
    pub confinement: Confinement,
    pub memo: Memo,
    /// The result is not published, so the memo must stay as it is.
    pub is_trial: bool,
    /// The path of its destination is filled in from `target_path`.
    pub validation: validate::Options,
    /// `None` for where `konfig build` would write.
    pub target_path: Option<String>,
    pub mask: Mask,
}

#[derive(Serialize, Deserialize)]
pub struct CompareJob {
    pub current: Texts,
    pub next: Texts,
    pub options: diff::Options,
    /// Asks for [`Comparison::text`].
    pub format: Option<diff::Format>,
    pub mask: Mask,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// A download has begun, so the slot is not needed.
    Waiting,
    /// The downloads have ended. The child goes on when it is sent one byte.
    Resuming,
    Rendered(Result<Box<Rendition>>),
    Validated(Box<Verdict>),
    Compared(Comparison),
}

/// A render, as text alone.
#[derive(Serialize, Deserialize)]
pub struct Rendition {
    pub files: Texts,
    pub app_folders: Vec<String>,
    /// The folder on the target branch, from the repository root.
    pub path: String,
    pub inputs: Inputs,
    /// For a comparison in which fresh ciphertext and placeholders are no change.
    pub lenient: diff::Options,
}

/// What is shown of a render. It holds no secret value.
#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub report: validate::Report,
    pub graph: Graph,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub counts: diff::Counts,
    pub deletions: validate::Deletions,
    pub text: Option<String>,
}
