//! When an env is looked at next.

use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(750);

/// Polls fall on multiples of the interval since one moment, so envs wake together and share one ref listing.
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

/// The pause after the given number of failures in a row: doubling, shortened by up to a half at random.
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
