//! When a short-lived token is used again, and when a new one is asked for.

use std::time::{Duration, SystemTime};

use crate::git::GitError;

/// The fraction of a token's lifetime after which it is replaced.
const RENEW_AT: f64 = 0.8;
/// How long a token may get 404 before it is replaced. A new token can get that for some seconds.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);
/// The repository may really be missing, so each replacement gets four times as long, up to this.
const LONGEST_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct TokenCache {
    token: Option<Token>,
    /// How many tokens were replaced for getting 404, since one last served without any.
    replaced_in_vain: u32,
    /// Until when the forge wants no request, and the error with which it said so.
    pause: Option<(SystemTime, GitError)>,
}

struct Token {
    text: String,
    renew_at: SystemTime,
    expires_at: SystemTime,
    first_not_found: Option<SystemTime>,
}

impl TokenCache {
    /// The token to use, or why there is none for now. `None` means that a new one should be asked for.
    pub fn answer(&self, now: SystemTime) -> Option<Result<String, GitError>> {
        let pause = self.pause.as_ref().filter(|(until, _)| now < *until);
        match &self.token {
            Some(token) if now < token.renew_at || (pause.is_some() && now < token.expires_at) => {
                Some(Ok(token.text.clone()))
            }
            _ => pause.map(|(_, error)| Err(error.clone())),
        }
    }

    pub fn store(&mut self, text: String, now: SystemTime, expires_at: SystemTime) {
        if self.token.as_ref().is_some_and(|old| old.first_not_found.is_none()) {
            self.replaced_in_vain = 0;
        }
        let renew_at = now + expires_at.duration_since(now).unwrap_or_default().mul_f64(RENEW_AT);
        self.token = Some(Token { text, renew_at, expires_at, first_not_found: None });
    }

    pub fn pause(&mut self, until: SystemTime, error: GitError) {
        self.pause = Some((until, error));
    }

    pub fn forget(&mut self) {
        self.token = None;
    }

    /// Notes that the git server answered 404 to the token.
    pub fn not_found(&mut self, now: SystemTime) {
        let Some(token) = &mut self.token else { return };
        let patience = FIRST_PATIENCE.saturating_mul(4u32.saturating_pow(self.replaced_in_vain)).min(LONGEST_PATIENCE);
        if now >= *token.first_not_found.get_or_insert(now) + patience {
            self.forget();
            self.replaced_in_vain += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    /// The times at which a token is asked for, if the repository is tried each second.
    fn renewals(seconds: u64, is_found: impl Fn(u64) -> bool) -> Vec<u64> {
        let (mut cache, mut times) = (TokenCache::default(), Vec::new());
        for now in 0..seconds {
            if cache.answer(at(now)).is_none() {
                cache.store("token".to_owned(), at(now), at(now + 3600));
                times.push(now);
            }
            if !is_found(now) {
                cache.not_found(at(now));
            }
        }
        times
    }

    #[test]
    fn a_token_that_keeps_getting_404_is_replaced_ever_more_rarely() {
        assert_eq!(renewals(2000, |_| false), [0, 6, 27, 108, 429, 1030, 1631]);
    }

    #[test]
    fn a_new_token_may_get_404_for_some_seconds() {
        assert_eq!(renewals(3000, |now| now > 3), [0, 2880]);
    }

    #[test]
    fn a_token_that_served_its_time_makes_the_next_replacement_quick_again() {
        assert_eq!(renewals(3010, |now| (27..3000).contains(&now)), [0, 6, 27, 2907, 3006]);
    }

    #[test]
    fn during_a_pause_the_old_token_serves_until_it_expires_and_none_is_asked_for() {
        let (mut cache, limit) = (TokenCache::default(), GitError::unavailable("rate limit"));
        cache.store("old".to_owned(), at(0), at(100));
        assert_eq!(cache.answer(at(80)), None);
        cache.pause(at(140), limit.clone());
        assert_eq!(cache.answer(at(99)), Some(Ok("old".to_owned())));
        assert_eq!(cache.answer(at(139)), Some(Err(limit)));
        assert_eq!(cache.answer(at(140)), None);
    }
}
