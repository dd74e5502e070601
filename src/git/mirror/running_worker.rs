//! Starts a git worker for a repository and talks to it, within the repository's timeout.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::process::{Deadline, WorkerProcess};
use super::repository::{Repository, Shared, WorkerPermit};
use super::store::Store;
use crate::base::git_url::Scheme;
use crate::git::error::{ErrorKind, Result};
use crate::git::remote::credentials::Login;
use crate::git::remote::listing::Tip;
use crate::git::remote::protocol::{Remote, Request, Task};

/// A worker that has been given a task. Dropping this kills the process, removes its scratch folder and releases its
/// permit, in that order.
pub struct RunningWorker {
    process: WorkerProcess,
    scratch: TempDir,
    permit: WorkerPermit,
    repository: Repository,
    deadline: Deadline,
    /// The login that the worker was given, kept so that it can be masked in the worker's errors.
    login: Login,
}

impl RunningWorker {
    /// Starts a worker on `task`, and returns it with its first answer. [`Task`] says which type each answer has.
    pub async fn start<T: DeserializeOwned>(
        repository: &Repository,
        permit: WorkerPermit,
        task: Task,
    ) -> Result<(Self, T)> {
        let Shared { url, credentials, timeout, .. } = &*repository.0;
        let deadline = Deadline::after(*timeout);
        let login = match &credentials.tokens {
            _ if matches!(task, Task::Compact { .. }) => Login::Anonymous,
            Some(tokens) => deadline.limit(url, tokens.login(&credentials.route)).await?,
            None => credentials.login.clone(),
        };
        let scratch = permit.store.create_scratch_folder()?;
        let process = WorkerProcess::spawn(url, &credentials.route, scratch.path())?;
        let remote = Remote {
            url: url.to_string(),
            is_local: url.scheme == Scheme::Local,
            login: login.clone(),
            ca: credentials.route.ca.clone(),
        };
        let request = Request { remote, store: permit.store.folder().into(), scratch: scratch.path().into(), task };
        let mut worker = RunningWorker { process, scratch, permit, repository: repository.clone(), deadline, login };
        let answer = worker.ask(&request).await?;
        Ok((worker, answer))
    }

    /// Sends `message` and waits for the answer. If the error shows that the token was refused or that the store is
    /// damaged, the token or the store is dropped, so that the next worker gets a new one.
    pub async fn ask<T: DeserializeOwned>(&mut self, message: &(impl Serialize + Sync)) -> Result<T> {
        let Shared { url, credentials, .. } = &*self.repository.0;
        let error = match self.deadline.limit(url, self.process.ask(message)).await {
            Ok(answer) => return Ok(answer),
            Err(error) => error.map_text(|text| self.login.scrub(text)),
        };
        match (error.kind, &credentials.tokens) {
            (ErrorKind::Authentication, Some(tokens)) => tokens.forget_token().await,
            (ErrorKind::RepositoryNotFound, Some(tokens)) => tokens.doubt_token().await,
            (ErrorKind::Damaged, _) => self.permit.store.discard(),
            _ => {}
        }
        Err(error)
    }

    /// Tells a worker that has listed the refs that there is nothing to download, so that it disconnects properly.
    /// Killing it instead would fill an SSH server's log with errors.
    pub fn hang_up(mut self) {
        tokio::spawn(async move { self.ask::<()>(&None::<Tip>).await });
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.permit.store
    }

    pub fn scratch_folder(&self) -> &Path {
        self.scratch.path()
    }
}
