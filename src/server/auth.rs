//! Who is calling and what they may do, as the API server sees it. konfig has no users or rights of its own.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client, Resource};
use moka::future::Cache;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::Server;
use super::problem::{Answer, Problem};
use crate::api::KonfigEnv;

/// How long an answer of the API server is trusted. Kubernetes' own servers that delegate to it use the same time.
const LIFETIME: Duration = Duration::from_secs(10);
const REVIEW_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REMEMBERED: u64 = 10_000;

type TokenHash = [u8; 32];

#[derive(Clone)]
pub struct Caller {
    token: TokenHash,
    user: Arc<UserInfo>,
}

/// A verb on KonfigEnvs. An empty name means all in the namespace, and an empty namespace all in the cluster.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Action {
    pub verb: &'static str,
    pub namespace: String,
    pub name: String,
}

/// Asks the API server with TokenReviews and SubjectAccessReviews. Only a yes is remembered, so a right that was just
/// granted works at once, and strangers cannot fill the memory.
pub struct Reviews {
    client: Client,
    callers: Cache<TokenHash, Caller>,
    allowed: Cache<(TokenHash, Action), ()>,
}

impl Reviews {
    pub fn new(client: Client) -> Self {
        Reviews {
            client,
            callers: Cache::builder().max_capacity(MOST_REMEMBERED).time_to_live(LIFETIME).build(),
            allowed: Cache::builder().max_capacity(MOST_REMEMBERED).time_to_live(LIFETIME).build(),
        }
    }

    async fn identify(&self, token: &str) -> Answer<Caller> {
        let hash: TokenHash = Sha256::digest(token).into();
        if let Some(caller) = self.callers.get(&hash).await {
            return Ok(caller);
        }
        let spec = TokenReviewSpec { token: token.to_owned().into(), ..Default::default() };
        let status = self.ask(TokenReview { spec, ..Default::default() }).await?.status;
        let user = status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user);
        let user =
            user.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "the API server does not accept this token"))?;
        let caller = Caller { token: hash, user: Arc::new(user) };
        self.callers.insert(hash, caller.clone()).await;
        Ok(caller)
    }

    pub async fn allows(&self, caller: &Caller, action: &Action) -> Answer<bool> {
        let key = (caller.token, action.clone());
        if self.allowed.contains_key(&key) {
            return Ok(true);
        }
        let UserInfo { username: user, uid, groups, extra } = UserInfo::clone(&caller.user);
        let resource_attributes = Some(ResourceAttributes {
            group: Some(KonfigEnv::group(&()).into_owned()),
            resource: Some(KonfigEnv::plural(&()).into_owned()),
            verb: Some(action.verb.to_owned()),
            namespace: Some(action.namespace.clone()),
            name: Some(action.name.clone()),
            ..Default::default()
        });
        let spec = SubjectAccessReviewSpec { user, uid, groups, extra, resource_attributes, ..Default::default() };
        let status = self.ask(SubjectAccessReview { spec, ..Default::default() }).await?.status;
        let allowed = status.is_some_and(|status| status.allowed);
        if allowed {
            self.allowed.insert(key, ()).await;
        }
        Ok(allowed)
    }

    pub async fn require(&self, caller: &Caller, action: &Action) -> Answer<()> {
        if self.allows(caller, action).await? {
            return Ok(());
        }
        let (user, Action { verb, namespace, name }) = (caller.user.username.as_deref().unwrap_or_default(), action);
        Err(Problem::new(StatusCode::FORBIDDEN, format!("{user} may not {verb} the KonfigEnv {namespace}/{name}")))
    }

    async fn ask<R>(&self, review: R) -> Answer<R>
    where
        R: Resource<DynamicType = ()> + Clone + std::fmt::Debug + Serialize + DeserializeOwned,
    {
        let api = Api::<R>::all(self.client.clone());
        let error = match tokio::time::timeout(REVIEW_TIMEOUT, api.create(&PostParams::default(), &review)).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        tracing::warn!(%error, "could not create a {}", R::kind(&()));
        Err(Problem::unavailable(format!("the API server did not answer a {}", R::kind(&()))))
    }
}

impl FromRequestParts<Arc<Server>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Answer<Self> {
        let credential =
            parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match credential.map(|(scheme, token)| (scheme, token.trim())) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") && !token.is_empty() => {
                server.reviews.identify(token).await
            }
            _ => Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "send a Kubernetes token as `Authorization: Bearer <token>`",
            )),
        }
    }
}
