//! JSON Pointers (RFC 6901) into a value tree, such as `/stringData/password`.

use super::FieldPath;
use super::value::Value;

/// The pointer to each place at which `a` and `b` differ. A member that is null counts as absent. Mappings with
/// different keys, and lists of different lengths, differ as a whole.
pub fn differences(a: &Value, b: &Value) -> Vec<String> {
    let mut found = Vec::new();
    add_differences(a, b, "", &mut found);
    found
}

fn add_differences(a: &Value, b: &Value, pointer: &str, found: &mut Vec<String>) {
    let has_keys_of =
        |one: &Value, other: &Value| other.members().all(|(key, it)| it.is_null() || !one.get(key).is_null());
    match (a, b) {
        _ if a == b => {}
        (Value::Object(_), Value::Object(_)) if has_keys_of(a, b) && has_keys_of(b, a) => {
            for (key, member) in a.members() {
                add_differences(member, b.get(key), &child(pointer, key), found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (index, (a, b)) in a.iter().zip(b).enumerate() {
                add_differences(a, b, &format!("{pointer}/{index}"), found);
            }
        }
        _ => found.push(pointer.to_owned()),
    }
}

/// The pointer to the first string in `value` that is `text`.
pub fn find(value: &Value, text: &str) -> Option<String> {
    let below = |step: &str, member: &Value| find(member, text).map(|rest| child("", step) + &rest);
    match value {
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| below(&index.to_string(), item)),
        Value::Object(_) => value.members().find_map(|(key, member)| below(key, member)),
        _ => (value.as_str() == Some(text)).then(String::new),
    }
}

fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

pub fn get<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    steps(pointer).try_fold(value, |value, step| value.child(&step))
}

/// Replaces the value at `pointer`, if there is one. The order of keys stays as it is.
pub fn replace(value: &mut Value, pointer: &str, new: Value) {
    let place = steps(pointer).try_fold(value, |value, step| match value {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        _ => value.get_mut(&step),
    });
    if let Some(place) = place {
        *place = new;
    }
}

/// A pointer into `value` as people write it, such as `webhooks[0].clientConfig.caBundle`.
pub fn as_field_path(mut value: &Value, pointer: &str) -> String {
    let mut path = FieldPath::default();
    for step in steps(pointer) {
        match value {
            Value::Array(_) => path.enter_item(&step),
            _ => path.enter_key(&step),
        };
        value = value.child(&step).unwrap_or(value);
    }
    path.as_str().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn replacing_each_difference_makes_two_values_equal() {
        let a = json!({"a/b": {"~": 1}, "list": [0, {"x": 1}], "keys": {"p": 1}, "longer": [1], "same": [1]});
        let b = json!({"a/b": {"~": 2}, "list": [0, {"x": 2}], "keys": {"q": 1}, "longer": [1, 2], "same": [1]});
        let (mut a, b) = (Value::from(a), Value::from(b));
        let found = differences(&a, &b);
        assert_eq!(found, ["/a~1b/~0", "/list/1/x", "/keys", "/longer"]);
        let shown: Vec<_> = found.iter().map(|pointer| as_field_path(&a, pointer)).collect();
        assert_eq!(shown, [r#"["a/b"]["~"]"#, "list[1].x", "keys", "longer"]);
        for pointer in &found {
            replace(&mut a, pointer, get(&b, pointer).unwrap().clone());
        }
        assert_eq!(a, b);
    }

    #[test]
    fn a_null_member_is_no_difference_from_an_absent_one() {
        assert_eq!(differences(&json!({"a": {"b": null}}).into(), &json!({"a": {}, "c": null}).into()), [""; 0]);
    }
}
