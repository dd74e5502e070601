//! Why a git operation failed.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::base::failure::{Failure, Kind};

pub type Result<T, E = GitError> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The credential is unusable or was refused, or the server could not prove who it is.
    Authentication,
    RefNotFound,
    UrlNotAllowed,
    /// The server said no to a push.
    Rejected,
    /// Other writers kept winning the race for the branch.
    Contended,
    Timeout,
    /// The mirror could not be read. It is thrown away.
    Damaged,
    Unavailable,
}

/// The message holds no credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct GitError {
    pub kind: ErrorKind,
    pub message: String,
}

impl GitError {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        GitError { kind, message: message.to_string() }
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
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        let kind = match error.kind {
            ErrorKind::Authentication => Kind::AuthenticationFailed,
            ErrorKind::RefNotFound => Kind::RefNotFound,
            ErrorKind::UrlNotAllowed => Kind::UrlNotAllowed,
            ErrorKind::Rejected => Kind::PushRejected,
            ErrorKind::Contended => Kind::PushContended,
            ErrorKind::Timeout | ErrorKind::Damaged | ErrorKind::Unavailable => Kind::GitUnavailable,
        };
        Failure::of(kind, error.message)
    }
}
