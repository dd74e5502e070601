//! Works out what publishing a render would delete: from the branch as it is, and from what the env published last, if
//! the branch no longer has that. The cluster may well still run the latter.

use super::{compare, render};
use crate::base::failure::Result;
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::outcome::OnBranch;
use crate::controller::reconcile::step::Done;
use crate::controller::services::jobs::{self, Purpose, RenderRequest};
use crate::controller::services::retry::Retry;
use crate::diff::Counts;
use crate::git::Revision;
use crate::publish::{Deletions, Inventory, Plan, Publication, Survey};
use crate::sandbox::RenderedFiles;

/// What the plan's commit would change in files, and what it would delete from each of the two outputs. Where status
/// lacks the inventory of the last publication, this adds it to `on_branch`.
pub async fn of(
    attempt: &Attempt<'_>,
    plan: &Plan,
    output: &RenderedFiles,
    on_branch: &mut OnBranch,
) -> Result<Done<(Counts, Vec<Deletions>)>> {
    let from = |before: &Inventory| Deletions::between(before, &output.inventory);
    let (mut counts, mut losses, mut published) = (Counts::default(), Vec::new(), None);
    if plan.commits() {
        let current;
        (counts, current) = compare::with_inventory(attempt, &plan.current, output).await?;
        losses.push(from(&current));
        published = Some(current);
    }
    if let Survey { last: Some(last), drift: Some(_), .. } = &on_branch.survey {
        let stored = on_branch.inventory.as_deref().and_then(Inventory::decode).as_ref().map(from);
        // The old commit may take a search of the whole history. Beside status, it adds only names to the message.
        let is_needed = stored.as_ref().is_none_or(|stored| stored.removed > 0);
        published = if is_needed { in_commit(attempt, output, last).await? } else { None };
        if let Some(known) = published.as_ref().map(from).or(stored) {
            losses.push(known);
        } else {
            losses.extend(rendered_again(attempt, last).await?.as_ref().map(from));
            losses.push(Deletions::at_least(last.files, &output.inventory));
        }
    }
    if on_branch.inventory.is_none() {
        on_branch.inventory = published.and_then(|published| published.encode(&jobs::mask(&attempt.variables)));
    }
    Ok(Done::silently((counts, losses)))
}

/// `None` if the commit is gone.
async fn in_commit(attempt: &Attempt<'_>, output: &RenderedFiles, last: &Publication) -> Result<Option<Inventory>> {
    let target = attempt.services.target(attempt.env, &output.path).await?;
    let Some(files) = target.files_in(last.commit, attempt.freshness()).await? else { return Ok(None) };
    let (_, inventory) = compare::with_inventory(attempt, &files, output).await?;
    Ok(Some(inventory))
}

/// What the published source commit gives under today's spec, which is the best guess that is left. `None` if that
/// commit is gone too, or no longer renders.
async fn rendered_again(attempt: &Attempt<'_>, last: &Publication) -> Result<Option<Inventory>> {
    let Attempt { services, repository, .. } = attempt;
    let revision = Revision::Commit(last.source_commit.to_string());
    let Some(source) = repository.find(&revision, attempt.freshness()).await? else { return Ok(None) };
    let request = RenderRequest { purpose: Purpose::Report, source: &source, ..render::request(attempt) };
    match services.render(&request, None).await {
        Ok(render) => Ok(Some(render.output.inventory)),
        Err(failure) if Retry::of(&failure).is_transient() => Err(failure),
        Err(_) => Ok(None),
    }
}
