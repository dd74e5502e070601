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

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const MAX_LINK_BYTES: u64 = 4096;

pub struct TreeSource {
    objects: Objects,
    root: Entry,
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

    /// Set once an object could not be read. The render may have taken that for an absent file, so its result is void.
    pub fn damage(&self) -> Option<String> {
        self.damage.get().cloned()
    }

    /// The entry that `path` leads to, and its path without links.
    fn resolve(&self, path: &Path) -> io::Result<(PathBuf, Entry)> {
        let mut ahead = steps(path.strip_prefix(TREE_ROOT).map_err(|_| outside())?);
        let (mut real, mut trail, mut links) = (PathBuf::from(TREE_ROOT), Vec::new(), 0);
        while let Some(name) = ahead.pop() {
            let tree = self.folder(trail.last().unwrap_or(&self.root))?;
            if name == ".." {
                trail.pop().ok_or_else(outside)?;
                real.pop();
                continue;
            }
            let entry = *tree.get(name.as_bytes()).ok_or_else(|| io::Error::from_raw_os_error(libc::ENOENT))?;
            if entry.mode == Mode::LINK {
                links += 1;
                ahead.extend(self.follow(entry, links)?);
            } else {
                trail.push(entry);
                real.push(name);
            }
        }
        Ok((real, trail.pop().unwrap_or(self.root)))
    }

    fn follow(&self, link: Entry, count: usize) -> io::Result<Vec<OsString>> {
        if count > MAX_LINKS || self.intact(self.objects.size(link.id))? > MAX_LINK_BYTES {
            return Err(io::Error::from_raw_os_error(libc::ELOOP));
        }
        let target = self.intact(self.objects.blob(link.id))?;
        let target = Path::new(OsStr::from_bytes(&target));
        if target.is_absolute() { Err(outside()) } else { Ok(steps(target)) }
    }

    fn folder(&self, entry: &Entry) -> io::Result<Arc<Tree>> {
        if entry.is_file() {
            return Err(io::Error::from_raw_os_error(libc::ENOTDIR));
        }
        if !entry.is_folder() {
            // Reading it as an empty folder would render less than the project holds.
            return Err(io::Error::new(ErrorKind::Unsupported, "the path is in a git submodule, which is not fetched"));
        }
        if let Some(tree) = lock(&self.trees).get(&entry.id) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(self.intact(self.objects.tree(entry.id))?);
        lock(&self.trees).insert(entry.id, tree.clone());
        Ok(tree)
    }

    fn intact<T>(&self, result: Result<T, GitError>) -> io::Result<T> {
        result.map_err(|error| io::Error::other(self.damage.get_or_init(|| error.to_string()).clone()))
    }
}

/// The parts of a relative path, last first.
fn steps(path: &Path) -> Vec<OsString> {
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
        source::check_size(self.intact(self.objects.size(entry.id))?)?;
        self.intact(self.objects.blob(entry.id))
    }

    fn stat(&self, path: &Path) -> io::Result<source::Entry> {
        let (_, entry) = self.resolve(path)?;
        if !entry.is_file() {
            return Ok(source::Entry::Directory);
        }
        Ok(source::Entry::File { size: self.intact(self.objects.size(entry.id))? })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let tree = self.folder(&self.resolve(path)?.1)?;
        Ok(tree.keys().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.resolve(path)?.0)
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
