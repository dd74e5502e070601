//! The names that `konfig validate` accepts, judged against a real API server, and custom kinds with built-in names.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::manifests::{object, project_of, with_metadata};
use crate::support::project::Project;
use crate::support::sdk::in_edition_2;
use crate::support::wait;

const ENV: &str = r#"
import { Bundle } from "@konfig.ts/core"
import { readFileSync } from "node:fs"
const objects = JSON.parse(readFileSync("objects.json", "utf8"))
export default Bundle.fromModules({ modules: objects.map((object, n) => Bundle.define({ name: `${n}`, build: () => [object] })) })
"#;

/// Serves custom kinds that have the names of built-in ones.
fn define_namesakes(cluster: &Cluster) {
    for kind in ["Service", "Namespace", "Role", "CronJob"] {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object"}});
        let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
        let names = json!({"kind": kind, "plural": plural});
        let spec = json!({"group": "example.com", "scope": "Cluster", "names": names, "versions": versions});
        let crd = json!({"metadata": {"name": format!("{plural}.example.com")}, "spec": spec});
        cluster.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd);
        let lists = |path, text: &str| cluster.request(Method::GET, path, None).1.to_string().contains(text);
        wait::until("the kind is served", || lists("/apis/example.com/v1", &plural) && lists("/apis", "example.com"));
    }
}

/// The `apiVersion`, the kind and the collection of each resource that the server stores.
fn stored_kinds(cluster: &Cluster) -> Vec<(String, String, String)> {
    let groups = cluster.get("/apis")["groups"].take();
    let versions = groups.as_array().unwrap().iter().map(|it| it["preferredVersion"]["groupVersion"].as_str().unwrap());
    let mut kinds = Vec::new();
    for version in versions.chain(["v1"]) {
        let base = format!("/{}/{version}", if version == "v1" { "api" } else { "apis" });
        for resource in cluster.get(&base)["resources"].as_array().unwrap() {
            let verbs = resource["verbs"].as_array().unwrap();
            if verbs.contains(&json!("create")) && verbs.contains(&json!("list")) {
                let scope = if resource["namespaced"] == true { "/namespaces/default" } else { "" };
                let collection = format!("{base}{scope}/{}", resource["name"].as_str().unwrap());
                kinds.push((version.to_owned(), resource["kind"].as_str().unwrap().to_owned(), collection));
            }
        }
    }
    kinds
}

#[test]
fn the_name_of_every_kind_is_judged_as_the_api_server_judges_it() {
    let cluster = Cluster::start();
    define_namesakes(&cluster);
    let mut names = ["a", "a.b", "Ab", "a:b", "a_b", "a-", "1a", "v1.a.b", "192.0.2.1", "2001:db8::1", "2001:DB8::1"]
        .map(str::to_owned)
        .to_vec();
    names.extend([52, 53, 63, 64, 253, 254].map(|length| "a".repeat(length)));
    let (mut objects, mut refused) = (Vec::new(), Vec::new());
    for (version, kind, collection) in stored_kinds(&cluster) {
        // Newer servers take a Service whose name starts with a digit, and so does konfig.
        for name in names.iter().filter(|name| (&*version, &*kind, name.as_str()) != ("v1", "Service", "1a")) {
            let mut object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": ""}});
            match &*kind {
                "APIService" => object["spec"] = json!({"version": "v1", "group": "a.b"}),
                "CustomResourceDefinition" => object["spec"] = json!({"names": {"plural": "v1"}, "group": "a.b"}),
                _ => {}
            }
            let (status, answer) = cluster.request(Method::POST, &format!("{collection}?dryRun=All"), Some(&object));
            assert!(matches!(status, 201 | 422), "{object}: {answer}");
            // A Job's name is refused as the value of the label that is made from it.
            let is_about_name = |cause: &Value| {
                cause["field"] == "metadata.name" || (kind == "Job" && cause["field"] == "spec.template.labels")
            };
            refused.push(answer["details"]["causes"].as_array().is_some_and(|it| it.iter().any(is_about_name)));
            objects.push(object);
        }
    }
    assert!(objects.len() > 50 * names.len());

    let project = Project::with_env(ENV);
    in_edition_2(&project).write("objects.json", json!(objects).to_string());
    let report = project.run(&["validate", "prod", "--format", "json"]).fails().json();
    let mut ours = vec![false; objects.len()];
    for issue in report["issues"].as_array().unwrap().iter().filter(|issue| issue["severity"] == "error") {
        ours[issue["file"].as_str().unwrap().split('/').next().unwrap().parse::<usize>().unwrap()] = true;
    }
    let differing = (0..objects.len()).filter(|at| ours[*at] != refused[*at]);
    let faults: Vec<_> = differing.map(|at| format!("refused by konfig: {}, {}", ours[at], objects[at])).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_custom_kind_is_not_taken_for_the_built_in_one_of_its_name() {
    let node = |namespace: &str| with_metadata(&object("disks.example.com/v1", "Node", "disk", "spec: {}"), namespace);
    let documents = [
        node("namespace: one"),
        node("namespace: two"),
        object("peas.example.com/v1", "Pod", "p", "spec: {serviceAccountName: robot, containers: []}"),
        object("usage.example.com/v1", "Service", "queue.example.com", "spec: {selector: {app: none}, plan: free}"),
    ];
    project_of(&documents.concat()).run(&["validate", "prod", "--schema"]).succeeds().never_prints("warning");
}

#[test]
fn the_pods_of_a_custom_service_are_checked_but_that_fails_no_env_of_edition_1() {
    let spec = "spec: {template: {spec: {containers: [{name: c, envFrom: [{secretRef: {name: gone}}]}]}}}";
    let project = project_of(&object("serving.knative.dev/v1", "Service", "web", spec));
    let args = ["validate", "prod", "--deny-warnings"];
    project.run(&args).succeeds().prints("[missing-secret]");
    in_edition_2(&project).run(&args).fails().prints("WarningsDenied");
}
