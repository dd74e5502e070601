//! One remote under one credential: its mirror, and the locks that limit its workers. The operations on a
//! [`Repository`] are in `fetch.rs`, `push.rs` and `history.rs`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex as AsyncMutex, OwnedRwLockReadGuard, OwnedSemaphorePermit, RwLock, Semaphore};

use super::snapshot::Snapshot;
use super::state::MirrorState;
use super::store::Store;
use crate::base::git_url::RemoteUrl;
use crate::base::lock;
use crate::git::error::{GitError, Result};
use crate::git::objects::id::CommitId;
use crate::git::remote::credentials::Credentials;
use crate::git::remote::listing::Revision;

/// The most connections that one repository has open at once. By default, sshd starts to drop connections at ten.
const MAX_CONNECTIONS: usize = 4;
/// How many of those connections may serve reports and previews. The rest stay free for publishing.
const MAX_PREVIEW_CONNECTIONS: usize = 2;

/// Called after each push that landed.
pub type PushListener = Box<dyn Fn(&Repository) + Send + Sync>;

/// Held while a revision is fetched, so that callers who want the same revision wait for one download.
pub type RevisionLock = Arc<AsyncMutex<EarlierFetches>>;

/// What earlier fetches of one revision found out, so that the next caller need not ask the server again.
#[derive(Default)]
pub struct EarlierFetches {
    /// When and why the last fetch failed. `None` if it succeeded.
    pub failure: Option<(Instant, GitError)>,
    /// The hash of the ref listing when a search of the whole history last found nothing. The search is not repeated
    /// until the listing changes.
    pub listing_searched_in_vain: Option<u64>,
}

/// A remote as one credential sees it, with its mirror. Clones share the mirror.
#[derive(Clone)]
pub struct Repository(pub(super) Arc<Shared>);

/// What the clones of a [`Repository`] share. To avoid deadlocks, take the async locks in the order of the fields.
pub(super) struct Shared {
    key: String,
    pub url: RemoteUrl,
    /// The URL as text, without credentials.
    shown_url: Arc<str>,
    pub credentials: Credentials,
    /// The folder in which stores are created.
    pub cache: PathBuf,
    pub timeout: Duration,
    pub on_push: PushListener,
    state: Mutex<MirrorState>,
    pub preview_slots: Semaphore,
    pub revision_locks: Mutex<HashMap<Revision, RevisionLock>>,
    /// Held while history is downloaded. That takes long, so it may use only one connection at a time.
    pub history_lock: AsyncMutex<()>,
    /// Held while the refs are listed, so that callers who arrive meanwhile can use the same listing.
    pub listing_lock: AsyncMutex<()>,
    connections: Arc<Semaphore>,
    /// Each worker holds this for reading and compaction holds it for writing, so that no pack is added to a store that
    /// is being replaced.
    pub compaction_lock: Arc<RwLock<()>>,
}

/// The right to run one worker, which reads `store` and may make packs for it.
pub(super) struct WorkerPermit {
    pub store: Arc<Store>,
    /// One of the repository's connections, and the guard that holds off compaction.
    _guards: Option<(OwnedSemaphorePermit, OwnedRwLockReadGuard<()>)>,
}

impl WorkerPermit {
    /// Compaction opens no connection, and its caller already holds `compaction_lock`, so this permit holds no guards.
    pub fn for_compaction(store: Arc<Store>) -> Self {
        WorkerPermit { store, _guards: None }
    }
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
            state: Mutex::default(),
            preview_slots: Semaphore::new(MAX_PREVIEW_CONNECTIONS),
            revision_locks: Mutex::default(),
            history_lock: Default::default(),
            listing_lock: Default::default(),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            compaction_lock: Arc::default(),
        }))
    }

    /// A digest of the namespace, the URL and the Secret. Repositories with the same key share a mirror.
    pub fn key(&self) -> &str {
        &self.0.key
    }

    /// A name that is equal for the HTTPS, SSH and web URLs of one repository. See [`RemoteUrl::identity`].
    pub fn identity(&self) -> String {
        self.0.url.identity()
    }

    /// A name that is equal for one repository on one server, whatever the credential, and never for two repositories.
    pub fn address(&self) -> String {
        self.0.url.address()
    }

    /// Whether `snapshot` was fetched from this remote, under any credential.
    pub fn is_origin_of(&self, snapshot: &Snapshot) -> bool {
        RemoteUrl::parse(&snapshot.url).is_ok_and(|url| url.address() == self.address())
    }

    /// Makes the next fetch list the refs again.
    pub fn invalidate(&self) {
        self.state().invalidate();
    }

    pub(super) fn state(&self) -> MutexGuard<'_, MirrorState> {
        lock(&self.0.state)
    }

    pub(super) fn store(&self) -> Result<Arc<Store>> {
        self.state().store(&self.0.cache)
    }

    /// A snapshot of `commit`, to which `revision` resolved by way of the ref `ref_name`.
    pub(super) fn snapshot(
        &self,
        store: Arc<Store>,
        revision: &Revision,
        commit: CommitId,
        ref_name: Option<String>,
    ) -> Snapshot {
        // A commit that was asked for by its full id belongs to no ref, even if one happens to point at it.
        let reference = if revision.exact_commit().is_some() { None } else { ref_name };
        Snapshot { commit, reference, url: self.0.shown_url.clone(), store }
    }

    /// Waits until a connection is free and no compaction is running.
    pub(super) async fn worker_permit(&self) -> Result<WorkerPermit> {
        let connection = self.0.connections.clone().acquire_owned().await.map_err(GitError::unavailable)?;
        let no_compaction = self.0.compaction_lock.clone().read_owned().await;
        Ok(WorkerPermit { store: self.store()?, _guards: Some((connection, no_compaction)) })
    }
}
