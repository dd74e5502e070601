//! Fetching and publishing, through the controller, against real git servers.

mod cache;
mod commits;
mod github_app;
mod http;
mod ownership;
mod promoter;
mod races;
mod revisions;
mod ssh;

use serde_json::{Value, json};

use crate::support::controller::{Controller, spec};
use crate::support::env::spec_with;
use crate::support::git_server::{GitServer, Repo};
use crate::support::project::CONFIG;

/// The ConfigMap of the app `web` in the env `prod`.
const WEB: &str = "out/prod/web/ConfigMap-settings.yaml";

/// An env file with one ConfigMap for each app. `apps` is a TypeScript object of values by app name; `null` gives an
/// app without manifests.
fn env_file(apps: &str) -> String {
    format!(
        r#"import {{ Bundle, Manifest }} from "@konfig.ts/core"
const settings = (app, value) =>
  ({{ apiVersion: "v1", kind: "ConfigMap", metadata: {{ name: "settings", namespace: app.replace(/\W/g, "") }}, data: {{ value }} }})
const bundle = ([name, value]) =>
  Bundle.define({{ name, build: () => (value === null ? [] : [Manifest.make(() => settings(name, value))]) }})
export default Bundle.fromModules({{ modules: Object.entries({apps}).map(bundle) }})
"#
    )
}

/// Commits a project whose env `prod` has these apps to `main`.
fn commit_apps(repo: &Repo, apps: &str) -> String {
    repo.commit("main", &[("konfig.json", CONFIG), ("env/prod.ts", &env_file(apps))])
}

fn commit_web(repo: &Repo, value: &str) -> String {
    commit_apps(repo, &format!("{{ web: {value:?} }}"))
}

fn at_path(repo: &Repo, path: &str) -> Value {
    spec_with(repo, json!({ "target": { "path": path } }))
}

fn with_secret(repo: &Repo, name: &str) -> Value {
    spec_with(repo, json!({ "source": { "secretRef": { "name": name } } }))
}

fn paths(repo: &Repo, revision: &str) -> Vec<String> {
    repo.tree(revision).into_keys().collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// A server, a repository whose app `web` has the value `one`, that commit, and a controller.
fn start() -> (GitServer, Repo, String, Controller<'static>) {
    let server = GitServer::start();
    let repo = server.create("infra");
    let commit = commit_web(&repo, "one");
    (server, repo, commit, Controller::start())
}
