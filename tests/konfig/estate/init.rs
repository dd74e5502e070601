//! `konfig init --from-argocd`.

use serde_json::json;

use super::{config_map, text};
use crate::support::estate::{REPO, application};
use crate::support::project::{Project, Run};
use crate::support::sdk::yaml;

/// A repository with the app `web` in `folder`, and one from another repository.
fn repository(folder: &str) -> Project {
    let project = Project::empty();
    let foreign = json!({"repoURL": "https://git.example.com/vendor/tool.git", "path": "."});
    project.write(".git/HEAD", "").write("argocd/a-tool.yaml", text(&application("tool", foreign)));
    project.write("argocd/web.yaml", text(&application("web", json!({"path": folder}))));
    project.write(&format!("{folder}/a.yaml"), config_map("a", "x"));
    project
}

#[test]
fn the_new_project_renders_the_applications_to_where_its_konfig_env_publishes() {
    for folder in [".", "tools/konfig"] {
        let project = repository("plain");
        project
            .run(&["init", folder, "--from-argocd", "argocd"])
            .succeeds()
            .prints("Application tool (argocd/a-tool.yaml:1) is not rendered")
            .prints("konfig renders 1 of 2 Applications")
            .never_prints("your repository's URL");
        for args in [&["build", "prod"][..], &["validate", "prod", "--schema"], &["diff", "prod"]] {
            Run::of(project.command(args).current_dir(project.path(folder))).succeeds();
        }
        let read = |path: &str| yaml(&project.read(&format!("{folder}/{path}")));
        let (spec, source) =
            (&read("konfigenv.yaml")["spec"], &read("manifests/prod/apps/Application-web.yaml")["spec"]["source"]);
        assert_eq!([&spec["source"]["url"], &source["repoURL"]], [REPO, REPO]);
        assert_eq!(source["targetRevision"], spec["target"]["branch"]);
        assert_eq!(source["path"], format!("{}/web", spec["target"]["path"].as_str().unwrap()));
        assert_eq!(read("manifests/prod/web/ConfigMap-a.yaml")["data"]["value"], "x");
        assert_eq!(read("konfig.json")["edition"], 2);
    }
}

#[test]
fn a_folder_named_manifests_is_neither_written_to_nor_ignored() {
    let project = repository("manifests/prod");
    let before = project.tree("manifests");
    project.run(&["init", "--from-argocd", "argocd"]).succeeds();
    project.run(&["build", "prod"]).succeeds();
    assert_eq!(project.tree("manifests"), before);
    assert_eq!(project.read(".gitignore"), ".konfig/\n/rendered/\n");
    assert_eq!(
        yaml(&project.read("rendered/prod/apps/Application-web.yaml"))["spec"]["source"]["path"],
        "rendered/prod/web"
    );
}

#[test]
fn nothing_is_written_if_the_project_could_not_work() {
    let broken = repository("plain");
    broken.write("argocd/api.yaml", text(&application("api", json!({"path": "missing"}))));
    for (project, folder, cause) in [
        (repository("plain"), "absent", "absent: No such file"),
        (repository("plain"), "plain", "plain holds no Application"),
        (broken, "argocd", "cannot load Application api"),
    ] {
        let before = project.tree("");
        project.run(&["init", "--from-argocd", folder]).fails().prints(cause);
        assert_eq!(project.tree(""), before);
    }
    let project = repository("plain");
    project.run(&["init", "plain", "--from-argocd", "argocd"]).fails().prints("for a manifest of the Application web");
    assert_eq!(project.tree("plain").len(), 1);
}

#[test]
fn the_env_names_the_root_and_argo_cds_namespace_and_the_count_is_that_of_a_build() {
    let project = Project::empty();
    for (file, name, path) in
        [("root", "root", "argocd/apps"), ("apps/web", "web", "plain"), ("apps/far", "far", "far")]
    {
        let manifest =
            text(&application(name, json!({"path": path}))).replace("namespace: argocd", "namespace: gitops");
        project.write(&format!("argocd/{file}.yaml"), manifest);
    }
    project.write("plain/a.yaml", config_map("a", "x")).write("far/kustomization.yaml", "helmCharts: [{name: a}]");
    project.run(&["init", "--from-argocd", "argocd"]).succeeds().prints("renders 2 of 3").prints("Helm charts in a");
    let env = project.read("env/prod.ts");
    assert!(env.contains(r#"rootApplication: "root""#) && env.contains(r#"controllerNamespace: "gitops""#), "{env}");
    project.run(&["build", "prod"]).succeeds();
}
