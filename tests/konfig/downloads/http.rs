//! HTTP repositories.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::Desk;
use crate::support::certificates::Certificate;
use crate::support::chart_server::{ChartServer, archive, redirect, release};
use crate::support::charts::sha256;
use crate::support::http_server::Response;
use crate::support::project::Run;

#[test]
fn the_index_is_read_once_and_its_urls_may_lead_anywhere() {
    let (repo, storage) = (ChartServer::start(), ChartServer::start());
    repo.publish("relative", "v1.0.0", "a");
    repo.publish("build", "1.0.0+other", "b");
    repo.publish("build", "1.0.0+up.1", "b");
    storage.put("/absolute.tgz", archive("absolute", "1.0.0", "c"));
    repo.list("absolute", "1.0.0", &format!("{}/absolute.tgz", storage.url()));
    storage.put("/moved.tgz", archive("moved", "1.0.0", "d"));
    repo.list("moved", "1.0.0", "/away");
    let moved = format!("{}/moved.tgz", storage.url());
    repo.guard(move |request| (request.target == "/away").then(|| redirect(&moved)));
    storage.push("pushed", "1.0.0", "e");
    repo.list("pushed", "1.0.0", &format!("oci://{}/charts/pushed:1.0.0", storage.host()));

    let charts = ["relative", "build", "absolute", "moved", "pushed"];
    let url = |chart| if chart == "moved" { format!("{}/", repo.url()) } else { repo.url() };
    let version = |chart| if chart == "build" { "1.0.0+up.1" } else { "1.0.0" };
    let desk = Desk::with(&charts.map(|chart| release(&url(chart), chart, version(chart), "")));
    desk.build().succeeds();
    let expected = ["relative v1.0.0 a", "build 1.0.0+up.1 b", "absolute 1.0.0 c", "moved 1.0.0 d", "pushed 1.0.0 e"];
    assert_eq!(charts.map(|chart| desk.says(chart)), expected);
    assert_eq!(repo.asked().iter().filter(|target| *target == "/index.yaml").count(), 1);
}

#[test]
fn an_index_may_be_json_and_compressed_and_behind_a_signature_that_is_never_printed() {
    let repo = ChartServer::start();
    repo.put("/team/files/web.tgz", archive("web", "1.0.0", "signed"));
    let index = json!({"apiVersion": "v1", "entries": {"web": [{"version": "1.0.0", "urls": ["files/web.tgz"]}]}});
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(index.to_string().as_bytes()).unwrap();
    let index = gzip.finish().unwrap();
    repo.guard(move |request| match request.target.strip_suffix("?sig=hunter2") {
        None => Some(Response::status(403)),
        Some("/team/index.yaml") => Some(Response::new(200, "Content-Encoding: gzip", index.clone())),
        Some(_) => None,
    });
    let at = |query| [release(&format!("{}/team?sig={query}", repo.url()), "web", "1.0.0", "")];
    let desk = Desk::with(&at("hunter2"));
    desk.build().succeeds().never_prints("hunter2");
    assert_eq!(desk.says("web"), "web 1.0.0 signed");
    desk.set(&at("hunter22")).empty_cache().build().fails().prints("403 Forbidden").never_prints("hunter2");
}

#[test]
fn a_range_gives_the_version_that_helm_pulls() {
    let repo = ChartServer::start();
    let versions = "0.0.3 0.0.4 0.2.3 0.2.9 0.3.0 1.0.0 v1.2.0 1.2.3 1.2.10+up 1.3.0-rc.2 1.3.0-rc.10 1.4 1.9.1 2.0.0-beta \
        2.0.0 2.1.5 3.0.0-alpha";
    for version in versions.split(' ') {
        repo.publish("web", version, "x");
    }
    let ranges = "|*|1|1.2|1.2.0|v1.2.3|1.2.10|1.4.0|=1.2|1.x|1.2.*|1.X.3|^1.2.3|^0.2.3|^0.0.3|^0.0|^0|^1.x|~1.2.3|~1|~> 1.2|~0.0.0|\
        >1 <2.1|>1.2 <1.9|> 1.2.3, < 1.3|>=1.3.0-0 <1.4|<=1.2|<=1|=<1.2.3|<2|<2.0.0-z|>=0.0.0-0|!=2|!=2.1|!=2.1.5|1.0 - 1.2|\
        0.2.3 - 1.2.3|~1.3.0-rc.1|1.3.0-rc.2";
    let ranges: Vec<_> = ranges.split('|').chain(["^0.2 || ~1.2", "9 || 0.x"]).collect();
    let named = |(at, range): (usize, &&str)| release(&repo.url(), "web", range, &format!("releaseName: 'r{at}'"));
    let desk = Desk::with(&ranges.iter().enumerate().map(named).collect::<Vec<_>>());
    desk.build().succeeds();
    for (at, range) in ranges.iter().enumerate() {
        Run::of(&mut desk.helm(&["pull", "--repo", &repo.url(), "web", "--version", range])).succeeds();
        let ours = desk.says(&format!("r{at}")).replace("web ", "/web-").replace(" x", ".tgz");
        assert_eq!(Some(ours), repo.asked().pop(), "{range:?}");
    }
}

#[test]
fn a_bad_repository_gives_its_cause_and_the_line_and_leaves_nothing_behind() {
    let repo = ChartServer::start();
    repo.publish("web", "1.0.0", "x");
    for chart in ["gone", "circle", "page", "huge"] {
        repo.list(chart, "1.0.0", &format!("{chart}.tgz"));
    }
    repo.put("/page.tgz", "<html>Sign in</html>");
    repo.put("/portal/index.yaml", "<html>Sign in</html>");
    repo.put("/huge.tgz", vec![0x1f; (64 << 20) + 1]);
    repo.list("local", "1.0.0", "to-file");
    repo.guard(|request| match &*request.target {
        "/circle.tgz" => Some(redirect("/circle.tgz")),
        "/to-file" => Some(redirect("file:///charts/local.tgz")),
        "/down/index.yaml" => Some(Response::HangUp),
        _ => None,
    });
    for (path, chart, version, cause) in [
        ("", "wed", "1.0.0", r#"chart "wed" not found in"#),
        ("", "web", "^2", r#"chart "web" version "^2" not found in"#),
        ("", "web", "latest", "neither a version nor a range"),
        ("", "gone", "1.0.0", "gone.tgz answered 404 Not Found"),
        ("", "circle", "1.0.0", "redirects more than 10 times"),
        ("", "local", "1.0.0", "a URL of the scheme file"),
        ("", "page", "1.0.0", "is no archive"),
        ("", "huge", "1.0.0", "larger than the limit of 64 MiB"),
        ("/portal", "web", "1.0.0", "is no index of charts"),
        ("/down", "web", "1.0.0", "cannot download"),
    ] {
        let desk = Desk::with(&[release(&format!("{}{path}", repo.url()), chart, version, "")]);
        desk.build().fails().prints("HelmRenderError").prints("ProcessError").prints(cause).prints("env/prod.ts:3:");
        assert!(desk.project.tree("out").is_empty() && desk.project.tree(".konfig/helm-cache").is_empty(), "{cause}");
    }
}

#[test]
fn the_proxy_variables_are_obeyed_with_their_login() {
    let proxy = ChartServer::start();
    proxy.publish("web", "1.0.0", "proxied");
    proxy.guard(|request| (request.header("Proxy-Authorization") != Some("Basic YTpi")).then(|| Response::status(407)));
    let desk = Desk::with(&[release("http://charts.invalid", "web", "1.0.0", "")]);
    Run::of(desk.konfig(&["build", "prod"]).env("HTTP_PROXY", format!("a:b@{}", proxy.host()))).succeeds();
    assert_eq!(proxy.asked(), ["http://charts.invalid/index.yaml", "http://charts.invalid/web-1.0.0.tgz"]);
}

#[test]
fn a_private_ca_is_trusted_by_either_variable_even_if_it_is_no_root() {
    let root = Certificate::authority(None);
    let issuer = Certificate::authority(Some(&root));
    let repo = ChartServer::start_as(&[&Certificate::server(&issuer, "127.0.0.1"), &issuer]);
    repo.publish("web", "1.0.0", "x");
    let desk = Desk::with(&[release(&repo.url(), "web", "1.0.0", "")]);
    desk.build().fails().prints("certificate verify failed");
    desk.home.write("root.pem", root.pem()).write("cas/company.crt", issuer.pem());
    for (name, path) in [("SSL_CERT_FILE", "root.pem"), ("SSL_CERT_DIR", "cas")] {
        Run::of(desk.empty_cache().konfig(&["build", "prod"]).env(name, desk.home.path(path))).succeeds();
    }
}

#[test]
fn another_scheme_goes_to_helms_plugin() {
    let desk = Desk::with(&[release("bucket://charts", "web", "^1", "")]);
    let plugin = ".local/share/helm/plugins/bucket";
    let manifest = "name: bucket\nversion: 1.0.0\ndownloaders:\n- command: get\n  protocols: [bucket]\n";
    let index =
        "apiVersion: v1\nentries:\n  web:\n  - {name: web, version: 1.2.0, urls: [bucket://charts/web-1.2.0.tgz]}\n";
    desk.home
        .write(&format!("{plugin}/plugin.yaml"), manifest)
        .write(&format!("{plugin}/get"), "#!/bin/sh\ncat \"$HOME/${4#bucket://}\"\n")
        .write("charts/index.yaml", index)
        .write("charts/web-1.2.0.tgz", archive("web", "1.2.0", "plugged"));
    fs::set_permissions(desk.home.path(&format!("{plugin}/get")), fs::Permissions::from_mode(0o755)).unwrap();
    desk.build().succeeds();
    assert_eq!(desk.says("web"), "web 1.2.0 plugged");
}

#[test]
fn a_chart_with_a_digest_is_cached_under_its_old_name_and_asked_for_once() {
    let repo = ChartServer::start();
    let digest = repo.publish("web", "v1.0.0", "x");
    let desk = Desk::with(&[release(&repo.url(), "web", "1.0.0", &format!("digest: 'sha256:{digest}'"))]);
    desk.project.write("konfig.lock", "not read");
    desk.build().succeeds().never_prints("warning");
    desk.run(&["build", "prod", "--no-cache"]).succeeds();
    assert_eq!(repo.asked().len(), 2);
    let cached: Vec<_> = desk.project.tree(".konfig/helm-cache").into_iter().map(|it| (it.0, sha256(&it.1))).collect();
    assert_eq!(cached, [(format!("web-1.0.0-{}.tgz", &digest[..12]), digest)]);
}

#[test]
fn an_unpinned_chart_warns_and_follows_its_own_repository_past_every_cache() {
    let (repo, other) = (ChartServer::start(), ChartServer::start());
    repo.publish("web", "1.0.0", "first");
    other.publish("web", "1.0.0", "namesake");
    let desk = Desk::with(&[
        release(&repo.url(), "web", "1.0.0", ""),
        release(&repo.url(), "web", "^1", "releaseName: 'range'"),
        release(&other.url(), "web", "1.0.0", "releaseName: 'other'"),
    ]);
    let said = || ["web", "range", "other"].map(|release| desk.says(release));
    desk.build().succeeds().prints("env/prod.ts:3:").prints("chart web@^1 has no digest").prints("[unpinned-chart]");
    assert_eq!(said(), ["web 1.0.0 first", "web 1.0.0 first", "web 1.0.0 namesake"]);

    repo.publish("web", "1.0.0", "again");
    repo.publish("web", "1.1.0", "newer");
    let expected = ["web 1.0.0 again", "web 1.1.0 newer", "web 1.0.0 namesake"];
    desk.build().succeeds();
    assert_eq!(said(), expected);

    repo.guard(|_| Some(Response::status(503)));
    desk.build().succeeds().prints("using the cached archive of web@^1").prints("503");
    assert_eq!(said(), expected);
    repo.require_login("robot", "hunter2");
    desk.build().fails().prints("401");
}

#[test]
fn an_archive_is_asked_for_as_helm_asks() {
    let repo = ChartServer::start();
    repo.publish("web", "1.0.0", "x");
    repo.guard(|request| {
        let wants_bytes = request.header("Accept").is_some_and(|types| types.contains("application/octet-stream"));
        (request.target.ends_with(".tgz") && !wants_bytes).then(|| Response::status(406))
    });
    Desk::with(&[release(&repo.url(), "web", "1.0.0", "")]).build().succeeds();
}

#[test]
fn a_password_that_breaks_the_url_is_not_printed() {
    for scheme in ["http", "oci"] {
        let desk = Desk::with(&[release(&format!("{scheme}://robot:top/sesame@127.0.0.1:1/x"), "web", "1.0.0", "")]);
        desk.build().fails().prints("percent-encoded").never_prints("sesame");
    }
}
