//! The steps of a reconcile, in order. Each is a function that gives a value for the later ones, or fails. This file
//! records their results in the [`Outcome`], from which status is made.

mod compare;
mod fetch;
mod guard;
mod publish;
mod render;

use std::sync::Arc;
use std::time::Instant;

pub use self::fetch::target_tip;
use super::attempt::Attempt;
use super::outcome::{Outcome, RenderSummary, Stopped};
use super::step::{Done, Step};
use crate::api::{KonfigEnv, Mode};
use crate::base::failure::Kind;
use crate::controller::services::Services;
use crate::diff::Counts;
use crate::sandbox::RenderedFiles;

/// The first step, and the only one that runs at every poll.
pub async fn fetch_source<'a>(
    env: &'a KonfigEnv,
    services: &'a Services,
    since: Instant,
    outcome: &mut Outcome,
) -> Result<Attempt<'a>, Stopped> {
    let attempt = outcome.record(Step::Fetch, fetch::source(env, services, since).await)?;
    outcome.commit = Some(attempt.source.commit);
    Ok(attempt)
}

/// The other steps, which run when the last outcome no longer holds.
pub async fn render_and_publish(attempt: &Attempt<'_>, outcome: &mut Outcome) -> Result<(), Stopped> {
    let render = outcome.record(Step::Render, render::render(attempt).await)?;
    let output = outcome.record(Step::Validate, render::require_valid(attempt.env, render))?;
    let summary = RenderSummary { path: output.path.clone(), files: output.files.len(), inputs: output.inputs.clone() };
    outcome.render = Some(Arc::new(summary));
    outcome.target_tip = outcome.record(Step::FetchTarget, fetch::target_tip(attempt).await.map(Done::silently))?;

    match attempt.env.spec.mode {
        Mode::Publish => publish_output(attempt, &output, outcome).await,
        Mode::DiffOnly => {
            outcome.change = Some(outcome.record(Step::Compare, compare::diff_only(attempt, &output).await)?);
            Ok(())
        }
    }
}

async fn publish_output(attempt: &Attempt<'_>, output: &RenderedFiles, outcome: &mut Outcome) -> Result<(), Stopped> {
    let planned = publish::plan(attempt, output).await;
    if planned.as_ref().is_err_and(|failure| failure.kind() == Kind::AdoptionHeld) {
        // Whoever decides whether to adopt the path needs to see what that would change.
        let counts = compare::whoever_owns_the_path(attempt, output).await;
        outcome.change = Some(outcome.record(Step::Compare, counts.map(Done::silently))?);
    }
    let plan = outcome.record(Step::Plan, planned)?;

    let mut counts = Counts::default();
    if plan.commits() {
        let comparison = outcome.record(Step::Compare, compare::planned(attempt, &plan, output).await)?;
        counts = comparison.counts;
        outcome.change = Some(counts);
        outcome.record(Step::Guard, guard::deletions(attempt, &comparison.deletions, &output.inputs).await)?;
    }

    let published = outcome.record(Step::Publish, publish::publish(attempt, plan, counts).await)?;
    outcome.target_tip = Some(published.commit);
    outcome.published = Some(Arc::new(published));
    Ok(())
}
