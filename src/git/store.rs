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

use super::error::{GitError, Result};
use super::id::CommitId;
use super::odb::Objects;
use super::tree_source::TreeSource;
use super::{lock, wire};

const MAX_PACKS: usize = 32;
/// A store is compacted at twice the size that it started with, plus this.
const SLACK_BYTES: u64 = 16 << 20;

pub struct Store {
    folder: TempDir,
    /// Tells other controllers that share the cache that the folder is in use.
    _claim: File,
    is_discarded: AtomicBool,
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
            Ok(Store { folder, _claim: claim, is_discarded: false.into(), contents: Mutex::default() })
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

    pub fn scratch(&self) -> Result<TempDir> {
        tempfile::Builder::new().prefix("work-").tempdir_in(self.folder()).map_err(|error| self.broken(error))
    }

    /// Moves in the packs that a worker left, which complete `commits`.
    pub fn take(&self, scratch: &Path, commits: &[CommitId]) -> Result<()> {
        let mut contents = lock(&self.contents);
        let mut take = || {
            let indexes = fs::read_dir(scratch.join(wire::PACKS))?.flatten().map(|entry| entry.path());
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

/// A commit whose files stay on disk for as long as this lives.
#[derive(Clone)]
pub struct Snapshot {
    pub commit: CommitId,
    /// The full name of the ref that it was asked for by.
    pub reference: Option<String>,
    /// The repository's URL, without credentials.
    pub url: Arc<str>,
    pub(super) store: Arc<Store>,
}

impl Snapshot {
    /// What [`TreeSource::open`] needs in another process.
    pub fn objects(&self) -> &Path {
        self.store.folder()
    }

    pub fn open(&self) -> Result<Objects> {
        Objects::of_store(&self.store)
    }

    pub fn source(&self) -> Result<TreeSource> {
        TreeSource::new(self.open()?, self.commit)
    }

    /// Fails if the files were changed or removed since they were fetched.
    pub fn check(&self) -> Result<()> {
        if self.store.is_intact() {
            return Ok(());
        }
        self.discard();
        Err(GitError::damaged("its files changed while they were read"))
    }

    /// Has the mirror fetched anew.
    pub fn discard(&self) {
        self.store.discard();
    }
}
