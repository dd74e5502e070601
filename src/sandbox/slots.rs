//! Bounds how many children run at once, and how much each may use. Each kind of work has [`Slots`] of its own, so it
//! never waits for another kind.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::unavailable;
use crate::base::failure::Result;

/// A child that waits for a download costs memory but no processor time, so more of them are allowed.
const WAITING_PER_SLOT: usize = 8;

/// What one child may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// In bytes, for the child and the programs that it runs together.
    pub memory: u64,
}

impl Limits {
    /// The most bytes that a child may answer with. They end up in the controller's own memory.
    pub(super) fn output(self) -> u64 {
        self.memory / 4
    }
}

pub struct Slots {
    pub(super) limits: Limits,
    pub(super) is_background: bool,
    running: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
}

impl Slots {
    pub fn new(count: usize, limits: Limits) -> Self {
        let running = Arc::new(Semaphore::new(count));
        let waiting = Arc::new(Semaphore::new(count * WAITING_PER_SLOT));
        Slots { limits, is_background: false, running, waiting }
    }

    /// Gives these children a low priority, so that all others get the processor first.
    pub fn in_background(self) -> Self {
        Slots { is_background: true, ..self }
    }

    /// Waits for a free slot. Dropping the result frees it.
    pub async fn acquire(&self) -> Result<OwnedSemaphorePermit> {
        self.running.clone().acquire_owned().await.map_err(unavailable)
    }

    /// Room for a child that gives up its slot during a download. `None` if too many are waiting already.
    pub(super) fn place_to_wait(&self) -> Option<OwnedSemaphorePermit> {
        self.waiting.clone().try_acquire_owned().ok()
    }
}
