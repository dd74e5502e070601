//! The rules for who may write a path.

use std::path::{Path, PathBuf};

use super::error::{PublishError, Result};
use super::marker::{Mark, Owner};
use super::plan::Claim;
use super::site::Site;
use super::survey::Survey;
use super::target::show;
use crate::git::{CommitId, Entry, Objects};
use crate::pipeline::{Access, Inputs};
use crate::source::{Source as _, TREE_ROOT};

/// Another env's hold on the path, or on a part of it.
pub struct Rival {
    pub mark: Mark,
    /// How its path relates to ours, for the message.
    relation: String,
}

/// The other envs whose paths equal ours, hold it or lie in it.
pub fn rivals(
    claim: &Claim,
    objects: &Objects,
    root: Option<Entry>,
    site: &Site,
    survey: &Survey,
) -> Result<Vec<Rival>> {
    let (target, ours) = (&claim.target, claim.target.show(""));
    let mut rivals = Vec::new();
    let mut add = |mark: &Mark, relation: String| {
        if mark.owner() != Some(&claim.owner) {
            rivals.push(Rival { mark: mark.clone(), relation });
        }
    };
    if let Some(mark) = &site.mark {
        add(mark, format!("{ours} belongs to"));
    }
    // Once the path is ours, it is the env above that is held back by our marker.
    if site.mark.as_ref().and_then(Mark::owner) != Some(&claim.owner) {
        for (depth, mark) in &site.outer {
            if !(depth + 1 == target.path.len() && is_cluster_folder(claim, objects, root)?) {
                add(mark, format!("{ours} is inside {}, which belongs to", show(&target.path[..*depth])));
            }
        }
    }
    for (path, mark) in &survey.inner {
        add(mark, format!("{ours} holds {}, which belongs to", target.show(path)));
    }
    Ok(rivals)
}

/// Whether the claim is for a cluster folder that the env right above leaves free.
fn is_cluster_folder(claim: &Claim, objects: &Objects, root: Option<Entry>) -> Result<bool> {
    let Some((name, above)) = claim.target.path.split_last().filter(|_| claim.cluster.is_some()) else {
        return Ok(false);
    };
    Ok(!Site::read(objects, root, above)?.owned.contains_key(name.as_bytes()))
}

impl Rival {
    pub fn conflict(&self, owner: &Owner, tip: CommitId) -> PublishError {
        let holder = match &self.mark {
            Mark::Newer(version) => format!("an env of a newer konfig (marker version {version})"),
            Mark::Known(marker) if marker.owner.cluster_id == owner.cluster_id => format!("KonfigEnv {}", marker.owner),
            Mark::Known(marker) => format!("KonfigEnv {} in another cluster", marker.owner),
        };
        PublishError::PathConflict(format!("{} {holder}; choose another path, or {}", self.relation, how_to_adopt(tip)))
    }
}

/// Holds back a first commit that would delete files that no env has marked.
pub fn check_unmarked(claim: &Claim, site: &Site, survey: &Survey, tip: CommitId) -> Result<()> {
    let is_marked = |file: &str| survey.inner.iter().any(|(folder, _)| Path::new(file).starts_with(folder));
    let has_outer_owner = site.outer.iter().any(|(_, mark)| mark.owner() == Some(&claim.owner));
    let mut doomed = survey.doomed.iter().filter(|file| !is_marked(file));
    let Some(first) = doomed.next().filter(|_| site.mark.is_none() && !has_outer_owner) else { return Ok(()) };
    let files = match doomed.count() {
        0 => claim.target.show(first),
        more => format!("{} and {more} more", claim.target.show(first)),
    };
    let (path, adopt) = (claim.target.show(""), how_to_adopt(tip));
    Err(PublishError::AdoptionHeld(format!(
        "{path} was not written by konfig, and publishing would delete {files}; choose another path, or {adopt}"
    )))
}

fn how_to_adopt(tip: CommitId) -> String {
    format!("take it over with the annotation konfig.dev/adopt={tip}")
}

/// Refuses a path that is not a folder, or holds a project. No annotation lifts this.
pub fn check_place(claim: &Claim, site: &Site, survey: &Survey) -> Result<()> {
    match (&site.obstacle, &survey.project) {
        (Some(path), _) => Err(refuse(claim, format!("{} is not a folder", show(&[path.as_str()])))),
        (_, Some(file)) => Err(refuse(claim, format!("it holds the project's {}", claim.target.show(file)))),
        _ => Ok(()),
    }
}

/// The paths in the repository whose content the render depends on.
pub fn paths_read(inputs: &Inputs) -> Vec<PathBuf> {
    let is_read = |access, answer: &str| matches!(access, Access::Read | Access::List) && !answer.starts_with('!');
    inputs
        .accesses
        .iter()
        .filter(|(_, access, answer)| is_read(*access, answer))
        .map(|(path, ..)| path.clone())
        .collect()
}

/// Refuses a path that holds the render's own input: publishing would destroy it, or change it without end.
pub fn check_inputs(claim: &Claim, read: &[PathBuf], survey: &Survey, is_marked: bool) -> Result<()> {
    let (target, source) = (&claim.target, &claim.source);
    let is_source_branch = source.reference == Some(target.reference()) && target.repository.is_origin_of(source);
    // Another branch may still be where the source comes from: that of a pinned commit, say.
    if !is_source_branch && (is_marked || survey.doomed.is_empty()) {
        return Ok(());
    }
    let (tree, folder) = (source.source()?, Path::new(TREE_ROOT).join(target.path.join("/")));
    let doomed: std::collections::HashSet<_> = survey.doomed.iter().map(Path::new).collect();
    for path in read.iter().flat_map(|path| [Some(path.clone()), tree.real_path(path).ok()]).flatten() {
        if let Ok(below) = path.strip_prefix(&folder)
            && (is_source_branch || doomed.contains(below))
        {
            return Err(refuse(claim, format!("the render reads {}", target.show(&below.to_string_lossy()))));
        }
    }
    Ok(())
}

fn refuse(claim: &Claim, why: String) -> PublishError {
    PublishError::PathConflict(format!("cannot publish to {}: {why}", claim.target.show("")))
}
