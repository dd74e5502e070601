//! Globs over a source, for `workspaces` and `cacheInclude`: `*`, `?`, `[…]`, `**` and `{a,b}`.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::{Entry, Recorder, normalize};

/// Folders that `**` does not enter.
const SKIPPED: [&str; 3] = ["node_modules", ".konfig", ".git"];

/// The files and folders that `pattern` matches, starting at `base` unless it is absolute. Text that is no valid glob
/// is taken as a path.
pub fn expand(files: &Recorder, base: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = pattern.trim_end_matches('/');
    let first_wild = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
    let (fixed, wild) = pattern.split_at(pattern[..first_wild].rfind('/').map_or(0, |slash| slash + 1));
    let literal = normalize(&base.join(pattern));
    let mut found: Vec<_> = files.probe(&literal).is_ok().then_some(literal).into_iter().collect();
    let glob = GlobBuilder::new(wild).literal_separator(true).empty_alternates(true).build();
    if let (true, Ok(glob)) = (first_wild < pattern.len(), glob) {
        let (start, matcher) = (normalize(&base.join(fixed)), glob.compile_matcher());
        let depth = if wild.contains("**") { usize::MAX } else { wild.split('/').count() };
        let skips = |name: &str| SKIPPED.contains(&name) && !wild.contains(name);
        walk(files, &start, depth, &|path| !skips(file_name(path)), &mut |path, _| {
            if path.strip_prefix(&start).is_ok_and(|relative| matcher.is_match(relative)) {
                found.push(path.to_owned());
            }
        });
    }
    found
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Visits what lies up to `depth` levels below `folder`, in the folders that `enters` accepts. A link that leads back
/// up is not followed.
pub fn walk(
    files: &Recorder,
    folder: &Path,
    depth: usize,
    enters: &dyn Fn(&Path) -> bool,
    visit: &mut dyn FnMut(&Path, Entry),
) {
    let mut seen = std::collections::HashSet::new();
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
                    pending.extend((entry == Entry::Directory && depth > 1).then_some((path, depth - 1)));
                }
                Err(_) => {}
            }
        }
    }
}
