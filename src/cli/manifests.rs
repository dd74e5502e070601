//! Reads manifests that lie on disk and are no part of a render: a baseline, or CRDs.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use crate::base::failure::{Failure, Result};
use crate::base::text;
use crate::source::{Disk, Source};

/// Reads each file below `root` whose name is wanted, and returns the texts by relative path. `skips_folder` is given
/// the relative path of each folder. Failures get the tag `tag`.
pub fn read_folder(
    root: &Path,
    is_wanted: impl Fn(&str) -> bool,
    skips_folder: impl Fn(&str) -> bool,
    tag: &str,
) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        let path = root.join(&folder);
        for name in Disk.list(&path).map_err(|error| unreadable(&path, tag, error))? {
            let relative = format!("{folder}{name}");
            let entry = path.join(&name);
            if !entry.is_dir() {
                if is_wanted(&name) {
                    texts.insert(relative, read_file(&entry, tag)?);
                }
            } else if !skips_folder(&relative) && !links_to_ancestor(&entry, &path) {
                folders.push(format!("{relative}/"));
            }
        }
    }
    Ok(texts)
}

pub fn read_file(path: &Path, tag: &str) -> Result<String> {
    let bytes = Disk.read(path).map_err(|error| unreadable(path, tag, error))?;
    text::decode(bytes).map_err(|error| unreadable(path, tag, error))
}

/// Whether `entry` is a link to `parent` or to a folder above it. Following such a link would never end.
fn links_to_ancestor(entry: &Path, parent: &Path) -> bool {
    if !entry.is_symlink() {
        return false;
    }
    let Ok(target) = entry.canonicalize() else { return false };
    parent.ancestors().any(|ancestor| ancestor.canonicalize().is_ok_and(|real| real == target))
}

fn unreadable(path: &Path, tag: &str, error: impl Display) -> Failure {
    Failure::new(tag, format!("cannot read {}: {error}", path.display()))
}
