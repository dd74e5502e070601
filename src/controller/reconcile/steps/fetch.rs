//! Fetches the source commit, and the tip of the target branch.

use std::sync::Arc;
use std::time::Instant;

use crate::base::failure::{Failure, Kind, Result};
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::env_state::EnvState;
use crate::controller::reconcile::mandate::Mandate;
use crate::controller::reconcile::step::Done;
use crate::controller::services::references::ObjectReference;
use crate::controller::services::repositories;
use crate::controller::services::variables::Variables;
use crate::git::{CommitId, Freshness};
use crate::publish::{Authority, Marker};
use crate::telemetry::Stage;

/// Also reads the variables, as they are the other input that can change between polls.
pub async fn source<'a>(mandate: &'a Arc<Mandate>, state: &'a EnvState, since: Instant) -> Result<Done<Attempt<'a>>> {
    let Mandate { env, services, .. } = &**mandate;
    let fetch = async {
        let repository = services.source_repository(env).await?;
        let variables = Variables::of(env, services).await?;
        let source = repository.fetch(&repositories::revision(env), Freshness::Since(since)).await?;
        let message = format!("fetched {}", source.commit);
        Ok(Done::saying(message, Attempt { env, services, state, mandate, since, repository, source, variables }))
    };
    Stage::Fetch.run(fetch).await
}

/// Fails unless the attempt's inputs are at least as new as those of the output that has `marker`.
///
/// They are if they were read after that output was on the branch. Otherwise another controller may have written it from
/// later ones, so ours are read again. Ancestry would not tell, as a source may be rewound on purpose.
pub async fn require_not_older_than(attempt: &Attempt<'_>, marker: &Marker) -> Result<()> {
    let Attempt { env, services, .. } = attempt;
    if attempt.state.saw(marker) <= attempt.since {
        return Ok(());
    }
    // The watch that keeps these current may hang.
    for (reference, _) in env.spec.env_from.iter().filter_map(|source| ObjectReference::to_variables(env, source)) {
        services.references.forget(&reference);
    }
    let is_current = Variables::of(env, services).await?.request_digest(env).bytes() == attempt.request_digest()
        && (marker.source_commit == attempt.source.commit
            || attempt.mandate.current_source().await? == attempt.source.commit);
    if is_current {
        return Ok(());
    }
    Err(Failure::of(Kind::TargetChanged, "the target path may hold output that is newer than this render"))
}

/// The commit that the env's next one is built on. `None` if that would be the first.
pub async fn target_tip(attempt: &Attempt<'_>) -> Result<Option<CommitId>> {
    let branch = attempt.services.target(attempt.env, "").await?;
    Ok(branch.tip(attempt.freshness()).await?.map(|tip| tip.commit))
}
