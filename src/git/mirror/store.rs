//! A mirror's packs on disk. A store has no refs, no configuration and no lock files, so nothing in it can be left half
//! done: a worker makes a pack elsewhere, and the pack is moved in whole. The folder is removed when the last reference
//! to the [`Store`] is dropped.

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

/// A store with more packs than this is compacted.
const MAX_PACKS: usize = 32;
/// A store is also compacted when it exceeds twice its initial size plus this many bytes.
const SLACK_BYTES: u64 = 16 << 20;

pub struct Store {
    folder: TempDir,
    /// A file lock on the folder. It tells other controllers that share the cache that the store is in use.
    _folder_lock: File,
    /// Once this is set, the mirror replaces the store. Readers of the store's objects set it when they meet damage.
    is_discarded: Arc<AtomicBool>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// The stamp of each pack and index file when it was moved in.
    files: HashMap<PathBuf, FileStamp>,
    /// The commits that the store has, each with its whole tree.
    commits: HashSet<CommitId>,
    /// The size of the store after packs were first moved in.
    initial_size: Option<u64>,
}

/// Enough of a file's metadata to notice that the file has changed.
#[derive(PartialEq)]
struct FileStamp {
    size: u64,
    modified: SystemTime,
}

impl FileStamp {
    fn of(file: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(file)?;
        Ok(FileStamp { size: metadata.len(), modified: metadata.modified()? })
    }
}

impl Contents {
    fn size(&self) -> u64 {
        self.files.values().map(|stamp| stamp.size).sum()
    }
}

impl Store {
    pub fn create(cache: &Path) -> Result<Arc<Self>> {
        let store = Self::create_folder(cache).map_err(|error| {
            GitError::unavailable(format!("cannot create a mirror in {}: {error}", cache.display()))
        })?;
        Ok(Arc::new(store))
    }

    fn create_folder(cache: &Path) -> io::Result<Self> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
        let folder = tempfile::Builder::new().prefix("mirror-").tempdir_in(cache)?;
        let folder_lock = File::open(folder.path())?;
        // The store works on a file system without locks too. It only loses its protection from another controller's
        // `remove_abandoned`.
        _ = folder_lock.try_lock();
        fs::create_dir(folder.path().join("pack"))?;
        Ok(Store { folder, _folder_lock: folder_lock, is_discarded: Arc::default(), contents: Mutex::default() })
    }

    /// Removes the stores in `cache` that nobody has locked. They were left by controllers that are gone.
    pub fn remove_abandoned(cache: &Path) {
        let Ok(entries) = fs::read_dir(cache) else { return };
        for entry in entries.flatten() {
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

    /// Creates a folder for one worker. It lies inside the store, so that packs can be moved in by renaming them.
    pub fn create_scratch_folder(&self) -> Result<TempDir> {
        let folder = tempfile::Builder::new().prefix("work-").tempdir_in(self.folder());
        folder.map_err(|error| self.discard_as_damaged(error))
    }

    /// Moves in the packs that a worker left in `scratch`. With them, the store has all the objects of `commits`.
    pub fn move_packs_in(&self, scratch: &Path, commits: &[CommitId]) -> Result<()> {
        let mut contents = lock(&self.contents);
        self.move_pack_files(scratch, &mut contents).map_err(|error| self.discard_as_damaged(error))?;
        contents.commits.extend(commits);
        if contents.initial_size.is_none() {
            contents.initial_size = Some(contents.size());
        }
        Ok(())
    }

    fn move_pack_files(&self, scratch: &Path, contents: &mut Contents) -> io::Result<()> {
        let files = fs::read_dir(scratch.join(protocol::PACK_FOLDER))?.flatten().map(|entry| entry.path());
        let indexes: Vec<_> = files.filter(|file| file.extension().is_some_and(|end| end == "idx")).collect();
        for index in indexes {
            // Readers find a pack by its index, so the index is moved after the pack.
            for from in [index.with_extension("pack"), index] {
                let to = self.folder().join("pack").join(from.file_name().unwrap_or_default());
                if !contents.files.contains_key(&to) {
                    fs::rename(from, &to)?;
                    contents.files.insert(to.clone(), FileStamp::of(&to)?);
                }
            }
        }
        Ok(())
    }

    pub fn has_commit(&self, commit: CommitId) -> bool {
        lock(&self.contents).commits.contains(&commit)
    }

    pub fn commits(&self) -> Vec<CommitId> {
        lock(&self.contents).commits.iter().copied().collect()
    }

    /// Whether the store has not been discarded, and every file is still as it was when it was moved in.
    pub fn is_intact(&self) -> bool {
        let is_unchanged = |(file, stamp): (&PathBuf, &FileStamp)| FileStamp::of(file).is_ok_and(|now| now == *stamp);
        !self.is_discarded()
            && self.folder().join("pack").is_dir()
            && lock(&self.contents).files.iter().all(is_unchanged)
    }

    /// Whether it is time to compact the store.
    pub fn is_overgrown(&self) -> bool {
        let contents = lock(&self.contents);
        // Each pack comes with an index file.
        let packs = contents.files.len() / 2;
        packs > MAX_PACKS || contents.size() > 2 * contents.initial_size.unwrap_or(0) + SLACK_BYTES
    }

    pub fn is_discarded(&self) -> bool {
        self.is_discarded.load(Ordering::Relaxed)
    }

    /// Marks the store as unusable, so that the mirror replaces it with an empty one.
    pub fn discard(&self) {
        self.is_discarded.store(true, Ordering::Relaxed);
    }

    fn discard_as_damaged(&self, error: io::Error) -> GitError {
        self.discard();
        GitError::damaged(error)
    }
}
