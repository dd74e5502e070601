//! The steps of a reconcile, in order. Each is a function that gives a value for the later ones, or fails. This file
//! records their results in the [`Outcome`], from which status is made.

mod compare;
mod fetch;
mod guard;
mod losses;
mod publish;
mod render;
mod survey;
mod upgrade;
mod warn;

use std::sync::Arc;
use std::time::Instant;

pub use self::fetch::target_tip;
pub use self::survey::unless_done as survey_unless_done;
use super::approval::Standing;
use super::attempt::Attempt;
use super::env_state::EnvState;
use super::mandate::Mandate;
use super::outcome::{Outcome, RenderSummary, Stopped};
use super::record;
use super::step::{Done, Step};
use crate::api::{LastPublished, Mode};
use crate::base::failure::{Kind, Result};
use crate::controller::services::jobs;
use crate::publish::Plan;
use crate::sandbox::RenderedFiles;
use crate::validate::Issue;

/// The first step, and the only one that runs at every poll.
pub async fn fetch_source<'a>(
    mandate: &'a Arc<Mandate>,
    state: &'a EnvState,
    since: Instant,
    outcome: &mut Outcome,
) -> Result<Attempt<'a>, Stopped> {
    let attempt = outcome.record(Step::Fetch, fetch::source(mandate, state, since).await)?;
    outcome.commit = Some(attempt.source.commit);
    Ok(attempt)
}

/// The other steps, which run when the last outcome no longer holds.
pub async fn render_and_publish(attempt: &Attempt<'_>, outcome: &mut Outcome) -> Result<(), Stopped> {
    let standing = Standing::of(attempt.env, &attempt.variables, attempt.source.commit);
    outcome.approval = Some(standing.approval.clone());
    let render = outcome.record(Step::Render, render::render(attempt).await)?;
    let dropped = guard::dropped(&render.validation);
    let output = outcome.record(Step::Validate, render::require_valid(attempt.env, render))?;
    outcome.render = Some(summary_of(attempt, &output));
    outcome.target_tip = outcome.record(Step::FetchTarget, fetch::target_tip(attempt).await.map(Done::silently))?;

    match attempt.env.spec.mode {
        // Boxed, so that a thousand envs that wait for a render slot do not each have room for a push.
        Mode::Publish => Box::pin(publish_output(attempt, output, &dropped, &standing, outcome)).await,
        Mode::DiffOnly => {
            outcome.change = Some(outcome.record(Step::Compare, compare::diff_only(attempt, &output).await)?);
            Ok(())
        }
    }
}

async fn publish_output(
    attempt: &Attempt<'_>,
    mut output: RenderedFiles,
    dropped: &[Issue],
    standing: &Standing,
    outcome: &mut Outcome,
) -> Result<(), Stopped> {
    let mut last = record::last_published(attempt.env);
    let planned = plan_keeping_values(attempt, &mut output, &mut last).await;
    let output = &output;
    outcome.render = Some(summary_of(attempt, output));
    if planned.as_ref().is_err_and(|failure| failure.kind() == Kind::AdoptionHeld) {
        // Whoever decides whether to adopt the path needs to see what that would change.
        let counts = compare::whoever_owns_the_path(attempt, output).await;
        outcome.change = Some(outcome.record(Step::Compare, counts.map(Done::silently))?);
    }
    let plan = outcome.record(Step::Plan, planned)?;
    // This comes after the plan, so that the folder cannot vanish unnoticed between the two: the push would find it
    // changed.
    let surveyed = survey::at(attempt.env, attempt.services, &output.path, last, attempt.since).await;
    let mut on_branch = outcome.record(Step::Survey, surveyed.map(Done::silently))?;
    let (commits, changes_files, drift) = (plan.commits(), plan.changes_files, on_branch.survey.drift);

    let compared = losses::of(attempt, &plan, output, &mut on_branch).await;
    let after = on_branch.survey.last.as_ref().map(|last| last.commit);
    outcome.on_branch = Some(Arc::new(on_branch));
    let (counts, losses) = outcome.record(Step::Compare, compared)?;
    outcome.change = (commits || drift.is_some()).then_some(counts);

    let change = guard::Change { losses: &losses, dropped, after, inputs: &output.inputs };
    let judged = guard::check(attempt, standing, change).await;
    if judged.as_ref().is_err_and(|failure| failure.kind() == Kind::DeletionHeld) {
        outcome.approval = Some(standing.after_hold());
    }
    let is_approved = outcome.record(Step::Guard, judged)?;

    let published = outcome.record(Step::Publish, publish::publish(attempt, plan, counts).await)?;
    // A hand edit that the source has caught up with needs only a new marker, and is not undone.
    if changes_files {
        warn::of_correction(attempt, &output.path, drift, published.commit).await;
    }
    warn::of_risks(attempt, output, losses, published.commit).await;
    outcome.approval = Some(standing.after_publishing(is_approved));
    outcome.on_branch = None;
    outcome.target_tip = Some(published.commit);
    outcome.published = Some(Arc::new(published));
    Ok(())
}

/// Plans the commit, and gives `output` the random values and the ciphertext that are published. `last` is what the env
/// published last, which an upgrade's commit changes.
async fn plan_keeping_values(
    attempt: &Attempt<'_>,
    output: &mut RenderedFiles,
    last: &mut Option<LastPublished>,
) -> Result<Done<Plan>> {
    // This shows that the env has a right to the path, and so to the values there.
    let plan = publish::plan(attempt, output).await?;
    let has_branch_moved = Box::pin(upgrade_unless_drifted(attempt, &plan.value, output, last)).await?;
    match render::keeping_values(attempt, output).await? {
        Some(kept) => *output = kept,
        None if has_branch_moved => {}
        None => return Ok(plan),
    }
    publish::plan(attempt, output).await
}

/// Says whether the upgrade got a commit of its own. After a revert or a rewind it gets none, since that would make the
/// earlier output pass for the latest, and the guards would forget what the cluster may still run.
async fn upgrade_unless_drifted(
    attempt: &Attempt<'_>,
    plan: &Plan,
    output: &RenderedFiles,
    last: &mut Option<LastPublished>,
) -> Result<bool> {
    let compared_with = |record| survey::at(attempt.env, attempt.services, &output.path, record, attempt.since);
    if plan.replaced_marker().is_none()
        || compared_with(last.clone()).await?.survey.drift.is_some()
        || !upgrade::publish_alone(attempt, plan, output).await?
    {
        return Ok(false);
    }
    // History cannot always tell that this commit is the later one: it may have been squashed, or be too long to search.
    if let Some(written) = compared_with(None).await?.survey.last {
        *last = Some(record::of(attempt.env, &output.path, &written, None));
    }
    Ok(true)
}

fn summary_of(attempt: &Attempt<'_>, output: &RenderedFiles) -> Arc<RenderSummary> {
    Arc::new(RenderSummary {
        path: output.path.clone(),
        files: output.files.len(),
        inventory: output.inventory.encode(&jobs::mask(&attempt.variables)),
        inputs: output.inputs.clone(),
    })
}
