//! Plans the commit, and pushes it.

use super::fetch;
use crate::base::failure::Result;
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::step::Done;
use crate::controller::services::jobs;
use crate::diff::Counts;
use crate::publish::{self, Plan, Published};
use crate::sandbox::RenderedFiles;
use crate::telemetry::Stage;

/// Checks that the env may write to its path, and finds out whether that needs a commit.
pub async fn plan(attempt: &Attempt<'_>, output: &RenderedFiles) -> Result<Done<Plan>> {
    let request = attempt.publish_request(&output.path).await?;
    let tree = jobs::output_tree(output)?;
    let provenance = jobs::provenance(attempt.env, &attempt.variables, output);
    let is_gone = |owner| attempt.services.cluster.is_gone(owner);
    let plan = publish::plan(request, tree, provenance, &output.inputs, attempt.freshness(), is_gone).await?;
    // This holds until the push, which goes ahead only while the folder has the same marker.
    if let Some(marker) = plan.replaced_marker() {
        fetch::require_not_older_than(attempt, marker).await?;
    }
    Ok(Done::silently(plan))
}

/// Carries out the plan. `counts` goes into the marker and the commit message, if there is a commit.
pub async fn publish(attempt: &Attempt<'_>, plan: Plan, counts: Counts) -> Result<Done<Published>> {
    let commits = plan.commits();
    let work = attempt.services.publisher.publish(plan, counts);
    // The stage's metrics count only real pushes.
    let published = if commits { Stage::Publish.run(work).await? } else { work.await? };
    attempt.state.saw(&published.marker);
    let branch = &attempt.env.spec.target.branch;
    let message = format!("published {} to {branch} as {}", published.marker.diff, published.commit.short());
    Ok(Done::saying(message, published))
}
