//! Which remotes the controller may contact.

use crate::base::git_url::{RemoteUrl, Scheme, scrub_url};
use crate::base::hosts;
use crate::git::error::{ErrorKind, GitError, Result};

/// Parses a repository's URL, and checks it against `--allowed-hosts` and `--allow-local-repos`.
pub fn parse_allowed_url(url: &str, allowed_hosts: Option<&[String]>, allow_local: bool) -> Result<RemoteUrl> {
    let url = RemoteUrl::parse(url).map_err(|error| GitError::new(ErrorKind::UrlNotAllowed, error))?;
    if url.scheme != Scheme::Local {
        check_host(allowed_hosts, &url.to_string(), &url.host, url.port())?;
    } else if !allow_local {
        let path = scrub_url(&url.path);
        let message = format!("`{path}` is a local path, which needs the controller's --allow-local-repos");
        return Err(GitError::new(ErrorKind::UrlNotAllowed, message));
    }
    Ok(url)
}

/// Fails unless `--allowed-hosts` allows the host of `url`. `what` says what the URL is for, for the error message.
pub fn check_host_of(allowed: Option<&[String]>, what: &str, url: &url::Url) -> Result<()> {
    check_host(allowed, what, url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

fn check_host(allowed: Option<&[String]>, what: &str, host: &str, port: u16) -> Result<()> {
    if allowed.is_none_or(|allowed| hosts::is_allowed(allowed, host, Some(port))) {
        return Ok(());
    }
    let message = format!("the host of {what}, `{host}`, is not in the controller's --allowed-hosts");
    Err(GitError::new(ErrorKind::UrlNotAllowed, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_that_could_be_misread_are_refused() {
        for url in ["git://example.com/a", "git@example.com:-x", "ssh://example.com/a%27b", "file://example.com/a", ""]
        {
            assert_eq!(
                parse_allowed_url(url, None, true).err().map(|error| error.kind),
                Some(ErrorKind::UrlNotAllowed),
                "{url}"
            );
        }
    }
}
