//! Walks the history of a commit.

use std::collections::HashSet;

use super::format::CommitInfo;
use super::id::CommitId;

/// `tip` and its ancestors, nearest first, `depth` generations in all; and whether `read` knew every one.
pub fn walk(
    tip: CommitId,
    depth: u32,
    mut read: impl FnMut(CommitId) -> Option<CommitInfo>,
) -> (Vec<CommitInfo>, bool) {
    let (mut log, mut is_complete) = (Vec::new(), true);
    let (mut generation, mut seen) = (vec![tip], HashSet::from([tip]));
    for _ in 0..depth {
        for commit in std::mem::take(&mut generation).into_iter().map(&mut read) {
            is_complete &= commit.is_some();
            generation.extend(commit.iter().flat_map(|commit| &commit.parents).filter(|parent| seen.insert(**parent)));
            log.extend(commit);
        }
    }
    (log, is_complete)
}
