//! Fetches the source, and then either carries the last outcome over or runs the remaining steps.

use std::sync::Arc;
use std::time::Instant;

use super::attempt::Attempt;
use super::env_state::EnvState;
use super::last_run::{LastRun, SourceCheck, TargetCheck};
use super::mandate::Mandate;
use super::outcome::Outcome;
use super::steps;
use crate::base::failure::Result;
use crate::controller::services::jobs;
use crate::controller::services::retry::Retry;
use crate::git::CommitId;

/// How often a reconcile starts over before it reports that its target path keeps changing.
const RESTARTS: usize = 3;

pub async fn sync(mandate: &Arc<Mandate>, state: &EnvState, mut since: Instant) -> Outcome {
    let mut restarts = 0;
    loop {
        let mut outcome = sync_once(mandate, state, since).await;
        if restarts == RESTARTS || outcome.retry() != Some(Retry::Now) {
            steps::survey_unless_done(&mandate.env, &mandate.services, since, &mut outcome).await;
            return outcome;
        }
        // The source is fetched anew too, since whoever changed the path may have published a newer commit than ours.
        since = Instant::now();
        restarts += 1;
    }
}

async fn sync_once(mandate: &Arc<Mandate>, state: &EnvState, since: Instant) -> Outcome {
    let mut outcome = Outcome::default();
    let Ok(attempt) = steps::fetch_source(mandate, state, since, &mut outcome).await else { return outcome };

    let last_run = state.last_run();
    if let Some(last_run) = &last_run {
        let mut carried_over = outcome.continued_as(&last_run.outcome);
        match check(&attempt, last_run).await {
            Ok(LastOutcome::Holds { target_tip }) => {
                carried_over.target_tip = target_tip;
                state.remember(last_run.with_outcome(carried_over.clone()));
                return carried_over;
            }
            Ok(LastOutcome::Stale) => {}
            // The last run stays remembered, which saves a render once the target answers again.
            Err(failure) => return masked(&attempt, carried_over.without_target(failure)),
        }
    }

    let started = Instant::now();
    // Boxed, so that the futures of a thousand idle polls do not each have room for a render. A step that stops the
    // others has left its failure in the outcome.
    let _ = Box::pin(steps::render_and_publish(&attempt, &mut outcome)).await;
    let outcome = masked(&attempt, outcome);
    state.remember(LastRun::new(attempt.request_digest(), outcome.clone(), started, Instant::now(), last_run.as_ref()));
    outcome
}

enum LastOutcome {
    /// It holds for the source commit just fetched, and for this commit of the target branch.
    Holds {
        target_tip: Option<CommitId>,
    },
    Stale,
}

/// Fails if the target branch cannot be read to find out.
async fn check(attempt: &Attempt<'_>, last_run: &LastRun) -> Result<LastOutcome> {
    let source_allows = match last_run.check_source(&attempt.request_digest(), attempt.source.commit, Instant::now()) {
        SourceCheck::Holds => true,
        SourceCheck::HoldsIfReadsTheSame(render) => attempt.reads_the_same(&render.inputs, &attempt.source).await,
        SourceCheck::Stale => false,
    };
    if !source_allows {
        return Ok(LastOutcome::Stale);
    }
    if !last_run.depends_on_target() {
        return Ok(LastOutcome::Holds { target_tip: None });
    }
    let target_tip = steps::target_tip(attempt).await?;
    let target_allows = match last_run.check_target(target_tip, attempt.env.spec.target.promoter.is_some()) {
        TargetCheck::Holds => true,
        TargetCheck::HoldsIfUntouched { path, published } => {
            let request = attempt.publish_request(path).await?;
            attempt.services.publisher.confirm(&request, published, attempt.freshness()).await?
        }
        TargetCheck::Stale => false,
    };
    Ok(if target_allows { LastOutcome::Holds { target_tip } } else { LastOutcome::Stale })
}

fn masked(attempt: &Attempt<'_>, mut outcome: Outcome) -> Outcome {
    outcome.mask_failure(|| jobs::mask(&attempt.variables));
    outcome
}
