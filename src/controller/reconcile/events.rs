//! An Event and a log line for each change of an env's state. Nothing repeats while the state stays.
//!
//! kube's recorder is not used: it folds Events of one reason into a series, which keeps the first one's text.

use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Resource};

use super::attempt::Attempt;
use crate::api::reason::{PROGRESSING, SUCCEEDED, SUSPENDED};
use crate::api::{KonfigEnv, KonfigEnvStatus, Mode, PUBLISHED, READY};
use crate::base::text;
use crate::controller::services::{Services, jobs};

/// Kubernetes' limit for the text of an Event.
const NOTE_BYTES: usize = 1024;

/// Records the change from `before` to `after`, if Ready has a new reason or message.
pub async fn announce(env: &KonfigEnv, services: &Services, before: &KonfigEnvStatus, after: &KonfigEnvStatus) {
    let Some(ready) = after.condition(READY).filter(|ready| is_news(before.condition(READY), ready)) else { return };
    let is_warning = ready.status == "False" && ready.reason != SUSPENDED;
    let is_new_commit = env.spec.mode == Mode::Publish && before.rendered_commit != after.rendered_commit;
    let reason = if ready.reason != SUCCEEDED {
        &ready.reason
    } else if is_new_commit {
        PUBLISHED
    } else {
        // This is `Succeeded` too, unless `DiffOnly` has found a difference.
        after.condition(PUBLISHED).map_or(SUCCEEDED, |published| &published.reason)
    };
    record(env, services, is_warning, reason, &ready.message, after.attempted_commit.as_deref()).await;
}

/// Warns of something that a commit has done. Status does not show it, since the env is Ready.
pub async fn warn(attempt: &Attempt<'_>, reason: &str, note: &str) {
    let note = jobs::mask(&attempt.variables).apply(note);
    record(attempt.env, attempt.services, true, reason, &note, Some(&attempt.source.commit.to_string())).await;
}

async fn record(
    env: &KonfigEnv,
    services: &Services,
    is_warning: bool,
    reason: &str,
    note: &str,
    commit: Option<&str>,
) {
    if is_warning {
        tracing::warn!(reason, commit, "{note}");
    } else {
        tracing::info!(reason, commit, "{note}");
    }
    let api = Api::namespaced(services.cluster.client.clone(), env.namespace());
    let event = event(env, &services.settings.instance, is_warning, reason, note);
    if let Err(failure) = services.cluster.call("record an Event", api.create(&PostParams::default(), &event)).await {
        tracing::warn!("{}", failure.message);
    }
}

fn is_news(before: Option<&Condition>, after: &Condition) -> bool {
    after.reason != PROGRESSING && before.is_none_or(|it| it.reason != after.reason || it.message != after.message)
}

fn event(env: &KonfigEnv, instance: &str, is_warning: bool, reason: &str, note: &str) -> Event {
    let now = Timestamp::now();
    let name: String = env.name().chars().take(200).collect();
    let name = format!("{}.{:x}", name.trim_end_matches(['.', '-']), now.as_nanosecond());
    Event {
        metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
        regarding: Some(env.object_ref(&())),
        event_time: Some(MicroTime(now)),
        type_: Some(if is_warning { "Warning" } else { "Normal" }.to_owned()),
        reason: Some(reason.to_owned()),
        note: Some(text::truncate(note.to_owned(), NOTE_BYTES)),
        action: Some("Reconcile".to_owned()),
        reporting_controller: Some("konfig.dev/controller".to_owned()),
        reporting_instance: Some(instance.to_owned()),
        ..Event::default()
    }
}
