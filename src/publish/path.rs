//! Paths on the target branch, and the names that may appear in them.

use std::fmt;

use super::marker::MARKER;
use crate::base::failure::{Failure, Kind, Result};
use crate::git::is_storable_name;

/// The file that GitOps Promoter reads.
pub const PROMOTER_METADATA: &str = "hydrator.metadata";
/// Far deeper than any real path. It bounds the recursion over our own trees and over those of other writers.
pub const MAX_DEPTH: usize = 128;

/// A folder of the branch, as the names that lead to it from the root. It prints in backticks, ready for a message.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetPath(Vec<String>);

impl TargetPath {
    /// `path` is relative to the repository's root.
    pub fn parse(path: &str) -> Result<Self> {
        if path.starts_with('/') || path.split('/').any(|name| name == "..") {
            let path = path.escape_debug();
            return Err(conflict(format!("`{path}` must be relative to the repository's root, with no `..`")));
        }
        Ok(TargetPath(split(path)?.into_iter().map(str::to_owned).collect()))
    }

    /// Empty for the root.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The folder that the first `depth` names lead to.
    pub fn ancestor(&self, depth: usize) -> TargetPath {
        TargetPath(self.0.iter().take(depth).cloned().collect())
    }

    /// The path of something below this folder.
    pub fn join(&self, below: &str) -> TargetPath {
        TargetPath(self.0.iter().cloned().chain(below.split_terminator('/').map(str::to_owned)).collect())
    }
}

impl fmt::Display for TargetPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("`.`") } else { write!(f, "`{}`", self.0.join("/").escape_debug()) }
    }
}

/// The names in a relative path, each checked by [`check_name`].
pub fn split(path: &str) -> Result<Vec<&str>> {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    for name in &names {
        check_name(name, path)?;
    }
    if names.len() >= MAX_DEPTH {
        return Err(conflict(format!("cannot publish to a path that is {} folders deep", names.len())));
    }
    Ok(names)
}

/// Fails for a name that git cannot store or that konfig uses itself. `path`, which holds it, is for the message.
pub fn check_name(name: &str, path: &str) -> Result<()> {
    let why = match name {
        MARKER | PROMOTER_METADATA => "konfig reserves",
        _ if !is_storable_name(name) => "git cannot hold",
        _ => return Ok(()),
    };
    let (path, name) = (path.escape_debug(), name.escape_debug());
    Err(conflict(format!("cannot publish to `{path}`: {why} the name `{name}`")))
}

/// The failure for a path that is another env's, or is no place for output.
pub fn conflict(message: impl Into<String>) -> Failure {
    Failure::of(Kind::PathConflict, message)
}
