//! All the mirrors of one controller. The namespace and the Secret's data are part of a mirror's key, so nobody reads
//! what another's credential fetched, and a changed Secret takes effect at once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::repository::Repository;
use super::state::KEEP_UNUSED;
use super::store::Store;
use crate::base::digest::Digest;
use crate::base::lock;
use crate::base::trust;
use crate::git::error::Result;
use crate::git::objects::odb;
use crate::git::remote::credentials::{Credentials, ReadTokenSource};
use crate::git::remote::hosts::parse_allowed_url;
use crate::git::secret::SecretData;

#[derive(Clone, Debug)]
pub struct Settings {
    pub cache_dir: PathBuf,
    /// The time limit for one whole fetch or push.
    pub timeout: Duration,
    /// The hosts that may be contacted. `None` allows any host.
    pub allowed_hosts: Option<Vec<String>>,
    /// Whether a URL may be a path on this machine.
    pub allow_local: bool,
    pub read_token_source: ReadTokenSource,
}

/// Hands out a [`Repository`] for each URL and credential, and removes the mirrors that are no longer used.
#[derive(Clone)]
pub struct Git(Arc<Registry>);

struct Registry {
    settings: Settings,
    cache: PathBuf,
    /// Each repository under its [key](Repository::key), with the time when it was last asked for.
    repositories: Mutex<HashMap<String, (Repository, Instant)>>,
}

impl Git {
    pub fn new(settings: Settings) -> Self {
        odb::init();
        // Token sources connect from this process.
        trust::accept_intermediate_cas();
        let cache = settings.cache_dir.join("git");
        let cache = std::path::absolute(&cache).unwrap_or(cache);
        Store::remove_abandoned(&cache);
        let registry = Arc::new(Registry { settings, cache, repositories: Mutex::default() });
        // Eviction has its own thread, so that mirrors are removed even when no env is left to call this module.
        let weak = Arc::downgrade(&registry);
        std::thread::spawn(move || evict_periodically(&weak));
        Git(registry)
    }

    /// Checks the URL and the Secret, and returns the repository for them. No server is contacted yet.
    pub fn repository(&self, namespace: &str, url: &str, secret: Option<&SecretData>) -> Result<Repository> {
        let Registry { settings, cache, repositories } = &*self.0;
        let key = mirror_key(namespace, url, secret);
        let mut repositories = lock(repositories);
        if let Some((repository, used)) = repositories.get_mut(&key) {
            *used = Instant::now();
            return Ok(repository.clone());
        }
        let allowed_hosts = settings.allowed_hosts.as_deref();
        let url = parse_allowed_url(url, allowed_hosts, settings.allow_local)?;
        let credentials = Credentials::read(&url, secret, allowed_hosts, settings.read_token_source)?;
        let registry = Arc::downgrade(&self.0);
        let on_push = Box::new(move |pushed: &Repository| {
            // The mirrors of this remote under other credentials have their own listings, which are now out of date.
            if let Some(registry) = registry.upgrade() {
                let address = pushed.address();
                registry.invalidate(|other| other.key() != pushed.key() && other.address() == address);
            }
        });
        let repository = Repository::new(key.clone(), url, credentials, cache.clone(), settings.timeout, on_push);
        repositories.insert(key, (repository.clone(), Instant::now()));
        Ok(repository)
    }

    /// Makes every repository with this [`identity`](Repository::identity) list its refs again at its next fetch.
    pub fn invalidate(&self, identity: &str) {
        self.0.invalidate(|repository| repository.identity() == identity);
    }
}

fn mirror_key(namespace: &str, url: &str, secret: Option<&SecretData>) -> String {
    let mut digest = Digest::new();
    digest.add(namespace).add(url).add([u8::from(secret.is_some())]);
    for (name, value) in secret.into_iter().flatten() {
        digest.add(name).add(value);
    }
    digest.hex()
}

/// Removes unused mirrors until the registry is dropped.
fn evict_periodically(registry: &Weak<Registry>) {
    while let Some(registry) = registry.upgrade() {
        registry.evict(KEEP_UNUSED);
        // Holding the registry while asleep would keep its mirrors on disk after the last `Git` is dropped.
        drop(registry);
        std::thread::sleep(KEEP_UNUSED / 12);
    }
}

impl Registry {
    fn invalidate(&self, is_affected: impl Fn(&Repository) -> bool) {
        for (repository, _) in lock(&self.repositories).values() {
            if is_affected(repository) {
                repository.invalidate();
            }
        }
    }

    fn evict(&self, unused_for: Duration) {
        // Dropping a repository may remove its folder, so they are collected and dropped after the lock is released.
        let evicted: Vec<_> =
            lock(&self.repositories).extract_if(|_, (_, used)| used.elapsed() >= unused_for).collect();
        drop(evicted);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const URL: &str = "https://git.example.com/infra.git";

    fn git(cache: &tempfile::TempDir) -> Git {
        let cache_dir = cache.path().to_owned();
        Git::new(Settings {
            cache_dir,
            timeout: Duration::ZERO,
            allowed_hosts: None,
            allow_local: false,
            read_token_source: |_, _, _| Ok(None),
        })
    }

    #[test]
    fn only_the_same_namespace_url_and_credential_share_a_mirror() {
        let cache = tempfile::tempdir().unwrap();
        let git = git(&cache);
        let folder = |namespace, url, password: &str| {
            let secret = SecretData::from([("password".to_owned(), password.into())]);
            git.repository(namespace, url, Some(&secret)).unwrap().store().unwrap().folder().to_owned()
        };
        let first = folder("a", URL, "x");
        assert_eq!(folder("a", URL, "x"), first);
        assert!(
            ![folder("b", URL, "x"), folder("a", URL, "y"), folder("a", "https://example.com/b", "x")].contains(&first)
        );
    }

    #[test]
    fn an_unused_mirror_is_removed_but_not_while_it_is_read() {
        let cache = tempfile::tempdir().unwrap();
        let git = git(&cache);
        let store = git.repository("a", URL, None).unwrap().store().unwrap();
        let folder = store.folder().to_owned();
        git.0.evict(Duration::ZERO);
        assert!(folder.exists());
        drop(store);
        assert!(!folder.exists());
    }

    #[test]
    fn a_start_removes_the_mirrors_of_dead_controllers_only() {
        let cache = tempfile::tempdir().unwrap();
        let store = git(&cache).repository("a", URL, None).unwrap().store().unwrap();
        let abandoned = cache.path().join("git/mirror-abandoned");
        std::fs::create_dir(&abandoned).unwrap();
        git(&cache);
        assert!(store.is_intact() && !abandoned.exists());
    }
}
