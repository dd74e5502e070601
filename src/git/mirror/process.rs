//! The child process of a git worker, as the controller sees it.
//!
//! A worker is a process, not a thread, for two reasons. libgit2 cannot be interrupted, but a process can be killed at
//! a deadline. And libgit2's list of CAs is global, so only in a process of its own does one Secret's CA stay untrusted
//! for the others.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt as _;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout_at};

use crate::base::child::{self, NO_CA_BUNDLE};
use crate::base::git_url::{RemoteUrl, Scheme};
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::remote::credentials::Route;
use crate::git::remote::protocol::WORKER_SUBCOMMAND;

/// The time by which a whole fetch or push must be over, however many steps it has.
#[derive(Clone, Copy)]
pub struct Deadline {
    at: Instant,
    length: Duration,
}

impl Deadline {
    pub fn after(length: Duration) -> Self {
        Deadline { at: Instant::now() + length, length }
    }

    /// Awaits `work`, but fails with a timeout that names `url` when the deadline passes.
    pub async fn limit<T>(self, url: &RemoteUrl, work: impl Future<Output = Result<T>>) -> Result<T> {
        timeout_at(self.at, work).await.unwrap_or_else(|_| {
            let length = humantime::format_duration(self.length);
            Err(GitError::new(ErrorKind::Timeout, format!("{url} timed out after {length} (--git-timeout)")))
        })
    }
}

/// Dropping this kills the process. If the controller dies instead, the worker sees its input close and exits.
pub struct WorkerProcess {
    _child: Child,
    input: ChildStdin,
    output: ChildStdout,
}

impl WorkerProcess {
    pub fn spawn(url: &RemoteUrl, route: &Route, home: &Path) -> Result<Self> {
        let mut command = Command::from(child::command(WORKER_SUBCOMMAND).map_err(cannot_start)?);
        command.env("HOME", home).envs(environment(url, route)).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = command.spawn().map_err(cannot_start)?;
        let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(cannot_start("it has no pipes"));
        };
        Ok(WorkerProcess { _child: child, input, output })
    }

    pub async fn ask<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<T> {
        match self.exchange(message).await {
            Ok(answer) => answer,
            Err(error) => Err(GitError::unavailable(format!("the git worker ended unexpectedly: {error}"))),
        }
    }

    /// The outer error is a failure to talk to the worker. The inner result is the worker's answer.
    async fn exchange<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> std::io::Result<Result<T>> {
        self.input.write_all(&child::encode(message)?).await?;
        child::receive(&mut self.output, u64::MAX).await
    }
}

/// The variables that tell a worker which proxy to use and which CAs to trust. Of two with one name, the later wins.
fn environment(url: &RemoteUrl, route: &Route) -> Vec<(&'static str, OsString)> {
    let inherited = |name: &'static str| Some((name, std::env::var_os(name)?));
    // libgit2 takes a proxy for HTTPS only. Given one for HTTP, it would send the server what was meant for the proxy.
    let proxy = route.proxy_for("https").filter(|_| !route.is_exempt(&url.host, url.port()));
    let has_tls_proxy = proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
    let mut variables = Vec::from_iter(proxy.map(|proxy| ("https_proxy", proxy.into())));
    variables.extend(["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(inherited));
    if url.scheme != Scheme::Https && !has_tls_proxy {
        variables.push((NO_CA_BUNDLE.0, NO_CA_BUNDLE.1.into()));
    }
    variables
}

fn cannot_start(cause: impl Display) -> GitError {
    GitError::unavailable(format!("cannot start a git worker: {cause}"))
}
