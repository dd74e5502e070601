//! The checks that need no schema: each object's `apiVersion`, `kind`, name, namespace, labels and annotations.

use super::{Issue, Severity, names};
use crate::base::edition::Rule;
use crate::manifest::object::has_generated_name;
use crate::manifest::value::Value;
use crate::manifest::{Identity, Rendered};

pub fn check(rendered: &Rendered) -> Vec<Issue> {
    let unfit_name = if rendered.edition.has(Rule::RefuseUnfitNames) { Severity::Error } else { Severity::Warning };
    let mut issues = Vec::new();
    for file in &rendered.files {
        check_object(&file.object, &mut |path, message| issues.push(Issue::error(&file.path, path, message)));
        if let Some(name) = file.object.at(&["metadata", "name"]).as_str().filter(|name| !name.is_empty())
            && let Some(message) = names::unfit(&file.object, name)
            && names::bad_form(Identity::of(&file.object), name).is_none()
        {
            issues.push(Issue { severity: unfit_name, ..Issue::error(&file.path, "metadata.name", message) });
        }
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
    if let Some(name) = name.as_str()
        && let Some(problem) = names::bad_form(Identity::of(object), name)
    {
        report(name_path, problem);
    }
    match metadata.get("namespace") {
        Value::Null => {}
        Value::String(namespace) if namespace.is_empty() => {}
        Value::String(namespace) => {
            if let Some(problem) = names::not_a_label(namespace) {
                report("metadata.namespace", problem);
            }
        }
        other => report("metadata.namespace", expected("a string", other)),
    }
    for name in ["labels", "annotations"] {
        let map = metadata.get(name);
        if !matches!(map, Value::Null | Value::Object(_)) {
            report(&format!("metadata.{name}"), expected("a mapping of strings", map));
        }
        // The API server reads a null as an empty string.
        for (key, value) in map.members().filter(|(_, value)| !matches!(value, Value::Null | Value::String(_))) {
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
