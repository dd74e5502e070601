//! The part of a CustomResourceDefinition that validation needs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Lookup;
use super::walk::Origin;
use crate::manifest::Identity;
use crate::manifest::object::text;
use crate::manifest::value::Value;

/// A CRD reduced to its group, kind and schemas. That makes it small enough for the controller to keep all of a
/// cluster's CRDs and send them to a render.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crd {
    group: String,
    kind: String,
    /// Each served version, with its schema as JSON text, which is parsed only if an object needs it.
    versions: Vec<(String, Arc<str>)>,
}

impl Crd {
    /// `None` if `object` is not a CRD, or lacks a group or a kind.
    pub fn from_object(object: &Value) -> Option<Crd> {
        let Identity { group: "apiextensions.k8s.io", kind: "CustomResourceDefinition", .. } = Identity::of(object)
        else {
            return None;
        };
        let spec = object.get("spec");
        let served =
            spec.get("versions").items().iter().filter(|version| version.get("served").as_bool() == Some(true));
        let with_schema = |version: &Value| {
            let mut schema = version.at(&["schema", "openAPIV3Schema"]).clone();
            drop_unused_keywords(&mut schema);
            (text(version.get("name")).to_owned(), serde_json::to_string(&schema).unwrap_or_default().into())
        };
        Some(Crd {
            group: spec.get("group").as_str()?.to_owned(),
            kind: spec.at(&["names", "kind"]).as_str()?.to_owned(),
            versions: served.map(with_schema).collect(),
        })
    }

    pub(super) fn defines(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    pub(super) fn look_up(&self, version: &str) -> Lookup {
        let Some((_, schema)) = self.versions.iter().find(|(name, _)| name == version) else {
            let served: Vec<_> = self.versions.iter().map(|(name, _)| name.as_str()).collect();
            let message =
                format!("the CRD of {} does not serve '{version}'; it serves [{}]", self.kind, served.join(", "));
            return Lookup::NotServed { field: "apiVersion", message };
        };
        match serde_json::from_str(schema) {
            Ok(schema @ Json::Object(_)) => Lookup::Found(schema, Origin::Crd),
            _ => Lookup::Unknown,
        }
    }
}

/// Removes descriptions, examples, CEL rules and null keywords at any depth. Validation reads none of them.
fn drop_unused_keywords(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| {
        match (keyword, &mut *value) {
            ("properties", Value::Object(fields)) => {
                for (_, field) in fields.iter_mut() {
                    drop_unused_keywords(field);
                }
            }
            ("items" | "additionalProperties", inner) => drop_unused_keywords(inner),
            _ => {}
        }
        !value.is_null() && !matches!(keyword, "description" | "example" | "x-kubernetes-validations")
    });
}
