//! Loaded Applications that sync other loaded ones.

use serde_json::{Value, json};

use super::{build, built, config_map, estate, files_of, text};
use crate::support::estate::{REPO, application, env_loading};
use crate::support::project::Project;

const NAMED: &str = "rootApplication: 'root'";

fn app(name: &str, source: Value) -> String {
    text(&application(name, source))
}

fn plain(name: &str) -> String {
    app(name, json!({"path": "plain"}))
}

/// `options` are those of `Application.load`.
fn estate_with(options: &str, files: &[(&str, &str)]) -> Project {
    let project = estate(files);
    project.write("plain/a.yaml", config_map("a", "x")).write("env/prod.ts", env_loading(REPO, options, ""));
    project
}

/// Each written Application, as `<its folder>/<name> -> <the folder that it reads>`.
fn arrows(project: &Project) -> Vec<String> {
    let arrow = |file: &String| {
        let source = &built(project, file)["spec"]["source"];
        let read = source["path"].as_str().unwrap().replace("out/prod/", "");
        assert_eq!(source["targetRevision"], "rendered", "{file}");
        format!("{} -> {read}", file.replace("Application-", "").replace(".yaml", ""))
    };
    files_of(project, "").iter().filter(|file| file.contains("/Application-")).map(arrow).collect()
}

#[test]
fn the_folder_of_applications_gets_all_that_the_root_syncs_and_no_other_object() {
    let directory = json!({"recurse": true, "exclude": "old/*"});
    let root = app("root", json!([{"path": "argocd", "directory": directory}, {"path": "projects"}]));
    let project = estate_with(
        NAMED,
        &[
            ("argocd/root.yaml", &root),
            ("argocd/web.yaml", &plain("web")),
            ("argocd/.hidden/settings.yaml", &config_map("hidden", "x")),
            ("projects/settings.yaml", &config_map("second", "x")),
        ],
    );
    build(&project).succeeds().never_prints("warning");
    assert_eq!(arrows(&project), ["apps/root -> apps", "apps/web -> web"]);
    assert_eq!(files_of(&project, "apps")[2..], ["ConfigMap-hidden.yaml", "ConfigMap-second.yaml"]);

    project.write("argocd/old/db.yaml", plain("db")).write("argocd/old/map.yaml", config_map("old", "x"));
    let before = files_of(&project, "");
    build(&project).succeeds().prints("db (argocd/old/db.yaml:1) is left out").prints("ConfigMap old");
    assert_eq!(files_of(&project, ""), before);
    project.write("env/prod.ts", env_loading(REPO, &format!("{NAMED}, exclude: 'old/*'"), ""));
    build(&project).succeeds().never_prints("warning");
}

#[test]
fn an_application_stays_with_its_parent_and_is_rendered() {
    let project = estate_with(
        NAMED,
        &[
            ("argocd/root.yaml", &app("root", json!({"path": "argocd/teams"}))),
            ("argocd/teams/team.yaml", &app("team", json!({"path": "argocd/team"}))),
            ("argocd/team/api.yaml", &plain("api")),
        ],
    );
    build(&project).succeeds().never_prints("warning");
    assert_eq!(arrows(&project), ["apps/root -> apps", "apps/team -> team", "team/api -> api"]);
    assert_eq!(files_of(&project, "api"), ["ConfigMap-a.yaml"]);
    project.run(&["validate", "prod"]).succeeds().never_prints("application-source");
}

#[test]
fn if_the_root_is_in_doubt_no_application_is_missing_from_either_folder() {
    let project = estate_with(
        "",
        &[
            ("argocd/root.yaml", &app("root", json!({"path": "argocd/apps"}))),
            ("argocd/apps/web.yaml", &plain("web")),
            ("argocd/self.yaml", &plain("self")),
        ],
    );
    build(&project).succeeds().prints("name it as `rootApplication`");
    assert_eq!(arrows(&project), ["apps/root -> root", "apps/self -> self", "apps/web -> web", "root/web -> web"]);
    let naming =
        |name| build(project.write("env/prod.ts", env_loading(REPO, &format!("rootApplication: '{name}'"), "")));
    naming("root").succeeds();
    assert_eq!(arrows(&project), ["apps/root -> apps", "apps/self -> self", "apps/web -> web"]);
    naming("rot").fails().prints("holds no such Application").prints("env/prod.ts:5");
}

#[test]
fn the_patches_and_options_of_the_roots_kustomization_reach_the_applications() {
    let patch =
        json!({"target": {"kind": "Application"}, "patch": "- {op: add, path: /spec/source/path, value: patched}"});
    let project = estate_with(
        NAMED,
        &[
            ("argocd/root.yaml", &app("root", json!({"path": "argocd/prod", "kustomize": {"namePrefix": "prod-"}}))),
            ("argocd/prod/kustomization.yaml", &json!({"resources": ["../base"], "patches": [patch]}).to_string()),
            ("argocd/base/kustomization.yaml", "resources: [web.yaml]"),
            ("argocd/base/web.yaml", &app("web", json!({"path": "absent"}))),
            ("patched/b.yaml", &config_map("b", "x")),
        ],
    );
    build(&project).succeeds().never_prints("warning");
    assert_eq!(arrows(&project), ["apps/prod-web -> prod-web", "apps/root -> apps"]);
    assert_eq!(files_of(&project, "prod-web"), ["ConfigMap-b.yaml"]);
}

#[test]
fn a_saved_list_is_matched_with_what_the_roots_chart_gives() {
    let mut in_git = application("web", json!({"path": "plain"}));
    in_git["metadata"]["labels"] = json!({"from": "chart"});
    let project = estate_with(
        "",
        &[
            ("argocd/all.yaml", &format!("{}---\n{}", app("root", json!({"path": "chart"})), plain("web"))),
            ("chart/Chart.yaml", "{apiVersion: v2, name: apps, version: 1.0.0}"),
            ("chart/templates/web.yaml", &text(&in_git)),
        ],
    );
    build(&project).succeeds().prints("is taken for the root");
    assert_eq!(arrows(&project), ["apps/root -> apps", "apps/web -> web"]);
    assert_eq!(built(&project, "apps/Application-web.yaml")["metadata"]["labels"]["from"], "chart");

    build(project.write("chart/templates/web.yaml", app("web", json!({"path": "other"}))))
        .succeeds()
        .prints("is also given by Application root");
    build(project.write("env/prod.ts", env_loading(REPO, "rootApplication: 'root'", "")))
        .fails()
        .prints("make the two agree");
}

#[test]
fn a_root_that_syncs_itself_stays_the_root_when_its_last_app_moves_to_typescript() {
    let project = estate_with("", &[("argocd/root.yaml", &app("root", json!({"path": "argocd"})))]);
    let module = "Application.define({ name: 'web', namespace: 'shop', build: () => [] })";
    build(project.write("env/prod.ts", env_loading(REPO, "", module))).succeeds().prints("is taken for the root");
    assert_eq!(arrows(&project), ["apps/root -> apps", "apps/web -> web"]);
}

#[test]
fn a_named_root_never_goes_back_to_its_old_source() {
    let project = estate_with(NAMED, &[("argocd/root.yaml", &app("root", json!({"path": "argocd/apps"})))]);
    build(&project).fails().prints(".gitkeep");
    build(project.write("argocd/apps/x.jsonnet", "{}")).fails().prints("is Jsonnet").prints("is the rootApplication");
    assert!(!project.path("out").exists());
}

#[test]
fn a_parent_of_applications_that_are_not_loaded_is_pointed_out() {
    let files =
        [("argocd/root.yaml", &*app("root", json!({"path": "elsewhere"}))), ("elsewhere/web.yaml", &plain("web"))];
    build(&estate_with("", &files)).succeeds().prints("if it is the root, name it");
    let project = estate_with(NAMED, &files);
    build(&project).succeeds().never_prints("warning");
    assert_eq!(files_of(&project, ""), ["apps/Application-root.yaml", "apps/Application-web.yaml"]);
}

#[test]
fn each_parent_of_one_kustomization_outside_the_folder_gets_its_own_children() {
    let parent = |name: &str| app(name, json!({"path": "overlay", "kustomize": {"namePrefix": format!("{name}-")}}));
    let project = estate_with(
        NAMED,
        &[
            ("argocd/root.yaml", &app("root", json!({"path": "argocd"}))),
            ("argocd/parents.yaml", &format!("{}---\n{}", parent("a"), parent("b"))),
            ("argocd/base/web.yaml", &plain("web")),
            ("argocd/base/kustomization.yaml", "resources: [web.yaml]"),
            ("overlay/kustomization.yaml", "resources: [../argocd/base]"),
        ],
    );
    build(&project).succeeds().never_prints("warning");
    assert_eq!(
        arrows(&project),
        ["a/a-web -> a-web", "apps/a -> a", "apps/b -> b", "apps/root -> apps", "b/b-web -> b-web"]
    );
}

#[test]
fn a_project_beside_an_apps_files_is_kept() {
    let kept = "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: shop}}";
    let project = estate_with(
        "",
        &[
            ("argocd/db/app.yaml", &app("db", json!({"path": "argocd/db", "directory": {"include": "map.yaml"}}))),
            ("argocd/db/map.yaml", &config_map("a", "x")),
            ("argocd/db/project.yaml", kept),
        ],
    );
    build(&project).succeeds().never_prints("warning");
    assert_eq!(
        files_of(&project, ""),
        ["apps/AppProject-shop.yaml", "apps/Application-db.yaml", "db/ConfigMap-a.yaml"]
    );
}
