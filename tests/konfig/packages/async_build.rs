//! A module's `build` may be async.

use crate::support::project::Project;
use crate::support::sdk::{build, env_file};

/// Each way to define the module `m` from `build`, with the group that lists it.
const DEFINITIONS: [(&str, &str); 5] = [
    ("Bundle", "Bundle.define({ name: 'm', build })"),
    ("Bundle", "Module.dynamicNs({ target: Bundle.target, build })({ name: 'm', namespace: 'n' })"),
    ("AppOfApps", "Application.define({ name: 'm', namespace: 'n', source, build })"),
    ("AppOfApps", "Application.module({ namespace: 'n', build })({ name: 'm', source })"),
    ("AppOfApps", "Module.fixedNs({ target: Application.target, namespace: 'n', build })({ name: 'm', source })"),
];

/// A project for each definition. `build` and the definition share a line, which [`LINE`] marks.
fn projects(build: &str, provides: &str) -> [Project; 5] {
    DEFINITIONS.map(|(group, definition)| {
        let settings = if group == "Bundle" { "" } else { "target: {}, defaults: {}," };
        env_file(&format!(
            "const source = {{ repoURL: 'r', targetRevision: 't', path: 'p' }}
             const later = async (value) => {{ await null; await null; return value }}
             const named = (name) => [ConfigMap.make({{ name, namespace: 'n' }})]
             const build = {build}; const module = {definition} {LINE}
             export default {group}.fromModules({{ {settings} provides: {provides}, modules: [module] }})"
        ))
    })
}

const LINE: &str = "// here";
const NEEDS_A_SECRET: &str = "async () => Effect.map(Dep.Secret(await later('key')), named)";

#[test]
fn a_promise_of_a_list_or_of_an_effect_is_awaited() {
    for function in ["async () => named(await later('key'))", "() => later(named('key'))", NEEDS_A_SECRET] {
        for project in projects(function, "Dep.provideSecret('key')") {
            build(&project, &[]).succeeds().never_prints("warning");
            assert!(project.read("out/prod/m/ConfigMap-key.yaml").contains("name: key"));
        }
    }
}

#[test]
fn what_an_async_build_needs_is_checked_in_the_graph() {
    for project in projects(NEEDS_A_SECRET, "Layer.empty") {
        build(&project, &[]).fails().prints("MissingProvider").prints("Secret \"key\" is needed by \"m\"");
    }
}

#[test]
fn a_rejection_or_a_result_that_is_no_list_is_an_error_with_its_place() {
    for (function, message) in [
        ("async () => { await later(); throw new Error('the kiln is cold') }", "the kiln is cold"),
        ("() => Promise.reject('the kiln is cold')", "the kiln is cold"),
        ("async () => { await later() }", "must give an array of manifests"),
    ] {
        for project in projects(function, "Layer.empty") {
            let line = project.read("env/prod.ts").lines().position(|line| line.ends_with(LINE)).unwrap() + 1;
            build(&project, &[]).fails().prints(message).prints(&format!("env/prod.ts:{line}:"));
            assert!(project.tree("out").is_empty());
        }
    }
}
