//! The Application that is written for a loaded one: pointed at its folder, or passed on unchanged.

use serde_json::{Value, json};

use super::{build, built, config_map, estate, estate_of, files_of, text};
use crate::support::estate::{REPO, application, env_loading};
use crate::support::project::Project;

fn with_plain(project: Project) -> Project {
    project.write("plain/a.yaml", config_map("a", "x"));
    project
}

fn rendered_source(folder: &str) -> Value {
    json!({"repoURL": REPO, "targetRevision": "rendered", "path": format!("out/prod/{folder}")})
}

#[test]
fn only_the_source_changes() {
    let mut written =
        application("web", json!({"path": "plain", "targetRevision": "main", "directory": {"recurse": true}}));
    written["metadata"] = json!({
        "name": "web",
        "namespace": "gitops",
        "finalizers": ["resources-finalizer.argocd.argoproj.io"],
        "labels": {"team": "shop"},
        "annotations": {"argocd.argoproj.io/sync-wave": "-1"},
    });
    written["spec"]["destination"] = json!({"name": "eu"});
    written["spec"]["syncPolicy"] = json!({"automated": {}, "syncOptions": ["CreateNamespace=true"]});
    written["spec"]["ignoreDifferences"] = json!([{"kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]);
    written["spec"]["revisionHistoryLimit"] = json!(0);
    written["spec"]["ofAFutureArgo"] = json!({"kept": true});
    let project = with_plain(estate(&[("argocd/web.yaml", &text(&written))]));
    build(&project).succeeds().never_prints("warning");

    written["spec"]["source"] = rendered_source("web");
    assert_eq!(built(&project, "apps/Application-web.yaml"), written);
    assert_eq!(
        project.read("out/prod/web/ConfigMap-a.yaml"),
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  value: x\n"
    );
    project.run(&["validate", "prod", "--schema", "--deny-warnings"]).succeeds();

    project.run(&["build", "prod", "--cluster", "eu"]).succeeds();
    assert_eq!(built(&project, "eu/apps/Application-web.yaml")["spec"]["source"], rendered_source("eu/web"));
}

#[test]
fn each_spelling_of_this_repository_and_its_default_branch_is_rendered() {
    for (url, revision) in [
        ("git@git.example.com:acme/infra.git", json!("HEAD")),
        ("https://git.example.com/Acme/infra", json!("master")),
        ("ssh://git@git.example.com/acme/infra.git", json!("refs/heads/main")),
        (REPO, Value::Null),
    ] {
        let project =
            with_plain(estate_of(json!({"repoURL": url, "path": "./plain/", "targetRevision": revision}), &[]));
        build(&project).succeeds().never_prints("warning");
        assert_eq!(files_of(&project, "web"), ["ConfigMap-a.yaml"], "{url}");
    }
}

#[test]
fn the_option_revision_names_another_branch_in_place_of_the_default() {
    let project = with_plain(estate_of(json!({"path": "plain", "targetRevision": "live"}), &[]));
    project.write("argocd/next.yaml", text(&application("next", json!({"path": "plain", "targetRevision": "HEAD"}))));
    build(project.write("env/prod.ts", env_loading(REPO, "revision: 'live'", "")))
        .succeeds()
        .prints("Application next (argocd/next.yaml:1) is not rendered");
    assert_eq!((files_of(&project, "web").len(), files_of(&project, "next").len()), (1, 0));
}

#[test]
fn main_and_master_are_not_both_taken_for_the_default_branch() {
    let project = with_plain(estate_of(json!({"path": "plain", "targetRevision": "main"}), &[]));
    project.write("argocd/old.yaml", text(&application("old", json!({"path": "plain", "targetRevision": "master"}))));
    build(&project).succeeds().prints("another revision, main").prints("another revision, master");
    assert_eq!(files_of(&project, ""), ["apps/Application-old.yaml", "apps/Application-web.yaml"]);
}

#[test]
fn what_konfig_cannot_render_is_passed_on_unchanged_with_the_reason() {
    let other = "https://ci:s3cret@git.example.com/acme/other.git";
    let chart = |helm: Value| json!({"path": "chart", "helm": helm});
    let cases = [
        (json!({"path": "plain", "plugin": {"name": "vault"}}), "it uses a plugin"),
        (json!({"path": "jsonnet"}), "jsonnet/app.jsonnet is Jsonnet"),
        (json!({"repoURL": other, "path": "plain"}), "another repository, https://git.example.com/acme/other.git"),
        (json!({"repoURL": "oci://registry.example.com/manifests", "path": "."}), "another repository"),
        (json!({"path": "plain", "targetRevision": "v1.2.0"}), "another revision, v1.2.0"),
        (json!({"path": "plain", "tagPrefix": "web/"}), "spec.source.tagPrefix is an option that konfig does not know"),
        (
            chart(json!({"postRenderer": "x", "valuesObject": {"probe": null}})),
            "spec.source.helm.postRenderer is an option",
        ),
        (chart(json!({"version": "v2"})), "it asks for helm v2"),
        (chart(json!({"valueFiles": ["secrets://values.yaml"]})), "it reads a file from a URL (secrets:)"),
        (chart(json!({"parameters": [{"name": "tag", "value": "$ARGOCD_APP_REVISION"}]})), "$ARGOCD_APP_REVISION"),
        (json!({"path": "remote", "kustomize": {"version": "v4.5.7"}}), "it asks for kustomize v4.5.7"),
        (
            json!({"path": "remote", "kustomize": {"patches": [{"mode": "x"}]}}),
            "kustomize.patches[0].mode is an option",
        ),
        (json!({"path": "remote"}), "remote"),
        (json!({"path": "overridden"}), "it uses a plugin"),
        (json!([{"path": "plain"}, {"repoURL": other, "path": "plain"}]), "another repository"),
        (json!([chart(json!({"valueFiles": ["$v/a.yaml"]})), {"repoURL": other, "ref": "v"}]), "another repository"),
    ];
    let project = with_plain(estate(&[
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n"),
        ("jsonnet/app.jsonnet", "{}"),
        ("remote/kustomization.yaml", "resources: [https://127.0.0.1:1/acme/bases//web?ref=v1]\n"),
        ("overridden/.argocd-source.yaml", "plugin: {name: vault}\n"),
    ]));
    let written = |index: usize| application(&format!("app{index}"), cases[index].0.clone());
    (0..cases.len()).for_each(|index| _ = project.write(&format!("argocd/{index}.yaml"), text(&written(index))));

    let run = build(&project).succeeds().never_prints("s3cret");
    for (index, (_, reason)) in cases.iter().enumerate() {
        let start =
            format!("Application app{index} (argocd/{index}.yaml:1) is not rendered, and is passed on unchanged: ");
        let why = run.stderr.lines().find_map(|line| Some(line.split_once(&start)?.1));
        assert!(
            why.is_some_and(|why| why.contains(reason) && why.ends_with("[not-rendered]")),
            "{reason}:\n{}",
            run.stderr
        );
        assert_eq!(built(&project, &format!("apps/Application-app{index}.yaml")), written(index));
    }
    assert!(files_of(&project, "").iter().all(|file| file.starts_with("apps/")));
    project.run(&["validate", "prod"]).succeeds().never_prints("application-source");
    project.run(&["validate", "prod", "--deny-warnings"]).fails().prints("not-rendered");
}

#[test]
fn a_broken_application_is_an_error_that_names_it_and_the_line_that_loads_it() {
    for (source, cause) in [
        (json!({"path": "missing"}), "cannot read missing: it does not exist"),
        (json!({"path": "../elsewhere"}), "cannot read ../elsewhere: it leads outside the repository"),
        (json!({"path": "/plain"}), "spec.source.path must start at the top of the repository"),
        (json!({"path": "plain/a.yaml"}), "it is a file, and not a folder"),
        (json!({"path": "plain", "helm": {"skipCrds": true}, "directory": {"recurse": true}}), "only one of"),
        (json!({"path": "chart", "helm": {"valueFiles": ["prod.yaml"]}}), "chart/prod.yaml: there is no such file"),
        (json!({"path": "chart", "helm": {"valueFiles": ["../../*.yaml"]}}), "it leads outside the repository"),
        (json!([{"path": "chart", "helm": {"valueFiles": ["$values/a.yaml"]}}]), "a source whose ref is 'values'"),
        (json!({"path": "chart"}), "on purpose"),
        (json!({"path": "overlay"}), "base"),
        (json!({"path": "broken"}), "broken/a.yaml, line"),
    ] {
        let project = with_plain(estate_of(
            source,
            &[
                ("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n"),
                ("chart/templates/a.yaml", "{{ fail \"on purpose\" }}"),
                ("overlay/kustomization.yaml", "resources: [../base]\n"),
                ("broken/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: [\n"),
            ],
        ));
        build(&project).fails().prints(cause).prints("Application web (argocd/web.yaml:1)").prints("env/prod.ts:5");
        assert!(project.tree("out").is_empty());
    }
}

#[test]
fn a_later_source_overrides_an_earlier_one_and_the_application_gets_a_single_source() {
    let namespaced = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: shop}\ndata: {value: patched}\n";
    let project = with_plain(estate_of(
        json!([{"path": "plain", "name": "base"}, {"path": "patch"}]),
        &[("plain/b.yaml", &config_map("b", "x")), ("patch/a.yaml", namespaced)],
    ));
    build(&project).succeeds().prints("is in plain/a.yaml and again in patch/a.yaml");
    assert_eq!(files_of(&project, "web"), ["ConfigMap-a.yaml", "ConfigMap-b.yaml"]);
    assert_eq!(built(&project, "web/ConfigMap-a.yaml")["data"]["value"], "patched");
    let spec = &built(&project, "apps/Application-web.yaml")["spec"];
    assert_eq!((&spec["source"], spec.get("sources")), (&rendered_source("web"), None));
}

#[test]
fn argo_cd_still_notices_a_commit_to_the_rendered_folder() {
    let key = "argocd.argoproj.io/manifest-generate-paths";
    for (paths, expected) in [("/plain;/shared", "/plain;/shared;."), (".;../base", ".;../base")] {
        let mut written = application("web", json!({"path": "plain"}));
        written["metadata"]["annotations"] = json!({key: paths, "argocd-image-updater.argoproj.io/image-list": "web"});
        let project = with_plain(estate(&[("argocd/web.yaml", &text(&written))]));
        build(&project).succeeds().prints("is set up for Argo CD Image Updater");
        assert_eq!(built(&project, "apps/Application-web.yaml")["metadata"]["annotations"][key], expected);
    }
}

#[test]
fn a_list_saved_from_the_cluster_loses_only_what_the_cluster_added() {
    let mut saved = application("web", json!({"path": "plain"}));
    saved["status"] = json!({"sync": {"status": "Synced"}});
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "{}", "team": "shop"});
    saved["metadata"] =
        json!({"name": "web", "uid": "1", "resourceVersion": "7", "generation": 3, "annotations": annotations});
    let mut generated = application("generated", json!({"path": "plain"}));
    generated["metadata"]["ownerReferences"] = json!([{"kind": "ApplicationSet", "name": "all"}]);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [saved, generated]});
    let project = with_plain(estate(&[("argocd/all.json", &list.to_string())]));
    build(&project).succeeds().prints("an ApplicationSet owns it");
    assert_eq!(files_of(&project, "apps"), ["Application-web.yaml"]);
    let written = built(&project, "apps/Application-web.yaml");
    assert_eq!(written["metadata"], json!({"name": "web", "annotations": {"team": "shop"}}));
    assert_eq!(written.get("status"), None);
}

#[test]
fn loaded_and_written_modules_mix_and_share_the_dependency_graph() {
    let module = |name: &str| {
        let build = "Effect.map(Dep.Application('web'), () => [])";
        env_loading(REPO, "", &format!("Application.define({{ name: '{name}', namespace: 'shop', build: {build} }})"))
    };
    let project = with_plain(estate_of(json!({"path": "plain"}), &[]));
    build(project.write("env/prod.ts", module("api"))).succeeds();
    let projects =
        ["web", "api"].map(|app| built(&project, &format!("apps/Application-{app}.yaml"))["spec"]["project"].take());
    assert_eq!(projects, ["default", "written"]);
    build(project.write("env/prod.ts", module("web"))).fails().prints("Duplicate App \"web\"");
}

#[test]
fn an_app_shares_its_folder_neither_with_the_applications_nor_with_its_namesake() {
    let mut of_team = application("web", json!({"path": "plain"}));
    of_team["metadata"]["namespace"] = json!("team");
    let project = with_plain(estate_of(
        json!({"path": "plain"}),
        &[
            ("argocd/team.yaml", &text(&of_team)),
            ("argocd/apps.yaml", &text(&application("apps", json!({"path": "plain"})))),
        ],
    ));
    build(&project).succeeds();
    let applications = files_of(&project, "apps");
    let source_of = |file: &String| built(&project, &format!("apps/{file}"))["spec"]["source"].take();
    assert_eq!(
        applications.iter().map(source_of).collect::<Vec<_>>(),
        ["apps_app", "web", "team_web"].map(rendered_source)
    );
    for folder in ["apps_app", "web", "team_web"] {
        assert_eq!(files_of(&project, folder), ["ConfigMap-a.yaml"]);
    }
}
