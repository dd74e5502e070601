//! How many children of one kind may run at once. Work in one lane never waits for another lane.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Limits, unavailable};
use crate::failure::Result;

/// A child that waits for a download costs memory but no processor time, so more of them are allowed.
const WAITING_PER_SLOT: usize = 8;

pub struct Lane {
    pub(super) limits: Limits,
    pub(super) is_background: bool,
    slots: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
}

impl Lane {
    pub fn new(slots: usize, limits: Limits) -> Self {
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Lane { limits, is_background: false, slots: semaphore(slots), waiting: semaphore(slots * WAITING_PER_SLOT) }
    }

    /// Its children yield the processor to those of other lanes.
    pub fn in_background(self) -> Self {
        Lane { is_background: true, ..self }
    }

    /// Waits for a free slot.
    pub async fn slot(&self) -> Result<OwnedSemaphorePermit> {
        self.slots.clone().acquire_owned().await.map_err(unavailable)
    }

    pub(super) fn place_to_wait(&self) -> Option<OwnedSemaphorePermit> {
        self.waiting.clone().try_acquire_owned().ok()
    }
}
