//! Changes that lose data, or that the API server will refuse.

use crate::manifest::object::{has_sync_option, is_hook, text};
use crate::manifest::value::Value;
use crate::manifest::{Identity, quantity};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Group, kind, and the fields that cannot change once the object exists. `=` gives what an absent field means.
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

/// What goes with the object, if its deletion hurts.
fn loss(object: &Value) -> Option<&'static str> {
    let Identity { group, kind, .. } = Identity::of(object);
    match (group, kind) {
        ("", "Namespace") => Some("everything in it"),
        ("", "PersistentVolumeClaim" | "PersistentVolume") => Some("its data, unless the volume is retained"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("every object of its kind"),
        _ => None,
    }
}

pub fn of_deletion(object: &Value) -> Option<String> {
    loss(object).map(|loss| format!("is deleted, and with it {loss}"))
}

pub fn of_move(object: &Value) -> Option<String> {
    loss(object)
        .map(|loss| format!("moves to another app: if the old app syncs first, it is deleted, and with it {loss}"))
}

pub fn of_edit(old: &Value, new: &Value) -> Vec<String> {
    // These are deleted and made anew on each sync.
    if is_hook(new) || (has_sync_option(new, "Replace=true") && has_sync_option(new, "Force=true")) {
        return Vec::new();
    }
    let edit = Edit { old, new };
    let refusal = |path| format!("{path} is immutable: the API server refuses this change until the object is deleted");
    let mut risks: Vec<_> = edit.immutable_fields().into_iter().map(refusal).collect();
    if edit.shrinks_claim() {
        risks.push("spec.resources.requests.storage shrinks, which the API server refuses".to_owned());
    }
    if edit.drops_version() {
        risks.push("stops serving a version, so its clients and manifests fail".to_owned());
    }
    risks
}

struct Edit<'a> {
    old: &'a Value,
    new: &'a Value,
}

impl Edit<'_> {
    fn sides(&self, path: &str) -> [&Value; 2] {
        [self.old, self.new].map(|object| path.split('.').fold(object, Value::get))
    }

    fn differs(&self, path: &str, default: &Value) -> bool {
        let [old, new] = self.sides(path).map(|side| if side.is_null() { default } else { side });
        old != new
    }

    /// For a field that the server fills in when it is absent.
    fn replaces(&self, path: &str) -> bool {
        let [old, new] = self.sides(path);
        !text(old).is_empty() && !text(new).is_empty() && old != new
    }

    fn immutable_fields(&self) -> Vec<&'static str> {
        let Identity { group, kind, .. } = Identity::of(self.old);
        let rules = IMMUTABLE.iter().filter(|rule| (rule.0, rule.1) == (group, kind)).flat_map(|rule| rule.2);
        let rules = rules.map(|rule| rule.split_once('=').map_or((*rule, Value::Null), |(path, to)| (path, to.into())));
        let mut fields: Vec<_> =
            rules.filter(|(path, default)| self.differs(path, default)).map(|rule| rule.0).collect();
        match (group, kind) {
            ("", "Secret" | "ConfigMap") if self.old.get("immutable").as_bool() == Some(true) => {
                let frozen = ["data", "stringData", "binaryData", "immutable"];
                fields.extend(frozen.into_iter().filter(|path| self.differs(path, &Value::Null)));
            }
            ("", "PersistentVolumeClaim") => {
                fields.extend(
                    ["spec.storageClassName", "spec.volumeName"].into_iter().filter(|path| self.replaces(path)),
                );
            }
            ("", "Service") if self.changes_cluster_ip() => fields.push("spec.clusterIP"),
            _ => {}
        }
        fields
    }

    fn changes_cluster_ip(&self) -> bool {
        let [was_headless, is_headless] = self.sides("spec.clusterIP").map(|address| text(address) == "None");
        let had_address = !self.sides("spec.type").into_iter().any(|kind| text(kind) == "ExternalName");
        had_address && (was_headless != is_headless || self.replaces("spec.clusterIP"))
    }

    fn shrinks_claim(&self) -> bool {
        text(self.old.get("kind")) == "PersistentVolumeClaim"
            && matches!(self.sides("spec.resources.requests.storage").map(quantity::amount), [Some(old), Some(new)] if new < old)
    }

    fn drops_version(&self) -> bool {
        let [old, new] = self.sides("spec.versions").map(|versions| {
            let served = versions.items().iter().filter(|version| version.get("served").as_bool() == Some(true));
            served.map(|version| text(version.get("name"))).collect::<Vec<_>>()
        });
        text(self.old.get("kind")) == "CustomResourceDefinition" && old.iter().any(|name| !new.contains(name))
    }
}
