//! Loaded Applications in the controller: from the old sources to a branch that Argo CD can sync, and back.

use serde_json::{Value, json};

use super::{Scene, assert_has, await_failure};
use crate::support::estate::{application, env_loading};
use crate::support::sdk::yaml;

const CONFIG: &str = r#"{"edition": 2, "root": ".", "envs": {}, "outDir": {"manifests": "out"}}"#;

fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  value: {value}\n")
}

/// Commits an estate with an app for each kind of source, and a project in the folder `konfig`.
fn commit_estate(scene: &Scene) -> String {
    let url = scene.repo.url();
    let app = |name: &str| application(name, json!({"repoURL": url, "path": name})).to_string();
    scene.repo.commit(
        "main",
        &[
            ("konfig/konfig.json", CONFIG),
            ("konfig/env/prod.ts", &env_loading(&url, "path: '../argocd', root: '..'", "")),
            ("argocd/root.json", &app("argocd")),
            ("argocd/plain.json", &app("plain")),
            ("argocd/chart.json", &app("chart")),
            ("argocd/overlay.json", &app("overlay")),
            ("plain/a.yaml", &config_map("plain", "one")),
            ("chart/Chart.yaml", "apiVersion: v2\nname: sample\nversion: 1.0.0\n"),
            ("chart/templates/a.yaml", &config_map("{{ .Release.Name }}", "{{ .Values.value | default \"one\" }}")),
            ("overlay/kustomization.yaml", "resources: [../base]\n"),
            ("base/kustomization.yaml", "resources: [a.yaml]\n"),
            ("base/a.yaml", &config_map("overlay", "one")),
        ],
    )
}

/// The value of each app's ConfigMap, found as Argo CD would: from the root Application by way of the app's own.
fn synced_values(scene: &Scene) -> [Value; 3] {
    let read =
        |source: &Value, file: &str| {
            assert_eq!(source["repoURL"], scene.repo.url());
            yaml(&scene.repo.read(
                source["targetRevision"].as_str().unwrap(),
                &format!("{}/{file}", source["path"].as_str().unwrap()),
            ))
        };
    let root = yaml(&scene.repo.read("rendered", "out/prod/apps/Application-argocd.yaml"));
    ["plain", "chart", "overlay"].map(|app| {
        let application = read(&root["spec"]["source"], &format!("Application-{app}.yaml"));
        read(&application["spec"]["source"], &format!("ConfigMap-{app}.yaml"))["data"]["value"].take()
    })
}

#[test]
fn an_estate_is_published_and_follows_each_file_that_argo_cd_would_read() {
    let scene = Scene::start();
    let commit = commit_estate(&scene);
    let env = scene.apply("prod", json!({"source": {"path": "konfig"}, "target": {"path": "out/prod"}}));
    env.await_ready(&commit);
    assert_eq!(synced_values(&scene), ["one", "one", "one"]);

    let tip = scene.tip();
    env.await_ready(&scene.repo.commit("main", &[("docs/notes.md", "nothing that is read")]));
    assert_eq!(scene.tip(), tip);
    for (file, content, expected) in [
        ("plain/z.yaml", config_map("plain", "two"), ["two", "one", "one"]),
        ("chart/.argocd-source-chart.yaml", "helm: {values: 'value: two'}".to_owned(), ["two", "two", "one"]),
        ("base/a.yaml", config_map("overlay", "two"), ["two", "two", "two"]),
    ] {
        env.await_ready(&scene.repo.commit("main", &[(file, &content)]));
        assert_eq!(synced_values(&scene), expected, "{file}");
    }
}

#[test]
fn a_source_that_leaves_the_commit_publishes_nothing() {
    let scene = Scene::start();
    let commit = commit_estate(&scene);
    let env = scene.apply("prod", json!({"source": {"path": "konfig"}, "target": {"path": "out/prod"}}));
    env.await_ready(&commit);
    let tip = scene.tip();
    let (_, message) = await_failure(&env, &scene.repo.symlink("main", "plain/b.yaml", "../../b.yaml"));
    for part in ["Application plain (argocd/plain.json:1)", "plain/b.yaml", "outside the repository", "env/prod.ts:5"] {
        assert_has(&message, part);
    }
    assert_eq!(scene.tip(), tip);
}

#[test]
fn an_app_moves_to_typescript_without_a_change_to_its_objects() {
    let scene = Scene::start();
    let commit = commit_estate(&scene);
    let changes = json!({"source": {"path": "konfig"}, "target": {"path": "out/prod"}, "guards": {"holdRisks": true}});
    let env = scene.apply("prod", changes);
    env.await_ready(&commit);
    let before = scene.repo.files("rendered", "out/prod");

    let module = "Application.define({ name: 'plain', namespace: 'shop', project: 'default', \
                  build: () => [Manifest.embedDir({ path: '../plain' })] })";
    let moved = env_loading(&scene.repo.url(), "path: '../argocd', root: '..'", module);
    await_failure(&env, &scene.repo.commit("main", &[("konfig/env/prod.ts", &moved)]));
    env.await_ready(&scene.repo.remove("main", &["argocd/plain.json"]));
    assert_eq!(scene.repo.files("rendered", "out/prod"), before);
}
