//! Follows KonfigEnvs, and the metadata of Secrets and ConfigMaps. Leaders and followers alike run this.

use std::collections::HashSet;
use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::PartialObjectMeta;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use super::schedule;
use super::state::Operator;
use crate::api::KonfigEnv;
use crate::base::failure::Failure;
use crate::controller::error::cannot;
use crate::controller::services::references::{ObjectKind, ObjectReference};

const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const TIDY_INTERVAL: Duration = Duration::from_secs(300);
const PAGE: u32 = 100;

/// Returns only if the API server finds `--selector` malformed. Any other error is logged, and the watch starts again.
pub async fn run(operator: &Arc<Operator>, writer: &mut Writer<KonfigEnv>) -> Failure {
    let some_are_gone = Notify::new();
    let others = async {
        tokio::join!(
            follow_references::<Secret>(operator, ObjectKind::Secret),
            follow_references::<ConfigMap>(operator, ObjectKind::ConfigMap),
            tidy(operator, &some_are_gone),
        );
        std::future::pending().await
    };
    tokio::select! {
        failure = follow_envs(operator, writer, &some_are_gone) => failure,
        failure = others => failure,
    }
}

async fn follow_envs(operator: &Operator, writer: &mut Writer<KonfigEnv>, some_are_gone: &Notify) -> Failure {
    let config = watcher::Config { label_selector: operator.services.settings.selector.clone(), ..Default::default() };
    let mut events = pin!(watcher(api(operator), config.page_size(PAGE)));
    let mut failures = 0;
    while let Some(event) = events.next().await {
        match event {
            Ok(event) => {
                // `Init` comes before each attempt to list, so it is no sign that the API server answers.
                if !matches!(event, Event::Init) {
                    failures = 0;
                }
                on_env(operator, writer, event.modify(slim), some_are_gone);
            }
            Err(watcher::Error::InitialListFailed(kube::Error::Api(refusal))) if refusal.code == 400 => {
                return cannot("list KonfigEnvs with --selector", refusal.message);
            }
            Err(error) => pause_after("KonfigEnvs", &error, &mut failures).await,
        }
    }
    cannot("watch KonfigEnvs", "the stream ended")
}

fn on_env(operator: &Operator, writer: &mut Writer<KonfigEnv>, event: Event<KonfigEnv>, some_are_gone: &Notify) {
    let before = if let Event::Apply(env) = &event { operator.services.current(env) } else { None };
    writer.apply_watcher_event(&event);
    match event {
        Event::Apply(env) => {
            operator.track(&env).state.notify_changed();
            // Our own status writes come back here, and must not cause another reconcile.
            if before.is_none_or(|before| before.request_digest().bytes() != env.request_digest().bytes()) {
                operator.trigger(&env);
            }
        }
        Event::Delete(env) => {
            operator.track(&env).state.notify_changed();
            some_are_gone.notify_one();
        }
        Event::InitDone => {
            operator.listed_envs();
            some_are_gone.notify_one();
        }
        Event::Init | Event::InitApply(_) => {}
    }
}

/// Drops the managed fields and the annotations of other programs. They are most of an object, and we never read them.
fn slim(env: &mut KonfigEnv) {
    env.metadata.managed_fields = None;
    env.annotations_mut().retain(|name, _| name.starts_with("konfig.dev/"));
}

async fn follow_references<K>(operator: &Operator, kind: ObjectKind)
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let mut events = pin!(watcher(api::<PartialObjectMeta<K>>(operator), watcher::Config::default().page_size(PAGE)));
    let mut failures = 0;
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(object) | Event::Delete(object)) => {
                failures = 0;
                let changed = ObjectReference {
                    kind,
                    namespace: object.namespace().unwrap_or_default(),
                    name: object.name_any(),
                };
                operator.services.references.forget(&changed);
                operator.trigger_where(|env| {
                    env.namespace() == changed.namespace && ObjectReference::all_of(env).any(|it| it == changed)
                });
            }
            // Anything may have changed while there was no watch.
            Ok(Event::InitDone) => {
                failures = 0;
                operator.services.references.forget_kind(kind);
                operator.trigger_where(|env| ObjectReference::all_of(env).any(|it| it.kind == kind));
            }
            Ok(Event::Init | Event::InitApply(_)) => {}
            Err(error) => {
                operator.services.references.forget_kind(kind);
                pause_after(&format!("{kind:?}s"), &error, &mut failures).await;
            }
        }
    }
}

fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(operator: &Operator) -> Api<K> {
    let client = operator.services.cluster.client.clone();
    match &operator.services.settings.namespace {
        Some(namespace) => Api::namespaced(client, namespace),
        None => Api::all(client),
    }
}

async fn pause_after(what: &str, error: &watcher::Error, failures: &mut u32) {
    *failures = failures.saturating_add(1);
    tracing::warn!("cannot watch {what}: {error}");
    tokio::time::sleep(schedule::backoff(*failures, LONGEST_PAUSE)).await;
}

/// Frees the memory and disk of envs that are gone. It waits for the first list, before which all would seem gone.
async fn tidy(operator: &Arc<Operator>, some_are_gone: &Notify) {
    some_are_gone.notified().await;
    loop {
        let envs = operator.services.envs.state();
        let uids: HashSet<_> = envs.iter().map(|env| env.uid().to_owned()).collect();
        operator.forget_all_but(&uids);
        operator.services.references.forget_unused(&envs);
        drop(envs);
        let operator = operator.clone();
        let _ = tokio::task::spawn_blocking(move || operator.services.cache_dir.sweep(&uids)).await;
        let _ = tokio::time::timeout(TIDY_INTERVAL, some_are_gone.notified()).await;
    }
}
