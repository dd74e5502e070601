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

use super::context::Context;
use super::references::{Kind, Reference};
use super::{cannot, schedule};
use crate::api::KonfigEnv;
use crate::failure::Failure;

const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const TIDY_INTERVAL: Duration = Duration::from_secs(300);
const PAGE: u32 = 100;

/// Ends only if the API server finds `--selector` malformed.
pub async fn run(ctx: &Arc<Context>, writer: Writer<KonfigEnv>) -> Failure {
    let some_are_gone = Notify::new();
    let others = async {
        tokio::join!(
            follow_references::<Secret>(ctx, Kind::Secret),
            follow_references::<ConfigMap>(ctx, Kind::ConfigMap),
            tidy(ctx, &some_are_gone),
        );
        std::future::pending().await
    };
    tokio::select! {
        failure = follow_envs(ctx, writer, &some_are_gone) => failure,
        failure = others => failure,
    }
}

async fn follow_envs(ctx: &Context, mut writer: Writer<KonfigEnv>, some_are_gone: &Notify) -> Failure {
    let config = watcher::Config { label_selector: ctx.settings.selector.clone(), ..Default::default() };
    let mut events = pin!(watcher(api(ctx), config.page_size(PAGE)));
    let mut failures = 0;
    while let Some(event) = events.next().await {
        match event {
            Ok(event) => {
                failures = if matches!(event, Event::Init) { failures } else { 0 };
                on_env(ctx, &mut writer, event.modify(slim), some_are_gone);
            }
            Err(watcher::Error::InitialListFailed(kube::Error::Api(refusal))) if refusal.code == 400 => {
                return cannot("list KonfigEnvs with --selector", refusal.message);
            }
            Err(error) => pause_after("KonfigEnvs", &error, &mut failures).await,
        }
    }
    cannot("watch KonfigEnvs", "the stream ended")
}

fn on_env(ctx: &Context, writer: &mut Writer<KonfigEnv>, event: Event<KonfigEnv>, some_are_gone: &Notify) {
    let before = if let Event::Apply(env) = &event { ctx.current(env) } else { None };
    writer.apply_watcher_event(&event);
    match event {
        Event::Apply(env) => {
            ctx.recall(&env).wake();
            // Our own status writes come back here, and must not cause another reconcile.
            if before.is_none_or(|before| before.request_digest().bytes() != env.request_digest().bytes()) {
                ctx.trigger(&env);
            }
        }
        Event::Delete(env) => {
            ctx.recall(&env).wake();
            some_are_gone.notify_one();
        }
        Event::InitDone => {
            ctx.synced();
            some_are_gone.notify_one();
        }
        Event::Init | Event::InitApply(_) => {}
    }
}

/// Drops the bulk of an object, which we never read.
fn slim(env: &mut KonfigEnv) {
    env.metadata.managed_fields = None;
    env.annotations_mut().retain(|name, _| name.starts_with("konfig.dev/"));
}

async fn follow_references<K>(ctx: &Context, kind: Kind)
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let mut events = pin!(watcher(api::<PartialObjectMeta<K>>(ctx), watcher::Config::default().page_size(PAGE)));
    let mut failures = 0;
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(object) | Event::Delete(object)) => {
                failures = 0;
                let changed =
                    Reference { kind, namespace: object.namespace().unwrap_or_default(), name: object.name_any() };
                ctx.references.forget(&changed);
                ctx.trigger_where(|env| {
                    env.namespace() == changed.namespace && Reference::all_of(env).any(|it| it == changed)
                });
            }
            // Anything may have changed while there was no watch.
            Ok(Event::InitDone) => {
                failures = 0;
                ctx.references.forget_kind(kind);
                ctx.trigger_where(|env| Reference::all_of(env).any(|it| it.kind == kind));
            }
            Ok(Event::Init | Event::InitApply(_)) => {}
            Err(error) => {
                ctx.references.forget_kind(kind);
                pause_after(&format!("{kind:?}s"), &error, &mut failures).await;
            }
        }
    }
}

fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(ctx: &Context) -> Api<K> {
    let client = ctx.cluster.client.clone();
    match &ctx.settings.namespace {
        Some(namespace) => Api::namespaced(client, namespace),
        None => Api::all(client),
    }
}

async fn pause_after(what: &str, error: &watcher::Error, failures: &mut u32) {
    *failures = failures.saturating_add(1);
    tracing::warn!("cannot watch {what}: {error}");
    tokio::time::sleep(schedule::backoff(*failures, LONGEST_PAUSE)).await;
}

/// Frees the memory and disk of envs that are gone.
async fn tidy(ctx: &Arc<Context>, some_are_gone: &Notify) {
    some_are_gone.notified().await;
    loop {
        let envs = ctx.envs.state();
        let uids: HashSet<_> = envs.iter().map(|env| env.uid().to_owned()).collect();
        ctx.forget_all_but(&uids);
        ctx.references.forget_unused(&envs);
        ctx.reports.forget_old();
        drop(envs);
        let ctx = ctx.clone();
        let _ = tokio::task::spawn_blocking(move || ctx.workspace.sweep(&uids)).await;
        let _ = tokio::time::timeout(TIDY_INTERVAL, some_are_gone.notified()).await;
    }
}
