//! `konfig init`.

use std::fs;

use crate::support::project::{Project, Run};
use crate::support::sdk::yaml;

#[test]
fn a_new_project_builds_with_no_other_program() {
    let project = Project::empty();
    for args in
        [&["init"][..], &["build", "prod"], &["validate", "prod", "--schema", "--deny-warnings"], &["diff", "prod"]]
    {
        Run::of(project.command(args).env("PATH", "")).succeeds().never_prints("warning");
    }
    assert!(project.read("manifests/prod/web/Deployment-web.yaml").contains("replicas: 2"));
}

#[test]
fn set_changes_the_image_of_a_new_project() {
    let project = Project::empty();
    project.run(&["init"]).succeeds();
    project.run(&["build", "prod"]).succeeds();
    project.run(&["set", "prod", "web", "nginx:1.29"]).succeeds();
    project.run(&["build", "prod"]).succeeds();
    assert!(project.read("manifests/prod/web/Deployment-web.yaml").contains("image: nginx:1.29"));
}

#[test]
fn the_konfig_env_publishes_where_the_applications_read() {
    let repo = "git@git.example.com:acme/\"odd\" #name.git";
    let project = Project::empty();
    fs::create_dir(project.path(".git")).unwrap();
    project.run(&["init", "deploy/größe", "--repo", repo]).succeeds().never_prints("your repository's URL");
    Run::of(project.command(&["build", "prod"]).current_dir(project.path("deploy/größe"))).succeeds();

    let spec = &yaml(&project.read("deploy/größe/konfigenv.yaml"))["spec"];
    let source = &yaml(&project.read("deploy/größe/manifests/prod/apps/Application-web.yaml"))["spec"]["source"];
    assert_eq!(spec["guards"]["holdRisks"], true);
    assert_eq!(yaml(&project.read("deploy/größe/konfig.json"))["edition"], 2);
    assert_eq!(spec["source"]["path"], "./deploy/größe");
    assert_eq!([&spec["source"]["url"], &source["repoURL"]], [repo, repo]);
    assert_eq!(source["targetRevision"], spec["target"]["branch"]);
    assert_eq!(source["path"], format!("{}/web", spec["target"]["path"].as_str().unwrap()));
}

#[test]
fn nothing_is_written_if_a_file_is_in_the_way() {
    for (name, refusal) in [
        ("konfig.json", "konfig.json"),
        ("apps/web.ts", "apps/web.ts"),
        ("images.json", "images.json"),
        ("tsconfig.json", "TsconfigError"),
    ] {
        let project = Project::empty();
        let before = project.write(name, "mine").tree("");
        project.run(&["init"]).fails().prints(refusal);
        assert_eq!(project.tree(""), before);
    }
}

#[test]
fn a_gitignore_is_left_as_it_is() {
    let project = Project::empty();
    project.write(".gitignore", "target\n").run(&["init"]).succeeds();
    assert_eq!(project.read(".gitignore"), "target\n");
}
