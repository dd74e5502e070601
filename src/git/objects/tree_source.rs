//! A commit's tree as a project's files. Nothing is checked out, so no path or link can reach the disk.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::format::{Entry, Mode, Tree};
use super::id::{CommitId, ObjectId};
use super::odb::Objects;
use crate::base::lock;
use crate::git::error::GitError;
use crate::source::{self, Source, TREE_ROOT};

/// The most symbolic links that are followed for one path. Linux has the same limit.
const MAX_LINKS: usize = 40;
const MAX_LINK_BYTES: u64 = 4096;

pub struct TreeSource {
    objects: Objects,
    root: Entry,
    /// The trees that have been decoded so far.
    trees: Mutex<HashMap<ObjectId, Arc<Tree>>>,
    damage: OnceLock<String>,
}

impl TreeSource {
    /// `objects` is the folder that [`crate::git::Snapshot::objects`] gives.
    pub fn open(objects: &Path, commit: CommitId) -> io::Result<Self> {
        Objects::open(objects).and_then(|objects| Self::new(objects, commit)).map_err(io::Error::other)
    }

    pub fn new(objects: Objects, commit: CommitId) -> Result<Self, GitError> {
        Ok(TreeSource { root: objects.root(commit)?, objects, trees: Mutex::default(), damage: OnceLock::new() })
    }

    /// Why an object could not be read, if that has happened. The render may have taken the error for a missing file,
    /// so its result must not be used.
    pub fn damage(&self) -> Option<String> {
        self.damage.get().cloned()
    }

    /// Follows `path`, and returns the same path without symbolic links and the entry that it leads to.
    fn resolve(&self, path: &Path) -> io::Result<(PathBuf, Entry)> {
        let relative = path.strip_prefix(TREE_ROOT).map_err(|_| outside())?;
        let mut remaining = components_last_first(relative);
        let mut real_path = PathBuf::from(TREE_ROOT);
        // The entry of each component of `real_path` below the root.
        let mut entries = Vec::new();
        let mut links_followed = 0;
        while let Some(name) = remaining.pop() {
            let tree = self.folder(entries.last().unwrap_or(&self.root))?;
            if name == ".." {
                entries.pop().ok_or_else(outside)?;
                real_path.pop();
                continue;
            }
            let entry = *tree.get(name.as_bytes()).ok_or_else(|| io::Error::from_raw_os_error(libc::ENOENT))?;
            if entry.mode == Mode::LINK {
                links_followed += 1;
                remaining.extend(self.link_target(entry, links_followed)?);
            } else {
                entries.push(entry);
                real_path.push(name);
            }
        }
        Ok((real_path, entries.pop().unwrap_or(self.root)))
    }

    /// The components of the path that `link` points to, last first.
    fn link_target(&self, link: Entry, links_followed: usize) -> io::Result<Vec<OsString>> {
        if links_followed > MAX_LINKS || self.record_damage(self.objects.size(link.id))? > MAX_LINK_BYTES {
            return Err(io::Error::from_raw_os_error(libc::ELOOP));
        }
        let target = self.record_damage(self.objects.blob(link.id))?;
        let target = Path::new(OsStr::from_bytes(&target));
        if target.is_absolute() { Err(outside()) } else { Ok(components_last_first(target)) }
    }

    fn folder(&self, entry: &Entry) -> io::Result<Arc<Tree>> {
        if entry.is_file() {
            return Err(io::Error::from_raw_os_error(libc::ENOTDIR));
        }
        if !entry.is_folder() {
            // The entry is a submodule. Treating it as an empty folder would silently leave files out of the render.
            return Err(io::Error::new(ErrorKind::Unsupported, "the path is in a git submodule, which is not fetched"));
        }
        if let Some(tree) = lock(&self.trees).get(&entry.id) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(self.record_damage(self.objects.tree(entry.id))?);
        lock(&self.trees).insert(entry.id, tree.clone());
        Ok(tree)
    }

    /// Passes on the result of reading an object, and remembers the first error for [`Self::damage`].
    fn record_damage<T>(&self, result: Result<T, GitError>) -> io::Result<T> {
        result.map_err(|error| io::Error::other(self.damage.get_or_init(|| error.to_string()).clone()))
    }
}

/// The components of a relative path in reverse, so that `pop` yields the next one to follow.
fn components_last_first(path: &Path) -> Vec<OsString> {
    path.components().rev().filter(|part| *part != Component::CurDir).map(|part| part.as_os_str().to_owned()).collect()
}

fn outside() -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, "the path leads outside the repository")
}

impl Source for TreeSource {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (_, entry) = self.resolve(path)?;
        if !entry.is_file() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        source::check_size(self.record_damage(self.objects.size(entry.id))?)?;
        self.record_damage(self.objects.blob(entry.id))
    }

    fn stat(&self, path: &Path) -> io::Result<source::Entry> {
        let (_, entry) = self.resolve(path)?;
        if !entry.is_file() {
            return Ok(source::Entry::Directory);
        }
        Ok(source::Entry::File { size: self.record_damage(self.objects.size(entry.id))? })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let (_, entry) = self.resolve(path)?;
        let tree = self.folder(&entry)?;
        Ok(tree.keys().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        let (real_path, _) = self.resolve(path)?;
        Ok(real_path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source() -> TreeSource {
        let mut objects = Objects::default();
        let mut root = None;
        for (path, mode, content) in [
            ("lib/a.ts", Mode::FILE, "a"),
            ("lib/up", Mode::LINK, ".."),
            ("env/lib", Mode::LINK, "../lib"),
            ("out", Mode::LINK, "../repo/lib"),
            ("absolute", Mode::LINK, "/repo/lib"),
            ("loop", Mode::LINK, "loop"),
            ("vendor", Mode(0o160000), ""),
        ] {
            let entry = Entry { mode, ..objects.add_file(content.as_bytes()) };
            root = objects.graft(root, &path.split('/').collect::<Vec<_>>(), entry).ok();
        }
        let root = objects.graft(root, &["lost.ts"], Entry::file(b"never stored")).unwrap();
        TreeSource { objects, root, trees: Mutex::default(), damage: OnceLock::new() }
    }

    #[test]
    fn links_inside_the_tree_are_followed() {
        let source = source();
        assert_eq!(source.read(Path::new("/repo/env/lib/up/lib/a.ts")).unwrap(), b"a");
        assert_eq!(source.real_path(Path::new("/repo/env/lib/../lib/a.ts")).unwrap(), Path::new("/repo/lib/a.ts"));
        assert_eq!(source.list(Path::new("/repo/env/lib")).unwrap(), ["a.ts", "up"]);
    }

    #[test]
    fn paths_and_links_that_leave_the_tree_are_denied() {
        for path in ["/other", "/repository", "/repo/..", "/repo/out/a.ts", "/repo/absolute/a.ts", "/repo/lib/up/.."] {
            assert_eq!(source().stat(Path::new(path)).unwrap_err().kind(), ErrorKind::PermissionDenied, "{path}");
        }
    }

    #[test]
    fn a_loop_or_a_submodule_is_an_error_but_only_a_lost_object_is_damage() {
        let source = source();
        assert_eq!(source.read(Path::new("/repo/loop")).unwrap_err().raw_os_error(), Some(libc::ELOOP));
        assert!(source.list(Path::new("/repo/vendor")).unwrap_err().to_string().contains("submodule"));
        assert_eq!(source.read(Path::new("/repo/absent")).unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(source.damage(), None);
        assert!(source.read(Path::new("/repo/lost.ts")).is_err() && source.damage().is_some());
    }
}
