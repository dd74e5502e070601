//! What reconciles and reports both work with.

mod cache_dir;
pub mod cluster;
mod crds;
mod draws;
pub mod jobs;
pub mod references;
pub mod repositories;
pub mod retry;
pub mod variables;

use std::sync::Arc;

use kube::runtime::reflector::{ObjectRef, Store};

use self::cache_dir::CacheDir;
use self::cluster::Cluster;
use self::crds::InstalledCrds;
use self::references::References;
use super::error::cannot;
use super::settings::Settings;
use crate::api::KonfigEnv;
use crate::base::failure::Result;
use crate::forge::github_app;
use crate::git::{self, Git};
use crate::publish::Publisher;
use crate::sandbox::Slots;

pub struct Services {
    pub settings: Settings,
    pub cluster: Cluster,
    /// The KonfigEnvs that this process serves, as the watch last saw them.
    pub envs: Store<KonfigEnv>,
    pub references: References,
    pub crds: InstalledCrds,
    pub git: Git,
    pub publisher: Publisher,
    pub cache_dir: CacheDir,
    /// For the renders of reconciles.
    pub render_slots: Slots,
    /// For their comparisons. If these shared `render_slots`, finished output would wait in memory behind other renders.
    pub comparison_slots: Slots,
}

impl Services {
    pub fn new(settings: Settings, client: kube::Client, envs: Store<KonfigEnv>) -> Result<Self> {
        let folder = &settings.cache_dir;
        let cache_dir = CacheDir::open(folder).map_err(|error| cannot(&format!("use {}", folder.display()), error))?;
        let git = Git::new(git::Settings {
            cache_dir: folder.clone(),
            timeout: settings.git_timeout,
            allowed_hosts: settings.allowed_hosts.clone(),
            allow_local: settings.allow_local_repos,
            read_token_source: github_app::read,
        });
        Ok(Services {
            cluster: Cluster::new(client),
            envs,
            references: References::default(),
            crds: InstalledCrds::default(),
            git,
            publisher: Publisher::default(),
            cache_dir,
            render_slots: Slots::new(settings.concurrency, settings.limits),
            comparison_slots: Slots::new(settings.concurrency, settings.limits),
            settings,
        })
    }

    /// The newest known state of the same object. `None` once it is deleted or no longer selected.
    pub fn current(&self, env: &KonfigEnv) -> Option<Arc<KonfigEnv>> {
        self.envs.get(&ObjectRef::from_obj(env)).filter(|current| current.uid() == env.uid())
    }
}
