//! A worker's scratch folder, and the throwaway repositories in it.

use std::fs;
use std::path::{Path, PathBuf};

use git2::{ConfigLevel, ObjectType, Repository, RepositoryOpenFlags};

use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::{CommitId, ObjectId};
use crate::git::objects::log::walk;
use crate::git::objects::odb;
use crate::git::remote::listing::Tip;
use crate::git::remote::protocol::{PACKS, Push};

pub struct ScratchRepo {
    folder: PathBuf,
    store: PathBuf,
}

/// For failures of the local disk.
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
        fs::create_dir_all(folder.join(PACKS)).map_err(GitError::damaged)?;
        Ok(ScratchRepo { folder, store })
    }

    pub fn write(&self, path: &str, content: &str) -> Result<PathBuf> {
        let file = self.folder.join(path);
        let folder = file.parent().unwrap_or(&self.folder);
        fs::create_dir_all(folder).and_then(|()| fs::write(&file, content)).map_err(GitError::damaged)?;
        Ok(file)
    }

    /// A repository that sees the mirror's objects, and whose new packs go to the mirror. The server is told of
    /// `haves`; history is cut at `roots`.
    pub fn repository(&self, haves: &[CommitId], roots: &[CommitId]) -> Result<Repository> {
        self.write("objects/info/alternates", &format!("{}\n", self.store.display()))?;
        self.write("packed-refs", &haves.iter().map(|id| format!("{id} refs/have/{id}\n")).collect::<String>())?;
        let mut roots: Vec<_> = roots.iter().map(|id| format!("{id}\n")).collect();
        roots.sort_unstable();
        roots.dedup();
        self.write("shallow", &roots.concat())?;
        Self::open(&self.folder)
    }

    /// An empty repository, for downloads that the mirror does not keep.
    pub fn empty_repository(&self) -> Result<Repository> {
        Self::open(&tempfile::tempdir_in(&self.folder).map_err(GitError::damaged)?.keep())
    }

    fn open(folder: &Path) -> Result<Repository> {
        let lay_out = || {
            fs::create_dir_all(folder.join(PACKS))?;
            fs::create_dir_all(folder.join("refs"))?;
            fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")
        };
        lay_out().map_err(GitError::damaged)?;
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
        if commits.is_empty() { Ok(()) } else { builder.write(&self.folder.join(PACKS), 0).map_err(damaged) }
    }

    /// A repository that also has the objects of a push: in memory, and in one pack for the mirror.
    pub fn stage(&self, push: &Push) -> Result<Repository> {
        let repository = self.repository(&[], &push.held)?;
        let stage = || {
            let odb = repository.odb()?;
            odb.add_new_mempack_backend(1000)?;
            let mut builder = repository.packbuilder()?;
            for (kind, bytes) in &push.objects {
                let id = kind.hash(bytes).oid();
                // Writing an object that a pack has would touch that pack, which the mirror takes for damage.
                if !odb.exists_ext(id, git2::OdbLookupFlags::NO_REFRESH) {
                    builder.insert_object(odb.write(kind.git2(), bytes)?, None)?;
                }
            }
            if builder.object_count() == 0 { Ok(()) } else { builder.write(&self.folder.join(PACKS), 0) }
        };
        stage().map_err(damaged)?;
        Ok(repository)
    }
}

pub fn require_commit(repository: &Repository, tip: &Tip) -> Result<()> {
    match repository.odb().and_then(|odb| odb.read_header(tip.commit.oid())) {
        Ok((_, ObjectType::Commit)) => Ok(()),
        Ok(_) => Err(GitError::new(ErrorKind::RefNotFound, format!("`{}` does not name a commit", tip.name))),
        Err(_) => Err(GitError::unavailable(format!("the server did not send `{}`", tip.name))),
    }
}

pub fn find_commit(repository: &Repository, prefix: &str) -> Result<Option<CommitId>> {
    match repository.find_commit_by_prefix(prefix) {
        Ok(commit) => Ok(Some(ObjectId::of(commit.id()))),
        Err(error) if error.code() == git2::ErrorCode::Ambiguous => {
            Err(GitError::new(ErrorKind::RefNotFound, format!("`{prefix}` is ambiguous: give more of the commit id")))
        }
        Err(_) => Ok(None),
    }
}

pub fn read_log(repository: &Repository, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>> {
    let odb = repository.odb().map_err(damaged)?;
    Ok(walk(tip, depth, |id| CommitInfo::decode(id, odb.read(id.oid()).ok()?.data())).0)
}
