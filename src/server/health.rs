//! The routes for kubelet and Prometheus, open to all.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

use super::Server;
use super::envs::Health;
use super::problem::{Answer, Problem};
use crate::telemetry;

impl Server {
    pub fn require_ready(&self) -> Answer<()> {
        if self.controller.is_ready() {
            return Ok(());
        }
        Err(Problem::unavailable("the controller has not listed the KonfigEnvs yet, or is shutting down"))
    }
}

/// The process is alive.
#[utoipa::path(get, path = "/healthz", tag = "operations", responses((status = OK, description = "Alive", body = str)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// The replica can answer, whether it leads or follows.
#[utoipa::path(get, path = "/readyz", tag = "operations", responses(
    (status = OK, description = "Ready", body = str),
    (status = SERVICE_UNAVAILABLE, description = "Not ready", body = Problem, content_type = "application/problem+json"),
))]
pub async fn readyz(State(server): State<Arc<Server>>) -> Answer<&'static str> {
    server.require_ready().map(|()| "ok\n")
}

/// Metrics for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "operations", responses(
    (status = OK, description = "The current values", body = str, content_type = "application/openmetrics-text"),
))]
pub async fn metrics(State(server): State<Arc<Server>>) -> Answer<impl IntoResponse> {
    let envs = server.controller.envs().into_iter().map(|env| telemetry::metrics::Env {
        namespace: env.namespace().to_owned(),
        name: env.name().to_owned(),
        state: Health::of(&env).name(),
        is_ready: env.is_ready(),
    });
    let text = telemetry::metrics::encode(envs);
    let text = text.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, telemetry::metrics::CONTENT_TYPE)], text))
}
