//! Lists the recent commits of a branch. A mirror holds no history, so the commits are downloaded when they are asked
//! for. Only their [`CommitInfo`] is kept afterwards, in memory.

use super::repository::Repository;
use super::running_worker::RunningWorker;
use super::snapshot::Snapshot;
use crate::git::blocking::blocking;
use crate::git::error::Result;
use crate::git::objects::format::CommitInfo;
use crate::git::objects::log::{Log, walk};
use crate::git::remote::protocol::Task;

/// When a mirror remembers more commits than this, it forgets them all before it adds more.
const MAX_REMEMBERED_COMMITS: usize = 4096;

impl Repository {
    /// Returns `tip` and its ancestors, nearest first, `depth` generations in all.
    ///
    /// If `is_enough` accepts the commits that are already known, or if `tip` was not fetched by way of a ref, only the
    /// known commits are returned and nothing is downloaded.
    pub async fn log(
        &self,
        tip: &Snapshot,
        depth: u32,
        is_enough: impl Fn(&[CommitInfo]) -> bool,
    ) -> Result<Vec<CommitInfo>> {
        let known = self.known_log(tip, depth).await?;
        let Some(reference) = tip.reference.clone() else { return Ok(known.commits) };
        if known.is_complete || is_enough(&known.commits) {
            return Ok(known.commits);
        }
        let _guard = self.0.history_lock.lock().await;
        // Another caller may have downloaded the same history while we waited for the lock.
        let known = self.known_log(tip, depth).await?;
        if known.is_complete {
            return Ok(known.commits);
        }
        let task = Task::Log { reference, tip: tip.commit, depth };
        let permit = self.worker_permit().await?;
        let (_, commits) = RunningWorker::start::<Vec<CommitInfo>>(self, permit, task).await?;
        let remembered = &mut self.state().remembered_commits;
        if remembered.len() > MAX_REMEMBERED_COMMITS {
            remembered.clear();
        }
        remembered.extend(commits.iter().map(|commit| (commit.id, commit.clone())));
        Ok(commits)
    }

    /// The part of the history that can be read without the remote, from memory or from the store.
    async fn known_log(&self, tip: &Snapshot, depth: u32) -> Result<Log> {
        let repository = self.clone();
        let tip = tip.clone();
        blocking(move || {
            let objects = tip.open()?;
            Ok(walk(tip.commit, depth, |id| {
                if let Some(commit) = repository.state().remembered_commits.get(&id) {
                    return Some(commit.clone());
                }
                // Reading a commit that the store never had would mark the store as damaged.
                if tip.store.has_commit(id) { objects.commit(id).ok() } else { None }
            }))
        })
        .await
    }
}
