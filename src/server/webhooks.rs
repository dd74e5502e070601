//! Push webhooks. A webhook makes the envs that it concerns fetch at once. They poll as well, so a lost webhook only
//! costs time.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;
use utoipa::ToSchema;

use super::Server;
use super::problem::{Answer, Problem};
use crate::api::KonfigEnv;
use crate::base::git_url;
use crate::forge::webhook::{Forge, Push};
use crate::telemetry::metrics;

/// GitHub sends up to 25 MB.
const LARGEST_BODY: u32 = 25 << 20;
/// The most memory that bodies may take together. Anyone may send one, and it is held whole before its signature can
/// be checked.
const BYTES_AT_ONCE: usize = 64 << 20;
/// This much of each body does not count against [`BYTES_AT_ONCE`], so that an ordinary push never waits behind
/// large ones.
const ORDINARY_BODY: u32 = 256 << 10;
/// GitHub waits no longer for an answer.
const DEADLINE: Duration = Duration::from_secs(10);
/// The header of a webhook that a follower has passed on. It is not passed on again.
const RELAYED: &str = "Konfig-Relayed";

pub struct Webhooks {
    secret: String,
    memory: Semaphore,
}

impl Webhooks {
    /// `None` for an empty secret, with which anyone could sign. A line break at the end is dropped, as a Secret that was
    /// made from a file often has one.
    pub fn new(secret: &str) -> Option<Self> {
        let secret = secret.trim_end_matches(['\r', '\n']);
        (!secret.is_empty()).then(|| Webhooks { secret: secret.to_owned(), memory: Semaphore::new(BYTES_AT_ONCE) })
    }

    async fn verify(&self, forge: Forge, headers: &HeaderMap, body: Body) -> Answer<(Bytes, SemaphorePermit<'_>)> {
        let refused = |why| Problem::new(StatusCode::UNAUTHORIZED, format!("{} {why}", forge.proof_header()));
        let too_large = || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is cut short, or larger than 25 MiB");
        let proof = headers.get(forge.proof_header()).ok_or_else(|| refused("is missing"))?;
        let size = body.size_hint().upper().unwrap_or(LARGEST_BODY.into());
        let size = u32::try_from(size).ok().filter(|size| *size <= LARGEST_BODY).ok_or_else(too_large)?;
        let memory = self
            .memory
            .acquire_many(size.saturating_sub(ORDINARY_BODY))
            .await
            .map_err(|error| Problem::unavailable(error.to_string()))?;
        let body = to_bytes(body, LARGEST_BODY as usize).await.map_err(|_| too_large())?;
        if !forge.proves(proof.as_bytes(), self.secret.as_bytes(), &body) {
            return Err(refused("does not match the webhook secret"));
        }
        Ok((body, memory))
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// How many envs the push concerns.
    triggered: usize,
}

/// A forge's push webhook, proven with `KONFIG_WEBHOOK_SECRET`. Other events are accepted and trigger nothing.
#[utoipa::path(post, path = "/hooks/{forge}", tag = "webhooks",
    params(("forge" = inline(Forge), Path)),
    request_body(content = Object, description = "The forge's own payload"),
    responses(
        (status = ACCEPTED, description = "The envs will fetch now", body = Delivery),
        (status = "default", description = "400, 401, 413, or 404 when no secret is set", body = Problem, content_type = "application/problem+json"),
    ),
)]
pub async fn receive(
    State(server): State<Arc<Server>>,
    forge: Result<Path<Forge>, PathRejection>,
    headers: HeaderMap,
    body: Body,
) -> Answer<(StatusCode, Json<Delivery>)> {
    let missing = |why| Problem::new(StatusCode::NOT_FOUND, why);
    let webhooks =
        server.webhooks.as_ref().ok_or_else(|| missing("webhooks are off: KONFIG_WEBHOOK_SECRET is not set"))?;
    let Path(forge) = forge.map_err(|_| missing("the forges are github, gitlab, gitea and bitbucket"))?;
    let late = |_| Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the delivery took too long"));
    let delivery = timeout(DEADLINE, deliver(&server, webhooks, forge, &headers, body)).await.unwrap_or_else(late);
    let result = match &delivery {
        Ok(Delivery { triggered: 0 }) => "ignored",
        Ok(_) => "triggered",
        Err(_) => "refused",
    };
    metrics::webhook_received(forge.name(), result);
    Ok((StatusCode::ACCEPTED, Json(delivery?)))
}

async fn deliver(
    server: &Server,
    webhooks: &Webhooks,
    forge: Forge,
    headers: &HeaderMap,
    body: Body,
) -> Answer<Delivery> {
    let (body, _memory) = webhooks.verify(forge, headers, body).await?;
    let Some(push) = forge.read_push(headers, &body).map_err(Problem::bad_request)? else {
        return Ok(Delivery { triggered: 0 });
    };
    if !headers.contains_key(RELAYED)
        && let Some(leader) = server.controller.leader().await
    {
        return relay(leader, forge, headers, body).await.map_err(|error| {
            tracing::warn!(%error, "could not pass a webhook on to the leader");
            Problem::unavailable("this replica follows, and cannot reach the leader")
        });
    }
    let repository: Vec<_> = push.urls.iter().filter_map(|url| git_url::identity(url)).collect();
    let mut envs = server.controller.envs();
    envs.retain(|env| concerns(&push, &repository, env));
    for env in &envs {
        server.controller.trigger(env);
    }
    tracing::info!(forge = forge.name(), repository = repository.first(), envs = envs.len(), "received a push");
    Ok(Delivery { triggered: envs.len() })
}

/// Passes a webhook on to the leader. A Service spreads deliveries over all replicas, but only the leader reconciles.
async fn relay(leader: SocketAddr, forge: Forge, headers: &HeaderMap, body: Bytes) -> reqwest::Result<Delivery> {
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
    let mut request = client.post(format!("http://{leader}/hooks/{}", forge.name())).header(RELAYED, "true");
    for name in [forge.proof_header(), forge.event_header()] {
        if let Some(value) = headers.get(name) {
            request = request.header(name, value);
        }
    }
    request.body(body).send().await?.error_for_status()?.json().await
}

/// Whether the push moved a ref that the env uses. Its target branch counts too, since a hand edit there must be undone.
fn concerns(push: &Push, repository: &[String], env: &KonfigEnv) -> bool {
    let is_pushed_to = |url: &str| git_url::identity(url).is_some_and(|identity| repository.contains(&identity));
    let moved = |folder: &str, name: &str| push.refs.contains(&format!("refs/{folder}/{name}"));
    let followed = env.spec.source.reference.as_ref().map(|given| (&given.branch, &given.tag, &given.commit));
    let source_moved = match followed {
        Some((Some(branch), _, _)) => moved("heads", branch),
        Some((_, Some(tag), _)) => moved("tags", tag),
        Some((_, _, Some(_))) => false,
        _ => push.default_branch.as_ref().is_none_or(|branch| moved("heads", branch)),
    };
    let target_moved = moved("heads", &env.spec.target.branch);
    !env.spec.suspend
        && (source_moved && is_pushed_to(&env.spec.source.url) || target_moved && is_pushed_to(env.target_url()))
}
