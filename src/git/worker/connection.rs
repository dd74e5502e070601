//! The libgit2 callbacks and options for one connection to a server: how it logs in, whom it trusts, and what its
//! errors mean. libgit2's unsafe defaults, such as following redirects, are turned off.

use std::cell::{Cell, RefCell};
use std::str::Utf8Chunk;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use git2::cert::Cert;
use git2::{
    AutotagOption, CertificateCheckStatus, Cred, CredentialType, ErrorClass, ErrorCode, FetchOptions, ProxyOptions,
    PushOptions, RemoteCallbacks, RemoteRedirect,
};

use super::scratch_repo::ScratchRepo;
use crate::base::trust;
use crate::git::error::{ErrorKind, GitError, Result};
use crate::git::remote::credentials::{Login, SshLogin};
use crate::git::remote::protocol::Remote;

/// How much of the server's output is kept. The end is kept, because that is where a hook says why it refused a push.
const MAX_SERVER_BYTES: usize = 4096;

pub struct Connection<'a> {
    remote: &'a Remote,
    /// The `Authorization` header. It is sent with the first request, which saves a round trip. That also suits servers
    /// that hide a private repository instead of asking for credentials.
    header: Option<String>,
    has_offered_key: Cell<bool>,
    /// Why a callback stopped the connection. It is saved here because libgit2 would replace the text of the callback's
    /// error.
    abort_reason: RefCell<Option<GitError>>,
    server_text: RefCell<Vec<u8>>,
}

/// Sets up the trust that libgit2 cannot take for a single connection: the Secret's CA and its `known_hosts`.
pub fn prepare(remote: &Remote, scratch_repo: &ScratchRepo) -> Result<()> {
    trust::accept_intermediate_cas();
    if let Some(ca) = &remote.ca {
        let file = scratch_repo.write("ca.pem", ca)?;
        // SAFETY: no other thread of a worker calls libgit2.
        unsafe { git2::opts::set_ssl_cert_file(file) }
            .map_err(|_| GitError::authentication("the Secret's `ca.crt` holds no valid certificate"))?;
    }
    if let Login::Ssh(ssh) = &remote.login {
        // libgit2 asks the server for the types of host key that `~/.ssh/known_hosts` lists. The worker's home
        // directory is its scratch folder.
        let lines = ssh.host_keys.iter().map(|key| format!("{} {} {}\n", ssh.host_name, key.algorithm, key.base64));
        scratch_repo.write(".ssh/known_hosts", &lines.collect::<String>())?;
    }
    Ok(())
}

/// Turns off Nagle's algorithm on the open connection. libgit2 writes a request's head and body separately, so each
/// request would otherwise wait 40 ms for a delayed acknowledgement.
///
/// libgit2 does not expose its socket. A worker has few file descriptors, so the option is set on all the low ones.
pub fn send_without_delay() {
    let on: libc::c_int = 1;
    for descriptor in 3..64 {
        let value = (&raw const on).cast();
        let size = size_of_val(&on) as libc::socklen_t;
        // SAFETY: the value outlives the call, which fails harmlessly on anything but a TCP socket.
        unsafe { libc::setsockopt(descriptor, libc::IPPROTO_TCP, libc::TCP_NODELAY, value, size) };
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
        // The callback is set for SSH only. With TLS, accepting a certificate in it would turn verification off.
        if let Login::Ssh(ssh) = &self.remote.login {
            callbacks.certificate_check(|certificate, _| self.check_host_key(ssh, certificate));
        }
        callbacks.sideband_progress(|bytes| {
            self.record_server_text(bytes);
            true
        });
        callbacks
    }

    fn record_server_text(&self, bytes: &[u8]) {
        let mut text = self.server_text.borrow_mut();
        text.extend_from_slice(bytes);
        // The mask would not recognise half of a credential. So it is applied before the cut, and there is room for
        // the longest spelling of a credential whose end has not arrived yet.
        let limit = MAX_SERVER_BYTES + 3 * self.header.as_ref().map_or(0, String::len);
        if text.len() > limit {
            let scrub =
                |chunk: Utf8Chunk| [self.remote.login.scrub(chunk.valid()).as_bytes(), chunk.invalid()].concat();
            let masked: Vec<u8> = text.utf8_chunks().flat_map(scrub).collect();
            *text = masked[masked.len().saturating_sub(limit)..].to_vec();
        }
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

    /// Turns an error of libgit2 on this connection into one that a user can act on.
    pub fn explain(&self, error: git2::Error) -> GitError {
        let url = &self.remote.url;
        let cause = error.message().trim();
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
            // A new token can get a 404 for some seconds, so this is tried again like an outage.
            (_, ErrorClass::Http) if cause.ends_with(": 404") => {
                let message = format!("{url}: no such repository, or the credential may not see it (HTTP 404)");
                GitError::new(ErrorKind::RepositoryNotFound, message)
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

    /// Answers libgit2's request for a credential. libgit2 asks again after each refusal, over SSH without end, so the
    /// key is offered only once. HTTP credentials were sent in the header, so a request for them means a refusal.
    fn credential(&self, wanted: CredentialType) -> Result<Cred, git2::Error> {
        match &self.remote.login {
            Login::Ssh(ssh) if wanted.contains(CredentialType::USERNAME) => Cred::username(&ssh.user),
            Login::Ssh(ssh) if wanted.contains(CredentialType::SSH_MEMORY) && !self.has_offered_key.get() => {
                self.has_offered_key.set(true);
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

/// Options that take the proxy from the worker's environment variables.
fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_credential_is_left_where_a_long_line_is_cut() {
        for password in ["Zß".repeat(10), "Zß".repeat(2000)] {
            let login = Login::Basic { user: "ci".to_owned(), password: password.clone() };
            let remote = Remote { url: String::new(), is_local: false, login, ca: None };
            for packet_bytes in [97, 1000, 65_000] {
                let connection = Connection::new(&remote);
                let line = format!("{}the end", format!("{password} and so on ").repeat(100_000 / password.len()));
                line.as_bytes().chunks(packet_bytes).for_each(|packet| connection.record_server_text(packet));
                let shown = remote.login.scrub(&connection.server_text());
                assert!(shown.ends_with("*** and so on the end") && !shown.contains(['Z', 'ß']), "{shown}");
                assert!(
                    shown.len() <= MAX_SERVER_BYTES + 3 * connection.header.unwrap().len(),
                    "{} bytes",
                    shown.len()
                );
            }
        }
    }
}
