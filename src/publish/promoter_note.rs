//! The git note by which GitOps Promoter learns of a source commit that changed no output, and so made no commit.

use serde_json::json;

use super::commit::Chain;
use super::push_queue::{MAX_RACES, PushQueue, contended, pause};
use super::request::PublishRequest;
use crate::git::{CommitId, Entry, Freshness, GitError, PushOutcome, Revision, Snapshot, blocking};

pub const NOTES: &str = "refs/notes/hydrator.metadata";

/// Makes the note on the branch's tip name the source commit, unless it does already. All envs of a repository write
/// to the one ref [`NOTES`], so they take turns at `queue`.
pub async fn update(request: &PublishRequest, queue: &PushQueue) -> Result<(), GitError> {
    let repository = &request.target.repository;
    let Some(tip) = request.target.tip(Freshness::Any).await?.map(|tip| tip.commit) else { return Ok(()) };
    let _turn = queue.turn.lock().await;
    for races_lost in 0..MAX_RACES {
        pause(races_lost).await;
        let notes = repository.find(&Revision::Any(NOTES.to_owned()), Freshness::Any).await?;
        let request = request.clone();
        let Chain { objects, base, commits, .. } = blocking(move || write(&request, notes.as_ref(), tip)).await?;
        if repository.push(NOTES, base, &commits, objects).await? == PushOutcome::Landed {
            return Ok(());
        }
    }
    Err(contended(NOTES))
}

/// The result has no commit if the note is right as it is.
fn write(request: &PublishRequest, notes: Option<&Snapshot>, tip: CommitId) -> Result<Chain, GitError> {
    let mut chain = Chain::on(notes)?;
    let path = note_path(&chain, tip)?;
    let note = chain.objects.add_file(format!("{}\n", json!({ "drySha": request.source.commit })).as_bytes());
    if chain.objects.find(chain.root, &path)? != Some(note) {
        let root = chain.objects.graft(chain.root, &path, note)?;
        chain.commit(root, &request.author, &format!("Note that {tip} reflects {}\n", request.source.commit))?;
    }
    Ok(chain)
}

/// A note's file is named for its commit. Once there are many, git moves them into folders that take the first two
/// digits off the name, level by level, and we follow whichever of those exist.
fn note_path(chain: &Chain, commit: CommitId) -> Result<Vec<String>, GitError> {
    let (mut path, mut name) = (Vec::new(), commit.to_string());
    let mut tree = chain.objects.children(chain.root)?;
    while name.len() > 2
        && !tree.contains_key(name.as_bytes())
        && let Some(folder) = tree.get(&name.as_bytes()[..2]).copied().filter(Entry::is_folder)
    {
        tree = chain.objects.tree(folder.id)?;
        path.push(name.drain(..2).collect());
    }
    path.push(name);
    Ok(path)
}
