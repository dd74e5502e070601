//! From what manifests give to files: what is awaited, what is written under which name, and what is reported.

mod dropped;
mod embedded;
mod hooks;
mod mapped;
mod names;
mod promises;
mod sops;

use crate::support::project::{Project, Run, env_of};

const EDITION_2: &str =
    r#"{"edition": 2, "root": ".", "envs": {}, "outDir": {"manifests": "out"}, "diff": {"baseline": "out"}}"#;

/// A project of edition 1 whose app `main` has the TypeScript list `manifests`, which starts on line 3 of `env/prod.ts`.
/// `map(name, data)` gives a ConfigMap.
fn coded(manifests: &str) -> Project {
    let map = "function map(name, data) { return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data } }";
    Project::with_env(&format!("{}{map}\n", env_of(manifests)))
}

/// A project of edition 1 whose app `main` embeds `in.yaml`.
fn embedding(yaml: &str) -> Project {
    let project = coded("[Manifest.embedYaml({ path: 'in.yaml' })]");
    project.write("in.yaml", yaml);
    project
}

fn in_edition_2(project: Project) -> Project {
    project.write("konfig.json", EDITION_2);
    project
}

fn build(project: &Project) -> Run {
    project.run(&["build", "prod", "--no-cache"])
}

/// Builds without a warning, and gives the names of the files of the app `main`.
#[track_caller]
fn built_files(project: &Project) -> Vec<String> {
    build(project).succeeds().never_prints("warning");
    files(project)
}

fn files(project: &Project) -> Vec<String> {
    project.tree("out/prod/main").into_keys().collect()
}
