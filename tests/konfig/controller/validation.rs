//! The levels of validation, and what the spec says about warnings.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Scene, assert_has, await_failure};
use crate::support::cluster::Cluster;
use crate::support::controller::Controller;
use crate::support::env::condition;
use crate::support::project::{Project, checkout, read_tree};
use crate::support::tools;
use crate::support::wait::until;

/// `schema` is that of the whole object.
pub fn install_crd(cluster: &Cluster, group: &str, version: &str, kind: &str, mut schema: Value) {
    let plural = format!("{}s", kind.to_lowercase());
    schema["type"] = json!("object");
    let spec = json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    });
    let crd = json!({"metadata": {"name": format!("{plural}.{group}")}, "spec": spec});
    cluster.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd);
    let collection = format!("/apis/{group}/{version}/{plural}");
    until("the CRD to be served", || cluster.request(Method::GET, &collection, None).0 == 200);
}

fn validated(status: &Value) -> &str {
    condition(status, "Validated")["message"].as_str().unwrap()
}

#[test]
fn an_invalid_object_leaves_the_branch_alone() {
    let scene = Scene::start();
    let env = scene.publish("[map('a')]", json!({}));
    let tip = scene.tip();
    let (reason, message) = await_failure(&env, &scene.commit("[map('Not A Name')]"));
    assert_eq!((&*reason, scene.tip()), ("StructuralValidationFailed", tip));
    assert_has(&message, "metadata.name");
    assert_eq!(condition(&env.status(), "Rendered")["status"], "True");
}

#[test]
fn level_schema_knows_built_in_kinds_and_the_crds_of_the_cluster() {
    let scene = Scene::start();
    let group = format!("{}.example.com", scene.controller.namespace);
    let kettle = format!(
        "object({{ apiVersion: '{group}/v1', kind: 'Kettle', metadata: {{ name: 'k' }}, spec: {{ litre: 2 }} }})"
    );
    let env = scene.publish(&format!("[{kettle}]"), json!({"validation": {"level": "Schema"}}));
    assert_has(validated(&env.status()), "1 not checked");

    let spec = json!({"type": "object", "properties": {"litres": {"type": "integer"}}});
    install_crd(scene.controller.cluster, &group, "v1", "Kettle", json!({"properties": {"spec": spec}}));
    let (reason, message) = await_failure(&env, &scene.commit(&format!("[{kettle}, map('a', {{ port: 80 }})]")));
    assert_eq!(reason, "SchemaValidationFailed");
    assert_has(&message, "litres");
    assert_has(&message, "data.port");
}

#[test]
fn level_strict_runs_kubeconform_and_counts_what_it_skipped() {
    tools::find("kubeconform");
    let schemas = Project::empty();
    let schema = json!({"type": "object", "properties": {"data": {"additionalProperties": {"type": "string"}}}});
    schemas.write("v1.34.0-standalone-strict/configmap-v1.json", schema.to_string());
    let scene = Scene::with(Controller::setup().args(&["--schema-location", schemas.root().to_str().unwrap()]));
    let unknown = "object({ apiVersion: 'example.com/v1', kind: 'Kettle', metadata: { name: 'k' } })";
    let commit = scene.commit(&format!("[map('a'), {unknown}]"));
    let env = scene.apply("prod", json!({"k8sVersion": "1.34.0", "validation": {"level": "Strict"}}));
    assert_eq!(await_failure(&env, &commit).0, "KubeconformReportError");

    env.patch(json!({"spec": {"validation": {"ignoreMissingSchemas": true}}}));
    assert_has(validated(&env.await_ready(&commit)), "1 checked, 1 skipped");
    assert_has(&await_failure(&env, &scene.commit("[map('a', { port: 80 })]")).1, "port");
}

#[test]
fn level_strict_without_kubeconform_publishes_nothing() {
    let no_programs = Project::empty();
    let scene = Scene::with(Controller::setup().variable("PATH", no_programs.root().to_str().unwrap()));
    let commit = scene.commit("[map('a')]");
    let env = scene.apply("prod", json!({"validation": {"level": "Strict"}}));
    assert_eq!((&*await_failure(&env, &commit).0, scene.tip()), ("KubeconformNotFound", None));
}

#[test]
fn applications_that_point_elsewhere_are_a_warning_that_can_be_denied_or_silenced() {
    let scene = Scene::start();
    let commit = scene.repo.commit_tree("main", &read_tree(&checkout("examples/bookshop")));
    let env = scene.apply("prod", json!({}));
    assert_has(validated(&env.await_ready(&commit)), "https://git.example.com/bookshop/infra.git");

    env.patch(json!({"spec": {"validation": {"denyWarnings": true}}}));
    env.await_reason("WarningsDenied");
    env.patch(json!({"spec": {"validation": {"silence": ["application-source"]}}}));
    assert!(!validated(&env.await_ready(&commit)).contains("warning"));
}
