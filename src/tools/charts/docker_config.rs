//! The config.json in which `helm registry login` and `docker login` keep logins, or name the helper that does.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::failures;
use super::logins::{Login, read_settings};
use crate::base::failure::Result;
use crate::tools::process;

/// The name under which Docker Hub's login is stored.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Stored>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    /// `username:password` in base64.
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
    registrytoken: String,
}

/// The login that the file at `path` has for `host`, and where it is from. No failure quotes the file.
pub fn login(path: &Path, host: &str) -> Result<Option<(Login, String)>> {
    let Some(text) = read_settings(path)? else { return Ok(None) };
    let invalid = |what: String| failures::refusal(format!("{}: {what}", path.display()));
    let config: Config =
        serde_json::from_str(&text).map_err(|error| invalid(format!("unexpected JSON on line {}", error.line())))?;
    let server = if host == "registry-1.docker.io" { DOCKER_HUB } else { host };
    let helper = config.cred_helpers.and_then(|mut helpers| helpers.remove(server)).or(config.creds_store);
    if let Some(helper) = helper.filter(|helper| !helper.is_empty()) {
        let program = format!("docker-credential-{helper}");
        return Ok(ask_helper(&program, server)?.map(|login| (login, program)));
    }
    let auths = config.auths.unwrap_or_default();
    let by_host = || auths.iter().find(|(key, _)| host_of(key) == host_of(server)).map(|(_, stored)| stored);
    let Some(stored) = auths.get(server).or_else(by_host) else { return Ok(None) };
    let decoded = BASE64_STANDARD.decode(&stored.auth).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let (username, password) = match decoded.as_deref().and_then(|text| text.split_once(':')) {
        Some(pair) => pair,
        None if stored.auth.is_empty() => (&*stored.username, &*stored.password),
        None => return Err(invalid(format!("the `auth` of {host} is not a name and a password in base64"))),
    };
    let login = match stored {
        _ if !stored.registrytoken.is_empty() => Login::AccessToken(stored.registrytoken.clone()),
        _ if !stored.identitytoken.is_empty() => Login::RefreshToken(stored.identitytoken.clone()),
        _ if password.is_empty() => return Ok(None),
        _ => Login::Password { username: username.to_owned(), password: password.to_owned() },
    };
    Ok(Some((login, path.display().to_string())))
}

/// Older tools wrote a URL as the key.
fn host_of(key: &str) -> &str {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    rest.split('/').next().unwrap_or(rest)
}

fn ask_helper(program: &str, server: &str) -> Result<Option<Login>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let failed = |why: String| failures::refusal(format!("the credential helper {program} {why}"));
    let finished = process::run(Command::new(program).arg("get"), server);
    let finished = finished.map_err(|error| failed(format!("cannot be run: {error}")))?;
    match serde_json::from_str(&finished.stdout) {
        Ok(Answer { secret, .. }) if secret.is_empty() => Ok(None),
        Ok(Answer { username, secret }) if username == "<token>" => Ok(Some(Login::RefreshToken(secret))),
        Ok(Answer { username, secret }) => Ok(Some(Login::Password { username, password: secret })),
        Err(_) if finished.stdout.contains("credentials not found") => Ok(None),
        Err(_) => Err(failed(format!("gave no login for {server} (exit {})", finished.code))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header_in(config: &str, host: &str) -> Result<Option<String>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config).unwrap();
        Ok(login(file.path(), host)?.and_then(|(login, _)| login.header()))
    }

    #[test]
    fn a_login_is_found_under_each_spelling_of_its_own_host_and_no_other() {
        let config = r#"{"auths": {"https://index.docker.io/v1/": {"auth": "YTpi"}, "empty.test": {},
            "https://old.test/v2/": {"username": "a", "password": "b"}, "token.test:5000": {"registrytoken": "t"}}}"#;
        for (host, header) in [
            ("registry-1.docker.io", Some("Basic YTpi")),
            ("old.test", Some("Basic YTpi")),
            ("token.test:5000", Some("Bearer t")),
            ("token.test", None),
            ("empty.test", None),
        ] {
            assert_eq!(header_in(config, host).unwrap().as_deref(), header, "{host}");
        }
    }

    #[test]
    fn a_broken_file_is_not_quoted() {
        for config in [r#"{"auths": "hunter2"}"#, r#"{"auths": {"a.test": {"auth": "hunter2"}}}"#] {
            assert!(!header_in(config, "a.test").unwrap_err().to_string().contains("hunter2"));
        }
    }
}
