//! The message of a rendered commit. Its trailers are a stored format, by which konfig finds its own commits again.

use super::marker::{Marker, Owner};
use crate::diff::Counts;
use crate::git::{CommitId, CommitInfo};

const SOURCE_TRAILER: &str = "Konfig-Source-Commit";
const ENV_TRAILER: &str = "Konfig-Env";

/// A commit on the target branch that konfig made.
#[derive(Clone, Debug)]
pub struct RenderedCommit {
    pub commit: CommitId,
    pub source_commit: CommitId,
    pub subject: String,
    /// In seconds since 1970.
    pub time: i64,
}

/// The message holds no text from the repository, which could forge a trailer, or hold a secret or a forge's command.
pub fn for_marker(marker: &Marker) -> String {
    let Marker { owner, source_commit, diff: Counts { added, changed, removed }, .. } = marker;
    format!(
        "Render {owner} at {}\n\n{added} added, {changed} changed, {removed} removed.\n\n\
         {SOURCE_TRAILER}: {source_commit}\n{ENV_TRAILER}: {owner}\n",
        source_commit.short()
    )
}

/// The commits of `log` whose trailers name `owner`.
pub fn rendered_by<'a>(owner: &Owner, log: &'a [CommitInfo]) -> impl Iterator<Item = RenderedCommit> + use<'a> {
    let owner = owner.to_string();
    log.iter().filter(move |commit| commit.trailer(ENV_TRAILER) == Some(&owner)).filter_map(|commit| {
        Some(RenderedCommit {
            commit: commit.id,
            source_commit: commit.trailer(SOURCE_TRAILER)?.parse().ok()?,
            subject: commit.subject().to_owned(),
            time: commit.time,
        })
    })
}
