//! One reconcile, from its trigger to the next: success and failure leave by the same door.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use serde_json::json;
use tracing::Instrument;

use super::cluster::ApiError;
use super::context::Context;
use super::outcome::Outcome;
use super::recall::Recall;
use super::sync::sync;
use super::{events, status};
use crate::api::{KonfigEnv, KonfigEnvStatus};
use crate::telemetry::{self, metrics};

/// Work on a new spec shows as `Reconciling` once it has taken this long. Quicker work needs only one write.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long to wait for the watch to bring back our own write.
const ECHO: Duration = Duration::from_secs(2);

pub async fn reconcile(env: Arc<KonfigEnv>, ctx: Arc<Context>) -> Action {
    let span = telemetry::reconcile_span(env.namespace(), env.name());
    let recall = ctx.recall(&env);
    let reconciler = Reconciler { env: &env, ctx: &ctx, recall: &recall };
    reconciler.run().instrument(span).await.unwrap_or_else(|error| {
        tracing::warn!(env = format!("{}/{}", env.namespace(), env.name()), "{error}");
        Action::requeue(recall.retry_later(env.interval()))
    })
}

struct Reconciler<'a> {
    env: &'a KonfigEnv,
    ctx: &'a Context,
    recall: &'a Recall,
}

impl Reconciler<'_> {
    async fn run(&self) -> Result<Action, ApiError> {
        let Reconciler { env, ctx, recall } = self;
        if env.metadata.deletion_timestamp.is_some() {
            return Ok(Action::await_change());
        }
        if env.spec.suspend {
            self.report(|before| status::suspended(env, before)).await?;
            return Ok(Action::await_change());
        }
        let started = Instant::now();
        let outcome = tokio::select! {
            biased;
            // The change that supersedes this work has triggered the next reconcile.
            () = recall.until(|| self.is_superseded()) => return Ok(Action::await_change()),
            outcome = self.sync_in_plain_view() => outcome,
        };
        metrics::reconciled(started.elapsed(), outcome.problem().is_none());
        self.report(|before| status::finished(env, before, &outcome)).await?;
        Ok(Action::requeue(match outcome.is_transient() {
            true => recall.retry_later(env.interval()),
            // A stalled env keeps polling too, since its fix usually arrives as a commit.
            false => recall.poll_later(&ctx.clock, env.interval()),
        }))
    }

    /// An env that was suspended, changed or deleted must not go on to push.
    fn is_superseded(&self) -> bool {
        self.ctx.current(self.env).is_none_or(|current| current.metadata.generation != self.env.metadata.generation)
    }

    async fn sync_in_plain_view(&self) -> Outcome {
        let mut work = pin!(sync(self.env, self.ctx, self.recall));
        let observed = self.env.status.as_ref().and_then(|status| status.observed_generation);
        if observed == self.env.metadata.generation {
            return work.await;
        }
        if let Ok(outcome) = tokio::time::timeout(PATIENCE, &mut work).await {
            return outcome;
        }
        // If this write fails, so will the one that counts.
        tokio::join!(work, self.report(|before| status::progressing(self.env, before))).0
    }

    /// Writes nothing unless the status changes.
    async fn report(&self, next: impl FnOnce(&KonfigEnvStatus) -> KonfigEnvStatus) -> Result<(), ApiError> {
        let Some(current) = self.ctx.current(self.env) else { return Ok(()) };
        let before = current.status.clone().unwrap_or_default();
        let after = next(&before);
        if after == before {
            return Ok(());
        }
        Box::pin(self.write(&before, &after)).await
    }

    async fn write(&self, before: &KonfigEnvStatus, after: &KonfigEnvStatus) -> Result<(), ApiError> {
        let Reconciler { env, ctx, recall } = self;
        let api = Api::<KonfigEnv>::namespaced(ctx.cluster.client.clone(), env.namespace());
        let write = async {
            // With the uid, the write cannot land on a new object of the same name.
            let patch = Patch::Merge(json!({"metadata": {"uid": env.uid()}, "status": after}));
            Ok(api.patch_status(env.name(), &PatchParams::default(), &patch).await?.status)
        };
        let written = ctx.cluster.call("write the status", write).await?;
        events::announce(env, &ctx.cluster, before, after).await;
        // The next reconcile compares its status with the store's.
        let is_echoed = || ctx.current(env).is_none_or(|current| current.status == written);
        let _ = tokio::time::timeout(ECHO, recall.until(is_echoed)).await;
        Ok(())
    }
}
