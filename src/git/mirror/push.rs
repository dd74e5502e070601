//! Pushes commits that were built in memory. Servers word a lost race in many ways, and a push can land though its
//! answer is lost, so what happened is decided by reading the ref again.

use std::time::{Duration, Instant};

use super::repository::Repository;
use super::state::Move;
use crate::git::error::{ErrorKind, Result};
use crate::git::objects::id::CommitId;
use crate::git::objects::odb::Objects;
use crate::git::remote::listing::Revision;
use crate::git::remote::protocol::{Push, Task};
use crate::telemetry::metrics;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PushOutcome {
    Landed,
    /// The ref is no longer at the commit that was built on. Our commits may still be among its ancestors.
    Moved,
}

impl Repository {
    /// Moves `reference` from `old` to the last of `commits`, and never by force. `objects` holds what is new.
    pub async fn push(
        &self,
        reference: &str,
        old: Option<CommitId>,
        commits: &[CommitId],
        objects: Objects,
    ) -> Result<PushOutcome> {
        let Some(&new) = commits.last() else { return Ok(PushOutcome::Landed) };
        let push = Push { reference: reference.into(), old, new, objects: objects.into_new(), held: Vec::new() };
        let outcome = self.send(push, commits).await;
        metrics::pushed(match &outcome {
            Ok(PushOutcome::Landed) => metrics::Push::Pushed,
            Ok(PushOutcome::Moved) => metrics::Push::LostRace,
            Err(error) if error.kind == ErrorKind::Rejected => metrics::Push::Rejected,
            Err(_) => metrics::Push::Failed,
        });
        outcome
    }

    async fn send(&self, mut push: Push, commits: &[CommitId]) -> Result<PushOutcome> {
        let (reference, old, new) = (push.reference.clone(), push.old, push.new);
        let revision = match reference.strip_prefix("refs/heads/") {
            Some(branch) => Revision::Branch(branch.to_owned()),
            None => Revision::Any(reference.clone()),
        };
        let slot = self.slot().await?;
        if old.is_some_and(|old| !slot.store.holds(old)) {
            return Ok(PushOutcome::Moved);
        }
        push.held = slot.store.commits();
        let failure = match self.start(slot, Task::Push(push)).await {
            Ok((session, true)) => {
                // The push stands even if the mirror cannot take the pack.
                _ = session.keep(&revision, commits);
                self.pushed(Move { reference, old, new, at: Instant::now() });
                return Ok(PushOutcome::Landed);
            }
            Ok((_, false)) => None,
            Err(error) => Some(error),
        };
        self.invalidate();
        let Some(error) = failure else { return Ok(PushOutcome::Moved) };
        if matches!(error.kind, ErrorKind::Timeout | ErrorKind::Authentication) {
            return Err(error);
        }
        match self.find(&revision, Duration::ZERO).await.map(|tip| tip.map(|tip| tip.commit)) {
            Ok(tip) if tip == Some(new) => Ok(PushOutcome::Landed),
            Ok(tip) if tip != old => Ok(PushOutcome::Moved),
            _ => Err(error),
        }
    }

    /// Our own listing learns of the push; those of other credentials must ask the server.
    fn pushed(&self, moved: Move) {
        self.mirror().record_push(moved);
        (self.0.on_push)(self);
    }
}
