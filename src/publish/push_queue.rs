//! One push at a time to a branch. The commits that queue up meanwhile go out together in the next one, so envs that
//! share a branch never race one another.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::join_all;
use tokio::sync::oneshot;

use super::commit::{Chain, Change};
use super::request::PublishRequest;
use crate::base::failure::{Failure, Result};
use crate::base::lock;
use crate::git::{CommitId, ErrorKind, Freshness, GitError, PushOutcome, blocking};

/// How many races against other writers a push may lose before the env backs off.
pub const MAX_RACES: u32 = 8;
/// The most commits in one push, which bounds its memory.
const MAX_BATCH: usize = 64;

#[derive(Default)]
pub struct PushQueue {
    /// Held during a push.
    pub turn: tokio::sync::Mutex<()>,
    waiting: Mutex<Vec<Waiting>>,
}

/// The commit, or `None` for a change that the branch turned out to have.
type PushResult = Result<Option<CommitId>>;

struct Waiting {
    change: Arc<Change>,
    reply: oneshot::Sender<PushResult>,
}

impl Waiting {
    fn answer(self, result: PushResult) {
        _ = self.reply.send(result);
    }

    /// False once the caller has been cancelled.
    fn is_awaited(&self) -> bool {
        !self.reply.is_closed()
    }
}

impl PushQueue {
    /// Queues the change, and returns once it has been pushed. The caller that gets the turn pushes its own change and
    /// those of all others who wait with the same credential.
    pub async fn push(&self, change: Arc<Change>) -> PushResult {
        let mut answer = self.enqueue(&change);
        loop {
            tokio::select! {
                biased;
                outcome = &mut answer => match outcome {
                    Ok(outcome) => return outcome,
                    // The caller who took our change was cancelled. If its push landed, the next one will find that out.
                    Err(_) => answer = self.enqueue(&change),
                },
                _turn = self.turn.lock() => push_batch(self.take(change.request.target.repository.key())).await,
            }
        }
    }

    fn enqueue(&self, change: &Arc<Change>) -> oneshot::Receiver<PushResult> {
        let (reply, answer) = oneshot::channel();
        lock(&self.waiting).push(Waiting { change: change.clone(), reply });
        answer
    }

    /// The next batch for the credential `key`.
    fn take(&self, key: &str) -> Vec<Waiting> {
        let mut queue = lock(&self.waiting);
        queue.retain(Waiting::is_awaited);
        queue.extract_if(.., |waiting| waiting.change.request.target.repository.key() == key).take(MAX_BATCH).collect()
    }
}

async fn push_batch(mut batch: Vec<Waiting>) {
    let Err(error) = push_together(&mut batch).await else { return };
    // A server's hook may object to one env's commit only, so each is tried by itself.
    let is_split = error.kind == ErrorKind::Rejected && batch.len() > 1;
    for waiting in batch {
        if is_split {
            Box::pin(push_batch(vec![waiting])).await;
        } else {
            waiting.answer(Err(error.clone().into()));
        }
    }
}

/// Answers the changes and takes them out of the batch. An error concerns those that are left.
async fn push_together(batch: &mut Vec<Waiting>) -> Result<(), GitError> {
    let mut races_lost = 0;
    loop {
        batch.retain(Waiting::is_awaited);
        let Some(target) = batch.first().map(|waiting| waiting.change.request.target.clone()) else { return Ok(()) };
        // A ref listing of any age will do. The push goes ahead only if the branch is still there, and a commit is made
        // only if its folder is as the plan saw it.
        let tip = target.tip(Freshness::Any).await?;
        let old = tip.as_ref().filter(|tip| target.is_at(tip)).map(|tip| tip.commit);
        let changes: Vec<_> = batch.iter().map(|waiting| waiting.change.clone()).collect();
        let (Chain { objects, commits, .. }, outcomes) = blocking(move || {
            let mut chain = Chain::on(tip.as_ref())?;
            let outcomes: Vec<_> = changes.iter().map(|change| chain.apply(change)).collect();
            Ok::<_, GitError>((chain, outcomes))
        })
        .await?;
        match target.repository.push(&target.reference(), old, &commits, objects, permission(batch)).await? {
            PushOutcome::Landed => {
                batch.drain(..).zip(outcomes).for_each(|(waiting, outcome)| waiting.answer(outcome));
                return Ok(());
            }
            // The commits of the others are built again without those that were refused.
            PushOutcome::Withheld(refusals) => {
                for (waiting, refusal) in std::mem::take(batch).into_iter().zip(refusals) {
                    match refusal {
                        Some(failure) => waiting.answer(Err(failure)),
                        None => batch.push(waiting),
                    }
                }
            }
            PushOutcome::Moved => {
                races_lost += 1;
                if races_lost == MAX_RACES {
                    return Err(contended(&target.reference()));
                }
                pause(races_lost).await;
            }
        }
    }
}

/// Until when all changes of the batch may be pushed. If one may not, or is no longer awaited, this gives each one's
/// refusal, if it has any.
async fn permission(batch: &[Waiting]) -> Result<Instant, Vec<Option<Failure>>> {
    let answers = join_all(batch.iter().map(|waiting| waiting.change.request.authority.may_push_until())).await;
    let is_allowed = answers.iter().all(Result::is_ok) && batch.iter().all(Waiting::is_awaited);
    match answers.iter().flatten().min() {
        Some(until) if is_allowed => Ok(*until),
        _ => Err(answers.into_iter().map(Result::err).collect()),
    }
}

/// Pushes commits that are made for one request alone. Gives false after a lost race.
pub async fn push_for(request: &PublishRequest, reference: &str, old: Option<CommitId>, chain: Chain) -> Result<bool> {
    let permission = request.authority.may_push_until();
    match request.target.repository.push(reference, old, &chain.commits, chain.objects, permission).await? {
        PushOutcome::Landed => Ok(true),
        PushOutcome::Moved => Ok(false),
        PushOutcome::Withheld(failure) => Err(failure),
    }
}

/// The first lost race is retried at once. Later ones wait a random time, so that two controllers stop colliding.
pub async fn pause(races_lost: u32) {
    if races_lost > 1 {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..u64::from(races_lost) * 50))).await;
    }
}

pub fn contended(reference: &str) -> GitError {
    GitError::new(ErrorKind::Contended, format!("other writers moved {reference} first, {MAX_RACES} times in a row"))
}
