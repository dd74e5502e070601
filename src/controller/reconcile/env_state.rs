//! What the reconciles of one env pass on to each other. It is small, as there may be thousands of envs, and losing it
//! costs one render.

use std::sync::Mutex;
use std::time::Instant;

use tokio::sync::Notify;

use super::last_run::LastRun;
use crate::base::lock;
use crate::publish::Marker;

#[derive(Default)]
pub struct EnvState {
    last_run: Mutex<Option<LastRun>>,
    /// The marker that was last seen in the target folder, and a time by which it was there.
    seen: Mutex<Option<(Marker, Instant)>>,
    changed: Notify,
}

impl EnvState {
    pub(super) fn last_run(&self) -> Option<LastRun> {
        lock(&self.last_run).clone()
    }

    pub(super) fn remember(&self, run: LastRun) {
        *lock(&self.last_run) = Some(run);
    }

    /// Notes that the target folder has this marker, and gives the time since when we know that.
    pub(super) fn saw(&self, marker: &Marker) -> Instant {
        let mut seen = lock(&self.seen);
        seen.take_if(|(before, _)| before != marker);
        seen.get_or_insert_with(|| (marker.clone(), Instant::now())).1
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
