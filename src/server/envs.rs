//! The envs themselves: which ones a caller may see, their state, and their rendered commits.

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Server;
use super::auth::{Action, Caller};
use super::problem::{Answer, Problem};
use crate::api::{KonfigEnv, KonfigEnvStatus, Mode, STALLED};
use crate::base::git_url::scrub_url;

const REVIEWS_AT_ONCE: usize = 8;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct EnvName {
    namespace: String,
    /// The name of the KonfigEnv.
    name: String,
}

/// The query of a route that takes none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoQuery {}

/// A request about one env, by a caller who may `get` it. Any other caller does not even learn whether it exists.
pub struct Requested<Q> {
    pub caller: Caller,
    pub env: Arc<KonfigEnv>,
    pub query: Q,
}

impl<Q: DeserializeOwned> FromRequestParts<Arc<Server>> for Requested<Q> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Answer<Self> {
        let caller = Caller::from_request_parts(parts, server).await?;
        let Path(EnvName { namespace, name }) = Path::from_request_parts(parts, server).await?;
        server.reviews.require(&caller, &get(&namespace, &name)).await?;
        let Query(query) = Query::try_from_uri(&parts.uri)?;
        server.require_ready()?;
        let missing =
            || Problem::new(StatusCode::NOT_FOUND, format!("this controller serves no KonfigEnv {namespace}/{name}"));
        Ok(Requested { caller, env: server.controller.env(&namespace, &name).ok_or_else(missing)?, query })
    }
}

fn get(namespace: &str, name: &str) -> Action {
    Action { verb: "get", namespace: namespace.to_owned(), name: name.to_owned() }
}

/// The same reading of the conditions as the health check for Argo CD.
#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = EnvState)]
pub enum Health {
    Ready,
    Progressing,
    Stalled,
    Suspended,
}

impl Health {
    pub fn of(env: &KonfigEnv) -> Self {
        let is_current = env.status.as_ref().and_then(|status| status.observed_generation) == env.metadata.generation;
        if env.spec.suspend {
            Health::Suspended
        } else if is_current && env.condition(STALLED).is_some_and(|stalled| stalled.status == "True") {
            Health::Stalled
        } else if is_current && env.is_ready() {
            Health::Ready
        } else {
            Health::Progressing
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Health::Ready => "ready",
            Health::Progressing => "progressing",
            Health::Stalled => "stalled",
            Health::Suspended => "suspended",
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Env {
    namespace: String,
    name: String,
    /// The env of konfig.json that is rendered.
    env: String,
    state: Health,
    /// `Publish` or `DiffOnly`.
    #[schema(value_type = String)]
    mode: Mode,
    /// Without any credential.
    source_url: String,
    /// The branch, tag or commit that is followed; `HEAD` if the spec names none.
    source_ref: String,
    target_url: String,
    target_branch: String,
    /// The status of the KonfigEnv.
    #[schema(value_type = Object)]
    status: KonfigEnvStatus,
}

impl From<&KonfigEnv> for Env {
    fn from(env: &KonfigEnv) -> Self {
        let followed = env.spec.source.reference.iter().flat_map(|given| [&given.branch, &given.tag, &given.commit]);
        Env {
            namespace: env.namespace().to_owned(),
            name: env.name().to_owned(),
            env: env.env_name().to_owned(),
            state: Health::of(env),
            mode: env.spec.mode,
            source_url: scrub_url(&env.spec.source.url),
            source_ref: followed.flatten().next().map_or("HEAD", String::as_str).to_owned(),
            target_url: scrub_url(env.target_url()),
            target_branch: env.spec.target.branch.clone(),
            status: env.status.clone().unwrap_or_default(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Items<T> {
    items: Vec<T>,
}

/// The envs that the caller may get, by namespace and name.
#[utoipa::path(get, path = "/api/v1/konfigenvs", tag = "envs", security(("token" = [])), responses(
    (status = OK, description = "The envs", body = Items<Env>),
    (status = "default", description = "401 or 503", body = Problem, content_type = "application/problem+json"),
))]
pub async fn list(State(server): State<Arc<Server>>, caller: Caller, parts: Parts) -> Answer<Json<Items<Env>>> {
    let Query(NoQuery {}) = Query::try_from_uri(&parts.uri)?;
    server.require_ready()?;
    let mut envs = server.controller.envs();
    envs.sort_by(|a, b| (a.namespace(), &a.metadata.name).cmp(&(b.namespace(), &b.metadata.name)));
    if !server.reviews.allows(&caller, &get("", "")).await? {
        let namespaces = envs.chunk_by(|a, b| a.namespace() == b.namespace());
        let reviews: Vec<_> = namespaces.map(|envs| visible(&server, &caller, envs)).collect();
        envs = stream::iter(reviews).buffered(REVIEWS_AT_ONCE).try_concat().await?;
    }
    Ok(Json(Items { items: envs.iter().map(|env| Env::from(&**env)).collect() }))
}

/// Those of `envs`, which share a namespace, that the caller may get. A Role may grant that for single names.
async fn visible(server: &Server, caller: &Caller, envs: &[Arc<KonfigEnv>]) -> Answer<Vec<Arc<KonfigEnv>>> {
    let namespace = envs.first().map_or("", |env| env.namespace());
    let sees_all = server.reviews.allows(caller, &get(namespace, "")).await?;
    let mut visible = Vec::new();
    for env in envs {
        if sees_all || server.reviews.allows(caller, &get(namespace, env.name())).await? {
            visible.push(env.clone());
        }
    }
    Ok(visible)
}

/// One env, as the list has it.
#[utoipa::path(get, path = "/api/v1/namespaces/{namespace}/konfigenvs/{name}", tag = "envs", params(EnvName),
    security(("token" = [])), responses(
    (status = OK, description = "The env", body = Env),
    (status = "default", description = "401, 403, 404 or 503", body = Problem, content_type = "application/problem+json"),
))]
pub async fn env(request: Requested<NoQuery>) -> Json<Env> {
    Json(Env::from(&*request.env))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    commit: String,
    source_commit: String,
    subject: String,
    #[schema(format = DateTime)]
    time: String,
}

/// The env's recent commits on the target branch, newest first.
#[utoipa::path(get, path = "/api/v1/namespaces/{namespace}/konfigenvs/{name}/commits", tag = "envs", params(EnvName),
    security(("token" = [])), responses(
    (status = OK, description = "The commits", body = Items<Commit>),
    (status = "default", description = "401, 403, 404, 502 or 503", body = Problem, content_type = "application/problem+json"),
))]
pub async fn commits(State(server): State<Arc<Server>>, request: Requested<NoQuery>) -> Answer<Json<Items<Commit>>> {
    let items = server.controller.history(&request.env).await?.into_iter().map(|rendered| Commit {
        commit: rendered.commit.to_string(),
        source_commit: rendered.source_commit.to_string(),
        subject: rendered.subject,
        time: k8s_openapi::jiff::Timestamp::from_second(rendered.time).unwrap_or_default().to_string(),
    });
    Ok(Json(Items { items: items.collect() }))
}
