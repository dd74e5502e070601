//! What the reconciles of one env pass on to each other. It is small, as there may be thousands of envs, and losing it
//! costs one render.

use std::sync::Mutex;

use tokio::sync::Notify;

use super::last_run::LastRun;
use crate::base::lock;

#[derive(Default)]
pub struct EnvState {
    last_run: Mutex<Option<LastRun>>,
    changed: Notify,
}

impl EnvState {
    pub(super) fn last_run(&self) -> Option<LastRun> {
        lock(&self.last_run).clone()
    }

    pub(super) fn remember(&self, run: LastRun) {
        *lock(&self.last_run) = Some(run);
    }

    /// The watch calls this whenever the KonfigEnv changes in the store.
    pub fn notify_changed(&self) {
        self.changed.notify_waiters();
    }

    /// Returns once `condition` holds. It is checked now, and again each time that the KonfigEnv changes in the store.
    pub(super) async fn wait_until(&self, condition: impl Fn() -> bool) {
        loop {
            // Made before the check, so that a change right after the check is not missed.
            let changed = self.changed.notified();
            if condition() {
                return;
            }
            changed.await;
        }
    }
}
