//! The group, kind, namespace and name of an object.

use super::object::text;
use super::value::Value;

/// What tells one Kubernetes object from another. A missing part is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Identity<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    /// For an object that the API server names, this is its `generateName`, which other objects may share.
    pub name: &'a str,
}

impl<'a> Identity<'a> {
    pub fn of(object: &'a Value) -> Self {
        let metadata = object.get("metadata");
        let name = text(metadata.get("name"));
        Identity {
            group: text(object.get("apiVersion")).split_once('/').map_or("", |(group, _)| group),
            kind: text(object.get("kind")),
            namespace: text(metadata.get("namespace")),
            name: if name.is_empty() { text(metadata.get("generateName")) } else { name },
        }
    }
}
