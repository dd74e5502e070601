//! Credentials, trust and errors of one connection, with libgit2's unsafe defaults turned off.

use std::cell::{Cell, RefCell};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use git2::cert::Cert;
use git2::{
    AutotagOption, CertificateCheckStatus, Cred, CredentialType, ErrorClass, ErrorCode, FetchOptions, ProxyOptions,
    PushOptions, RemoteCallbacks, RemoteRedirect,
};

use super::scratch_repo::ScratchRepo;
use crate::git::error::{GitError, Result};
use crate::git::remote::credentials::{Login, SshLogin};
use crate::git::remote::protocol::Remote;

/// The server's messages are cut to their last bytes, where a hook states its verdict.
const MAX_SERVER_BYTES: usize = 4096;

pub struct Connection<'a> {
    remote: &'a Remote,
    /// Sent with the first request, which saves a round trip and suits servers that hide a private repository.
    header: Option<String>,
    has_offered_key: Cell<bool>,
    /// Why a callback stopped the connection; libgit2 would replace the text.
    abort_reason: RefCell<Option<GitError>>,
    server_text: RefCell<Vec<u8>>,
}

/// Sets what libgit2 takes from the whole process.
pub fn prepare(remote: &Remote, scratch_repo: &ScratchRepo) -> Result<()> {
    if let Some(ca) = &remote.ca {
        let file = scratch_repo.write("ca.pem", ca)?;
        // SAFETY: no other thread of a worker calls libgit2.
        unsafe { git2::opts::set_ssl_cert_file(file) }
            .map_err(|_| GitError::authentication("the Secret's `ca.crt` holds no valid certificate"))?;
    }
    if let Login::Ssh(ssh) = &remote.login {
        // libgit2 asks the server for the types of key that this file has. The worker's home is its scratch_repo.
        let lines = ssh.host_keys.iter().map(|key| format!("{} {} {}\n", ssh.host_name, key.algorithm, key.base64));
        scratch_repo.write(".ssh/known_hosts", &lines.collect::<String>())?;
    }
    Ok(())
}

/// Turns off Nagle's algorithm on the connection that is open. libgit2 writes a request's head and body apart, so each
/// request would wait 40 ms for a delayed acknowledgement. It hides its socket, but a worker has few descriptors.
pub fn send_without_delay() {
    let on: libc::c_int = 1;
    for descriptor in 3..64 {
        // SAFETY: the value outlives the call, which fails harmlessly on all but a TCP socket.
        unsafe {
            let (value, size) = ((&raw const on).cast(), size_of_val(&on) as libc::socklen_t);
            libc::setsockopt(descriptor, libc::IPPROTO_TCP, libc::TCP_NODELAY, value, size);
        }
    }
}

impl<'a> Connection<'a> {
    pub fn new(remote: &'a Remote) -> Self {
        let header = remote.login.authorization().map(|value| format!("Authorization: {value}"));
        Connection {
            remote,
            header,
            has_offered_key: false.into(),
            abort_reason: None.into(),
            server_text: Vec::new().into(),
        }
    }

    pub fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        callbacks.credentials(|_, _, wanted| self.credential(wanted));
        // Not for TLS, where accepting a certificate in the callback would turn its verification off.
        if let Login::Ssh(ssh) = &self.remote.login {
            callbacks.certificate_check(|certificate, _| self.check_host_key(ssh, certificate));
        }
        callbacks.sideband_progress(|bytes| {
            let mut text = self.server_text.borrow_mut();
            text.extend_from_slice(bytes);
            let excess = text.len().saturating_sub(MAX_SERVER_BYTES);
            // Whole lines go, so that no half of a credential is left for the mask to miss.
            let cut = (excess > 0).then(|| text[excess..].iter().position(|byte| *byte == b'\n').unwrap_or(0) + excess);
            text.drain(..cut.unwrap_or(0));
            true
        });
        callbacks
    }

    pub fn fetch_options(&self, depth: u32) -> FetchOptions<'_> {
        let mut options = FetchOptions::new();
        options.remote_callbacks(self.callbacks()).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
        options.custom_headers(self.header.as_deref().as_slice()).download_tags(AutotagOption::None);
        options.depth(depth.try_into().unwrap_or(0));
        options
    }

    pub fn push_options<'c>(&self, callbacks: RemoteCallbacks<'c>) -> PushOptions<'c> {
        let mut options = PushOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
        options.custom_headers(self.header.as_deref().as_slice());
        options
    }

    /// What the server and its hooks printed.
    pub fn server_text(&self) -> String {
        let text = String::from_utf8_lossy(&self.server_text.borrow()).into_owned();
        let lines = text.split(['\n', '\r']).map(|line| line.replace(char::is_control, " ").trim().to_owned());
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }

    pub fn explain(&self, error: git2::Error) -> GitError {
        let (url, cause) = (&self.remote.url, error.message().trim());
        if let Some(reason) = self.abort_reason.take() {
            return reason;
        }
        match (error.code(), error.class()) {
            (ErrorCode::Certificate, _) => self
                .authentication_error(&format!("the server's TLS certificate is not trusted ({cause})"))
                .with_hint("a private CA goes in the Secret's `ca.crt`"),
            (ErrorCode::Auth, ErrorClass::Http) if !cause.starts_with("proxy") => self.login_refused(),
            (ErrorCode::Auth, _) => self.authentication_error(cause),
            (_, ErrorClass::Ssh) if self.has_offered_key.get() && cause.contains("authenticate") => {
                self.authentication_error(cause).with_hint("check the private key and its `password`")
            }
            (_, ErrorClass::Ssh) if cause.contains("Unable to exchange encryption keys") => self
                .authentication_error(cause)
                .with_hint("the server may have no host key of a type that `known_hosts` lists"),
            (_, ErrorClass::Http) if cause.ends_with(": 403") => {
                self.authentication_error("access is denied (HTTP 403)")
            }
            // A new token can look like this for some seconds, so it is worth another try.
            (_, ErrorClass::Http) if cause.ends_with(": 404") => {
                GitError::unavailable(format!("{url}: no such repository, or the credential may not see it (HTTP 404)"))
            }
            (_, ErrorClass::Odb | ErrorClass::Zlib | ErrorClass::Object | ErrorClass::Tree) => GitError::damaged(cause),
            _ => GitError::unavailable(format!("{url}: {cause}")),
        }
    }

    fn authentication_error(&self, why: &str) -> GitError {
        GitError::authentication(format!("{}: {why}", self.remote.url))
    }

    fn login_refused(&self) -> GitError {
        match self.remote.login {
            Login::Anonymous => {
                self.authentication_error("the server asks for credentials").with_hint("name a Secret in `secretRef`")
            }
            Login::Ssh(_) => self.authentication_error("the server refused the SSH key"),
            Login::Basic { .. } | Login::Bearer(_) => self.authentication_error("the server refused the credentials"),
        }
    }

    /// libgit2 asks again after each refusal, over SSH without end.
    fn credential(&self, wanted: CredentialType) -> Result<Cred, git2::Error> {
        match &self.remote.login {
            Login::Ssh(ssh) if wanted.contains(CredentialType::USERNAME) => Cred::username(&ssh.user),
            Login::Ssh(ssh) if wanted.contains(CredentialType::SSH_MEMORY) && !self.has_offered_key.replace(true) => {
                Cred::ssh_key_from_memory(&ssh.user, None, &ssh.key, ssh.passphrase.as_deref())
            }
            _ => Err(self.abort(self.login_refused())),
        }
    }

    fn check_host_key(&self, ssh: &SshLogin, certificate: &Cert) -> Result<CertificateCheckStatus, git2::Error> {
        let presented = certificate.as_hostkey().and_then(|key| key.hostkey()).map(|key| STANDARD.encode(key));
        if ssh.host_keys.iter().any(|key| Some(&key.base64) == presented.as_ref()) {
            return Ok(CertificateCheckStatus::CertificateOk);
        }
        let why = format!("the host key of {} is not one that the Secret's `known_hosts` lists", ssh.host_name);
        Err(self.abort(self.authentication_error(&why)))
    }

    /// Returns the error with which a callback stops the connection, and saves `reason` for [`Self::explain`].
    fn abort(&self, reason: GitError) -> git2::Error {
        self.abort_reason.replace(Some(reason));
        git2::Error::from_str("refused")
    }
}

/// From the worker's environment.
fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}
