//! Converts between the text of a scalar and its value.

use base64::Engine;

use crate::manifest::value::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// YAML 1.1 as kubectl reads it: `yes` is a boolean, `0644` is octal, and `<<` merges mappings.
    Kubectl,
    /// The YAML 1.2 core schema, which sops writes.
    Core,
    /// A Go program's settings, where a field of text takes a scalar as it is spelt. So `no` and `0644` stay strings,
    /// and only a number that would be written back in the same way is one. `<<` merges mappings.
    GoSettings,
}

/// The value of a plain scalar; `None` if it is a string.
pub fn resolve(text: &str, dialect: Dialect) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => Some(Value::Bool(false)),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if dialect == Dialect::Kubectl => {
            Some(Value::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if dialect == Dialect::Kubectl => {
            Some(Value::Bool(false))
        }
        _ if dialect == Dialect::GoSettings => {
            text.parse().ok().filter(|it: &i64| it.to_string() == text).map(Value::Int)
        }
        _ => number(text, dialect),
    }
}

/// The value of a plain scalar if it is a number in `dialect`.
pub fn number(text: &str, dialect: Dialect) -> Option<Value> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.')) {
        return None;
    }
    match text {
        ".nan" | ".NaN" | ".NAN" => Some(Value::Float(f64::NAN)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(Value::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => Some(Value::Float(f64::NEG_INFINITY)),
        _ if dialect == Dialect::Kubectl && !text.starts_with('.') && text.contains('_') => {
            let bare = text.replace('_', "");
            integer(&bare, dialect).or_else(|| float(&bare))
        }
        _ => integer(text, dialect).or_else(|| float(text)),
    }
}

fn integer(text: &str, dialect: Dialect) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match (dialect, unsigned.as_bytes()) {
        (Dialect::Kubectl, [b'0', b'x' | b'X', digits @ ..]) => (16, digits),
        (Dialect::Kubectl, [b'0', b'b' | b'B', digits @ ..]) => (2, digits),
        (Dialect::Kubectl, [b'0', b'o' | b'O', digits @ ..] | digits @ [b'0', ..]) => (8, digits),
        (Dialect::Core, [b'0', b'x', digits @ ..]) if unsigned == text => (16, digits),
        (Dialect::Core, [b'0', b'o', digits @ ..]) if unsigned == text => (8, digits),
        (_, digits) => (10, digits),
    };
    if digits.is_empty() || !digits.iter().all(|digit| char::from(*digit).is_digit(radix)) {
        return None;
    }
    let magnitude = i128::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?;
    let number = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
}

fn float(text: &str) -> Option<Value> {
    // Rust parses the same floats as YAML, and also the words `inf` and `nan`. Accepting only finite numbers excludes
    // those.
    text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::Float)
}

/// The value of a scalar that has an explicit `tag`. The error does not quote the text, which may be secret.
pub fn resolve_tagged(text: String, tag: &str, dialect: Dialect) -> Result<Value, String> {
    let name = tag.strip_prefix("tag:yaml.org,2002:").unwrap_or_default();
    let value = match (name, resolve(&text, dialect)) {
        ("int", Some(value @ Value::Int(_)))
        | ("float", Some(value @ (Value::Int(_) | Value::Float(_))))
        | ("bool", Some(value @ Value::Bool(_)))
        | ("null", Some(value @ Value::Null)) => Some(value),
        ("int" | "float" | "bool" | "null", _) => None,
        ("binary", _) => {
            let bytes = base64::prelude::BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
            bytes.ok().map(|bytes| Value::String(String::from_utf8_lossy(&bytes).into_owned()))
        }
        _ => Some(Value::String(text)),
    };
    value.ok_or_else(|| format!("the value does not fit its tag !!{name}"))
}

/// Appends the text of a value that is neither a string nor a collection.
pub fn write(out: &mut String, value: &Value) {
    use std::fmt::Write;
    match value {
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Int(number) => _ = write!(out, "{number}"),
        Value::BigInt(digits) => out.push_str(digits),
        Value::Float(number) if number.is_nan() => out.push_str(".nan"),
        Value::Float(number) if number.is_infinite() => out.push_str(if *number > 0.0 { ".inf" } else { "-.inf" }),
        Value::Float(number) if *number == 0.0 && number.is_sign_negative() => out.push_str("-0"),
        Value::Float(number) => out.push_str(ryu_js::Buffer::new().format_finite(*number)),
        _ => out.push_str("null"),
    }
}
