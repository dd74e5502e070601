//! Gives what a new konfig or helm renders differently a commit of its own, so that it does not hide in someone's change.
//!
//! While the source stands still, the ordinary steps do that. This is for when it has moved as well.

use super::{compare, publish, render};
use crate::base::failure::Result;
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::services::jobs;
use crate::git::Revision;
use crate::publish::{Deletions, Marker, Plan, Provenance};
use crate::sandbox::RenderedFiles;

/// If the output that `plan` replaces is of another renderer, publishes its source commit again. That also gives an old
/// marker the records of its draws. Says whether it made a commit.
pub async fn publish_alone(attempt: &Attempt<'_>, plan: &Plan, output: &RenderedFiles) -> Result<bool> {
    let next = jobs::provenance(attempt.env, &attempt.variables, output);
    let Some(marker) = plan.replaced_marker().filter(|marker| is_due(marker, &next)) else { return Ok(false) };
    let request = attempt.publish_request(&output.path).await?;
    // After a hand edit, the ordinary steps must find it and say so.
    let is_ours_and_untouched = marker.owner == request.owner && plan.is_folder_untouched;
    if !is_ours_and_untouched || marker.source_commit == attempt.source.commit {
        return Ok(false);
    }
    // The old commit may be gone or no longer render. That must not keep the new one from being published.
    let revision = Revision::Commit(marker.source_commit.to_string());
    let Ok(Some(source)) = attempt.repository.find(&revision, attempt.freshness()).await else { return Ok(false) };
    let earlier = Attempt { source, ..attempt.clone() };
    let Ok(Some(again)) = render_again(&earlier, marker, &output.path).await else { return Ok(false) };

    let plan = publish::plan(&earlier, &again).await?.value;
    if !plan.commits() {
        return Ok(false);
    }
    let (counts, current) = compare::with_inventory(&earlier, &plan.current, &again).await?;
    let deletions = Deletions::between(&current, &again.inventory);
    // The new source may be the very fix for that, and the guards will judge it.
    if deletions.removed > 0 || !deletions.risks.is_empty() {
        return Ok(false);
    }
    publish::publish(&earlier, plan, counts).await?;
    Ok(true)
}

fn is_due(marker: &Marker, next: &Provenance) -> bool {
    marker.input_digest != next.input_digest
        && (!marker.renderer.agrees_with(&next.renderer) || next.lacks_records(marker))
}

/// The marker's render by today's renderer. `None` if the spec or a variable has changed, so that it would be another.
async fn render_again(earlier: &Attempt<'_>, marker: &Marker, path: &str) -> Result<Option<RenderedFiles>> {
    let output = render::require_valid(earlier.env, render::render(earlier).await?.value)?.value;
    if output.path != path || jobs::input_digest(earlier.env, &earlier.variables, &output.inputs) != marker.input_digest
    {
        return Ok(None);
    }
    Ok(Some(render::keeping_values(earlier, &output).await?.unwrap_or(output)))
}
