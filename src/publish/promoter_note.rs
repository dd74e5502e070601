//! The git note by which GitOps Promoter learns of a source commit that changed no output, and so made no commit.

use std::sync::Mutex;

use serde_json::json;

use super::commit::{Chain, target_changed};
use super::push_queue::{MAX_RACES, PushQueue, contended, pause, push_for};
use super::request::PublishRequest;
use crate::base::failure::Result;
use crate::base::lock;
use crate::git::{CommitId, Entry, Freshness, GitError, Revision, Snapshot, blocking};

pub const NOTES: &str = "refs/notes/hydrator.metadata";

/// The note that this process last gave to the tip of a branch.
#[derive(Default)]
pub struct LastNote(Mutex<Option<Entry>>);

/// Makes the note on `tip` name the source commit, unless it does already. All envs of a repository write to the one ref
/// [`NOTES`], so they take turns at `queue`.
pub async fn update(request: &PublishRequest, tip: CommitId, last: &LastNote, queue: &PushQueue) -> Result<()> {
    let text = format!("{}\n", json!({ "drySha": request.source.commit }));
    let note = Entry::file(text.as_bytes());
    let _turn = queue.turn.lock().await;
    for races_lost in 0..MAX_RACES {
        pause(races_lost).await;
        let notes = request.target.repository.find(&Revision::Any(NOTES.to_owned()), Freshness::Any).await?;
        let work = {
            let (request, text) = (request.clone(), text.clone());
            move || write(&request, notes.as_ref(), tip, &text)
        };
        let (chain, replaced) = blocking(work).await?;
        // Another controller's note may name a newer commit than ours. A listing that starts after we saw it will tell.
        let is_anothers = replaced.is_some() && replaced != *lock(&last.0);
        if is_anothers && request.authority.current_source().await? != request.source.commit {
            return Err(target_changed());
        }
        if push_for(request, NOTES, chain.base, chain).await? {
            *lock(&last.0) = Some(note);
            return Ok(());
        }
    }
    Err(contended(NOTES).into())
}

/// The chain has no commit if the note is right as it is. Also gives the note that the commit replaces.
fn write(
    request: &PublishRequest,
    notes: Option<&Snapshot>,
    tip: CommitId,
    text: &str,
) -> Result<(Chain, Option<Entry>), GitError> {
    let mut chain = Chain::on(notes)?;
    let path = note_path(&chain, tip)?;
    let (before, note) = (chain.objects.find(chain.root, &path)?, chain.objects.add_file(text.as_bytes()));
    if before == Some(note) {
        return Ok((chain, None));
    }
    let root = chain.objects.graft(chain.root, &path, note)?;
    chain.commit(root, &request.author, &format!("Note that {tip} reflects {}\n", request.source.commit))?;
    Ok((chain, before))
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
