//! Prometheus metrics.
//!
//! Label values come from fixed sets, so text from a repository never becomes a label. The exception is the one series
//! per env, which is labelled with its namespace and name. That series is built at each scrape from the envs that
//! exist, so a deleted env leaves none behind.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const BUCKET_SECONDS: [f64; 10] = [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

struct Metrics {
    reconciles: Family<Labels<1>, Counter>,
    reconcile_seconds: Histogram,
    stage_seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    stage_failures: Family<Labels<1>, Counter>,
    pushes: Family<Labels<1>, Counter>,
    webhooks: Family<Labels<2>, Counter>,
    requests: Family<[(&'static str, String); 2], Counter>,
    leader: Gauge,
}

impl Metrics {
    fn new() -> Self {
        Metrics {
            reconciles: Family::default(),
            reconcile_seconds: Histogram::new(BUCKET_SECONDS),
            stage_seconds: Family::new_with_constructor(|| Histogram::new(BUCKET_SECONDS)),
            stage_failures: Family::default(),
            pushes: Family::default(),
            webhooks: Family::default(),
            requests: Family::default(),
            leader: Gauge::default(),
        }
    }

    fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("konfig");
        registry.register("reconciles", "Finished reconciles", self.reconciles.clone());
        registry.register("reconcile_duration_seconds", "Time for a whole reconcile", self.reconcile_seconds.clone());
        registry.register("stage_duration_seconds", "Time for one stage", self.stage_seconds.clone());
        registry.register("stage_failures", "Stages that failed", self.stage_failures.clone());
        registry.register("pushes", "Pushes tried", self.pushes.clone());
        registry.register("webhooks", "Webhook deliveries", self.webhooks.clone());
        registry.register("http_requests", "HTTP requests answered", self.requests.clone());
        registry.register("leader", "1 while this process reconciles", self.leader.clone());
        registry
    }
}

/// How an attempt to push ended.
#[derive(Clone, Copy)]
pub enum Push {
    Pushed,
    LostRace,
    Rejected,
    Failed,
}

/// What a scrape reports about one env.
pub struct Env {
    pub namespace: String,
    pub name: String,
    pub state: &'static str,
    pub is_ready: bool,
}

pub fn reconciled(took: Duration, is_ready: bool) {
    METRICS.reconciles.get_or_create(&[("result", if is_ready { "ready" } else { "failed" })]).inc();
    METRICS.reconcile_seconds.observe(took.as_secs_f64());
}

pub fn pushed(push: Push) {
    let result = match push {
        Push::Pushed => "pushed",
        Push::LostRace => "lost_race",
        Push::Rejected => "rejected",
        Push::Failed => "failed",
    };
    METRICS.pushes.get_or_create(&[("result", result)]).inc();
}

pub fn set_leader(is_leader: bool) {
    METRICS.leader.set(is_leader.into());
}

pub fn webhook_received(forge: &'static str, result: &'static str) {
    METRICS.webhooks.get_or_create(&[("forge", forge), ("result", result)]).inc();
}

/// Counts an HTTP request. `route` must be the pattern that matched and not the path as sent, which would let any
/// caller create new series.
pub fn request_answered(route: &str, status: u16) {
    METRICS.requests.get_or_create(&[("route", route.to_owned()), ("code", status.to_string())]).inc();
}

pub(super) fn stage_finished(stage: &'static str, took: Duration, failed: bool) {
    METRICS.stage_seconds.get_or_create(&[("stage", stage)]).observe(took.as_secs_f64());
    METRICS.stage_failures.get_or_create(&[("stage", stage)]).inc_by(failed.into());
}

/// All metrics in the OpenMetrics text format, as the response to a scrape.
pub fn encode(envs: impl Iterator<Item = Env>) -> Result<String, std::fmt::Error> {
    let ready = Family::<[(&'static str, String); 2], Gauge>::default();
    let states = Family::<Labels<1>, Gauge>::default();
    for env in envs {
        states.get_or_create(&[("state", env.state)]).inc();
        // The label is not called `namespace`, because Prometheus sets that to the namespace of the controller's pod.
        ready.get_or_create(&[("env_namespace", env.namespace), ("name", env.name)]).set(env.is_ready.into());
    }
    let mut registry = METRICS.registry();
    registry.register("envs", "KonfigEnvs that this process serves", states);
    registry.register("env_ready", "1 if the env's Ready condition is True", ready);
    let mut text = String::new();
    text::encode(&mut text, &registry)?;
    Ok(text)
}
