//! helm's own logins.

use std::fs;
use std::io::{BufReader, Write};
use std::os::unix::fs::PermissionsExt;

use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};
use serde_json::json;

use super::Desk;
use crate::support::certificates::Certificate;
use crate::support::chart_server::{ChartServer, archive, basic, challenge, redirect, release};
use crate::support::gitea::{Gitea, PASSWORD, USER};
use crate::support::http_server::{HttpServer, Request, Response};
use crate::support::project::Run;
use crate::support::tools;

const REPOSITORIES: &str = ".config/helm/repositories.yaml";
const REGISTRIES: &str = ".config/helm/registry/config.json";

#[test]
fn giteas_private_registries_open_to_the_logins_that_helm_stored() {
    let gitea = Gitea::start();
    let [http, oci] = gitea.publish_private_chart(&archive("web", "1.2.0+up", "private"));
    let login = ["--username", USER, "--password", PASSWORD];
    let encoded = |password| basic(USER, password).replace("Basic ", "");
    for (repo, command, file) in [
        (&http, &["repo", "add", "acme", &http][..], REPOSITORIES),
        (&oci, &["registry", "login", gitea.host(), "--plain-http"], REGISTRIES),
    ] {
        let desk = Desk::with(&[release(repo, "web", "^1", "")]);
        desk.build().fails().prints("401 Unauthorized").prints(&format!("`helm {}", command[..2].join(" ")));
        Run::of(desk.helm(command).args(login)).succeeds();
        desk.build().succeeds().never_prints(PASSWORD);
        assert_eq!(desk.says("web"), "web 1.2.0+up private");
        assert!(desk.project.tree("").values().all(|bytes| !String::from_utf8_lossy(bytes).contains(PASSWORD)));

        let wrong = desk.home.read(file).replace(PASSWORD, "hunter2").replace(&encoded(PASSWORD), &encoded("hunter2"));
        desk.home.write(file, wrong);
        let refused = desk.build().fails().prints("401 Unauthorized").prints("it refused the login from").prints(file);
        refused.prints("env/prod.ts:3:").never_prints("hunter2").never_prints(&encoded("hunter2"));

        // A login in the URL wins, and also holds for the absolute URLs of Gitea's index.
        let with_login = repo.replace("//", &format!("//{USER}:{PASSWORD}@"));
        desk.set(&[release(&with_login, "web", "1.2.0+up", "")])
            .empty_cache()
            .build()
            .succeeds()
            .never_prints(PASSWORD);
    }
}

#[test]
fn a_login_goes_only_to_its_own_host_unless_helm_was_told_to_pass_it_on() {
    let (repo, named, redirected) = (ChartServer::start(), ChartServer::start(), ChartServer::start());
    repo.list("web", "1.0.0", &format!("{}/web.tgz", named.url()));
    repo.require_login("robot", "p@ss word");
    let target = format!("{}/web.tgz", redirected.url());
    named.guard(move |_| Some(redirect(&target)));
    redirected.put("/web.tgz", archive("web", "1.0.0", "x"));

    let desk = Desk::with(&[release(&repo.url().replace("//", "//robot:p%40ss%20word@"), "web", "1.0.0", "")]);
    desk.build().succeeds();
    let add = ["repo", "add", "acme", &repo.url(), "--username", "robot", "--password", "p@ss word", "--force-update"];
    Run::of(&mut desk.helm(&add)).succeeds();
    for spelling in [&repo.url(), "@acme", "alias:acme"] {
        desk.set(&[release(spelling, "web", "1.0.0", "")]).empty_cache().build().succeeds();
    }
    assert_eq!((named.asked().len(), named.logins()), (4, vec![]));

    Run::of(desk.helm(&add).arg("--pass-credentials")).succeeds();
    desk.build().succeeds();
    assert_eq!((named.logins(), redirected.logins()), (vec![basic("robot", "p@ss word")], vec![]));
    desk.set(&[release("@other", "web", "1.0.0", "")]).build().fails().prints(r#"has no repository named "other""#);
}

#[test]
fn helms_and_dockers_variables_say_where_the_logins_are() {
    let server = ChartServer::start();
    server.publish("web", "1.0.0", "x");
    server.push("web", "1.0.0", "x");
    server.require_login("a", "1234");
    let repositories =
        format!("repositories:\n- {{name: acme, url: '{}/', username: a, password: 1234}}", server.url());
    let registries = json!({"auths": {server.host(): {"auth": "YToxMjM0"}}}).to_string();
    let (http, oci) = ((server.url(), repositories), (format!("oci://{}/charts", server.host()), registries));
    for ((repo, text), variable, value, file) in [
        (&http, "HELM_REPOSITORY_CONFIG", "file", "file"),
        (&http, "HELM_CONFIG_HOME", "helm", "helm/repositories.yaml"),
        (&http, "XDG_CONFIG_HOME", "xdg", "xdg/helm/repositories.yaml"),
        (&oci, "HELM_REGISTRY_CONFIG", "file", "file"),
        (&oci, "XDG_CONFIG_HOME", "xdg", "xdg/helm/registry/config.json"),
        (&oci, "DOCKER_CONFIG", "docker", "docker/config.json"),
    ] {
        let desk = Desk::with(&[release(repo, "web", "1.0.0", "")]);
        desk.home.write(file, text);
        desk.build().fails().prints("401");
        Run::of(desk.konfig(&["build", "prod"]).env(variable, desk.home.path(value))).succeeds();
    }
    let desk = Desk::with(&[release(&server.url(), "web", "1.0.0", "")]);
    desk.home.write(REPOSITORIES, "repositories:\n- hunter2");
    desk.build().fails().prints("repositories.yaml, line 2").never_prints("hunter2");
}

#[test]
fn a_credential_helper_gives_a_password_or_a_token_for_a_token_service_with_tls() {
    let (registry, tokens) = (ChartServer::start(), ChartServer::start_as(&[&Certificate::authority(None)]));
    registry.push("web", "1.0.0", "x");
    let send_to = |realm: String| {
        let text = format!(r#"Bearer realm="{realm}/token""#);
        registry
            .guard(move |request| (request.header("Authorization") != Some("Bearer pass")).then(|| challenge(&text)));
    };
    send_to(tokens.url());
    tokens.guard(|request| {
        let is_refresh =
            String::from_utf8_lossy(&request.body).contains("grant_type=refresh_token&refresh_token=hunter2");
        let is_known = is_refresh || request.header("Authorization") == Some(&basic("robot", "hunter2"));
        Some(Response::new(if is_known { 200 } else { 401 }, "Content-Type: application/json", r#"{"token": "pass"}"#))
    });
    let desk = Desk::with(&[release(&format!("oci://{}/charts", registry.host()), "web", "1.0.0", "")]);
    let config = json!({"credsStore": "absent", "credHelpers": {registry.host(): "vault"}});
    desk.home
        .write(".docker/config.json", config.to_string())
        .write("ca.pem", tokens.server.certificate.as_ref().unwrap());
    let build_with = |script: &str| {
        let helper = format!("#!/bin/sh\n[ \"$1 $(cat)\" = 'get {}' ] && {script}\n", registry.host());
        desk.empty_cache().home.write("bin/docker-credential-vault", helper);
        fs::set_permissions(desk.home.path("bin/docker-credential-vault"), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:{}", desk.home.path("bin").display(), tools::search_path().display());
        let mut build = desk.konfig(&["build", "prod"]);
        Run::of(build.env("PATH", path).env("SSL_CERT_FILE", desk.home.path("ca.pem"))).never_prints("hunter2")
    };
    let giving = |name: &str| format!("echo '{}'", json!({"Username": name, "Secret": "hunter2"}));
    build_with(&giving("robot")).succeeds();
    build_with(&giving("<token>")).succeeds();
    build_with(&giving("stranger")).fails().prints("it refused the login from docker-credential-vault");
    build_with("echo hunter2; exit 3").fails().prints("docker-credential-vault gave no login");
    build_with("echo credentials not found in native keychain; exit 1").fails().prints("helm registry login");

    let plain = ChartServer::start();
    plain.require_login("robot", "hunter2");
    send_to(plain.url());
    build_with(&giving("robot")).fails().prints("the login was not sent to the token service");
    assert_eq!((plain.asked().len(), plain.logins()), (1, vec![]));
}

#[test]
fn the_tls_settings_of_helm_repo_add_are_used() {
    let authority = Certificate::authority(None);
    let client = Certificate::server(&authority, "client");
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    acceptor.set_private_key(&authority.key).unwrap();
    acceptor.set_certificate(&authority.x509).unwrap();
    acceptor.cert_store_mut().add_cert(authority.x509.clone()).unwrap();
    acceptor.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    let acceptor = acceptor.build();
    let server = HttpServer::listen(move |stream| {
        let mut stream = BufReader::new(acceptor.accept(stream).map_err(std::io::Error::other)?);
        while let Some(request) = Request::read(&mut stream) {
            let index = "apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: [web.tgz]}]}";
            let body = if request.target == "/index.yaml" { index.into() } else { archive("web", "1.0.0", "x") };
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.get_mut().write_all(&[head.into_bytes(), body].concat())?;
        }
        Ok(())
    });
    let url = format!("https://127.0.0.1:{}", server.port);
    let desk = Desk::with(&[release(&url, "web", "1.0.0", "")]);
    let key = client.key.ec_key().unwrap().private_key_to_pem().unwrap();
    desk.home.write("ca", authority.pem()).write("cert", client.pem()).write("key", key);
    let [ca, cert, key] = ["ca", "cert", "key"].map(|it| format!("--{it}-file={}", desk.home.path(it).display()));
    desk.build().fails();
    for trust in [&ca, "--insecure-skip-tls-verify"] {
        Run::of(&mut desk.helm(&["repo", "add", "acme", &url, "--force-update", &cert, &key, trust])).succeeds();
        desk.empty_cache().build().succeeds();
    }
}
