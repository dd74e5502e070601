//! Strict JSON files, checked against the schemas that we ship, with errors that point into the file.

use std::path::Path;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::base::failure::{Failure, Place, Result};
use crate::base::text;

/// Parses `bytes`, the content of `path`, and checks it against `schema`. Of JSON Schema, only `type`, `properties`,
/// `additionalProperties`, `required`, `items` and `enum` are understood. A failure has the tag `tag`.
pub fn decode(tag: &str, path: &Path, bytes: Vec<u8>, schema: &str) -> Result<Json> {
    let file = path.display().to_string();
    let text = text::decode(bytes).map_err(|error| Failure::new(tag, format!("{file}: {error}")))?;
    let json = parse(tag, &file, &text)?;
    let schema = serde_json::from_str(schema).expect("the schemas that we ship are JSON");
    match check(&json, &schema, &mut Vec::new()) {
        Ok(()) => Ok(json),
        Err(Mismatch { keys, reason, hint }) => {
            let place = Place::at_offset(file, &text, offset(&text, &keys));
            Err(failure_at(tag, place, &reason).with_hint(hint))
        }
    }
}

/// Parses `text`, the content of `file`. A failure has the tag `tag`, and names common mistakes more plainly than
/// serde_json does.
pub fn parse<T: DeserializeOwned>(tag: &str, file: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
        let message = error.to_string();
        let (at, reason) = match message.split(" at line ").next().unwrap_or_default() {
            _ if text[at..].starts_with("//") || text[at..].starts_with("/*") => (at, "JSON allows no comments"),
            "trailing comma" => (text[..at].rfind(',').unwrap_or(at), "JSON allows no trailing comma"),
            "recursion limit exceeded" => (at, "nesting is deeper than the limit of 127 levels"),
            _ if text.trim().is_empty() => (at, "the file is empty"),
            reason => (at, reason),
        };
        failure_at(tag, Place::at_offset(file, text, at), reason)
    })
}

/// A failure at the value that `keys` lead to, for a file that [`decode`] has accepted.
pub fn refuse(tag: &str, path: &Path, bytes: &[u8], keys: &[&str], reason: &str) -> Failure {
    let text = text::decode(bytes.to_vec()).unwrap_or_default();
    let keys: Vec<_> = keys.iter().map(|key| (*key).to_owned()).collect();
    failure_at(tag, Place::at_offset(path.display().to_string(), &text, offset(&text, &keys)), reason)
}

fn failure_at(tag: &str, place: Place, reason: &str) -> Failure {
    Failure::new(tag, format!("{}, line {}, column {}: {reason}", place.file, place.line, place.column)).at(place)
}

/// How a value departs from its schema.
struct Mismatch {
    /// The keys and array indices that lead from the top of the file to the value.
    keys: Vec<String>,
    reason: String,
    hint: Option<String>,
}

/// `keys` leads from the top of the file to `json`.
fn check(json: &Json, schema: &Json, keys: &mut Vec<String>) -> Result<(), Mismatch> {
    let name = |keys: &[String]| if keys.is_empty() { "the file".to_owned() } else { format!("`{}`", keys.join(".")) };
    let expected = schema["type"].as_str().unwrap_or_default();
    let found = type_of(json);
    if expected != found {
        return Err(Mismatch {
            reason: format!("{} must be of type {expected}, not {found}", name(keys)),
            hint: None,
            keys: keys.clone(),
        });
    }
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(json)) {
        let allowed: Vec<_> = allowed.iter().map(Json::to_string).collect();
        let reason = format!("{} must be {}, not {json}", name(keys), allowed.join(" or "));
        return Err(Mismatch { reason, hint: None, keys: keys.clone() });
    }
    for (index, item) in json.as_array().into_iter().flatten().enumerate() {
        keys.push(index.to_string());
        check(item, &schema["items"], keys)?;
        keys.pop();
    }
    for (key, member) in json.as_object().into_iter().flatten() {
        keys.push(key.clone());
        match schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]) {
            Json::Bool(false) => {
                return Err(Mismatch {
                    reason: format!("unknown key {}", name(keys)),
                    hint: Some(hint_for_unknown_key(key, schema)),
                    keys: keys.clone(),
                });
            }
            inner => check(member, inner, keys)?,
        }
        keys.pop();
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
    match required.find(|key| json.get(key).is_none()) {
        Some(key) => {
            Err(Mismatch { reason: format!("{} lacks the key `{key}`", name(keys)), hint: None, keys: keys.clone() })
        }
        None => Ok(()),
    }
}

fn hint_for_unknown_key(key: &str, schema: &Json) -> String {
    let valid: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    match text::nearest(key, valid.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("the valid keys are {}", valid.join(", ")),
    }
}

fn type_of(json: &Json) -> &'static str {
    match json {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}

/// The byte of `text` at which the member that `keys` leads to starts, or 0 if it is not found.
fn offset(text: &str, keys: &[String]) -> usize {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let Some(root) = parsed.ok().and_then(|parsed| parsed.value) else { return 0 };
    let mut start = root.start();
    let mut node = &root;
    for key in keys {
        let Some(found) = child(node, key) else { return 0 };
        (start, node) = found;
    }
    start
}

/// The byte at which the member or item `key` starts, and its value.
fn child<'a, 'text>(node: &'a ast::Value<'text>, key: &str) -> Option<(usize, &'a ast::Value<'text>)> {
    match node {
        ast::Value::Object(object) => {
            let member = object.properties.iter().rfind(|member| member.name.as_str() == key)?;
            Some((member.start(), &member.value))
        }
        ast::Value::Array(array) => array.elements.get(key.parse::<usize>().ok()?).map(|item| (item.start(), item)),
        _ => None,
    }
}
