//! The controller's HTTP server, with a real API server behind it.

mod access;
mod followers;
mod page;
mod previews;
mod reports;
mod telemetry;
mod webhooks;

use std::sync::LazyLock;

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::support::cluster::{ADMIN_TOKEN, Cluster};
use crate::support::controller::{Controller, Env, spec};
use crate::support::git_repo::Repo;
use crate::support::git_server::GitServer;
use crate::support::project::{CONFIG, env_of};
use crate::support::wait::{DEADLINE, eventually, until};

const REPORTS: [&str; 3] = ["diff", "validation", "graph"];

static HTTP: LazyLock<Client> = LazyLock::new(|| Client::builder().no_proxy().timeout(DEADLINE).build().unwrap());

struct Reply {
    status: u16,
    headers: HeaderMap,
    text: String,
}

impl Reply {
    fn to(request: RequestBuilder) -> Self {
        Reply::of(request.send().unwrap())
    }

    fn of(response: Response) -> Self {
        Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().unwrap(),
        }
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    fn ok(self) -> String {
        assert!(self.status < 300, "{}: {}", self.status, self.text);
        self.text
    }

    #[track_caller]
    fn json(self) -> Value {
        assert_eq!(self.header("content-type"), "application/json", "{}", self.text);
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    fn problem(&self, status: u16) -> Value {
        assert_eq!((self.status, self.header("content-type")), (status, "application/problem+json"), "{}", self.text);
        let problem: Value = serde_json::from_str(&self.text).unwrap();
        assert!(
            problem["status"] == status && problem["title"].is_string() && problem["detail"].is_string(),
            "{problem}"
        );
        problem
    }
}

fn get(controller: &Controller, path: &str, token: &str) -> Reply {
    let request = HTTP.get(controller.url(path));
    Reply::to(if token.is_empty() { request } else { request.bearer_auth(token) })
}

fn env_path(namespace: &str, name: &str, route: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/konfigenvs/{name}/{route}").trim_end_matches('/').to_owned()
}

/// A route of the env `prod`, as the administrator.
fn report(controller: &Controller, route: &str) -> Reply {
    get(controller, &env_path(&controller.namespace, "prod", route), ADMIN_TOKEN)
}

/// Gives a user or group these verbs on the named envs of a namespace, or on all of them.
fn grant(namespace: &str, (kind, subject): (&str, &str), verbs: &[&str], envs: &[&str]) {
    let (cluster, rbac) = (Cluster::shared(), format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}"));
    let rule = json!({"apiGroups": ["konfig.dev"], "resources": ["konfigenvs"], "verbs": verbs, "resourceNames": envs});
    let role =
        cluster.create(&format!("{rbac}/roles"), &json!({"metadata": {"generateName": "role-"}, "rules": [rule]}));
    let name = &role["metadata"]["name"];
    let binding = json!({
        "metadata": {"name": name},
        "roleRef": {"kind": "Role", "name": name},
        "subjects": [{"kind": kind, "name": subject}],
    });
    cluster.create(&format!("{rbac}/rolebindings"), &binding);
}

/// An env file whose one object is the ConfigMap `settings`. `colour` is a TypeScript expression.
fn settings(colour: &str) -> String {
    env_of(&format!(
        "[{{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: 'settings' }}, data: {{ colour: {colour} }} }}]"
    ))
}

/// A repository whose env `prod` is published, and then not polled for an hour.
struct Published {
    git: GitServer,
    repo: Repo,
    env: Env<'static>,
}

impl Published {
    fn by(controller: &Controller<'static>) -> Self {
        let git = GitServer::start();
        let repo = git.create("infra");
        let commit = repo.commit("main", &[("konfig.json", CONFIG), ("env/prod.ts", &settings("'red'"))]);
        let mut spec = spec(&repo);
        spec["interval"] = json!("1h");
        let env = controller.apply("prod", spec);
        env.await_ready(&commit);
        await_state(controller, "ready");
        Published { git, repo, env }
    }

    /// Commits `text` as the env file on `main`, and has the controller look.
    fn change(&self, text: &str) -> String {
        let commit = self.repo.commit("main", &[("env/prod.ts", text)]);
        self.env.reconcile();
        commit
    }

    /// Commits `text` as the env file on a new branch off `main`.
    fn propose(&self, branch: &str, text: &str) -> String {
        self.repo.git(&["branch", branch, "main"]);
        self.repo.commit(branch, &[("env/prod.ts", text)])
    }
}

/// The one field that a diff changes, as `path: left -> right`.
#[track_caller]
fn only_change(diff: &Value) -> String {
    let [object] = diff["objects"].as_array().unwrap().as_slice() else { panic!("not one object: {diff}") };
    let [field] = object["fields"].as_array().unwrap().as_slice() else { panic!("not one field: {diff}") };
    let [path, left, right] = ["path", "left", "right"].map(|key| field[key].as_str().unwrap());
    format!("{path}: {left} -> {right}")
}

/// The server's copy of `prod` comes from a watch, so it may be a moment behind the API server's.
#[track_caller]
fn await_state(controller: &Controller, state: &str) {
    eventually(&format!("the server to show prod as {state}"), || {
        let text = report(controller, "").text;
        if text.contains(&format!(r#""state":"{state}""#)) { Ok(()) } else { Err(text) }
    });
}
