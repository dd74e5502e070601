//! Looks at what the branch has of the env's output, for the guards and for status.

use std::sync::Arc;
use std::time::Instant;

use crate::api::{KonfigEnv, LastPublished};
use crate::base::failure::Result;
use crate::controller::reconcile::outcome::{OnBranch, Outcome};
use crate::controller::reconcile::record;
use crate::controller::reconcile::step::Step;
use crate::controller::services::Services;
use crate::git::Freshness;

/// Compares the folder `path` with `record`, unless that is of another folder.
pub async fn at(
    env: &KonfigEnv,
    services: &Services,
    path: &str,
    record: Option<LastPublished>,
    since: Instant,
) -> Result<OnBranch> {
    let record = record.filter(|record| record.path == path);
    let known = record.as_ref().and_then(record::publication);
    let known_commit = known.as_ref().map(|known| known.commit);
    let owner = services.cluster.owner(env).await?;
    let survey = services.target(env, path).await?.survey(&owner, known, Freshness::Since(since)).await?;
    let is_record_current = survey.last.as_ref().map(|last| last.commit) == known_commit;
    let inventory = record.filter(|_| is_record_current).and_then(|record| record.inventory);
    Ok(OnBranch { path: path.to_owned(), survey, inventory })
}

/// Looks at the branch if no step has, so that an env which publishes nothing still reports that its output is gone.
/// If the branch cannot be read, status keeps what it said of it: the env has a failure of its own to report.
pub async fn unless_done(env: &KonfigEnv, services: &Services, since: Instant, outcome: &mut Outcome) {
    let is_unreadable = matches!(outcome.failure(), Some((Step::FetchTarget | Step::Survey, _)));
    if outcome.commit_with_output().is_some() || outcome.on_branch.is_some() || is_unreadable {
        return;
    }
    let record = record::last_published(env);
    let rendered_path = outcome.render.as_ref().filter(|_| outcome.failure().is_some()).map(|render| &render.path);
    // When the spec has moved on to another branch, status must not go on describing the old one.
    let on_old_branch = env.status.as_ref().and_then(|status| status.last_published.as_ref()).map(|last| &last.path);
    let Some(path) = record.as_ref().map(|record| &record.path).or(rendered_path).or(on_old_branch).cloned() else {
        return;
    };
    // Boxed, so that the futures of a thousand idle polls do not each have room for it.
    outcome.on_branch = Box::pin(at(env, services, &path, record, since)).await.ok().map(Arc::new);
}
