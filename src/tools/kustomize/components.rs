//! The `components` of an Application. Argo CD hands them to `kustomize edit add component`, which expands globs.

use std::path::Path;

use globset::GlobBuilder;

use super::gather::locate;
use super::{refusal, remote, within};
use crate::base::failure::Result;
use crate::world::Repository;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The paths that `entries` stand for. Each starts at `folder`, and leads to something in the repository.
pub fn resolve(repository: &Repository, folder: &Path, entries: &[String], skips_missing: bool) -> Result<Vec<String>> {
    let find = |path: &str| repository.find(&locate(repository, folder, path)?);
    let mut paths = Vec::new();
    for entry in entries {
        // Argo CD looks for the entry as it is written, so a glob, a URL and a path that leaves the repository are missing.
        if skips_missing && !matches!(find(entry), Ok(Some(_))) {
            continue;
        }
        if remote::is_repository(entry) {
            return Err(remote::refusal("components", entry));
        }
        let found = if entry.contains(WILDCARDS) {
            expand(repository, folder, entry)
        } else {
            locate(repository, folder, entry).and_then(|path| repository.require(&path)).map(|_| vec![entry.clone()])
        };
        paths.extend(found.map_err(|failure| within(&format!("components names {entry:?}"), failure))?);
    }
    Ok(paths)
}

/// The matches of `pattern`, in the order of their names.
fn expand(repository: &Repository, folder: &Path, pattern: &str) -> Result<Vec<String>> {
    locate(repository, folder, pattern)?;
    let mut matches = vec![String::new()];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let joined =
            |parent: &str, name: &str| if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") };
        // Braces are ordinary characters in Go's globs.
        let glob = GlobBuilder::new(&part.replace('{', "[{]").replace('}', "[}]")).build();
        let glob = glob.map_err(|error| refusal(error.kind().to_string()))?.compile_matcher();
        let mut next = Vec::new();
        for parent in &matches {
            let names = if part.contains(WILDCARDS) {
                // A file has no names in it, and is no match.
                let names = repository.list(&locate(repository, folder, parent)?).unwrap_or_default();
                names.into_iter().filter(|name| glob.is_match(name)).collect()
            } else {
                vec![part.to_owned()]
            };
            for path in names.iter().map(|name| joined(parent, name)) {
                next.extend(repository.find(&locate(repository, folder, &path)?)?.map(|_| path));
            }
        }
        matches = next;
    }
    if matches.is_empty() { Err(refusal("nothing matches it")) } else { Ok(matches) }
}
