//! Diffs, validation and graphs for the HTTP API, of the commits that status names or of any ref.
//!
//! Each replica works them out on request. So none is kept per env, and followers need nothing from the leader. They
//! have slots of their own at a low priority, and write nothing to the cluster or to git.

mod cache;
mod error;
mod request;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use self::cache::RenderCache;
pub use self::error::ReportError;
use super::services::Services;
use crate::sandbox::Slots;

/// The web page asks for the diff, validation and graph of one ref at once, and those share a render.
const REQUESTS_PER_PREVIEW: usize = 4;
const OTHER_REQUESTS: usize = 64;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(300);

pub struct Reports {
    services: Arc<Services>,
    previews: Quota,
    /// For reports about what status names. It is separate, so that a flood of previews cannot lock them out.
    others: Quota,
    comparison_slots: Slots,
    renders: RenderCache,
}

/// How much of one sort of work may go on at once. A request that finds no permit is refused, and does not queue.
struct Quota {
    requests: Semaphore,
    /// Renders that are running or waiting for one of `slots`.
    renders: Semaphore,
    slots: Slots,
}

impl Reports {
    pub fn new(services: Arc<Services>) -> Self {
        let settings = &services.settings;
        let slots = |count| Slots::new(count, settings.limits).in_background();
        Reports {
            previews: Quota {
                requests: Semaphore::new(settings.max_previews * REQUESTS_PER_PREVIEW),
                renders: Semaphore::new(settings.max_previews),
                slots: slots(settings.max_previews),
            },
            others: Quota {
                requests: Semaphore::new(OTHER_REQUESTS),
                renders: Semaphore::new(OTHER_REQUESTS),
                slots: slots(settings.concurrency),
            },
            comparison_slots: slots(settings.concurrency),
            renders: RenderCache::new(),
            services,
        }
    }

    /// Frees the memory of old renders, which the cache does not do by itself while no requests come.
    pub async fn expire_regularly(&self) -> Infallible {
        loop {
            tokio::time::sleep(EXPIRY_INTERVAL).await;
            self.renders.evict().await;
        }
    }
}
