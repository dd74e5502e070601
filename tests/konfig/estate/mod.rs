//! `Application.load`, `Manifest.embedDir` and `konfig init --from-argocd`, against the real helm and kustomize.

mod applications;
mod directories;
mod helm;
mod init;
mod kustomize;
mod layouts;
mod parents;

use serde_json::{Value, json};

use crate::support::estate::{REPO, application, env_loading};
use crate::support::project::{Project, Run};
use crate::support::sdk::{in_edition_2, yaml};

/// A project of edition 2 whose env `prod` loads the folder `argocd`.
fn estate(files: &[(&str, &str)]) -> Project {
    let project = Project::with_env(&env_loading(REPO, "", ""));
    in_edition_2(&project);
    for (path, content) in files {
        project.write(path, content);
    }
    project
}

/// An [`estate`] with the one Application `web`, whose source is `source` in this repository.
fn estate_of(source: Value, files: &[(&str, &str)]) -> Project {
    let project = estate(files);
    project.write("argocd/web.yaml", text(&application("web", source)));
    project
}

/// serde_yaml writes YAML 1.2, and Kubernetes would read its bare `yes` as `true`.
fn text(object: &Value) -> String {
    serde_yaml::to_string(object).unwrap().replace(": yes\n", ": 'yes'\n")
}

fn build(project: &Project) -> Run {
    project.run(&["build", "prod"])
}

fn config_map(name: &str, value: &str) -> String {
    text(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"value": value}}))
}

/// The names of the files that were built for an app.
fn files_of(project: &Project, app: &str) -> Vec<String> {
    project.tree(&format!("out/prod/{app}")).into_keys().collect()
}

fn built(project: &Project, path: &str) -> Value {
    yaml(&project.read(&format!("out/prod/{path}")))
}

/// Sorted by kind and name, so that lists from different tools can be compared.
fn sorted(mut objects: Vec<Value>) -> Vec<Value> {
    objects.retain(|object| !object.is_null());
    objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    assert!(!objects.is_empty());
    objects
}

fn objects_of(project: &Project, app: &str) -> Vec<Value> {
    sorted(files_of(project, app).iter().map(|file| built(project, &format!("{app}/{file}"))).collect())
}

fn objects_in(output: &str) -> Vec<Value> {
    use serde::Deserialize;
    sorted(serde_yaml::Deserializer::from_str(output).map(|document| Value::deserialize(document).unwrap()).collect())
}
