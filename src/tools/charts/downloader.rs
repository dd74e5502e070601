//! Gets a chart from any sort of repository. This file also has the steps for an HTTP repository.

use std::sync::Arc;

use url::Url;

use super::index::{self, Index};
use super::logins::{Access, Login, Logins};
use super::memo::Memo;
use super::network::{self, Answer, Hop, Network, Options};
use super::repository::{Download, MAX_ARCHIVE_BYTES, Repository, shown};
use super::transport::Tls;
use super::{failures, oci, plugin};
use crate::base::failure::{Failure, Result};
use crate::world::{Surroundings, World};

/// As helm asks. Without it, some servers describe the file in JSON.
const ARCHIVE: Options =
    Options { accept: Some("application/gzip,application/octet-stream"), takes_gzip: false, form: None };

pub struct Downloader {
    network: Network,
    logins: Logins,
    /// By the repository's URL with its login, since another user may be shown other charts.
    indexes: Memo<Url, Result<Arc<Index>>>,
}

impl Downloader {
    pub fn new(surroundings: &Surroundings) -> Self {
        let confinement = surroundings.trust.confinement();
        let variables = confinement.map_or(&surroundings.variables, |it| &it.tool_variables).clone();
        let network = Network::new(variables, confinement.and_then(|it| it.allowed_hosts.clone()), network::PATIENCE);
        Downloader { network, logins: Logins::of(surroundings), indexes: Memo::default() }
    }

    /// Confined code may name only remote repositories, on hosts that are allowed. That holds for a cached chart too.
    pub fn repository(&self, text: &str) -> Result<Repository> {
        let name = text.strip_prefix('@').or_else(|| text.strip_prefix("alias:"));
        let repository = Repository::parse(name.map_or(Ok(text), |name| self.logins.url_named(name))?);
        match repository.url() {
            Some(url) => self.network.check_host(url)?,
            // The text is not quoted, and not given to helm: a `/` in its password is the usual cause.
            None if ["http://", "https://", "oci://"].iter().any(|scheme| text.starts_with(scheme)) => {
                let failure = failures::refusal("the chart's repo is no valid URL".to_owned());
                return Err(failure.with_hint("a login in it must be percent-encoded".to_owned()));
            }
            None => self.require_plugins()?,
        }
        Ok(repository)
    }

    /// `version` may be a range.
    pub fn download(&self, world: &World, repository: &Repository, chart: &str, version: &str) -> Result<Download> {
        match repository {
            Repository::Http(url) => self.by_index(world, url, chart, version),
            Repository::Oci(url) => oci::pull(&self.network, &self.logins, url, chart, version),
            Repository::Other(repo) => plugin::pull(world, &["--repo", repo, chart], chart, version),
        }
    }

    fn require_plugins(&self) -> Result<()> {
        if self.logins.is_confined() {
            return Err(failures::not_allowed("a chart's repo must be an http://, https:// or oci:// URL".to_owned()));
        }
        Ok(())
    }

    fn by_index(&self, world: &World, given: &Url, chart: &str, version: &str) -> Result<Download> {
        let repository = Repository::Http(given.clone());
        let mut folder = given.clone();
        folder.set_path(&format!("{}/", given.path().trim_end_matches('/')));
        let key = folder.clone();
        _ = (folder.set_username(""), folder.set_password(None));
        let visit = Visit { downloader: self, access: self.logins.access(&repository)?, folder };
        let index = self.indexes.get(key, || visit.index().map(Arc::new))?;

        let name = repository.name();
        let entry = index.find(chart, version)?.ok_or_else(|| {
            let what = if index.has(chart) { format!("{chart:?} version {version:?}") } else { format!("{chart:?}") };
            failures::not_found(format!("chart {what} not found in {name}"))
        })?;
        let no_url = || failures::outage(format!("the index of {name} has no URL for {chart} {}", entry.version));
        let listed = entry.url.as_deref().ok_or_else(no_url)?;
        let url = visit.resolve(listed).ok_or_else(no_url)?;
        let bytes = match Repository::parse(url.as_str()) {
            Repository::Http(url) => visit.get(&url, &ARCHIVE)?.bytes(MAX_ARCHIVE_BYTES)?,
            Repository::Oci(url) => oci::pull_listed(&self.network, &self.logins, &url, &entry.version)?,
            Repository::Other(url) => {
                self.require_plugins()?;
                plugin::pull(world, &[&url], chart, &entry.version)?.bytes
            }
        };
        Ok(Download { bytes, version: entry.version.clone() })
    }
}

/// The requests for one chart of an HTTP repository.
struct Visit<'a> {
    downloader: &'a Downloader,
    /// The repository's URL, with a final slash and no login.
    folder: Url,
    access: Access,
}

impl Visit<'_> {
    fn index(&self) -> Result<Index> {
        let url = self.resolve("index.yaml").unwrap_or_else(|| self.folder.clone());
        let answer = self.get(&url, &Options { takes_gzip: true, ..Options::default() })?;
        Index::read(answer.stream(index::MAX_BYTES)).map_err(|error| match error {
            index::Error::Transfer(error) => network::cannot_download(&url, &error),
            index::Error::Invalid(why) => failures::outage(format!("{} is no index of charts: {why}", shown(&url))),
        })
    }

    /// A relative URL gets the query of the repository's, which may be the signature that gives access to it.
    fn resolve(&self, listed: &str) -> Option<Url> {
        Url::parse(listed).ok().or_else(|| {
            let mut url = self.folder.join(listed).ok()?;
            if self.folder.query().is_some() && url.origin() == self.folder.origin() {
                url.set_query(self.folder.query());
            }
            Some(url)
        })
    }

    fn get(&self, start: &Url, options: &Options) -> Result<Answer> {
        let logins = &self.downloader.logins;
        let access_to = |url: &Url| -> Result<Access, Failure> {
            let target = Repository::Http(url.clone());
            if Repository::Http(self.folder.clone()).covers(&target) {
                return Ok(self.access.clone());
            }
            let is_upgrade = url.scheme() == "https"
                && url.host() == self.folder.host()
                && (url.port(), self.folder.port()) == (None, None);
            let is_own =
                url.origin() == self.folder.origin() || is_upgrade || (self.access.passes_login_on && url == start);
            // A company's CA has usually signed its storage server too.
            let stranger = || Access { tls: Tls { identity: None, ..self.access.tls.clone() }, ..Access::default() };
            Ok(match logins.configured(&target)? {
                Some(access) if access.login.is_some() || !is_own => access,
                _ if is_own => self.access.clone(),
                _ => stranger(),
            })
        };
        let hop_to = |url: &Url| {
            access_to(url)
                .map(|access| Hop { authorization: access.login.as_ref().and_then(Login::header), tls: access.tls })
        };
        self.downloader.network.fetch(start, options, &hop_to)?.require_ok(|answer| match access_to(&answer.url) {
            Ok(Access { login: Some(_), source, .. }) => format!("it refused the login from {source}"),
            _ if self.access.login.is_some() => format!(
                "the login from {} is only for {}; use the new URL, or give that one a login too",
                self.access.source,
                shown(&self.folder)
            ),
            _ => logins.advice(&Repository::Http(answer.url.join(".").unwrap_or_else(|_| answer.url.clone()))),
        })
    }
}
