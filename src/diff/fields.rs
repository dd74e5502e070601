//! The fields in which two versions of an object differ.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, TextDiff};

use super::objects::Change;
use super::secrets::{is_token, redact_tokens};
use crate::manifest::value::Value;
use crate::manifest::{FieldPath, yaml};

/// The fields by which the items of two lists may be paired, like the merge keys of a strategic merge patch. The first
/// one is used that every item has, with a value that is unique within its list.
const MERGE_KEYS: [&[&str]; 10] = [
    &["name"],
    &["metadata", "name"],
    &["mountPath"],
    &["containerPort"],
    &["port"],
    &["host"],
    &["secretKey"],
    &["key"],
    &["path"],
    &["recipient"],
];
const CONTEXT_LINES: usize = 2;
/// The time that one diff may spend on aligning lines of text and unnamed list items. After that, alignment is coarser:
/// the diff may be longer than needed, but it still shows every change.
const ALIGNMENT_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub path: String,
    pub change: Change,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub left: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub right: Value,
    /// True if a secret value or ciphertext changed. `left` and `right` are then null.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// A unified diff, if the field is a string of several lines. `left` and `right` are then null.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
}

pub struct Comparer {
    path: FieldPath,
    changes: Vec<FieldChange>,
    deadline: Instant,
}

impl Comparer {
    pub fn new() -> Self {
        Comparer { path: FieldPath::default(), changes: Vec::new(), deadline: Instant::now() + ALIGNMENT_TIME }
    }

    /// Lists the fields that differ. The caller must have replaced secret values by tokens, or they would be shown.
    pub fn compare(&mut self, left: &Value, right: &Value) -> Vec<FieldChange> {
        self.values(left, right);
        std::mem::take(&mut self.changes)
    }

    fn optional_values(&mut self, left: Option<&Value>, right: Option<&Value>) {
        match (left, right) {
            (Some(left), Some(right)) => self.values(left, right),
            (Some(left), None) => self.record(Change::Removed).left = redact_tokens(left),
            (None, Some(right)) => self.record(Change::Added).right = redact_tokens(right),
            (None, None) => {}
        }
    }

    fn values(&mut self, left: &Value, right: &Value) {
        match (left, right) {
            (Value::Object(_), Value::Object(_)) => self.mappings(left, right),
            (Value::Array(left), Value::Array(right)) => self.lists(left, right),
            _ if left == right => {}
            _ if is_token(left) || is_token(right) => self.record(Change::Changed).hidden = true,
            (Value::String(left), Value::String(right)) if left.contains('\n') || right.contains('\n') => {
                self.record(Change::Changed).lines = self.lines(left, right);
            }
            _ => {
                let change = self.record(Change::Changed);
                change.left = redact_tokens(left);
                change.right = redact_tokens(right);
            }
        }
    }

    fn mappings(&mut self, left: &Value, right: &Value) {
        let mut members = BTreeMap::<&str, (Option<&Value>, Option<&Value>)>::new();
        for (key, value) in left.members() {
            members.entry(key).or_default().0 = Some(value);
        }
        for (key, value) in right.members() {
            members.entry(key).or_default().1 = Some(value);
        }
        for (key, (left, right)) in members {
            let mark = self.path.enter_key(key);
            self.optional_values(left, right);
            self.path.leave(mark);
        }
    }

    fn lists(&mut self, left: &[Value], right: &[Value]) {
        for merge_key in MERGE_KEYS {
            if let Some(left) = by_name(left, merge_key)
                && let Some(right) = by_name(right, merge_key)
            {
                self.named_items(&left, &right);
                return;
            }
        }
        if left != right {
            self.unnamed_items(left, right);
        }
    }

    fn named_items(&mut self, left: &Named, right: &Named) {
        for name in left.keys().chain(right.keys().filter(|name| !left.contains_key(*name))) {
            self.item(name, left.get(name).copied(), right.get(name).copied());
        }
        let before = shared_names(left, right);
        let after = shared_names(right, left);
        if before != after {
            let change = self.record(Change::Reordered);
            change.left = before;
            change.right = after;
        }
    }

    /// Aligns equal items first, so that one insertion does not make all later items differ.
    fn unnamed_items(&mut self, left: &[Value], right: &[Value]) {
        let [old, new] = [left, right].map(|items| items.iter().map(yaml::serialize_with_nulls).collect::<Vec<_>>());
        for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(self.deadline)) {
            let (tag, mut old, mut new) = step.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            // Pair the items of the two ranges in order. What remains of the longer range was removed or added.
            for _ in 0..old.len().max(new.len()) {
                let from = old.next();
                let to = new.next();
                let index = to.or(from).unwrap_or_default();
                self.item(index, from.and_then(|at| left.get(at)), to.and_then(|at| right.get(at)));
            }
        }
    }

    fn item(&mut self, label: impl Display, left: Option<&Value>, right: Option<&Value>) {
        let mark = self.path.enter_item(label);
        self.optional_values(left, right);
        self.path.leave(mark);
    }

    fn lines(&self, left: &str, right: &str) -> Vec<String> {
        let diff = TextDiff::configure().deadline(self.deadline).diff_lines(left, right);
        let mut unified = diff.unified_diff();
        unified.context_radius(CONTEXT_LINES).missing_newline_hint(left.ends_with('\n') != right.ends_with('\n'));
        unified.to_string().split_terminator('\n').map(str::to_owned).collect()
    }

    /// Adds a change at the current path, and returns it for the caller to fill in.
    fn record(&mut self, change: Change) -> &mut FieldChange {
        self.changes.push_mut(FieldChange {
            path: self.path.as_str().to_owned(),
            change,
            left: Value::Null,
            right: Value::Null,
            hidden: false,
            lines: Vec::new(),
        })
    }
}

/// The items of a list by name, in the order of the list.
type Named<'a> = IndexMap<String, &'a Value>;

/// Indexes the items by their value at `path`. `None` if an item has no string or integer there, if that value is
/// secret, or if two items share it.
fn by_name<'a>(items: &'a [Value], path: &[&str]) -> Option<Named<'a>> {
    let name = |item: &Value| match item.at(path) {
        Value::Int(number) => Some(number.to_string()),
        name if is_token(name) => None,
        name => name.as_str().map(str::to_owned),
    };
    let named: Named = items.iter().map(|item| Some((name(item)?, item))).collect::<Option<_>>()?;
    (named.len() == items.len()).then_some(named)
}

/// The names of `items` that `other` also has, in the order of `items`.
fn shared_names(items: &Named, other: &Named) -> Value {
    let shared = items.keys().filter(|name| other.contains_key(*name));
    Value::Array(shared.map(|name| Value::from(name.as_str())).collect())
}
