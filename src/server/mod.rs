//! The controller's HTTP server. Every replica runs it, and it changes nothing in the cluster or in git.

mod auth;
mod envs;
mod health;
mod page;
mod problem;
mod reports;
mod webhooks;

use std::sync::Arc;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use tokio::net::TcpListener;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::auth::Reviews;
use self::problem::Problem;
use self::webhooks::Webhooks;
use crate::controller::Handle;
use crate::telemetry::metrics;

/// The page may load only its own files. Trusted Types make the browser refuse to turn any string into markup.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

struct Server {
    controller: Handle,
    reviews: Reviews,
    webhooks: Option<Webhooks>,
}

#[derive(OpenApi)]
#[openapi(info(title = "konfig"), components(schemas(Problem)))]
struct Description;

/// Answers until `shutdown` resolves, then finishes the requests in flight.
pub async fn serve(
    listener: TcpListener,
    controller: Handle,
    webhook_secret: Option<String>,
    shutdown: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    let reviews = Reviews::new(controller.client());
    let webhooks = webhook_secret.as_deref().and_then(Webhooks::new);
    let router = router().with_state(Arc::new(Server { controller, reviews, webhooks }));
    axum::serve(listener, router).with_graceful_shutdown(shutdown).await
}

fn router() -> Router<Arc<Server>> {
    let (router, mut description) = OpenApiRouter::with_openapi(Description::openapi())
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
        .routes(routes!(health::metrics))
        .routes(routes!(envs::list))
        .routes(routes!(envs::env))
        .routes(routes!(envs::commits))
        .routes(routes!(reports::diff))
        .routes(routes!(reports::validation))
        .routes(routes!(reports::graph))
        .routes(routes!(webhooks::receive))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    router
        .route("/openapi.json", get(Json(description)))
        .merge(page::router())
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "see the Allow header"))
        .layer(middleware::from_fn(count_and_add_headers))
}

/// Counts each answer in the metrics, and adds the security headers.
async fn count_and_add_headers(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = next.run(request).await;
    metrics::request_answered(route.as_ref().map_or("none", MatchedPath::as_str), response.status().as_u16());
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
