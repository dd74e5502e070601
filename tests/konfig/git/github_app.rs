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
use crate::support::http_server::{HttpServer, Request, Response};
use crate::support::wait::until;

struct GitHub {
    api: HttpServer,
    /// PKCS#1, as GitHub hands it out.
    key: String,
    tokens: Arc<Mutex<Vec<Token>>>,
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
        let api = HttpServer::start(true, move |request| {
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
        GitHub { api, key: pem, tokens }
    }

    fn secret(&self, controller: &Controller, name: &str, id: &str, more: &[(&str, &str)]) {
        let (url, ca) = (format!("{}/api/v3", self.api.url()), self.api.certificate.as_deref().unwrap());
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
