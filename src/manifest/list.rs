//! Expands Kubernetes lists into their items, as kubectl does.

use super::identity::Identity;
use super::value::Value;

/// Takes the elements out of an array, or the items out of a Kubernetes list. Gives `None` for anything else.
///
/// The items of a typed list, such as a `ConfigMapList`, get its kind and `apiVersion` where they have none.
pub fn take_items(value: &mut Value) -> Option<Vec<Value>> {
    if let Value::Array(elements) = value {
        return Some(std::mem::take(elements));
    }
    let item_kind = value.get("kind").as_str()?.strip_suffix("List")?.to_owned();
    let is_typed = !item_kind.is_empty();
    // Lists have no name, so this is a custom resource whose kind happens to end in `List`.
    let name = value.at(&["metadata", "name"]);
    if is_typed && !name.is_null() && name.as_str() != Some("") {
        return None;
    }
    let api_version = value.get("apiVersion").clone();
    let items = match value.get_mut("items")? {
        Value::Array(items) => items,
        // This is what a template gives for a list with nothing in it.
        Value::Null => return Some(Vec::new()),
        _ => return None,
    };
    if is_typed {
        for item in items.iter_mut() {
            set_if_absent(item, "kind", item_kind.as_str().into());
            set_if_absent(item, "apiVersion", api_version.clone());
        }
    }
    Some(std::mem::take(items))
}

fn set_if_absent(item: &mut Value, key: &str, value: Value) {
    if item.get(key).is_null()
        && !value.is_null()
        && let Some(members) = item.as_object_mut()
    {
        members.insert(key, value);
    }
}

/// The `documents` that are not empty, in order, with each list replaced by its items, to any depth.
pub fn expand(documents: Vec<Value>) -> Vec<Value> {
    let mut expanded = Vec::new();
    for mut document in documents.into_iter().filter(|document| !document.is_null()) {
        // A sequence is no Kubernetes list.
        let items = if document.as_object().is_some() { take_items(&mut document) } else { None };
        match items {
            Some(items) => expanded.extend(expand(items)),
            None => expanded.push(document),
        }
    }
    expanded
}

/// Like [`expand`], but leaves out whatever has no kind, and so is no Kubernetes object.
pub fn objects(documents: Vec<Value>) -> Vec<Value> {
    let mut objects = expand(documents);
    objects.retain(|object| !Identity::of(object).kind.is_empty());
    objects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_are_expanded_in_order_and_typed_ones_give_their_items_a_kind() {
        let documents = [
            json!({"kind": "List", "items": [
                {"kind": "Service"},
                {"kind": "JobList", "apiVersion": "batch/v1", "items": [{"spec": 1}, {"kind": "Pod"}]},
                {"kind": "RoleList", "metadata": {"name": ""}, "items": [{}]},
                {"spec": "no kind"},
            ]}),
            json!({"kind": "AllowList", "metadata": {"name": "office"}, "items": [{"kind": "Address"}]}),
            json!("text"),
        ];
        let expected = [
            json!({"kind": "Service"}),
            json!({"kind": "Job", "apiVersion": "batch/v1", "spec": 1}),
            json!({"kind": "Pod", "apiVersion": "batch/v1"}),
            json!({"kind": "Role"}),
            documents[1].clone(),
        ];
        assert_eq!(objects(documents.map(Value::from).into()), expected.map(Value::from));
    }
}
