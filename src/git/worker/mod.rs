//! The process that talks to a git server: `konfig git-worker`. Its request, credentials included, comes on standard
//! input. It works in a throwaway repository that borrows the mirror's objects, so killing it damages nothing.

mod connection;
mod local;
mod network;
mod scratch_repo;
mod transport;

use std::time::{Duration, Instant};

use serde::Serialize;

use self::local::Local;
use self::network::Network;
use self::scratch_repo::ScratchRepo;
use self::transport::Transport;
use super::error::{GitError, Result};
use super::remote::protocol::{PushAnswer, Remote, Request, Task};
use crate::base::child::{self, Inbox};

/// Serves one request. An error is sent to the controller like any other answer, and the controller reports it.
pub fn run() {
    let inbox = Inbox::open(exit_at_once);
    if let Err(error) = serve(&inbox) {
        // If even this fails, the controller is gone.
        _ = child::send(&Err::<(), _>(error));
    }
}

fn exit_at_once() {
    // SAFETY: `_exit` takes no pointers. It skips the exit handlers, which would free what libgit2 is using.
    unsafe { libc::_exit(1) }
}

fn serve(inbox: &Inbox) -> Result<()> {
    let Request { remote, store, scratch, task } = inbox.receive().map_err(GitError::unavailable)?;
    let scratch_repo = ScratchRepo::new(scratch, store)?;
    let transport = || open_transport(&remote, &scratch_repo);
    match task {
        Task::List { haves } => {
            let ask_what_to_download = |listing| {
                answer(listing)?;
                inbox.receive().map_err(GitError::unavailable)
            };
            transport()?.list(&haves, &ask_what_to_download)?;
            answer(())
        }
        Task::Search { prefix } => answer(transport()?.search(&prefix)?),
        Task::Log { reference, tip, depth } => answer(transport()?.log(&reference, tip, depth)?),
        Task::Push(push) => {
            let may_update = || {
                let asked = Instant::now();
                answer(PushAnswer::Ready).is_ok() && inbox.receive().is_ok_and(|time: Duration| asked.elapsed() < time)
            };
            answer(if transport()?.push(&push, &may_update)? { PushAnswer::Landed } else { PushAnswer::LeftAlone })
        }
        Task::Compact { commits } => {
            let mirror = scratch_repo.repository_with_mirror(&[], &[])?;
            scratch_repo.pack(&mirror, &commits)?;
            answer(())
        }
    }
}

fn open_transport<'a>(remote: &'a Remote, scratch_repo: &'a ScratchRepo) -> Result<Box<dyn Transport + 'a>> {
    if remote.is_local {
        Ok(Box::new(Local::open(&remote.url, scratch_repo)?))
    } else {
        Ok(Box::new(Network::new(remote, scratch_repo)?))
    }
}

fn answer<T: Serialize>(value: T) -> Result<()> {
    child::send(&Ok::<T, GitError>(value)).map_err(GitError::unavailable)
}
