//! Walks an object beside its schema, by the API server's rules and not those of JSON Schema: a field that the schema
//! does not list is refused, and a field with a default is never missing.

use std::sync::LazyLock;

use serde_json::{Value as Json, json};

use super::builtin::Builtins;
use super::scalars::{self, Patterns};
use crate::base::text::nearest;
use crate::manifest::value::{Map, Value};
use crate::manifest::{FieldPath, quantity};

/// Type and field that Kubernetes' schemas call required, but that the API server defaults or lets be empty.
const NOT_REQUIRED: [(&str, &str); 16] = [
    ("CSIDriver", "spec"),
    ("CustomResourceDefinitionVersion", "served"),
    ("CustomResourceDefinitionVersion", "storage"),
    ("EndpointSlice", "endpoints"),
    ("HTTPHeader", "value"),
    ("ISCSIVolumeSource", "lun"),
    ("LimitRangeSpec", "limits"),
    ("LocalObjectReference", "name"),
    ("NetworkPolicySpec", "podSelector"),
    ("PreferredSchedulingTerm", "preference"),
    ("PriorityClass", "value"),
    ("RoleRef", "apiGroup"),
    ("SleepAction", "seconds"),
    ("StatefulSetSpec", "serviceName"),
    ("Sysctl", "value"),
    ("TokenRequest", "audience"),
];

static STRING: LazyLock<Json> = LazyLock::new(|| json!({"type": "string"}));

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Builtin,
    Crd,
}

/// Its message never quotes a value of the object.
pub struct Violation {
    pub path: String,
    pub message: String,
    pub is_unknown_field: bool,
}

#[derive(Clone, Copy)]
struct Node<'a> {
    schema: &'a Json,
    origin: Origin,
    /// For a built-in type.
    name: &'a str,
    /// A custom resource has `apiVersion`, `kind` and `metadata`, whatever its schema says.
    is_resource: bool,
    /// From here down, the server drops unknown fields without a word.
    is_lenient: bool,
}

impl<'a> Node<'a> {
    fn child(self, schema: &'a Json) -> Self {
        Node { schema, name: "", is_resource: schema["x-kubernetes-embedded-resource"] == true, ..self }
    }
}

pub struct Walker<'a> {
    builtins: &'a Builtins,
    patterns: Patterns,
    path: FieldPath,
    problems: Vec<Violation>,
}

impl<'a> Walker<'a> {
    pub fn new(builtins: &'a Builtins) -> Self {
        Walker { builtins, patterns: Patterns::default(), path: FieldPath::default(), problems: Vec::new() }
    }

    pub fn check(&mut self, object: &Value, schema: &'a Json, origin: Origin) -> Vec<Violation> {
        self.value(object, Node { schema, origin, name: "", is_resource: origin == Origin::Crd, is_lenient: false });
        let mut problems = std::mem::take(&mut self.problems);
        // The server drops a custom resource's status after looking for unknown fields, and before anything else.
        problems.retain(|problem| origin == Origin::Builtin || problem.is_unknown_field || !is_status(&problem.path));
        problems
    }

    fn value(&mut self, value: &Value, mut node: Node<'a>) {
        if let Some(reference) = node.schema["$ref"].as_str() {
            let Some(target) = self.builtins.resolve(reference) else { return };
            (node.name, node.schema) = target;
        }
        if value.is_null() && (node.origin == Origin::Builtin || node.schema["nullable"] == true) {
            return;
        }
        match (node.name, node.schema["oneOf"].as_array()) {
            ("JSON" | "RawExtension" | "FieldsV1", _) => {}
            ("Quantity", _) if quantity::amount(value).is_some() => {}
            ("Quantity", _) => self.report("expected a quantity, such as 100m, 0.5 or 128Mi".to_owned()),
            // The unions in a CRD's own definition: a schema, or else something simpler.
            (_, Some(choices)) if node.origin == Origin::Builtin => {
                let choice = if value.as_object().is_some() { choices.first() } else { choices.last() };
                choice
                    .into_iter()
                    .for_each(|choice| self.value(value, Node { is_lenient: true, ..node.child(choice) }));
            }
            _ => self.typed(value, node),
        }
    }

    fn typed(&mut self, value: &Value, node: Node<'a>) {
        if let Some(expected) = scalars::wrong_type(value, node.schema) {
            return self.report(format!("expected {expected}, found {}", value.type_name()));
        }
        // The `format` of an integer in a CRD is not enforced.
        let width = if node.name == "IntOrString" { Some("int32") } else { node.schema["format"].as_str() };
        if let Some(problem) = scalars::overflow(value, width).filter(|_| node.origin == Origin::Builtin) {
            self.report(problem.to_owned());
        }
        if let Some(problem) = scalars::out_of_bounds(value, node.schema, &mut self.patterns) {
            self.report(problem);
        }
        match value {
            Value::Object(map) => self.mapping(map, node),
            Value::Array(items) if node.schema["items"].is_object() => {
                for (index, item) in items.iter().enumerate() {
                    let mark = self.path.enter_item(index);
                    self.value(item, node.child(&node.schema["items"]));
                    self.path.leave(mark);
                }
            }
            _ => {}
        }
    }

    fn mapping(&mut self, map: &Map, node: Node<'a>) {
        let (fields, others) = (&node.schema["properties"], &node.schema["additionalProperties"]);
        let is_open = node.schema["x-kubernetes-preserve-unknown-fields"] == true || *others == true;
        for (key, value) in map.iter().filter(|(_, value)| !value.is_null()) {
            let mark = self.path.enter_key(key);
            match (key, fields.get(key)) {
                ("apiVersion" | "kind", _) if node.is_resource => self.value(value, node.child(&STRING)),
                ("metadata", _) if node.is_resource => {
                    self.value(value, Node { origin: Origin::Builtin, ..node.child(&self.builtins.metadata) });
                }
                (_, Some(field)) => self.value(value, node.child(field)),
                _ if others.is_object() => self.value(value, node.child(others)),
                _ if is_open || node.is_lenient => {}
                _ => self.unknown(key, fields),
            }
            self.path.leave(mark);
        }
        self.missing(map, node);
    }

    fn unknown(&mut self, key: &str, fields: &Json) {
        let known = fields.as_object().into_iter().flat_map(|fields| fields.keys()).map(String::as_str);
        let hint = nearest(key, known).map(|meant| format!("; did you mean '{meant}'?")).unwrap_or_default();
        let (path, message) = (self.path.as_str().to_owned(), format!("unknown field '{key}'{hint}"));
        self.problems.push(Violation { path, message, is_unknown_field: true });
    }

    fn missing(&mut self, map: &Map, node: Node) {
        if is_status(self.path.as_str()) {
            return;
        }
        let listed = node.schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
        for field in listed.chain(["apiVersion", "kind"].into_iter().filter(|_| node.is_resource)) {
            let is_excused = match node.origin {
                Origin::Builtin => field == "metadata" || NOT_REQUIRED.contains(&(node.name, field)),
                Origin::Crd => !node.schema["properties"][field]["default"].is_null(),
            };
            if !is_excused && map.get(field).is_none_or(Value::is_null) {
                let mark = self.path.enter_key(field);
                self.report(format!("the required field '{field}' is missing"));
                self.path.leave(mark);
            }
        }
    }

    fn report(&mut self, message: String) {
        self.problems.push(Violation { path: self.path.as_str().to_owned(), message, is_unknown_field: false });
    }
}

/// Whether `path` lies in the status, which a manifest cannot set.
fn is_status(path: &str) -> bool {
    path.split(['.', '[']).next() == Some("status")
}
