//! `Helm.release` with the real helm, beyond what the conformance cases show.

use std::fs;

use serde_json::json;

use crate::support::charts::{Chart, counting_helm, sha256};
use crate::support::http_server::{HttpServer, Response};
use crate::support::project::{KONFIG, Project, Run, env_of};
use crate::support::tools;

const ECHO: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  values: {{ toJson .Values | squote }}\n";

fn release(pin: &str, options: &str) -> String {
    format!("Helm.release({{ {pin}, {options} }})")
}

#[test]
fn values_reach_the_chart_as_the_project_meant_them() {
    let chart = Chart::with_template(ECHO);
    let values =
        "values: { date: new Date(0), map: new Map([['k', 1]]), set: new Set(['no']), gone: undefined, list: [null] }";
    let project = Project::with_env(&env_of(&format!("[{}]", release(&chart.pin(), values))));
    project.run(&["build", "prod"]).succeeds();
    let expected = r#"{"date":"1970-01-01T00:00:00.000Z","list":[null],"map":{"k":1},"set":["no"]}"#;
    assert!(project.read("out/prod/main/ConfigMap-sample.yaml").contains(expected));
}

#[test]
fn helm_runs_only_for_the_release_that_changed_and_its_output_is_not_readable_in_the_cache() {
    let (chart, bin) = (Chart::with_template(ECHO), Project::empty());
    let path = counting_helm(bin.root());
    let project = Project::with_env("");
    let templated = |value: &str, extra: &[&str]| {
        let releases = [("a", "hunter2"), ("b", value), ("c", "3")]
            .map(|(name, value)| release(&chart.pin(), &format!("releaseName: '{name}', values: {{ v: '{value}' }}")));
        project.write("env/prod.ts", env_of(&format!("[{}]", releases.join(","))));
        bin.write("calls", "");
        Run::of(project.command(&["build", "prod"]).args(extra).env("PATH", &path)).succeeds();
        let calls = bin.read("calls");
        let mut names: Vec<_> =
            calls.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect();
        names.sort();
        names
    };
    assert_eq!(templated("1", &[]), ["template a", "template b", "template c"]);
    assert_eq!(templated("2", &[]), ["template b"]);
    assert_eq!(templated("2", &["--no-cache"]), ["template a", "template b", "template c"]);
    let cache = project.tree(".konfig/cache");
    assert_eq!(cache.len(), 4, "one entry, and the output of three releases");
    assert!(cache.values().all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2")));

    // The digest is checked even where helm need not run.
    let archive = project.tree(".konfig/helm-cache").into_keys().next().unwrap();
    project.write(&format!(".konfig/helm-cache/{archive}"), "damaged").write("touched", "");
    Run::of(project.command(&["build", "prod"]).env("PATH", &path)).fails().prints("HelmDigestMismatch");
}

#[test]
fn a_values_file_in_extra_opts_is_an_input_of_the_cache() {
    let (chart, outside) = (Chart::with_template(ECHO), Project::empty());
    let options = format!("values: {{}}, extraOpts: ['-f', '{}']", outside.path("values.yaml").display());
    let project = Project::with_env(&env_of(&format!("[{}]", release(&chart.pin(), &options))));
    for size in ["small", "large"] {
        outside.write("values.yaml", format!("size: {size}"));
        project.run(&["build", "prod"]).succeeds();
        assert!(project.read("out/prod/main/ConfigMap-sample.yaml").contains(size));
    }
}

#[test]
fn a_chart_comes_from_an_oci_registry() {
    let chart = Chart::with_template(ECHO);
    let config = json!({"apiVersion": "v2", "name": "sample", "version": "1.0.0"}).to_string().into_bytes();
    let describe = |kind, bytes: &[u8]| json!({"mediaType": kind, "digest": format!("sha256:{}", sha256(bytes)), "size": bytes.len()});
    let manifest_type = "application/vnd.oci.image.manifest.v1+json";
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": manifest_type,
        "config": describe("application/vnd.cncf.helm.config.v1+json", &config),
        "layers": [describe("application/vnd.cncf.helm.chart.content.v1.tar+gzip", &chart.archive)],
    });
    let blobs = [manifest.to_string().into_bytes(), config, chart.archive.clone()];
    let registry = HttpServer::start(true, move |request| {
        let is_tag = request.target == "/v2/charts/sample/manifests/1.0.0";
        let Some(body) = blobs.iter().find(|blob| is_tag || request.target.ends_with(&sha256(blob))) else {
            return Response::status(404);
        };
        let kind = if request.target.contains("/manifests/") { manifest_type } else { "application/octet-stream" };
        let mut headers =
            vec![format!("Content-Type: {kind}"), format!("Docker-Content-Digest: sha256:{}", sha256(body))];
        // The server sends a body even for HEAD, which the client must not take for the next answer.
        headers.push("Connection: close".to_owned());
        Response::Send { status: 200, headers, body: body.clone() }
    });
    let pin = chart.pin_at(&format!("oci://127.0.0.1:{}/charts", registry.port));
    let project = Project::with_env(&env_of(&format!("[{}]", release(&pin, "values: {}"))));
    project.write("ca.pem", registry.certificate.as_ref().unwrap());
    Run::of(project.command(&["build", "prod"]).env("SSL_CERT_FILE", project.path("ca.pem"))).succeeds();
    assert!(project.read("out/prod/main/ConfigMap-sample.yaml").contains("name: sample"));
}

#[test]
fn names_cannot_become_options_or_paths_and_a_login_is_not_printed() {
    let chart = Chart::with_template(ECHO);
    let with_login = chart.server.url().replace("//", "//robot:hunter2@");
    let refusals = [
        ("chart: '../../escape'".to_owned(), "no safe file name"),
        ("chart: '--untar', releaseName: 'a'".to_owned(), "no safe file name"),
        ("releaseName: '--post-renderer=x'".to_owned(), "would be read as an option"),
        (format!("repo: '{with_login}/absent'"), "ProcessError"),
    ];
    for (option, expected) in refusals {
        let call = format!("[Helm.release({{ ...{{ {} }}, values: {{}}, {option} }})]", chart.pin());
        Project::with_env(&env_of(&call)).run(&["build", "prod"]).fails().prints(expected).never_prints("hunter2");
    }
}

#[test]
fn fetch_warns_of_a_missing_digest_and_of_a_broken_file() {
    let (chart, project) = (Chart::with_template(ECHO), Project::empty());
    let entry = format!("export const c = {{ ...{{ {} }}, digest: '', _konfigHelmRelease: true }}", chart.pin());
    project.write("infra/k8s-konfig/charts/sample.ts", entry).write("infra/k8s-konfig/charts/broken.ts", "throw 1");
    project.run(&["helm", "fetch", "--all"]).succeeds().prints("has no recorded digest").prints("broken.ts");
    assert_eq!(fs::read(project.path(".konfig/helm-cache/sample-1.0.0.tgz")).unwrap(), chart.archive);
    assert_eq!(fs::read_dir(project.path(".konfig/helm-cache")).unwrap().count(), 1);
}

#[test]
fn a_terminal_shows_progress_while_a_chart_downloads() {
    let chart = Chart::with_template(ECHO);
    let project = Project::with_env(&env_of(&format!("[{}]", release(&chart.pin(), "values: {}"))));
    let mut terminal = tools::command("script");
    terminal.args([
        "--quiet",
        "--return",
        "--command",
        &format!("stty cols 80 rows 24; '{KONFIG}' build prod"),
        "/dev/null",
    ]);
    terminal.current_dir(project.root()).env("TERM", "xterm").env_remove("NO_COLOR");
    Run::of(&mut terminal).succeeds().prints("Downloading sample@1.0.0");
    fs::remove_dir_all(project.path(".konfig")).unwrap();
    project.run(&["build", "prod"]).succeeds().never_prints("Downloading");
}
