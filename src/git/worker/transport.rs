//! What a worker can do with a remote, whether that is on the network or on this machine.

use crate::git::error::Result;
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::CommitId;
use crate::git::remote::listing::{Listing, Tip};
use crate::git::remote::protocol::Push;

/// A method for each [`Task`](crate::git::remote::protocol::Task) that needs the remote.
pub trait Transport {
    /// Hands the listing to `choose`, and downloads the tip that it may return.
    fn list(&self, haves: &[CommitId], choose: &dyn Fn(Listing) -> Result<Option<Tip>>) -> Result<()>;
    fn search(&self, prefix: &str) -> Result<Option<CommitId>>;
    fn log(&self, reference: &str, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>>;
    fn push(&self, push: &Push) -> Result<bool>;
}
