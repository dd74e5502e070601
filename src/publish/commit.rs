//! Builds rendered commits in memory, one on top of the other.

use super::marker::{MARKER, Marker};
use super::output_tree::OutputTree;
use super::request::{Author, PublishRequest};
use super::target::open;
use super::target_folder::{Fingerprint, TargetFolder};
use super::{message, promoter_metadata};
use crate::base::failure::{Failure, Kind, Result};
use crate::git::{CommitId, Entry, GitError, NewCommit, Objects, Snapshot};

/// What one commit is to write. It has passed the guards, and becomes a commit when its turn to be pushed comes.
pub struct Change {
    pub request: PublishRequest,
    pub output: OutputTree,
    pub marker: Marker,
    /// The fingerprint of the target folder when the plan was made. If it differs at push time, we plan again.
    pub fingerprint: Fingerprint,
}

/// New commits on top of a tip.
pub struct Chain {
    pub objects: Objects,
    /// The tip that the commits are built on. `None` if they start a history.
    pub base: Option<CommitId>,
    pub commits: Vec<CommitId>,
    /// The tree of the last commit.
    pub root: Option<Entry>,
}

impl Chain {
    pub fn on(tip: Option<&Snapshot>) -> Result<Self, GitError> {
        let (objects, root) = open(tip)?;
        Ok(Chain { objects, base: tip.map(|tip| tip.commit), commits: Vec::new(), root })
    }

    /// Adds a commit for the change. Gives `None` if the branch has it already, as after a push whose answer was lost.
    pub fn apply(&mut self, change: &Change) -> Result<Option<CommitId>> {
        let Change { request, output, marker, fingerprint } = change;
        let folder = TargetFolder::read(&self.objects, self.root, request.target.path.names())?;
        if is_published(request, marker, &folder, &self.objects, self.root)? {
            return Ok(None);
        }
        if folder.fingerprint(output) != *fingerprint {
            return Err(target_changed());
        }
        output.root().write(&mut self.objects, &folder.replaced_by(output))?;
        let mut entries = folder.entries_after(output);
        entries.insert(MARKER.into(), self.objects.add_file(marker.encode().as_bytes()));
        let written = self.objects.add_folder(&entries);
        let root = self.objects.graft(self.root, request.target.path.names(), written)?;
        let root = promoter_metadata::add(request, &mut self.objects, root)?;
        Ok(Some(self.commit(root, &request.author, &message::for_marker(marker))?))
    }

    pub fn commit(&mut self, root: Entry, author: &Author, message: &str) -> Result<CommitId, GitError> {
        self.merge(root, None, author, message)
    }

    /// Adds a commit that has `other`, if given, as its second parent.
    pub fn merge(
        &mut self,
        root: Entry,
        other: Option<CommitId>,
        author: &Author,
        message: &str,
    ) -> Result<CommitId, GitError> {
        let commit = self.objects.add_commit(&NewCommit {
            tree: root.id,
            parents: self.commits.last().copied().or(self.base).into_iter().chain(other).collect(),
            name: usable(&author.name).unwrap_or("konfig"),
            email: usable(&author.email).unwrap_or("konfig@localhost"),
            message,
            signer: author.signer.as_ref(),
        })?;
        self.root = Some(root);
        self.commits.push(commit);
        Ok(commit)
    }
}

/// Git takes a name or an address without any letter or digit for an empty one.
fn usable(given: &Option<String>) -> Option<&str> {
    given.as_deref().filter(|text| text.contains(char::is_alphanumeric))
}

/// Whether the tree at `root`, whose target folder is `folder`, still has everything that was published with `marker`.
pub fn is_published(
    request: &PublishRequest,
    marker: &Marker,
    folder: &TargetFolder,
    objects: &Objects,
    root: Option<Entry>,
) -> Result<bool> {
    Ok(folder.marker() == Some(marker)
        && folder.is_untouched()
        && !promoter_metadata::is_missing(request, objects, root)?)
}

/// The guards judged files that are no longer there, so the caller must plan again.
pub fn target_changed() -> Failure {
    Failure::of(Kind::TargetChanged, "the target path changed while the commit was being prepared")
}
