//! What the controller tells its operators: JSON logs, OTLP traces and Prometheus metrics.

pub mod metrics;
mod traces;

use std::time::Instant;

use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Instrument, Level, Span, field, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::filter::{EnvFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::base::failure::{Failure, Result};

const DEFAULT_LOG_FILTER: &str = "warn,konfig=info";

/// Keeps the trace exporter running. Dropping it sends the spans that are still queued.
pub struct Telemetry(Option<SdkTracerProvider>);

/// Logs to standard error, filtered by `RUST_LOG`, and exports traces if the `OTEL_*` variables ask for it.
/// Call it, and drop the result, outside the async runtime.
pub fn init() -> Result<Telemetry> {
    let directives = variable("RUST_LOG").unwrap_or_else(|| DEFAULT_LOG_FILTER.to_owned());
    let filter = EnvFilter::try_new(directives).map_err(|error| misconfigured(format!("RUST_LOG: {error}")))?;
    let logs = tracing_subscriber::fmt::layer().json().flatten_event(true).with_current_span(false);
    let provider = traces::provider()?;
    // Only konfig's own spans are exported, because those of libraries carry URLs and whole objects.
    let own_spans = Targets::new().with_target("konfig", Level::INFO);
    let traces =
        provider.as_ref().map(|provider| tracing_opentelemetry::layer().with_tracer(provider.tracer("konfig")));
    tracing_subscriber::registry()
        .with(logs.with_writer(std::io::stderr).with_filter(filter))
        .with(traces.map(|layer| layer.with_filter(own_spans)))
        .try_init()
        .map_err(|error| misconfigured(error.to_string()))?;
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(Telemetry(provider))
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(provider) = self.0.take()
            && let Err(error) = provider.shutdown()
        {
            tracing::warn!(%error, "could not send the last traces");
        }
    }
}

/// The root span of one reconcile. Log lines inside it carry the env and, when traces are exported, the trace id.
pub fn reconcile_span(namespace: &str, name: &str) -> Span {
    let span = info_span!(parent: None, "reconcile", env = format!("{namespace}/{name}"), trace_id = field::Empty);
    let context = span.context().span().span_context().clone();
    if context.is_valid() {
        span.record("trace_id", field::display(context.trace_id()));
    }
    span
}

/// A step of a reconcile or a preview. [`Stage::run`] wraps the step in a span, records its duration, and counts an
/// `Err` as a failure.
#[derive(Clone, Copy)]
pub enum Stage {
    Fetch,
    Render,
    Validate,
    Diff,
    Publish,
}

impl Stage {
    pub fn run<T, E>(self, work: impl Future<Output = Result<T, E>>) -> impl Future<Output = Result<T, E>> {
        self.run_judged(work, Result::is_err)
    }

    /// Like [`Self::run`], where `is_failure` says which results count as a failure of the stage.
    pub fn run_judged<T>(
        self,
        work: impl Future<Output = T>,
        is_failure: impl FnOnce(&T) -> bool,
    ) -> impl Future<Output = T> {
        // Every env that waits holds such a future. Each `async fn` that `work` passed through would add room for a copy.
        let work = Box::pin(work);
        async move {
            let span = info_span!("stage", otel.name = self.name(), otel.status_code = field::Empty);
            let start = Instant::now();
            let result = work.instrument(span.clone()).await;
            let has_failed = is_failure(&result);
            if has_failed {
                span.record("otel.status_code", "ERROR");
            }
            metrics::stage_finished(self.name(), start.elapsed(), has_failed);
            result
        }
    }

    fn name(self) -> &'static str {
        match self {
            Stage::Fetch => "fetch",
            Stage::Render => "render",
            Stage::Validate => "validate",
            Stage::Diff => "diff",
            Stage::Publish => "publish",
        }
    }
}

/// Reads an environment variable. An empty one counts as unset, as OpenTelemetry specifies.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn misconfigured(message: String) -> Failure {
    Failure::new("TelemetryError", message)
}
