//! What status says of the output on the target branch. None of it comes from a render that is not there.

use super::conditions::NewCondition;
use crate::api::{DRIFTED, KonfigEnv, KonfigEnvStatus, Mode, reason};
use crate::controller::reconcile::outcome::{OnBranch, Outcome};
use crate::controller::reconcile::record;
use crate::publish::{Drift, Publication};

/// Updates the commits, the path, the number of files and the record, as far as the reconcile has found them out.
pub fn describe(env: &KonfigEnv, outcome: &Outcome, status: &mut KonfigEnvStatus) {
    if let (Some(commit), Some(source_commit), Some(render)) =
        (outcome.commit_with_output(), outcome.commit, &outcome.render)
    {
        let output_hash = outcome.published.as_ref().map(|published| published.marker.output_hash.clone());
        let publication = Publication { commit, source_commit, output_hash, files: render.files };
        show(status, &render.path, Some(&publication));
        if outcome.published.is_some() {
            status.last_published = Some(record::of(env, &render.path, &publication, render.inventory.clone()));
        }
        return;
    }
    if let Some(OnBranch { path, survey, inventory }) = outcome.on_branch.as_deref() {
        show(status, path, survey.found.as_ref());
        if let Some(last) = &survey.last {
            status.last_published = Some(record::of(env, path, last, inventory.clone()));
        }
    }
    if env.spec.mode == Mode::DiffOnly
        && status.rendered_commit.is_none()
        && let Some(render) = &outcome.render
    {
        status.files = Some(render.files as i64);
    }
}

fn show(status: &mut KonfigEnvStatus, path: &str, found: Option<&Publication>) {
    status.source_commit = found.map(|found| found.source_commit.to_string());
    status.rendered_commit = found.map(|found| found.commit.to_string());
    status.path = found.map(|_| path.to_owned());
    status.files = found.map(|found| found.files as i64);
}

/// The condition Drifted, if the branch does not have what the env published last. If the reconcile could not look, the
/// condition stays as it was.
pub fn drift(env: &KonfigEnv, before: &KonfigEnvStatus, outcome: &Outcome) -> Option<NewCondition> {
    let Some(OnBranch { path, survey, .. }) = outcome.on_branch.as_deref() else {
        let earlier = before.condition(DRIFTED).filter(|_| outcome.commit_with_output().is_none())?;
        return Some(NewCondition::new(DRIFTED, "True", &earlier.reason, earlier.message.clone()));
    };
    let place = format!("`{path}` on {}", env.spec.target.branch);
    let (reason, fate) = match survey.drift? {
        Drift::Gone => (reason::OUTPUT_GONE, format!("is gone from {place}")),
        Drift::RolledBack => (reason::OUTPUT_GONE, format!("is gone from {place}, which has earlier output")),
        Drift::Edited => (reason::OUTPUT_EDITED, format!("has been edited by hand in {place}")),
    };
    let message = format!("the output that was published as {} {fate}", survey.last.as_ref()?.commit.short());
    Some(NewCondition::new(DRIFTED, "True", reason, message))
}
