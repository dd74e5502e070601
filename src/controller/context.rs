//! What all reconciles and requests share.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures::Stream;
use futures::channel::mpsc::{self, UnboundedSender};
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{self, ObjectRef, Store};

use super::cluster::Cluster;
use super::crds::InstalledCrds;
use super::recall::Recall;
use super::references::References;
use super::reports::Reports;
use super::schedule::Clock;
use super::workspace::Workspace;
use super::{Settings, cannot, lock};
use crate::api::KonfigEnv;
use crate::failure::Result;
use crate::git::{self, Git};
use crate::publish::Publisher;
use crate::sandbox::Lane;

pub struct Context {
    pub settings: Settings,
    pub cluster: Cluster,
    pub envs: Store<KonfigEnv>,
    pub references: References,
    pub crds: InstalledCrds,
    pub git: Git,
    pub publisher: Publisher,
    pub workspace: Workspace,
    pub clock: Clock,
    pub renders: Lane,
    /// Apart from `renders`, so that finished output never waits in memory behind a queue of renders.
    pub comparisons: Lane,
    pub reports: Reports,
    is_synced: AtomicBool,
    recalls: Mutex<HashMap<String, Arc<Recall>>>,
    /// Nobody listens while this replica follows.
    triggers: Mutex<Option<UnboundedSender<ObjectRef<KonfigEnv>>>>,
}

impl Context {
    pub fn new(settings: Settings, client: kube::Client) -> Result<(Arc<Self>, Writer<KonfigEnv>)> {
        let folder = &settings.cache_dir;
        let workspace = Workspace::open(folder).map_err(|error| cannot(&format!("use {}", folder.display()), error))?;
        let git = Git::new(git::Settings {
            cache_dir: folder.clone(),
            timeout: settings.git_timeout,
            allowed_hosts: settings.allowed_hosts.clone(),
            allow_local: settings.allow_local_repos,
        });
        let (envs, writer) = reflector::store();
        let context = Context {
            cluster: Cluster::new(client),
            envs,
            references: References::default(),
            crds: InstalledCrds::default(),
            git,
            publisher: Publisher::default(),
            workspace,
            clock: Clock::start(),
            renders: Lane::new(settings.concurrency, settings.limits),
            comparisons: Lane::new(settings.concurrency, settings.limits),
            reports: Reports::new(&settings),
            is_synced: AtomicBool::new(false),
            recalls: Mutex::default(),
            triggers: Mutex::default(),
            settings,
        };
        Ok((Arc::new(context), writer))
    }

    /// The newest known state of the same object; `None` once it is deleted or no longer selected.
    pub fn current(&self, env: &KonfigEnv) -> Option<Arc<KonfigEnv>> {
        self.envs.get(&ObjectRef::from_obj(env)).filter(|current| current.uid() == env.uid())
    }

    pub fn is_synced(&self) -> bool {
        self.is_synced.load(Ordering::Relaxed)
    }

    /// The store has been filled afresh, so any env may have changed or gone.
    pub fn synced(&self) {
        self.is_synced.store(true, Ordering::Relaxed);
        lock(&self.recalls).values().for_each(|recall| recall.wake());
        self.trigger_where(|_| true);
    }

    pub fn recall(&self, env: &KonfigEnv) -> Arc<Recall> {
        lock(&self.recalls).entry(env.uid().to_owned()).or_default().clone()
    }

    pub fn forget_all_but(&self, uids: &HashSet<String>) {
        lock(&self.recalls).retain(|uid, _| uids.contains(uid));
    }

    pub fn trigger(&self, env: &KonfigEnv) {
        if let Some(triggers) = &*lock(&self.triggers) {
            let _ = triggers.unbounded_send(ObjectRef::from_obj(env));
        }
    }

    pub fn trigger_where(&self, is_concerned: impl Fn(&KonfigEnv) -> bool) {
        self.envs.state_filter(is_concerned).iter().for_each(|env| self.trigger(env));
    }

    /// The envs to reconcile: all of them, then each as it is triggered.
    pub fn triggers(&self) -> impl Stream<Item = ObjectRef<KonfigEnv>> + use<> {
        let (sender, receiver) = mpsc::unbounded();
        *lock(&self.triggers) = Some(sender);
        self.trigger_where(|_| true);
        receiver
    }
}
