//! The group, kind, namespace and name of an object.

use super::object::text;
use super::value::Value;

/// What tells one Kubernetes object from another. A missing part is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Identity<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Identity<'a> {
    pub fn of(object: &'a Value) -> Self {
        let metadata = object.get("metadata");
        Identity {
            group: text(object.get("apiVersion")).split_once('/').map_or("", |(group, _)| group),
            kind: text(object.get("kind")),
            namespace: text(metadata.get("namespace")),
            name: text(metadata.get("name")),
        }
    }
}
