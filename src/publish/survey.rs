//! Finds out whether the branch still has what an env published, without a render.

use super::marker::{Marker, Owner};
use super::message::rendered_by;
use super::output_tree::{Files, OutputTree};
use super::target::{SEARCH_DEPTHS, Target};
use crate::base::failure::Result;
use crate::git::{CommitId, CommitInfo, Freshness, Snapshot};

/// One output of an env, and the commit that put it on the branch.
#[derive(Clone, Debug, PartialEq)]
pub struct Publication {
    pub commit: CommitId,
    pub source_commit: CommitId,
    /// The marker's `outputHash`. `None` if the status that tells of the publication is older than that field.
    pub output_hash: Option<String>,
    pub files: usize,
}

/// How someone else has changed an env's output on the branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drift {
    /// The branch or the folder is gone, or the folder is another env's now.
    Gone,
    /// The folder has earlier output of the env, because a commit was reverted or the branch was rewound.
    RolledBack,
    Edited,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// What the env published last. This is newer than what the caller knew if a push was never reported in status.
    pub last: Option<Publication>,
    /// What the folder holds now, if it has the env's marker.
    pub found: Option<Publication>,
    pub drift: Option<Drift>,
}

impl Target {
    /// Compares the folder at the tip with `known`, which is what status says that `owner` published there.
    pub async fn survey(&self, owner: &Owner, known: Option<Publication>, freshness: Freshness) -> Result<Survey> {
        let tip = self.tip(freshness).await?;
        let folder = self.folder_at(tip.clone()).await?;
        let (Some(tip), Some(marker)) = (tip, folder.marker().filter(|marker| marker.owner == *owner)) else {
            let lost_only_its_marker = folder.marker_file.is_none() && !folder.owned.is_empty();
            let drift = known.as_ref().map(|_| if lost_only_its_marker { Drift::Edited } else { Drift::Gone });
            return Ok(Survey { last: known, found: None, drift });
        };
        let output_hash = Some(marker.output_hash.clone());
        if folder.is_untouched() && known.as_ref().is_some_and(|known| known.output_hash == output_hash) {
            return Ok(Survey { last: known.clone(), found: known, drift: None });
        }

        let commit = self.commit_that_wrote(marker, &tip).await?;
        let files = self.files_at(Some(tip.clone()), OutputTree::default()).await?.len();
        let mut found = Publication { commit, source_commit: marker.source_commit, output_hash, files };
        let mut drift = (!folder.is_untouched()).then_some(Drift::Edited);
        let last = match known {
            Some(known) if self.is_marker_of(&known, marker, commit, freshness).await? => {
                found = Publication { commit: known.commit, source_commit: known.source_commit, ..found };
                Publication { files: if drift.is_some() { known.files } else { files }, ..found.clone() }
            }
            Some(known) if !self.is_written_after(marker, known.commit, &tip).await? => {
                drift = Some(Drift::RolledBack);
                known
            }
            _ => found.clone(),
        };
        Ok(Survey { last: Some(last), found: Some(found), drift })
    }

    /// The env's files in one of its commits. `None` if neither the mirror nor the server has that commit any more.
    pub async fn files_in(&self, commit: CommitId, freshness: Freshness) -> Result<Option<Files>> {
        let Some(snapshot) = self.find_commit(commit, freshness).await? else { return Ok(None) };
        self.files_at(Some(snapshot), OutputTree::default()).await.map(Some)
    }

    /// Whether `marker`, which the commit `writer` wrote, was published with `known`.
    async fn is_marker_of(
        &self,
        known: &Publication,
        marker: &Marker,
        writer: CommitId,
        freshness: Freshness,
    ) -> Result<bool> {
        if let Some(hash) = &known.output_hash {
            return Ok(*hash == marker.output_hash);
        }
        if writer == known.commit {
            return Ok(true);
        }
        Ok(match self.find_commit(known.commit, freshness).await? {
            Some(then) => self.folder_at(Some(then)).await?.marker() == Some(marker),
            None => marker.source_commit == known.source_commit,
        })
    }

    /// Whether `marker` is that of its owner's newest commit on the branch, and that commit came after `earlier`.
    async fn is_written_after(&self, marker: &Marker, earlier: CommitId, tip: &Snapshot) -> Result<bool> {
        let position = |log: &[CommitInfo]| log.iter().position(|commit| commit.id == earlier);
        for depth in SEARCH_DEPTHS {
            let log = self.repository.log(tip, depth, |log| position(log).is_some()).await?;
            if let Some(end) = position(&log) {
                let newest = rendered_by(&marker.owner, &log[..end]).next();
                return Ok(newest.is_some_and(|commit| commit.source_commit == marker.source_commit));
            }
        }
        Ok(false)
    }
}
