//! The requests for one chart of an OCI registry, with the login that the registry asks for.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use regex::Regex;
use reqwest::StatusCode;
use reqwest::header::WWW_AUTHENTICATE;
use serde::Deserialize;
use url::{Position, Url, form_urlencoded};

use super::failures;
use super::logins::{Access, Login, Logins};
use super::network::{Answer, Hop, Network, Options};
use super::repository::{Repository, is_loopback, shown};
use crate::base::failure::{Failure, Kind, Result};

/// For manifests, lists of tags and tokens.
pub const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
/// The pauses before a busy registry is asked again.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// Public registries whose token service is on another host.
const KNOWN_TOKEN_SERVICES: [(&str, &str); 2] =
    [("https://registry-1.docker.io", "https://auth.docker.io"), ("https://registry.gitlab.com", "https://gitlab.com")];

static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([a-zA-Z]+)\s*=\s*(?:"([^"]*)"|([^\s,]*))"#).expect("it is valid"));

pub struct Session<'a> {
    network: &'a Network,
    logins: &'a Logins,
    /// The registry, with the chart's path.
    pub chart: Repository,
    /// `/v2/<name>/` on the registry.
    base: Url,
    name: String,
    access: Access,
    /// What the registry is sent, once it has asked.
    authorization: Option<String>,
    has_answered: bool,
    /// Why a login that may exist has not been used.
    obstacle: Option<String>,
}

impl<'a> Session<'a> {
    /// `url` is that of `chart`.
    pub fn open(network: &'a Network, logins: &'a Logins, chart: Repository, url: &Url) -> Result<Self> {
        let name = url.path().trim_start_matches('/').to_owned();
        let host = match &url[Position::BeforeHost..Position::AfterPort] {
            "docker.io" => "registry-1.docker.io",
            host => host,
        };
        let base = Url::parse(&format!("https://{host}/v2/{name}/"));
        let base = base.map_err(|error| failures::not_found(format!("{}: {error}", chart.name())))?;
        let access = logins.access(&chart)?;
        Ok(Session {
            network,
            logins,
            chart,
            base,
            name,
            access,
            authorization: None,
            has_answered: false,
            obstacle: None,
        })
    }

    /// `target` starts at the chart's folder of the registry's API.
    pub fn get(&mut self, target: &str, accept: Option<&str>) -> Result<Answer> {
        let options = Options { accept, ..Options::default() };
        let mut answer = self.send(target, &options);
        if answer.as_ref().is_err_and(|failure| self.may_lack_tls(failure)) && self.base.set_scheme("http").is_ok() {
            answer = self.send(target, &options);
        }
        let answer = answer?;
        self.has_answered = true;
        // A server that the registry redirects to has no say in where the login goes.
        let is_challenge = answer.status() == StatusCode::UNAUTHORIZED && answer.url.origin() == self.base.origin();
        if is_challenge && self.meet_challenge(&answer)? { self.send(target, &options) } else { Ok(answer) }
    }

    pub fn require_ok(&self, answer: Answer) -> Result<Answer> {
        answer.require_ok(|_| {
            self.advice().unwrap_or_else(|| format!("it refused the login from {}", self.access.source))
        })
    }

    /// `None` if the registry has been given a login.
    pub fn advice(&self) -> Option<String> {
        self.obstacle.clone().or_else(|| self.access.login.is_none().then(|| self.logins.advice(&self.chart)))
    }

    /// A registry on this machine may speak plain HTTP. One that shows a certificate does not.
    fn may_lack_tls(&self, failure: &Failure) -> bool {
        !self.has_answered
            && is_loopback(&self.base)
            && failure.kind() == Kind::ChartDownloadFailed
            && !failure.message.contains("certificate verify failed")
    }

    fn send(&self, target: &str, options: &Options) -> Result<Answer> {
        let url = self.base.join(target).unwrap_or_else(|_| self.base.clone());
        self.fetch(&url, options, self.authorization.as_deref())
    }

    /// `authorization` is for the origin of `url` alone.
    fn fetch(&self, url: &Url, options: &Options, authorization: Option<&str>) -> Result<Answer> {
        let hop_to = |hop: &Url| {
            let authorization = authorization.filter(|_| hop.origin() == url.origin()).map(str::to_owned);
            Ok(Hop { authorization, tls: self.access.tls.clone() })
        };
        let mut pauses = PAUSES.iter();
        loop {
            let answer = self.network.fetch(url, options, &hop_to)?;
            let is_busy = answer.status().is_server_error() || answer.status() == StatusCode::TOO_MANY_REQUESTS;
            match pauses.next().filter(|_| is_busy) {
                Some(pause) => thread::sleep(*pause),
                None => return Ok(answer),
            }
        }
    }

    /// Says whether there is now something to try.
    fn meet_challenge(&mut self, answer: &Answer) -> Result<bool> {
        if self.access.login.is_none() {
            // A broken credential helper must not keep anyone from a public chart.
            match self.logins.of_registry(&self.base[Position::BeforeHost..Position::AfterPort]) {
                Ok(Some((login, source))) => (self.access.login, self.access.source) = (Some(login), source),
                Ok(None) => {}
                Err(failure) => self.obstacle = Some(failure.message.clone()),
            }
        }
        let bearer = answer.headers(WWW_AUTHENTICATE).find_map(bearer_parameters);
        self.authorization = match (bearer, &self.access.login) {
            (None, login) | (_, login @ Some(Login::AccessToken(_))) => login.as_ref().and_then(Login::header),
            (Some(parameters), _) => Some(format!("Bearer {}", self.token(&parameters)?)),
        };
        Ok(self.authorization.is_some())
    }

    fn token(&mut self, challenge: &HashMap<String, String>) -> Result<String> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let no_realm = || failures::outage(format!("{} names no token service", self.chart.name()));
        let mut realm = challenge.get("realm").and_then(|realm| self.base.join(realm).ok()).ok_or_else(no_realm)?;
        let mut login = self.access.login.clone();
        if login.is_some() && !self.may_see_login(&realm)? {
            let remedy = match self.logins.is_confined() {
                true => "add that URL to spec.helm.repositories with the same Secret",
                false => "it does not use TLS",
            };
            self.obstacle = Some(format!("the login was not sent to the token service {}: {remedy}", shown(&realm)));
            login = None;
        }
        let scope = format!("repository:{}:pull", self.name);
        let service = challenge.get("service").map(|service| ("service", service.as_str()));
        let asked = service.into_iter().chain([("scope", scope.as_str())]);
        let form = if let Some(Login::RefreshToken(token)) = &login {
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "konfig")];
            Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(asked.chain(grant)).finish())
        } else {
            realm.query_pairs_mut().extend_pairs(asked);
            None
        };
        let options = Options { form: form.as_deref(), ..Options::default() };
        let answer = self.fetch(&realm, &options, login.as_ref().and_then(Login::header).as_deref())?;
        let grant = serde_json::from_slice::<Grant>(&self.require_ok(answer)?.bytes(MAX_DOCUMENT_BYTES)?).ok();
        let token = grant.and_then(|it| it.token.into_iter().chain(it.access_token).find(|token| !token.is_empty()));
        token.ok_or_else(|| failures::outage(format!("{} gave no token", shown(&realm))))
    }

    /// On the command line a registry may name any token service that uses TLS, as it may for helm. In the controller,
    /// one on another host must be listed with the same login.
    fn may_see_login(&self, realm: &Url) -> Result<bool> {
        let origins = [&self.base, realm].map(|url| url.origin().ascii_serialization());
        if origins[0] == origins[1] || KNOWN_TOKEN_SERVICES.contains(&(&origins[0], &origins[1])) {
            return Ok(true);
        }
        if !self.logins.is_confined() {
            return Ok(realm.scheme() == "https");
        }
        let listed = self.logins.configured(&Repository::Http(realm.clone()))?;
        Ok(listed.is_some_and(|listed| listed.login == self.access.login))
    }
}

/// `None` for a challenge of another scheme.
fn bearer_parameters(challenge: &str) -> Option<HashMap<String, String>> {
    let (_, rest) = challenge.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
    let pairs = PARAMETER.captures_iter(rest).map(|found| found.extract().1);
    // A further challenge in the same header may have a realm too, so the first of a name wins.
    let pairs: Vec<_> = pairs.map(|[name, value]| (name.to_ascii_lowercase(), value.to_owned())).collect();
    Some(pairs.into_iter().rev().collect())
}
