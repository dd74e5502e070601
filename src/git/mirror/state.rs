//! What a mirror keeps in memory: its current store, its last ref listing, and which commits are still in use.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::freshness::Freshness;
use super::store::Store;
use crate::git::error::Result;
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::CommitId;
use crate::git::remote::listing::{Listing, Revision};

/// A commit or a mirror that nobody has asked for during this time is dropped.
pub const KEEP_UNUSED: Duration = Duration::from_secs(60 * 60);
/// The most commits that are kept because they were asked for by id. A branch's new tip replaces its old one, but
/// nothing replaces such a commit, so they would pile up without a limit.
const MAX_PINNED: usize = 64;
/// The most commits that a fetch tells the server it has. With more than 19, libgit2 negotiates in several rounds.
const MAX_HAVES: usize = 8;
/// The store's files are checked at most this often, so that envs that poll at the same time share one check.
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// For how long after a listing has failed its error is given to new callers.
const FAILURE_MAX_AGE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct MirrorState {
    store: Option<Arc<Store>>,
    store_checked_at: Option<Instant>,
    last_listing: Option<TimedListing>,
    /// When we last learned that the refs may have changed. A listing that started before then is out of date.
    invalidated_at: Option<Instant>,
    /// Our pushes since the last listing started. A listing that is still under way may not show them.
    recent_pushes: Vec<RefUpdate>,
    last_uses: HashMap<Revision, LastUse>,
    /// Commits of the history that were downloaded for their messages. The store does not get them.
    pub remembered_commits: HashMap<CommitId, CommitInfo>,
}

/// The result of listing the remote's refs, and when that was done.
struct TimedListing {
    started: Instant,
    finished: Instant,
    answer: Result<Arc<Listing>>,
}

/// When a revision was last asked for, and which commit it meant then.
struct LastUse {
    commit: CommitId,
    at: Instant,
}

/// A push of ours that landed.
pub struct RefUpdate {
    pub reference: String,
    pub old: Option<CommitId>,
    pub new: CommitId,
    pub at: Instant,
}

impl RefUpdate {
    /// Moves the ref in `listing` only if it is still at `old`, so that a later commit by someone else is not hidden.
    fn apply(&self, listing: &mut Arc<Listing>) {
        if listing.refs.get(&self.reference).copied() == self.old {
            Arc::make_mut(listing).refs.insert(self.reference.clone(), self.new);
        }
    }
}

impl MirrorState {
    /// The current store. If there is none yet, or it is damaged or gone, an empty one is created in `cache`.
    pub fn store(&mut self, cache: &Path) -> Result<Arc<Store>> {
        let is_check_due = self.store_checked_at.is_none_or(|checked_at| checked_at.elapsed() > CHECK_EVERY);
        if is_check_due {
            self.store_checked_at = Some(Instant::now());
        }
        if let Some(store) = &self.store {
            let is_usable = if is_check_due { store.is_intact() } else { !store.is_discarded() };
            if is_usable {
                return Ok(store.clone());
            }
        }
        let store = Store::create(cache)?;
        self.store = Some(store.clone());
        Ok(store)
    }

    pub fn replace_store(&mut self, store: Arc<Store>) {
        self.store = Some(store);
    }

    /// The last listing, if it is recent enough for a caller who asked at `asked_at`.
    ///
    /// If that listing failed, callers who were waiting for it or came just after it get its error, so that they do not
    /// each try a server that is down.
    pub fn reusable_listing(&self, asked_at: Instant, freshness: Freshness) -> Option<Result<Arc<Listing>>> {
        let last = self.last_listing.as_ref()?;
        let is_current = self.invalidated_at.is_none_or(|invalidated_at| invalidated_at < last.started);
        let is_reusable = match last.answer {
            Ok(_) => is_current && freshness.accepts(last.started, asked_at),
            Err(_) if is_current => {
                freshness.accepts(last.finished, asked_at) && asked_at.duration_since(last.finished) <= FAILURE_MAX_AGE
            }
            Err(_) => asked_at <= last.started,
        };
        is_reusable.then(|| last.answer.clone())
    }

    /// Records the answer to a listing, updated with the pushes that we made while it was under way, and returns it.
    ///
    /// If a listing that started later has been recorded already, it stays, and is returned instead unless it failed.
    pub fn record_listing(&mut self, started: Instant, answer: Result<Listing>) -> Result<Arc<Listing>> {
        let mut answer = answer.map(Arc::new);
        if let Some(last) = &self.last_listing
            && last.started > started
        {
            return last.answer.clone().or(answer);
        }
        self.recent_pushes.retain(|push| push.at >= started);
        if let Ok(listing) = &mut answer {
            for push in &self.recent_pushes {
                push.apply(listing);
            }
        }
        self.last_listing = Some(TimedListing { started, finished: Instant::now(), answer: answer.clone() });
        answer
    }

    pub fn record_push(&mut self, push: RefUpdate) {
        if let Some(TimedListing { answer: Ok(listing), .. }) = &mut self.last_listing {
            push.apply(listing);
        }
        self.recent_pushes.push(push);
    }

    pub fn invalidate(&mut self) {
        self.invalidated_at = Some(Instant::now());
    }

    /// Records that `revision` was asked for just now and meant `commit`, so that compaction keeps that commit.
    pub fn record_use(&mut self, revision: &Revision, commit: CommitId) {
        self.last_uses.insert(revision.clone(), LastUse { commit, at: Instant::now() });
    }

    /// The commit that `revision` meant when it was last asked for.
    pub fn last_commit_of(&self, revision: &Revision) -> Option<CommitId> {
        self.last_uses.get(revision).map(|used| used.commit)
    }

    /// The commits to name in git's `have` lines when `revision` is fetched. These are the commits of `store` that most
    /// likely share files with the new one: the revision's own last commit, then those that were used most recently.
    pub fn haves(&self, revision: &Revision, store: &Store) -> Vec<CommitId> {
        let mut stored: Vec<_> = self.last_uses.iter().filter(|(_, used)| store.has_commit(used.commit)).collect();
        stored.sort_unstable_by_key(|(other, used)| Reverse((*other == revision, used.at)));
        stored.into_iter().take(MAX_HAVES).map(|(_, used)| used.commit).collect()
    }

    /// Forgets the revisions that have gone unused for [`KEEP_UNUSED`], and all but the latest [`MAX_PINNED`] of those
    /// that name a commit by id. Returns the commits of the revisions that remain.
    pub fn prune_unused_revisions(&mut self) -> Vec<CommitId> {
        let is_pinned = |revision: &Revision| revision.commit_prefix().is_some();
        let pinned = self.last_uses.iter().filter(|(revision, _)| is_pinned(revision));
        let mut pinned_times: Vec<_> = pinned.map(|(_, used)| used.at).collect();
        pinned_times.sort_unstable_by_key(|at| Reverse(*at));
        let latest_to_drop = pinned_times.get(MAX_PINNED);
        self.last_uses.retain(|revision, used| {
            let is_surplus = is_pinned(revision) && latest_to_drop.is_some_and(|latest| used.at <= *latest);
            used.at.elapsed() < KEEP_UNUSED && !is_surplus
        });
        self.last_uses.values().map(|used| used.commit).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::error::GitError;
    use crate::git::objects::format::Entry;

    const MAIN: &str = "refs/heads/main";
    const MINUTE: Duration = Duration::from_secs(60);

    fn commit(number: usize) -> CommitId {
        Entry::file(&number.to_le_bytes()).id
    }

    fn listing(tip: usize) -> Result<Listing> {
        Ok(Listing { refs: [(MAIN.to_owned(), commit(tip))].into(), head: None })
    }

    #[test]
    fn a_listing_that_our_push_overtook_shows_the_push_but_hides_no_later_commit() {
        for (listed, expected) in [(1, 2), (3, 3)] {
            let mut mirror = MirrorState::default();
            let started = Instant::now();
            mirror.record_push(RefUpdate {
                reference: MAIN.into(),
                old: Some(commit(1)),
                new: commit(2),
                at: Instant::now(),
            });
            assert_eq!(mirror.record_listing(started, listing(listed)).unwrap().refs[MAIN], commit(expected));
        }
    }

    #[test]
    fn a_listing_that_started_before_a_webhook_is_not_reused() {
        let mut mirror = MirrorState::default();
        let started = Instant::now();
        mirror.invalidate();
        mirror.record_listing(started, listing(1)).unwrap();
        assert!(mirror.reusable_listing(Instant::now(), Freshness::Any).is_none());
    }

    #[test]
    fn a_reconcile_reuses_its_own_listing_however_late_it_asks_and_no_older_one() {
        let mut mirror = MirrorState::default();
        let started = Instant::now();
        mirror.record_listing(started, listing(1)).unwrap();
        let (just_after, much_later) = (started + Duration::from_nanos(1), started + MINUTE);
        for (freshness, asked_at, is_reused) in [
            (Freshness::Since(started), much_later, true),
            (Freshness::Since(just_after), just_after, false),
            (Freshness::Now, started, true),
            (Freshness::Now, just_after, false),
            (Freshness::Any, much_later, true),
        ] {
            assert_eq!(mirror.reusable_listing(asked_at, freshness).is_some(), is_reused, "{freshness:?}");
        }
    }

    #[test]
    fn a_failure_is_shared_with_those_who_waited_but_not_kept() {
        let mut mirror = MirrorState::default();
        let started = Instant::now();
        mirror.record_listing(started, Err(GitError::unavailable("down"))).unwrap_err();
        assert!(mirror.reusable_listing(started, Freshness::Now).is_some());
        assert!(mirror.reusable_listing(Instant::now() + Duration::from_secs(1), Freshness::Any).is_none());
    }

    #[test]
    fn the_commits_kept_are_bounded() {
        let mut mirror = MirrorState::default();
        for number in 0..500 {
            mirror.record_use(&Revision::Head, commit(number));
            mirror.record_use(&Revision::Commit(commit(number).to_string()), commit(number));
        }
        let live = mirror.prune_unused_revisions();
        assert!(live.len() <= MAX_PINNED + 1 && live.contains(&commit(499)) && !live.contains(&commit(0)));
    }
}
