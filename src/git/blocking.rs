//! Keeps reads of a mirror off the async threads.

use super::error::GitError;

/// Runs `work` on a thread that may block. A panic in it becomes an error.
pub async fn blocking<T, E>(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, E>
where
    T: Send + 'static,
    E: From<GitError> + Send + 'static,
{
    tokio::task::spawn_blocking(work).await.map_err(GitError::unavailable)?
}
