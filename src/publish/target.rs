//! A path on a branch, and what can be read from it without owning it.

use super::contents::Contents;
use super::marker::{Marker, Owner};
use super::message::{RenderedCommit, rendered_by};
use super::output_tree::{Files, OutputTree};
use super::path::TargetPath;
use super::target_folder::TargetFolder;
use crate::base::failure::{Failure, Kind, Result};
use crate::git::{
    CommitId, CommitInfo, Entry, Freshness, GitError, Objects, Repository, Revision, Snapshot, blocking, is_branch_name,
};

/// How far back a branch is read, step by step, to find the commit that wrote a marker.
pub(super) const SEARCH_DEPTHS: [u32; 3] = [8, 128, 2048];
/// How far back a branch is read for an env's recent commits.
const HISTORY_DEPTH: u32 = 128;

#[derive(Clone)]
pub struct Target {
    pub(super) repository: Repository,
    pub(super) branch: String,
    pub(super) path: TargetPath,
    /// The branch into which GitOps Promoter merges this one.
    pub(super) active_branch: Option<String>,
}

impl Target {
    /// `path` is relative to the repository's root.
    pub fn new(repository: Repository, branch: &str, path: &str) -> Result<Self> {
        if !is_branch_name(branch) {
            let message = format!("`{}` is not a valid branch name", branch.escape_debug());
            return Err(Failure::of(Kind::RefNotFound, message));
        }
        Ok(Target { repository, branch: branch.to_owned(), path: TargetPath::parse(path)?, active_branch: None })
    }

    /// The same target, read by Promoter. It merges `<active>-next`, or `<active>-next/<active_path>`, into `<active>`.
    pub fn promoted(self, active_path: Option<&str>) -> Result<Self> {
        let folder = TargetPath::parse(active_path.unwrap_or_default())?;
        let suffixes = [format!("-next/{}", folder.names().join("/")), "-next".to_owned()];
        let active = suffixes.iter().find_map(|suffix| self.branch.strip_suffix(suffix));
        Ok(Target { active_branch: active.filter(|name| is_branch_name(name)).map(str::to_owned), ..self })
    }

    pub(super) fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// The commit that the next one is built on: the branch's newest, or while the branch does not exist, that of
    /// Promoter's active branch. `None` if there is neither.
    pub async fn tip(&self, freshness: Freshness) -> Result<Option<Snapshot>, GitError> {
        let find = async |branch: &str| self.repository.find(&Revision::Branch(branch.to_owned()), freshness).await;
        match (find(&self.branch).await?, &self.active_branch) {
            (None, Some(active)) => find(active).await,
            (tip, _) => Ok(tip),
        }
    }

    /// Whether `tip` is the branch's own, and not that of the active branch.
    pub(super) fn is_at(&self, tip: &Snapshot) -> bool {
        tip.reference == Some(self.reference())
    }

    /// Runs `work` off the async threads, with the commit's objects, its root, and the target folder as it is there.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        commit: Option<Snapshot>,
        work: impl FnOnce(&Objects, Option<Entry>, TargetFolder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.path.clone();
        blocking(move || {
            let (objects, root) = open(commit.as_ref())?;
            work(&objects, root, TargetFolder::read(&objects, root, path.names())?)
        })
        .await
    }

    pub(super) async fn find_commit(&self, commit: CommitId, freshness: Freshness) -> Result<Option<Snapshot>> {
        Ok(self.repository.find(&Revision::Commit(commit.to_string()), freshness).await?)
    }

    pub(super) async fn folder_at(&self, commit: Option<Snapshot>) -> Result<TargetFolder> {
        self.read(commit, |_, _, folder| Ok(folder)).await
    }

    /// The files that `output` would replace. No rule of ownership is applied.
    pub async fn current(&self, output: &OutputTree, freshness: Freshness) -> Result<Files> {
        self.files_at(self.tip(freshness).await?, output.clone()).await
    }

    pub(super) async fn files_at(&self, commit: Option<Snapshot>, output: OutputTree) -> Result<Files> {
        self.read(commit, move |objects, _, folder| Ok(Contents::of(objects, &folder, &output)?.files)).await
    }

    /// The env's files before and after one of its commits.
    pub async fn change(&self, rendered_commit: CommitId) -> Result<(Files, Files)> {
        let fetch =
            async |commit: CommitId| self.repository.fetch(&Revision::Commit(commit.to_string()), Freshness::Now).await;
        let after = fetch(rendered_commit).await?;
        let before = match after.open()?.commit(rendered_commit)?.parents.first() {
            Some(parent) => Some(fetch(*parent).await?),
            None => None,
        };
        let before = self.files_at(before, OutputTree::default()).await?;
        Ok((before, self.files_at(Some(after), OutputTree::default()).await?))
    }

    /// The owner's latest commits, newest first.
    pub async fn history(&self, owner: &Owner, limit: usize, freshness: Freshness) -> Result<Vec<RenderedCommit>> {
        let Some(tip) = self.tip(freshness).await? else { return Ok(Vec::new()) };
        let log = self.repository.log(&tip, HISTORY_DEPTH, |log| rendered_by(owner, log).count() >= limit).await?;
        Ok(rendered_by(owner, &log).take(limit).collect())
    }

    /// The commit that wrote `marker`. If that cannot be found, because history was rewritten or is too long, this gives
    /// the tip, which holds the same output.
    pub(super) async fn commit_that_wrote(&self, marker: &Marker, tip: &Snapshot) -> Result<CommitId> {
        let find = |log: &[CommitInfo]| {
            rendered_by(&marker.owner, log).find(|commit| commit.source_commit == marker.source_commit)
        };
        for depth in SEARCH_DEPTHS {
            if let Some(found) = find(&self.repository.log(tip, depth, |log| find(log).is_some()).await?) {
                return Ok(found.commit);
            }
        }
        Ok(tip.commit)
    }
}

/// The objects and the root folder of a commit; none for a branch that does not exist yet.
pub fn open(commit: Option<&Snapshot>) -> Result<(Objects, Option<Entry>), GitError> {
    let Some(snapshot) = commit else { return Ok((Objects::default(), None)) };
    let objects = snapshot.open()?;
    let root = objects.root(snapshot.commit)?;
    Ok((objects, Some(root)))
}
