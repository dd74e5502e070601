//! The OTLP exporter. The SDK reads most `OTEL_*` variables itself; the ones that it leaves to us are read here.

use std::sync::atomic::{AtomicBool, Ordering};

use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};

use super::{misconfigured, variable};
use crate::base::failure::Result;

/// Builds the provider that exports traces. `None` unless the `OTEL_*` variables ask for traces.
pub fn provider() -> Result<Option<SdkTracerProvider>> {
    if !is_wanted()? {
        return Ok(None);
    }
    if let Some((name, protocol)) = otlp_setting("PROTOCOL").filter(|(_, protocol)| protocol != "http/protobuf") {
        let hint = "konfig sends http/protobuf, which collectors take on port 4318";
        return Err(misconfigured(format!("{name}={protocol} is not supported: {hint}")));
    }
    if let Some((name, compression)) = otlp_setting("COMPRESSION").filter(|(_, compression)| compression != "none") {
        return Err(misconfigured(format!("{name}={compression} is not supported: leave it unset")));
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build();
    let otlp = exporter.map_err(|error| misconfigured(format!("cannot export traces: {error}")))?;
    let exporter = Exporter { otlp, is_failing: AtomicBool::new(false) };
    Ok(Some(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource()).build()))
}

fn is_wanted() -> Result<bool> {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(false);
    }
    match variable("OTEL_TRACES_EXPORTER").as_deref() {
        None => Ok(otlp_setting("ENDPOINT").is_some()),
        Some("otlp") => Ok(true),
        Some("none") => Ok(false),
        Some(other) => Err(misconfigured(format!("OTEL_TRACES_EXPORTER={other} is not supported: use otlp or none"))),
    }
}

/// The name and value of the variable that decides `setting`. The variable for traces takes precedence over the one for
/// all signals.
fn otlp_setting(setting: &str) -> Option<(String, String)> {
    let names = [format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"), format!("OTEL_EXPORTER_OTLP_{setting}")];
    names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

/// The resource that the SDK detects, with `konfig` as the service name unless a variable gives another.
fn resource() -> Resource {
    let detected = Resource::builder().build();
    let name = detected.get(&"service.name".into()).filter(|name| !name.as_str().starts_with("unknown_service"));
    Resource::builder().with_service_name(name.unwrap_or_else(|| "konfig".into())).build()
}

/// Wraps the OTLP exporter to log a warning when exports start to fail. The SDK would drop the spans silently.
#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    is_failing: AtomicBool,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let result = self.otlp.export(batch).await;
        let was_failing = self.is_failing.swap(result.is_err(), Ordering::Relaxed);
        // The error itself is not logged, because it may quote the endpoint's URL and a password in it.
        if result.is_err() && !was_failing {
            tracing::warn!("the OTLP collector is not taking traces");
        }
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
