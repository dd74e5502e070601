//! The fields in which two versions of an object differ.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, TextDiff};

use super::objects::Change;
use super::secrets::{is_token, shown};
use crate::manifest::value::Value;
use crate::manifest::{FieldPath, yaml};

/// What may name the items of a list. The first that tells them all apart, on both sides, is used.
const ITEM_NAMES: [&[&str]; 10] = [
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
/// After this long in all, lines and unnamed items are aligned more coarsely. The result is still complete.
const ALIGNMENT_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub path: String,
    pub change: Change,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub left: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub right: Value,
    /// A secret value or ciphertext changed. Neither side is given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// For text of several lines, a unified diff in place of the sides.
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

    /// Secret values must have been turned into tokens.
    pub fn compare(&mut self, left: &Value, right: &Value) -> Vec<FieldChange> {
        self.both(left, right);
        std::mem::take(&mut self.changes)
    }

    fn either(&mut self, left: Option<&Value>, right: Option<&Value>) {
        match (left, right) {
            (Some(left), Some(right)) => self.both(left, right),
            (Some(left), None) => self.record(Change::Removed).left = shown(left),
            (None, Some(right)) => self.record(Change::Added).right = shown(right),
            (None, None) => {}
        }
    }

    fn both(&mut self, left: &Value, right: &Value) {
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
                (change.left, change.right) = (shown(left), shown(right));
            }
        }
    }

    fn mappings(&mut self, left: &Value, right: &Value) {
        let mut members = BTreeMap::<&str, (Option<&Value>, Option<&Value>)>::new();
        left.members().for_each(|(key, value)| members.entry(key).or_default().0 = Some(value));
        right.members().for_each(|(key, value)| members.entry(key).or_default().1 = Some(value));
        for (key, (left, right)) in members {
            let mark = self.path.enter_key(key);
            self.either(left, right);
            self.path.leave(mark);
        }
    }

    fn lists(&mut self, left: &[Value], right: &[Value]) {
        match ITEM_NAMES.iter().find_map(|name| Some((by_name(left, name)?, by_name(right, name)?))) {
            Some((left, right)) => self.named_items(&left, &right),
            None if left == right => {}
            None => self.unnamed_items(left, right),
        }
    }

    fn named_items(&mut self, left: &Named, right: &Named) {
        for name in left.keys().chain(right.keys().filter(|name| !left.contains_key(*name))) {
            self.item(name, left.get(name).copied(), right.get(name).copied());
        }
        let order = |of: &Named, also_in: &Named| {
            Value::Array(
                of.keys().filter(|name| also_in.contains_key(*name)).map(|name| name.as_str().into()).collect(),
            )
        };
        let (before, after) = (order(left, right), order(right, left));
        if before != after {
            let change = self.record(Change::Reordered);
            (change.left, change.right) = (before, after);
        }
    }

    /// Aligns equal items first, so that one insertion does not make all later items differ.
    fn unnamed_items(&mut self, left: &[Value], right: &[Value]) {
        let [old, new] = [left, right].map(|items| items.iter().map(yaml::serialize).collect::<Vec<_>>());
        for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(self.deadline)) {
            let (tag, mut old, mut new) = step.as_tag_tuple();
            let count = if tag == DiffTag::Equal { 0 } else { old.len().max(new.len()) };
            for (from, to) in (0..count).map(|_| (old.next(), new.next())) {
                let index = to.or(from).unwrap_or_default();
                self.item(index, from.and_then(|at| left.get(at)), to.and_then(|at| right.get(at)));
            }
        }
    }

    fn item(&mut self, label: impl Display, left: Option<&Value>, right: Option<&Value>) {
        let mark = self.path.enter_item(label);
        self.either(left, right);
        self.path.leave(mark);
    }

    fn lines(&self, left: &str, right: &str) -> Vec<String> {
        let diff = TextDiff::configure().deadline(self.deadline).diff_lines(left, right);
        let mut unified = diff.unified_diff();
        unified.context_radius(CONTEXT_LINES).missing_newline_hint(left.ends_with('\n') != right.ends_with('\n'));
        unified.to_string().split_terminator('\n').map(str::to_owned).collect()
    }

    fn record(&mut self, change: Change) -> &mut FieldChange {
        let (path, left, right) = (self.path.as_str().to_owned(), Value::Null, Value::Null);
        self.changes.push_mut(FieldChange { path, change, left, right, hidden: false, lines: Vec::new() })
    }
}

type Named<'a> = IndexMap<String, &'a Value>;

/// The items under their names, if each has one of its own at `path`.
fn by_name<'a>(items: &'a [Value], path: &[&str]) -> Option<Named<'a>> {
    let name = |item: &Value| match item.at(path) {
        Value::Int(number) => Some(number.to_string()),
        name if is_token(name) => None,
        name => name.as_str().map(str::to_owned),
    };
    let named: Named = items.iter().map(|item| Some((name(item)?, item))).collect::<Option<_>>()?;
    (named.len() == items.len()).then_some(named)
}
