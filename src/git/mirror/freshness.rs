//! How recent a ref listing must be for a caller to use it, instead of asking the remote again.

use std::time::Instant;

#[derive(Clone, Copy, Debug)]
pub enum Freshness {
    /// A listing of any age will do.
    Any,
    /// From this time or later. It is a time and not an age, so that a caller who is held up on its way to the mirror
    /// still accepts the same listings.
    Since(Instant),
    /// From the time of the call or later.
    Now,
}

impl Freshness {
    /// Whether what was learnt at `learnt_at` is recent enough for a call that was made at `asked_at`.
    pub(super) fn accepts(self, learnt_at: Instant, asked_at: Instant) -> bool {
        match self {
            Freshness::Any => true,
            Freshness::Since(since) => learnt_at >= since,
            Freshness::Now => learnt_at >= asked_at,
        }
    }
}
