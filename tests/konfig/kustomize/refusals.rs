//! What a kustomization may not do, and what its errors say.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Estate, config_map};
use crate::support::http_server::{HttpServer, Response};
use crate::support::project::Run;

/// Serves a ConfigMap, and counts the requests.
fn server() -> (HttpServer, Arc<AtomicUsize>) {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let server = HttpServer::start(false, move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        Response::new(200, "Content-Type: text/plain", config_map("fetched"))
    });
    (server, requests)
}

#[test]
fn a_missing_base_or_file_is_named_with_the_kustomization_that_wants_it() {
    Estate::with("resources: [../../bass]")
        .refuses(r#"apps/web/kustomization.yaml: resources names "../../bass": cannot read bass: it does not exist"#)
        .never_prints("unsupported");
    Estate::with("resources: [../../base]")
        .write("base/kustomization.yaml", "patches: [{path: gone.yaml}]")
        .refuses(r#"base/kustomization.yaml: patches.path names "gone.yaml": cannot read base/gone.yaml"#);
    Estate::with("components: [../../infra]").refuses("infra has no kustomization.yaml");
    Estate::with("crds: [.]").refuses("cannot read apps/web: it is a folder");
    Estate::with("resources: [a\n").refuses("apps/web/kustomization.yaml, line 2");
}

#[test]
fn the_path_must_be_a_folder_of_the_repository() {
    let estate = Estate::with("resources: [../../base]");
    estate.0.write("other/kustomization.yaml", "resources: []");
    for (path, cause) in [
        ("../apps/shop", "cannot read apps/shop: it does not exist"),
        ("../base/web.yaml", "base/web.yaml is a file"),
        ("../../other", "it leads outside the repository"),
        (estate.0.path("checkout/base").to_str().unwrap(), "the path is absolute"),
    ] {
        estate.renders(&format!("[Kustomize.build({{ path: '{path}' }})]")).refuses(cause);
    }
    let remote = "[Kustomize.build({ path: 'https://robot:sesame@git.example.com/a/b' })]";
    estate.renders(remote).refuses("remote bases").never_prints("sesame");
    estate.renders("[Kustomize.build('../base')]").build().fails().prints("Kustomize.build needs { path }");
    estate.renders("[Kustomize.build({ path: '../base', helm: true })]").build().fails().prints(r#""helm" is unknown"#);
}

#[test]
fn nothing_outside_the_repository_is_read() {
    let estate = Estate::with("");
    estate.0.write("other/kustomization.yaml", "resources: [map.yaml]").write("other/map.yaml", config_map("other"));
    estate.link("apps/web/folder", "../../../other").link("apps/web/file.yaml", "../../../other/map.yaml");
    let absolute = estate.0.path("checkout/base");
    for (entry, cause) in [
        ("../../../other", "it leads outside the repository"),
        ("../../../checkout/base", "it leads outside the repository"),
        ("folder", "it leads outside the repository"),
        ("file.yaml", "it leads outside the repository"),
        (absolute.to_str().unwrap(), "the path is absolute"),
        ("../../base/web.yaml", "kustomize reads no file outside apps/web"),
    ] {
        estate.write("apps/web/kustomization.yaml", format!("resources: [{entry:?}]")).refuses(cause);
    }
}

#[test]
fn a_cycle_is_named() {
    Estate::with("resources: [../../base]")
        .write("base/kustomization.yaml", "components: [../apps/web]")
        .refuses("the kustomizations form a cycle: apps/web -> base -> apps/web");
    Estate::with("resources: [..]")
        .write("apps/kustomization.yaml", "resources: []")
        .refuses("apps holds apps/web, which kustomize takes for a cycle");
}

#[test]
fn a_url_in_any_field_is_refused_and_never_fetched() {
    let (server, requests) = server();
    let url = format!("{}/map.yaml", server.url());
    let estate = Estate::with("");
    let inline = format!("{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: a}}, path: '{url}'}}");
    let lists =
        "resources bases components crds configurations patchesStrategicMerge generators transformers validators";
    let kustomizations = lists.split(' ').map(|field| format!("{field}: ['{url}']")).chain([
        format!("Resources: ['{}']", url.replace("http", "HTTP")),
        format!("resources: ['git::{}/acme/infra//base?ref=v1']", server.url()),
        format!("resources: ['file://{}']", estate.0.path("checkout").display()),
        format!("openapi: {{path: '{url}'}}"),
        format!("patches: [{{path: '{url}'}}]"),
        format!("replacements: [{{path: '{url}'}}]"),
        format!("configMapGenerator: [{{name: a, files: ['key={url}']}}]"),
        format!("secretGenerator: [{{name: a, envs: ['{url}']}}]"),
        format!("transformers: [{inline:?}]"),
    ]);
    for kustomization in kustomizations {
        estate.write("apps/web/kustomization.yaml", kustomization);
        estate.refuses("konfig does not support remote bases and files").prints("apps/web/kustomization.yaml: ");
    }
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

/// The wrapper stands for a kustomize that finds a remote entry where konfig saw none.
#[test]
fn kustomize_itself_can_neither_download_nor_clone() {
    let (server, requests) = server();
    let estate = Estate::with("resources: [../../base]");
    estate.git(&["add", "."]);
    estate.git(&["commit", "--quiet", "--message", "Start"]);
    let repository = format!("file://{}//base", estate.0.path("checkout").display());
    for (entry, cause) in [(format!("{}/map.yaml", server.url()), "permission denied"), (repository, "not allowed")] {
        estate.wrap_kustomize(&format!("echo 'resources: [{entry:?}]' > kustomization.yaml"));
        estate.refuses(cause);
    }
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

#[test]
fn what_is_refused_by_design_says_so_to_project_code() {
    let plugin = |rest: &str| format!("apiVersion: example.com/v1\nkind: Sprinkler\nmetadata:\n  name: a\n{rest}");
    let function = "  annotations: {config.kubernetes.io/function: 'exec: {path: ./run.sh}'}\n";
    let inflator = "apiVersion: builtin\nkind: HelmChartInflationGenerator\nmetadata: {name: a}\n";
    for (kustomization, reason) in [
        ("resources: ['file:///srv/infra']".to_owned(), "remote bases and files"),
        ("helmCharts: [{name: web}]".to_owned(), "Helm charts in a kustomization"),
        ("helmChartInflationGenerator: [{chartName: web}]".to_owned(), "Helm charts in a kustomization"),
        (format!("generators: [{inflator:?}]"), "Helm charts in a kustomization"),
        (format!("generators: [{:?}]", plugin("")), "plugins"),
        (format!("transformers: [{:?}]", plugin(function)), "plugins"),
        ("resources: [gone.yaml]".to_owned(), "undefined"),
    ] {
        let estate = Estate::with(&kustomization);
        estate.refuses("apps/web/kustomization.yaml: ");
        estate.renders(
            "[Manifest.make((ctx) => Effect.catchTag(Kustomize.build({ path: '../apps/web' }).render(ctx), \
             'KustomizeRenderError', (error) => Effect.sync(() => \
             console.log(error instanceof KustomizeRenderError, error.path, error.unsupported))))]",
        );
        estate.build().succeeds().prints(&format!("true ../apps/web {reason}"));
    }
}

#[test]
fn kustomize_s_own_errors_name_paths_of_the_repository() {
    let estate = Estate::with("bases: [../../base]");
    estate.write("base/web.yaml", "kind: Deployment\nmetadata: {}\n");
    estate.refuses("missing metadata.name").prints("path 'base'").never_prints("deprecated");
}

#[test]
fn errors_show_no_value_of_a_secret() {
    let inline = "{stringData: {password: open-sesame}}";
    for (kustomization, file, cause) in [
        ("secretGenerator: [{name: a, literals: [pin=123, password=open-sesame, sesame-alone]}]", &b""[..], "literal"),
        ("secretGenerator: [{name: a, envs: [file]}]", b"PASSWORD=open-sesame\xFF\n", "invalid utf8"),
        (
            "resources: [file]\nreplacements: [{source: {kind: Secret}, targets: [{select: {}, fieldPaths: [stringData.a.b]}]}]",
            b"kind: Secret\nmetadata: {name: a}\nstringData: {a: open-sesame}\n",
            "node contents",
        ),
        ("patches: [{patch: '- {op: add, path: /stringData/a, value: open-sesame}'}]", b"", "must specify a target"),
        ("patches: [{patch: \"kind: Secret\\nstringData:\\n  a: open-sesame\\n b: [\"}]", b"", "unable to parse"),
        (&format!("patchesStrategicMerge: [{inline:?}]"), b"", "neither a path nor"),
    ] {
        let run = Estate::with(kustomization).write("apps/web/file", file).refuses(cause);
        run.never_prints("sesame").never_prints("pin=123").never_prints("115 101 115");
    }
}

#[test]
fn a_missing_kustomize_is_named() {
    let estate = Estate::with("resources: [../../base]");
    let mut command = estate.0.command(&["build", "prod"]);
    command.current_dir(estate.0.path("checkout/infra")).env("PATH", estate.0.path("bin"));
    Run::of(&mut command).fails().prints("kustomize was not found on PATH");
}
