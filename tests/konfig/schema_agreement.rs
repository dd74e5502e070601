//! Judges `konfig validate --schema` against the strict dry run of a real API server, on the conformance output and on
//! mutations of it. With `--nocapture` it prints the table of docs/validation.md.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::project::{Project, checkout, read_tree};
use crate::support::sdk::in_edition_2;
use crate::support::wait;

const KILN_CRD: &str = include_str!("fixtures/kiln-crd.yaml");
const SAMPLES: &str = include_str!("fixtures/schema-samples.yaml");
const ENV: &str = r#"
import { Bundle, Manifest } from "@konfig.ts/core"
import { readFileSync } from "node:fs"
const objects = JSON.parse(readFileSync("objects.json", "utf8"))
// Only embedded YAML keeps its null members.
const manifest = (object) => object && Manifest.embedYaml({ literal: JSON.stringify(object) })
export default Bundle.fromModules({ modules: objects.map((object, n) => Bundle.define({ name: `${n}`, build: () => [manifest(object)] })) })
"#;

struct Case {
    group: &'static str,
    label: String,
    object: Value,
}

/// The server's status code and message; `None` if it does not know the kind.
type Answer = Option<(u16, String)>;

struct Referee {
    cluster: Cluster,
    /// For each API version, what discovery says.
    resources: BTreeMap<String, Value>,
    namespaces: BTreeSet<String>,
}

impl Referee {
    fn start() -> Self {
        let cluster = Cluster::start();
        cluster.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &documents(KILN_CRD)[0]);
        let kilns = "/apis/pottery.example.com/v1";
        wait::until("kilns are served", || cluster.request(Method::GET, &format!("{kilns}/kilns"), None).0 == 200);
        wait::until("kilns are discovered", || cluster.request(Method::GET, kilns, None).0 == 200);
        Referee { cluster, resources: BTreeMap::new(), namespaces: BTreeSet::new() }
    }

    fn judge(&mut self, object: &Value) -> Answer {
        let version = object["apiVersion"].as_str()?;
        let base = format!("/{}/{version}", if version.contains('/') { "apis" } else { "api" });
        let known =
            self.resources.entry(base.clone()).or_insert_with(|| self.cluster.request(Method::GET, &base, None).1);
        let resource = known["resources"].as_array()?.iter().find(|resource| resource["kind"] == object["kind"])?;
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        if self.namespaces.insert(namespace.to_owned()) {
            self.cluster.request(Method::POST, "/api/v1/namespaces", Some(&json!({"metadata": {"name": namespace}})));
        }
        let scope = if resource["namespaced"] == true { format!("/namespaces/{namespace}") } else { String::new() };
        let path = format!("{base}{scope}/{}?dryRun=All&fieldValidation=Strict", resource["name"].as_str()?);
        let (status, body) = self.cluster.request(Method::POST, &path, Some(object));
        // That the name is taken is found out only after validation.
        Some((if body["reason"] == "AlreadyExists" { 201 } else { status }, body["message"].to_string()))
    }
}

fn documents(yaml: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(yaml).map(|document| Value::deserialize(document).unwrap()).collect()
}

/// Each distinct object of the expected trees, then the samples.
fn originals() -> Vec<Case> {
    let mut seen = BTreeSet::new();
    let files = read_tree(&checkout("tests/conformance/cases")).into_iter().filter(|(path, bytes)| {
        path.split('/').nth(1).is_some_and(|folder| folder.starts_with("expected"))
            && path.ends_with(".yaml")
            && seen.insert(bytes.clone())
    });
    let case = |(label, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8(bytes).unwrap();
        // The kind Sample holds numbers that JSON cannot carry. It has no CRD, so its spec would not be looked at.
        let text = if text.contains("\nkind: Sample\n") { text.split("\nspec:").next().unwrap() } else { &text };
        let object = serde_yaml::from_str(text).unwrap_or_else(|error| panic!("{label}: {error}"));
        Case { group: "Conformance output", label, object }
    };
    let sample = |object: Value| Case { group: "Further samples", label: object["kind"].to_string(), object };
    files.map(case).chain(documents(KILN_CRD).into_iter().chain(documents(SAMPLES)).map(sample)).collect()
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let members =
        value.as_object().into_iter().flatten().map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    for (step, inner) in members.chain(items) {
        all.push(format!("{at}/{step}"));
        pointers(inner, &format!("{at}/{step}"), all);
    }
}

/// Every field of the object in turn is misspelt, given another type, given another value, set to null and
/// removed, and a null is put under a misspelling of it. A field that was met in an earlier object of the kind is passed
/// over.
fn mutations(original: &Case, met: &mut BTreeSet<String>) -> Vec<Case> {
    let mut all = Vec::new();
    pointers(&original.object, "", &mut all);
    // Without these the object would be another, or none.
    all.retain(|at| {
        !matches!(at.as_str(), "/apiVersion" | "/kind" | "/metadata" | "/metadata/name" | "/metadata/namespace")
    });
    all.retain(|at| met.insert(format!("{}{}", original.object["kind"], at.replace(|c: char| c.is_ascii_digit(), ""))));
    let mut cases = Vec::new();
    for at in all {
        let (parent, key) = at.rsplit_once('/').unwrap();
        let key = key.replace("~1", "/").replace("~0", "~");
        let mut add = |group, pointer: &str, change: &dyn Fn(&mut Value)| {
            let mut object = original.object.clone();
            change(object.pointer_mut(pointer).unwrap());
            if object != original.object {
                cases.push(Case { group, label: format!("{} {at}", original.label), object });
            }
        };
        let remove = |parent: &mut Value| parent.as_object_mut().and_then(|members| members.remove(&key));
        add("Field misspelt", parent, &|parent| {
            remove(parent).into_iter().for_each(|value| parent[format!("{key}x")] = value)
        });
        add("Field removed", parent, &|parent| drop(remove(parent)));
        add("Set to null", &at, &|value| *value = Value::Null);
        add("Null under a misspelt name", parent, &|parent| {
            parent.as_object_mut().and_then(|members| members.insert(format!("{key}x"), Value::Null));
        });
        add("Type changed", &at, &|value| *value = of_another_type(value));
        add("Value changed", &at, &|value| *value = of_the_same_type(value));
    }
    cases
}

fn of_another_type(value: &Value) -> Value {
    match value {
        Value::String(_) | Value::Null => json!(7),
        Value::Number(_) | Value::Bool(_) => json!(value.to_string()),
        Value::Array(_) => json!({}),
        Value::Object(_) => json!([]),
    }
}

fn of_the_same_type(value: &Value) -> Value {
    match value {
        Value::String(text) => json!(format!("{text}x")),
        Value::Number(_) => json!(5_000_000_000_u64),
        other => other.clone(),
    }
}

/// konfig's first error for each case that has one, by index, and the number of objects that it did not check.
fn our_errors(cases: &[(Case, Answer)]) -> (BTreeMap<usize, String>, u64) {
    let project = Project::with_env(ENV);
    in_edition_2(&project);
    // Mutated CRDs would take the place of the real one, so they are judged in a render of their own.
    let is_crd = |case: &Case| case.object["kind"] == "CustomResourceDefinition";
    let (mut errors, mut unchecked) = (BTreeMap::new(), 0);
    for crds in [false, true] {
        let objects = cases.iter().map(|(case, _)| (is_crd(case) == crds).then_some(&case.object));
        project.write("objects.json", json!(objects.collect::<Vec<_>>()).to_string()).write("crd.yaml", KILN_CRD);
        let report = project.run(&["validate", "prod", "--schema", "--crd", "crd.yaml", "--format", "json"]).json();
        let issues = report["issues"].as_array().unwrap_or_else(|| panic!("{report}"));
        for issue in issues.iter().filter(|issue| issue["severity"] == "error") {
            let index = issue["file"].as_str().unwrap().split('/').next().unwrap().parse().unwrap();
            errors.entry(index).or_insert_with(|| format!("{} {}", issue["path"], issue["message"]));
        }
        unchecked += report["schema"]["unchecked"].as_u64().unwrap();
    }
    (errors, unchecked)
}

#[test]
fn schema_validation_agrees_with_the_api_server() {
    let mut referee = Referee::start();
    let (mut cases, mut met) = (Vec::new(), BTreeSet::new());
    for original in originals() {
        let answer = referee.judge(&original.object);
        assert!(
            original.group != "Further samples" || matches!(answer, Some((201, _))),
            "{}: {answer:?}",
            original.label
        );
        let mutated = if matches!(answer, Some((201, _))) { mutations(&original, &mut met) } else { Vec::new() };
        cases.push((original, answer));
        cases.extend(
            mutated.into_iter().map(|case| (referee.judge(&case.object), case)).map(|(answer, case)| (case, answer)),
        );
    }
    let (errors, unchecked) = our_errors(&cases);

    let (mut table, mut faults) = (BTreeMap::<_, [usize; 5]>::new(), Vec::new());
    for (index, (case, answer)) in cases.iter().enumerate() {
        let column = match (answer, errors.get(&index)) {
            (None, _) => 4,
            (Some((201, _)), None) => 0,
            (Some((201, _)), Some(ours)) => {
                faults.push(format!("false alarm, {}: {}: {ours}", case.group, case.label));
                3
            }
            (Some(_), Some(_)) => 1,
            // 400 is for fields and types. Other refusals are by rules that no schema holds, except a CRD's.
            (Some((status, theirs)), None) => {
                if *status == 400 || case.object["kind"] == "Kiln" {
                    faults.push(format!("missed, {}: {}: {theirs}", case.group, case.label));
                }
                2
            }
        };
        table.entry(case.group).or_default()[column] += 1;
    }
    println!("| Objects | Both accept | Both refuse | Only the server refuses | Only konfig refuses | No CRD |");
    table.iter().for_each(|(group, counts)| println!("| {group} | {} |", counts.map(|n| n.to_string()).join(" | ")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(unchecked as usize, table.values().map(|counts| counts[4]).sum::<usize>());
    assert!(table["Conformance output"][0] > 100 && table["Field misspelt"][1] > 50 && table["Type changed"][1] > 50);
}
