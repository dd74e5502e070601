//! Changes that lose data, or that the API server will refuse. The guards hold those that [`lost_with`] and
//! [`destination`] define.

use crate::manifest::object::{has_sync_option, is_hook, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, quantity};

const RBAC: &str = "rbac.authorization.k8s.io";
const CLAIM: (&str, &str) = ("", "PersistentVolumeClaim");
const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
const APPLICATION: (&str, &str) = ("argoproj.io", "Application");

/// Each row has a group, a kind, and the fields that cannot change once such an object exists. `path=value` gives the
/// default that applies when the field is absent.
const IMMUTABLE: [(&str, &str, &[&str]); 16] = [
    (
        "",
        "PersistentVolumeClaim",
        &["spec.accessModes", "spec.selector", "spec.volumeMode=Filesystem", "spec.dataSource"],
    ),
    (
        "",
        "PersistentVolume",
        &["spec.volumeMode=Filesystem", "spec.hostPath.path", "spec.nfs", "spec.csi.volumeHandle"],
    ),
    ("", "Secret", &["type=Opaque"]),
    ("apiextensions.k8s.io", "CustomResourceDefinition", &["spec.scope", "spec.names.kind"]),
    ("apps", "DaemonSet", &["spec.selector"]),
    ("apps", "Deployment", &["spec.selector"]),
    ("apps", "ReplicaSet", &["spec.selector"]),
    ("apps", "StatefulSet", &["spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"]),
    ("apps", "StatefulSet", &["spec.podManagementPolicy=OrderedReady"]),
    ("batch", "Job", &["spec.selector", "spec.template", "spec.completionMode=NonIndexed"]),
    ("networking.k8s.io", "IngressClass", &["spec.controller"]),
    ("node.k8s.io", "RuntimeClass", &["handler"]),
    (RBAC, "ClusterRoleBinding", &["roleRef.kind", "roleRef.name"]),
    (RBAC, "RoleBinding", &["roleRef.kind", "roleRef.name"]),
    ("scheduling.k8s.io", "PriorityClass", &["value", "preemptionPolicy=PreemptLowerPriority"]),
    (
        "storage.k8s.io",
        "StorageClass",
        &["provisioner", "parameters", "reclaimPolicy=Delete", "volumeBindingMode=Immediate"],
    ),
];

/// The path and default of each field that [`IMMUTABLE`] lists for a kind.
fn immutable_fields_of(group: &str, kind: &str) -> impl Iterator<Item = (&'static str, Value)> {
    let rows = IMMUTABLE.iter().filter(move |(row_group, row_kind, _)| *row_group == group && *row_kind == kind);
    rows.flat_map(|(_, _, fields)| *fields).map(|field| match field.split_once('=') {
        Some((path, default)) => (path, Value::from(default)),
        None => (*field, Value::Null),
    })
}

fn group_and_kind(object: &Value) -> (&str, &str) {
    let Identity { group, kind, .. } = Identity::of(object);
    (group, kind)
}

/// What else is lost when `object` is deleted, for the kinds where that matters.
pub fn lost_with(object: &Value) -> Option<&'static str> {
    match group_and_kind(object) {
        ("", "Namespace") => Some("everything in it"),
        CLAIM | ("", "PersistentVolume") => Some("its data, unless the volume is retained"),
        CRD => Some("every object of its kind"),
        APPLICATION => Some("all that it deploys, if it has Argo CD's finalizer"),
        _ => None,
    }
}

/// The server, the cluster's name and the namespace that an Application deploys to. `None` for any other object.
pub fn destination(object: &Value) -> Option<[&str; 3]> {
    let field = |name| text(object.at(&["spec", "destination", name]));
    (group_and_kind(object) == APPLICATION).then(|| ["server", "name", "namespace"].map(field))
}

pub fn of_deletion(object: &Value) -> Option<String> {
    lost_with(object).map(|loss| format!("is deleted, and with it {loss}"))
}

pub fn of_move(object: &Value) -> Option<String> {
    lost_with(object)
        .map(|loss| format!("moves to another app: if the old app syncs first, it is deleted, and with it {loss}"))
}

pub fn of_edit(old: &Value, new: &Value) -> Vec<String> {
    if destination(old) != destination(new) {
        return vec!["gets a new destination: the app starts afresh there, without its data".to_owned()];
    }
    // Argo CD deletes and recreates such an object on each sync, so the API server never sees an update to refuse.
    if is_hook(new) || (has_sync_option(new, "Replace=true") && has_sync_option(new, "Force=true")) {
        return Vec::new();
    }
    let edit = Edit { old, new };
    let refusal = |path| format!("{path} is immutable: the API server refuses this change until the object is deleted");
    let mut risks: Vec<_> = edit.changed_immutable_fields().into_iter().map(refusal).collect();
    if edit.shrinks_claim() {
        risks.push("spec.resources.requests.storage shrinks, which the API server refuses".to_owned());
    }
    if edit.drops_version() {
        risks.push("stops serving a version, so its clients and manifests fail".to_owned());
    }
    risks
}

/// Two versions of one object.
struct Edit<'a> {
    old: &'a Value,
    new: &'a Value,
}

impl Edit<'_> {
    /// The old and the new value at a dotted path.
    fn sides(&self, path: &str) -> [&Value; 2] {
        [self.old, self.new].map(|object| path.split('.').fold(object, Value::get))
    }

    /// Whether the field at `path` changes, where an absent field counts as `default`.
    fn differs(&self, path: &str, default: &Value) -> bool {
        let [old, new] = self.sides(path).map(|side| if side.is_null() { default } else { side });
        old != new
    }

    /// Whether both versions set the string at `path`, to different values. This is the test for a field that the API
    /// server fills in: if either version leaves it out, we cannot tell that it changes.
    fn replaces(&self, path: &str) -> bool {
        let [old, new] = self.sides(path);
        !text(old).is_empty() && !text(new).is_empty() && old != new
    }

    fn changed_immutable_fields(&self) -> Vec<&'static str> {
        let Identity { group, kind, .. } = Identity::of(self.old);
        let mut fields = Vec::new();
        for (path, default) in immutable_fields_of(group, kind) {
            if self.differs(path, &default) {
                fields.push(path);
            }
        }
        match (group, kind) {
            ("", "Secret" | "ConfigMap") if self.old.get("immutable").as_bool() == Some(true) => {
                let frozen = ["data", "stringData", "binaryData", "immutable"];
                fields.extend(frozen.into_iter().filter(|path| self.differs(path, &Value::Null)));
            }
            ("", "PersistentVolumeClaim") => {
                let filled_in = ["spec.storageClassName", "spec.volumeName"];
                fields.extend(filled_in.into_iter().filter(|path| self.replaces(path)));
            }
            ("", "Service") if self.changes_cluster_ip() => fields.push("spec.clusterIP"),
            _ => {}
        }
        fields
    }

    fn changes_cluster_ip(&self) -> bool {
        let [was_headless, is_headless] = self.sides("spec.clusterIP").map(|address| text(address) == "None");
        let both_have_cluster_ip = !self.sides("spec.type").into_iter().any(|kind| text(kind) == "ExternalName");
        both_have_cluster_ip && (was_headless != is_headless || self.replaces("spec.clusterIP"))
    }

    fn shrinks_claim(&self) -> bool {
        if group_and_kind(self.old) != CLAIM {
            return false;
        }
        let sizes = self.sides("spec.resources.requests.storage").map(quantity::amount);
        matches!(sizes, [Some(old), Some(new)] if new < old)
    }

    /// Whether a CRD stops serving a version that it served before.
    fn drops_version(&self) -> bool {
        let [old, new] = self.sides("spec.versions").map(|versions| {
            let served = versions.items().iter().filter(|version| version.get("served").as_bool() == Some(true));
            served.map(|version| text(version.get("name"))).collect::<Vec<_>>()
        });
        group_and_kind(self.old) == CRD && old.iter().any(|name| !new.contains(name))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_of_another_group_has_none_of_the_risks_of_its_namesake() {
        let storage = |size| json!({"resources": {"requests": {"storage": size}}});
        let version = |name| json!({"versions": [{"name": name, "served": true}]});
        let cluster = |name| json!({"destination": {"name": name}});
        for (api_version, kind, specs) in [
            ("v1", "PersistentVolumeClaim", ["2Gi", "1Gi"].map(storage)),
            ("apiextensions.k8s.io/v1", "CustomResourceDefinition", ["v1", "v2"].map(version)),
            ("argoproj.io/v1alpha1", "Application", ["north", "south"].map(cluster)),
        ] {
            for (api_version, is_risky) in [(api_version, true), ("example.com/v1", false)] {
                let object = |spec| Value::from(json!({"apiVersion": api_version, "kind": kind, "spec": spec}));
                let [old, new] = specs.clone().map(object);
                let found = [of_deletion(&old).is_some(), !of_edit(&old, &new).is_empty()];
                assert_eq!(found, [is_risky; 2], "{api_version} {kind}");
            }
        }
    }
}
