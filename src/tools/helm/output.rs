//! Turns what `helm template` printed into the objects of a release, as Argo CD would apply them.

use std::collections::HashMap;

use crate::base::failure::Result;
use crate::manifest::draw::DrawnObject;
use crate::manifest::object::{CLUSTER_SCOPED, annotation, describe, sops_mac};
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::manifest::{Identity, list, pointer};

/// How many fields the warning about random output names.
const MAX_LISTED: usize = 20;

/// How the output of one release is read.
pub struct Reader<'a> {
    /// Names the output in a syntax error.
    pub origin: &'a str,
    pub namespace: Option<&'a str>,
    pub skips_tests: bool,
    /// Documents that sops encrypted stay exactly as they are, so that their MAC holds.
    pub spares_sops: bool,
}

impl Reader<'_> {
    pub fn objects(&self, output: &str) -> Result<Vec<Value>> {
        let documents = yaml::parse_all(output, Dialect::Kubectl).map_err(|error| error.in_origin(self.origin))?;
        let mut objects = list::expand(documents);
        objects.retain(|object| !(self.skips_tests && is_test(object)));
        if let Some(namespace) = self.namespace {
            for object in objects.iter_mut().filter(|object| !self.spares(object)) {
                set_namespace(object, namespace);
            }
        }
        Ok(objects)
    }

    /// The object as project code gets it.
    pub fn text(&self, object: &Value) -> String {
        let text =
            if self.spares(object) { yaml::serialize_in_order(object) } else { yaml::serialize_with_nulls(object) };
        format!("---\n{text}")
    }

    fn spares(&self, object: &Value) -> bool {
        self.spares_sops && sops_mac(object).is_some()
    }
}

/// Whether the object is a hook for `helm test` and nothing else. helm's own `--skip-tests` would also drop a hook that
/// runs at other times too, and one that Argo CD runs by its own annotation.
fn is_test(object: &Value) -> bool {
    let is_test_event = |event: &str| matches!(event.trim(), "test" | "test-success" | "test-failure");
    annotation(object, "helm.sh/hook").is_some_and(|events| events.split(',').all(is_test_event))
        && annotation(object, "argocd.argoproj.io/hook").is_none()
}

/// Gives the release's namespace to an object that should have one and has none.
fn set_namespace(document: &mut Value, namespace: &str) {
    let is_namespaced = document.get("kind").as_str().is_some_and(|kind| !CLUSTER_SCOPED.contains(&kind));
    let current = document.at(&["metadata", "namespace"]);
    if !is_namespaced || namespace.is_empty() || !(current.is_null() || current.as_str() == Some("")) {
        return;
    }
    if let Some(metadata) = document.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert("namespace", namespace.into());
    } else if let Some(members) = document.as_object_mut() {
        members.insert("metadata", Value::from_iter([("namespace", namespace.into())]));
    }
}

/// Keeps only the last copy of each object. Gives the names of those that had several.
pub fn keep_last_copies(objects: &mut Vec<Value>) -> Vec<String> {
    let (mut latest, mut is_replaced, mut repeated) = (HashMap::new(), vec![false; objects.len()], Vec::new());
    for (index, object) in objects.iter().enumerate() {
        let identity = Identity::of(object);
        if identity.kind.is_empty() || object.at(&["metadata", "name"]).as_str().is_none_or(str::is_empty) {
            continue;
        }
        if let Some(earlier) = latest.insert(identity, index) {
            is_replaced[earlier] = true;
            repeated.push(describe(identity));
        }
    }
    let mut is_replaced = is_replaced.into_iter();
    objects.retain(|_| is_replaced.next() != Some(true));
    repeated
}

/// Each of `objects`, with the fields in which `again`, from a second run, differs.
pub fn with_random_fields(objects: Vec<Value>, again: &[Value]) -> Vec<DrawnObject> {
    let drawn = |(index, value): (usize, Value)| {
        let other = again.get(index).filter(|other| other.get("kind") == value.get("kind"));
        let fields = other.map(|it| pointer::differences(&value, it)).unwrap_or_default();
        DrawnObject { fields, value, ..DrawnObject::default() }
    };
    objects.into_iter().enumerate().map(drawn).collect()
}

/// The random fields for a message, or `None` if there are none. The text holds nothing that was drawn.
pub fn list_random_fields(objects: &[DrawnObject]) -> Option<String> {
    let mut all = Vec::new();
    for DrawnObject { value, fields, .. } in objects {
        let identity = Identity::of(value);
        let has_random_name = fields.iter().any(|field| "/metadata/name".starts_with(field.as_str()));
        let object = if has_random_name { format!("a {}", identity.kind) } else { describe(identity) };
        all.extend(fields.iter().map(|field| format!("{} of {object}", pointer::as_field_path(value, field))));
    }
    let more = all.len().saturating_sub(MAX_LISTED);
    all.truncate(MAX_LISTED);
    all.extend((more > 0).then(|| format!("and {more} more")));
    (!all.is_empty()).then(|| all.join(", "))
}
