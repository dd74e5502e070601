//! Facts about Kubernetes objects that rendering, validation and diffs share.

use super::Identity;
use super::value::Value;

/// The annotation in which `kubectl apply` keeps a copy of the whole object, including a Secret's values.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The members of sops's own block that change whenever a file is encrypted.
pub const SOPS_VOLATILE: [&str; 5] = ["mac", "lastmodified", "version", "enc", "created_at"];

/// Kinds that have no namespace. This list must stay equal to that of konfig.ts, because it decides which of a chart's
/// objects get the release's namespace, and so affects the bytes of the output.
pub const CLUSTER_SCOPED: [&str; 22] = [
    "APIService",
    "ClusterRole",
    "ClusterRoleBinding",
    "ComponentStatus",
    "CSIDriver",
    "CSINode",
    "CustomResourceDefinition",
    "FlowSchema",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PodSecurityPolicy",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "VolumeAttachment",
];

/// `namespace/name`, or the name alone.
pub fn qualified(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { format!("{namespace}/{name}") }
}

/// Names an object for a message, such as `Deployment shop/api`.
pub fn describe(identity: Identity) -> String {
    format!("{} {}", identity.kind, qualified(identity.namespace, identity.name))
}

/// The text of a string; empty for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn annotation<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.at(&["metadata", "annotations", name]).as_str()
}

/// Whether the value is meant as a Kubernetes object, although it may lack a name.
pub fn has_kind_and_metadata(value: &Value) -> bool {
    value.get("kind").as_str().is_some() && value.get("metadata").as_object().is_some()
}

/// Whether Argo CD or Helm runs the object as a hook, outside the ordinary sync.
pub fn is_hook(object: &Value) -> bool {
    ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().any(|name| annotation(object, name).is_some())
}

/// Whether the object has a `generateName` and no name, so that each time it is created it gets a new one.
pub fn has_generated_name(object: &Value) -> bool {
    let metadata = object.get("metadata");
    let name = metadata.get("name");
    (name.is_null() || name.as_str() == Some("")) && !text(metadata.get("generateName")).is_empty()
}

/// Whether the object's own annotation sets an Argo CD sync option, such as `Replace=true`.
pub fn has_sync_option(object: &Value, option: &str) -> bool {
    annotation(object, "argocd.argoproj.io/sync-options")
        .is_some_and(|all| all.split(',').any(|one| one.trim() == option))
}

/// The folder part of a rendered file's path. Each app has its own folder, so this identifies the file's app.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The MAC of a document that sops encrypted. It covers the document's values, in their order.
pub fn sops_mac(document: &Value) -> Option<&str> {
    document.at(&["sops", "mac"]).as_str()
}

pub fn is_sops_ciphertext(value: &Value) -> bool {
    text(value).starts_with("ENC[")
}
