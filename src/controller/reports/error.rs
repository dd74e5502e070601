//! Why there is no report.

use crate::base::failure::Failure;
use crate::git::GitError;

#[derive(Clone, Debug, PartialEq)]
pub enum ReportError {
    /// Too many reports are being worked on.
    Busy,
    /// The env has not been reconciled yet, so status names no commit.
    NotYet,
    /// Status says that the env's commit does not render, with this reason and message.
    NotRendered {
        reason: String,
        message: String,
    },
    Failed(Failure),
}

impl From<Failure> for ReportError {
    fn from(failure: Failure) -> Self {
        ReportError::Failed(failure)
    }
}

impl From<GitError> for ReportError {
    fn from(error: GitError) -> Self {
        ReportError::Failed(error.into())
    }
}
