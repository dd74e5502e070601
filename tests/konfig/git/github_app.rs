//! GitHub App tokens, from a stand-in for GitHub's API that checks what GitHub checks.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Verifier;
use serde_json::json;

use super::*;
use crate::support::certificates::Certificate;
use crate::support::env::condition;
use crate::support::http_server::{HttpServer, Request, Response};
use crate::support::wait::until;

struct GitHub {
    api: HttpServer,
    /// PKCS#1, as GitHub hands it out.
    key: String,
    /// The intermediate CA that signed the API's certificate. Its root is not given out.
    ca: String,
    tokens: Arc<Mutex<Vec<Token>>>,
    /// Answers that are given, last first, before any real one.
    refusals: Arc<Mutex<Vec<Response>>>,
    asked_at: Arc<Mutex<Vec<SystemTime>>>,
}

struct Token {
    issued: SystemTime,
    expires: SystemTime,
}

impl GitHub {
    /// Each new token is the only one that `server` accepts.
    fn start(server: Arc<GitServer>, life: Duration) -> Self {
        let rsa = Rsa::generate(2048).unwrap();
        let pem = String::from_utf8(rsa.private_key_to_pem().unwrap()).unwrap();
        let (key, tokens) = (PKey::from_rsa(rsa).unwrap(), Arc::new(Mutex::new(Vec::new())));
        let issued = tokens.clone();
        server.require_basic("x-access-token", "none yet");
        let (refusals, asked_at) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(Vec::new())));
        let (to_refuse, times) = (refusals.clone(), asked_at.clone());
        let ca = Certificate::authority(Some(&Certificate::authority(None)));
        let api = HttpServer::start_as(&[&Certificate::server(&ca, "127.0.0.1"), &ca], move |request| {
            times.lock().unwrap().push(SystemTime::now());
            if let Some(refusal) = to_refuse.lock().unwrap().pop() {
                return refusal;
            }
            let answer = |body: Value| Response::new(201, "Content-Type: application/json", body.to_string());
            match (request.method.as_str(), request.target.as_str()) {
                _ if has_valid_jwt(&request, &key) != Some(true) => Response::status(401),
                ("GET", "/api/v3/repos/acme/infra/installation" | "/api/v3/users/acme/installation") => {
                    answer(json!({ "id": 42 }))
                }
                ("POST", "/api/v3/app/installations/42/access_tokens")
                    if request.body == br#"{"repositories":["infra"]}"# =>
                {
                    let mut issued = issued.lock().unwrap();
                    let now = SystemTime::now();
                    let end = humantime::format_rfc3339_seconds(now + life).to_string();
                    issued.push(Token { issued: now, expires: humantime::parse_rfc3339(&end).unwrap() });
                    let token = format!("token-{}", issued.len());
                    server.require_basic("x-access-token", &token);
                    answer(json!({ "token": token, "expires_at": end }))
                }
                _ => Response::status(404),
            }
        });
        GitHub { api, key: pem, ca: ca.pem(), tokens, refusals, asked_at }
    }

    fn secret(&self, controller: &Controller, name: &str, id: &str, more: &[(&str, &str)]) {
        let (url, ca) = (format!("{}/api/v3", self.api.url()), self.ca.as_str());
        let keys =
            [("githubAppID", id), ("githubAppPrivateKey", &self.key), ("githubAppBaseURL", &url), ("ca.crt", ca)];
        controller.secret(name, &[&keys, more].concat());
    }

    fn tokens(&self) -> usize {
        self.tokens.lock().unwrap().len()
    }

    fn has_replaced_a_valid_token(&self) -> bool {
        self.tokens.lock().unwrap().windows(2).any(|pair| pair[1].issued < pair[0].expires)
    }
}

fn has_valid_jwt(request: &Request, key: &PKey<Private>) -> Option<bool> {
    let (signed, signature) = request.header("Authorization")?.strip_prefix("Bearer ")?.rsplit_once('.')?;
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
    let mut verifier = Verifier::new(MessageDigest::sha256(), key).ok()?;
    let is_signed = verifier.verify_oneshot(&URL_SAFE_NO_PAD.decode(signature).ok()?, signed.as_bytes()).ok()?;
    let now = UNIX_EPOCH.elapsed().ok()?.as_secs();
    let is_current = claims["iat"].as_u64()? < now && (now..=now + 600).contains(&claims["exp"].as_u64()?);
    Some(is_signed && is_current && claims["iss"] == "7" && request.header("User-Agent").is_some())
}

fn start_with_tokens_of(life: Duration) -> (Arc<GitServer>, GitHub, Repo, String, Controller<'static>) {
    let server = Arc::new(GitServer::start());
    let repo = server.create("acme/infra");
    let source = commit_web(&repo, "one");
    (server.clone(), GitHub::start(server, life), repo, source, Controller::start())
}

#[test]
fn one_token_serves_until_it_is_refused_however_the_installation_is_found() {
    let (server, github, repo, _, controller) = start_with_tokens_of(Duration::from_secs(3600));
    let env = controller.apply("prod", with_secret(&repo, "app"));
    let ways: [&[_]; 3] = [&[], &[("githubAppInstallationID", "42")], &[("githubAppInstallationOwner", "acme")]];
    for (number, keys) in ways.into_iter().enumerate() {
        github.secret(&controller, "app", "7", keys);
        until("a new token", || github.tokens() > number);
        env.await_ready(&commit_web(&repo, &format!("v{number}")));
    }
    let tokens = github.tokens();
    env.await_ready(&commit_web(&repo, "same token"));
    assert_eq!(github.tokens(), tokens);

    server.require_basic("x-access-token", "revoked");
    env.await_ready(&commit_web(&repo, "new token"));
    assert_eq!(github.tokens(), tokens + 1);

    github.secret(&controller, "app", "8", &[]);
    until("GitHub's refusal", || env.await_reason("AuthenticationFailed").contains("401"));
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    // A token is due for renewal in the last fifth of its life, which must be long enough to hold a poll.
    let (server, github, repo, source, controller) = start_with_tokens_of(Duration::from_secs(6));
    github.secret(&controller, "app", "7", &[]);
    controller.apply("prod", with_secret(&repo, "app")).await_ready(&source);
    // A busy machine may miss that time for one token, so any token will do.
    until("a token to be replaced before it expires", || github.has_replaced_a_valid_token());
    assert_eq!(server.requests().refused, 0);
}

#[test]
fn a_secondary_rate_limit_is_no_stall_and_is_waited_out() {
    let (_server, github, repo, source, controller) = start_with_tokens_of(Duration::from_secs(3600));
    let limit = |status| {
        let headers = vec!["Retry-After: 3".to_owned(), "X-RateLimit-Remaining: 4999".to_owned()];
        Response::Send { status, headers, body: Vec::new() }
    };
    github.refusals.lock().unwrap().extend([limit(429), limit(403)]);
    github.secret(&controller, "app", "7", &[("githubAppInstallationOwner", "acme")]);
    let env = controller.apply("prod", with_secret(&repo, "app"));
    let status = env.await_status("a failure", |status| condition(status, "Ready")["status"] == "False");
    assert_eq!(condition(&status, "Ready")["reason"], "GitUnavailable");
    assert_ne!(condition(&status, "Stalled")["status"], "True");
    env.await_ready(&source);
    let times = github.asked_at.lock().unwrap();
    assert!(times[..3].windows(2).all(|pair| pair[1] >= pair[0] + Duration::from_secs(3)), "{times:?}");
}

#[test]
fn a_403_without_headers_is_a_rate_limit_only_if_its_body_says_so() {
    let (_server, github, repo, _, controller) = start_with_tokens_of(Duration::from_secs(3600));
    for (name, body, reason) in [
        ("limited", "You have exceeded a secondary rate limit.", "GitUnavailable"),
        ("suspended", "This installation has been suspended", "AuthenticationFailed"),
    ] {
        let refusal = || Response::new(403, "Content-Type: application/json", json!({ "message": body }).to_string());
        *github.refusals.lock().unwrap() = std::iter::repeat_with(refusal).take(100).collect();
        github.secret(&controller, name, "7", &[("githubAppInstallationOwner", name)]);
        assert!(!controller.apply(name, with_secret(&repo, name)).await_reason(reason).contains(body));
    }
}

#[test]
fn a_token_that_keeps_getting_404_is_renewed() {
    let (server, github, repo, source, controller) = start_with_tokens_of(Duration::from_secs(3600));
    github.secret(&controller, "app", "7", &[]);
    let env = controller.apply("prod", with_secret(&repo, "app"));
    env.await_ready(&source);
    let tokens = github.tokens.clone();
    server.intercept(move |_, answer| if tokens.lock().unwrap().len() == 1 { Response::status(404) } else { answer() });
    env.await_ready(&commit_web(&repo, "two"));
    assert_eq!(github.tokens(), 2);
}

#[test]
fn the_token_endpoint_follows_the_same_proxy_exemptions_as_git() {
    let (_server, github, repo, source, controller) = start_with_tokens_of(Duration::from_secs(3600));
    let proxy = HttpServer::start(false, |_| Response::status(502));
    github.secret(&controller, "app", "7", &[("proxy", &proxy.url()), ("noProxy", "127.0.1.0/24")]);
    let env = controller.apply("prod", with_secret(&repo, "app"));
    assert_has(&env.await_reason("GitUnavailable"), "token endpoint");
    assert_eq!(github.tokens(), 0);
    github.secret(&controller, "app", "7", &[("proxy", &proxy.url()), ("noProxy", "a.test 127.0.0.0/8")]);
    env.await_ready(&source);
}

#[test]
fn repacking_a_mirror_asks_for_no_token() {
    // A token without a lifetime serves one worker, so each should be followed by one request for the refs.
    let (server, github, repo, _, controller) = start_with_tokens_of(Duration::ZERO);
    github.secret(&controller, "app", "7", &[]);
    let changes = json!({ "interval": "1h", "source": { "secretRef": { "name": "app" } } });
    let env = controller.apply("prod", spec_with(&repo, changes));
    for number in 0..20 {
        let source = commit_web(&repo, &format!("v{number}"));
        env.reconcile();
        env.await_ready(&source);
    }
    until("the old packs to go", || super::cache::packs(&controller).len() <= 12);
    until("each token to be used", || {
        let requests = server.requests();
        github.tokens() <= requests.listings + requests.pushes_tried + requests.refused
    });
}
