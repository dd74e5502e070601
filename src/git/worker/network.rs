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

const WHOLE_HISTORY: u32 = 0;
/// Where a commit is looked for when the server does not hand it out by id, nearest first.
const SEARCHES: [(&str, u32); 3] = [("refs/heads/*", 16), ("refs/*", 512), ("refs/*", WHOLE_HISTORY)];
/// Libgit2 lists refs without downloading when asked for one that does not exist.
const NOTHING: &str = "refs/konfig/nothing";

pub struct Network<'a> {
    remote: &'a Remote,
    scratch_repo: &'a ScratchRepo,
}

impl<'a> Network<'a> {
    pub fn new(remote: &'a Remote, scratch_repo: &'a ScratchRepo) -> Result<Self> {
        connection::prepare(remote, scratch_repo)?;
        Ok(Network { remote, scratch_repo })
    }

    /// Downloads into a repository of its own.
    fn download(&self, source: &str, depth: u32) -> Result<Repository> {
        let repository = self.scratch_repo.empty_repository()?;
        let connection = Connection::new(self.remote);
        let refspec = if source.ends_with('*') { format!("{source}:{source}") } else { source.to_owned() };
        let mut remote = repository.remote_anonymous(&self.remote.url).map_err(|error| connection.explain(error))?;
        let downloaded = remote.download(&[refspec], Some(&mut connection.fetch_options(depth)));
        drop(remote);
        match downloaded {
            Err(error) if lacks_shallow(&error) && depth != WHOLE_HISTORY => self.download(source, WHOLE_HISTORY),
            Err(error) => Err(connection.explain(error)),
            Ok(()) => Ok(repository),
        }
    }

    fn keep_if_found(&self, repository: &Repository, prefix: &str) -> Result<Option<CommitId>> {
        let found = find_commit(repository, prefix)?;
        self.scratch_repo.pack(repository, found.as_slice())?;
        Ok(found)
    }
}

impl Transport for Network<'_> {
    fn list(&self, haves: &[CommitId], choose: &dyn Fn(Listing) -> Result<Option<Tip>>) -> Result<()> {
        let repository = self.scratch_repo.repository(haves, haves)?;
        let connection = Connection::new(self.remote);
        let explain = |error| connection.explain(error);
        let mut remote = repository.remote_anonymous(&self.remote.url).map_err(explain)?;
        // `connect_auth` takes no headers and follows redirects to other hosts.
        remote.download(&[NOTHING], Some(&mut connection.fetch_options(WHOLE_HISTORY))).map_err(explain)?;
        let Some(tip) = choose(listing(remote.list().map_err(explain)?))? else { return Ok(()) };
        connection::send_without_delay();
        match remote.download(&[&tip.name], Some(&mut connection.fetch_options(1))) {
            Err(error) if lacks_shallow(&error) => {
                let whole = self.download(&tip.name, WHOLE_HISTORY)?;
                require_commit(&whole, &tip)?;
                self.scratch_repo.pack(&whole, &[tip.commit])
            }
            downloaded => downloaded.map_err(explain).and_then(|()| require_commit(&repository, &tip)),
        }
    }

    fn search(&self, prefix: &str) -> Result<Option<CommitId>> {
        // Most forges hand out any commit by its whole id; a plain git server does not.
        if prefix.len() == 40
            && let Ok(repository) = self.download(prefix, 1)
        {
            return self.keep_if_found(&repository, prefix);
        }
        for (refs, depth) in SEARCHES {
            if let Some(commit) = self.keep_if_found(&self.download(refs, depth)?, prefix)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    fn log(&self, reference: &str, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>> {
        // The ref may have moved on a little since `tip` was listed.
        read_log(&self.download(reference, depth + 8)?, tip, depth)
    }

    fn push(&self, push: &Push) -> Result<bool> {
        let repository = self.scratch_repo.stage(push)?;
        let connection = Connection::new(self.remote);
        let (has_moved, verdict) = (Cell::new(false), RefCell::new(None));
        let mut callbacks = connection.callbacks();
        callbacks.push_negotiation(|updates| {
            connection::send_without_delay();
            let old = push.old.map_or(git2::Oid::ZERO_SHA1, ObjectId::oid);
            has_moved.set(updates.iter().any(|update| update.src() != old));
            if has_moved.get() { Err(git2::Error::from_str("the ref has moved")) } else { Ok(()) }
        });
        // A refusal is no error to libgit2: it shows only here.
        callbacks.push_update_reference(|_, refusal| {
            verdict.replace(Some(refusal.map(str::to_owned)));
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
        match (pushed, verdict.take()) {
            _ if has_moved.get() => Ok(false),
            (_, Some(None)) => Ok(true),
            (_, Some(Some(why))) => Err(rejected(&why)),
            (Err(error), None) if error.message().contains("unpacking the sent packfile") => {
                Err(rejected(error.message()))
            }
            (Err(error), None) => Err(connection.explain(error)),
            (Ok(()), None) => Err(GitError::unavailable("the server did not say whether it took the push")),
        }
    }
}

fn lacks_shallow(error: &git2::Error) -> bool {
    error.message().contains("doesn't support shallow")
}

fn listing(heads: &[git2::RemoteHead]) -> Listing {
    let mut listing = Listing::default();
    for head in heads {
        // git2 panics on a name that is not UTF-8. Nobody can ask for such a ref, so it is left out.
        let Ok((name, target)) = catch_unwind(AssertUnwindSafe(|| (head.name(), head.symref_target()))) else {
            continue;
        };
        // An annotated tag is followed by the same name with `^{}`, for what it points at.
        listing.refs.insert(name.trim_end_matches("^{}").to_owned(), ObjectId::of(head.oid()));
        if name == "HEAD" {
            listing.head = target.map(str::to_owned);
        }
    }
    listing
}
