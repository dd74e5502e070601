//! From a revision to a commit on disk, with as little talk as possible: callers share a listing, a commit that is held
//! is not downloaded, and a download uses the connection that listed it.

use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::repository::{Attempts, Gate, Repository, Session};
use super::snapshot::Snapshot;
use crate::base::lock;
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::id::CommitId;
use crate::git::remote::listing::{Listing, Revision, Tip};
use crate::git::remote::protocol::Task;

/// Gates that nobody waits at are forgotten when there are more than this.
const MAX_GATES: usize = 1024;

/// A worker that is still connected, and the refs that it listed.
type Connection = (Session, Listing);

impl Repository {
    /// The commit that `revision` names, by a ref listing no older than `max_age`.
    pub async fn fetch(&self, revision: &Revision, max_age: Duration) -> Result<Snapshot> {
        let snapshot = self.find(revision, max_age).await?;
        snapshot.ok_or_else(|| GitError::new(ErrorKind::RefNotFound, format!("{} has no {revision}", self.0.url)))
    }

    /// Like [`Self::fetch`], for work that must not hold up publishing, however slow its downloads are.
    pub async fn fetch_for_report(&self, revision: &Revision, max_age: Duration) -> Result<Snapshot> {
        let _turn = self.0.preview_slots.acquire().await.map_err(GitError::unavailable)?;
        self.fetch(revision, max_age).await
    }

    /// Like [`Self::fetch`], with `None` for a revision that the remote lacks.
    pub async fn find(&self, revision: &Revision, max_age: Duration) -> Result<Option<Snapshot>> {
        let asked = Instant::now();
        let gate = self.gate(revision);
        let mut attempts = gate.lock().await;
        if let Some((_, error)) = attempts.failed.as_ref().filter(|(at, _)| *at > asked) {
            return Err(error.clone());
        }
        let found = match self.obtain(revision, asked, max_age, &mut attempts).await {
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.obtain(revision, asked, max_age, &mut attempts).await
            }
            found => found,
        };
        attempts.failed = found.as_ref().err().map(|error| (Instant::now(), error.clone()));
        found
    }

    fn gate(&self, revision: &Revision) -> Gate {
        let mut gates = lock(&self.0.gates);
        if gates.len() > MAX_GATES {
            gates.retain(|_, gate| Arc::strong_count(gate) > 1);
        }
        gates.entry(revision.clone()).or_default().clone()
    }

    async fn obtain(
        &self,
        revision: &Revision,
        asked: Instant,
        max_age: Duration,
        attempts: &mut Attempts,
    ) -> Result<Option<Snapshot>> {
        if let Some(snapshot) = self.held(revision, revision.exact_commit(), None)? {
            return Ok(Some(snapshot));
        }
        let (listing, connection) = self.listing(revision, asked, max_age).await?;
        let tip = listing.resolve(revision);
        let mut found = self.held(revision, tip.as_ref().map(|tip| tip.commit), tip.clone().map(|tip| tip.name))?;
        let is_missing = tip.is_some() && found.is_none();
        match connection {
            Some(connection) if is_missing => found = self.download(revision, connection).await?,
            None if is_missing => found = self.download(revision, self.list(revision).await?.1).await?,
            Some((session, _)) => session.hang_up(),
            None => {}
        }
        if found.is_some() { Ok(found) } else { self.search(revision, &listing, attempts).await }
    }

    /// A connection can download only what it listed itself, so the revision is resolved anew.
    async fn download(&self, revision: &Revision, (mut session, listed): Connection) -> Result<Option<Snapshot>> {
        let tip = listed.resolve(revision);
        session.ask::<()>(&tip).await?;
        let Some(Tip { name, commit }) = tip else { return Ok(None) };
        Ok(Some(self.snapshot(session.keep(revision, &[commit])?, revision, commit, Some(name))))
    }

    fn held(&self, revision: &Revision, commit: Option<CommitId>, name: Option<String>) -> Result<Option<Snapshot>> {
        let Some(commit) = commit else { return Ok(None) };
        let store = self.store()?;
        Ok(store.holds(commit).then(|| {
            self.mirror().want(revision, commit);
            self.snapshot(store, revision, commit, name)
        }))
    }

    /// A listing that is recent enough, and the connection that made it, if one was needed.
    async fn listing(
        &self,
        revision: &Revision,
        asked: Instant,
        max_age: Duration,
    ) -> Result<(Arc<Listing>, Option<Connection>)> {
        let recent = || self.mirror().listing(asked, max_age);
        if let Some(listing) = recent() {
            return Ok((listing?, None));
        }
        let _turn = self.0.listing.lock().await;
        if let Some(listing) = recent() {
            return Ok((listing?, None));
        }
        self.list(revision).await.map(|(listing, connection)| (listing, Some(connection)))
    }

    /// Lists the refs now. The first result is corrected by what else is known.
    async fn list(&self, revision: &Revision) -> Result<(Arc<Listing>, Connection)> {
        let slot = self.slot().await?;
        let haves = self.mirror().haves(revision, &slot.store);
        let started = Instant::now();
        let connection: Connection = self.start(slot, Task::List { haves }).await.inspect_err(|error| {
            // Damage says nothing about the remote, so others are not told of it.
            if error.kind != ErrorKind::Damaged {
                _ = self.mirror().record_listing(started, Err(error.clone()));
            }
        })?;
        Ok((self.mirror().record_listing(started, Ok(connection.1.clone()))?, connection))
    }

    /// Looks for a commit that no ref names.
    async fn search(
        &self,
        revision: &Revision,
        listing: &Listing,
        attempts: &mut Attempts,
    ) -> Result<Option<Snapshot>> {
        let Some(prefix) = revision.commit_prefix() else { return Ok(None) };
        let known = self.mirror().last(revision).filter(|commit| commit.starts_with(&prefix));
        if let Some(snapshot) = self.held(revision, known, None)? {
            return Ok(Some(snapshot));
        }
        let mut hasher = DefaultHasher::new();
        listing.hash(&mut hasher);
        if attempts.absent_under == Some(hasher.finish()) {
            return Ok(None);
        }
        let _turn = self.0.history_lock.lock().await;
        let (session, found) = self.start::<Option<CommitId>>(self.slot().await?, Task::Search { prefix }).await?;
        attempts.absent_under = found.is_none().then(|| hasher.finish());
        found.map(|commit| Ok(self.snapshot(session.keep(revision, &[commit])?, revision, commit, None))).transpose()
    }
}
