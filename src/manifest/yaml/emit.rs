//! The emitter's layout and key order. Its output must equal that of konfig.ts byte for byte, and stay the same from
//! one release to the next.

use super::scalar;
use super::strings::{self, Position};
use crate::base::text::{array_index, compare_utf16};
use crate::manifest::value::{Map, Value};

/// YAML allows a key of at most this many characters before `:`. A longer one needs the explicit form, `? key`.
const MAX_IMPLICIT_KEY: usize = 1024;

/// Writes `value` as one YAML document that ends in one line break. Mapping members that are null are left out.
pub fn serialize(value: &Value) -> String {
    Emitter::run(value, Members::SortedWithoutNulls)
}

/// Like [`serialize`], but keeps null members. Helm values need this, since a null there deletes a chart's default.
pub fn serialize_with_nulls(value: &Value) -> String {
    Emitter::run(value, Members::Sorted)
}

/// Like [`serialize_with_nulls`], but leaves the keys in the order that they have. The MAC of sops covers that order.
pub fn serialize_in_order(value: &Value) -> String {
    Emitter::run(value, Members::AsGiven)
}

/// Which members of a mapping are written, and in what order.
#[derive(Clone, Copy, PartialEq)]
enum Members {
    SortedWithoutNulls,
    Sorted,
    AsGiven,
}

/// Where a mapping stands in the document, which decides the order of its keys.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    TopMetadata,
    Other,
}

impl Level {
    /// Keys are sorted by rank, and then by their text. Array indexes come first, in numeric order, as they do in a
    /// JavaScript object. The well-known keys of this level follow, and all other keys share the last rank.
    fn rank(self, key: &str) -> u64 {
        const AFTER_INDEXES: u64 = 1 << 32;
        if let Some(index) = array_index(key) {
            return u64::from(index);
        }
        let leading: &[&str] = match self {
            Level::Top => &["apiVersion", "kind", "metadata", "spec", "status"],
            Level::TopMetadata => &["name", "namespace", "labels", "annotations"],
            Level::Other => &[],
        };
        let position = leading.iter().position(|name| *name == key).unwrap_or(leading.len());
        AFTER_INDEXES + position as u64
    }
}

struct Emitter<'a> {
    out: String,
    keep_nulls: bool,
    sort: bool,
    /// A stack of the rank, key and value of the members of every mapping that is being written. Each mapping sorts its
    /// own part of it, and so needs no allocation of its own.
    members: Vec<(u64, &'a str, &'a Value)>,
}

impl<'a> Emitter<'a> {
    fn run(value: &'a Value, members: Members) -> String {
        let mut emitter = Emitter {
            out: String::with_capacity(512),
            keep_nulls: members != Members::SortedWithoutNulls,
            sort: members != Members::AsGiven,
            members: Vec::with_capacity(32),
        };
        emitter.value(value, 0, Level::Top, true);
        emitter.out.push('\n');
        emitter.out
    }

    /// Writes `value` from the current column, and starts any further lines at `indent`. `last` is true if nothing
    /// follows the value in the document.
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

    /// Whether `value` is a collection with something to write, and so takes block style and not `[]` or `{}`.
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
        let start = self.members.len();
        let keep_nulls = self.keep_nulls;
        let written = map.iter().filter(|(_, value)| keep_nulls || !value.is_null());
        self.members.extend(written.map(|(key, value)| (level.rank(key), key, value)));
        if self.sort {
            self.members[start..].sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| compare_utf16(a.1, b.1)));
        }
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

    /// Writes `key`, and the colon and white space that separate it from `value`.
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
