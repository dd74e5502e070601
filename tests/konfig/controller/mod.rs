//! The controller, against a real API server and a real git server.

mod clusters;
mod connecting;
mod draws;
mod drift;
mod estate;
mod failures;
mod faults;
mod guards;
mod hooks;
mod kustomize;
mod local_charts;
mod operations;
mod publishing;
mod registries;
mod resource;
mod risks;
mod sandbox;
mod schema_servers;
mod secrets;
mod status;
mod upgrade;
mod validation;

use serde_json::{Value, json};

use crate::support::controller::{Controller, Env, Setup};
use crate::support::env::{condition, spec_with};
use crate::support::git_server::{GitServer, Repo};
use crate::support::project::{CONFIG, env_of};
use crate::support::wait::until;

/// For tests that wait for an endless render to be killed. The default limit would end it before a test gives up.
const NO_RENDER_TIMEOUT: &str = "--render-timeout=1h";

/// A controller, and a repository with a konfig.json.
struct Scene<'a> {
    controller: Controller<'a>,
    repo: Repo,
    server: GitServer,
}

impl Scene<'static> {
    fn start() -> Self {
        Self::with(Controller::setup())
    }
}

impl<'a> Scene<'a> {
    fn with(setup: Setup<'a>) -> Self {
        let server = GitServer::start();
        let repo = server.create("infra");
        repo.commit("main", &[("konfig.json", CONFIG)]);
        Scene { controller: setup.start(), repo, server }
    }

    /// Commits the env `prod`, whose one app `main` holds the TypeScript list `manifests`.
    fn commit(&self, manifests: &str) -> String {
        self.commit_env("prod", manifests)
    }

    fn commit_env(&self, name: &str, manifests: &str) -> String {
        self.repo.commit("main", &[(&format!("env/{name}.ts"), &env_file(manifests))])
    }

    /// Creates the KonfigEnv `name` for the env of that name, with `changes` to the usual spec.
    fn apply(&self, name: &str, mut changes: Value) -> Env<'a> {
        changes["env"] = json!(name);
        self.controller.apply(name, spec_with(&self.repo, changes))
    }

    /// The env `prod`, once it is Ready with these manifests.
    fn publish(&self, manifests: &str, changes: Value) -> Env<'a> {
        let commit = self.commit(manifests);
        let env = self.apply("prod", changes);
        env.await_ready(&commit);
        env
    }

    fn tip(&self) -> Option<String> {
        self.repo.tip("rendered")
    }

    /// A file of the app `main` of `prod`, as published.
    fn published(&self, file: &str) -> String {
        self.repo.read("rendered", &format!("out/prod/main/{file}"))
    }

    /// Returns when each env that polls every second has been through a whole poll that began after the call.
    fn await_poll(&self) {
        let before = self.server.requests().listings;
        until("two more polls to begin", || self.server.requests().listings >= before + 2);
    }

    /// Checks that nothing asks the scene's git server for its refs while an env on another server is polled twice.
    #[track_caller]
    fn assert_not_polled(&self) {
        let other_server = GitServer::start();
        let repo = other_server.create("clock");
        let commit = repo.commit("main", &[("konfig.json", CONFIG), ("env/prod.ts", &env_of("[]"))]);
        self.controller.apply("clock", spec_with(&repo, json!({}))).await_ready(&commit);

        let (before, other_before) = (self.server.requests().listings, other_server.requests().listings);
        until("three more polls to begin", || other_server.requests().listings >= other_before + 3);
        assert_eq!(self.server.requests().listings, before, "the repository is still polled");
    }
}

/// Like [`env_of`], with `map(name, data)`, `maps(count)` and the packages for secrets and files in scope.
fn env_file(manifests: &str) -> String {
    let helpers = r#"import { SecretSource } from "@konfig.ts/env"
import { NativeSecret, Secret } from "@konfig.ts/k8s"
import { SealedSecrets } from "@konfig.ts/sealed-secrets"
import { Sops } from "@konfig.ts/sops"
import * as fs from "node:fs"
const object = (value) => Manifest.make(() => value)
const map = (name, data = {}) => object({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "shop" }, data })
const maps = (count) => Array.from({ length: count }, (_, index) => map(`m${index}`))
const secret = (name, backend, source) =>
  Secret.bind({ secret: Secret.define({ name, namespace: "shop", env: { key: "KEY" } }), backend, source }).manifest
"#;
    format!("{helpers}{}", env_of(manifests))
}

/// Each condition as `Type=Status/Reason`, sorted.
fn conditions(status: &Value) -> Vec<String> {
    let text = |it: &Value, key: &str| it[key].as_str().unwrap().to_owned();
    let all = status["conditions"].as_array().unwrap().iter();
    let mut all: Vec<_> =
        all.map(|it| format!("{}={}/{}", text(it, "type"), text(it, "status"), text(it, "reason"))).collect();
    all.sort();
    all
}

/// The reason and message of Ready once it is False at this commit.
#[track_caller]
fn await_failure(env: &Env, commit: &str) -> (String, String) {
    let status = env.await_status(&format!("a failure at {commit}"), |status| {
        status["attemptedCommit"] == commit && condition(status, "Ready")["status"] != "Unknown"
    });
    let ready = condition(&status, "Ready");
    assert_eq!(ready["status"], "False", "{status:#}");
    (ready["reason"].as_str().unwrap().to_owned(), ready["message"].as_str().unwrap().to_owned())
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
