//! Trades a GitHub App's key for short-lived tokens that reach one repository.

use std::error::Error as _;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures::future::BoxFuture;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Mutex;
use url::Url;

use super::token_cache::TokenCache;
use crate::base::git_url::RemoteUrl;
use crate::git::{ErrorKind, GitError, Keys, Login, Route, TokenSource, check_host_of};

type Result<T, E = GitError> = std::result::Result<T, E>;

/// GitHub's limits last an hour at most, so a longer pause is not believed.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// The pause that GitHub asks for after a secondary rate limit that names none.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);

struct App {
    id: String,
    /// The app's private RSA key in PEM form.
    key: String,
    api: Url,
    /// The id of the app's installation. If the Secret gives none, it is looked up by `owner` or else by `repository`.
    installation: Option<String>,
    /// The organisation or user that installed the app.
    owner: Option<String>,
    /// The repository, as `owner/name`.
    repository: String,
    cache: Mutex<TokenCache>,
}

/// Why a request to GitHub's API failed.
struct ApiError {
    error: GitError,
    /// How long GitHub wants no further request.
    pause: Option<Duration>,
}

impl From<GitError> for ApiError {
    fn from(error: GitError) -> Self {
        ApiError { error, pause: None }
    }
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
}

#[derive(Deserialize)]
struct TokenResponse {
    token: String,
    expires_at: String,
}

/// The GitHub App that a Secret describes for the repository at `url`. `None` if it describes none.
pub fn read(keys: Keys, url: &RemoteUrl, allowed_hosts: Option<&[String]>) -> Result<Option<Box<dyn TokenSource>>> {
    let (id, key) = match (keys.get(&["githubAppID"]), keys.get(&["githubAppPrivateKey"])) {
        (None, None) => return Ok(None),
        (Some(id), Some(key)) => (id, key),
        _ => return Err(GitError::authentication("a GitHub App needs `githubAppID` and `githubAppPrivateKey`")),
    };
    let api = keys.get(&["githubAppBaseURL", "githubAppEnterpriseBaseUrl"]);
    let api = Url::parse(api.as_deref().unwrap_or("https://api.github.com")).ok();
    let api = api.filter(|api| matches!(api.scheme(), "http" | "https"));
    let api = api.ok_or_else(|| GitError::authentication("the GitHub App's base URL is not an http(s) URL"))?;
    check_host_of(allowed_hosts, "the GitHub App's token endpoint", &api)?;
    Ok(Some(Box::new(App {
        id,
        key,
        api,
        installation: keys.get(&["githubAppInstallationID"]),
        owner: keys.get(&["githubAppInstallationOwner"]),
        repository: url.name().to_owned(),
        cache: Mutex::default(),
    })))
}

impl TokenSource for App {
    fn login<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, Result<Login>> {
        Box::pin(async {
            Ok(Login::Basic { user: "x-access-token".to_owned(), password: self.valid_token(route).await? })
        })
    }

    fn forget_token(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.cache.lock().await.forget() })
    }

    fn doubt_token(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.cache.lock().await.not_found(SystemTime::now()) })
    }
}

impl App {
    async fn valid_token(&self, route: &Route) -> Result<String> {
        let mut cache = self.cache.lock().await;
        let now = SystemTime::now();
        if let Some(answer) = cache.answer(now) {
            return answer;
        }
        match self.request_token(route).await {
            Ok(TokenResponse { token, expires_at }) => {
                // If the expiry is unreadable or past, the token is used only this once.
                cache.store(token.clone(), now, humantime::parse_rfc3339_weak(&expires_at).unwrap_or(now));
                Ok(token)
            }
            Err(ApiError { error, pause }) => {
                let now = SystemTime::now();
                cache.pause(now + pause.unwrap_or_default().min(LONGEST_PAUSE), error.clone());
                cache.answer(now).unwrap_or(Err(error))
            }
        }
    }

    async fn request_token(&self, route: &Route) -> Result<TokenResponse, ApiError> {
        let client = client(route, &self.api).map_err(cannot_reach)?;
        let jwt =
            self.jwt().map_err(|_| GitError::authentication("`githubAppPrivateKey` is not an RSA key in PEM form"))?;
        let installation = match &self.installation {
            Some(id) => id.clone(),
            None => self.find_installation(&client, &jwt).await?.id.to_string(),
        };
        let request = client.post(self.endpoint(["app", "installations", &installation, "access_tokens"]));
        let name = self.repository.rsplit('/').next();
        send(request.bearer_auth(jwt).json(&json!({ "repositories": [name] }))).await
    }

    async fn find_installation(&self, client: &Client, jwt: &str) -> Result<Installation, ApiError> {
        let ask = |kind, name: &str| {
            let path = [kind].into_iter().chain(name.split('/')).chain(["installation"]);
            send(client.get(self.endpoint(path)).bearer_auth(jwt))
        };
        let Some(owner) = &self.owner else { return ask("repos", &self.repository).await };
        // The Secret does not say whether the owner is an organisation or a user, so both are tried.
        match ask("orgs", owner).await {
            Err(ApiError { error, .. }) if error.kind == ErrorKind::Authentication => ask("users", owner).await,
            answer => answer,
        }
    }

    fn endpoint<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.api.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    /// The JSON Web Token with which the app authenticates to GitHub. It is dated a minute back in case the clocks
    /// differ, and is valid for ten minutes from then, the most that GitHub accepts.
    fn jwt(&self) -> Result<String, openssl::error::ErrorStack> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO).as_secs();
        let claims = json!({ "iss": self.id, "iat": now.saturating_sub(60), "exp": now + 540 });
        let parts = [json!({ "alg": "RS256", "typ": "JWT" }), claims];
        let text = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        // With no passphrase given, OpenSSL would ask the terminal for one.
        let key = PKey::private_key_from_pem_passphrase(self.key.as_bytes(), b"")?;
        let signature =
            openssl::sign::Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(text.as_bytes())?;
        Ok(format!("{text}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}

fn client(route: &Route, api: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder().user_agent("konfig").redirect(reqwest::redirect::Policy::none());
    if let Some(ca) = &route.ca {
        builder = builder.tls_certs_merge(reqwest::Certificate::from_pem_bundle(ca.as_bytes())?);
    }
    if route.is_exempt(api.host_str().unwrap_or_default(), api.port_or_known_default().unwrap_or_default()) {
        builder = builder.no_proxy();
    } else if let Some(proxy) = route.proxy_for(api.scheme()) {
        builder = builder.proxy(reqwest::Proxy::all(proxy)?);
    }
    builder.build()
}

/// Sends a request to GitHub's API. Errors never quote the response body, because a Secret can name any server as the
/// endpoint and could so be used to read from it.
async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ApiError> {
    let response = request.header("Accept", "application/vnd.github+json").send().await.map_err(cannot_reach)?;
    let status = response.status();
    let message = format!("GitHub gave the app no token: {} answered {status}", response.url().path());
    if status.is_success() {
        return response.json().await.map_err(|_| GitError::unavailable(message).into());
    }
    let mut pause = requested_pause(response.headers(), SystemTime::now());
    if pause.is_none() && status == StatusCode::FORBIDDEN && speaks_of_rate_limit(response).await {
        pause = Some(DEFAULT_PAUSE);
    }
    let error = if status.is_server_error() {
        GitError::unavailable(message)
    } else if pause.is_some() || status == StatusCode::TOO_MANY_REQUESTS {
        GitError::unavailable(format!("{message}, for a rate limit"))
    } else {
        GitError::authentication(message)
    };
    Err(ApiError { error, pause })
}

/// A secondary rate limit has `retry-after`. The primary one has no requests remaining, and the time of its reset.
fn requested_pause(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| text.parse().ok().map(Duration::from_secs);
    if let Some(after) = header("retry-after") {
        let until_date = || Some(httpdate::parse_http_date(after).ok()?.duration_since(now).unwrap_or_default());
        return Some(seconds(after).or_else(until_date).unwrap_or(DEFAULT_PAUSE));
    }
    let reset = header("x-ratelimit-reset").and_then(seconds).unwrap_or_default();
    let until_reset = reset.saturating_sub(now.duration_since(UNIX_EPOCH).unwrap_or_default());
    (header("x-ratelimit-remaining") == Some("0")).then_some(until_reset)
}

/// A secondary rate limit may come with no header, and then only the start of the body tells it from a refusal.
async fn speaks_of_rate_limit(mut response: Response) -> bool {
    let start = response.chunk().await.ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&start).contains("rate limit")
}

fn cannot_reach(error: reqwest::Error) -> GitError {
    let error = error.without_url();
    let root_cause = std::iter::successors(error.source(), |cause| (*cause).source()).last().unwrap_or(&error);
    GitError::unavailable(format!("cannot reach the GitHub App's token endpoint: {root_cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_is_that_of_retry_after_or_else_lasts_until_a_spent_limit_is_reset() {
        type Headers = &'static [(&'static str, &'static str)];
        let cases: [(Headers, Option<u64>); 8] = [
            (&[("retry-after", "30"), ("x-ratelimit-remaining", "12"), ("x-ratelimit-reset", "900")], Some(30)),
            (&[("retry-after", "Thu, 01 Jan 1970 00:02:00 GMT")], Some(20)),
            (&[("retry-after", "Thu, 01 Jan 1970 00:01:00 GMT")], Some(0)),
            (&[("retry-after", "-1")], Some(60)),
            (&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "900")], Some(800)),
            (&[("x-ratelimit-remaining", "0")], Some(0)),
            (&[("x-ratelimit-remaining", "12"), ("x-ratelimit-reset", "900")], None),
            (&[], None),
        ];
        for (headers, seconds) in cases {
            let map = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let pause = requested_pause(&map, UNIX_EPOCH + Duration::from_secs(100));
            assert_eq!(pause, seconds.map(Duration::from_secs), "{headers:?}");
        }
    }
}
