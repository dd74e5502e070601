//! Globs over a source, for `workspaces` and `cacheInclude`: `*`, `?`, `[…]`, `**` and `{a,b}`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::{Entry, Recorder, normalize};

/// Folders that a wildcard does not match or enter, unless the pattern names them.
const SKIPPED: [&str; 3] = ["node_modules", ".konfig", ".git"];

/// The files and folders that `pattern` matches, starting at `base` unless it is absolute. Text that is no valid glob
/// is taken as a path.
pub fn expand(files: &Recorder, base: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = pattern.trim_end_matches('/');
    let mut found = Vec::new();
    let literal = normalize(&base.join(pattern));
    if files.probe(&literal).is_ok() {
        found.push(literal);
    }

    // The search starts in the last folder that the pattern names before its first wildcard.
    let Some(first_wildcard) = pattern.find(['*', '?', '[', '{']) else { return found };
    let (fixed, wild) = pattern.split_at(pattern[..first_wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let Ok(glob) = GlobBuilder::new(wild).literal_separator(true).empty_alternates(true).build() else { return found };
    let matcher = glob.compile_matcher();
    let start = normalize(&base.join(fixed));
    let depth = if wild.contains("**") { usize::MAX } else { wild.split('/').count() };
    let skips = |name: &str| SKIPPED.contains(&name) && !wild.contains(name);
    walk(files, &start, depth, &|path| !skips(file_name(path)), &mut |path, _| {
        if path.strip_prefix(&start).is_ok_and(|relative| matcher.is_match(relative)) {
            found.push(path.to_owned());
        }
    });
    found
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Visits each file and folder up to `depth` levels below `folder`. A folder for which `enters` is false is neither
/// visited nor entered. Each real folder is listed only once, so a cycle of links ends.
pub fn walk(
    files: &Recorder,
    folder: &Path,
    depth: usize,
    enters: &dyn Fn(&Path) -> bool,
    visit: &mut dyn FnMut(&Path, Entry),
) {
    let mut seen = HashSet::new();
    let mut pending = vec![(folder.to_owned(), depth)];
    while let Some((folder, depth)) = pending.pop() {
        if !files.real_path(&folder).is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        for path in files.list(&folder).into_iter().flatten().map(|name| folder.join(name)) {
            match files.probe(&path) {
                Ok(Entry::Directory) if !enters(&path) => {}
                Ok(entry) => {
                    visit(&path, entry);
                    if entry == Entry::Directory && depth > 1 {
                        pending.push((path, depth - 1));
                    }
                }
                Err(_) => {}
            }
        }
    }
}
