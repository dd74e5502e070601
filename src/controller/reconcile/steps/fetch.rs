//! Fetches the source commit, and the tip of the target branch.

use std::time::Instant;

use crate::api::KonfigEnv;
use crate::base::failure::Result;
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::step::Done;
use crate::controller::services::variables::Variables;
use crate::controller::services::{Services, repositories};
use crate::git::{CommitId, Freshness, Revision};
use crate::telemetry::Stage;

/// Also reads the variables, as they are the other input that can change between polls.
pub async fn source<'a>(env: &'a KonfigEnv, services: &'a Services, since: Instant) -> Result<Done<Attempt<'a>>> {
    let fetch = async {
        let repository = services.source_repository(env).await?;
        let variables = Variables::of(env, services).await?;
        let source = repository.fetch(&repositories::revision(env), Freshness::Since(since)).await?;
        let message = format!("fetched {}", source.commit);
        Ok(Done::saying(message, Attempt { env, services, since, repository, source, variables }))
    };
    Stage::Fetch.run(fetch).await
}

/// `None` for a branch that does not exist yet.
pub async fn target_tip(attempt: &Attempt<'_>) -> Result<Option<CommitId>> {
    let repository = attempt.services.target_repository(attempt.env).await?;
    let branch = Revision::Branch(attempt.env.spec.target.branch.clone());
    Ok(repository.find(&branch, attempt.freshness()).await?.map(|tip| tip.commit))
}
