//! A worker's scratch folder, and the throwaway repositories in it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{ConfigLevel, ObjectType, Repository, RepositoryOpenFlags};

use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::{CommitId, ObjectId};
use crate::git::objects::log::walk;
use crate::git::objects::odb;
use crate::git::remote::listing::Tip;
use crate::git::remote::protocol::{PACK_FOLDER, Push};

/// A worker's scratch folder. It serves as a bare repository that borrows the mirror's objects, and as the worker's
/// home directory.
pub struct ScratchRepo {
    folder: PathBuf,
    /// The folder of the mirror's objects.
    store: PathBuf,
}

/// Reports an error of libgit2 as damage to the mirror. Use it for operations that touch only the local disk.
pub fn damaged(error: git2::Error) -> GitError {
    GitError::damaged(error.message())
}

impl ScratchRepo {
    pub fn new(folder: PathBuf, store: PathBuf) -> Result<Self> {
        odb::init();
        // SAFETY: these set libgit2's globals, and no other thread of a worker calls libgit2.
        unsafe {
            // The machine's own configuration could rewrite URLs past `--allowed-hosts`.
            git2::opts::set_search_path(ConfigLevel::System, "").map_err(damaged)?;
            git2::opts::set_verify_owner_validation(false).map_err(damaged)?;
        }
        fs::create_dir_all(folder.join(PACK_FOLDER)).map_err(GitError::damaged)?;
        Ok(ScratchRepo { folder, store })
    }

    /// Writes a file at `path` in the scratch folder, and returns its full path.
    pub fn write(&self, path: &str, content: &str) -> Result<PathBuf> {
        let file = self.folder.join(path);
        let folder = file.parent().unwrap_or(&self.folder);
        fs::create_dir_all(folder).and_then(|()| fs::write(&file, content)).map_err(GitError::damaged)?;
        Ok(file)
    }

    /// Opens the scratch folder as a repository that can read the mirror's objects, and whose new packs are later moved
    /// into the mirror.
    ///
    /// Each commit in `haves` gets a ref, so that a fetch tells the server that we have it. The commits in `shallow`
    /// are marked as shallow, so that libgit2 does not look for their parents.
    pub fn repository_with_mirror(&self, haves: &[CommitId], shallow: &[CommitId]) -> Result<Repository> {
        self.write("objects/info/alternates", &format!("{}\n", self.store.display()))?;
        let refs: String = haves.iter().map(|id| format!("{id} refs/have/{id}\n")).collect();
        self.write("packed-refs", &refs)?;
        let mut shallow: Vec<_> = shallow.iter().map(|id| format!("{id}\n")).collect();
        shallow.sort_unstable();
        shallow.dedup();
        self.write("shallow", &shallow.concat())?;
        Self::open(&self.folder)
    }

    /// An empty repository, for downloads that the mirror does not keep.
    pub fn empty_repository(&self) -> Result<Repository> {
        // The controller removes this folder together with the scratch folder.
        let folder = tempfile::tempdir_in(&self.folder).map_err(GitError::damaged)?.keep();
        Self::open(&folder)
    }

    fn open(folder: &Path) -> Result<Repository> {
        create_bare_layout(folder).map_err(GitError::damaged)?;
        // `open_bare` would not read the `shallow` file.
        let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE | RepositoryOpenFlags::NO_DOTGIT;
        Repository::open_ext(folder, flags, [""; 0]).map_err(damaged)
    }

    /// Packs commits and their trees, but not their history, for the mirror.
    pub fn pack(&self, from: &Repository, commits: &[CommitId]) -> Result<()> {
        let mut builder = from.packbuilder().map_err(damaged)?;
        for commit in commits {
            builder.insert_commit(commit.oid()).map_err(damaged)?;
        }
        if !commits.is_empty() {
            builder.write(&self.folder.join(PACK_FOLDER), 0).map_err(damaged)?;
        }
        Ok(())
    }

    /// Opens a repository that has the mirror's objects and, in memory, the new objects of `push`. The new objects are
    /// also written to one pack for the mirror.
    pub fn repository_for_push(&self, push: &Push) -> Result<Repository> {
        let repository = self.repository_with_mirror(&[], &push.mirror_commits)?;
        self.add_new_objects(&repository, push).map_err(damaged)?;
        Ok(repository)
    }

    fn add_new_objects(&self, repository: &Repository, push: &Push) -> Result<(), git2::Error> {
        let odb = repository.odb()?;
        // The high priority makes writes go to memory, not to loose files.
        odb.add_new_mempack_backend(1000)?;
        let mut builder = repository.packbuilder()?;
        for (kind, bytes) in &push.objects {
            let id = kind.hash(bytes).oid();
            // If one of the mirror's packs has the object already, writing it would update that pack's modification
            // time, which the mirror takes for damage.
            if !odb.exists_ext(id, git2::OdbLookupFlags::NO_REFRESH) {
                builder.insert_object(odb.write(kind.to_git2(), bytes)?, None)?;
            }
        }
        if builder.object_count() > 0 {
            builder.write(&self.folder.join(PACK_FOLDER), 0)?;
        }
        Ok(())
    }
}

/// Creates the least that libgit2 accepts as a bare repository.
fn create_bare_layout(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join(PACK_FOLDER))?;
    fs::create_dir_all(folder.join("refs"))?;
    fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")
}

/// Fails unless `repository` has the object that `tip` points at, and that object is a commit.
pub fn require_commit(repository: &Repository, tip: &Tip) -> Result<()> {
    match repository.odb().and_then(|odb| odb.read_header(tip.commit.oid())) {
        Ok((_, ObjectType::Commit)) => Ok(()),
        Ok(_) => Err(GitError::new(ErrorKind::RefNotFound, format!("`{}` does not name a commit", tip.name))),
        Err(_) => Err(GitError::unavailable(format!("the server did not send `{}`", tip.name))),
    }
}

pub fn find_commit(repository: &Repository, prefix: &str) -> Result<Option<CommitId>> {
    match repository.find_commit_by_prefix(prefix) {
        Ok(commit) => Ok(Some(ObjectId::from_oid(commit.id()))),
        Err(error) if error.code() == git2::ErrorCode::Ambiguous => {
            Err(GitError::new(ErrorKind::RefNotFound, format!("`{prefix}` is ambiguous: give more of the commit id")))
        }
        Err(_) => Ok(None),
    }
}

pub fn read_log(repository: &Repository, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>> {
    let odb = repository.odb().map_err(damaged)?;
    let read_commit = |id: CommitId| CommitInfo::decode(id, odb.read(id.oid()).ok()?.data());
    Ok(walk(tip, depth, read_commit).commits)
}
