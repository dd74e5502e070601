//! One push at a time to a branch. The commits that queue up meanwhile go out together in the next one, so envs that
//! share a branch never race one another.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;

use super::commit::{Chain, Change};
use super::error::{PublishError, Result};
use super::marker::Marker;
use crate::git::{CommitId, ErrorKind, GitError, PushOutcome, blocking, lock};

/// Races against other writers that one push may lose before the env backs off.
pub const MAX_RACES: u32 = 8;
/// Bounds the memory of one push.
const MAX_BATCH: usize = 64;

#[derive(Default)]
pub struct Lane {
    pub turn: tokio::sync::Mutex<()>,
    queue: Mutex<Vec<Waiting>>,
    /// By path, the last marker seen and the commit that wrote it.
    pub authors: Mutex<HashMap<Vec<String>, (Marker, CommitId)>>,
}

/// The commit, or `None` for a change that the branch turned out to have.
type Outcome = Result<Option<CommitId>>;

struct Waiting {
    change: Arc<Change>,
    reply: oneshot::Sender<Outcome>,
}

impl Lane {
    /// Whoever gets the turn pushes for all who wait with the same credential.
    pub async fn push(&self, change: Arc<Change>) -> Outcome {
        let key = change.claim.target.repository.key().to_owned();
        let (reply, mut answer) = oneshot::channel();
        lock(&self.queue).push(Waiting { change, reply });
        loop {
            let _turn = tokio::select! {
                biased;
                // If the one who took our change was cancelled, it may or may not have landed.
                outcome = &mut answer => return outcome.unwrap_or(Err(PublishError::Stale)),
                turn = self.turn.lock() => turn,
            };
            let batch = self.take(&key);
            let changes: Vec<_> = batch.iter().map(|waiting| waiting.change.clone()).collect();
            for (waiting, outcome) in batch.into_iter().zip(push_batch(&changes).await) {
                _ = waiting.reply.send(outcome);
            }
        }
    }

    fn take(&self, key: &str) -> Vec<Waiting> {
        let mut queue = lock(&self.queue);
        queue.retain(|waiting| !waiting.reply.is_closed());
        queue.extract_if(.., |waiting| waiting.change.claim.target.repository.key() == key).take(MAX_BATCH).collect()
    }
}

async fn push_batch(changes: &[Arc<Change>]) -> Vec<Outcome> {
    match push_together(changes).await {
        Ok(outcomes) => outcomes,
        // A hook may object to one env's commit only.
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

async fn push_together(changes: &[Arc<Change>]) -> Result<Vec<Outcome>, GitError> {
    let Some(target) = changes.first().map(|change| &change.claim.target) else { return Ok(Vec::new()) };
    for races in 0..MAX_RACES {
        pause(races).await;
        // Any listing will do: our own pushes keep it current, and the push itself finds out about others'.
        let (tip, changes) = (target.tip(Duration::MAX).await?, changes.to_vec());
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

/// The first race is run again at once; later ones wait a little, so that two controllers fall out of step.
pub async fn pause(races_lost: u32) {
    if races_lost > 1 {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..u64::from(races_lost) * 50))).await;
    }
}

pub fn contended(reference: &str) -> GitError {
    GitError::new(ErrorKind::Contended, format!("other writers moved {reference} first, {MAX_RACES} times in a row"))
}
