//! One push at a time to a branch. The commits that queue up meanwhile go out together in the next one, so envs that
//! share a branch never race one another.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;

use super::commit::{Chain, Change, target_changed};
use crate::base::failure::Result;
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

impl PushQueue {
    /// Queues the change, and returns once it has been pushed. The caller that gets the turn pushes its own change and
    /// those of all others who wait with the same credential.
    pub async fn push(&self, change: Arc<Change>) -> PushResult {
        let key = change.request.target.repository.key().to_owned();
        let (reply, mut answer) = oneshot::channel();
        lock(&self.waiting).push(Waiting { change, reply });
        loop {
            let _turn = tokio::select! {
                biased;
                // No answer means that the caller who took our change was cancelled. The push may have landed or not,
                // and a new plan will find out.
                outcome = &mut answer => return outcome.unwrap_or_else(|_| Err(target_changed())),
                turn = self.turn.lock() => turn,
            };
            let batch = self.take(&key);
            let changes: Vec<_> = batch.iter().map(|waiting| waiting.change.clone()).collect();
            for (waiting, outcome) in batch.into_iter().zip(push_batch(&changes).await) {
                _ = waiting.reply.send(outcome);
            }
        }
    }

    /// The next batch for the credential `key`. Changes whose callers have been cancelled are dropped.
    fn take(&self, key: &str) -> Vec<Waiting> {
        let mut queue = lock(&self.waiting);
        queue.retain(|waiting| !waiting.reply.is_closed());
        queue.extract_if(.., |waiting| waiting.change.request.target.repository.key() == key).take(MAX_BATCH).collect()
    }
}

async fn push_batch(changes: &[Arc<Change>]) -> Vec<PushResult> {
    match push_together(changes).await {
        Ok(outcomes) => outcomes,
        // A server's hook may object to one env's commit only, so each is tried by itself.
        Err(error) if error.kind == ErrorKind::Rejected && changes.len() > 1 => {
            let mut outcomes = Vec::new();
            for alone in changes.chunks(1) {
                outcomes.extend(push_together(alone).await.unwrap_or_else(|error| vec![Err(error.into())]));
            }
            outcomes
        }
        Err(error) => vec![Err(error.into()); changes.len()],
    }
}

async fn push_together(changes: &[Arc<Change>]) -> Result<Vec<PushResult>, GitError> {
    let Some(target) = changes.first().map(|change| &change.request.target) else { return Ok(Vec::new()) };
    for races_lost in 0..MAX_RACES {
        pause(races_lost).await;
        // A ref listing of any age will do. Our own pushes keep it current, and if another writer has moved the branch,
        // the push notices.
        let tip = target.tip(Freshness::Any).await?;
        let changes = changes.to_vec();
        let (chain, outcomes) = blocking(move || {
            let mut chain = Chain::on(tip.as_ref())?;
            let outcomes = changes.iter().map(|change| chain.apply(change)).collect();
            Ok::<_, GitError>((chain, outcomes))
        })
        .await?;
        let Chain { objects, base, commits, .. } = chain;
        if target.repository.push(&target.reference(), base, &commits, objects).await? == PushOutcome::Landed {
            return Ok(outcomes);
        }
    }
    Err(contended(&target.reference()))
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
