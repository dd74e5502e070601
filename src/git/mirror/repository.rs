//! One remote under one credential: its mirror, and the workers that fill it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::sync::{OwnedRwLockReadGuard, OwnedSemaphorePermit, RwLock, Semaphore};

use super::process::{Deadline, Process};
use super::snapshot::Snapshot;
use super::state::Mirror;
use super::store::Store;
use crate::base::git_url::{RemoteUrl, Scheme};
use crate::base::lock;
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::id::CommitId;
use crate::git::remote::credentials::{Credentials, Login};
use crate::git::remote::listing::{Revision, Tip};
use crate::git::remote::protocol::{Remote, Request, Task};

/// For one repository. sshd, as it comes, starts to drop connections at ten.
const MAX_CONNECTIONS: usize = 4;
/// How many of those may serve reports and previews, so that publishing always finds one.
const MAX_PREVIEW_CONNECTIONS: usize = 2;

/// Called after each push that landed.
pub type PushListener = Box<dyn Fn(&Repository) + Send + Sync>;

pub type Gate = Arc<tokio::sync::Mutex<Attempts>>;

/// What earlier callers learned about a revision.
#[derive(Default)]
pub struct Attempts {
    pub failed: Option<(Instant, GitError)>,
    /// A hash of the listing under which a search of the whole history found nothing.
    pub absent_under: Option<u64>,
}

#[derive(Clone)]
pub struct Repository(pub(super) Arc<Shared>);

/// The async locks are taken in the order of the fields.
pub(super) struct Shared {
    key: String,
    pub url: RemoteUrl,
    shown_url: Arc<str>,
    credentials: Credentials,
    cache: PathBuf,
    timeout: Duration,
    pub on_push: PushListener,
    mirror: Mutex<Mirror>,
    pub preview_slots: Semaphore,
    /// Those who want the same revision wait for one download.
    pub gates: Mutex<HashMap<Revision, Gate>>,
    /// Reading history takes long, so it gets one connection at most.
    pub history_lock: tokio::sync::Mutex<()>,
    pub listing: tokio::sync::Mutex<()>,
    connections: Arc<Semaphore>,
    /// Workers share it; compaction takes it alone, so that no pack is added to a store that is being replaced.
    packing: Arc<RwLock<()>>,
}

/// The right to start a worker that may add to `store`.
pub(super) struct Slot {
    pub store: Arc<Store>,
    _turn: Option<(OwnedSemaphorePermit, OwnedRwLockReadGuard<()>)>,
}

/// A running worker.
pub(super) struct Session {
    process: Process,
    scratch: TempDir,
    pub slot: Slot,
    repository: Repository,
    deadline: Deadline,
    login: Login,
}

impl Repository {
    pub(super) fn new(
        key: String,
        url: RemoteUrl,
        credentials: Credentials,
        cache: PathBuf,
        timeout: Duration,
        on_push: PushListener,
    ) -> Self {
        Repository(Arc::new(Shared {
            key,
            shown_url: url.to_string().into(),
            url,
            credentials,
            cache,
            timeout,
            on_push,
            mirror: Mutex::default(),
            preview_slots: Semaphore::new(MAX_PREVIEW_CONNECTIONS),
            gates: Mutex::default(),
            history_lock: Default::default(),
            listing: Default::default(),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            packing: Arc::default(),
        }))
    }

    /// A digest of namespace, URL and credential.
    pub fn key(&self) -> &str {
        &self.0.key
    }

    pub fn identity(&self) -> String {
        self.0.url.identity()
    }

    /// Equal for one repository on one server, whatever the credential.
    pub fn address(&self) -> String {
        self.0.url.address()
    }

    pub fn is_origin_of(&self, snapshot: &Snapshot) -> bool {
        RemoteUrl::parse(&snapshot.url).is_ok_and(|url| url.address() == self.address())
    }

    /// Makes the next fetch list the refs again.
    pub fn invalidate(&self) {
        self.mirror().invalidate();
    }

    pub(super) fn mirror(&self) -> MutexGuard<'_, Mirror> {
        lock(&self.0.mirror)
    }

    pub(super) fn store(&self) -> Result<Arc<Store>> {
        self.mirror().store(&self.0.cache)
    }

    pub(super) fn snapshot(
        &self,
        store: Arc<Store>,
        asked: &Revision,
        commit: CommitId,
        name: Option<String>,
    ) -> Snapshot {
        let reference = name.filter(|_| asked.exact_commit().is_none());
        Snapshot { commit, reference, url: self.0.shown_url.clone(), store }
    }

    pub(super) async fn slot(&self) -> Result<Slot> {
        let connection = self.0.connections.clone().acquire_owned().await.map_err(GitError::unavailable)?;
        let packing = self.0.packing.clone().read_owned().await;
        Ok(Slot { store: self.store()?, _turn: Some((connection, packing)) })
    }

    /// Starts a worker on `task`, and gives its first answer.
    pub(super) async fn start<T: DeserializeOwned>(&self, slot: Slot, task: Task) -> Result<(Session, T)> {
        let Shared { url, credentials, timeout, .. } = &*self.0;
        let deadline = Deadline::after(*timeout);
        let login = match &credentials.tokens {
            Some(tokens) => deadline.limit(url, tokens.login(&credentials.route)).await?,
            None => credentials.login.clone(),
        };
        let scratch = slot.store.scratch()?;
        let process = Process::spawn(url, &credentials.route, scratch.path())?;
        let (is_local, ca) = (url.scheme == Scheme::Local, credentials.route.ca.clone());
        let remote = Remote { url: url.to_string(), is_local, login: login.clone(), ca };
        let request = Request { remote, store: slot.store.folder().into(), scratch: scratch.path().into(), task };
        let mut session = Session { process, scratch, slot, repository: self.clone(), deadline, login };
        let answer = session.ask(&request).await?;
        Ok((session, answer))
    }

    /// Replaces an overgrown store with one pack of the commits still in use. Readers keep the old one until they end.
    async fn compact(self) -> Result<()> {
        let _alone = self.0.packing.write().await;
        let old = self.store()?;
        if !old.is_overgrown() {
            return Ok(());
        }
        let mut commits = self.mirror().live_commits();
        commits.retain(|commit| old.holds(*commit));
        let new = Store::create(&self.0.cache)?;
        let task = Task::Compact { commits: commits.clone() };
        let packed = self.start::<()>(Slot { store: old, _turn: None }, task).await;
        let taken = packed.and_then(|(session, ())| new.take(session.scratch.path(), &commits));
        // After a failure the new store is empty, and is filled from the remote.
        self.mirror().replace_store(new);
        taken
    }
}

impl Session {
    pub async fn ask<T: DeserializeOwned>(&mut self, message: &(impl Serialize + Sync)) -> Result<T> {
        let Shared { url, credentials, .. } = &*self.repository.0;
        let error = match self.deadline.limit(url, self.process.ask(message)).await {
            Ok(answer) => return Ok(answer),
            Err(error) => error.map_text(|text| self.login.scrub(text)),
        };
        match (error.kind, &credentials.tokens) {
            (ErrorKind::Authentication, Some(tokens)) => tokens.forget_token().await,
            (ErrorKind::Damaged, _) => self.slot.store.discard(),
            _ => {}
        }
        Err(error)
    }

    /// Ends a listing that needs no download. Killing the worker instead would fill an SSH server's log with errors.
    pub fn hang_up(mut self) {
        tokio::spawn(async move { self.ask::<()>(&None::<Tip>).await });
    }

    /// Ends the worker, and moves what it packed into the mirror. `revision` now means the last of `commits`.
    pub fn keep(self, revision: &Revision, commits: &[CommitId]) -> Result<Arc<Store>> {
        let store = self.slot.store.clone();
        store.take(self.scratch.path(), commits)?;
        if let Some(tip) = commits.last() {
            self.repository.mirror().want(revision, *tip);
        }
        if store.is_overgrown() {
            let compaction = self.repository.clone().compact();
            tokio::spawn(async {
                compaction.await.inspect_err(|error| tracing::warn!(%error, "cannot compact a mirror"))
            });
        }
        Ok(store)
    }
}
