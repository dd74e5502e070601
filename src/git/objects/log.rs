//! Walks the history of a commit.

use std::collections::HashSet;

use super::format::CommitInfo;
use super::id::CommitId;

pub struct Log {
    /// The tip and its ancestors, nearest first.
    pub commits: Vec<CommitInfo>,
    /// False if a commit could not be read. That commit, and the ancestors that only it leads to, are left out.
    pub is_complete: bool,
}

/// Reads `tip` and its ancestors, `depth` generations in all. `read` returns `None` for a commit that it does not have.
pub fn walk(tip: CommitId, depth: u32, mut read: impl FnMut(CommitId) -> Option<CommitInfo>) -> Log {
    let mut log = Log { commits: Vec::new(), is_complete: true };
    let mut seen = HashSet::from([tip]);
    let mut generation = vec![tip];
    for _ in 0..depth {
        let mut parents = Vec::new();
        for id in generation {
            let Some(commit) = read(id) else {
                log.is_complete = false;
                continue;
            };
            for &parent in &commit.parents {
                if seen.insert(parent) {
                    parents.push(parent);
                }
            }
            log.commits.push(commit);
        }
        generation = parents;
    }
    log
}
