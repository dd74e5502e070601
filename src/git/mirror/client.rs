//! The mirrors of one controller. Namespace and credential are part of a mirror's key, so nobody reads what another's
//! credential fetched, and a changed Secret takes effect at once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::repository::Repository;
use super::state::KEEP_UNUSED;
use super::store::Store;
use crate::base::digest::Digest;
use crate::base::lock;
use crate::git::error::Result;
use crate::git::objects::odb;
use crate::git::remote::credentials::{Credentials, ReadTokenSource};
use crate::git::remote::hosts::admit;
use crate::git::secret::SecretData;

#[derive(Clone, Debug)]
pub struct Settings {
    pub cache_dir: PathBuf,
    /// For one whole fetch or push.
    pub timeout: Duration,
    /// `None` allows any.
    pub allowed_hosts: Option<Vec<String>>,
    pub allow_local: bool,
    pub read_token_source: ReadTokenSource,
}

#[derive(Clone)]
pub struct Git(Arc<Registry>);

struct Registry {
    settings: Settings,
    cache: PathBuf,
    /// By key, with the time of the last use.
    repositories: Mutex<HashMap<String, (Repository, Instant)>>,
}

impl Git {
    pub fn new(settings: Settings) -> Self {
        odb::init();
        let cache = settings.cache_dir.join("git");
        let cache = std::path::absolute(&cache).unwrap_or(cache);
        Store::sweep(&cache);
        let registry = Arc::new(Registry { settings, cache, repositories: Mutex::default() });
        let weak = Arc::downgrade(&registry);
        // A thread, so that mirrors also go when the last env has gone and nothing calls in.
        std::thread::spawn(move || {
            while weak.upgrade().map(|registry| registry.evict(KEEP_UNUSED)).is_some() {
                std::thread::sleep(KEEP_UNUSED / 12);
            }
        });
        Git(registry)
    }

    /// Checks the URL and the Secret. Nothing is contacted yet.
    pub fn repository(&self, namespace: &str, url: &str, secret: Option<&SecretData>) -> Result<Repository> {
        let Registry { settings, cache, repositories } = &*self.0;
        let mut digest = Digest::new();
        digest.add(namespace).add(url).add([u8::from(secret.is_some())]);
        for (name, value) in secret.into_iter().flatten() {
            digest.add(name).add(value);
        }
        let key = digest.hex();
        let mut repositories = lock(repositories);
        if let Some((repository, used)) = repositories.get_mut(&key) {
            *used = Instant::now();
            return Ok(repository.clone());
        }
        let allowed_hosts = settings.allowed_hosts.as_deref();
        let url = admit(url, allowed_hosts, settings.allow_local)?;
        let credentials = Credentials::read(&url, secret, allowed_hosts, settings.read_token_source)?;
        let registry = Arc::downgrade(&self.0);
        let on_push = Box::new(move |pushed: &Repository| {
            // The same remote under another credential has a listing of its own, which is now out of date.
            if let Some(registry) = registry.upgrade() {
                let address = pushed.address();
                registry.invalidate(|other| other.key() != pushed.key() && other.address() == address);
            }
        });
        let repository = Repository::new(key.clone(), url, credentials, cache.clone(), settings.timeout, on_push);
        repositories.insert(key, (repository.clone(), Instant::now()));
        Ok(repository)
    }

    /// Makes the next fetch from the repository with this [`identity`](crate::base::git_url::identity) list its refs again.
    pub fn invalidate(&self, identity: &str) {
        self.0.invalidate(|repository| repository.identity() == identity);
    }
}

impl Registry {
    fn invalidate(&self, is_meant: impl Fn(&Repository) -> bool) {
        let repositories = lock(&self.repositories);
        repositories
            .values()
            .map(|(repository, _)| repository)
            .filter(|it| is_meant(it))
            .for_each(Repository::invalidate);
    }

    fn evict(&self, unused_for: Duration) {
        // Collected first, so that the folders are removed after the lock is released.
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
