//! Holds a commit that deletes too many objects, until someone approves it.

use crate::api::APPROVE_DELETIONS;
use crate::base::failure::{Failure, Kind, Result};
use crate::controller::reconcile::attempt::Attempt;
use crate::controller::reconcile::step::Done;
use crate::git::{CommitId, Revision};
use crate::publish::Deletions;
use crate::source::Inputs;

/// The shortest abbreviation of a commit id that an approval may use.
const SHORTEST_APPROVAL: usize = 7;

pub async fn deletions(attempt: &Attempt<'_>, deletions: &Deletions, inputs: &Inputs) -> Result<Done<()>> {
    let max_percent = attempt.env.spec.guards.max_deletion_percent.unsigned_abs();
    if !deletions.exceeds(max_percent) || is_approved(attempt, inputs).await? {
        return Ok(Done::silently(()));
    }
    let hint = format!("to go ahead, annotate this KonfigEnv {APPROVE_DELETIONS}={}", attempt.source.commit);
    Err(Failure::of(Kind::DeletionHeld, deletions.to_string()).with_hint(hint))
}

/// An approval covers the commit that it names. If it gives the whole id, it also covers any other commit in which the
/// render reads the same, so that an unrelated commit on a busy branch does not void it.
async fn is_approved(attempt: &Attempt<'_>, inputs: &Inputs) -> Result<bool> {
    let approval = attempt.env.annotation(APPROVE_DELETIONS).unwrap_or_default().trim();
    if approval.len() >= SHORTEST_APPROVAL && attempt.source.commit.to_string().starts_with(approval) {
        return Ok(true);
    }
    if approval.parse::<CommitId>().is_err() {
        return Ok(false);
    }
    match attempt.repository.find(&Revision::Commit(approval.to_owned()), attempt.freshness()).await? {
        Some(approved) => Ok(attempt.reads_the_same(inputs, &approved).await),
        None => Ok(false),
    }
}
