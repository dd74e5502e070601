//! The stable emitter's layout and key order. Its bytes are a promise: they are those of konfig.ts.

use super::scalar;
use super::strings::{self, Position};
use crate::base::text::{array_index, compare_utf16};
use crate::manifest::value::{Map, Value};

const MAX_IMPLICIT_KEY: usize = 1024;

/// Leaves out null members, and ends in one line break.
pub fn serialize(value: &Value) -> String {
    Emitter::run(value, false)
}

/// For Helm values, where a null deletes a chart's default.
pub fn serialize_with_nulls(value: &Value) -> String {
    Emitter::run(value, true)
}

/// Which keys of a mapping come first.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    TopMetadata,
    Other,
}

impl Level {
    fn rank(self, key: &str) -> u64 {
        const NAMED: u64 = 1 << 32;
        let leading: &[&str] = match self {
            Level::Top => &["apiVersion", "kind", "metadata", "spec", "status"],
            Level::TopMetadata => &["name", "namespace", "labels", "annotations"],
            Level::Other => &[],
        };
        let named = || NAMED + leading.iter().position(|name| *name == key).unwrap_or(leading.len()) as u64;
        array_index(key).map_or_else(named, u64::from)
    }
}

struct Emitter<'a> {
    out: String,
    keep_nulls: bool,
    /// The sorted members of every open mapping, end to end, so that sorting allocates nothing.
    members: Vec<(u64, &'a str, &'a Value)>,
}

impl<'a> Emitter<'a> {
    fn run(value: &'a Value, keep_nulls: bool) -> String {
        let mut emitter = Emitter { out: String::with_capacity(512), keep_nulls, members: Vec::with_capacity(32) };
        emitter.value(value, 0, Level::Top, true);
        emitter.out.push('\n');
        emitter.out
    }

    /// Writes from the current column; further lines start at `indent`. `last` is whether nothing follows in the document.
    fn value(&mut self, value: &'a Value, indent: usize, level: Level, last: bool) {
        match value {
            Value::String(text) => strings::write(&mut self.out, text, Position::Value { indent, last }),
            Value::Object(map) if self.is_block(value) => self.mapping(map, indent, level, last),
            Value::Object(_) => self.out.push_str("{}"),
            Value::Array(items) if items.is_empty() => self.out.push_str("[]"),
            Value::Array(items) => self.list(items, indent, last),
            _ => scalar::write(&mut self.out, value),
        }
    }

    fn is_block(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(map) => map.iter().any(|(_, member)| self.keep_nulls || !member.is_null()),
            _ => false,
        }
    }

    fn list(&mut self, items: &'a [Value], indent: usize, last: bool) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                strings::new_line(&mut self.out, indent);
            }
            self.out.push_str("- ");
            self.value(item, indent + 2, Level::Other, last && index + 1 == items.len());
        }
    }

    fn mapping(&mut self, map: &'a Map, indent: usize, level: Level, last: bool) {
        let (start, keep_nulls) = (self.members.len(), self.keep_nulls);
        let written = map.iter().filter(|(_, value)| keep_nulls || !value.is_null());
        self.members.extend(written.map(|(key, value)| (level.rank(key), key, value)));
        self.members[start..].sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| compare_utf16(a.1, b.1)));
        let end = self.members.len();
        for index in start..end {
            let (_, key, value) = self.members[index];
            if index > start {
                strings::new_line(&mut self.out, indent);
            }
            self.key(key, value, indent, level);
            let inner = if level == Level::Top && key == "metadata" { Level::TopMetadata } else { Level::Other };
            self.value(value, indent + 2, inner, last && index + 1 == end);
        }
        self.members.truncate(start);
    }

    /// Writes `key`, and all that stands between it and `value`.
    fn key(&mut self, key: &str, value: &Value, indent: usize, level: Level) {
        let start = self.out.len();
        strings::write(&mut self.out, key, Position::Key { top: level == Level::Top });
        let text = &self.out[start..];
        if text.len() > MAX_IMPLICIT_KEY && text.encode_utf16().count() > MAX_IMPLICIT_KEY {
            self.out.insert_str(start, "? ");
            strings::new_line(&mut self.out, indent);
            self.out.push_str(": ");
        } else if self.is_block(value) {
            self.out.push(':');
            strings::new_line(&mut self.out, indent + 2);
        } else {
            self.out.push_str(": ");
        }
    }
}
