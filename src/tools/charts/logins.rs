//! Which login a repository gets: from its URL, from `spec.helm.repositories`, or from helm's own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::memo::Memo;
use super::repository::Repository;
use super::transport::Tls;
use super::{docker_config, failures};
use crate::base::failure::{Failure, Result};
use crate::world::{Registry, Surroundings};

#[derive(Clone, PartialEq)]
pub enum Login {
    Password {
        username: String,
        password: String,
    },
    /// A registry's token service gives an access token for this.
    RefreshToken(String),
    AccessToken(String),
}

impl Login {
    /// The value of the `Authorization` header.
    pub fn header(&self) -> Option<String> {
        match self {
            Login::Password { username, password } => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))))
            }
            Login::AccessToken(token) => Some(format!("Bearer {token}")),
            Login::RefreshToken(_) => None,
        }
    }
}

/// How one repository is reached.
#[derive(Clone, Default)]
pub struct Access {
    pub login: Option<Login>,
    /// Where the login is from, such as "the Secret charts".
    pub source: String,
    pub tls: Tls,
    /// `helm repo add --pass-credentials`: the login is also for the hosts that the index names.
    pub passes_login_on: bool,
}

pub enum Logins {
    Spec(Vec<Registry>),
    Helm(HelmFiles),
}

pub struct HelmFiles {
    variables: BTreeMap<String, String>,
    repositories: OnceLock<Result<Vec<Added>>>,
    /// By host, since a credential helper may be slow or ask the user.
    registries: Memo<String, Result<Option<(Login, String)>>>,
}

/// What `helm repo add` wrote.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Added {
    name: String,
    url: String,
    username: Option<String>,
    password: Option<String>,
    ca_file: Option<String>,
    cert_file: Option<String>,
    key_file: Option<String>,
    #[serde(rename = "insecure_skip_tls_verify")]
    skips_verification: bool,
    #[serde(rename = "pass_credentials_all")]
    passes_login_on: bool,
}

impl Logins {
    pub fn of(surroundings: &Surroundings) -> Self {
        match surroundings.trust.confinement() {
            Some(confinement) => Logins::Spec(confinement.registries.clone()),
            None => Logins::Helm(HelmFiles {
                variables: surroundings.variables.clone(),
                repositories: OnceLock::new(),
                registries: Memo::default(),
            }),
        }
    }

    pub fn is_confined(&self) -> bool {
        matches!(self, Logins::Spec(_))
    }

    /// What is configured for the longest prefix of `target`.
    pub fn configured(&self, target: &Repository) -> Result<Option<Access>> {
        match self {
            Logins::Spec(registries) => Ok(longest_prefix(registries, |it| &it.url, target).map(access_by_spec)),
            Logins::Helm(_) if matches!(target, Repository::Oci(_)) => Ok(None),
            Logins::Helm(files) => {
                // A repository may have been added twice, once without a login.
                let mut added: Vec<_> = files.repositories()?.iter().collect();
                added.sort_by_key(|it| given(&it.password).is_some());
                longest_prefix(added, |it| &it.url, target).map(|it| it.access(&files.repositories_path())).transpose()
            }
        }
    }

    /// Like [`Self::configured`], but a login in the URL wins.
    pub fn access(&self, target: &Repository) -> Result<Access> {
        let access = self.configured(target)?.unwrap_or_default();
        Ok(match target.url().and_then(login_in) {
            Some(login) => Access { login: Some(login), source: "the URL".to_owned(), ..access },
            None => access,
        })
    }

    /// What `helm registry login` or `docker login` stored for a host, and where.
    pub fn of_registry(&self, host: &str) -> Result<Option<(Login, String)>> {
        let Logins::Helm(files) = self else { return Ok(None) };
        files.registries.get(host.to_owned(), || {
            let docker =
                files.path("DOCKER_CONFIG").unwrap_or_else(|| files.home().join(".docker")).join("config.json");
            let helm =
                files.path("HELM_REGISTRY_CONFIG").unwrap_or_else(|| files.folder().join("registry/config.json"));
            [helm, docker].iter().find_map(|path| docker_config::login(path, host).transpose()).transpose()
        })
    }

    /// The URL of the repository that `helm repo add` gave this name.
    pub fn url_named(&self, name: &str) -> Result<&str> {
        let Logins::Helm(files) = self else {
            let message = format!("the repository {name:?} is a name from `helm repo add`, which the controller lacks");
            return Err(failures::not_allowed(message).with_hint("write its URL".to_owned()));
        };
        let added = files.repositories()?.iter().find(|added| added.name == name);
        let missing = || format!("{} has no repository named {name:?}", files.repositories_path().display());
        added.map(|added| added.url.as_str()).ok_or_else(|| failures::refusal(missing()))
    }

    /// What to do about a repository that wants a login.
    pub fn advice(&self, target: &Repository) -> String {
        let command = if matches!(target, Repository::Oci(_)) { "registry login" } else { "repo add --username" };
        match self {
            Logins::Spec(_) => format!("if it needs a login, add {} to spec.helm.repositories", target.name()),
            Logins::Helm(_) => format!("if it needs a login, give one with `helm {command}`"),
        }
    }
}

/// Of equally long prefixes, the last.
fn longest_prefix<T>(all: impl IntoIterator<Item = T>, url_of: impl Fn(&T) -> &str, target: &Repository) -> Option<T> {
    let parsed = all.into_iter().map(|entry| (Repository::parse(url_of(&entry)), entry));
    parsed.filter(|(prefix, _)| prefix.covers(target)).max_by_key(|(prefix, _)| prefix.name().len()).map(|(_, it)| it)
}

fn access_by_spec(registry: &Registry) -> Access {
    Access {
        login: registry.login.clone().map(|(username, password)| Login::Password { username, password }),
        source: format!("the Secret {}", registry.secret),
        tls: Tls { ca: registry.ca.clone(), ..Tls::default() },
        passes_login_on: false,
    }
}

fn login_in(url: &Url) -> Option<Login> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (username, password) = (decoded(url.username()), decoded(url.password().unwrap_or_default()));
    (!username.is_empty() || !password.is_empty()).then_some(Login::Password { username, password })
}

/// helm writes an empty text for what is not set.
fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}

impl Added {
    fn access(&self, file: &Path) -> Result<Access> {
        let read = |path: &str| fs::read_to_string(path).map_err(|error| failures::of_file(Path::new(path), &error));
        let identity = given(&self.cert_file).zip(given(&self.key_file));
        let login = given(&self.username).zip(given(&self.password));
        let login = login.map(|(name, password)| Login::Password { username: name.into(), password: password.into() });
        Ok(Access {
            login: login.or_else(|| login_in(&self.url.parse().ok()?)),
            source: format!("the repository {:?} of {}", self.name, file.display()),
            tls: Tls {
                ca: given(&self.ca_file).map(read).transpose()?,
                identity: identity.map(|(cert, key)| Ok::<_, Failure>((read(cert)?, read(key)?))).transpose()?,
                skips_verification: self.skips_verification,
            },
            passes_login_on: self.passes_login_on,
        })
    }
}

impl HelmFiles {
    fn repositories(&self) -> Result<&[Added]> {
        #[derive(Deserialize)]
        struct File {
            repositories: Option<Vec<Option<Added>>>,
        }
        let read = || {
            let path = self.repositories_path();
            let Some(text) = read_settings(&path)? else { return Ok(Vec::new()) };
            // The parser's own words might quote a password.
            let file: Option<File> = serde_yaml::from_str(&text).map_err(|error| {
                let line = error.location().map_or(1, |location| location.line());
                failures::refusal(format!("{}, line {line}: this is no list of helm's repositories", path.display()))
            })?;
            Ok(file.and_then(|file| file.repositories).into_iter().flatten().flatten().collect())
        };
        self.repositories.get_or_init(read).as_deref().map_err(Failure::clone)
    }

    fn repositories_path(&self) -> PathBuf {
        self.path("HELM_REPOSITORY_CONFIG").unwrap_or_else(|| self.folder().join("repositories.yaml"))
    }

    fn folder(&self) -> PathBuf {
        let default = || self.home().join(if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" });
        self.path("HELM_CONFIG_HOME")
            .unwrap_or_else(|| self.path("XDG_CONFIG_HOME").unwrap_or_else(default).join("helm"))
    }

    fn home(&self) -> PathBuf {
        self.path("HOME").unwrap_or_default()
    }

    fn path(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
    }
}

/// `None` if the file is absent or blank.
pub fn read_settings(path: &Path) -> Result<Option<String>> {
    match fs::read(path).and_then(|bytes| crate::base::text::decode(bytes).map_err(io::Error::other)) {
        Ok(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(failures::of_file(path, &error)),
    }
}
