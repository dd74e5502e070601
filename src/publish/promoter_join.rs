//! The merge commit that gives the target branch a history in common with Promoter's active branch.
//!
//! After it, a promotion makes the active branch equal to the target branch. So the commit takes in every file of the
//! active branch, except where the target branch has an env's output in its place.

use super::commit::Chain;
use super::contents::Contents;
use super::marker::{MARKER, Marker};
use super::output_tree::OutputTree;
use super::path::{PROMOTER_METADATA, TargetPath, conflict};
use super::request::PublishRequest;
use super::target_folder::TargetFolder;
use crate::base::failure::{Failure, Result};
use crate::git::{CommitId, Entry, Objects, Snapshot, Tree};

/// The most folders that may differ between the branches. It bounds the work and the recursion.
const MAX_FOLDERS: usize = 256;

/// `next` and `active` must be in the same mirror.
pub fn join(request: &PublishRequest, next: &Snapshot, active: &Snapshot) -> Result<Chain> {
    let mut chain = Chain::on(Some(next))?;
    let (next_root, active_root) = (chain.objects.root(next.commit)?, chain.objects.root(active.commit)?);
    let mut union = Union { request, objects: &mut chain.objects, active: active.commit, folders: 0 };
    let root = union.folder(&TargetPath::parse("")?, next_root, active_root)?;
    chain.merge(root, Some(active.commit), &request.author, "Merge the branch that GitOps Promoter merges into\n")?;
    Ok(chain)
}

struct Union<'a> {
    request: &'a PublishRequest,
    objects: &'a mut Objects,
    /// The tip of the active branch.
    active: CommitId,
    folders: usize,
}

impl Union<'_> {
    fn folder(&mut self, path: &TargetPath, next: Entry, active: Entry) -> Result<Entry> {
        self.folders += 1;
        if self.folders > MAX_FOLDERS {
            return Err(self.cannot_join(&format!("more than {MAX_FOLDERS} folders differ")));
        }
        let mut entries = self.objects.tree(next.id)?;
        for (name, theirs) in self.entries_to_keep(path, next, active)? {
            let below = path.join(&String::from_utf8_lossy(&name));
            let entry = match entries.get(&name).copied() {
                None => theirs,
                Some(ours) if ours == theirs || name == PROMOTER_METADATA.as_bytes() => ours,
                Some(ours) if ours.is_folder() && theirs.is_folder() => self.folder(&below, ours, theirs)?,
                Some(_) => {
                    let hint = "make it the same on both, or delete the target branch to have it made anew";
                    return Err(self.cannot_join(&format!("{below} differs")).with_hint(hint.to_owned()));
                }
            };
            entries.insert(name, entry);
        }
        Ok(self.objects.add_folder(&entries))
    }

    /// The entries of the active branch's folder, without those that an env's output replaces.
    fn entries_to_keep(&self, path: &TargetPath, next: Entry, active: Entry) -> Result<Tree> {
        let mut entries = self.objects.tree(active.id)?;
        let output = TargetFolder::read(self.objects, Some(next), &[])?;
        let Some(marker) = output.marker() else { return Ok(entries) };
        let mut replaced = TargetFolder::read(self.objects, Some(active), &[])?;
        replaced.owned.extend(entries.extract_if(.., |name, _| output.owned.contains_key(name)));
        entries.retain(|name, _| name != MARKER.as_bytes() && !replaced.owned.contains_key(name));
        self.check_deletions(path, marker, next, &replaced)?;
        Ok(entries)
    }

    /// Fails if a promotion would delete a file that the folder's owner did not write, unless that has been agreed to.
    fn check_deletions(&self, path: &TargetPath, marker: &Marker, next: Entry, replaced: &TargetFolder) -> Result<()> {
        let is_adopted = self.request.adopt.as_deref().is_some_and(|commit| commit.trim() == self.active.to_string());
        if is_adopted || replaced.marker().is_some_and(|theirs| theirs.owner == marker.owner) {
            return Ok(());
        }
        for file in Contents::of(self.objects, replaced, &OutputTree::default())?.to_delete {
            if self.objects.find(Some(next), &file.split('/').collect::<Vec<_>>())?.is_none() {
                let why =
                    format!("a promotion would delete {}, which {} did not write", path.join(&file), marker.owner);
                let hint = format!("agree to that with the annotation konfig.dev/adopt={}", self.active);
                return Err(self.cannot_join(&why).with_hint(hint));
            }
        }
        Ok(())
    }

    fn cannot_join(&self, why: &str) -> Failure {
        let target = &self.request.target;
        let (next, active) = (&target.branch, target.active_branch.as_deref().unwrap_or_default());
        conflict(format!("`{next}` has no history in common with `{active}`, and they cannot be joined: {why}"))
    }
}
