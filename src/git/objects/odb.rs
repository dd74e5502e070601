//! Reads a folder of git objects, and keeps new objects in memory on top of it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};

use git2::Odb;
use serde_bytes::ByteBuf;

use super::format::{CommitInfo, Entry, Mode, NewCommit, ObjectKind, Tree, decode_tree, encode_tree};
use super::id::{CommitId, ObjectId};
use crate::git::error::{GitError, Result};

/// An object database. Objects that are added stay in memory, and the folder on disk is never written to.
#[derive(Default)]
pub struct Objects {
    disk: Option<Odb<'static>>,
    /// Set when an object on disk turns out to be missing or unreadable.
    is_damaged: Arc<AtomicBool>,
    added: HashMap<ObjectId, (ObjectKind, Vec<u8>)>,
}

/// Initialises libgit2. That also sets environment variables, so it is best called before any thread is started.
pub fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // Objects need not be hashed again on each read: we computed their ids when we indexed their pack, and zlib's
        // checksum detects later damage.
        git2::opts::strict_hash_verification(false);
    });
}

fn open_odb(folder: &Path) -> Result<Odb<'static>> {
    init();
    let path = match folder.to_str() {
        Some(path) if folder.is_dir() => path,
        _ => return Err(GitError::damaged("its folder is missing, or not named in UTF-8")),
    };
    let damaged = |error: git2::Error| GitError::damaged(error.message());
    let odb = Odb::new().map_err(damaged)?;
    odb.add_disk_alternate(path).map_err(damaged)?;
    Ok(odb)
}

impl Objects {
    pub(in crate::git) fn open(folder: &Path) -> Result<Self> {
        Ok(Objects { disk: Some(open_odb(folder)?), ..Self::default() })
    }

    pub(in crate::git) fn reporting_damage_to(self, is_damaged: Arc<AtomicBool>) -> Self {
        Objects { is_damaged, ..self }
    }

    pub fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.read(id, |bytes| Some(bytes.to_vec()))
    }

    pub fn size(&self, id: ObjectId) -> Result<u64> {
        if let Some((_, bytes)) = self.added.get(&id) {
            return Ok(bytes.len() as u64);
        }
        let header = self.disk.as_ref().and_then(|disk| disk.read_header(id.oid()).ok());
        header.map(|(size, _)| size as u64).ok_or_else(|| self.damaged(id))
    }

    pub fn tree(&self, id: ObjectId) -> Result<Tree> {
        self.read(id, decode_tree)
    }

    pub fn commit(&self, id: CommitId) -> Result<CommitInfo> {
        self.read(id, |bytes| CommitInfo::decode(id, bytes))
    }

    /// The root folder of a commit.
    pub fn root(&self, commit: CommitId) -> Result<Entry> {
        Ok(Entry { mode: Mode::FOLDER, id: self.commit(commit)?.tree })
    }

    /// The entries of a folder. The tree is empty if `entry` is `None` or is not a folder.
    pub fn children(&self, entry: Option<Entry>) -> Result<Tree> {
        match entry {
            Some(entry) if entry.is_folder() => self.tree(entry.id),
            _ => Ok(Tree::new()),
        }
    }

    /// The entry at `path` below `root`. Links are not followed.
    pub fn find(&self, root: Option<Entry>, path: &[impl AsRef<str>]) -> Result<Option<Entry>> {
        let mut entry = root;
        for name in path {
            entry = self.children(entry)?.get(name.as_ref().as_bytes()).copied();
        }
        Ok(entry)
    }

    pub fn add_file(&mut self, content: &[u8]) -> Entry {
        Entry { mode: Mode::FILE, id: self.add(ObjectKind::Blob, content.to_vec()) }
    }

    pub fn add_folder(&mut self, tree: &Tree) -> Entry {
        Entry { mode: Mode::FOLDER, id: self.add(ObjectKind::Tree, encode_tree(tree)) }
    }

    pub fn add_commit(&mut self, commit: &NewCommit) -> Result<CommitId> {
        Ok(self.add(ObjectKind::Commit, commit.encode()?))
    }

    /// Returns a new root folder that is like `root`, but has `entry` at `path`. Missing folders on the way are
    /// created.
    pub fn graft(&mut self, root: Option<Entry>, path: &[impl AsRef<str>], entry: Entry) -> Result<Entry> {
        let Some((name, rest)) = path.split_first() else { return Ok(entry) };
        let name = name.as_ref().as_bytes();
        let mut tree = self.children(root)?;
        let child = self.graft(tree.get(name).copied(), rest, entry)?;
        tree.insert(name.to_vec(), child);
        Ok(self.add_folder(&tree))
    }

    pub(in crate::git) fn into_added(self) -> Vec<(ObjectKind, ByteBuf)> {
        self.added.into_values().map(|(kind, bytes)| (kind, ByteBuf::from(bytes))).collect()
    }

    fn add(&mut self, kind: ObjectKind, bytes: Vec<u8>) -> ObjectId {
        let id = kind.hash(&bytes);
        self.added.insert(id, (kind, bytes));
        id
    }

    fn read<T>(&self, id: ObjectId, decode: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        let value = match self.added.get(&id) {
            Some((_, bytes)) => decode(bytes),
            None => self.disk.as_ref().and_then(|disk| decode(disk.read(id.oid()).ok()?.data())),
        };
        value.ok_or_else(|| self.damaged(id))
    }

    fn damaged(&self, id: ObjectId) -> GitError {
        self.is_damaged.store(true, Ordering::Relaxed);
        GitError::damaged(format!("object {id} is missing or unreadable"))
    }
}
