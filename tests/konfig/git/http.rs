//! Credentials and trust over HTTP and HTTPS.

use std::io::{self, BufReader, Write as _};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::*;
use crate::support::http_server::{HttpServer, Request, Response};
use crate::support::wait::until;

const PASSWORD: &str = "correct-horse-battery";

#[test]
fn a_password_or_a_bearer_token_is_used_and_a_changed_secret_takes_effect_at_once() {
    let (server, repo, source, controller) = start();
    server.require_basic("ci", PASSWORD);
    assert_has(&controller.apply("open", spec(&repo)).await_reason("AuthenticationFailed"), "`secretRef`");

    controller.secret("git", &[("username", "ci"), ("password", "a-wrong-password")]);
    let mut spec = with_secret(&repo, "git");
    spec["interval"] = json!("1h");
    let env = controller.apply("prod", spec);
    assert_has(&env.await_reason("AuthenticationFailed"), "refused the credentials");
    controller.secret("git", &[("username", "ci"), ("password", &format!("{PASSWORD}\n"))]);
    env.await_ready(&source);

    server.require_bearer("a-bearer-token");
    let source = commit_web(&repo, "two");
    controller.secret("git", &[("bearerToken", "a-bearer-token")]);
    env.await_ready(&source);
}

#[test]
fn no_credential_shows_even_when_it_is_in_the_url_and_a_hook_echoes_it() {
    let (server, repo, _, controller) = start();
    server.require_basic("ci", PASSWORD);
    repo.hook("pre-receive", &format!("echo 'rejected for {PASSWORD}'; exit 1"));
    let env = controller.apply("prod", spec(&repo.at(repo.url().replace("//", &format!("//ci:{PASSWORD}@")))));
    assert_has(&env.await_reason("PushRejected"), "rejected for ***");
    env.await_event("PushRejected");
    let shown = format!("{} {:?} {}", env.status(), env.events(), controller.log());
    assert!(!shown.contains(PASSWORD), "{shown}");
    assert_eq!(server.requests().refused, 0, "credentials go with the first request");
}

#[test]
fn a_credential_that_may_only_read_fails_at_the_push() {
    let (server, repo, _, controller) = start();
    server.intercept(
        |request, answer| if request.target.ends_with("receive-pack") { Response::status(403) } else { answer() },
    );
    assert_has(&controller.apply("prod", spec(&repo)).await_reason("AuthenticationFailed"), "403");
}

#[test]
fn a_private_ca_is_trusted_only_with_its_secret_and_only_for_its_host() {
    let (server, other) = (GitServer::start_tls(), GitServer::start_tls());
    let repo = server.create("infra");
    let source = commit_web(&repo, "one");
    let controller = Controller::start();
    controller.secret("right", &[("ca.crt", &server.ca_pem())]);
    controller.secret("wrong", &[("caFile", &other.ca_pem())]);
    controller.apply("prod", with_secret(&repo, "right")).await_ready(&source);

    let renamed = repo.at(repo.url().replace("127.0.0.1", "localhost"));
    for (name, spec) in
        [("none", spec(&repo)), ("wrong", with_secret(&repo, "wrong")), ("host", with_secret(&renamed, "right"))]
    {
        assert_has(&controller.apply(name, spec).await_reason("AuthenticationFailed"), "certificate is not trusted");
    }
}

#[test]
fn keys_that_cannot_be_honoured_are_refused_by_name() {
    let (server, repo, _, controller) = start();
    let cases = [
        ("tls.crt", "x", "`tls.crt`"),
        ("tlsClientCertData", "x", "`tlsClientCertData`"),
        ("insecure", "true", "`insecure`"),
        ("ca.crt", "x", "no PEM certificate"),
        ("githubAppID", "1", "`githubAppPrivateKey`"),
        ("pasword", "x", "no key that applies"),
    ];
    for (number, (key, value, expected)) in cases.into_iter().enumerate() {
        let name = format!("case-{number}");
        controller.secret(&name, &[(key, value)]);
        assert_has(&controller.apply(&name, with_secret(&repo, &name)).await_reason("AuthenticationFailed"), expected);
    }
    assert_eq!(server.requests().listings, 0);
}

/// A proxy that tunnels to one loopback port only, and counts its tunnels.
fn proxy_to(port: u16) -> (HttpServer, Arc<AtomicUsize>) {
    let tunnels = Arc::new(AtomicUsize::new(0));
    let count = tunnels.clone();
    let proxy = HttpServer::listen(move |mut client| {
        let request = Request::read(&mut BufReader::new(&client));
        if request.is_none_or(|request| request.method != "CONNECT" || request.target != format!("127.0.0.1:{port}")) {
            return Ok(());
        }
        count.fetch_add(1, Ordering::SeqCst);
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let relay =
            |mut from: &TcpStream, mut to: &TcpStream| io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both));
        std::thread::scope(|scope| {
            scope.spawn(|| relay(&server, &client));
            relay(&client, &server)
        })
    });
    (proxy, tunnels)
}

#[test]
fn the_proxy_of_the_environment_or_of_the_secret_is_used_unless_the_host_is_exempt() {
    let server = GitServer::start_tls();
    let repo = server.create("infra");
    let source = commit_web(&repo, "one");
    let ((shared, through_shared), (own, through_own)) = (proxy_to(server.port()), proxy_to(server.port()));
    let controller = Controller::setup().variable("HTTPS_PROXY", &shared.url()).start();
    let ca = server.ca_pem();
    let publish = |name: &str, keys: &[(&str, &str)]| {
        controller.secret(name, &[&[("ca.crt", ca.as_str())], keys].concat());
        let changes =
            json!({ "interval": "1h", "source": { "secretRef": { "name": name } }, "target": { "branch": name } });
        controller.apply(name, spec_with(&repo, changes)).await_ready(&source);
        (through_shared.swap(0, Ordering::SeqCst) > 0, through_own.swap(0, Ordering::SeqCst) > 0)
    };
    assert_eq!(publish("exempt", &[("noProxy", "127.0.0.1")]), (false, false));
    assert_eq!(publish("own", &[("proxy", &own.url())]), (false, true));
    assert_eq!(publish("shared", &[]), (true, false));
}

#[test]
fn a_redirect_to_another_host_is_not_followed() {
    let (elsewhere, repo, _, controller) = start();
    let base = elsewhere.url().replace("127.0.0.1", "localhost");
    let front =
        HttpServer::start(false, move |request| Response::new(302, &format!("Location: {base}{}", request.target), ""));
    let env = controller.apply("prod", spec(&repo.at(format!("{}/infra.git", front.url()))));
    assert_has(&env.await_reason("GitUnavailable"), "redirect");
    assert_eq!(elsewhere.requests().listings, 0);
}

#[test]
fn allowed_hosts_bind_source_target_proxy_and_token_endpoint() {
    let (server, other) = (GitServer::start(), GitServer::start());
    let (repo, banned) = (server.create("infra"), other.create("infra"));
    let source = commit_web(&repo, "one");
    let controller = Controller::setup().args(&["--allowed-hosts", &format!("127.0.0.1:{}", server.port())]).start();
    controller.apply("prod", spec(&repo)).await_ready(&source);

    controller.secret("proxy", &[("proxy", &other.url())]);
    controller.secret("app", &[("githubAppID", "1"), ("githubAppPrivateKey", "x"), ("githubAppBaseURL", &other.url())]);
    let specs = [
        ("source", spec(&banned)),
        ("target", spec_with(&repo, json!({ "target": { "url": banned.url() } }))),
        ("proxy", with_secret(&repo, "proxy")),
        ("app", with_secret(&repo, "app")),
    ];
    for (name, spec) in specs {
        assert_has(&controller.apply(name, spec).await_reason("UrlNotAllowed"), "--allowed-hosts");
    }
    assert_eq!(other.requests(), Default::default());
}

#[test]
fn a_commit_in_the_cache_is_no_use_without_the_credential_that_fetched_it() {
    let (server, repo, source, controller) = start();
    server.require_basic("ci", PASSWORD);
    controller.secret("git", &[("username", "ci"), ("password", PASSWORD)]);
    controller.apply("prod", with_secret(&repo, "git")).await_ready(&source);

    let mut pinned = spec_with(&repo, json!({ "mode": "DiffOnly" }));
    pinned["source"]["ref"] = json!({ "commit": source });
    controller.apply("other", pinned).await_reason("AuthenticationFailed");
    until("the server to be asked", || server.requests().refused > 0);
}
