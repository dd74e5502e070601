//! A path on a branch, and what can be read from it without owning it.

use std::time::Duration;

use serde::Serialize;

use super::commit::{ENV_TRAILER, SOURCE_TRAILER};
use super::error::{PublishError, Result};
use super::marker::{Marker, Owner};
use super::output::{Files, Output, split};
use super::site::Site;
use super::survey::Survey;
use crate::git::{
    CommitId, CommitInfo, Entry, ErrorKind, GitError, Objects, Repository, Revision, Snapshot, blocking, is_branch_name,
};

/// How far back a branch is read, step by step, to find the commit that wrote a marker.
const SEARCH_DEPTHS: [u32; 3] = [8, 128, 2048];
/// How far back a branch is read for an env's recent commits.
const HISTORY_DEPTH: u32 = 128;

#[derive(Clone)]
pub struct Target {
    pub(super) repository: Repository,
    pub(super) branch: String,
    /// Empty for the repository's root.
    pub(super) path: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RenderedCommit {
    pub commit: CommitId,
    pub source_commit: CommitId,
    pub subject: String,
    /// In seconds since 1970.
    pub time: i64,
}

impl Target {
    /// `path` is relative to the repository's root.
    pub fn new(repository: Repository, branch: &str, path: &str) -> Result<Self> {
        if !is_branch_name(branch) {
            let message = format!("`{}` is not a valid branch name", branch.escape_debug());
            return Err(GitError::new(ErrorKind::RefNotFound, message).into());
        }
        Ok(Target { repository, branch: branch.to_owned(), path: relative_path(path)? })
    }

    pub(super) fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// The path, or something below it, for a message.
    pub(super) fn show(&self, below: &str) -> String {
        let names: Vec<_> = self.path.iter().map(String::as_str).chain(below.split_terminator('/')).collect();
        show(&names)
    }

    pub(super) async fn tip(&self, max_age: Duration) -> Result<Option<Snapshot>, GitError> {
        self.repository.find(&Revision::Branch(self.branch.clone()), max_age).await
    }

    /// Runs `work` on the path as it is in a commit, off the async threads.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        commit: Option<Snapshot>,
        work: impl FnOnce(&Objects, Option<Entry>, Site) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.path.clone();
        blocking(move || {
            let (objects, root) = open(commit.as_ref())?;
            work(&objects, root, Site::read(&objects, root, &path)?)
        })
        .await
    }

    /// The files that `output` would replace. No rule of ownership is applied.
    pub async fn current(&self, output: &Output, max_age: Duration) -> Result<Files> {
        self.files_at(self.tip(max_age).await?, output.clone()).await
    }

    async fn files_at(&self, commit: Option<Snapshot>, output: Output) -> Result<Files> {
        self.read(commit, move |objects, _, site| Ok(Survey::of(objects, &site, &output)?.files)).await
    }

    /// The env's files before and after one of its commits.
    pub async fn change(&self, rendered_commit: CommitId) -> Result<(Files, Files)> {
        let fetch =
            async |commit: CommitId| self.repository.fetch(&Revision::Commit(commit.to_string()), Duration::ZERO).await;
        let after = fetch(rendered_commit).await?;
        let before = match after.open()?.commit(rendered_commit)?.parents.first() {
            Some(parent) => Some(fetch(*parent).await?),
            None => None,
        };
        let before = self.files_at(before, Output::default()).await?;
        Ok((before, self.files_at(Some(after), Output::default()).await?))
    }

    /// The owner's latest commits, newest first.
    pub async fn history(&self, owner: &Owner, limit: usize, max_age: Duration) -> Result<Vec<RenderedCommit>> {
        let Some(tip) = self.tip(max_age).await? else { return Ok(Vec::new()) };
        let log = self.repository.log(&tip, HISTORY_DEPTH, |log| rendered_by(owner, log).count() >= limit).await?;
        Ok(rendered_by(owner, &log).take(limit).collect())
    }

    /// The commit that wrote `marker`. If history was rewritten or is too long, the tip, which holds the same output.
    pub(super) async fn author_of(&self, marker: &Marker, tip: &Snapshot) -> Result<CommitId> {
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

fn rendered_by<'a>(owner: &Owner, log: &'a [CommitInfo]) -> impl Iterator<Item = RenderedCommit> + use<'a> {
    let owner = owner.to_string();
    log.iter().filter(move |commit| commit.trailer(ENV_TRAILER) == Some(&owner)).filter_map(|commit| {
        let source_commit = commit.trailer(SOURCE_TRAILER)?.parse().ok()?;
        Some(RenderedCommit {
            commit: commit.id,
            source_commit,
            subject: commit.subject().to_owned(),
            time: commit.time,
        })
    })
}

/// The objects and the root folder of a commit; none for a branch that does not exist yet.
pub fn open(commit: Option<&Snapshot>) -> Result<(Objects, Option<Entry>), GitError> {
    let Some(snapshot) = commit else { return Ok((Objects::default(), None)) };
    let objects = snapshot.open()?;
    let root = objects.root(snapshot.commit)?;
    Ok((objects, Some(root)))
}

pub fn relative_path(path: &str) -> Result<Vec<String>> {
    if path.starts_with('/') || path.split('/').any(|name| name == "..") {
        let path = path.escape_debug();
        return Err(PublishError::PathConflict(format!(
            "`{path}` must be relative to the repository's root, with no `..`"
        )));
    }
    Ok(split(path)?.into_iter().map(str::to_owned).collect())
}

pub fn show(path: &[impl std::borrow::Borrow<str>]) -> String {
    if path.is_empty() { "`.`".to_owned() } else { format!("`{}`", path.join("/").escape_debug()) }
}
