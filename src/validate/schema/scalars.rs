//! What a schema asks of one value, apart from its members: type, format, range and pattern.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use regex::Regex;
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use crate::base::go_regex;
use crate::manifest::value::Value;

/// Decodes base64 as Go, and so the API server, does: padding is required, and unused trailing bits may be set.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

static DATE_TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$").expect("the pattern is valid")
});

/// A cache of compiled `pattern` keywords. A pattern that cannot be compiled is not enforced.
#[derive(Default)]
pub struct Patterns(FxHashMap<String, Option<Regex>>);

impl Patterns {
    fn refuses(&mut self, pattern: &str, text: &str) -> bool {
        let regex = self.0.entry(pattern.to_owned()).or_insert_with(|| go_regex::compile(pattern));
        regex.as_ref().is_some_and(|regex| !regex.is_match(text))
    }
}

/// If `value` does not have the type that `schema` asks for, names that type, such as `a string`.
pub fn wrong_type(value: &Value, schema: &Json) -> Option<&'static str> {
    let is_integer = number(value).is_some_and(|number| number.fract() == 0.0);
    let (fits, expected) = match schema["type"].as_str() {
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (is_integer || value.as_str().is_some(), "an integer or a string")
        }
        Some("string") => (value.as_str().is_some(), "a string"),
        Some("integer") => (is_integer, "an integer"),
        Some("number") => (number(value).is_some(), "a number"),
        Some("boolean") => (value.as_bool().is_some(), "a boolean"),
        Some("array") => (matches!(value, Value::Array(_)), "a list"),
        Some("object") => (value.as_object().is_some(), "a mapping"),
        _ => return None,
    };
    (!fits).then_some(expected)
}

/// The message for the first constraint that `value` breaks: `enum`, `format`, `pattern`, or a limit on its size or
/// range.
pub fn out_of_bounds(value: &Value, schema: &Json, patterns: &mut Patterns) -> Option<String> {
    let choices = schema["enum"].as_array().filter(|choices| !choices.is_empty());
    if choices.is_some_and(|choices| !choices.iter().any(|choice| Value::from(choice.clone()) == *value)) {
        return Some(format!("expected one of {}", schema["enum"]));
    }
    match value {
        Value::String(text) => bad_text(text, schema, patterns),
        Value::Array(items) => bad_size(items.len(), schema, ["minItems", "maxItems"], "item(s)"),
        _ => bad_number(number(value)?, schema),
    }
}

/// The message for a number that does not fit its `format`. Only `int32` and `int64` have limits.
pub fn overflow(value: &Value, format: Option<&str>) -> Option<&'static str> {
    match (format?, number(value)?) {
        ("int32", number) if number < i32::MIN.into() || number > i32::MAX.into() => {
            Some("expected an integer of 32 bits")
        }
        ("int64", number) if number.abs() > i64::MAX as f64 => Some("expected an integer of 64 bits"),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        Value::BigInt(digits) => digits.parse().ok(),
        _ => None,
    }
}

fn bad_text(text: &str, schema: &Json, patterns: &mut Patterns) -> Option<String> {
    match (schema["format"].as_str(), schema["pattern"].as_str()) {
        (Some("byte"), _) if BASE64.decode(text.replace(['\r', '\n'], "")).is_err() => {
            Some("expected base64".to_owned())
        }
        (Some("date-time"), _) if !DATE_TIME.is_match(text) => {
            Some("expected a time such as 2030-01-31T12:00:00Z".to_owned())
        }
        (_, Some(pattern)) if patterns.refuses(pattern, text) => Some(format!("expected a match for {pattern}")),
        _ => bad_size(text.chars().count(), schema, ["minLength", "maxLength"], "character(s)"),
    }
}

fn bad_size(size: usize, schema: &Json, keywords: [&str; 2], unit: &str) -> Option<String> {
    match keywords.map(|keyword| schema[keyword].as_u64()) {
        [Some(min), _] if (size as u64) < min => Some(format!("expected at least {min} {unit}")),
        [_, Some(max)] if size as u64 > max => Some(format!("expected at most {max} {unit}")),
        _ => None,
    }
}

fn bad_number(number: f64, schema: &Json) -> Option<String> {
    let is_exclusive = |keyword: &str| schema[keyword] == true;
    match (schema["minimum"].as_f64(), schema["maximum"].as_f64()) {
        (Some(min), _) if number < min => Some(format!("expected at least {min}")),
        (Some(min), _) if number == min && is_exclusive("exclusiveMinimum") => {
            Some(format!("expected more than {min}"))
        }
        (_, Some(max)) if number > max => Some(format!("expected at most {max}")),
        (_, Some(max)) if number == max && is_exclusive("exclusiveMaximum") => {
            Some(format!("expected less than {max}"))
        }
        _ => None,
    }
}
