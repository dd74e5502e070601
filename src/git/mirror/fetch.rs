//! Resolves a revision to a commit and gets that commit into the mirror, with as few requests as possible. Callers
//! share a ref listing, a commit that the mirror has is not downloaded again, and a download reuses the connection that
//! listed the refs.

use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::sync::Arc;
use std::time::Instant;

use super::freshness::Freshness;
use super::repository::{EarlierFetches, Repository, RevisionLock};
use super::running_worker::RunningWorker;
use super::snapshot::Snapshot;
use crate::base::lock;
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::id::CommitId;
use crate::git::remote::listing::{Listing, Revision, Tip};
use crate::git::remote::protocol::Task;

/// When a repository has more revision locks than this, those that nobody holds or waits for are dropped.
const MAX_REVISION_LOCKS: usize = 1024;

/// A worker that has listed the remote's refs, and is waiting to be told which of them to download.
struct ConnectedWorker {
    worker: RunningWorker,
    /// The refs exactly as the server sent them to this worker.
    listing: Listing,
}

impl Repository {
    /// Fetches the commit that `revision` names, according to a ref listing as recent as `freshness` asks.
    pub async fn fetch(&self, revision: &Revision, freshness: Freshness) -> Result<Snapshot> {
        let snapshot = self.find(revision, freshness).await?;
        snapshot.ok_or_else(|| GitError::new(ErrorKind::RefNotFound, format!("{} has no {revision}", self.0.url)))
    }

    /// Like [`Self::fetch`], but limited to some of the connections, so that slow downloads cannot hold up publishing.
    pub async fn fetch_for_report(&self, revision: &Revision, freshness: Freshness) -> Result<Snapshot> {
        let _slot = self.0.preview_slots.acquire().await.map_err(GitError::unavailable)?;
        self.fetch(revision, freshness).await
    }

    /// Like [`Self::fetch`], but returns `None` if the remote has no such revision.
    pub async fn find(&self, revision: &Revision, freshness: Freshness) -> Result<Option<Snapshot>> {
        let asked_at = Instant::now();
        let revision_lock = self.revision_lock(revision);
        let mut earlier = revision_lock.lock().await;
        // If a fetch failed while we waited for the lock, its error is our answer too.
        if let Some((failed_at, error)) = &earlier.failure
            && *failed_at > asked_at
        {
            return Err(error.clone());
        }
        let mut found = self.find_once(revision, asked_at, freshness, &mut earlier).await;
        if found.as_ref().is_err_and(|error| error.kind == ErrorKind::Damaged) {
            // The damaged store has been discarded, so the second try starts with an empty one.
            found = self.find_once(revision, asked_at, freshness, &mut earlier).await;
        }
        earlier.failure = found.as_ref().err().map(|error| (Instant::now(), error.clone()));
        found
    }

    fn revision_lock(&self, revision: &Revision) -> RevisionLock {
        let mut locks = lock(&self.0.revision_locks);
        if locks.len() > MAX_REVISION_LOCKS {
            locks.retain(|_, revision_lock| Arc::strong_count(revision_lock) > 1);
        }
        locks.entry(revision.clone()).or_default().clone()
    }

    async fn find_once(
        &self,
        revision: &Revision,
        asked_at: Instant,
        freshness: Freshness,
        earlier: &mut EarlierFetches,
    ) -> Result<Option<Snapshot>> {
        if let Some(commit) = revision.exact_commit()
            && let Some(snapshot) = self.snapshot_if_stored(revision, commit, None)?
        {
            return Ok(Some(snapshot));
        }
        let (listing, connected) = self.recent_listing(revision, asked_at, freshness).await?;
        if let Some(snapshot) = self.find_among_refs(revision, &listing, connected).await? {
            return Ok(Some(snapshot));
        }
        self.search_history(revision, &listing, earlier).await
    }

    /// Resolves `revision` in `listing`, and downloads its commit unless the mirror has it. `connected` is the worker
    /// that made the listing, if this caller started one.
    async fn find_among_refs(
        &self,
        revision: &Revision,
        listing: &Listing,
        connected: Option<ConnectedWorker>,
    ) -> Result<Option<Snapshot>> {
        let mut stored = None;
        if let Some(tip) = listing.resolve(revision) {
            stored = self.snapshot_if_stored(revision, tip.commit, Some(tip.name))?;
            if stored.is_none() {
                return self.download(revision, connected).await;
            }
        }
        if let Some(connected) = connected {
            connected.worker.hang_up();
        }
        Ok(stored)
    }

    /// Downloads the commit of the ref that `revision` names. Starts a worker unless one is connected already.
    async fn download(&self, revision: &Revision, connected: Option<ConnectedWorker>) -> Result<Option<Snapshot>> {
        let ConnectedWorker { mut worker, listing } = match connected {
            Some(connected) => connected,
            None => self.list_refs(revision).await?.1,
        };
        // A worker can download only what it listed itself, so the revision is resolved again in its own listing.
        let tip = listing.resolve(revision);
        worker.ask::<()>(&tip).await?;
        let Some(Tip { name, commit }) = tip else { return Ok(None) };
        let store = self.import_packs(worker, revision, &[commit])?;
        Ok(Some(self.snapshot(store, revision, commit, Some(name))))
    }

    /// A snapshot of `commit` if the mirror has it. The commit then counts as in use, so compaction keeps it.
    fn snapshot_if_stored(
        &self,
        revision: &Revision,
        commit: CommitId,
        ref_name: Option<String>,
    ) -> Result<Option<Snapshot>> {
        let store = self.store()?;
        if !store.has_commit(commit) {
            return Ok(None);
        }
        self.state().record_use(revision, commit);
        Ok(Some(self.snapshot(store, revision, commit, ref_name)))
    }

    /// A listing that is recent enough. If the refs had to be listed anew, also returns the worker that listed them.
    async fn recent_listing(
        &self,
        revision: &Revision,
        asked_at: Instant,
        freshness: Freshness,
    ) -> Result<(Arc<Listing>, Option<ConnectedWorker>)> {
        let reusable = || self.state().reusable_listing(asked_at, freshness);
        if let Some(listing) = reusable() {
            return Ok((listing?, None));
        }
        let _guard = self.0.listing_lock.lock().await;
        // Another caller may have listed the refs while we waited for the lock.
        if let Some(listing) = reusable() {
            return Ok((listing?, None));
        }
        let (listing, connected) = self.list_refs(revision).await?;
        Ok((listing, Some(connected)))
    }

    /// Starts a worker that lists the refs, and records the result for other callers. The listing that is returned may
    /// be more current than the worker's own, because it takes in pushes and listings that happened meanwhile.
    async fn list_refs(&self, revision: &Revision) -> Result<(Arc<Listing>, ConnectedWorker)> {
        let permit = self.worker_permit().await?;
        let haves = self.state().haves(revision, &permit.store);
        let started = Instant::now();
        match RunningWorker::start::<Listing>(self, permit, Task::List { haves }).await {
            Ok((worker, listing)) => {
                let recorded = self.state().record_listing(started, Ok(listing.clone()))?;
                Ok((recorded, ConnectedWorker { worker, listing }))
            }
            Err(error) => {
                // Damage to the mirror says nothing about the remote, so it is not recorded as the remote's answer.
                if error.kind != ErrorKind::Damaged {
                    _ = self.state().record_listing(started, Err(error.clone()));
                }
                Err(error)
            }
        }
    }

    /// If `revision` can be a commit id or an abbreviation of one, looks for that commit in the remote's history.
    async fn search_history(
        &self,
        revision: &Revision,
        listing: &Listing,
        earlier: &mut EarlierFetches,
    ) -> Result<Option<Snapshot>> {
        let Some(prefix) = revision.commit_prefix() else { return Ok(None) };
        let found_before = self.state().last_commit_of(revision);
        if let Some(commit) = found_before
            && commit.starts_with(&prefix)
            && let Some(snapshot) = self.snapshot_if_stored(revision, commit, None)?
        {
            return Ok(Some(snapshot));
        }
        let listing_hash = hash_of(listing);
        if earlier.listing_searched_in_vain == Some(listing_hash) {
            return Ok(None);
        }
        let _guard = self.0.history_lock.lock().await;
        let permit = self.worker_permit().await?;
        let (worker, found) = RunningWorker::start::<Option<CommitId>>(self, permit, Task::Search { prefix }).await?;
        let Some(commit) = found else {
            earlier.listing_searched_in_vain = Some(listing_hash);
            return Ok(None);
        };
        earlier.listing_searched_in_vain = None;
        let store = self.import_packs(worker, revision, &[commit])?;
        Ok(Some(self.snapshot(store, revision, commit, None)))
    }
}

fn hash_of(listing: &Listing) -> u64 {
    let mut hasher = DefaultHasher::new();
    listing.hash(&mut hasher);
    hasher.finish()
}
