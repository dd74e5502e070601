//! One reconcile of one env: it runs the steps, and reports how they went in status and in an Event.

mod approval;
mod attempt;
mod env_state;
mod events;
mod last_run;
mod mandate;
mod outcome;
mod record;
mod status;
mod step;
mod steps;
mod sync;
mod term;

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tracing::Instrument;

pub use self::env_state::EnvState;
use self::mandate::Mandate;
use self::outcome::Outcome;
use self::sync::sync;
pub use self::term::Term;
use super::services::Services;
use super::services::retry::Retry;
use crate::api::{KonfigEnv, KonfigEnvStatus};
use crate::base::failure::Result;
use crate::telemetry::{self, metrics};

/// Work on a new spec shows as `Reconciling` once it has taken this long. Quicker work needs only one status write.
const REPORT_PROGRESS_AFTER: Duration = Duration::from_secs(2);
/// How long to wait for the watch to bring our own status write into the store.
const WATCH_DELAY: Duration = Duration::from_secs(2);

/// When the env should be reconciled again, if nothing triggers it sooner.
pub enum Next {
    /// At its next poll. A stalled env polls too, since its fix usually arrives as a commit.
    Poll,
    /// Soon, with backoff.
    Retry,
    /// Not until the KonfigEnv changes.
    AwaitChange,
}

/// What the reconcile learns from git and from the cluster must be from `since` or later.
pub async fn reconcile(
    env: &Arc<KonfigEnv>,
    services: &Arc<Services>,
    state: &EnvState,
    term: Term,
    since: Instant,
) -> Next {
    let mandate = Arc::new(Mandate::new(env.clone(), services.clone(), term));
    let span = telemetry::reconcile_span(env.namespace(), env.name());
    Reconciler { env, services, state, mandate, since }.run().instrument(span).await.unwrap_or_else(|failure| {
        tracing::warn!(env = format!("{}/{}", env.namespace(), env.name()), "{}", failure.message);
        Next::Retry
    })
}

struct Reconciler<'a> {
    env: &'a KonfigEnv,
    services: &'a Services,
    state: &'a EnvState,
    mandate: Arc<Mandate>,
    since: Instant,
}

impl Reconciler<'_> {
    /// Fails only if the status cannot be written. A step that fails is an outcome like any other.
    async fn run(&self) -> Result<Next> {
        let env = self.env;
        if env.metadata.deletion_timestamp.is_some() {
            return Ok(Next::AwaitChange);
        }
        if env.spec.suspend {
            self.update_status(|before| status::suspended(env, before)).await?;
            return Ok(Next::AwaitChange);
        }
        let started = Instant::now();
        let outcome = tokio::select! {
            biased;
            // Dropping the work kills its child processes. The change that superseded it has triggered a new reconcile.
            () = self.state.wait_until(|| self.mandate.is_superseded()) => return Ok(Next::AwaitChange),
            _ = self.mandate.revoked.wait() => Outcome::default(),
            outcome = self.sync_reporting_progress() => outcome,
        };
        if let Some(why) = self.mandate.revoked.get() {
            tracing::info!(env = format!("{}/{}", env.namespace(), env.name()), "not pushed: {why}");
            return Ok(Next::Retry);
        }
        metrics::reconciled(started.elapsed(), outcome.failure().is_none());
        self.update_status(|before| status::finished(env, before, &outcome)).await?;
        Ok(if outcome.retry().is_some_and(Retry::is_transient) { Next::Retry } else { Next::Poll })
    }

    async fn sync_reporting_progress(&self) -> Outcome {
        let mut work = pin!(sync(&self.mandate, self.state, self.since));
        let observed = self.env.status.as_ref().and_then(|status| status.observed_generation);
        if observed == self.env.metadata.generation {
            return work.await;
        }
        if let Ok(outcome) = tokio::time::timeout(REPORT_PROGRESS_AFTER, &mut work).await {
            return outcome;
        }
        // A failure of this write is ignored. If its cause lasts, the write at the end of the reconcile reports it.
        let (outcome, _) = tokio::join!(work, self.update_status(|before| status::progressing(self.env, before)));
        outcome
    }

    /// Writes the status that `next` makes of the current one, unless that is no change or we no longer lead.
    async fn update_status(&self, next: impl FnOnce(&KonfigEnvStatus) -> KonfigEnvStatus) -> Result<()> {
        let Some(current) = self.services.current(self.env) else { return Ok(()) };
        let before = current.status.clone().unwrap_or_default();
        let after = next(&before);
        if after == before || self.mandate.term.is_over() {
            return Ok(());
        }
        // Boxed, so that the futures of a thousand idle polls do not each have room for a write.
        Box::pin(self.write_status(&before, &after)).await
    }

    async fn write_status(&self, before: &KonfigEnvStatus, after: &KonfigEnvStatus) -> Result<()> {
        let Reconciler { env, services, state, .. } = self;
        let api = Api::<KonfigEnv>::namespaced(services.cluster.client.clone(), env.namespace());
        let write = async {
            // With the uid, the write cannot land on a new object of the same name.
            let patch = Patch::Merge(json!({"metadata": {"uid": env.uid()}, "status": after}));
            Ok(api.patch_status(env.name(), &PatchParams::default(), &patch).await?.status)
        };
        let written = services.cluster.call("write the status", write).await?;
        events::announce(env, services, before, after).await;
        // The next reconcile compares its status with the one in the store. If that lacked this write, it would write
        // and announce the same change again.
        let is_in_store = || services.current(env).is_none_or(|current| current.status == written);
        let _ = tokio::time::timeout(WATCH_DELAY, state.wait_until(is_in_store)).await;
        Ok(())
    }
}
