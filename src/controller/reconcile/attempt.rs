//! One env at one source commit: what every step after the fetch works with.

use std::sync::Arc;
use std::time::Instant;

use super::env_state::EnvState;
use super::mandate::Mandate;
use crate::api::{self, KonfigEnv};
use crate::base::failure::Result;
use crate::controller::services::Services;
use crate::controller::services::variables::Variables;
use crate::git::{Freshness, Repository, Snapshot};
use crate::publish::{Promoter, PublishRequest};
use crate::source::Inputs;

#[derive(Clone)]
pub struct Attempt<'a> {
    pub env: &'a KonfigEnv,
    pub services: &'a Services,
    pub state: &'a EnvState,
    pub mandate: &'a Arc<Mandate>,
    /// What is learnt from git and from the cluster must be from this time or later.
    pub since: Instant,
    /// The source repository.
    pub repository: Repository,
    pub source: Snapshot,
    pub variables: Variables,
}

impl Attempt<'_> {
    /// How recent a ref listing must be.
    pub fn freshness(&self) -> Freshness {
        Freshness::Since(self.since)
    }

    pub fn request_digest(&self) -> [u8; 32] {
        self.variables.request_digest(self.env).bytes()
    }

    pub async fn publish_request(&self, path: &str) -> Result<PublishRequest> {
        let Attempt { env, services, .. } = self;
        Ok(PublishRequest {
            target: services.target(env, path).await?,
            owner: services.cluster.owner(env).await?,
            source: self.source.clone(),
            cluster: env.spec.cluster.clone(),
            adopt: env.annotation(api::ADOPT).map(str::to_owned),
            author: services.author(env).await?,
            promoter: env.spec.target.promoter.as_ref().map(|it| Promoter { active_path: it.active_path.clone() }),
            authority: self.mandate.clone(),
        })
    }

    /// Whether a render of `commit` would read exactly what `inputs` records, and so give the same output. If the commit
    /// cannot be read, the answer is no.
    pub async fn reads_the_same(&self, inputs: &Inputs, commit: &Snapshot) -> bool {
        let _slot = self.services.comparison_slots.acquire().await;
        let (inputs, commit) = (inputs.clone(), commit.clone());
        let check = move || commit.source().is_ok_and(|tree| inputs.hold_in(&tree) && tree.damage().is_none());
        tokio::task::spawn_blocking(check).await.unwrap_or(false)
    }
}
