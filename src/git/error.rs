//! Why a git operation failed.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::base::failure::{Failure, Kind};

pub type Result<T, E = GitError> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The credential is unusable or was refused, or the server could not prove who it is.
    Authentication,
    /// The server answered 404: there is no such repository, or the credential may not see it.
    RepositoryNotFound,
    RefNotFound,
    UrlNotAllowed,
    /// The server refused a push.
    Rejected,
    /// Other writers kept winning the race for the branch.
    Contended,
    Timeout,
    /// The local mirror could not be read or written. It is discarded, and the next fetch starts a new one.
    Damaged,
    /// Any other failure, such as a server that cannot be reached.
    Unavailable,
}

/// A failed git operation. Neither the message nor the hint holds a credential, so both may be shown to users.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitError {
    pub kind: ErrorKind,
    /// What went wrong.
    pub message: String,
    /// What the user can do about it.
    hint: Option<String>,
}

impl GitError {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        GitError { kind, message: message.to_string(), hint: None }
    }

    pub fn authentication(message: impl Display) -> Self {
        Self::new(ErrorKind::Authentication, message)
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub fn damaged(cause: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("the local mirror cannot be used: {cause}"))
    }

    pub(super) fn with_hint(self, hint: &str) -> Self {
        GitError { hint: Some(hint.to_owned()), ..self }
    }

    /// Rewrites both the message and the hint.
    pub(super) fn map_text(self, rewrite: impl Fn(&str) -> String) -> Self {
        GitError { kind: self.kind, message: rewrite(&self.message), hint: self.hint.as_deref().map(rewrite) }
    }
}

impl Display for GitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for GitError {}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        let kind = match error.kind {
            ErrorKind::Authentication => Kind::AuthenticationFailed,
            ErrorKind::RefNotFound => Kind::RefNotFound,
            ErrorKind::UrlNotAllowed => Kind::UrlNotAllowed,
            ErrorKind::Rejected => Kind::PushRejected,
            ErrorKind::Contended => Kind::PushContended,
            ErrorKind::RepositoryNotFound | ErrorKind::Timeout | ErrorKind::Damaged | ErrorKind::Unavailable => {
                Kind::GitUnavailable
            }
        };
        Failure::of(kind, error.message).with_hint(error.hint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_is_shown_after_the_message_and_is_masked_like_it() {
        let error = GitError::authentication("bad sesame").with_hint("replace sesame");
        let masked = error.map_text(|text| text.replace("sesame", "***"));
        assert_eq!(masked.to_string(), "bad ***; replace ***");
        assert_eq!(Failure::from(masked).summary(), "bad ***; replace ***");
    }
}
