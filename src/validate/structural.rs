//! The checks that need no schema: each object's `apiVersion`, `kind`, name, namespace, labels and annotations.

use super::Issue;
use crate::manifest::object::has_generated_name;
use crate::manifest::value::Value;
use crate::manifest::{File, Identity};

pub fn check(files: &[File]) -> Vec<Issue> {
    let mut issues = Vec::new();
    for file in files {
        check_object(&file.object, &mut |path, message| issues.push(Issue::error(&file.path, path, message)));
    }
    issues
}

fn check_object(object: &Value, report: &mut impl FnMut(&str, String)) {
    let metadata = object.get("metadata");
    let named = has_generated_name(object).then(|| with_sample_name(object));
    let name_path = if named.is_some() { "metadata.generateName" } else { "metadata.name" };
    let object = named.as_ref().unwrap_or(object);
    let name = object.at(&["metadata", "name"]);
    for (path, value) in [("apiVersion", object.get("apiVersion")), ("kind", object.get("kind")), (name_path, name)] {
        if value.as_str().is_none() {
            report(path, expected("a string", value));
        }
    }
    if name.as_str().is_some()
        && let Some(problem) = name_problem(Identity::of(object))
    {
        report(name_path, problem);
    }
    match metadata.get("namespace") {
        Value::Null => {}
        Value::String(namespace) if is_label(namespace) => {}
        Value::String(namespace) => report("metadata.namespace", not_a_label(namespace)),
        other => report("metadata.namespace", expected("a string", other)),
    }
    for name in ["labels", "annotations"] {
        let map = metadata.get(name);
        if !matches!(map, Value::Null | Value::Object(_)) {
            report(&format!("metadata.{name}"), expected("a mapping of strings", map));
        }
        for (key, value) in map.members().filter(|(_, value)| value.as_str().is_none()) {
            report(&format!("metadata.{name}.{key}"), expected("a string", value));
        }
    }
}

/// A copy of the object with a name such as the API server would generate: at most 58 bytes of the prefix, and five more.
fn with_sample_name(object: &Value) -> Value {
    let prefix = Identity::of(object).name;
    let mut named = object.clone();
    if let Some(metadata) = named.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert("name", Value::String(format!("{}xxxxx", &prefix[..prefix.floor_char_boundary(58)])));
    }
    named
}

fn expected(what: &str, found: &Value) -> String {
    format!("expected {what}, found {}", if found.is_null() { "nothing" } else { found.type_name() })
}

/// Why the API server would refuse the object's name, by the rule for its kind.
fn name_problem(Identity { group, kind, name, .. }: Identity) -> Option<String> {
    match (group, kind) {
        (_, "Namespace" | "Service") => (!is_label(name)).then(|| not_a_label(name)),
        ("rbac.authorization.k8s.io", "Role" | "ClusterRole" | "RoleBinding" | "ClusterRoleBinding") => {
            (!is_path_segment(name)).then(|| not_an_rbac_name(name))
        }
        _ => (!is_subdomain(name)).then(|| not_a_subdomain(name)),
    }
}

const ENDS: &str = "starting and ending with a letter or digit";

fn not_a_label(name: &str) -> String {
    format!("'{name}' is not a valid RFC 1123 label: at most 63 of a-z, 0-9 and '-', {ENDS}")
}

fn not_a_subdomain(name: &str) -> String {
    format!("'{name}' is not a valid RFC 1123 subdomain: at most 253 of a-z, 0-9, '-' and '.', each part {ENDS}")
}

fn not_an_rbac_name(name: &str) -> String {
    format!("'{name}' is not a valid RBAC name: it may not be '.' or '..', or hold '/' or '%'")
}

fn is_path_segment(name: &str) -> bool {
    !matches!(name, "." | "..") && !name.contains(['/', '%'])
}

fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(has_label_shape)
}

fn is_label(name: &str) -> bool {
    name.len() <= 63 && has_label_shape(name)
}

fn has_label_shape(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('-')
        && !name.ends_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
