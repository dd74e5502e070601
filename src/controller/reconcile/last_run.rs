//! Decides whether the outcome of the last run still holds, so that a poll that finds nothing new does no work.
//!
//! These are pure functions. When the answer depends on git, they return what to check, and `sync.rs` checks it.

use std::time::{Duration, Instant};

use super::outcome::{Outcome, RenderSummary};
use super::step::Step;
use crate::controller::services::retry::Retry;
use crate::git::CommitId;
use crate::publish::Published;

/// [`Retry::AfterRest`] waits this many times as long as the run took, so that code that loops cannot keep a slot busy.
const REST_FACTOR: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(600);
/// [`Retry::Rarely`] waits as long as the stall has lasted so far, within these bounds.
const RARE_RETRY_AT_SOONEST: Duration = Duration::from_secs(60);
const RARE_RETRY_AT_LATEST: Duration = Duration::from_secs(3600);

/// The last time that the env was rendered.
#[derive(Clone)]
pub struct LastRun {
    /// The request digest of its attempt.
    request: [u8; 32],
    pub outcome: Outcome,
    /// When this streak began: consecutive runs with the same request, commit and retry policy.
    first_started: Instant,
    started: Instant,
    ended: Instant,
}

/// Whether the outcome holds for a source commit.
pub enum SourceCheck<'a> {
    Holds,
    /// It holds if a render of the new commit would read what this one did.
    HoldsIfReadsTheSame(&'a RenderSummary),
    Stale,
}

/// Whether the outcome holds for a commit of the target branch.
pub enum TargetCheck<'a> {
    Holds,
    /// It holds if the folder at `path` is still as it was published.
    HoldsIfUntouched {
        path: &'a str,
        published: &'a Published,
    },
    Stale,
}

impl LastRun {
    pub fn new(
        request: [u8; 32],
        outcome: Outcome,
        started: Instant,
        ended: Instant,
        previous: Option<&LastRun>,
    ) -> Self {
        let is_repeat = |previous: &&LastRun| {
            previous.request == request
                && previous.outcome.commit == outcome.commit
                && previous.outcome.retry() == outcome.retry()
        };
        let first_started = previous.filter(is_repeat).map_or(started, |previous| previous.first_started);
        LastRun { request, outcome, first_started, started, ended }
    }

    /// The same run, with its outcome carried over to newer commits.
    pub fn with_outcome(&self, outcome: Outcome) -> Self {
        LastRun { outcome, ..*self }
    }

    pub fn check_source(&self, request: &[u8; 32], commit: CommitId, now: Instant) -> SourceCheck<'_> {
        // Only a render asks a repository for its newest version.
        let follows_a_range = self.outcome.render.as_ref().is_some_and(|it| it.inputs.follows_a_range);
        if self.request != *request || follows_a_range || self.is_retry_due(now) {
            return SourceCheck::Stale;
        }
        if self.outcome.commit == Some(commit) {
            return SourceCheck::Holds;
        }
        // A failure is never carried to another commit: its message may name the commit, and the new one may fix it.
        match (&self.outcome.render, self.outcome.failure()) {
            (Some(render), None) => SourceCheck::HoldsIfReadsTheSame(render),
            _ => SourceCheck::Stale,
        }
    }

    /// False if the run stopped before it looked at the target branch.
    pub fn depends_on_target(&self) -> bool {
        self.outcome.has_reached(Step::FetchTarget)
    }

    /// `tip` is `None` if the target branch does not exist.
    pub fn check_target(&self, tip: Option<CommitId>, has_promoter: bool) -> TargetCheck<'_> {
        let has_moved = tip != self.outcome.target_tip;
        match (&self.outcome.render, &self.outcome.published) {
            // The check also updates Promoter's note, which must follow the source even if the branch stands still.
            (Some(render), Some(published)) if has_moved || has_promoter => {
                TargetCheck::HoldsIfUntouched { path: &render.path, published }
            }
            _ if has_moved => TargetCheck::Stale,
            _ => TargetCheck::Holds,
        }
    }

    fn is_retry_due(&self, now: Instant) -> bool {
        let pause = match self.outcome.retry() {
            None | Some(Retry::OnChange) => return false,
            Some(Retry::Now | Retry::WithBackoff | Retry::EachPoll) => return true,
            Some(Retry::AfterRest) => ((self.ended - self.started) * REST_FACTOR).min(LONGEST_REST),
            Some(Retry::Rarely) => (self.ended - self.first_started).clamp(RARE_RETRY_AT_SOONEST, RARE_RETRY_AT_LATEST),
        };
        now >= self.ended + pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::failure::{Failure, Kind};
    use crate::controller::reconcile::outcome::examples::{commit, compared, failed, failed_with, published};

    const REQUEST: [u8; 32] = [1; 32];

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn run_of(outcome: Outcome, took: u64) -> LastRun {
        let started = Instant::now();
        LastRun::new(REQUEST, outcome, started, started + seconds(took), None)
    }

    /// The answer for the source commit `digit`, this many seconds after the run ended.
    fn source(run: &LastRun, request: [u8; 32], digit: char, after: u64) -> &'static str {
        match run.check_source(&request, commit(digit), run.ended + seconds(after)) {
            SourceCheck::Holds => "holds",
            SourceCheck::HoldsIfReadsTheSame(_) => "compare reads",
            SourceCheck::Stale => "stale",
        }
    }

    #[test]
    fn an_outcome_holds_for_its_own_commit_unless_a_retry_may_help() {
        // The outcome, and the answers for the same commit and for another.
        let rows = [
            (published(), "holds", "compare reads"),
            (compared(1), "holds", "compare reads"),
            (failed(Step::Render, Kind::Input), "holds", "stale"),
            (failed_with(Step::Render, Failure::new("CacheDamaged", "")), "holds", "stale"),
            (failed(Step::Render, Kind::RenderLimitExceeded), "holds", "stale"),
            (failed(Step::Render, Kind::RenderPanicked), "holds", "stale"),
            (failed(Step::Render, Kind::ChartNotFound), "holds", "stale"),
            (failed(Step::Validate, Kind::Invalid), "holds", "stale"),
            (failed(Step::Plan, Kind::AdoptionHeld), "holds", "stale"),
            (failed(Step::Guard, Kind::DeletionHeld), "holds", "stale"),
            (failed(Step::Render, Kind::CacheDamaged), "stale", "stale"),
            (failed(Step::Render, Kind::ChartDownloadFailed), "stale", "stale"),
            (failed(Step::Render, Kind::ProgramFailed), "stale", "stale"),
            (failed(Step::Validate, Kind::InvalidAgainstSchemas), "stale", "stale"),
            (failed(Step::Plan, Kind::PathConflict), "stale", "stale"),
            (failed(Step::Publish, Kind::PushRejected), "stale", "stale"),
            (failed(Step::Publish, Kind::TargetChanged), "stale", "stale"),
        ];
        for (outcome, same, other) in rows {
            let run = run_of(outcome, 1);
            let row = run.outcome.steps().last();
            assert_eq!([source(&run, REQUEST, 'a', 1), source(&run, REQUEST, 'f', 1)], [same, other], "{row:?}");
            assert_eq!(source(&run, [2; 32], 'a', 1), "stale", "another request after {row:?}");
        }
    }

    #[test]
    fn a_render_that_hit_a_limit_rests_twenty_times_as_long_as_it_took_but_ten_minutes_at_most() {
        for (took, rest) in [(1, 20), (6, 120), (60, 600)] {
            let run = run_of(failed(Step::Render, Kind::RenderLimitExceeded), took);
            assert_eq!([rest - 1, rest].map(|after| source(&run, REQUEST, 'a', after)), ["holds", "stale"], "{took}");
        }
    }

    #[test]
    fn a_missing_chart_is_looked_for_less_and_less_often_until_something_changes() {
        let missing = || failed(Step::Render, Kind::ChartNotFound);
        let again = |run: &LastRun, request, pause| {
            let now = run.ended + seconds(pause);
            LastRun::new(request, missing(), now, now, Some(run))
        };
        let mut run = run_of(missing(), 0);
        for pause in [60, 60, 120, 240, 480, 960, 1920, 3600, 3600] {
            assert_eq!(
                [pause - 1, pause].map(|after| source(&run, REQUEST, 'a', after)),
                ["holds", "stale"],
                "{pause}"
            );
            run = again(&run, REQUEST, pause);
        }
        assert_eq!(source(&again(&run, [2; 32], 1), [2; 32], 'a', 60), "stale");
    }

    #[test]
    fn a_moved_target_voids_an_outcome_unless_what_was_published_is_untouched() {
        // The outcome, the tip now, whether Promoter reads the branch, and the answer.
        let rows = [
            (published(), Some('c'), false, "holds"),
            (published(), Some('c'), true, "compare out"),
            (published(), Some('d'), false, "compare out"),
            (published(), None, false, "compare out"),
            (compared(1), Some('b'), true, "holds"),
            (compared(1), Some('d'), false, "stale"),
            (failed(Step::Guard, Kind::DeletionHeld), Some('b'), false, "holds"),
            (failed(Step::Guard, Kind::DeletionHeld), None, false, "stale"),
            (failed(Step::Plan, Kind::AdoptionHeld), Some('d'), false, "stale"),
            (failed(Step::Render, Kind::Input), Some('d'), false, "not asked"),
            (failed(Step::Validate, Kind::Invalid), Some('d'), false, "not asked"),
        ];
        for (outcome, tip, has_promoter, expected) in rows {
            let run = run_of(outcome, 1);
            let answer = match run.check_target(tip.map(commit), has_promoter) {
                _ if !run.depends_on_target() => "not asked".to_owned(),
                TargetCheck::Holds => "holds".to_owned(),
                TargetCheck::HoldsIfUntouched { path, .. } => format!("compare {path}"),
                TargetCheck::Stale => "stale".to_owned(),
            };
            assert_eq!(answer, expected, "{:?} at {tip:?}", run.outcome.steps().last());
        }
    }
}
