//! Removes from an object what a diff should not show: Secret values, null members, and the labels and annotations that
//! Helm adds.

use crate::manifest::object::LAST_APPLIED;
use crate::manifest::value::{Map, Value};

pub const REDACTED: &str = "<redacted>";

#[derive(Clone, Copy, Default)]
pub struct Redaction {
    /// Turns strings that spell a number into numbers, so that `"80"` equals `80`. Labels and annotations are exempt.
    pub normalize_numerics: bool,
    /// Null members stay, for output in which they are written on purpose.
    pub keeps_nulls: bool,
}

impl Redaction {
    /// Redacts `value`. If it is part of a larger object, `parent_key` is its key there, such as `metadata`.
    pub fn apply(self, mut value: Value, parent_key: Option<&str>) -> Value {
        self.walk(&mut value, parent_key, hide_secret_values);
        value
    }

    /// Like [`Redaction::apply`], but leaves Secret values as they are.
    pub(super) fn normalize(self, value: &mut Value) {
        self.walk(value, None, |_| {});
    }

    fn walk(self, value: &mut Value, parent_key: Option<&str>, on_secret: fn(&mut Map)) {
        match value {
            Value::String(text) if self.normalize_numerics && spells_number(text) => {
                *value = Value::Float(text.parse().unwrap_or(f64::NAN));
            }
            Value::Array(items) => {
                for item in items {
                    self.walk(item, None, on_secret);
                }
            }
            Value::Object(map) => {
                map.retain(|_, member| self.keeps_nulls || !member.is_null());
                if map.get("kind").and_then(Value::as_str) == Some("Secret") {
                    on_secret(map);
                }
                let in_metadata = parent_key == Some("metadata");
                map.retain(|key, member| {
                    if !(in_metadata && matches!(key, "labels" | "annotations")) {
                        self.walk(member, Some(key), on_secret);
                        return true;
                    }
                    Redaction { normalize_numerics: false, ..self }.walk(member, Some(key), on_secret);
                    let Some(entries) = member.as_object_mut() else { return true };
                    entries.retain(|name, value| !is_added_by_helm(key, name, value));
                    // Empty labels or annotations are dropped, so that they equal absent ones.
                    !entries.is_empty()
                });
            }
            _ => {}
        }
    }
}

fn is_added_by_helm(map: &str, name: &str, value: &Value) -> bool {
    match (map, name) {
        ("labels", "helm.sh/chart") => true,
        ("labels", "app.kubernetes.io/managed-by") => value.as_str() == Some("Helm"),
        ("annotations", "meta.helm.sh/release-name" | "meta.helm.sh/release-namespace") => true,
        _ => false,
    }
}

fn hide_secret_values(secret: &mut Map) {
    let hide = |value: &mut Value| {
        if !value.is_null() {
            *value = REDACTED.into();
        }
    };
    for (key, member) in secret.iter_mut() {
        match (key, member) {
            ("data" | "stringData", Value::Object(values)) => {
                for (_, value) in values.iter_mut() {
                    hide(value);
                }
            }
            ("data" | "stringData", malformed) => hide(malformed),
            ("metadata", metadata) => {
                if let Some(annotations) = metadata.get_mut("annotations")
                    && let Some(last_applied) = annotations.get_mut(LAST_APPLIED)
                {
                    hide(last_applied);
                }
            }
            _ => {}
        }
    }
}

/// Whether all of `text` matches `-?\d+(\.\d+)?([eE][-+]?\d+)?`.
fn spells_number(text: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    digits(whole) && digits(fraction) && digits(power.strip_prefix(['+', '-']).unwrap_or(power))
}
