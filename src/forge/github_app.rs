//! Trades a GitHub App's key for short-lived tokens that reach one repository.

use std::error::Error as _;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures::future::BoxFuture;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Mutex;
use url::Url;

use crate::base::git_url::RemoteUrl;
use crate::git::{ErrorKind, GitError, Keys, Login, Route, TokenSource, check_host_of};

type Result<T, E = GitError> = std::result::Result<T, E>;

/// The fraction of a token's lifetime after which it is replaced.
const RENEW_AT: f64 = 0.8;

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
    token: Mutex<Option<CachedToken>>,
}

struct CachedToken {
    token: String,
    renew_at: SystemTime,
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
        token: Mutex::default(),
    })))
}

impl TokenSource for App {
    fn login<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, Result<Login>> {
        Box::pin(async {
            Ok(Login::Basic { user: "x-access-token".to_owned(), password: self.valid_token(route).await? })
        })
    }

    fn forget_token(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { *self.token.lock().await = None })
    }
}

impl App {
    async fn valid_token(&self, route: &Route) -> Result<String> {
        let mut cached = self.token.lock().await;
        let now = SystemTime::now();
        if let Some(CachedToken { token, renew_at }) = &*cached
            && now < *renew_at
        {
            return Ok(token.clone());
        }
        let TokenResponse { token, expires_at } = self.request_token(route).await?;
        // If the expiry is unreadable or past, the lifetime is zero and the token is used only this once.
        let expires_at = humantime::parse_rfc3339_weak(&expires_at).unwrap_or(now);
        let lifetime = expires_at.duration_since(now).unwrap_or_default();
        *cached = Some(CachedToken { token: token.clone(), renew_at: now + lifetime.mul_f64(RENEW_AT) });
        Ok(token)
    }

    async fn request_token(&self, route: &Route) -> Result<TokenResponse> {
        let client = client(route).map_err(cannot_reach)?;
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

    async fn find_installation(&self, client: &Client, jwt: &str) -> Result<Installation> {
        let ask = |kind, name: &str| {
            let path = [kind].into_iter().chain(name.split('/')).chain(["installation"]);
            send(client.get(self.endpoint(path)).bearer_auth(jwt))
        };
        let Some(owner) = &self.owner else { return ask("repos", &self.repository).await };
        // The Secret does not say whether the owner is an organisation or a user, so both are tried.
        match ask("orgs", owner).await {
            Err(error) if error.kind == ErrorKind::Authentication => ask("users", owner).await,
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

fn client(route: &Route) -> reqwest::Result<Client> {
    let mut builder = Client::builder().user_agent("konfig").redirect(reqwest::redirect::Policy::none());
    if let Some(ca) = &route.ca {
        builder = builder.tls_certs_merge(reqwest::Certificate::from_pem_bundle(ca.as_bytes())?);
    }
    if let Some(proxy) = &route.proxy {
        let exceptions = route.no_proxy.as_deref().and_then(reqwest::NoProxy::from_string);
        builder = builder.proxy(reqwest::Proxy::all(proxy)?.no_proxy(exceptions));
    }
    builder.build()
}

/// Sends a request to GitHub's API. Errors never quote the response body, because a Secret can name any server as the
/// endpoint and could so be used to read from it.
async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.header("Accept", "application/vnd.github+json").send().await.map_err(cannot_reach)?;
    let status = response.status();
    let is_rate_limited = status == StatusCode::TOO_MANY_REQUESTS
        || response.headers().get("x-ratelimit-remaining").is_some_and(|remaining| remaining == "0");
    let message = format!("GitHub gave the app no token: {} answered {status}", response.url().path());
    if status.is_success() {
        response.json().await.map_err(|_| GitError::unavailable(message))
    } else if status.is_server_error() || is_rate_limited {
        Err(GitError::unavailable(message))
    } else {
        Err(GitError::authentication(message))
    }
}

fn cannot_reach(error: reqwest::Error) -> GitError {
    let error = error.without_url();
    let root_cause = std::iter::successors(error.source(), |cause| (*cause).source()).last().unwrap_or(&error);
    GitError::unavailable(format!("cannot reach the GitHub App's token endpoint: {root_cause}"))
}
