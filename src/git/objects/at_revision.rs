//! The user's own disk as it would be with another commit checked out, without touching the working tree.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::id::ObjectId;
use super::tree_source::TreeSource;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::lock;
use crate::source::{Disk, Entry, Source, TREE_ROOT, normalize};

/// Reads paths inside the working tree from a commit. Paths outside it are read from the disk, and so are files that
/// git ignores and the commit lacks.
pub struct AtRevision {
    repository: Mutex<git2::Repository>,
    work_tree: PathBuf,
    tree: TreeSource,
}

impl AtRevision {
    /// Opens `revision` in the repository that contains `folder`.
    pub fn open(folder: &Path, revision: &str) -> Result<Self> {
        let repository = git2::Repository::discover(folder).map_err(|error| {
            Failure::of(Kind::GitUnavailable, format!("no git repository at {}: {}", folder.display(), error.message()))
        })?;
        let commit = repository.revparse_single(revision).and_then(|object| object.peel_to_commit());
        let commit = commit.map(|commit| ObjectId::from_oid(commit.id())).map_err(|_| {
            Failure::of(Kind::RefNotFound, format!("`{revision}` names no commit in this repository"))
                .with_hint("fetch it first".to_owned())
        })?;
        let unavailable = |error: io::Error| Failure::of(Kind::GitUnavailable, error.to_string());
        let tree = TreeSource::open(&repository.commondir().join("objects"), commit).map_err(unavailable)?;
        let work_tree = repository.workdir().unwrap_or(folder).canonicalize().map_err(unavailable)?;
        Ok(AtRevision { repository: Mutex::new(repository), work_tree, tree })
    }

    /// See [`TreeSource::damage`].
    pub fn damage(&self) -> Option<String> {
        self.tree.damage()
    }

    /// Runs `operation` on the commit or on the disk, whichever `path` belongs to.
    fn dispatch<T>(&self, path: &Path, operation: impl Fn(&dyn Source, &Path) -> io::Result<T>) -> io::Result<T> {
        let normal = normalize(path);
        let Ok(inside) = normal.strip_prefix(&self.work_tree) else { return operation(&Disk, path) };
        let is_ignored = || lock(&self.repository).is_path_ignored(inside).unwrap_or(false);
        match operation(&self.tree, &Path::new(TREE_ROOT).join(inside)) {
            Err(error) if error.kind() == ErrorKind::NotFound && is_ignored() => operation(&Disk, path),
            result => result,
        }
    }
}

impl Source for AtRevision {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.dispatch(path, |source, path| source.read(path))
    }

    fn stat(&self, path: &Path) -> io::Result<Entry> {
        self.dispatch(path, |source, path| source.stat(path))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.dispatch(path, |source, path| source.list(path))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.dispatch(path, |source, path| {
            let real = source.real_path(path)?;
            Ok(match real.strip_prefix(TREE_ROOT) {
                Ok(inside) if !source.is_disk() => normalize(&self.work_tree.join(inside)),
                _ => real,
            })
        })
    }
}
