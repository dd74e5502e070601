//! The structural diff of two trees of YAML files. Its JSON is that of konfig.ts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Redaction;
use crate::base::failure::Result;
use crate::base::text::compare_utf16;
use crate::manifest::object::text;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    /// One entry for each path that is in either tree, sorted by path.
    pub entries: Vec<Entry>,
}

/// How one file differs. In `Changed`, `left` and `right` are the file's redacted document on each side, or null if it
/// has none. If either side has several documents, both are lists, and `docs` compares them one by one.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "_tag")]
pub enum Entry {
    Same {
        file: String,
    },
    /// A new file.
    MissingLeft {
        file: String,
    },
    /// A removed file.
    MissingRight {
        file: String,
    },
    Changed {
        file: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        left: Value,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        right: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        docs: Option<Vec<Document>>,
    },
}

/// One document of a file that has several.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "_tag")]
pub enum Document {
    Same { key: String },
    MissingLeft { key: String, right: Value },
    MissingRight { key: String, left: Value },
    Changed { key: String, left: Value, right: Value },
}

impl Diff {
    pub fn has_differences(&self) -> bool {
        self.entries.iter().any(|entry| !matches!(entry, Entry::Same { .. }))
    }
}

/// Compares two trees, each of which maps a path to its YAML text. Fails if a file that differs between them is not
/// YAML.
pub fn diff_files(
    left: &BTreeMap<String, impl AsRef<str>>,
    right: &BTreeMap<String, impl AsRef<str>>,
    redaction: Redaction,
) -> Result<Diff> {
    let entries = sorted_keys(left, right).into_iter().map(|path| {
        let file = path.clone();
        Ok(match (left.get(path).map(AsRef::as_ref), right.get(path).map(AsRef::as_ref)) {
            (None, _) => Entry::MissingLeft { file },
            (_, None) => Entry::MissingRight { file },
            (Some(left), Some(right)) if left == right => Entry::Same { file },
            (Some(left), Some(right)) => {
                compare(file, parse_redacted(path, left, redaction)?, parse_redacted(path, right, redaction)?)
            }
        })
    });
    Ok(Diff { entries: entries.collect::<Result<_>>()? })
}

/// The keys of both maps, each once, in the order in which JavaScript sorts strings.
pub(super) fn sorted_keys<'a, L, R>(left: &'a BTreeMap<String, L>, right: &'a BTreeMap<String, R>) -> Vec<&'a String> {
    let mut keys: Vec<_> = left.keys().chain(right.keys()).collect::<BTreeSet<_>>().into_iter().collect();
    keys.sort_by(|a, b| compare_utf16(a, b));
    keys
}

fn parse_redacted(path: &str, text: &str, redaction: Redaction) -> Result<Vec<Value>> {
    Ok(parse(path, text)?.into_iter().map(|value| redaction.apply(value, None)).collect())
}

/// Parses the documents of a file, and leaves out the empty ones.
pub(super) fn parse(path: &str, text: &str) -> Result<Vec<Value>> {
    let documents = yaml::parse_all(text, Dialect::Kubectl).map_err(|error| error.in_origin(path))?;
    Ok(documents.into_iter().filter(|value| !value.is_null()).collect())
}

/// Compares the documents of a file that is in both trees. They must be redacted already.
pub(super) fn compare(file: String, mut left: Vec<Value>, mut right: Vec<Value>) -> Entry {
    if left.len() <= 1 && right.len() <= 1 {
        let left = left.pop().unwrap_or_default();
        let right = right.pop().unwrap_or_default();
        return if left == right { Entry::Same { file } } else { Entry::Changed { file, left, right, docs: None } };
    }
    let docs = pair_documents(&by_key(&left), &by_key(&right));
    if docs.iter().all(|document| matches!(document, Document::Same { .. })) {
        return Entry::Same { file };
    }
    Entry::Changed { file, left: Value::Array(left), right: Value::Array(right), docs: Some(docs) }
}

/// Indexes documents by `kind|namespace|name`, or by position if they have neither a kind nor a name.
fn by_key(documents: &[Value]) -> BTreeMap<String, &Value> {
    let key = |index: usize, document: &Value| {
        let metadata = document.get("metadata");
        let parts = [document.get("kind"), metadata.get("namespace"), metadata.get("name")];
        match parts.map(text) {
            ["", _, ""] => format!(":doc:{index}"),
            parts => parts.join("|"),
        }
    };
    documents.iter().enumerate().map(|(index, document)| (key(index, document), document)).collect()
}

fn pair_documents(left: &BTreeMap<String, &Value>, right: &BTreeMap<String, &Value>) -> Vec<Document> {
    let side = |documents: &BTreeMap<String, &Value>, key: &str| documents.get(key).map(|value| (*value).clone());
    let pair = |key: String| match (side(left, &key), side(right, &key)) {
        (Some(left), Some(right)) if left == right => Document::Same { key },
        (Some(left), Some(right)) => Document::Changed { key, left, right },
        (Some(left), None) => Document::MissingRight { key, left },
        (None, right) => Document::MissingLeft { key, right: right.unwrap_or_default() },
    };
    sorted_keys(left, right).into_iter().cloned().map(pair).collect()
}
