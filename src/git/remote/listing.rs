//! A remote's refs, and what a revision means among them. Tips always come from here, never from the mirror, so a
//! deleted branch cannot linger.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::git::objects::id::{CommitId, is_abbreviation};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Revision {
    /// The remote's default branch.
    Head,
    Branch(String),
    Tag(String),
    Commit(String),
    /// A branch, a tag, a full ref name or a commit, tried in that order.
    Any(String),
}

impl Revision {
    /// The commit id or abbreviation to look for when no ref fits.
    pub(in crate::git) fn commit_prefix(&self) -> Option<String> {
        match self {
            Revision::Commit(text) | Revision::Any(text) if is_abbreviation(text) => Some(text.to_ascii_lowercase()),
            _ => None,
        }
    }

    /// A whole id always means that commit, even if a branch is named so.
    pub(in crate::git) fn exact_commit(&self) -> Option<CommitId> {
        self.commit_prefix()?.parse().ok()
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Revision::Head => f.write_str("default branch (HEAD)"),
            Revision::Branch(name) => write!(f, "branch `{name}`"),
            Revision::Tag(name) => write!(f, "tag `{name}`"),
            Revision::Commit(id) => write!(f, "commit `{id}`"),
            Revision::Any(name) => write!(f, "branch, tag, ref or commit `{name}`"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Listing {
    /// By full name, `HEAD` included. An annotated tag gives the commit that it points at.
    pub refs: BTreeMap<String, CommitId>,
    /// The branch that `HEAD` stands for.
    pub head: Option<String>,
}

/// A ref and the commit that it names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tip {
    pub name: String,
    pub commit: CommitId,
}

impl Listing {
    pub fn resolve(&self, revision: &Revision) -> Option<Tip> {
        let tip = |name: &str| Some(Tip { commit: *self.refs.get(name)?, name: name.to_owned() });
        let below = |folder: &str, name: &str| tip(&format!("{folder}{name}"));
        let head = || self.head.as_deref().and_then(tip).or_else(|| tip("HEAD"));
        if let Some(id) = revision.exact_commit() {
            return self.refs.iter().find(|(_, commit)| **commit == id).and_then(|(name, _)| tip(name));
        }
        match revision {
            Revision::Head => head(),
            Revision::Branch(name) => below("refs/heads/", name),
            Revision::Tag(name) => below("refs/tags/", name),
            Revision::Commit(_) => None,
            Revision::Any(name) if name == "HEAD" => head(),
            Revision::Any(name) if name.starts_with("refs/") => tip(name),
            Revision::Any(name) => ["refs/heads/", "refs/tags/", "refs/"].iter().find_map(|folder| below(folder, name)),
        }
    }
}
