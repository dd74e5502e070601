//! Holds a commit that may lose something, until someone approves it.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::api::{APPROVE_DELETIONS, Guards};
use crate::base::digest::Digest;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::mask::Mask;
use crate::base::text;
use crate::controller::reconcile::approval::{self, Standing};
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::step::Done;
use crate::controller::services::jobs;
use crate::git::{CommitId, Revision};
use crate::manifest::Check;
use crate::publish::Deletions;
use crate::source::Inputs;
use crate::validate::{Issue, Report};

/// How many risks or warnings a message names.
const MAX_LISTED: usize = 8;
/// The limit for each of the three parts of a hold's message, which leaves room in a condition for how to approve.
const PART_BYTES: usize = 1000;

/// What the guards judge.
pub struct Change<'a> {
    /// What it deletes, from each output that the cluster may be running.
    pub losses: &'a [Deletions],
    /// The render's `dropped` warnings.
    pub dropped: &'a [Issue],
    /// The env's last commit on the branch.
    pub after: Option<CommitId>,
    pub inputs: &'a Inputs,
}

pub fn dropped(report: &Report) -> Vec<Issue> {
    report.issues.iter().filter(|issue| issue.check.as_deref() == Some(Check::Dropped.name())).cloned().collect()
}

/// Gives whether the annotation approves the change, also where that needs no approval.
pub async fn check(attempt: &Attempt<'_>, standing: &Standing, change: Change<'_>) -> Result<Done<bool>> {
    let mut digest = Digest::new();
    digest.add(change.after.map(|commit| commit.to_string()).unwrap_or_default());
    change.losses.iter().for_each(|deletions| deletions.add_to(&mut digest));
    let name = standing.change(digest);
    let is_approved = match standing.approved_commit(&name) {
        Some(commit) => covers(attempt, commit, change.inputs).await?,
        None => false,
    };
    match objection(&attempt.env.spec.guards, change.losses, change.dropped, &jobs::mask(&attempt.variables)) {
        Some(objection) if !is_approved => {
            let hint =
                format!("to go ahead, annotate this KonfigEnv {APPROVE_DELETIONS}={}", standing.value_for(&name));
            Err(Failure::of(Kind::DeletionHeld, objection).with_hint(hint))
        }
        _ => Ok(Done::silently(is_approved)),
    }
}

/// The risks of a change, as a list for a message. `None` if it has none.
pub fn risks(losses: &[Deletions]) -> Option<String> {
    listed(losses.iter().flat_map(|deletions| &deletions.risks).collect::<BTreeSet<_>>(), ", ")
}

/// Why the change needs an approval. `None` if it needs none.
fn objection(guards: &Guards, losses: &[Deletions], dropped: &[Issue], mask: &Mask) -> Option<String> {
    let is_too_much = |deletions: &Deletions| deletions.exceeds(guards.max_deletion_percent.unsigned_abs());
    let deleting = losses.iter().rev().filter(|deletions| deletions.removed > 0);
    let worst = deleting.max_by_key(|deletions| (is_too_much(deletions), deletions.removed));
    let (risks, dropped) = (risks(losses), worst.and(listed(dropped, "; ")));
    if !(worst.is_some_and(is_too_much) || dropped.is_some() || (guards.hold_risks && risks.is_some())) {
        return None;
    }
    let parts = [
        worst.map(Deletions::to_string),
        risks.map(|risks| format!("the change risks {risks}")),
        dropped.map(|dropped| format!("the render left something out, which may be why: {dropped}")),
    ];
    // The mask comes first, as it would miss a value that has been cut.
    let parts = parts.into_iter().flatten().map(|part| text::truncate(mask.apply(&part), PART_BYTES));
    Some(parts.collect::<Vec<_>>().join("; "))
}

fn listed(items: impl IntoIterator<Item = impl Display>, separator: &str) -> Option<String> {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MAX_LISTED).map(|item| item.to_string()).collect();
    let more = items.count();
    shown.extend((more > 0).then(|| format!("and {more} more")));
    (!shown.is_empty()).then(|| shown.join(separator))
}

/// An approval covers the commit that it names. If it gives the whole id, it also covers any other commit in which the
/// render reads the same, so that an unrelated commit on a busy branch does not void it.
async fn covers(attempt: &Attempt<'_>, approved: &str, inputs: &Inputs) -> Result<bool> {
    if approval::names(approved, &attempt.source.commit.to_string()) {
        return Ok(true);
    }
    if approved.parse::<CommitId>().is_err() {
        return Ok(false);
    }
    match attempt.repository.find(&Revision::Commit(approved.to_owned()), attempt.freshness()).await? {
        Some(approved) => Ok(attempt.reads_the_same(inputs, &approved).await),
        None => Ok(false),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::value::Value;
    use crate::publish::Inventory;

    /// An app of `total` objects of one kind loses the last `removed`.
    fn losing(kind: &str, removed: usize, total: usize, prefix: &str) -> Deletions {
        let object = |n| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": format!("{prefix}{n}")}});
        let objects: Vec<Value> = (0..total).map(|n| object(n).into()).collect();
        let first = |count| Inventory::of_objects(objects.iter().take(count).map(|object| ("web/file", object)));
        Deletions::between(&first(total), &first(total - removed))
    }

    #[test]
    fn a_change_is_held_for_its_size_its_risks_or_a_deletion_beside_a_dropped_warning() {
        let maps = |removed, total| losing("ConfigMap", removed, total, "m");
        let namespace = || losing("Namespace", 1, 2, "n");
        let risk = "1 of 2 objects (50%) would be deleted: Namespace n1; the change risks the deletion of Namespace n1";
        let both = "1 of 2 objects (50%) would be deleted: ConfigMap m1; the render left something out, which may be \
                    why: no kind";
        // What is deleted, `holdRisks`, whether something was dropped, and how the objection starts.
        for (losses, hold_risks, has_dropped, expected) in [
            (vec![maps(9, 10)], true, false, None),
            (vec![maps(10, 11)], false, false, Some("10 of 11 ")),
            (vec![maps(0, 1), maps(10, 11)], false, false, Some("10 of 11 ")),
            (vec![maps(20, 100), maps(10, 11)], false, false, Some("10 of 11 ")),
            (vec![namespace()], false, false, None),
            (vec![namespace()], true, false, Some(risk)),
            (vec![maps(0, 2)], true, true, None),
            (vec![], true, true, None),
            (vec![maps(1, 2)], false, true, Some(both)),
        ] {
            let dropped = Vec::from_iter(has_dropped.then(|| Issue::error("", "", "no kind")));
            let found = objection(&Guards { hold_risks, ..Guards::default() }, &losses, &dropped, &Mask::default());
            assert_eq!(found.is_some(), expected.is_some(), "{found:?} {expected:?}");
            assert!(found.as_deref().unwrap_or_default().starts_with(expected.unwrap_or_default()), "{found:?}");
        }
    }

    #[test]
    fn a_long_objection_leaves_room_for_how_to_approve_and_cuts_no_secret_in_two() {
        let secret = "hunter2".repeat(30);
        let losses = [losing("Namespace", 50, 50, &format!("{}{secret}", "x".repeat(200)))];
        let dropped = vec![Issue::error("", "", "y".repeat(5000))];
        let found = objection(&Guards::default(), &losses, &dropped, &Mask::of([secret.as_str()])).unwrap();
        assert!(found.len() < 3100 && !found.contains("hunt") && found.contains("yyy"), "{found}");
    }
}
