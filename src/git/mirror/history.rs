//! Recent commits of a branch. Mirrors hold no history, so it is downloaded when asked for and only the messages stay.

use super::repository::Repository;
use super::snapshot::Snapshot;
use crate::git::blocking::blocking;
use crate::git::error::Result;
use crate::git::objects::format::CommitInfo;
use crate::git::objects::log::walk;
use crate::git::remote::protocol::Task;

const MAX_REMEMBERED: usize = 4096;

impl Repository {
    /// `tip` and its ancestors, nearest first, `depth` generations in all; or fewer, if what is known `is_enough`.
    pub async fn log(
        &self,
        tip: &Snapshot,
        depth: u32,
        is_enough: impl Fn(&[CommitInfo]) -> bool,
    ) -> Result<Vec<CommitInfo>> {
        let (log, is_complete) = self.known_log(tip, depth).await?;
        let Some(reference) = tip.reference.clone().filter(|_| !is_complete && !is_enough(&log)) else {
            return Ok(log);
        };
        let _turn = self.0.history_lock.lock().await;
        if let (log, true) = self.known_log(tip, depth).await? {
            return Ok(log);
        }
        let task = Task::Log { reference, tip: tip.commit, depth };
        let (_, log) = self.start::<Vec<CommitInfo>>(self.slot().await?, task).await?;
        let mut mirror = self.mirror();
        if mirror.log.len() > MAX_REMEMBERED {
            mirror.log.clear();
        }
        mirror.log.extend(log.iter().map(|commit| (commit.id, commit.clone())));
        Ok(log)
    }

    async fn known_log(&self, tip: &Snapshot, depth: u32) -> Result<(Vec<CommitInfo>, bool)> {
        let (repository, tip) = (self.clone(), tip.clone());
        blocking(move || {
            let objects = tip.open()?;
            Ok(walk(tip.commit, depth, |id| {
                let remembered = repository.mirror().log.get(&id).cloned();
                remembered.or_else(|| tip.store.holds(id).then(|| objects.commit(id).ok())?)
            }))
        })
        .await
    }
}
