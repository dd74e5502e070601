//! Reads manifests that lie on disk and are no part of a render: a baseline, or CRDs.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use crate::base::failure::{Failure, Result};
use crate::base::text;
use crate::source::{Disk, Source};

/// The text of each file below `root` whose name is wanted, by relative path. Failures get the tag `tag`.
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
            let (relative, entry) = (format!("{folder}{name}"), path.join(&name));
            if !entry.is_dir() {
                if is_wanted(&name) {
                    texts.insert(relative, read_file(&entry, tag)?);
                }
            } else if !skips_folder(&relative) && !leads_back(&entry, &path) {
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

/// Whether `entry` is a link to a folder on the way to it, which would be read without end.
fn leads_back(entry: &Path, parent: &Path) -> bool {
    let target = entry.is_symlink().then(|| entry.canonicalize().ok()).flatten();
    target.is_some_and(|target| parent.ancestors().any(|above| above.canonicalize().is_ok_and(|it| it == target)))
}

fn unreadable(path: &Path, tag: &str, error: impl Display) -> Failure {
    Failure::new(tag, format!("cannot read {}: {error}", path.display()))
}
