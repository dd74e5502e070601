//! What the controller and its child say to each other.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::failure::Result;
use crate::base::mask::Mask;
use crate::git::CommitId;
use crate::manifest::draw::{DrawKey, DrawRecords};
use crate::manifest::graph::Graph;
use crate::pipeline::Earlier;
use crate::publish::{Files, Inventory};
use crate::source::Inputs;
use crate::world::{Confinement, RenderContext, ToolCacheSettings};
use crate::{diff, validate};

/// The hidden subcommand that runs a child.
pub const SUBCOMMAND: &str = "sandbox";

/// The controller's first message.
#[derive(Serialize, Deserialize)]
pub enum Job {
    Render(Box<RenderJob>),
    Compare(Box<CompareJob>),
}

/// A preview's child gets all of this but `secrets`, so a secret that project code can read belongs in [`Secrets`]. The
/// mask, the tools' variables, the registries' logins, the keys and the published files are secret too, but never reach JavaScript.
#[derive(Serialize, Deserialize)]
pub struct RenderJob {
    /// The git object folder that holds `commit`.
    pub objects: PathBuf,
    pub commit: CommitId,
    /// Where the search for konfig.json starts, from the repository root.
    pub start: String,
    pub context: RenderContext,
    /// Its scratch folder is made for this job, and removed afterwards.
    pub confinement: Confinement,
    pub tool_cache: ToolCacheUse,
    /// For the records of the render's draws.
    pub draw_key: DrawKey,
    pub keep: Option<Keep>,
    /// The child fills in the path of `destination`, which it knows only after the render.
    pub validation: validate::Options,
    /// `spec.target.path`. `None` stands for where `konfig build` would write.
    pub target_path: Option<String>,
    /// Covers the controller's own secrets, such as a proxy's password, which a program may print.
    pub controller_mask: Mask,
    /// With `None`, the code sees no variables, and secret sources give placeholders.
    pub secrets: Option<Secrets>,
}

/// What only trusted code is given.
#[derive(Serialize, Deserialize)]
pub struct Secrets {
    /// The values of `spec.envFrom`.
    pub variables: BTreeMap<String, String>,
    /// Covers those of them that came from Secrets. It is a secret too: by what is masked, code could test its guesses.
    pub mask: Mask,
}

impl RenderJob {
    /// Covers every secret value that the child may come across.
    pub(super) fn mask(&self) -> Mask {
        match &self.secrets {
            Some(secrets) => self.controller_mask.union(&secrets.mask),
            None => self.controller_mask.clone(),
        }
    }
}

/// How a render keeps the random values and the ciphertext that are published.
#[derive(Serialize, Deserialize)]
pub enum Keep {
    /// The programs give them to project code again.
    ForTheCode(Earlier),
    /// They are put into the finished files, so that the code never sees them.
    InTheFiles(Earlier),
}

/// How a render may use the env's cache of what helm, sops and kubeseal printed.
#[derive(Serialize, Deserialize)]
pub enum ToolCacheUse {
    /// It reads and updates the cache. This is for the render that is published.
    Own(ToolCacheSettings),
    /// It works on a copy of Helm's entries, and changes nothing.
    CopyOf(ToolCacheSettings),
}

#[derive(Serialize, Deserialize)]
pub struct CompareJob {
    pub current: Files,
    pub next: Files,
    pub options: diff::Options,
    /// The format of [`Comparison::text`]. With `None`, only the counts are wanted.
    pub format: Option<diff::Format>,
    /// For `current`, and for the child's failures.
    pub mask: Mask,
    /// For `next`. If that was rendered without the secret values, masking them would confirm a guess at one.
    pub next_mask: Mask,
}

/// What a child sends.
#[derive(Serialize, Deserialize)]
pub enum Message {
    /// A download has begun, so the child needs no slot for now.
    Waiting,
    /// The downloads have ended. The child waits for [`GoAhead`].
    Resuming,
    Rendered(Result<Box<RenderedFiles>>),
    Validated {
        validation: Box<validate::Report>,
        graph: Graph,
    },
    Compared(Comparison),
}

/// The controller's answer to [`Message::Resuming`], once the child has a slot again.
#[derive(Serialize, Deserialize)]
pub struct GoAhead;

/// The files of a render as text. The controller never parses them.
#[derive(Serialize, Deserialize)]
pub struct RenderedFiles {
    pub files: Files,
    pub inventory: Inventory,
    /// The folder of each app, also of one that has no files.
    pub app_folders: Vec<String>,
    /// The folder on the target branch, from the repository root.
    pub path: String,
    pub inputs: Inputs,
    pub draws: DrawRecords,
    /// For comparing these files without publishing them: fresh ciphertext and placeholders then count as no change.
    pub preview_options: diff::Options,
}

/// A render that has been validated, whether or not it passed.
pub struct CheckedRender {
    /// As it would be committed, so it may hold secret values.
    pub output: RenderedFiles,
    /// This and `graph` are masked, and may be shown.
    pub validation: validate::Report,
    pub graph: Graph,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub counts: diff::Counts,
    /// The objects in the current files that change or go. Empty if the job asked for text.
    pub replaced: Inventory,
    pub text: Option<String>,
}
