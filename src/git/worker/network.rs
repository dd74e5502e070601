//! The worker's tasks over HTTP and SSH.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use git2::Repository;

use super::connection::{self, Connection};
use super::scratch_repo::{ScratchRepo, damaged, find_commit, read_log, require_commit};
use super::transport::Transport;
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::{CommitId, ObjectId};
use crate::git::remote::listing::{Listing, Tip};
use crate::git::remote::protocol::{Push, Remote};

/// The depth that asks libgit2 for a fetch that is not shallow.
const WHOLE_HISTORY: u32 = 0;
/// The refs and depths to download, cheapest first, in search of a commit that the server does not hand out by id.
const SEARCHES: [(&str, u32); 3] = [("refs/heads/*", 16), ("refs/*", 512), ("refs/*", WHOLE_HISTORY)];
/// A ref that does not exist. Asked to download it, libgit2 connects and lists the refs, but downloads nothing.
const ABSENT_REF: &str = "refs/konfig/nothing";

pub struct Network<'a> {
    remote: &'a Remote,
    scratch_repo: &'a ScratchRepo,
}

impl<'a> Network<'a> {
    pub fn new(remote: &'a Remote, scratch_repo: &'a ScratchRepo) -> Result<Self> {
        connection::prepare(remote, scratch_repo)?;
        Ok(Network { remote, scratch_repo })
    }

    /// Downloads `source`, which is a ref, a pattern of refs or a commit id, into a new and empty repository. If the
    /// server cannot do shallow fetches, the whole history is downloaded.
    fn download(&self, source: &str, depth: u32) -> Result<Repository> {
        let repository = self.scratch_repo.empty_repository()?;
        let connection = Connection::new(self.remote);
        let refspec = if source.ends_with('*') { format!("{source}:{source}") } else { source.to_owned() };
        let mut remote = repository.remote_anonymous(&self.remote.url).map_err(|error| connection.explain(error))?;
        let downloaded = remote.download(&[refspec], Some(&mut connection.fetch_options(depth)));
        drop(remote);
        match downloaded {
            Err(error) if is_shallow_unsupported(&error) && depth != WHOLE_HISTORY => {
                self.download(source, WHOLE_HISTORY)
            }
            Err(error) => Err(connection.explain(error)),
            Ok(()) => Ok(repository),
        }
    }

    /// Looks in `repository` for the commit whose id starts with `prefix`, and packs it for the mirror.
    fn pack_if_found(&self, repository: &Repository, prefix: &str) -> Result<Option<CommitId>> {
        let found = find_commit(repository, prefix)?;
        self.scratch_repo.pack(repository, found.as_slice())?;
        Ok(found)
    }
}

impl Transport for Network<'_> {
    fn list(&self, haves: &[CommitId], choose: &dyn Fn(Listing) -> Result<Option<Tip>>) -> Result<()> {
        let repository = self.scratch_repo.repository_with_mirror(haves, haves)?;
        let connection = Connection::new(self.remote);
        let explain = |error| connection.explain(error);
        let mut remote = repository.remote_anonymous(&self.remote.url).map_err(explain)?;
        // `connect_auth` is not used to connect, because it takes no headers and follows redirects to other hosts.
        remote.download(&[ABSENT_REF], Some(&mut connection.fetch_options(WHOLE_HISTORY))).map_err(explain)?;
        let listing = to_listing(remote.list().map_err(explain)?);
        let Some(tip) = choose(listing)? else { return Ok(()) };
        connection::send_without_delay();
        match remote.download(&[&tip.name], Some(&mut connection.fetch_options(1))) {
            Err(error) if is_shallow_unsupported(&error) => {
                let whole = self.download(&tip.name, WHOLE_HISTORY)?;
                require_commit(&whole, &tip)?;
                self.scratch_repo.pack(&whole, &[tip.commit])
            }
            Err(error) => Err(explain(error)),
            Ok(()) => require_commit(&repository, &tip),
        }
    }

    fn search(&self, prefix: &str) -> Result<Option<CommitId>> {
        // Most forges hand out any commit by its whole id; a plain git server does not.
        if prefix.len() == 40
            && let Ok(repository) = self.download(prefix, 1)
        {
            return self.pack_if_found(&repository, prefix);
        }
        for (refs, depth) in SEARCHES {
            let repository = self.download(refs, depth)?;
            if let Some(commit) = self.pack_if_found(&repository, prefix)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    fn log(&self, reference: &str, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>> {
        // The ref may have moved on since `tip` was listed, so a few more generations are downloaded.
        read_log(&self.download(reference, depth + 8)?, tip, depth)
    }

    fn push(&self, push: &Push, may_update: &dyn Fn() -> bool) -> Result<bool> {
        let repository = self.scratch_repo.repository_for_push(push)?;
        let connection = Connection::new(self.remote);
        let is_called_off = Cell::new(false);
        let ref_status = RefCell::new(RefStatus::NotReported);
        let mut callbacks = connection.callbacks();
        callbacks.push_negotiation(|updates| {
            connection::send_without_delay();
            let old = push.old.map_or(git2::Oid::ZERO_SHA1, ObjectId::oid);
            is_called_off.set(updates.iter().any(|update| update.src() != old) || !may_update());
            if is_called_off.get() { Err(git2::Error::from_str("called off")) } else { Ok(()) }
        });
        // libgit2 does not return an error when the server refuses to update the ref. Only this callback hears of it.
        callbacks.push_update_reference(|_, refusal| {
            ref_status.replace(match refusal {
                Some(why) => RefStatus::Refused(why.to_owned()),
                None => RefStatus::Updated,
            });
            Ok(())
        });
        let mut remote = repository.remote_anonymous(&self.remote.url).map_err(damaged)?;
        let refspec = format!("{}:{}", push.new, push.reference);
        let pushed = remote.push(&[refspec], Some(&mut connection.push_options(callbacks)));
        let rejected = |why: &str| {
            let message =
                format!("the server refused the push to {}: {why}\n{}", push.reference, connection.server_text());
            GitError::new(ErrorKind::Rejected, message.trim_end())
        };
        if is_called_off.get() {
            return Ok(false);
        }
        match (ref_status.take(), pushed) {
            (RefStatus::Updated, _) => Ok(true),
            (RefStatus::Refused(why), _) => Err(rejected(&why)),
            (RefStatus::NotReported, Err(error)) if error.message().contains("unpacking the sent packfile") => {
                Err(rejected(error.message()))
            }
            (RefStatus::NotReported, Err(error)) => Err(connection.explain(error)),
            (RefStatus::NotReported, Ok(())) => {
                Err(GitError::unavailable("the server did not say whether it took the push"))
            }
        }
    }
}

/// What the server has said about the ref of a push.
#[derive(Default)]
enum RefStatus {
    #[default]
    NotReported,
    Updated,
    Refused(String),
}

fn is_shallow_unsupported(error: &git2::Error) -> bool {
    error.message().contains("doesn't support shallow")
}

fn to_listing(heads: &[git2::RemoteHead]) -> Listing {
    let mut listing = Listing::default();
    for head in heads {
        // git2 panics on a name that is not UTF-8. Nobody can ask for such a ref, so it is left out.
        let Ok((name, target)) = catch_unwind(AssertUnwindSafe(|| (head.name(), head.symref_target()))) else {
            continue;
        };
        // An annotated tag is listed twice. The second entry has `^{}` after the name and gives the object that the tag
        // points at, so it replaces the first.
        listing.refs.insert(name.trim_end_matches("^{}").to_owned(), ObjectId::from_oid(head.oid()));
        if name == "HEAD" {
            listing.head = target.map(str::to_owned);
        }
    }
    listing
}
