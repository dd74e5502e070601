//! Adds the packs that workers make to a mirror, and compacts the mirror when it has grown too much.

use std::sync::Arc;

use super::repository::{Repository, WorkerPermit};
use super::running_worker::RunningWorker;
use super::store::Store;
use crate::git::error::Result;
use crate::git::objects::id::CommitId;
use crate::git::remote::listing::Revision;
use crate::git::remote::protocol::Task;

impl Repository {
    /// Moves the packs that `worker` made for `commits` into the mirror, and ends the worker. Records that `revision`
    /// now means the last of `commits`, and returns the store that has them.
    pub(super) fn import_packs(
        &self,
        worker: RunningWorker,
        revision: &Revision,
        commits: &[CommitId],
    ) -> Result<Arc<Store>> {
        let store = worker.store().clone();
        store.move_packs_in(worker.scratch_folder(), commits)?;
        if let Some(tip) = commits.last() {
            self.state().record_use(revision, *tip);
        }
        if store.is_overgrown() {
            let repository = self.clone();
            tokio::spawn(async move {
                if let Err(error) = repository.compact().await {
                    tracing::warn!(%error, "cannot compact a mirror");
                }
            });
        }
        Ok(store)
    }

    /// Replaces an overgrown store with a new one that has a single pack of the commits still in use. The old store
    /// stays on disk until its last reader is done.
    async fn compact(&self) -> Result<()> {
        let _no_workers = self.0.compaction_lock.write().await;
        let old = self.store()?;
        if !old.is_overgrown() {
            return Ok(());
        }
        let mut commits = self.state().prune_unused_revisions();
        commits.retain(|commit| old.has_commit(*commit));
        let new = Store::create(&self.0.cache)?;
        let copied = self.copy_commits(old, &new, &commits).await;
        // If the copy failed, the new store is empty. It still replaces the old one, and later fetches fill it.
        self.state().replace_store(new);
        copied
    }

    async fn copy_commits(&self, from: Arc<Store>, to: &Store, commits: &[CommitId]) -> Result<()> {
        let task = Task::Compact { commits: commits.to_vec() };
        let (worker, ()) = RunningWorker::start(self, WorkerPermit::for_compaction(from), task).await?;
        to.move_packs_in(worker.scratch_folder(), commits)
    }
}
