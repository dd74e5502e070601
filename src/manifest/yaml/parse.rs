//! Builds values from YAML events. It resolves keys, aliases and merges, and limits nesting and alias expansion.

use std::collections::HashMap;

use super::events::{Event, Events};
use super::scalar::{self, Dialect};
use crate::base::failure::Failure;
use crate::manifest::value::{Key, MAX_DEPTH, Map, Value};

/// The most that the anchors and aliases of one text may copy. Each node counts as [`NODE_BYTES`] plus the length of
/// its text.
const MAX_COPIED_BYTES: usize = 64 << 20;
const NODE_BYTES: usize = 32;

/// Where and why a text is not valid YAML. `reason` never quotes the text, which may be secret.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: {reason}")]
pub struct ParseError {
    pub line: u32,
    pub column: u32,
    pub reason: String,
}

impl ParseError {
    /// Turns the error into a failure that says where the text came from. `origin` names a file, a chart or an app.
    pub fn in_origin(self, origin: &str) -> Failure {
        Failure::new("YamlParseError", format!("{origin}, {self}"))
    }
}

impl From<ParseError> for Failure {
    fn from(error: ParseError) -> Self {
        Failure::new("YamlParseError", error.to_string())
    }
}

pub struct Document {
    /// Null for an empty document.
    pub value: Value,
    /// The line on which the value starts, counted from 1.
    pub line: u32,
    /// The document as it was written, with its comments and without its markers. `None` unless that text is a block
    /// of YAML that every reader accepts as a file of its own.
    pub text: Option<String>,
    /// The line of a second `kind`, if there is a second `metadata` too. A `---` is then missing between two objects, and
    /// since the last of a repeated key wins, `value` lacks the first.
    pub second_kind: Option<u32>,
}

/// Reads `text` as plain YAML, with none of the allowances that `stream.rs` makes.
pub(super) fn read_documents(text: &str, dialect: Dialect) -> Result<Vec<Document>, ParseError> {
    let mut reader =
        Reader { events: Events::new(text), dialect, anchors: HashMap::new(), copied: 0, top_keys: Vec::new() };
    let mut documents = Vec::new();
    loop {
        let start = match reader.events.next()? {
            Event::StreamEnd => return Ok(documents),
            Event::DocumentStart { offset } => offset,
            _ => continue,
        };
        reader.anchors.clear();
        let first = reader.events.next()?;
        let line = reader.events.line();
        let value = reader.node(first, 0)?;
        let written = match reader.events.next()? {
            Event::DocumentEnd { offset } => text.get(start..offset),
            _ => None,
        };
        let top_keys = std::mem::take(&mut reader.top_keys);
        let second = |name| top_keys.iter().filter(|(key, _)| &**key == name).nth(1).map(|(_, line)| *line);
        let second_kind = second("metadata").and(second("kind"));
        documents.push(Document { value, line, text: written.and_then(as_file), second_kind });
    }
}

/// Drops what is left of the `---` line if that is blank. kubectl would take a file that starts with `{` for JSON.
fn as_file(document: &str) -> Option<String> {
    let (first_line, rest) = document.split_once('\n')?;
    let text = if first_line.trim().is_empty() { rest } else { document };
    (!text.trim_start().starts_with('{')).then(|| text.replace("\r\n", "\n"))
}

struct Reader<'a> {
    events: Events<'a>,
    dialect: Dialect,
    anchors: HashMap<String, Value>,
    /// The bytes that anchors and aliases have copied so far.
    copied: usize,
    /// The keys of the current document's own mapping, with their lines.
    top_keys: Vec<(Key, u32)>,
}

impl Reader<'_> {
    fn node(&mut self, event: Event, depth: usize) -> Result<Value, ParseError> {
        if depth > MAX_DEPTH {
            return Err(self.too_deep());
        }
        let (value, anchor) = match event {
            Event::Alias(name) => return self.alias(&name, depth),
            Event::Scalar { text, tag: Some(tag), anchor, .. } => {
                let value = scalar::resolve_tagged(text, &tag, self.dialect);
                (value.map_err(|reason| self.events.error(reason))?, anchor)
            }
            Event::Scalar { text, plain: true, anchor, .. } => {
                (scalar::resolve(&text, self.dialect).unwrap_or(Value::String(text)), anchor)
            }
            Event::Scalar { text, plain: false, anchor, .. } => (Value::String(text), anchor),
            Event::SequenceStart { anchor } => (self.sequence(depth)?, anchor),
            Event::MappingStart { anchor } => (self.mapping(depth)?, anchor),
            _ => return Err(self.events.error("a value is missing")),
        };
        if let Some(anchor) = anchor {
            self.count_copy(Size::of(&value).bytes)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn alias(&mut self, name: &str, depth: usize) -> Result<Value, ParseError> {
        let Some(value) = self.anchors.get(name).cloned() else {
            return Err(self.events.error("unknown alias: no anchor above it has that name"));
        };
        let size = Size::of(&value);
        self.count_copy(size.bytes)?;
        if depth + size.height > MAX_DEPTH { Err(self.too_deep()) } else { Ok(value) }
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, ParseError> {
        let mut items = Vec::new();
        loop {
            match self.events.next()? {
                Event::CollectionEnd => return Ok(Value::Array(items)),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, ParseError> {
        let mut members = Members::default();
        loop {
            let key = match self.events.next()? {
                Event::CollectionEnd => return Ok(Value::Object(Map::from_distinct(members.list))),
                event if self.is_merge_key(&event) => None,
                event => Some(self.key(event, depth + 1)?),
            };
            if depth == 0 {
                self.top_keys.extend(key.clone().map(|key| (key, self.events.line())));
            }
            let event = self.events.next()?;
            let value = self.node(event, depth + 1)?;
            match key {
                Some(key) => members.set(key, value),
                None => self.merge(&mut members, value)?,
            }
        }
    }

    fn is_merge_key(&self, event: &Event) -> bool {
        let Event::Scalar { text, plain, tag, .. } = event else { return false };
        let merges = tag.as_deref().map_or(*plain, |tag| tag == "tag:yaml.org,2002:merge");
        self.dialect != Dialect::Core && text == "<<" && merges
    }

    fn key(&mut self, event: Event, depth: usize) -> Result<Key, ParseError> {
        match self.node(event, depth)? {
            Value::String(text) => Ok(text.into()),
            key @ (Value::Null | Value::Array(_) | Value::Object(_)) => {
                Err(self.events.error(format!("{} cannot be a key", key.type_name())))
            }
            key => {
                let mut text = String::new();
                scalar::write(&mut text, &key);
                Ok(text.into())
            }
        }
    }

    /// Applies `<<: value`. As in kubectl, the merged members replace those set above the `<<`. Of a list of mappings,
    /// the earlier ones win.
    fn merge(&self, members: &mut Members, value: Value) -> Result<(), ParseError> {
        let sources = if let Value::Array(items) = value { items } else { vec![value] };
        for source in sources.into_iter().rev() {
            let Value::Object(map) = source else {
                return Err(self.events.error("`<<` needs a mapping or a list of mappings"));
            };
            for (key, value) in map.into_members() {
                members.set(key, value);
            }
        }
        Ok(())
    }

    fn count_copy(&mut self, bytes: usize) -> Result<(), ParseError> {
        self.copied += bytes;
        if self.copied <= MAX_COPIED_BYTES {
            return Ok(());
        }
        Err(self.events.error(format!("aliases expand past the limit of {} MiB", MAX_COPIED_BYTES >> 20)))
    }

    fn too_deep(&self) -> ParseError {
        self.events.error(format!("nesting is deeper than the limit of {MAX_DEPTH} levels"))
    }
}

/// What it costs to copy a value.
struct Size {
    /// Counted as [`MAX_COPIED_BYTES`] describes.
    bytes: usize,
    /// The levels of nesting below the value; 0 for a scalar.
    height: usize,
}

impl Size {
    fn of(value: &Value) -> Size {
        let mut size = Size { bytes: NODE_BYTES + value.as_str().map_or(0, str::len), height: 0 };
        for item in value.items() {
            size.add_child(item);
        }
        for (key, member) in value.members() {
            size.bytes += key.len();
            size.add_child(member);
        }
        size
    }

    fn add_child(&mut self, child: &Value) {
        let child = Size::of(child);
        self.bytes += child.bytes;
        self.height = self.height.max(child.height + 1);
    }
}

/// A mapping under construction, in which the last value of a key wins.
#[derive(Default)]
struct Members {
    list: Vec<(Key, Value)>,
    /// The index in `list` of each key. It stays empty until the list is so long that scanning it would be slow.
    positions: HashMap<Key, usize>,
}

impl Members {
    fn set(&mut self, key: Key, value: Value) {
        let known = if self.list.len() < 32 {
            self.list.iter().position(|(name, _)| *name == key)
        } else {
            let unindexed = self.list.iter().enumerate().skip(self.positions.len());
            self.positions.extend(unindexed.map(|(position, (name, _))| (name.clone(), position)));
            self.positions.get(&key).copied()
        };
        match known {
            Some(position) => self.list[position].1 = value,
            None => self.list.push((key, value)),
        }
    }
}
