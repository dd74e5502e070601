//! The worker's tasks for a remote that is a repository on this machine. libgit2's own local transport is not used,
//! because it copies all history and overwrites a ref without checking its old value.

use git2::{ErrorCode, Repository, RepositoryOpenFlags};

use super::scratch_repo::{ScratchRepo, damaged, find_commit, read_log, require_commit};
use super::transport::Transport;
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::{CommitId, ObjectId};
use crate::git::remote::listing::{Listing, Tip};
use crate::git::remote::protocol::Push;

pub struct Local<'a> {
    repository: Repository,
    scratch_repo: &'a ScratchRepo,
}

fn unavailable(error: git2::Error) -> GitError {
    GitError::unavailable(error.message())
}

impl<'a> Local<'a> {
    pub fn open(path: &str, scratch_repo: &'a ScratchRepo) -> Result<Self> {
        let repository = Repository::open_ext(path, RepositoryOpenFlags::NO_SEARCH, [""; 0]).map_err(unavailable)?;
        Ok(Local { repository, scratch_repo })
    }

    fn listing(&self) -> Result<Listing, git2::Error> {
        let head = self.repository.find_reference("HEAD")?;
        let mut listing = Listing { head: head.symbolic_target()?.map(str::to_owned), ..Listing::default() };
        for reference in self.repository.references()?.chain([Ok(head)]) {
            let reference = reference?;
            if let (Ok(name), Ok(commit)) = (reference.name(), reference.peel_to_commit()) {
                listing.refs.insert(name.to_owned(), ObjectId::from_oid(commit.id()));
            }
        }
        Ok(listing)
    }

    /// Does the server's part of a push: writes the objects, then moves the ref if it is still at `push.old`.
    fn receive(&self, push: &Push) -> Result<(), git2::Error> {
        let odb = self.repository.odb()?;
        for (kind, bytes) in &push.objects {
            odb.write(kind.to_git2(), bytes)?;
        }
        let old = push.old.map_or(git2::Oid::ZERO_SHA1, ObjectId::oid);
        self.repository.reference_matching(&push.reference, push.new.oid(), true, old, "push")?;
        Ok(())
    }
}

impl Transport for Local<'_> {
    fn list(&self, _haves: &[CommitId], choose: &dyn Fn(Listing) -> Result<Option<Tip>>) -> Result<()> {
        let listing = self.listing().map_err(unavailable)?;
        let Some(tip) = choose(listing)? else { return Ok(()) };
        require_commit(&self.repository, &tip)?;
        self.scratch_repo.pack(&self.repository, &[tip.commit])
    }

    fn search(&self, prefix: &str) -> Result<Option<CommitId>> {
        let found = find_commit(&self.repository, prefix)?;
        self.scratch_repo.pack(&self.repository, found.as_slice())?;
        Ok(found)
    }

    fn log(&self, _reference: &str, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>> {
        read_log(&self.repository, tip, depth)
    }

    fn push(&self, push: &Push, may_update: &dyn Fn() -> bool) -> Result<bool> {
        let head = self.repository.find_reference("HEAD").map_err(damaged)?;
        if !self.repository.is_bare() && head.symbolic_target_bytes() == Some(push.reference.as_bytes()) {
            let message = format!("cannot push to {}: it is checked out in that repository", push.reference);
            return Err(GitError::new(ErrorKind::Rejected, message));
        }
        // Only the pack that this leaves for the mirror is needed here.
        self.scratch_repo.repository_for_push(push)?;
        if !may_update() {
            return Ok(false);
        }
        match self.receive(push) {
            Ok(()) => Ok(true),
            Err(error) if matches!(error.code(), ErrorCode::Modified | ErrorCode::Locked) => Ok(false),
            Err(error) => Err(unavailable(error)),
        }
    }
}
