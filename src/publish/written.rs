//! An env's folder as konfig last wrote it, whatever has been done to it since.

use super::marker::Marker;
use super::output_tree::{Files, OutputTree};
use super::target::Target;
use crate::base::failure::Result;
use crate::git::{CommitId, Freshness, Snapshot};

/// A commit in which the target folder is exactly what its marker says.
pub struct Written {
    pub marker: Marker,
    target: Target,
    commit: Snapshot,
}

impl Written {
    pub async fn files(&self) -> Result<Files> {
        self.target.files_at(Some(self.commit.clone()), OutputTree::default()).await
    }
}

impl Target {
    /// The tip of the branch or, after a hand edit, the commit that wrote the tip's marker. `None` if there is no
    /// marker, or that commit cannot be found.
    pub async fn last_written(&self, freshness: Freshness) -> Result<Option<Written>> {
        let Some(tip) = self.tip(freshness).await? else { return Ok(None) };
        let folder = self.folder_at(Some(tip.clone())).await?;
        let Some(marker) = folder.marker() else { return Ok(None) };
        if folder.is_untouched() {
            return Ok(Some(Written { marker: marker.clone(), target: self.clone(), commit: tip }));
        }
        self.written_in(self.commit_that_wrote(marker, &tip).await?, freshness).await
    }

    /// `None` if the commit cannot be found, or the folder in it is not as konfig wrote it.
    pub async fn written_in(&self, commit: CommitId, freshness: Freshness) -> Result<Option<Written>> {
        let Some(commit) = self.find_commit(commit, freshness).await? else { return Ok(None) };
        let folder = self.folder_at(Some(commit.clone())).await?;
        let marker = folder.marker().filter(|_| folder.is_untouched());
        Ok(marker.map(|marker| Written { marker: marker.clone(), target: self.clone(), commit }))
    }
}
