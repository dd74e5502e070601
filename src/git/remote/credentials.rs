//! Reads a Secret's data, under Flux's or Argo CD's key names, into what one URL needs.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::hosts::check_host;
use super::known_hosts::{self, HostKey};
use crate::base::git_url::RemoteUrl;
use crate::base::mask::Mask;
use crate::git::error::{GitError, Result};
use crate::git::secret::{Keys, SecretData};

const CLIENT_CERTIFICATE_KEYS: [&str; 6] =
    ["tls.crt", "tls.key", "tlsClientCertData", "tlsClientCertKey", "certFile", "keyFile"];

/// What a worker proves itself with. It has no `Debug`, to keep it out of logs.
#[derive(Clone, Serialize, Deserialize)]
pub enum Login {
    Anonymous,
    Basic { user: String, password: String },
    Bearer(String),
    Ssh(SshLogin),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SshLogin {
    pub user: String,
    pub key: String,
    pub passphrase: Option<String>,
    /// The server as `known_hosts` spells it.
    pub host_name: String,
    pub host_keys: Vec<HostKey>,
}

impl Login {
    /// The value of the `Authorization` header.
    pub fn authorization(&self) -> Option<String> {
        match self {
            Login::Basic { user, password } => Some(format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))),
            Login::Bearer(token) => Some(format!("Bearer {token}")),
            Login::Anonymous | Login::Ssh(_) => None,
        }
    }

    /// Masks the credential in text from the server, whose hooks may echo it.
    pub fn scrub(&self, text: &str) -> String {
        let secret = match self {
            Login::Basic { user, password } if password.is_empty() => Some(user),
            Login::Basic { password, .. } | Login::Bearer(password) => Some(password),
            Login::Anonymous | Login::Ssh(_) => None,
        };
        let header = self.authorization();
        let encoded = header.as_deref().and_then(|header| header.split(' ').nth(1));
        Mask::of(encoded.into_iter().chain(secret.map(String::as_str))).replace(text, "***")
    }
}

/// How HTTP servers are reached and trusted.
#[derive(Clone, Default)]
pub struct Route {
    /// PEM certificates, trusted beside the system's.
    pub ca: Option<String>,
    /// Replaces the controller's own proxy variables.
    pub proxy: Option<String>,
    pub no_proxy: Option<String>,
}

/// Trades a long-lived key for short-lived tokens, as a GitHub App does. `forge` has the implementations.
pub trait TokenSource: Send + Sync {
    /// A login with a token that is valid now.
    fn login<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, Result<Login>>;
    /// Called when the server has refused the token, so that the next login gets a new one.
    fn forget_token(&self) -> BoxFuture<'_, ()>;
}

/// Gives the token source that a Secret describes for a repository, if any. The last argument is `--allowed-hosts`.
pub type ReadTokenSource = fn(Keys, &RemoteUrl, Option<&[String]>) -> Result<Option<Box<dyn TokenSource>>>;

pub struct Credentials {
    pub login: Login,
    /// If there is one, its token replaces `login`.
    pub tokens: Option<Box<dyn TokenSource>>,
    pub route: Route,
}

impl Credentials {
    pub fn read(
        url: &RemoteUrl,
        secret: Option<&SecretData>,
        allowed_hosts: Option<&[String]>,
        read_token_source: ReadTokenSource,
    ) -> Result<Self> {
        let keys = Keys(secret);
        if url.is_ssh() {
            return Ok(Credentials { login: ssh_login(url, keys)?, tokens: None, route: Route::default() });
        }
        if !url.is_http() {
            return Ok(Credentials { login: Login::Anonymous, tokens: None, route: Route::default() });
        }
        refuse_unsupported(keys)?;
        let credentials = Credentials {
            login: http_login(url, keys)?,
            tokens: read_token_source(keys, url, allowed_hosts)?,
            route: route(keys, allowed_hosts)?,
        };
        let Credentials { login, tokens, route } = &credentials;
        let is_unused =
            matches!(login, Login::Anonymous) && tokens.is_none() && route.ca.is_none() && route.proxy.is_none();
        // Argo CD describes a public repository with a Secret that has only `url`.
        if is_unused && secret.is_some_and(|secret| !secret.contains_key("url")) {
            return Err(GitError::authentication(format!(
                "the Secret has no key that applies to {url}: expected `username` and `password`, `bearerToken`, \
                 `githubAppID` or `ca.crt`"
            )));
        }
        Ok(credentials)
    }
}

fn refuse_unsupported(keys: Keys) -> Result<()> {
    if let Some(name) = CLIENT_CERTIFICATE_KEYS.iter().find(|name| keys.get(&[name]).is_some()) {
        let message = format!("the Secret has `{name}`, but TLS client certificates are not supported");
        return Err(GitError::authentication(message));
    }
    if keys.get(&["insecure"]).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        let message = "the Secret has `insecure`, but servers are always verified: put their CA in `ca.crt`";
        return Err(GitError::authentication(message));
    }
    Ok(())
}

fn http_login(url: &RemoteUrl, keys: Keys) -> Result<Login> {
    let user = keys.get(&["username"]).or_else(|| url.user.clone());
    match (keys.get(&["bearerToken"]), keys.get(&["password"])) {
        (Some(_), Some(_)) => {
            Err(GitError::authentication("the Secret has both `bearerToken` and `password`: keep one"))
        }
        (Some(token), None) if token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Login::Bearer(token)),
        (Some(_), None) => {
            Err(GitError::authentication("the Secret's `bearerToken` has a space or a control character"))
        }
        (None, password) => Ok(match (user, password.or_else(|| url.password.clone())) {
            (None, None) => Login::Anonymous,
            (user, password) => {
                Login::Basic { user: user.unwrap_or_else(|| "git".to_owned()), password: password.unwrap_or_default() }
            }
        }),
    }
}

fn ssh_login(url: &RemoteUrl, keys: Keys) -> Result<Login> {
    let (key, passphrase) = keys.ssh_key()?;
    let host_name = known_hosts::host_name(&url.host, url.port());
    let known_hosts = keys.get(&["known_hosts"]).ok_or_else(|| {
        GitError::authentication(format!("SSH needs `known_hosts` in the Secret, with the key of {host_name}"))
    })?;
    let host_keys = known_hosts::keys_of(&known_hosts, &url.host, url.port());
    if host_keys.is_empty() {
        return Err(GitError::authentication(format!("the Secret's `known_hosts` has no host key for {host_name}")));
    }
    let user = url.user.clone().or_else(|| keys.get(&["username"])).unwrap_or_else(|| "git".to_owned());
    Ok(Login::Ssh(SshLogin { user, key, passphrase, host_name, host_keys }))
}

fn route(keys: Keys, allowed_hosts: Option<&[String]>) -> Result<Route> {
    let route =
        Route { ca: keys.get(&["ca.crt", "caFile"]), proxy: keys.get(&["proxy"]), no_proxy: keys.get(&["noProxy"]) };
    if route.ca.as_ref().is_some_and(|ca| !ca.contains("-----BEGIN CERTIFICATE-----")) {
        return Err(GitError::authentication("the Secret's `ca.crt` holds no PEM certificate"));
    }
    let Some(proxy) = &route.proxy else { return Ok(route) };
    let proxy = url::Url::parse(proxy).ok().filter(|proxy| matches!(proxy.scheme(), "http" | "https"));
    let proxy = proxy.ok_or_else(|| GitError::authentication("the Secret's `proxy` is not an http(s) URL"))?;
    let (host, port) = (proxy.host_str().unwrap_or_default(), proxy.port_or_known_default().unwrap_or_default());
    check_host(allowed_hosts, "the Secret's `proxy`", host, port)?;
    Ok(Route { proxy: Some(proxy.into()), ..route })
}
