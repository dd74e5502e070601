//! Checks an object against its schema. It follows the API server's rules where those differ from JSON Schema: a field
//! that the schema does not list is refused, and a required field that has a default may be left out.

use std::sync::LazyLock;

use serde_json::{Value as Json, json};

use super::builtin::Builtins;
use super::scalars::{self, Patterns};
use crate::base::text::nearest;
use crate::manifest::value::{Map, Value};
use crate::manifest::{FieldPath, quantity};

/// The type and name of each field that Kubernetes' schemas mark as required, but that the API server fills in or
/// allows to be empty.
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

/// Goes with a missing field that may be null, since the project may well have set it to that.
const NULLS_ARE_DROPPED: &str = " from the output; a null is written only in edition 2, and only from YAML or a chart";

static STRING: LazyLock<Json> = LazyLock::new(|| json!({"type": "string"}));

/// Where a schema comes from. The API server has different rules for built-in kinds and for custom resources.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Builtin,
    Crd,
}

/// One way in which an object breaks its schema. The message never quotes a value of the object, which may be secret.
pub struct Violation {
    pub path: String,
    pub message: String,
    pub is_unknown_field: bool,
}

/// The schema for one value, and what the walk knows about its context.
#[derive(Clone, Copy)]
struct Node<'a> {
    schema: &'a Json,
    origin: Origin,
    /// The name of the built-in type that `schema` describes, such as `Quantity`. It is empty for any other schema.
    type_name: &'a str,
    /// The value is a custom resource, or an object embedded in one. It has `apiVersion`, `kind` and `metadata` even if
    /// its schema does not list them.
    is_resource: bool,
    /// In this value and below it, the API server drops unknown fields silently, so they are not reported.
    ignores_unknown_fields: bool,
}

impl<'a> Node<'a> {
    fn child(self, schema: &'a Json) -> Self {
        Node { schema, type_name: "", is_resource: schema["x-kubernetes-embedded-resource"] == true, ..self }
    }

    /// The schema of the member `key`, if this describes a mapping and has one for it.
    fn member(self, key: &str) -> Option<&'a Json> {
        self.schema["properties"].get(key).or(Some(&self.schema["additionalProperties"]).filter(|it| it.is_object()))
    }

    /// Whether the API server takes a null in the member `key` for an absent one, which it does before it validates.
    /// It keeps the null of a nullable member, and of one that the schema does not describe.
    fn prunes_null(self, key: &str) -> bool {
        (self.is_resource && matches!(key, "apiVersion" | "kind" | "metadata"))
            || self.member(key).is_some_and(|member| member["nullable"] != true)
    }
}

pub struct Walker<'a> {
    builtins: &'a Builtins,
    patterns: Patterns,
    path: FieldPath,
    violations: Vec<Violation>,
}

impl<'a> Walker<'a> {
    pub fn new(builtins: &'a Builtins) -> Self {
        Walker { builtins, patterns: Patterns::default(), path: FieldPath::default(), violations: Vec::new() }
    }

    pub fn check(&mut self, object: &Value, schema: &'a Json, origin: Origin) -> Vec<Violation> {
        let is_resource = origin == Origin::Crd;
        self.value(object, Node { schema, origin, type_name: "", is_resource, ignores_unknown_fields: false });
        let mut violations = std::mem::take(&mut self.violations);
        if origin == Origin::Crd {
            // The API server looks for unknown fields in a custom resource's status, and then drops the status before
            // it checks anything else.
            violations.retain(|violation| violation.is_unknown_field || !is_status(&violation.path));
        }
        violations
    }

    fn value(&mut self, value: &Value, mut node: Node<'a>) {
        if let Some(reference) = node.schema["$ref"].as_str() {
            let Some(target) = self.builtins.resolve(reference) else { return };
            (node.type_name, node.schema) = target;
        }
        if value.is_null() && node.origin == Origin::Builtin {
            return;
        }
        if value.is_null() && node.schema["nullable"] == true {
            // The API server takes no null where there is an `enum`, even one that lists it.
            if node.schema["enum"].as_array().is_some_and(|choices| !choices.is_empty()) {
                self.report(format!("expected one of {}, found null", node.schema["enum"]));
            }
            return;
        }
        if value.is_null() && !node.schema["default"].is_null() {
            return;
        }
        match (node.type_name, node.schema["oneOf"].as_array()) {
            // These types hold arbitrary JSON.
            ("JSON" | "RawExtension" | "FieldsV1", _) => {}
            ("Quantity", _) if quantity::amount(value).is_some() => {}
            ("Quantity", _) => self.report("expected a quantity, such as 100m, 0.5 or 128Mi".to_owned()),
            // Among built-in kinds, these unions occur in the definition of a CRD, such as `JSONSchemaPropsOrBool`. The
            // first choice is a schema, which is a mapping, and the last is the other form.
            (_, Some(choices)) if node.origin == Origin::Builtin => {
                let choice = if value.as_object().is_some() { choices.first() } else { choices.last() };
                if let Some(choice) = choice {
                    self.value(value, Node { ignores_unknown_fields: true, ..node.child(choice) });
                }
            }
            _ => self.typed(value, node),
        }
    }

    fn typed(&mut self, value: &Value, node: Node<'a>) {
        if let Some(expected) = scalars::wrong_type(value, node.schema) {
            self.report(format!("expected {expected}, found {}", value.type_name()));
            return;
        }
        // The API server enforces the `format` of an integer only for built-in kinds.
        if node.origin == Origin::Builtin {
            let format = if node.type_name == "IntOrString" { Some("int32") } else { node.schema["format"].as_str() };
            if let Some(message) = scalars::overflow(value, format) {
                self.report(message.to_owned());
            }
        }
        if let Some(message) = scalars::out_of_bounds(value, node.schema, &mut self.patterns) {
            self.report(message);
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
        let fields = &node.schema["properties"];
        let is_open =
            node.schema["x-kubernetes-preserve-unknown-fields"] == true || node.schema["additionalProperties"] == true;
        for (key, value) in map.iter().filter(|(key, value)| !(value.is_null() && node.prunes_null(key))) {
            let mark = self.path.enter_key(key);
            match (key, node.member(key)) {
                ("apiVersion" | "kind", _) if node.is_resource => self.value(value, node.child(&STRING)),
                ("metadata", _) if node.is_resource => {
                    self.value(value, Node { origin: Origin::Builtin, ..node.child(&self.builtins.metadata) });
                }
                (_, Some(field)) => self.value(value, node.child(field)),
                _ if is_open || node.ignores_unknown_fields => {}
                _ => self.report_unknown_field(key, fields),
            }
            self.path.leave(mark);
        }
        self.report_missing_fields(map, node);
    }

    fn report_unknown_field(&mut self, key: &str, fields: &Json) {
        let known = fields.as_object().into_iter().flat_map(|fields| fields.keys()).map(String::as_str);
        let hint = nearest(key, known).map(|meant| format!("; did you mean '{meant}'?")).unwrap_or_default();
        let message = format!("unknown field '{key}'{hint}");
        self.violations.push(Violation { path: self.path.as_str().to_owned(), message, is_unknown_field: true });
    }

    fn report_missing_fields(&mut self, map: &Map, node: Node) {
        if is_status(self.path.as_str()) {
            return;
        }
        let listed = node.schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let implied: &[&str] = if node.is_resource { &["apiVersion", "kind"] } else { &[] };
        for field in listed.chain(implied.iter().copied()) {
            let may_be_absent = match node.origin {
                Origin::Builtin => field == "metadata" || NOT_REQUIRED.contains(&(node.type_name, field)),
                Origin::Crd => !node.schema["properties"][field]["default"].is_null(),
            };
            if !may_be_absent && map.get(field).is_none_or(|value| value.is_null() && node.prunes_null(field)) {
                let is_nullable = node.member(field).is_some_and(|member| member["nullable"] == true);
                let hint = if is_nullable { NULLS_ARE_DROPPED } else { "" };
                let mark = self.path.enter_key(field);
                self.report(format!("the required field '{field}' is missing{hint}"));
                self.path.leave(mark);
            }
        }
    }

    fn report(&mut self, message: String) {
        self.violations.push(Violation { path: self.path.as_str().to_owned(), message, is_unknown_field: false });
    }
}

/// Whether `path` lies in the status, which a manifest cannot set.
fn is_status(path: &str) -> bool {
    path.split(['.', '[']).next() == Some("status")
}
