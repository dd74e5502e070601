//! When an env is looked at next.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::base::lock;

const FIRST_BACKOFF: Duration = Duration::from_millis(750);

/// Puts polls on whole multiples of the interval after the start of the process. So envs with the same interval wake
/// together, and share one ref listing.
pub struct Clock {
    origin: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Clock { origin: Instant::now() }
    }

    pub fn next_poll(&self, now: Instant, interval: Duration) -> Instant {
        let since_last = now.duration_since(self.origin).as_nanos() % interval.as_nanos();
        now + (interval - Duration::from_nanos(since_last as u64))
    }
}

/// The schedule of one env.
#[derive(Default)]
pub struct Timer(Mutex<Timing>);

#[derive(Default)]
struct Timing {
    next_poll: Option<Instant>,
    /// How many reconciles in a row have failed.
    failures: u32,
}

impl Timer {
    /// Called as a reconcile begins. A ref listing that started at the time it gives, or later, is fresh enough.
    ///
    /// For a poll that is the time when it was due, which is the same for all envs that poll together. It is never
    /// before `term_start`, since another replica may have published until then.
    pub fn begin(&self, term_start: Instant) -> Instant {
        let now = Instant::now();
        lock(&self.0).next_poll.take().filter(|poll| *poll <= now).unwrap_or(now).max(term_start)
    }

    pub fn until_next_poll(&self, clock: &Clock, interval: Duration) -> Duration {
        let now = Instant::now();
        let next_poll = clock.next_poll(now, interval);
        *lock(&self.0) = Timing { next_poll: Some(next_poll), failures: 0 };
        next_poll - now
    }

    /// Counts one more failure, and gives the pause after it.
    pub fn until_retry(&self, interval: Duration) -> Duration {
        let mut timing = lock(&self.0);
        timing.failures = timing.failures.saturating_add(1);
        backoff(timing.failures, interval)
    }
}

/// The pause after this many failures in a row. It doubles up to `interval`, and is shortened by up to half at random.
pub fn backoff(failures: u32, interval: Duration) -> Duration {
    let doubled = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    doubled.min(interval).mul_f64(1.0 - fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn envs_that_finish_at_different_times_poll_together() {
        let clock = Clock::start();
        let after = |seconds| clock.next_poll(clock.origin + Duration::from_secs(seconds), MINUTE) - clock.origin;
        assert_eq!([after(0), after(1), after(59), after(60)], [MINUTE, MINUTE, MINUTE, 2 * MINUTE]);
    }

    #[test]
    fn a_poll_that_fell_due_before_the_lead_was_regained_accepts_no_listing_from_then() {
        let earlier = Instant::now();
        let later = earlier + Duration::from_nanos(1);
        for (due, term_start) in [(earlier, later), (later, earlier)] {
            let timer = Timer(Mutex::new(Timing { next_poll: Some(due), failures: 0 }));
            assert_eq!(timer.begin(term_start), later);
        }
    }

    #[test]
    fn backoff_doubles_and_never_exceeds_the_interval() {
        for (failures, longest) in [(1, 750), (2, 1500), (4, 6000), (8, 60_000), (u32::MAX, 60_000)] {
            let pause = backoff(failures, MINUTE).as_millis();
            assert!((longest / 2..=longest).contains(&pause), "{pause} ms after {failures} failures");
        }
    }

    #[test]
    fn envs_that_fail_together_do_not_retry_together() {
        let pauses: HashSet<_> = (0..20).map(|_| backoff(3, MINUTE)).collect();
        assert!(pauses.len() > 10);
    }
}
