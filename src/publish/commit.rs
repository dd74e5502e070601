//! Builds rendered commits in memory, one on top of the other.

use super::error::{PublishError, Result};
use super::marker::{Counts, MARKER, Marker};
use super::output::Output;
use super::plan::{Author, Claim};
use super::site::Site;
use super::target::open;
use crate::git::{CommitId, Entry, GitError, NewCommit, Objects, Snapshot};

pub const SOURCE_TRAILER: &str = "Konfig-Source-Commit";
pub const ENV_TRAILER: &str = "Konfig-Env";

/// A commit that has passed its guards, and waits for a parent.
pub struct Change {
    pub claim: Claim,
    pub output: Output,
    pub marker: Marker,
    /// Of the path as the plan saw it.
    pub fingerprint: String,
}

/// New commits on top of a tip.
pub struct Chain {
    pub objects: Objects,
    pub base: Option<CommitId>,
    pub commits: Vec<CommitId>,
    pub root: Option<Entry>,
}

impl Chain {
    pub fn on(tip: Option<&Snapshot>) -> Result<Self, GitError> {
        let (objects, root) = open(tip)?;
        Ok(Chain { objects, base: tip.map(|tip| tip.commit), commits: Vec::new(), root })
    }

    /// `None` if the change is there already, because a push landed whose answer was lost.
    pub fn apply(&mut self, change: &Change) -> Result<Option<CommitId>> {
        let Change { claim, output, marker, fingerprint } = change;
        let site = Site::read(&self.objects, self.root, &claim.target.path)?;
        if claim.is_met(marker, &site, &self.objects, self.root)? {
            return Ok(None);
        }
        if site.fingerprint(output) != *fingerprint {
            return Err(PublishError::Stale);
        }
        output.root().write(&mut self.objects, &site.replaced_by(output))?;
        let mut entries = site.with(output);
        entries.insert(MARKER.into(), self.objects.add_file(marker.encode().as_bytes()));
        let folder = self.objects.add_folder(&entries);
        let root = self.objects.graft(self.root, &claim.target.path, folder)?;
        let root = claim.add_metadata(&mut self.objects, root)?;
        Ok(Some(self.commit(root, &claim.author, &message(marker))?))
    }

    pub fn commit(&mut self, root: Entry, author: &Author, message: &str) -> Result<CommitId, GitError> {
        fn or<'a>(given: &'a Option<String>, default: &'a str) -> &'a str {
            given.as_deref().filter(|text| text.contains(char::is_alphanumeric)).unwrap_or(default)
        }
        let commit = self.objects.add_commit(&NewCommit {
            tree: root.id,
            parent: self.commits.last().copied().or(self.base),
            name: or(&author.name, "konfig"),
            email: or(&author.email, "konfig@localhost"),
            message,
            signer: author.signer.as_ref(),
        })?;
        self.root = Some(root);
        self.commits.push(commit);
        Ok(commit)
    }
}

/// No text from the repository goes in: it could forge a trailer, or hold a secret or a command to the forge.
fn message(marker: &Marker) -> String {
    let Marker { owner, source_commit, diff: Counts { added, changed, removed }, .. } = marker;
    format!(
        "Render {owner} at {}\n\n{added} added, {changed} changed, {removed} removed.\n\n\
         {SOURCE_TRAILER}: {source_commit}\n{ENV_TRAILER}: {owner}\n",
        source_commit.short()
    )
}
