//! What is kept of an env between reconciles, so that a poll that finds nothing new does no work. It is small, as there
//! may be thousands, and losing it costs one render.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::lock;
use super::outcome::{Nature, Outcome};
use super::schedule::{self, Clock};
use crate::git::CommitId;
use crate::pipeline::Inputs;

/// A costly stall rests this many times as long as it took, so that code that loops cannot keep a slot busy.
const REST_FACTOR: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Recall {
    settled: Mutex<Option<Settled>>,
    timing: Mutex<Timing>,
    store_changed: Notify,
}

/// An outcome, and what it depends on.
#[derive(Clone)]
pub struct Settled {
    /// A digest of the spec, the annotations and the versions of `envFrom`.
    pub request: [u8; 32],
    pub outcome: Outcome,
    /// What a render that succeeded read: another commit with the same answers has the same outcome.
    pub inputs: Option<Arc<Inputs>>,
    /// A tip of the target branch at which the outcome is known to hold.
    pub target_tip: Option<CommitId>,
    pub started: Instant,
    pub ended: Instant,
}

impl Settled {
    fn is_still_good(&self) -> bool {
        match self.outcome.problem().map(|problem| problem.nature) {
            None | Some(Nature::Lasting) => true,
            Some(Nature::Costly) => {
                self.ended.elapsed() < ((self.ended - self.started) * REST_FACTOR).min(LONGEST_REST)
            }
            Some(Nature::Raced | Nature::Transient | Nature::Uncertain) => false,
        }
    }
}

#[derive(Default)]
struct Timing {
    next_poll: Option<Instant>,
    failures: u32,
}

impl Recall {
    pub fn settled(&self, request: &[u8; 32]) -> Option<Settled> {
        lock(&self.settled).clone().filter(|settled| settled.request == *request && settled.is_still_good())
    }

    pub fn settle(&self, settled: Settled) {
        *lock(&self.settled) = Some(settled);
    }

    /// The moment that this reconcile speaks for: a ref listing from then on is fresh enough.
    pub fn begin(&self) -> Instant {
        let now = Instant::now();
        lock(&self.timing).next_poll.take().filter(|poll| *poll <= now).unwrap_or(now)
    }

    /// The pause until the next poll.
    pub fn poll_later(&self, clock: &Clock, interval: Duration) -> Duration {
        let now = Instant::now();
        let next_poll = clock.next_poll(now, interval);
        *lock(&self.timing) = Timing { next_poll: Some(next_poll), failures: 0 };
        next_poll - now
    }

    /// The pause after one more failure.
    pub fn retry_later(&self, interval: Duration) -> Duration {
        let mut timing = lock(&self.timing);
        timing.failures = timing.failures.saturating_add(1);
        schedule::backoff(timing.failures, interval)
    }

    pub fn wake(&self) {
        self.store_changed.notify_waiters();
    }

    /// Asks again each time that the env changes in the store.
    pub async fn until(&self, condition: impl Fn() -> bool) {
        loop {
            let changed = self.store_changed.notified();
            if condition() {
                return;
            }
            changed.await;
        }
    }
}
