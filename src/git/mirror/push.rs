//! Pushes commits that were built in memory.

use std::time::{Duration, Instant};

use super::freshness::Freshness;
use super::repository::Repository;
use super::running_worker::RunningWorker;
use super::state::RefUpdate;
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::id::CommitId;
use crate::git::objects::odb::Objects;
use crate::git::remote::listing::Revision;
use crate::git::remote::protocol::{Push, PushAnswer, Task};
use crate::telemetry::metrics;

pub enum PushOutcome<Refusal> {
    /// The ref now points at our last commit.
    Landed,
    /// The ref is no longer at the commit that ours were built on, or the mirror no longer has that commit. Our commits
    /// may still be among the ancestors of the new tip, if the push landed and another followed it. A push whose
    /// permission ran out on its way to the worker ends like this too, as it is likewise to be tried again.
    Moved,
    /// Permission was refused, and nothing was sent.
    Withheld(Refusal),
}

impl Repository {
    /// Moves `reference` from `old` to the last of `commits`, never by force. `old` is `None` to create the ref, and
    /// `objects` holds the objects that were added for these commits.
    ///
    /// `permission` is awaited when the worker has connected and is about to send the update. It gives the time until
    /// which the update may leave.
    pub async fn push<Refusal>(
        &self,
        reference: &str,
        old: Option<CommitId>,
        commits: &[CommitId],
        objects: Objects,
        permission: impl Future<Output = Result<Instant, Refusal>>,
    ) -> Result<PushOutcome<Refusal>> {
        let Some(&new) = commits.last() else { return Ok(PushOutcome::Landed) };
        let push =
            Push { reference: reference.into(), old, new, objects: objects.into_added(), mirror_commits: Vec::new() };
        let outcome = self.send(push, commits, permission).await;
        metrics::pushed(match &outcome {
            Ok(PushOutcome::Withheld(_)) => return outcome,
            Ok(PushOutcome::Landed) => metrics::Push::Pushed,
            Ok(PushOutcome::Moved) => metrics::Push::LostRace,
            Err(error) if error.kind == ErrorKind::Rejected => metrics::Push::Rejected,
            Err(_) => metrics::Push::Failed,
        });
        outcome
    }

    async fn send<Refusal>(
        &self,
        mut push: Push,
        commits: &[CommitId],
        permission: impl Future<Output = Result<Instant, Refusal>>,
    ) -> Result<PushOutcome<Refusal>> {
        let (reference, old, new) = (push.reference.clone(), push.old, push.new);
        let revision = match reference.strip_prefix("refs/heads/") {
            Some(branch) => Revision::Branch(branch.to_owned()),
            None => Revision::Any(reference.clone()),
        };
        let permit = self.worker_permit().await?;
        if old.is_some_and(|old| !permit.store.has_commit(old)) {
            return Ok(PushOutcome::Moved);
        }
        push.mirror_commits = permit.store.commits();
        let mut answer = RunningWorker::start(self, permit, Task::Push(push)).await;
        if let Ok((mut worker, PushAnswer::Ready)) = answer {
            answer = match permission.await {
                Ok(until) => {
                    let time_left = until.saturating_duration_since(Instant::now());
                    worker.ask(&time_left).await.map(|answer| (worker, answer))
                }
                Err(refusal) => {
                    // Told so, the worker disconnects properly. Nothing is sent if it cannot be told, either.
                    _ = worker.ask::<PushAnswer>(&Duration::ZERO).await;
                    return Ok(PushOutcome::Withheld(refusal));
                }
            };
        }
        let (worker, answer) = match answer {
            Ok(answer) => answer,
            Err(error) => {
                self.invalidate();
                return self.outcome_after_error(error, &revision, old, new).await;
            }
        };
        if answer != PushAnswer::Landed {
            drop(worker);
            self.invalidate();
            return Ok(PushOutcome::Moved);
        }
        // The push has succeeded even if its pack cannot be added to the mirror.
        _ = self.import_packs(worker, &revision, commits);
        // This mirror's listing is updated in place. The listener makes the mirrors of other credentials list again.
        self.state().record_push(RefUpdate { reference, old, new, at: Instant::now() });
        (self.0.on_push)(self);
        Ok(PushOutcome::Landed)
    }

    /// Reads the ref again to learn what became of a push that reported `error`. The error alone does not tell: servers
    /// word a lost race in many ways, and a push can land although its answer is lost.
    async fn outcome_after_error<Refusal>(
        &self,
        error: GitError,
        revision: &Revision,
        old: Option<CommitId>,
        new: CommitId,
    ) -> Result<PushOutcome<Refusal>> {
        if matches!(error.kind, ErrorKind::Timeout | ErrorKind::Authentication) {
            return Err(error);
        }
        let Ok(snapshot) = self.find(revision, Freshness::Now).await else { return Err(error) };
        let tip = snapshot.map(|snapshot| snapshot.commit);
        if tip == Some(new) {
            Ok(PushOutcome::Landed)
        } else if tip != old {
            Ok(PushOutcome::Moved)
        } else {
            Err(error)
        }
    }
}
