//! Why a render was not published.

use crate::git::GitError;

pub type Result<T, E = PublishError> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum PublishError {
    #[error(transparent)]
    Git(#[from] GitError),
    /// The path is another env's, or no place for output.
    #[error("{0}")]
    PathConflict(String),
    #[error("{0}")]
    AdoptionHeld(String),
    /// The guards judged files that are no longer there: plan again.
    #[error("the target path changed while the commit was being prepared")]
    Stale,
}

impl PublishError {
    /// The reason of the condition that reports this error.
    pub fn reason(&self) -> &'static str {
        match self {
            PublishError::Git(error) => error.reason(),
            PublishError::PathConflict(_) => "PathConflict",
            PublishError::AdoptionHeld(_) => "AdoptionHeld",
            PublishError::Stale => "PushRejected",
        }
    }

    pub fn is_transient(&self) -> bool {
        match self {
            PublishError::Git(error) => error.is_transient(),
            PublishError::PathConflict(_) | PublishError::AdoptionHeld(_) => false,
            PublishError::Stale => true,
        }
    }
}
