//! What validation says about null members. `schema_agreement` holds its verdicts against the API server's.

use serde_json::json;

use crate::support::manifests::{deployment, object, project_of, with_metadata};
use crate::support::project::{Project, env_of};
use crate::support::sdk::in_edition_2;

const KILN_CRD: &str = include_str!("fixtures/kiln-crd.yaml");

fn kiln(spec: &str) -> String {
    object("pottery.example.com/v1", "Kiln", "k", &format!("spec: {{{spec}}}"))
}

#[test]
fn a_required_nullable_field_is_missing_only_where_its_null_is_not_written() {
    let documents = KILN_CRD.to_owned() + &kiln("temperature: 900, door: {latch: null, window: 1}");
    let args = ["validate", "prod", "--schema"];
    in_edition_2(&project_of(&documents)).run(&args).succeeds();
    let missing = "the required field 'latch' is missing from the output; a null is written only in edition 2";
    project_of(&documents).run(&args).fails().prints(missing);
}

#[test]
fn references_take_a_null_as_the_api_server_does() {
    let variable = "{name: V, valueFrom: {configMapKeyRef: {name: c, key: empty, optional: null}, secretKeyRef: null}}";
    let pod =
        format!("serviceAccountName: null, volumes: null, containers: [{{name: c, env: [{variable}], envFrom: null}}]");
    let documents = [
        with_metadata(&object("v1", "ConfigMap", "c", "data: {empty: null}"), "labels: {a: null}, annotations: null"),
        with_metadata(&deployment("api", &pod), "namespace: null, creationTimestamp: null"),
        object("v1", "Service", "api", "spec: {selector: {app: api, tier: null}}"),
    ];
    let args = ["validate", "prod", "--schema", "--deny-warnings"];
    in_edition_2(&project_of(&documents.concat())).run(&args).succeeds();
}

#[test]
fn kubeconform_fails_no_object_for_a_null_member_alone() {
    let strict = |documents: &str| {
        let project = Project::with_env(&env_of(&format!("[Manifest.embedYaml({{ literal: {documents:?} }})]")));
        let fields = json!({
            "lid": {"type": "string", "nullable": true},
            "a/b": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
            "shelves": {"items": {"type": "object", "properties": {"height": {"type": "integer"}}}},
        });
        let spec = json!({"required": ["lid"], "additionalProperties": false, "properties": fields});
        project.write(
            "s/master-standalone-strict/kiln-pottery-v1.json",
            json!({"properties": {"spec": spec}}).to_string(),
        );
        let secret = json!({"properties": {"data": {"additionalProperties": {"type": ["string", "null"]}}}});
        project.write("s/master-standalone-strict/secret-v1.json", secret.to_string());
        in_edition_2(&project)
            .run(&["validate", "prod", "--strict", "--schema-location", "s", "--format", "json"])
            .json()
    };
    let nulls = kiln("lid: null, a/b: null, shelves: [{height: null}]");
    let report = strict(&(nulls.clone() + &object("v1", "Secret", "s", "data: {a: null, b: dg==}")));
    assert_eq!((&report["valid"], &report["kubeconform"]["checked"]), (&json!(true), &json!(2)), "{report}");

    for (documents, path) in [
        (kiln("lid: null, shelves: [{height: tall}]"), "spec.shelves.0.height"),
        (kiln("lid: null, shelves: [null]"), "spec.shelves.0"),
        (kiln("lid: null, lidd: null"), "spec"),
        (nulls + &object("v1", "Secret", "s", "data: {a: 1}"), "data.a"),
    ] {
        let report = strict(&documents);
        let paths: Vec<_> = report["issues"].as_array().unwrap().iter().map(|issue| &issue["path"]).collect();
        assert_eq!((&report["valid"], paths), (&json!(false), vec![&json!(path)]), "{report}");
    }
}
