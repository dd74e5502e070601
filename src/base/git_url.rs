//! The URLs of git repositories.
//!
//! libgit2 never sees the text that the user wrote. It gets a URL rebuilt from the parts that were checked here, so it
//! cannot parse out a different host than the one that was checked.

use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

/// Why a URL cannot be used. The message shows the URL without its user and password.
#[derive(Debug, thiserror::Error)]
#[error("cannot use `{url}`: {why}")]
pub struct InvalidUrl {
    url: String,
    why: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheme {
    Http,
    Https,
    Ssh,
    /// `user@host:path`, whose path may be relative to the user's home.
    Scp,
    Local,
}

/// A parsed and checked repository URL. `Display` leaves out the user and password.
#[derive(Clone)]
pub struct RemoteUrl {
    pub scheme: Scheme,
    pub host: String,
    port: Option<u16>,
    pub path: String,
    pub user: Option<String>,
    pub password: Option<String>,
}

impl RemoteUrl {
    pub fn parse(text: &str) -> Result<Self, InvalidUrl> {
        let text = text.trim();
        let parsed = if text.contains(char::is_control) {
            Err("it holds a control character")
        } else if text.contains("://") {
            Self::parse_with_scheme(text)
        } else {
            Self::parse_without_scheme(text)
        };
        parsed.and_then(Self::checked).map_err(|why| InvalidUrl { url: scrub_url(text), why })
    }

    fn parse_with_scheme(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).map_err(|_| "it is not a valid URL")?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let scheme = match url.scheme() {
            "http" => Scheme::Http,
            "https" => Scheme::Https,
            "ssh" => Scheme::Ssh,
            "file" if url.host().is_none() => return Ok(Self::local(decode(url.path()))),
            _ => return Err("use http://, https://, ssh:// or user@host:path"),
        };
        if url.query().is_some() || url.fragment().is_some() {
            return Err("a repository URL has no query or fragment");
        }
        // In `https://ci:12/34@host/repo`, the `/` in the password makes the login parse as a host, a port and a path,
        // which messages would then show.
        if scheme != Scheme::Ssh
            && url.path().contains('@')
            && text.matches(':').count() > 1
            && url.username().is_empty()
        {
            return Err("percent-encode the user and password, or move them to a Secret");
        }
        Ok(RemoteUrl {
            scheme,
            host: url.host_str().unwrap_or_default().to_ascii_lowercase(),
            port: url.port(),
            path: url.path().to_owned(),
            user: Some(decode(url.username())).filter(|user| !user.is_empty()),
            password: url.password().map(decode),
        })
    }

    /// Parses `user@host:path`, `user@[host:port]:path`, `[user@host:port]:path`, or a plain path.
    fn parse_without_scheme(text: &str) -> Result<Self, &'static str> {
        let parts = text.split_once("]:").or_else(|| text.split_once(':'));
        let Some((authority, path)) = parts.filter(|(authority, _)| !authority.contains('/')) else {
            return Ok(Self::local(text.to_owned()));
        };
        let authority = authority.replacen('[', "", 1);
        let (user, host) = match authority.rsplit_once('@') {
            Some((user, host)) => (Some(user), host),
            None => (None, authority.as_str()),
        };
        if path.contains('@') || user.is_some_and(|user| user.contains(':')) {
            return Err("the form user@host:path takes no password, and no `@` in its path");
        }
        let (host, port) = match host.split_once(':') {
            Some((host, port)) => {
                let port = port.parse().map_err(|_| "its port is not valid; an IPv6 address needs ssh://")?;
                (host, Some(port))
            }
            None => (host, None),
        };
        let host = host.to_ascii_lowercase();
        let user = user.map(str::to_owned);
        Ok(RemoteUrl { scheme: Scheme::Scp, host, port, path: path.to_owned(), user, password: None })
    }

    fn local(path: String) -> Self {
        RemoteUrl { scheme: Scheme::Local, host: String::new(), port: None, path, user: None, password: None }
    }

    fn checked(self) -> Result<Self, &'static str> {
        let is_name = self.host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        let is_ipv6_address = self.host.starts_with('[') && self.scheme != Scheme::Scp;
        let path = percent_decode_str(&self.path).decode_utf8_lossy();
        if self.scheme != Scheme::Local && (self.host.is_empty() || !(is_name || is_ipv6_address)) {
            Err("it names no valid host")
        } else if !self.is_http() && self.path.is_empty() {
            Err("it names no repository")
        } else if self.is_ssh() && (path.starts_with('-') || path.contains(|c: char| c == '\'' || c.is_control())) {
            Err("its path cannot be passed to the server")
        } else {
            Ok(self)
        }
    }

    pub fn is_http(&self) -> bool {
        matches!(self.scheme, Scheme::Http | Scheme::Https)
    }

    pub fn is_ssh(&self) -> bool {
        matches!(self.scheme, Scheme::Ssh | Scheme::Scp)
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(match self.scheme {
            Scheme::Http => 80,
            Scheme::Https => 443,
            _ => 22,
        })
    }

    /// The path without surrounding slashes and without `.git`, such as `owner/name`.
    pub fn name(&self) -> &str {
        let path = self.path.trim_matches('/');
        path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/')
    }

    /// `host/owner/name` in lower case. It is equal for all URLs of one repository. Two repositories share it only if
    /// they differ in nothing but the port or the case of the path.
    pub fn identity(&self) -> String {
        format!("{}/{}", self.host, self.name().to_lowercase())
    }

    /// `host:port/owner/name`. Unlike [`Self::identity`], it is never equal for two repositories, but it differs
    /// between the HTTPS and SSH URLs of one.
    pub fn address(&self) -> String {
        format!("{}:{}/{}", self.host, self.port(), self.name())
    }
}

impl fmt::Display for RemoteUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RemoteUrl { host, path, .. } = self;
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        match self.scheme {
            Scheme::Http => write!(f, "http://{host}{port}{path}"),
            Scheme::Https => write!(f, "https://{host}{port}{path}"),
            Scheme::Ssh => write!(f, "ssh://{host}{port}{path}"),
            Scheme::Scp if self.port.is_some() => write!(f, "[{host}{port}]:{path}"),
            Scheme::Scp => write!(f, "{host}:{path}"),
            Scheme::Local => f.write_str(path),
        }
    }
}

/// `host/owner/name`: equal for the HTTPS, SSH and web URLs of one repository.
pub fn identity(url: &str) -> Option<String> {
    RemoteUrl::parse(url).ok().map(|url| url.identity())
}

/// Like [`identity`], but text that is no URL of a repository stands for itself.
pub fn comparable(url: &str) -> String {
    identity(url).unwrap_or_else(|| url.to_owned())
}

/// Removes the user, password, query and fragment from `url`, which need not be a valid URL.
pub fn scrub_url(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let after_login = rest.rsplit('@').next().unwrap_or_default();
    let host_and_path = after_login.split(['?', '#']).next().unwrap_or_default();
    format!("{scheme}{host_and_path}").replace(char::is_control, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_one_repository_has_one_identity() {
        for url in [
            "https://git.example.com/acme/infra.git",
            "https://ci:pw@Git.Example.com:8443/Acme/infra/",
            "ssh://git@git.example.com:2222/acme/infra.git",
            "git@git.example.com:acme/infra.git",
            "[git@git.example.com:2222]:acme/infra.git",
        ] {
            assert_eq!(identity(url).as_deref(), Some("git.example.com/acme/infra"), "{url}");
        }
    }

    #[test]
    fn neither_a_url_nor_its_refusal_shows_the_password() {
        for url in [
            "https://ci:hunter2@example.com/a.git",
            "https://hunter2@example.com/a.git",
            "https://ci:hunter2/x@example.com/a.git",
            "https://ci:12/hunter2@example.com/a.git",
            "https://example.com/a.git?token=hunter2",
            "ftp://ci:hunter2@example.com/a.git",
            "ci:hunter2@example.com:a.git",
        ] {
            let shown = RemoteUrl::parse(url).map_or_else(|error| error.to_string(), |url| url.to_string());
            assert!(!shown.contains("hunter2") && shown.contains("example.com"), "{url}: {shown}");
        }
    }
}
