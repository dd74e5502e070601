//! How far one reconcile got, and what stopped it.

use std::sync::Arc;

use super::cluster::ApiError;
use crate::api::DiffCounts;
use crate::failure::Failure;
use crate::git::{CommitId, GitError};
use crate::publish::{self, PublishError, Published};
use crate::{diff, sandbox};

/// Each variant is the step at which the reconcile ended.
#[derive(Clone)]
pub enum Outcome {
    NotFetched(Problem),
    NotRendered(CommitId, Problem),
    NotValid(CommitId, Arc<Build>, Problem),
    NotPublished(CommitId, Arc<Build>, Problem),
    Done(CommitId, Arc<Build>, Delivery),
}

impl Outcome {
    pub fn commit(&self) -> Option<CommitId> {
        match self {
            Self::NotFetched(_) => None,
            Self::NotRendered(commit, _)
            | Self::NotValid(commit, ..)
            | Self::NotPublished(commit, ..)
            | Self::Done(commit, ..) => Some(*commit),
        }
    }

    pub fn build(&self) -> Option<&Arc<Build>> {
        match self {
            Self::NotFetched(_) | Self::NotRendered(..) => None,
            Self::NotValid(_, build, _) | Self::NotPublished(_, build, _) | Self::Done(_, build, _) => Some(build),
        }
    }

    pub fn ending(&self) -> Result<&Delivery, &Problem> {
        match self {
            Self::NotFetched(problem)
            | Self::NotRendered(_, problem)
            | Self::NotValid(.., problem)
            | Self::NotPublished(.., problem) => Err(problem),
            Self::Done(.., delivery) => Ok(delivery),
        }
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.ending().err()
    }

    pub fn is_transient(&self) -> bool {
        self.problem().is_some_and(|problem| problem.nature.is_transient())
    }
}

/// What status says of a render.
pub struct Build {
    pub path: String,
    pub files: usize,
    pub validation: String,
}

#[derive(Clone)]
pub enum Delivery {
    Published(Arc<Published>),
    /// `DiffOnly`, against this tip of the target branch.
    Compared(Option<CommitId>, DiffCounts),
}

impl Delivery {
    /// A commit of the target branch of which this is known to be true.
    pub fn known_tip(&self) -> Option<CommitId> {
        match self {
            Delivery::Published(published) => Some(published.commit),
            Delivery::Compared(tip, _) => *tip,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub reason: String,
    pub message: String,
    pub nature: Nature,
    /// The change that was not published.
    pub pending: Option<DiffCounts>,
}

/// Whether trying the same inputs again can help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    /// The path changed under our feet, so all is done again at once.
    Raced,
    /// It is retried with backoff.
    Transient,
    /// It is a stall that something we do not watch may end, so each poll tries again.
    Uncertain,
    /// It is a stall that a less busy machine may end, but each try may take the whole time limit.
    Costly,
    /// It is a stall until an input changes.
    Lasting,
}

impl Nature {
    pub fn is_transient(self) -> bool {
        matches!(self, Nature::Raced | Nature::Transient)
    }
}

impl Problem {
    pub fn new(nature: Nature, reason: &str, message: String) -> Self {
        Problem { reason: reason.to_owned(), message, nature, pending: None }
    }

    pub fn transient(reason: &str, message: String) -> Self {
        Self::new(Nature::Transient, reason, message)
    }

    pub fn lasting(reason: &str, message: String) -> Self {
        Self::new(Nature::Lasting, reason, message)
    }

    pub fn holding_back(self, pending: DiffCounts) -> Self {
        Problem { pending: Some(pending), ..self }
    }
}

impl From<diff::Counts> for DiffCounts {
    fn from(diff::Counts { added, changed, removed }: diff::Counts) -> Self {
        publish::Counts { added, changed, removed }.into()
    }
}

impl From<publish::Counts> for DiffCounts {
    fn from(counts: publish::Counts) -> Self {
        let number = |count| i64::try_from(count).unwrap_or(i64::MAX);
        DiffCounts { added: number(counts.added), changed: number(counts.changed), removed: number(counts.removed) }
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        Self::transient("ApiServerError", error.to_string())
    }
}

impl From<GitError> for Problem {
    fn from(error: GitError) -> Self {
        PublishError::Git(error).into()
    }
}

impl From<PublishError> for Problem {
    fn from(error: PublishError) -> Self {
        let nature = match &error {
            PublishError::Stale => Nature::Raced,
            error if error.is_transient() => Nature::Transient,
            PublishError::AdoptionHeld(_) => Nature::Lasting,
            // The owner of the path may be deleted, or the server's rules may change.
            _ => Nature::Uncertain,
        };
        Self::new(nature, error.reason(), error.to_string())
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self::new(nature_of(&failure), &failure.tag, failure.summary())
    }
}

pub fn nature_of(failure: &Failure) -> Nature {
    let has = |tags: &[&str]| failure.chain().any(|link| tags.contains(&link.tag.as_str()));
    if has(&[sandbox::UNAVAILABLE, sandbox::CACHE_DAMAGED, sandbox::DOWNLOAD_TIMED_OUT]) || is_failed_download(failure)
    {
        Nature::Transient
    } else if has(&[sandbox::LIMIT_EXCEEDED]) {
        Nature::Costly
    } else if has(&["ProcessError", "HelmRenderError", "HelmVersionTooLow", "RenderError"]) {
        Nature::Uncertain
    } else {
        Nature::Lasting
    }
}

fn is_failed_download(failure: &Failure) -> bool {
    let mut fields = failure.chain().filter(|link| link.tag == "ProcessError").flat_map(|link| &link.fields);
    fields.any(|(name, value)| name == "command" && value.starts_with("helm pull"))
}
