//! What GitOps Promoter needs from a renderer: a file that names the source commit, and a note on the branch's tip
//! that keeps naming it when the output does not change.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use super::commit::Chain;
use super::error::{PublishError, Result};
use super::lane::{Lane, MAX_RACES, contended, pause};
use super::plan::Claim;
use super::target::relative_path;
use crate::git::{CommitId, Entry, GitError, Objects, PushOutcome, Revision, Snapshot, blocking};

pub const METADATA: &str = "hydrator.metadata";
pub const NOTES: &str = "refs/notes/hydrator.metadata";

#[derive(Clone, Debug, Default)]
pub struct Promoter {
    /// Where the metadata goes when several apps share an active branch; else at the root.
    pub active_path: Option<String>,
}

impl Claim {
    fn metadata_path(&self) -> Result<Option<Vec<String>>> {
        let Some(promoter) = &self.promoter else { return Ok(None) };
        let mut path = relative_path(promoter.active_path.as_deref().unwrap_or_default())?;
        if !self.target.path.starts_with(&path) {
            let message = format!("the target path {} is not inside Promoter's `activePath`", self.target.show(""));
            return Err(PublishError::PathConflict(message));
        }
        path.push(METADATA.to_owned());
        Ok(Some(path))
    }

    pub(super) fn lacks_metadata(&self, objects: &Objects, root: Option<Entry>) -> Result<bool> {
        let Some(path) = self.metadata_path()? else { return Ok(false) };
        Ok(objects.find(root, &path)?.is_none())
    }

    pub(super) fn add_metadata(&self, objects: &mut Objects, root: Entry) -> Result<Entry> {
        let Some(path) = self.metadata_path()? else { return Ok(root) };
        let file = objects.add_file(metadata(&self.source)?.as_bytes());
        Ok(objects.graft(Some(root), &path, file)?)
    }
}

fn metadata(source: &Snapshot) -> Result<String, GitError> {
    /// The end of the year 9999, past which RFC 3339 cannot count.
    const LAST_SECOND: i64 = 253_402_300_799;
    let commit = source.open()?.commit(source.commit)?;
    let date = UNIX_EPOCH + Duration::from_secs(commit.time.clamp(0, LAST_SECOND).unsigned_abs());
    let mut metadata = json!({
        "drySha": source.commit,
        "author": commit.author,
        "date": humantime::format_rfc3339_seconds(date).to_string(),
        "subject": commit.subject(),
        "body": commit.message.split_once('\n').map_or("", |(_, body)| body.trim()),
    });
    if source.url.starts_with("http://") || source.url.starts_with("https://") {
        metadata["repoURL"] = json!(*source.url);
    }
    Ok(format!("{metadata:#}\n"))
}

/// Makes the note on the branch's tip name the source commit, unless it does. All envs of a repository share `lane`.
pub async fn keep_note(claim: &Claim, lane: &Lane) -> Result<(), GitError> {
    let repository = &claim.target.repository;
    let Some(tip) = claim.target.tip(Duration::MAX).await?.map(|tip| tip.commit) else { return Ok(()) };
    let _turn = lane.turn.lock().await;
    for races in 0..MAX_RACES {
        pause(races).await;
        let (notes, claim) = (repository.find(&Revision::Any(NOTES.to_owned()), Duration::MAX).await?, claim.clone());
        let Chain { objects, base, commits, .. } = blocking(move || write_note(&claim, notes.as_ref(), tip)).await?;
        if repository.push(NOTES, base, &commits, objects).await? == PushOutcome::Landed {
            return Ok(());
        }
    }
    Err(contended(NOTES))
}

fn write_note(claim: &Claim, notes: Option<&Snapshot>, tip: CommitId) -> Result<Chain, GitError> {
    let mut chain = Chain::on(notes)?;
    let path = note_path(&chain, tip)?;
    let note = chain.objects.add_file(format!("{}\n", json!({ "drySha": claim.source.commit })).as_bytes());
    if chain.objects.find(chain.root, &path)? != Some(note) {
        let root = chain.objects.graft(chain.root, &path, note)?;
        chain.commit(root, &claim.author, &format!("Note that {tip} reflects {}\n", claim.source.commit))?;
    }
    Ok(chain)
}

/// Git spreads many notes over folders named for the first digits of their commits.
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
