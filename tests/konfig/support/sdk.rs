//! Runs snippets of TypeScript that use the built-in packages.

use serde_json::Value;

use super::project::{CONFIG, Project, Run};
use super::tools;

const PRELUDE: &str = r#"
import * as argocd from "@konfig.ts/argocd"
import * as core from "@konfig.ts/core"
import * as contracts from "@konfig.ts/env"
import * as k8s from "@konfig.ts/k8s"
import * as sealed from "@konfig.ts/sealed-secrets"
import * as sops from "@konfig.ts/sops"
import { ExternalSecrets } from "@konfig.ts/external-secrets"
import { Config, Context, Effect, Layer, Option, Redacted, Schema } from "effect"
const { Application, AppOfApps, Sync } = argocd
const { Bundle, Compose, Dep, Helm, Manifest, Module } = core
const { Downward, Literal, SecretSource } = contracts
const { ConfigMap, Container, Environment, EnvVar, NativeSecret, Pod, Secret, SecretRef, Selector, Workload } = k8s
const { Sops } = sops
const { SealedSecrets } = sealed
const rendered = (manifest) => manifest.render({ env: "test" })
const thrown = (run) => { try { run() } catch (error) { return `${error._tag ?? error.name}: ${error.message}` } }
"#;

/// A project whose env `prod` runs `body`, the inside of an `Effect.gen`, and writes what it returns as JSON.
/// `rendered(manifest)` is an Effect of the manifest's result, and `thrown(run)` gives the tag and message of an exception.
pub fn script(body: &str) -> Project {
    Project::with_env(&format!(
        "{PRELUDE}export default Effect.map(Effect.gen(function*() {{\n{body}\n}}), (result) => {{
           const file = ConfigMap.make({{ name: 'result', data: {{ json: JSON.stringify(result ?? null) }} }})
           return Bundle.makeSet({{ bundles: [Bundle.make({{ name: 'main', manifests: [file] }})] }})
         }})"
    ))
}

/// A project whose env `prod` runs `statements` at the top level; one of them is the default export.
pub fn env_file(statements: &str) -> Project {
    Project::with_env(&format!("{PRELUDE}{statements}"))
}

/// Moves a project with the usual konfig.json to edition 2.
pub fn in_edition_2(project: &Project) -> &Project {
    project.write("konfig.json", CONFIG.replacen('{', r#"{"edition": 2, "#, 1))
}

/// `konfig build prod`, with these variables set and the real programs on `PATH`.
pub fn build(project: &Project, variables: &[(&str, &str)]) -> Run {
    let mut command = project.command(&["build", "prod", "--no-cache"]);
    Run::of(command.env("PATH", tools::search_path()).envs(variables.iter().copied()))
}

/// What a [`script`] returned, once it is built.
#[track_caller]
pub fn result(project: &Project) -> Value {
    let file = yaml(&project.read("out/prod/main/ConfigMap-result.yaml"));
    serde_json::from_str(file["data"]["json"].as_str().unwrap()).unwrap()
}

#[track_caller]
pub fn evaluate(body: &str) -> Value {
    let project = script(body);
    build(&project, &[]).succeeds();
    result(&project)
}

#[track_caller]
pub fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}
