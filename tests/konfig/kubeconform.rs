//! `konfig validate --strict`, with the real kubeconform and schemas from a local folder.

use serde_json::json;

use crate::support::http_server::{HttpServer, Response};
use crate::support::manifests::object;
use crate::support::project::{Project, Run, env_of};
use crate::support::tools;

/// Schemas in kubeconform's layout: ConfigMap under `first`, and Secret under `second`, for Kubernetes 1.34.0 only.
fn project_of(yaml: &str) -> Project {
    tools::find("kubeconform");
    let project = Project::with_env(&env_of(&format!("[Manifest.embedYaml({{ literal: {yaml:?} }})]")));
    let schema = |values: serde_json::Value| {
        let fields = json!({"apiVersion": {}, "kind": {}, "metadata": {}, "data": {"additionalProperties": values}});
        json!({"type": "object", "additionalProperties": false, "properties": fields}).to_string()
    };
    project.write("first/v1.34.0-standalone-strict/configmap-v1.json", schema(json!({"type": "string"})));
    // kubeconform quotes a value that does not match a pattern.
    project.write(
        "second/v1.34.0-standalone-strict/secret-v1.json",
        schema(json!({"type": "string", "pattern": "^[0-9]+$"})),
    );
    project
}

fn strict(project: &Project, version: &str, more: &[&str]) -> Run {
    let args = ["validate", "prod", "--strict", "--schema-location", "first", "--schema-location", "second"];
    Run::of(project.command(&args).args(["--k8s-version", version]).args(more).env("PATH", tools::search_path()))
}

#[test]
fn a_valid_env_passes_and_its_folder_is_removed() {
    let project =
        project_of(&(object("v1", "ConfigMap", "a", "data: {k: v}") + &object("v1", "Secret", "b", "data: {}")));
    let run = strict(&project, "v1.34.0", &[]).succeeds();
    let [structural, running, verdict, counts] = run.stdout.lines().collect::<Vec<_>>()[..] else { panic!("{run:?}") };
    assert_eq!(structural, "OK — env 'prod': 2 file(s) pass structural validation");
    let folder = running.strip_prefix("Running kubeconform -strict against ").unwrap().strip_suffix("...").unwrap();
    assert!(!std::path::Path::new(folder).exists());
    assert_eq!([verdict, counts], ["kubeconform: OK", "2 object(s) valid, 0 skipped for want of a schema"]);
}

#[test]
fn an_invalid_object_fails_with_the_words_of_kubeconform() {
    let project = project_of(&object("v1", "ConfigMap", "a", "data: {port: 80}, dta: {}"));
    let run = strict(&project, "1.34.0", &[]).fails().prints("KubeconformReportError").never_prints("kubeconform: OK");
    run.prints("main/ConfigMap-a.yaml - ConfigMap a is invalid").prints("dta").prints("Invalid: 1");

    let report = strict(&project, "1.34.0", &["--format", "json"]).fails().json();
    assert_eq!([&report["env"], &report["error"]], ["prod", "KubeconformReportError"]);
    let issues = report["issues"].as_array().unwrap();
    assert!(issues.iter().all(|issue| issue["file"] == "main/ConfigMap-a.yaml"), "{report}");
    assert!(issues.iter().any(|issue| issue["path"] == "data.port"), "{report}");
}

#[test]
fn a_missing_schema_fails_or_is_counted_as_skipped() {
    let project = project_of(
        &(object("v1", "ConfigMap", "a", "data: {}") + &object("example.com/v1", "Widget", "w", "spec: {}")),
    );
    strict(&project, "1.34.0", &[]).fails().prints("could not find schema for Widget");
    strict(&project, "1.34.0", &["--ignore-missing-schemas"]).succeeds().prints("1 object(s) valid, 1 skipped");
    strict(&project, "1.99.0", &["--ignore-missing-schemas"]).succeeds().prints("0 object(s) valid, 2 skipped");
}

#[test]
fn what_kubeconform_says_on_standard_error_is_shown() {
    strict(&project_of(&object("v1", "ConfigMap", "a", "data: {}")), "soon", &[]).fails().prints("not a valid version");
}

#[test]
fn kubeconform_never_gets_a_secret_value_but_still_sees_its_type() {
    let project = project_of(&object("v1", "Secret", "gate", "data: {word: open-sesame, pin: 73519}"));
    let run = strict(&project, "1.34.0", &[]).fails().prints("/data/word").prints("/data/pin");
    run.never_prints("sesame").never_prints("73519");
}

#[test]
fn kubeconform_does_not_run_after_a_structural_failure() {
    let run = strict(&project_of(&object("v1", "ConfigMap", "Upper", "data: {}")), "1.34.0", &[]).fails();
    run.prints("StructuralValidationFailed").never_prints("kubeconform");
}

#[test]
fn a_version_may_be_written_as_people_and_clusters_write_it() {
    let project = project_of(&object("v1", "ConfigMap", "a", "data: {}"));
    project.write("first/v1.33.2-standalone-strict/configmap-v1.json", "{}");
    for version in ["1.34", "v1.34", "1.34+", "v1.33.2", "1.33.2-eks-5e0fdde", "v1.33.2+k3s1"] {
        strict(&project, version, &[]).succeeds().prints("1 object(s) valid");
    }
}

#[test]
fn an_outage_of_the_schema_server_is_told_from_an_invalid_object() {
    let server = HttpServer::start(false, |request| match request.target.split('/').nth(1).unwrap().parse() {
        Ok(status) => Response::status(status),
        Err(_) => Response::HangUp,
    });
    let untrusted = HttpServer::start(true, |_| Response::status(200));
    let project = project_of(&object("v1", "ConfigMap", "a", "data: {}"));
    let at = |answer: &str| format!("{}/{answer}", server.url());
    let outages = ["429", "503", "408", "hang-up"].map(|answer| (at(answer), true));
    let lasting = [at("403"), at("404"), untrusted.url()].map(|location| (location, false));
    std::thread::scope(|scope| {
        for (location, is_outage) in outages.iter().chain(&lasting) {
            scope.spawn(|| {
                let args = ["validate", "prod", "--strict", "--format", "json", "--schema-location", location];
                let report = project.run(&args).fails().json();
                assert_eq!(report["error"], "KubeconformReportError");
                assert_eq!(report["failure"]["kind"] == "SchemasUnavailable", *is_outage, "{report}");
                assert_eq!(report["issues"] == json!([]), *is_outage, "{report}");
            });
        }
    });
}

#[test]
fn a_custom_kind_named_secret_keeps_its_values() {
    let project = project_of(&object("vault.example.com/v1", "Secret", "pointer", "data: {engine: kv}"));
    let schema = json!({"properties": {"data": {"properties": {"engine": {"enum": ["kv"]}}}}});
    project.write("first/v1.34.0-standalone-strict/secret-vault-v1.json", schema.to_string());
    strict(&project, "1.34.0", &[]).succeeds().prints("1 object(s) valid");
}
