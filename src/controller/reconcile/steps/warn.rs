//! The Warning Events about a commit that has been published.

use super::guard;
use crate::api::LastPublished;
use crate::api::reason::{DRIFT_CORRECTED, RISK_PUBLISHED};
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::{events, record};
use crate::git::CommitId;
use crate::publish::{Deletions, Drift, Inventory};
use crate::sandbox::RenderedFiles;

/// Whoever changed the branch by hand probably wanted to roll back, and must learn that it did not last.
pub async fn of_correction(attempt: &Attempt<'_>, path: &str, drift: Option<Drift>, commit: CommitId) {
    let cause = match drift {
        None => return,
        Some(Drift::Gone) => "a deletion",
        Some(Drift::RolledBack) => "a revert or rewind",
        Some(Drift::Edited) => "a hand edit",
    };
    let note = format!(
        "{} has undone {cause} of the rendered output. To roll back, revert the commit in the source, or pin \
         spec.source.ref.commit; to keep a change made by hand, set spec.suspend first. The output is `{path}` on {}",
        commit.short(),
        attempt.env.spec.target.branch
    );
    events::warn(attempt, DRIFT_CORRECTED, &note).await;
}

/// With `holdRisks`, someone has approved the risks, and needs no warning.
pub async fn of_risks(attempt: &Attempt<'_>, output: &RenderedFiles, mut losses: Vec<Deletions>, commit: CommitId) {
    if attempt.env.spec.guards.hold_risks {
        return;
    }
    // With nothing to commit, the output may still be news to status: the reconcile that pushed it was cut off.
    if losses.is_empty() {
        let is_earlier =
            |record: &LastPublished| record.path == output.path && record.rendered_commit != commit.to_string();
        let earlier =
            record::last_published(attempt.env).filter(is_earlier).and_then(|it| Inventory::decode(&it.inventory?));
        losses.extend(earlier.map(|earlier| Deletions::between(&earlier, &output.inventory)));
    }
    if let Some(risks) = guard::risks(&losses) {
        let note = format!("{} was published with risks that guards.holdRisks would hold: {risks}", commit.short());
        events::warn(attempt, RISK_PUBLISHED, &note).await;
    }
}
