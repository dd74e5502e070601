//! Reads a folder of git objects, and keeps new objects in memory on top of it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};

use git2::Odb;
use serde_bytes::ByteBuf;

use super::format::{CommitInfo, Entry, Kind, Mode, NewCommit, Tree, decode_tree, encode_tree};
use super::id::{CommitId, ObjectId};
use crate::git::error::{GitError, Result};

#[derive(Default)]
pub struct Objects {
    disk: Option<Odb<'static>>,
    /// Set when an object on disk turns out to be missing or unreadable.
    is_damaged: Arc<AtomicBool>,
    new: HashMap<ObjectId, (Kind, Vec<u8>)>,
}

/// Starts libgit2, which also sets variables in the environment: best done before there are threads.
pub fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // Packs are indexed by us, and zlib's checksum finds later damage.
        git2::opts::strict_hash_verification(false);
    });
}

fn open_odb(folder: &Path) -> Result<Odb<'static>> {
    init();
    let path = folder.to_str().filter(|_| folder.is_dir());
    let path = path.ok_or_else(|| GitError::damaged("its folder is missing, or not named in UTF-8"))?;
    let odb = Odb::new().and_then(|odb| odb.add_disk_alternate(path).map(|()| odb));
    odb.map_err(|error| GitError::damaged(error.message()))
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
        if let Some((_, bytes)) = self.new.get(&id) {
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

    /// What a folder holds; nothing for anything else.
    pub fn children(&self, entry: Option<Entry>) -> Result<Tree> {
        entry.filter(Entry::is_folder).map_or_else(|| Ok(Tree::new()), |folder| self.tree(folder.id))
    }

    /// The entry at `path` below `root`. Links are not followed.
    pub fn find(&self, root: Option<Entry>, path: &[impl AsRef<str>]) -> Result<Option<Entry>> {
        path.iter().try_fold(root, |entry, name| Ok(self.children(entry)?.get(name.as_ref().as_bytes()).copied()))
    }

    pub fn add_file(&mut self, content: &[u8]) -> Entry {
        Entry { mode: Mode::FILE, id: self.add(Kind::Blob, content.to_vec()) }
    }

    pub fn add_folder(&mut self, tree: &Tree) -> Entry {
        Entry { mode: Mode::FOLDER, id: self.add(Kind::Tree, encode_tree(tree)) }
    }

    pub fn add_commit(&mut self, commit: &NewCommit) -> Result<CommitId> {
        Ok(self.add(Kind::Commit, commit.encode()?))
    }

    /// A root like `root`, but with `entry` at `path`.
    pub fn graft(&mut self, root: Option<Entry>, path: &[impl AsRef<str>], entry: Entry) -> Result<Entry> {
        let Some((name, rest)) = path.split_first() else { return Ok(entry) };
        let name = name.as_ref().as_bytes();
        let mut tree = self.children(root)?;
        let child = self.graft(tree.get(name).copied(), rest, entry)?;
        tree.insert(name.to_vec(), child);
        Ok(self.add_folder(&tree))
    }

    pub(in crate::git) fn into_new(self) -> Vec<(Kind, ByteBuf)> {
        self.new.into_values().map(|(kind, bytes)| (kind, ByteBuf::from(bytes))).collect()
    }

    fn add(&mut self, kind: Kind, bytes: Vec<u8>) -> ObjectId {
        let id = kind.hash(&bytes);
        self.new.insert(id, (kind, bytes));
        id
    }

    fn read<T>(&self, id: ObjectId, decode: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        let value = match self.new.get(&id) {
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
