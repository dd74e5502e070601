//! Fetching and publishing, through the controller, against real git servers.

mod attributes;
mod batches;
mod cache;
mod commits;
mod github_app;
mod http;
mod like_git;
mod ownership;
mod promoter;
mod promotion;
mod races;
mod revisions;
mod ssh;
mod stale;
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
/// The same for the ref listings with which a fetch and a push begin.
const LISTING: &str = "service=git-upload-pack";
const PUSH_LISTING: &str = "service=git-receive-pack";
const NOTES: &str = "refs/notes/hydrator.metadata";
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

/// Returns once `count` commits are ready, those that have been pushed included.
#[track_caller]
fn await_commits(controller: &Controller, count: u32) {
    // The diff is the last stage before an env joins the queue of its branch.
    let diffs = || controller.metric(r#"konfig_stage_duration_seconds_count{stage="diff"}"#);
    until(&format!("{count} commits to be ready"), || diffs() >= f64::from(count));
}

/// Keeps requests waiting at the server until it is dropped. While a push waits, other envs' commits queue up behind it.
#[derive(Default)]
struct HeldRequests {
    arrived: Arc<OnceLock<()>>,
    released: Arc<OnceLock<()>>,
}

impl HeldRequests {
    fn ending_in(server: &GitServer, end: &'static str) -> Self {
        let held = HeldRequests::default();
        let (arrived, released) = (held.arrived.clone(), held.released.clone());
        server.intercept(move |request, answer| {
            if request.target.ends_with(end) {
                arrived.get_or_init(|| ());
                released.wait();
            }
            answer()
        });
        held
    }

    #[track_caller]
    fn await_one(&self) {
        until("a request to be held", || self.arrived.get().is_some());
    }

    /// Lets the requests through once `count` envs, the one that is being pushed included, have a commit ready.
    #[track_caller]
    fn release_after_commits(self, controller: &Controller, count: u32) {
        await_commits(controller, count);
    }
}

impl Drop for HeldRequests {
    fn drop(&mut self) {
        self.released.get_or_init(|| ());
    }
}
