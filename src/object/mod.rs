//! What validation and diffs both know about Kubernetes objects.

mod path;
pub mod quantity;

pub use path::FieldPath;

use crate::pipeline::Identity;
use crate::value::Value;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// `namespace/name`, or the name alone.
pub fn qualified(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { format!("{namespace}/{name}") }
}

/// `Deployment shop/api`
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

/// Whether Argo CD or Helm runs the object as a hook, outside the ordinary sync.
pub fn is_hook(object: &Value) -> bool {
    ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().any(|name| annotation(object, name).is_some())
}

/// Whether the object's own annotation sets an Argo CD sync option, such as `Replace=true`.
pub fn has_sync_option(object: &Value, option: &str) -> bool {
    annotation(object, "argocd.argoproj.io/sync-options")
        .is_some_and(|all| all.split(',').any(|one| one.trim() == option))
}

/// The objects in a document: a list's items, to any depth, or else the document itself.
pub fn unlist(mut document: Value, objects: &mut Vec<Value>) {
    let Identity { kind, name, .. } = Identity::of(&document);
    let item_kind = kind.strip_suffix("List").filter(|item_kind| item_kind.is_empty() || name.is_empty());
    let inherited = item_kind.map(|kind| [("kind", kind.into()), ("apiVersion", document.get("apiVersion").clone())]);
    let is_object = !kind.is_empty();
    match (inherited, document.get_mut("items")) {
        (Some(inherited), Some(Value::Array(items))) => {
            for mut item in items.drain(..) {
                if let Some(map) = item.as_object_mut() {
                    for (key, value) in &inherited {
                        if map.get(key).is_none() {
                            map.insert(key, Value::clone(value));
                        }
                    }
                }
                unlist(item, objects);
            }
        }
        _ if is_object => objects.push(document),
        _ => {}
    }
}

/// The folder of a rendered file, which names its app.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn is_sops_ciphertext(value: &Value) -> bool {
    text(value).starts_with("ENC[")
}
