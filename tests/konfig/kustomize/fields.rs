//! Whatever way a kustomization names a file, konfig finds it, and gives what plain kustomize gives.

use super::{Estate, WEB, config_map};
use crate::support::project::{CONFIG, Run};
use crate::support::tools;

fn annotating(name: &str) -> String {
    format!("apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, annotations: {{{name}: set}}}}\n")
}

fn replacing(annotation: &str) -> String {
    format!(
        "source: {{kind: Deployment, fieldPath: kind}}\n\
         targets: [{{select: {{kind: Deployment}}, fieldPaths: [metadata.annotations.{annotation}], options: {{create: true}}}}]\n"
    )
}

fn builtin(kind: &str, rest: &str) -> String {
    format!("apiVersion: builtin\nkind: {kind}\nmetadata: {{name: settings}}\n{rest}\n")
}

const LABELLING: &str = "- {op: add, path: /metadata/labels, value: {json: set}}";

#[test]
fn each_field_of_a_kustomization_that_names_a_file_is_followed() {
    let estate = Estate::with(
        "resources: [../../base, ./own/map.yaml]
components: [../../parts/extra]
crds: [crd.json]
configurations: [config.yaml]
openapi: {path: schema.json}
patches: [{path: patch.yaml}]
replacements: [{path: replacement.yaml}]
configMapGenerator: [{name: settings, files: [a.txt, renamed=own/b.bin], envs: [one.env]}]
secretGenerator: [{name: keys, files: [key=key.txt], envs: [secret.env]}]
buildMetadata: [originAnnotations]
",
    );
    estate
        .write("apps/web/own/map.yaml", config_map("own"))
        .write("parts/extra/Kustomization", "kind: Component\nresources: [map.json]")
        .write("parts/extra/map.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}}"#)
        .write("apps/web/crd.json", "{}")
        .write("apps/web/config.yaml", "namePrefix: [{path: metadata/name}]")
        .write("apps/web/schema.json", r#"{"definitions": {}}"#)
        .write("apps/web/patch.yaml", annotating("patch"))
        .write("apps/web/replacement.yaml", replacing("replaced"))
        .write("apps/web/a.txt", "text\n---\nmore\n\n")
        .write("apps/web/own/b.bin", [0xFF, 0, 1])
        .write("apps/web/one.env", "ON=yes\nMODE=0644\n")
        .write("apps/web/key.txt", "k".repeat(200))
        .write("apps/web/secret.env", "USER=me\n");
    assert_eq!(estate.agrees_with_kustomize().len(), 5);
}

#[test]
fn deprecated_fields_and_keys_in_another_case_are_followed_without_a_notice() {
    let estate = Estate::with(&format!(
        "Bases: [../../base]
commonLabels: {{team: shop}}
PATCHESSTRATEGICMERGE: [patch.yaml, {inline:?}]
patchesJson6902: [{{Path: ops.yaml, target: {{group: apps, version: v1, kind: Deployment, name: web}}}}]
configmapgenerator: [{{name: settings, env: one.env}}]
secretGenerator: [{{name: keys, Env: secret.env}}]
",
        inline = annotating("inline")
    ));
    estate
        .write("apps/web/patch.yaml", annotating("patch"))
        .write("apps/web/ops.yaml", LABELLING)
        .write("apps/web/one.env", "A=1")
        .write("apps/web/secret.env", "B=2");
    assert_eq!(estate.agrees_with_kustomize().len(), 3);
}

#[test]
fn the_configs_of_built_in_generators_and_transformers_name_files_from_the_kustomization() {
    let inline = builtin("SecretGenerator", "envs: [secret.env]");
    let estate = Estate::with(&format!(
        "resources: [../../base]\ngenerators: [configs/maps.yaml, {inline:?}]\n\
         transformers: [configs/all.yaml]\nvalidators: [configs/check.yaml]"
    ));
    let target = "target: {group: apps, version: v1, kind: Deployment, name: web}";
    let transformers = [
        builtin("PatchTransformer", "path: patch.yaml"),
        builtin("PatchJson6902Transformer", &format!("path: ops.yaml\n{target}")),
        builtin("PatchStrategicMergeTransformer", "paths: [merge.yaml]"),
        builtin("ReplacementTransformer", "replacements: [{path: replacement.yaml}]"),
        builtin("ValueAddTransformer", "targetFilePath: targets.yaml"),
    ];
    estate
        .write("apps/web/configs/maps.yaml", builtin("ConfigMapGenerator", "files: [key=a.txt]"))
        .write("apps/web/configs/all.yaml", transformers.join("---\n"))
        .write("apps/web/configs/check.yaml", builtin("PatchTransformer", "path: same.yaml\ntarget: {kind: Absent}"))
        .write("apps/web/a.txt", "a")
        .write("apps/web/secret.env", "B=2")
        .write("apps/web/patch.yaml", annotating("patch"))
        .write("apps/web/same.yaml", annotating("patch"))
        .write("apps/web/ops.yaml", LABELLING)
        .write("apps/web/merge.yaml", annotating("merge"))
        .write("apps/web/replacement.yaml", replacing("replaced"))
        .write("apps/web/targets.yaml", "targets: [{fieldPath: metadata/annotations/folder}]");
    let objects = estate.agrees_with_kustomize();
    assert_eq!(objects[1]["metadata"]["annotations"].as_object().unwrap().len(), 4, "{objects:?}");
}

#[test]
fn configs_that_a_kustomization_builds_name_the_files_that_its_patches_say() {
    let estate = Estate::with("resources: [../../base]\ntransformers: [../../shared]");
    let local = "{name: settings, annotations: {config.kubernetes.io/local-config: 'true'}}";
    let repoint = "- {op: replace, path: /path, value: real.yaml}";
    estate
        .write(
            "shared/kustomization.yaml",
            format!("resources: [config.yaml]\npatches: [{{target: {{kind: PatchTransformer}}, patch: {repoint:?}}}]"),
        )
        .write(
            "shared/config.yaml",
            builtin("PatchTransformer", "path: absent.yaml").replace("{name: settings}", local),
        )
        .write("apps/web/real.yaml", annotating("real"));
    assert_eq!(estate.agrees_with_kustomize()[0]["metadata"]["annotations"]["real"], "set");
}

#[test]
fn links_within_the_repository_lead_where_they_lead_kustomize() {
    let estate = Estate::with("resources: [current/web, alias.yaml, base@v1]");
    estate
        .write("releases/2/web/kustomization.yml", "resources: [../../../base]")
        .write("apps/web/files/map.yaml", config_map("linked"))
        .write("apps/web/base@v1/real.yaml", "configMapGenerator: [{name: odd}]")
        .link("apps/web/base@v1/kustomization.yaml", "real.yaml")
        .link("apps/web/current", "../../releases/2")
        .link("apps/web/alias.yaml", "files/map.yaml");
    assert_eq!(estate.agrees_with_kustomize().len(), 3);
}

#[test]
fn a_base_may_be_reached_twice() {
    let estate = Estate::with("resources: [a, b]");
    for name in ["a", "b"] {
        let kustomization = format!("namePrefix: {name}-\nresources: [../../../base]");
        estate.write(&format!("apps/web/{name}/kustomization.yaml"), kustomization);
    }
    assert_eq!(estate.agrees_with_kustomize().len(), 2);
}

#[test]
fn nulls_are_kept_in_edition_2_and_dropped_in_edition_1() {
    let estate = Estate::with("resources: [../../base]");
    estate.write("base/web.yaml", WEB.replace("replicas: 1", "replicas: null")).build().succeeds();
    assert!(estate.file("Deployment-web.yaml").contains("replicas: null"));
    estate.write("infra/konfig.json", CONFIG).build().succeeds();
    assert!(!estate.file("Deployment-web.yaml").contains("replicas"));
}

#[test]
fn a_notice_that_is_not_about_a_deprecated_field_is_shown() {
    let unused = "vars: [{name: UNUSED, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]";
    let estate = Estate::with(&format!("resources: [../../base]\n{unused}"));
    let run = estate.build().succeeds();
    assert_eq!(run.stderr, "kustomize ../apps/web: well-defined vars that were never replaced: UNUSED\n");
}

#[test]
fn the_variable_that_makes_kustomize_add_a_label_has_no_effect() {
    let estate = Estate::with("resources: [../../base]");
    let mut command = estate.0.command(&["build", "prod"]);
    command.current_dir(estate.0.path("checkout/infra")).env("PATH", tools::search_path());
    Run::of(command.env("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL", "on")).succeeds();
    assert!(!estate.file("Deployment-web.yaml").contains("managed-by"));
}
