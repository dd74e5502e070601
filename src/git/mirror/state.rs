//! What is known of one repository under one credential: its last ref listing, and which commits are worth keeping.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::store::Store;
use crate::git::error::Result;
use crate::git::objects::format::CommitInfo;
use crate::git::objects::id::CommitId;
use crate::git::remote::listing::{Listing, Revision};

/// A commit or a mirror that nobody asked for during this time is dropped.
pub const KEEP_UNUSED: Duration = Duration::from_secs(60 * 60);
/// Commits asked for by id do not replace one another as a branch's tips do, so their number is bounded.
const MAX_PINNED: usize = 64;
/// Past 19, libgit2 negotiates in several rounds.
const MAX_HAVES: usize = 8;
/// The envs that poll together share one look at the store's files.
const CHECK_EVERY: Duration = Duration::from_millis(100);
const FAILURE_MAX_AGE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Mirror {
    store: Option<Arc<Store>>,
    checked: Option<Instant>,
    listed: Option<Listed>,
    invalidated: Option<Instant>,
    /// Our pushes since the last listing was stored.
    moves: Vec<Move>,
    wanted: HashMap<Revision, (CommitId, Instant)>,
    /// Commits that were read for their messages.
    pub log: HashMap<CommitId, CommitInfo>,
}

struct Listed {
    started: Instant,
    finished: Instant,
    answer: Result<Arc<Listing>>,
}

pub struct Move {
    pub reference: String,
    pub old: Option<CommitId>,
    pub new: CommitId,
    pub at: Instant,
}

impl Move {
    fn apply(&self, listing: &mut Arc<Listing>) {
        if listing.refs.get(&self.reference).copied() == self.old {
            Arc::make_mut(listing).refs.insert(self.reference.clone(), self.new);
        }
    }
}

impl Mirror {
    /// The store, or an empty one in place of one that is damaged or gone.
    pub fn store(&mut self, cache: &Path) -> Result<Arc<Store>> {
        let is_due = self.checked.is_none_or(|checked| checked.elapsed() > CHECK_EVERY);
        if is_due {
            self.checked = Some(Instant::now());
        }
        match self.store.as_ref().filter(|store| if is_due { store.is_intact() } else { !store.is_discarded() }) {
            Some(store) => Ok(store.clone()),
            None => Ok(self.store.insert(Store::create(cache)?).clone()),
        }
    }

    pub fn replace_store(&mut self, store: Arc<Store>) {
        self.store = Some(store);
    }

    /// The last listing, if it will do for someone who asked at `asked`. A failure serves those who waited for it.
    pub fn listing(&self, asked: Instant, max_age: Duration) -> Option<Result<Arc<Listing>>> {
        let listed = self.listed.as_ref()?;
        let is_current = self.invalidated.is_none_or(|invalidated| invalidated < listed.started);
        let will_do = match listed.answer {
            Ok(_) => is_current && asked.duration_since(listed.started) <= max_age,
            Err(_) if is_current => asked.duration_since(listed.finished) <= max_age.min(FAILURE_MAX_AGE),
            Err(_) => asked <= listed.started,
        };
        will_do.then(|| listed.answer.clone())
    }

    /// Stores the answer to a listing, corrected by our pushes that overtook it.
    pub fn record_listing(&mut self, started: Instant, answer: Result<Listing>) -> Result<Arc<Listing>> {
        let mut answer = answer.map(Arc::new);
        if let Some(newer) = self.listed.as_ref().filter(|listed| listed.started > started) {
            return newer.answer.clone().or(answer);
        }
        self.moves.retain(|moved| moved.at >= started);
        if let Ok(listing) = &mut answer {
            self.moves.iter().for_each(|moved| moved.apply(listing));
        }
        self.listed = Some(Listed { started, finished: Instant::now(), answer: answer.clone() });
        answer
    }

    pub fn record_push(&mut self, moved: Move) {
        if let Some(Listed { answer: Ok(listing), .. }) = &mut self.listed {
            moved.apply(listing);
        }
        self.moves.push(moved);
    }

    pub fn invalidate(&mut self) {
        self.invalidated = Some(Instant::now());
    }

    pub fn want(&mut self, revision: &Revision, commit: CommitId) {
        self.wanted.insert(revision.clone(), (commit, Instant::now()));
    }

    /// What the revision meant when it was last asked for.
    pub fn last(&self, revision: &Revision) -> Option<CommitId> {
        self.wanted.get(revision).map(|(commit, _)| *commit)
    }

    /// The held commits most likely to share files with the next one of `revision`.
    pub fn haves(&self, revision: &Revision, store: &Store) -> Vec<CommitId> {
        let mut wanted: Vec<_> = self.wanted.iter().filter(|(_, (commit, _))| store.holds(*commit)).collect();
        wanted.sort_unstable_by_key(|(other, (_, at))| std::cmp::Reverse((*other == revision, *at)));
        wanted.into_iter().take(MAX_HAVES).map(|(_, (commit, _))| *commit).collect()
    }

    /// Forgets what is no longer asked for, and gives the rest.
    pub fn live_commits(&mut self) -> Vec<CommitId> {
        let is_pinned = |revision: &Revision| revision.commit_prefix().is_some();
        let pinned = self.wanted.iter().filter(|(revision, _)| is_pinned(revision));
        let mut uses: Vec<_> = pinned.map(|(_, (_, at))| *at).collect();
        uses.sort_unstable_by(|a, b| b.cmp(a));
        let first_dropped = uses.get(MAX_PINNED);
        self.wanted.retain(|revision, (_, at)| {
            at.elapsed() < KEEP_UNUSED && !(is_pinned(revision) && first_dropped.is_some_and(|dropped| *at <= *dropped))
        });
        self.wanted.values().map(|(commit, _)| *commit).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::{Entry, GitError};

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
            let (mut mirror, started) = (Mirror::default(), Instant::now());
            mirror.record_push(Move {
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
        let (mut mirror, started) = (Mirror::default(), Instant::now());
        mirror.invalidate();
        mirror.record_listing(started, listing(1)).unwrap();
        assert!(mirror.listing(Instant::now(), MINUTE).is_none());
    }

    #[test]
    fn a_failure_is_shared_with_those_who_waited_but_not_kept() {
        let (mut mirror, started) = (Mirror::default(), Instant::now());
        mirror.record_listing(started, Err(GitError::unavailable("down"))).unwrap_err();
        assert!(mirror.listing(started, Duration::ZERO).is_some());
        assert!(mirror.listing(Instant::now() + Duration::from_secs(1), MINUTE).is_none());
    }

    #[test]
    fn the_commits_kept_are_bounded() {
        let mut mirror = Mirror::default();
        for number in 0..500 {
            mirror.want(&Revision::Head, commit(number));
            mirror.want(&Revision::Commit(commit(number).to_string()), commit(number));
        }
        let live = mirror.live_commits();
        assert!(live.len() <= MAX_PINNED + 1 && live.contains(&commit(499)) && !live.contains(&commit(0)));
    }
}
