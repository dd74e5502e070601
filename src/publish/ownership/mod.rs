//! The rules for who may write a path. They keep one env from deleting what another env, or a person, has put there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::marker::{MarkerFile, Owner};
use super::output_tree::OutputTree;
use super::path::{TargetPath, conflict};
use super::target_folder::TargetFolder;
use crate::base::failure::{Failure, Kind, Result};
use crate::git::{CommitId, Entry, Objects};
use crate::source::{Source, TREE_ROOT};

/// An env, and the path that it wants to write.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub path: &'a TargetPath,
    pub owner: &'a Owner,
    /// The env has a `spec.cluster`, so its path may be a cluster folder of another env.
    pub is_for_cluster: bool,
}

/// What is at the claimed path in one commit.
pub struct Findings {
    pub folder: TargetFolder,
    pub contents: Contents,
    rivals: Vec<Rival>,
}

/// Another env whose path equals the claimed one, holds it, or lies inside it.
struct Rival {
    marker_file: MarkerFile,
    /// The start of the message, which says how the two paths relate and goes on with the rival's name.
    relation: String,
}

/// Looks through `folder`, the claimed path in the tree at `root`. Fails if that is no folder or holds a project, and no
/// annotation changes that.
pub fn inspect(
    claim: Claim,
    objects: &Objects,
    root: Option<Entry>,
    folder: TargetFolder,
    output: &OutputTree,
) -> Result<Findings> {
    let contents = Contents::of(objects, &folder, output)?;
    if let Some(depth) = folder.obstacle {
        return Err(cannot_publish(claim.path, format!("{} is not a folder", claim.path.ancestor(depth))));
    }
    if let Some(file) = &contents.project {
        return Err(cannot_publish(claim.path, format!("it holds the project's {}", claim.path.join(file))));
    }
    let rivals = rivals(claim, objects, root, &folder, &contents)?;
    Ok(Findings { folder, contents, rivals })
}

fn rivals(
    claim: Claim,
    objects: &Objects,
    root: Option<Entry>,
    folder: &TargetFolder,
    contents: &Contents,
) -> Result<Vec<Rival>> {
    let path = claim.path;
    let mut rivals = Vec::new();
    let mut add = |marker_file: &MarkerFile, relation: String| {
        if marker_file.owner() != Some(claim.owner) {
            rivals.push(Rival { marker_file: marker_file.clone(), relation });
        }
    };
    if let Some(marker_file) = &folder.marker_file {
        add(marker_file, format!("{path} belongs to"));
    }
    // Once the path has our marker, a marker above it is no conflict for us. The outer env gets the conflict instead.
    if folder.marker_file.as_ref().and_then(MarkerFile::owner) != Some(claim.owner) {
        for (depth, marker_file) in &folder.outer {
            let is_parent = depth + 1 == path.names().len();
            if !(is_parent && is_free_cluster_folder(claim, objects, root)?) {
                add(marker_file, format!("{path} is inside {}, which belongs to", path.ancestor(*depth)));
            }
        }
    }
    for (inner, marker_file) in &contents.inner {
        add(marker_file, format!("{path} holds {}, which belongs to", path.join(inner)));
    }
    Ok(rivals)
}

/// Whether the claim is for a cluster, and the env of the parent folder writes nothing of that name itself.
fn is_free_cluster_folder(claim: Claim, objects: &Objects, root: Option<Entry>) -> Result<bool> {
    match claim.path.names().split_last() {
        Some((name, parent)) if claim.is_for_cluster => {
            Ok(!TargetFolder::read(objects, root, parent)?.owned.contains_key(name.as_bytes()))
        }
        _ => Ok(false),
    }
}

/// Fails if another env has the path, or if publishing would delete files that konfig did not write. The user can
/// override both by adopting `tip`, the commit that was inspected.
pub async fn check_rights<Gone: Future<Output = Result<bool>>>(
    claim: Claim<'_>,
    found: &Findings,
    tip: CommitId,
    is_gone: impl Fn(Owner) -> Gone,
) -> Result<()> {
    let hint = format!("choose another path, or take it over with the annotation konfig.dev/adopt={tip}");
    for Rival { marker_file, relation } in &found.rivals {
        let holder = match marker_file {
            MarkerFile::Newer(version) => format!("an env of a newer konfig (marker version {version})"),
            // We cannot ask another cluster whether its env still exists.
            MarkerFile::Known(marker) if marker.owner.cluster_id != claim.owner.cluster_id => {
                format!("KonfigEnv {} in another cluster", marker.owner)
            }
            MarkerFile::Known(marker) if is_gone(marker.owner.clone()).await? => continue,
            MarkerFile::Known(marker) => format!("KonfigEnv {}", marker.owner),
        };
        return Err(conflict(format!("{relation} {holder}")).with_hint(hint));
    }
    let files = match unmarked_deletions(claim, found)[..] {
        [] => return Ok(()),
        [only] => claim.path.join(only).to_string(),
        [first, ref more @ ..] => format!("{} and {} more", claim.path.join(first), more.len()),
    };
    let message = format!("{} was not written by konfig, and publishing would delete {files}", claim.path);
    Err(Failure::of(Kind::AdoptionHeld, message).with_hint(hint))
}

/// The files that publishing would delete, and that lie under no marker.
fn unmarked_deletions<'a>(claim: Claim, Findings { folder, contents, .. }: &'a Findings) -> Vec<&'a str> {
    let is_inside_own_path = folder.outer.iter().any(|(_, marker_file)| marker_file.owner() == Some(claim.owner));
    if folder.marker_file.is_some() || is_inside_own_path {
        return Vec::new();
    }
    let is_marked = |file: &str| contents.inner.iter().any(|(inner, _)| Path::new(file).starts_with(inner));
    contents.to_delete.iter().map(String::as_str).filter(|file| !is_marked(file)).collect()
}

/// Fails if the path holds the render's own input, which publishing would destroy or change without end. No annotation
/// lifts this. `read` is what the render read, and `open_source` gives its commit, for following links.
pub fn check_inputs<S: Source>(
    path: &TargetPath,
    Findings { folder, contents, .. }: &Findings,
    read: &[PathBuf],
    is_source_branch: bool,
    open_source: impl FnOnce() -> Result<S>,
) -> Result<()> {
    // The source may live on the target branch even if the spec does not say so, as with a pinned commit. So a first
    // publication on any branch must not delete a file that the render read.
    if !is_source_branch && (folder.marker_file.is_some() || contents.to_delete.is_empty()) {
        return Ok(());
    }
    let source = open_source()?;
    let target = Path::new(TREE_ROOT).join(path.names().join("/"));
    let to_delete: HashSet<_> = contents.to_delete.iter().map(Path::new).collect();
    let real_paths = |input: &PathBuf| [Some(input.clone()), source.real_path(input).ok()];
    for input in read.iter().flat_map(real_paths).flatten() {
        if let Ok(below) = input.strip_prefix(&target)
            && (is_source_branch || to_delete.contains(below))
        {
            return Err(cannot_publish(path, format!("the render reads {}", path.join(&below.to_string_lossy()))));
        }
    }
    Ok(())
}

fn cannot_publish(path: &TargetPath, why: String) -> Failure {
    conflict(format!("cannot publish to {path}: {why}"))
}

#[cfg(test)]
mod tests;
