//! A mirror's packs on disk. There are no refs, no configuration and no lock files, so nothing can be left half done:
//! a worker makes a pack elsewhere, and it is moved in whole. The folder goes when its last reader lets go.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt as _;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use tempfile::TempDir;

use crate::base::lock;
use crate::git::error::{GitError, Result};
use crate::git::objects::id::CommitId;
use crate::git::objects::odb::Objects;
use crate::git::remote::protocol;

const MAX_PACKS: usize = 32;
/// A store is compacted at twice the size that it started with, plus this.
const SLACK_BYTES: u64 = 16 << 20;

pub struct Store {
    folder: TempDir,
    /// Tells other controllers that share the cache that the folder is in use.
    _claim: File,
    /// Shared with the readers of its objects, which set it when they meet damage.
    is_discarded: Arc<AtomicBool>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// Size and time of each file, as it was moved in.
    files: HashMap<PathBuf, Stamp>,
    /// Each is held with its whole tree.
    commits: HashSet<CommitId>,
    first_size: Option<u64>,
}

type Stamp = (u64, SystemTime);

fn stamp(file: &Path) -> io::Result<Stamp> {
    let metadata = fs::metadata(file)?;
    Ok((metadata.len(), metadata.modified()?))
}

impl Contents {
    fn size(&self) -> u64 {
        self.files.values().map(|(size, _)| size).sum()
    }
}

impl Store {
    pub fn create(cache: &Path) -> Result<Arc<Self>> {
        let create = || {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
            let folder = tempfile::Builder::new().prefix("mirror-").tempdir_in(cache)?;
            let claim = File::open(folder.path())?;
            // A file system without locks only loses the protection from another controller's sweep.
            _ = claim.try_lock();
            fs::create_dir(folder.path().join("pack"))?;
            Ok(Store { folder, _claim: claim, is_discarded: Arc::default(), contents: Mutex::default() })
        };
        create().map(Arc::new).map_err(|error: io::Error| {
            GitError::unavailable(format!("cannot create a mirror in {}: {error}", cache.display()))
        })
    }

    /// Removes the stores of controllers that are gone.
    pub fn sweep(cache: &Path) {
        for entry in fs::read_dir(cache).into_iter().flatten().flatten() {
            let is_store = entry.file_name().as_encoded_bytes().starts_with(b"mirror-");
            if is_store && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A reader of the store's objects. If one turns out to be unreadable, the store is discarded.
    pub fn objects(&self) -> Result<Objects> {
        let objects = Objects::open(self.folder()).inspect_err(|_| self.discard())?;
        Ok(objects.reporting_damage_to(self.is_discarded.clone()))
    }

    pub fn scratch(&self) -> Result<TempDir> {
        tempfile::Builder::new().prefix("work-").tempdir_in(self.folder()).map_err(|error| self.broken(error))
    }

    /// Moves in the packs that a worker left, which complete `commits`.
    pub fn take(&self, scratch: &Path, commits: &[CommitId]) -> Result<()> {
        let mut contents = lock(&self.contents);
        let mut take = || {
            let indexes = fs::read_dir(scratch.join(protocol::PACKS))?.flatten().map(|entry| entry.path());
            let indexes: Vec<_> = indexes.filter(|file| file.extension().is_some_and(|end| end == "idx")).collect();
            // Readers look for the index, so it goes last.
            for from in indexes.into_iter().flat_map(|index| [index.with_extension("pack"), index]) {
                let to = self.folder().join("pack").join(from.file_name().unwrap_or_default());
                if !contents.files.contains_key(&to) {
                    fs::rename(from, &to)?;
                    contents.files.insert(to.clone(), stamp(&to)?);
                }
            }
            Ok(())
        };
        take().map_err(|error| self.broken(error))?;
        contents.commits.extend(commits);
        contents.first_size = contents.first_size.or(Some(contents.size()));
        Ok(())
    }

    pub fn holds(&self, commit: CommitId) -> bool {
        lock(&self.contents).commits.contains(&commit)
    }

    pub fn commits(&self) -> Vec<CommitId> {
        lock(&self.contents).commits.iter().copied().collect()
    }

    /// Whether every file is still as it was moved in.
    pub fn is_intact(&self) -> bool {
        !self.is_discarded()
            && self.folder().join("pack").is_dir()
            && lock(&self.contents).files.iter().all(|(file, known)| stamp(file).is_ok_and(|now| now == *known))
    }

    pub fn is_overgrown(&self) -> bool {
        let contents = lock(&self.contents);
        contents.files.len() / 2 > MAX_PACKS || contents.size() > 2 * contents.first_size.unwrap_or(0) + SLACK_BYTES
    }

    pub fn is_discarded(&self) -> bool {
        self.is_discarded.load(Ordering::Relaxed)
    }

    pub fn discard(&self) {
        self.is_discarded.store(true, Ordering::Relaxed);
    }

    fn broken(&self, error: io::Error) -> GitError {
        self.discard();
        GitError::damaged(error)
    }
}
