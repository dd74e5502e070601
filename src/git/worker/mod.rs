//! The process that talks to a git server: `konfig git-worker`. Its request, credentials included, comes on standard
//! input. It works in a throwaway repository that borrows the mirror's objects, so killing it damages nothing.

mod connection;
mod local;
mod network;
mod workspace;

use std::io::{self, Read as _, Write as _};
use std::sync::mpsc::{Receiver, channel};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{GitError, Result};
use super::id::CommitId;
use super::listing::{Listing, Tip};
use super::object::CommitInfo;
use super::wire::{self, Push, Request, Task};
use local::Local;
use network::Network;
use workspace::Workspace;

pub const COMMAND: &str = "git-worker";

/// For the environment of a process that uses git but not TLS. Parsing the system's certificates is most of the time
/// that libgit2 takes to start.
pub const NO_CA_BUNDLE: (&str, &str) = ("SSL_CERT_FILE", "/dev/null");

/// The tasks that depend on where the repository is. See [`Task`].
trait Transport {
    /// Hands the listing to `choose`, and downloads the tip that it may return.
    fn list(&self, haves: &[CommitId], choose: &dyn Fn(Listing) -> Result<Option<Tip>>) -> Result<()>;
    fn search(&self, prefix: &str) -> Result<Option<CommitId>>;
    fn log(&self, reference: &str, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>>;
    fn push(&self, push: &Push) -> Result<bool>;
}

pub fn run() -> crate::failure::Result<()> {
    let inbox = listen();
    if let Err(error) = receive(&inbox).and_then(|request| serve(request, &inbox)) {
        _ = send(&Err::<(), _>(error));
    }
    Ok(())
}

fn serve(Request { remote, store, scratch, task }: Request, inbox: &Receiver<Vec<u8>>) -> Result<()> {
    let workspace = Workspace::new(scratch, store)?;
    let transport = || -> Result<Box<dyn Transport>> {
        Ok(match remote.is_local {
            true => Box::new(Local::open(&remote.url, &workspace)?),
            false => Box::new(Network::new(&remote, &workspace)?),
        })
    };
    match task {
        Task::List { haves } => answer(transport()?.list(&haves, &|listing| {
            answer(Ok(listing))?;
            receive(inbox)
        })),
        Task::Search { prefix } => answer(transport()?.search(&prefix)),
        Task::Log { reference, tip, depth } => answer(transport()?.log(&reference, tip, depth)),
        Task::Push(push) => answer(transport()?.push(&push)),
        Task::Compact { commits } => answer(workspace.pack(&workspace.repository(&[], &[])?, &commits)),
    }
}

/// Reads messages on a thread, which ends the process when the controller is gone, whatever libgit2 is waiting for.
fn listen() -> Receiver<Vec<u8>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        while read_frame().is_ok_and(|frame| sender.send(frame).is_ok()) {}
        // SAFETY: `_exit` takes no pointers. It skips the exit handlers, which would free what libgit2 is using.
        unsafe { libc::_exit(1) }
    });
    receiver
}

fn read_frame() -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut frame = Vec::new();
    io::stdin().take(u64::from_le_bytes(length)).read_to_end(&mut frame)?;
    Ok(frame)
}

fn receive<T: DeserializeOwned>(inbox: &Receiver<Vec<u8>>) -> Result<T> {
    rmp_serde::from_slice(&inbox.recv().map_err(GitError::unavailable)?).map_err(GitError::unavailable)
}

fn answer<T: Serialize>(result: Result<T>) -> Result<()> {
    send(&Ok::<T, GitError>(result?))
}

fn send(message: &impl Serialize) -> Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(&wire::encode(message)?).and_then(|()| output.flush()).map_err(GitError::unavailable)
}
