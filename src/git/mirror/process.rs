//! The controller's end of a git worker. libgit2 cannot be interrupted, and its CA list is global; a process can be
//! killed at a deadline, and trusts only its own Secret's CA.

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

const PROXY_VARIABLES: [&str; 6] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"];

/// When one whole operation must be over.
#[derive(Clone, Copy)]
pub struct Deadline {
    at: Instant,
    length: Duration,
}

impl Deadline {
    pub fn after(length: Duration) -> Self {
        Deadline { at: Instant::now() + length, length }
    }

    pub async fn limit<T>(self, url: &RemoteUrl, work: impl Future<Output = Result<T>>) -> Result<T> {
        timeout_at(self.at, work).await.unwrap_or_else(|_| {
            let length = humantime::format_duration(self.length);
            Err(GitError::new(ErrorKind::Timeout, format!("{url} timed out after {length} (--git-timeout)")))
        })
    }
}

/// Dropping it kills the process. If the controller dies, the worker sees its input close and exits.
pub struct Process {
    _child: Child,
    input: ChildStdin,
    output: ChildStdout,
}

impl Process {
    pub fn spawn(url: &RemoteUrl, route: &Route, home: &std::path::Path) -> Result<Self> {
        let mut command = Command::from(child::command(WORKER_SUBCOMMAND).map_err(cannot_start)?);
        command.env("HOME", home).envs(variables(url, route)).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = command.spawn().map_err(cannot_start)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| cannot_start("it has no pipes"))?;
        Ok(Process { _child: child, input, output })
    }

    pub async fn ask<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<T> {
        let exchange = async {
            self.input.write_all(&child::encode(message)?).await?;
            child::receive::<Result<T>>(&mut self.output, u64::MAX).await
        };
        exchange.await.map_err(|error| GitError::unavailable(format!("the git worker ended unexpectedly: {error}")))?
    }
}

fn variables(url: &RemoteUrl, route: &Route) -> Vec<(&'static str, std::ffi::OsString)> {
    let inherited = |name: &'static str| Some((name, std::env::var_os(name)?));
    let mut variables: Vec<_> = match &route.proxy {
        Some(proxy) => vec![("https_proxy", proxy.into()), ("http_proxy", proxy.into())],
        None => PROXY_VARIABLES.into_iter().filter_map(inherited).collect(),
    };
    variables.extend(route.no_proxy.as_ref().map(|hosts| ("no_proxy", hosts.into())));
    let has_tls_proxy = variables.iter().any(|(_, value)| value.as_encoded_bytes().starts_with(b"https:"));
    variables.extend(["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(inherited));
    if url.scheme != Scheme::Https && !has_tls_proxy {
        variables.push((NO_CA_BUNDLE.0, NO_CA_BUNDLE.1.into()));
    }
    variables
}

fn cannot_start(cause: impl std::fmt::Display) -> GitError {
    GitError::unavailable(format!("cannot start a git worker: {cause}"))
}
