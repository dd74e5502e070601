//! Fetching and publishing, through the controller, against real git servers.

mod attributes;
mod cache;
mod commits;
mod github_app;
mod http;
mod like_git;
mod ownership;
mod promoter;
mod races;
mod revisions;
mod ssh;
mod withheld;

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use crate::support::controller::{Controller, spec};
use crate::support::env::spec_with;
use crate::support::git_server::{GitServer, Repo};
use crate::support::project::CONFIG;
use crate::support::wait::until;

/// The ConfigMap of the app `web` in the env `prod`.
const WEB: &str = "out/prod/web/ConfigMap-settings.yaml";
/// How the URL of the request that carries a push ends.
const PUSH: &str = "/git-receive-pack";
/// For tests that keep a connection waiting. The default deadline would end it before a test gives up.
const NO_GIT_TIMEOUT: &str = "--git-timeout=1h";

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
    start_with(&[])
}

/// Like [`start`], with flags for the controller.
fn start_with(flags: &[&str]) -> (GitServer, Repo, String, Controller<'static>) {
    let server = GitServer::start();
    let repo = server.create("infra");
    let commit = commit_web(&repo, "one");
    (server, repo, commit, Controller::setup().args(flags).start())
}

/// Keeps pushes waiting at the server until it is dropped, so that other envs' commits queue up behind the first.
struct HeldPushes(Arc<OnceLock<()>>);

impl HeldPushes {
    fn at(server: &GitServer) -> Self {
        let released = Arc::new(OnceLock::new());
        let held = HeldPushes(released.clone());
        server.intercept(move |request, answer| {
            if request.target.ends_with(PUSH) {
                released.wait();
            }
            answer()
        });
        held
    }

    /// Lets the pushes through once `count` envs, the one that is being pushed included, have a commit ready.
    #[track_caller]
    fn release_after_commits(self, controller: &Controller, count: u32) {
        // The diff is the last stage before an env joins the queue of its branch.
        let diffs = || controller.metric(r#"konfig_stage_duration_seconds_count{stage="diff"}"#);
        until(&format!("{count} commits to be ready"), || diffs() >= f64::from(count));
    }
}

impl Drop for HeldPushes {
    fn drop(&mut self) {
        self.0.get_or_init(|| ());
    }
}
