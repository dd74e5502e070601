//! Folders of YAML, by the rules of Argo CD's directory source.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{build, built, config_map, estate_of, files_of};
use crate::support::project::{Project, env_of};

fn embedding(options: &str) -> Project {
    Project::with_env(&env_of(&format!("[Manifest.embedDir({{ path: 'plain', {options} }})]")))
}

/// Each file holds the ConfigMap whose name is beside it.
const FILES: [(&str, &str); 8] = [
    ("a.yaml", "a"),
    ("b.yml", "b"),
    (".hidden.yaml", "dot"),
    ("shout.YAML", "upper"),
    ("notes.txt", "text"),
    ("sub/c.yaml", "c"),
    ("sub/deep/d.yaml", "d"),
    (".secret/e.yaml", "e"),
];

fn with_files(project: Project) -> Project {
    for (path, name) in FILES {
        project.write(&format!("plain/{path}"), config_map(name, "x"));
    }
    project.write("plain/j.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "j"}}"#);
    project.write("plain/skipped.yaml", format!("# +argocd:skip-file-rendering\n{}", config_map("skipped", "x")));
    project
}

fn names(project: &Project, app: &str) -> String {
    let files = files_of(project, app);
    let mut names: Vec<_> = files.iter().map(|file| file.replace("ConfigMap-", "").replace(".yaml", "")).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn the_options_choose_the_same_files_in_code_and_in_an_application() {
    for (options, expected) in [
        (json!({}), "a b dot j"),
        (json!({"recurse": true}), "a b c d dot e j"),
        (json!({"recurse": true, "include": "sub/*"}), "c d"),
        (json!({"recurse": true, "include": "*.yaml", "exclude": "{sub/deep/*,.*}"}), "a c"),
        (json!({"include": "{a.yaml,sub/c.yaml}"}), "a"),
    ] {
        let project = with_files(embedding(&format!("...{options}")));
        build(&project).succeeds().never_prints("warning");
        assert_eq!(names(&project, "main"), expected, "{options}");
        let project = with_files(estate_of(json!({"path": "plain", "directory": options}), &[]));
        build(&project).succeeds().never_prints("warning");
        assert_eq!(names(&project, "web"), expected, "{options}");
    }
    let project = with_files(estate_of(json!({"path": "plain", "directory": {"disableExtensionFilter": true}}), &[]));
    build(&project).succeeds();
    assert_eq!(names(&project, "web"), "a b dot j text upper");
}

#[test]
fn yaml_of_another_sort_is_skipped_with_a_word() {
    let project = embedding("");
    project.write("plain/a.yaml", config_map("a", "x")).write("plain/values.yaml", "replicas: 2\n");
    project.write("plain/template.yaml", "{{ not: [yaml\n").write("plain/.argocd-source.yaml", "helm: {}\n");
    symlink("gone.yaml", project.path("plain/link.yaml")).unwrap();
    build(&project)
        .succeeds()
        .prints("plain/values.yaml is skipped, as by Argo CD: it does not start with a Kubernetes object")
        .prints("plain/template.yaml is skipped")
        .prints("plain/link.yaml is skipped, as by Argo CD: it is a link to nothing")
        .never_prints(".argocd-source.yaml");
    assert_eq!(names(&project, "main"), "a");
}

#[test]
fn what_argo_cd_would_refuse_is_an_error_with_its_place_and_leaves_the_output_alone() {
    let good = config_map("good", "x");
    for (file, content, cause) in [
        ("bad.yaml", format!("{good}  broken: [\n"), "plain/bad.yaml, line"),
        ("bad.yaml", format!("{good}---\nreplicas: 2\n"), "plain/bad.yaml: the document at line 8 has no kind"),
        ("bad.json", r#"{"replicas": 2}"#.to_owned(), "plain/bad.json: the document at line 1 has no kind"),
        ("bad.json", r#"{"kind": "A"} {"kind": "B"}"#.to_owned(), "a JSON file must hold exactly one object"),
        ("app.jsonnet", "{}".to_owned(), "plain/app.jsonnet: konfig does not evaluate Jsonnet"),
    ] {
        let project = embedding("");
        build(project.write("plain/a.yaml", config_map("a", "x"))).succeeds();
        build(project.write(&format!("plain/{file}"), content)).fails().prints(cause).prints("env/prod.ts:3");
        assert_eq!(names(&project, "main"), "a");
    }
    build(&embedding("")).fails().prints("cannot read plain: it does not exist").prints("env/prod.ts:3");
    build(&with_files(embedding("include: '{a'"))).fails().prints("the include pattern \"{a\" is not valid");
    build(&with_files(embedding("include: ['a.yaml']"))).fails().prints("bad options for Manifest.embedDir");
}

#[test]
fn links_to_files_are_followed_within_the_repository_and_links_to_folders_never() {
    let (project, elsewhere) = (embedding("recurse: true"), Project::empty());
    project.write("shared/a.yaml", config_map("a", "x")).write("shared/b.yaml", config_map("b", "x"));
    fs::create_dir(project.path("plain")).unwrap();
    symlink("../shared/a.yaml", project.path("plain/a.yaml")).unwrap();
    symlink("../shared", project.path("plain/all")).unwrap();
    build(&project).succeeds();
    assert_eq!(names(&project, "main"), "a");

    symlink(elsewhere.write("c.yaml", config_map("c", "x")).path("c.yaml"), project.path("plain/c.yaml")).unwrap();
    build(&project).fails().prints("cannot read plain/c.yaml: it leads outside the repository");
    let outside = format!("[Manifest.embedDir({{ path: {:?} }})]", elsewhere.root());
    build(&Project::with_env(&env_of(&outside))).fails().prints("it leads outside the repository");
}

#[test]
fn of_a_repeated_object_the_last_copy_is_kept_and_its_neighbours_stay() {
    let project = embedding("");
    project.write("plain/1.yaml", format!("{}---\n{}", config_map("a", "old"), config_map("b", "x")));
    build(project.write("plain/2.yaml", config_map("a", "new")))
        .succeeds()
        .prints("is in plain/1.yaml and again in plain/2.yaml; the last is kept");
    assert_eq!(names(&project, "main"), "a b");
    assert_eq!(built(&project, "main/ConfigMap-a.yaml")["data"]["value"], "new");
}

#[test]
fn the_build_cache_follows_the_files_that_count_and_no_others() {
    let project = embedding("");
    // Each file below `root` is an input anyway.
    let config = r#"{"root": "env", "envs": {"prod": {"entry": "prod.ts"}}, "outDir": {"manifests": "../out"}}"#;
    project.write("konfig.json", config);
    project.write("plain/a.yaml", config_map("a", "x")).write("plain/README.md", "one");
    build(project.write("plain/sub/c.yaml", config_map("c", "x"))).succeeds().never_prints("Cached");
    project.write("plain/README.md", "another").write("plain/sub/c.yaml", config_map("c", "y"));
    build(&project).succeeds().prints("Cached");
    build(project.write("plain/b.yaml", config_map("b", "x"))).succeeds();
    assert_eq!(names(&project, "main"), "a b");
    fs::remove_file(project.path("plain/a.yaml")).unwrap();
    build(&project).succeeds();
    assert_eq!(names(&project, "main"), "b");
}

#[test]
fn the_path_starts_at_the_project_wherever_konfig_is_started() {
    let project = embedding("");
    project.write("plain/a.yaml", config_map("a", "x"));
    crate::support::project::Run::of(project.command(&["build", "prod"]).current_dir(project.path("env"))).succeeds();
    assert_eq!(names(&project, "main"), "a");
}
