//! The time for which this replica leads without a break.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::base::lock;

/// Clones share the end. A term that is over stays over: a replica that leads again does so in a new one.
#[derive(Clone)]
pub struct Term {
    pub start: Instant,
    end: Arc<Mutex<Option<Instant>>>,
}

impl Term {
    /// The term of a controller without leader election.
    pub fn endless() -> Self {
        Term { start: Instant::now(), end: Arc::default() }
    }

    pub fn until(end: Instant) -> Self {
        Term { start: Instant::now(), end: Arc::new(Mutex::new(Some(end))) }
    }

    /// `None` for an endless term.
    pub fn end(&self) -> Option<Instant> {
        *lock(&self.end)
    }

    /// This asks the clock, so it is right at once in a process that has just woken from a pause.
    pub fn is_over(&self) -> bool {
        self.end().is_some_and(|end| end <= Instant::now())
    }

    pub fn extend_to(&self, later: Instant) {
        if let Some(end) = lock(&self.end).as_mut().filter(|end| **end > Instant::now()) {
            *end = later;
        }
    }

    pub fn end_now(&self) {
        *lock(&self.end) = Some(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_renewal_whose_answer_comes_too_late_does_not_revive_a_term() {
        let now = Instant::now();
        let (running, run_out) = (Term::until(now + HOUR), Term::until(now));
        for term in [&running, &run_out] {
            term.extend_to(now + 2 * HOUR);
        }
        assert_eq!((running.end(), running.is_over()), (Some(now + 2 * HOUR), false));
        assert_eq!((run_out.end(), run_out.is_over()), (Some(now), true));
    }
}
