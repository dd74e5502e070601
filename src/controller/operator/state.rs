//! What the watches, the work queue and the HTTP server share.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures::Stream;
use futures::channel::mpsc::{self, UnboundedSender};
use kube::runtime::reflector::ObjectRef;

use super::schedule::{Clock, Timer};
use crate::api::KonfigEnv;
use crate::base::lock;
use crate::controller::reconcile::EnvState;
use crate::controller::services::Services;

pub struct Operator {
    pub services: Arc<Services>,
    pub(super) clock: Clock,
    has_listed_envs: AtomicBool,
    /// By the env's uid.
    tracked: Mutex<HashMap<String, Arc<Tracked>>>,
    /// Leads to the work queue. While this replica follows there is no queue, and triggers are dropped.
    triggers: Mutex<Option<UnboundedSender<ObjectRef<KonfigEnv>>>>,
}

/// What is kept of an env between reconciles.
#[derive(Default)]
pub(super) struct Tracked {
    pub state: EnvState,
    pub timer: Timer,
}

impl Operator {
    pub fn new(services: Arc<Services>) -> Self {
        Operator {
            services,
            clock: Clock::start(),
            has_listed_envs: AtomicBool::new(false),
            tracked: Mutex::default(),
            triggers: Mutex::default(),
        }
    }

    pub fn has_listed_envs(&self) -> bool {
        self.has_listed_envs.load(Ordering::Relaxed)
    }

    /// Called when the store has been filled from a new list. Any env may have changed or gone.
    pub(super) fn listed_envs(&self) {
        self.has_listed_envs.store(true, Ordering::Relaxed);
        for tracked in lock(&self.tracked).values() {
            tracked.state.notify_changed();
        }
        self.trigger_where(|_| true);
    }

    pub(super) fn track(&self, env: &KonfigEnv) -> Arc<Tracked> {
        lock(&self.tracked).entry(env.uid().to_owned()).or_default().clone()
    }

    pub(super) fn forget_all_but(&self, uids: &HashSet<String>) {
        lock(&self.tracked).retain(|uid, _| uids.contains(uid));
    }

    /// Queues a reconcile of the env. It starts once the current one, if any, has ended.
    pub fn trigger(&self, env: &KonfigEnv) {
        if let Some(triggers) = &*lock(&self.triggers) {
            let _ = triggers.unbounded_send(ObjectRef::from_obj(env));
        }
    }

    pub(super) fn trigger_where(&self, is_concerned: impl Fn(&KonfigEnv) -> bool) {
        for env in self.services.envs.state_filter(is_concerned) {
            self.trigger(&env);
        }
    }

    /// The envs to reconcile: first all of them, and then each as it is triggered.
    pub(super) fn triggers(&self) -> impl Stream<Item = ObjectRef<KonfigEnv>> + use<> {
        let (sender, receiver) = mpsc::unbounded();
        *lock(&self.triggers) = Some(sender);
        self.trigger_where(|_| true);
        receiver
    }
}
