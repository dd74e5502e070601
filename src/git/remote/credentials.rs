//! Reads the credentials for one URL from a Secret's data, which may use Flux's or Argo CD's key names.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::hosts::check_host_of;
use super::known_hosts::{self, HostKey};
use crate::base::git_url::RemoteUrl;
use crate::base::mask::Mask;
use crate::git::error::{GitError, Result};
use crate::git::secret::{Keys, SecretData};

const CLIENT_CERTIFICATE_KEYS: [&str; 6] =
    ["tls.crt", "tls.key", "tlsClientCertData", "tlsClientCertKey", "certFile", "keyFile"];

/// How a worker authenticates to the server. It does not implement `Debug`, so that it cannot end up in a log.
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
    /// The server's name as a `known_hosts` file spells it.
    pub host_name: String,
    /// The keys that the server may present.
    pub host_keys: Vec<HostKey>,
}

impl Login {
    /// The value of the `Authorization` header.
    pub(in crate::git) fn authorization(&self) -> Option<String> {
        match self {
            Login::Basic { user, password } => Some(format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))),
            Login::Bearer(token) => Some(format!("Bearer {token}")),
            Login::Anonymous | Login::Ssh(_) => None,
        }
    }

    /// Masks the credential in text from the server, whose hooks may echo it.
    pub(in crate::git) fn scrub(&self, text: &str) -> String {
        let secret = match self {
            // Without a password, the user name is the token.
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
    /// PEM certificates that are trusted in addition to the system's.
    pub ca: Option<String>,
    /// The URL of a proxy. If it is set, the proxy variables in the controller's environment are ignored.
    pub proxy: Option<String>,
    /// The hosts that are reached without the proxy, written as in the `no_proxy` variable.
    pub no_proxy: Option<String>,
}

/// Trades a long-lived key for short-lived tokens, as a GitHub App does. `forge` has the implementations.
pub trait TokenSource: Send + Sync {
    /// A login with a token that is valid now.
    fn login<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, Result<Login>>;
    /// Called when the server has refused the token, so that the next login gets a new one.
    fn forget_token(&self) -> BoxFuture<'_, ()>;
    /// Called when the server has answered 404, as it does both to a token that has lost its access and to a new one.
    fn doubt_token(&self) -> BoxFuture<'_, ()>;
}

/// Reads the token source that a Secret describes for a repository, if any. The last argument is `--allowed-hosts`.
pub type ReadTokenSource = fn(Keys, &RemoteUrl, Option<&[String]>) -> Result<Option<Box<dyn TokenSource>>>;

pub struct Credentials {
    pub login: Login,
    /// If there is a token source, its login is used instead of `login`.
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
        let login = http_login(url, keys)?;
        let tokens = read_token_source(keys, url, allowed_hosts)?;
        let route = read_route(keys, allowed_hosts)?;
        let is_unused =
            matches!(login, Login::Anonymous) && tokens.is_none() && route.ca.is_none() && route.proxy.is_none();
        // A Secret that contributes nothing is probably a mistake. The exception is a Secret with `url`, because that
        // key alone is how Argo CD describes a public repository.
        if is_unused && secret.is_some_and(|secret| !secret.contains_key("url")) {
            return Err(GitError::authentication(format!(
                "the Secret has no key that applies to {url}: expected `username` and `password`, `bearerToken`, \
                 `githubAppID` or `ca.crt`"
            )));
        }
        Ok(Credentials { login, tokens, route })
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
    let password = keys.get(&["password"]);
    if let Some(token) = keys.get(&["bearerToken"]) {
        if password.is_some() {
            return Err(GitError::authentication("the Secret has both `bearerToken` and `password`: keep one"));
        }
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(GitError::authentication("the Secret's `bearerToken` has a space or a control character"));
        }
        return Ok(Login::Bearer(token));
    }
    let user = keys.get(&["username"]).or_else(|| url.user.clone());
    let password = password.or_else(|| url.password.clone());
    if user.is_none() && password.is_none() {
        return Ok(Login::Anonymous);
    }
    Ok(Login::Basic { user: user.unwrap_or_else(|| "git".to_owned()), password: password.unwrap_or_default() })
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

fn read_route(keys: Keys, allowed_hosts: Option<&[String]>) -> Result<Route> {
    let route =
        Route { ca: keys.get(&["ca.crt", "caFile"]), proxy: keys.get(&["proxy"]), no_proxy: keys.get(&["noProxy"]) };
    if route.ca.as_ref().is_some_and(|ca| !ca.contains("-----BEGIN CERTIFICATE-----")) {
        return Err(GitError::authentication("the Secret's `ca.crt` holds no PEM certificate"));
    }
    let Some(proxy) = &route.proxy else { return Ok(route) };
    let proxy = url::Url::parse(proxy).ok().filter(|proxy| matches!(proxy.scheme(), "http" | "https"));
    let proxy = proxy.ok_or_else(|| GitError::authentication("the Secret's `proxy` is not an http(s) URL"))?;
    check_host_of(allowed_hosts, "the Secret's `proxy`", &proxy)?;
    Ok(Route { proxy: Some(proxy.into()), ..route })
}
