//! What a worker can do with a remote, whether that is on the network or on this machine.

use crate::git::error::Result;
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::CommitId;
use crate::git::remote::listing::{Listing, Tip};
use crate::git::remote::protocol::Push;

/// Has one method for each [`Task`](crate::git::remote::protocol::Task) that needs the remote. See there for what each
/// returns.
pub trait Transport {
    /// Passes the remote's refs to `choose`. If that returns a tip, downloads its commit.
    fn list(&self, haves: &[CommitId], choose: &dyn Fn(Listing) -> Result<Option<Tip>>) -> Result<()>;
    fn search(&self, prefix: &str) -> Result<Option<CommitId>>;
    fn log(&self, reference: &str, tip: CommitId, depth: u32) -> Result<Vec<CommitInfo>>;
    /// Whether the push landed. `may_update` is asked as late as possible before the update is sent.
    fn push(&self, push: &Push, may_update: &dyn Fn() -> bool) -> Result<bool>;
}
