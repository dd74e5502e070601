//! A remote's refs, and how a revision is resolved among them. A ref is always looked up in such a listing and never in
//! the mirror, so a branch that was deleted on the remote cannot linger.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::git::objects::id::{CommitId, is_abbreviation};

/// What a user asks to fetch.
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
    /// The revision in lower case, if it can be a commit id or an abbreviation of one.
    pub(in crate::git) fn commit_prefix(&self) -> Option<String> {
        match self {
            Revision::Commit(text) | Revision::Any(text) if is_abbreviation(text) => Some(text.to_ascii_lowercase()),
            _ => None,
        }
    }

    /// The commit, if the revision is a full id. A full id always means that commit, even if a branch has that name.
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

/// The refs that a remote advertises, as `git ls-remote` shows them.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Listing {
    /// The commit of each ref by its full name, `HEAD` included. An annotated tag maps to the commit that it points at.
    pub refs: BTreeMap<String, CommitId>,
    /// The full name of the branch that `HEAD` points at.
    pub head: Option<String>,
}

/// A ref and the commit that it names.
#[derive(Serialize, Deserialize)]
pub struct Tip {
    pub name: String,
    pub commit: CommitId,
}

impl Listing {
    /// The ref that `revision` names. For a full commit id, that is any ref that points at the commit.
    pub fn resolve(&self, revision: &Revision) -> Option<Tip> {
        if let Some(id) = revision.exact_commit() {
            let (name, _) = self.refs.iter().find(|(_, commit)| **commit == id)?;
            return self.tip(name);
        }
        let with_prefix = |prefix: &str, name: &str| self.tip(&format!("{prefix}{name}"));
        match revision {
            Revision::Head => self.default_branch(),
            Revision::Branch(name) => with_prefix("refs/heads/", name),
            Revision::Tag(name) => with_prefix("refs/tags/", name),
            Revision::Commit(_) => None,
            Revision::Any(name) if name == "HEAD" => self.default_branch(),
            Revision::Any(name) if name.starts_with("refs/") => self.tip(name),
            Revision::Any(name) => {
                ["refs/heads/", "refs/tags/", "refs/"].iter().find_map(|prefix| with_prefix(prefix, name))
            }
        }
    }

    fn tip(&self, full_name: &str) -> Option<Tip> {
        let commit = *self.refs.get(full_name)?;
        Some(Tip { name: full_name.to_owned(), commit })
    }

    /// The branch that `HEAD` points at, or `HEAD` itself if the listing has no such branch.
    fn default_branch(&self) -> Option<Tip> {
        let branch = self.head.as_deref().and_then(|name| self.tip(name));
        branch.or_else(|| self.tip("HEAD"))
    }
}
