//! JSON that may hold comments and trailing commas, as tsconfig.json does.

use jsonc_parser::ast;
use jsonc_parser::errors::ParseError;

use crate::manifest::value::{Map, Value};

/// Parses `text` and keeps its objects, arrays and strings, which is all that resolving an import needs. Any other
/// value becomes null, and so does an empty text. If a key is repeated, its last value counts, as it does for tsc.
pub fn parse_strings(text: &str) -> Result<Value, ParseError> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())?;
    Ok(parsed.value.map(keep_strings).unwrap_or_default())
}

fn keep_strings(json: ast::Value) -> Value {
    match json {
        ast::Value::StringLit(text) => Value::String(text.value.into_owned()),
        ast::Value::Array(array) => Value::Array(array.elements.into_iter().map(keep_strings).collect()),
        ast::Value::Object(object) => {
            let mut members = Map::default();
            for member in object.properties {
                members.insert(member.name.as_str(), keep_strings(member.value));
            }
            Value::Object(members)
        }
        _ => Value::Null,
    }
}
