//! The right of one reconcile to push. It lasts while this replica leads and the KonfigEnv is as the reconcile saw it.
//!
//! The process may have been paused, and its watch may hang. So the answer comes from the clock and from the API server,
//! and not from what a timer or a watch has reported so far.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use kube::Api;
use kube::api::{ListParams, ObjectMeta};
use tokio::sync::SetOnce;

use super::term::Term;
use crate::api::{ADOPT, APPROVE_DELETIONS, KonfigEnv};
use crate::base::failure::{Failure, Kind, Result};
use crate::controller::services::{Services, repositories};
use crate::git::{CommitId, Freshness};
use crate::publish::Authority;

/// How long after we asked for the KonfigEnv a push may rely on the answer.
const ANSWER_TRUSTED_FOR: Duration = Duration::from_secs(10);

pub struct Mandate {
    pub env: Arc<KonfigEnv>,
    pub services: Arc<Services>,
    pub term: Term,
    /// Why the reconcile must end, once a check has found that it must.
    pub revoked: SetOnce<&'static str>,
}

impl Mandate {
    pub fn new(env: Arc<KonfigEnv>, services: Arc<Services>, term: Term) -> Self {
        Mandate { env, services, term, revoked: SetOnce::new() }
    }

    /// Whether the watch has reported that the env was changed, suspended or deleted.
    pub fn is_superseded(&self) -> bool {
        let current = self.services.current(&self.env);
        current.is_none_or(|current| current.metadata.generation != self.env.metadata.generation)
    }

    async fn check(&self) -> Result<Instant> {
        self.check_term()?;
        let (asked, stored) = self.read_env().await?;
        if self.is_superseded() || !stored.is_some_and(|stored| asks_for_the_same(&self.env.metadata, &stored)) {
            return Err(self.revoke("the KonfigEnv has been changed or deleted"));
        }
        self.check_term()?;
        let trusted_until = asked + ANSWER_TRUSTED_FOR;
        Ok(self.term.end().map_or(trusted_until, |end| end.min(trusted_until)))
    }

    fn check_term(&self) -> Result<()> {
        if self.term.is_over() { Err(self.revoke("this replica no longer leads")) } else { Ok(()) }
    }

    /// When the API server was asked, and the env as it has it. That is `None` also if `--selector` no longer matches.
    async fn read_env(&self) -> Result<(Instant, Option<ObjectMeta>)> {
        let Mandate { env, services, .. } = self;
        let api = Api::<KonfigEnv>::namespaced(services.cluster.client.clone(), env.namespace());
        let selected = ListParams { label_selector: services.settings.selector.clone(), ..ListParams::default() };
        let read = async {
            let asked = Instant::now();
            let mut found = api.list_metadata(&selected.fields(&format!("metadata.name={}", env.name()))).await?;
            Ok((asked, found.items.pop().map(|env| env.metadata)))
        };
        services.cluster.call("read the KonfigEnv before the push", read).await
    }

    /// The failure never reaches status, since a reconcile ends without a word there once its mandate is revoked.
    fn revoke(&self, why: &'static str) -> Failure {
        let _ = self.revoked.set(why);
        Failure::of(Kind::TargetChanged, why)
    }
}

impl Authority for Mandate {
    fn may_push_until(&self) -> BoxFuture<'_, Result<Instant>> {
        Box::pin(self.check())
    }

    fn current_source(&self) -> BoxFuture<'_, Result<CommitId>> {
        Box::pin(async {
            let repository = self.services.source_repository(&self.env).await?;
            Ok(repository.fetch(&repositories::revision(&self.env), Freshness::Now).await?.commit)
        })
    }
}

/// Whether `now` is the same object with the same spec and the same approvals, and is not being deleted.
fn asks_for_the_same(before: &ObjectMeta, now: &ObjectMeta) -> bool {
    let approvals =
        |of: &ObjectMeta| [APPROVE_DELETIONS, ADOPT].map(|name| of.annotations.as_ref()?.get(name).cloned());
    (&now.uid, now.generation, approvals(now)) == (&before.uid, before.generation, approvals(before))
        && now.deletion_timestamp.is_none()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::RECONCILE_AT;

    #[test]
    fn a_push_needs_the_object_spec_and_approvals_that_it_was_made_for() {
        let before = json!({"uid": "a", "generation": 2, "annotations": {APPROVE_DELETIONS: "abcdef0"}});
        for (field, value, expected) in [
            ("resourceVersion", json!("9"), true),
            ("annotations", json!({APPROVE_DELETIONS: "abcdef0", RECONCILE_AT: "now"}), true),
            ("uid", json!("b"), false),
            ("generation", json!(3), false),
            ("deletionTimestamp", json!("2030-01-01T00:00:00Z"), false),
            ("annotations", json!(null), false),
            ("annotations", json!({APPROVE_DELETIONS: "abcdef0", ADOPT: "abcdef0"}), false),
        ] {
            let mut now = before.clone();
            now[field] = value;
            let [parsed_before, parsed_now] = [&before, &now].map(|it| serde_json::from_value(it.clone()).unwrap());
            assert_eq!(asks_for_the_same(&parsed_before, &parsed_now), expected, "{now}");
        }
    }
}
