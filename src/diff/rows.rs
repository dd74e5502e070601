//! The changed objects and fields as lines of plain text, to which the terminal and Markdown formats add their markup.

use super::Report;
use super::fields::FieldChange;
use super::objects::{Change, ObjectChange};
use crate::base::text::printable;
use crate::manifest::value::Value;
use crate::manifest::yaml;

/// A longer value or line is shortened to this many characters.
const WIDTH: usize = 400;
/// When two long values start alike, they are shown from this many characters before their first difference.
const LEAD_IN: usize = 40;

/// One line, with no control characters.
pub struct Row {
    /// `None` for a line that did not change and is shown as context.
    pub change: Option<Change>,
    pub depth: usize,
    pub text: String,
}

impl Row {
    fn new(change: impl Into<Option<Change>>, depth: usize, text: &str) -> Self {
        Row { change: change.into(), depth, text: printable(text).into_owned() }
    }

    /// The indented text after a sign: `+` for an addition, `-` for a removal, and `changed` for a change in place.
    pub fn with_sign(&self, changed: char) -> String {
        let sign = match self.change {
            Some(Change::Added) => '+',
            Some(Change::Removed) => '-',
            Some(Change::Changed | Change::Reordered) => changed,
            None => ' ',
        };
        format!("{sign} {:indent$}{}", "", self.text, indent = 2 * self.depth)
    }
}

/// Counts the objects, as in `1 added, 2 changed, 0 removed`.
pub fn totals(report: &Report) -> String {
    let count = |change| report.objects.iter().filter(|object| object.change == change).count();
    let [added, changed, removed] = [Change::Added, Change::Changed, Change::Removed].map(count);
    format!("{added} added, {changed} changed, {removed} removed")
}

/// Sentences about what the list of objects does not show: files that differ although their objects do not, and values
/// that could not be compared.
pub fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if report.objects.is_empty() && !report.counts.is_empty() {
        notes.push(format!("Files differ ({}), but the objects in them do not.", report.counts));
    }
    let count = report.uncompared;
    if count > 0 {
        notes.push(format!("Values not compared: {count} object(s) hold fresh ciphertext or placeholders."));
    }
    notes
}

pub fn by_app(report: &Report) -> impl Iterator<Item = (&str, &[ObjectChange])> {
    let groups = report.objects.chunk_by(|a, b| a.app == b.app);
    groups.filter_map(|objects| Some((app_name(&objects.first()?.app), objects)))
}

pub fn app_name(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

pub fn heading(object: &ObjectChange) -> Row {
    let origin = object.moved_from.as_ref().map(|app| format!(" (moved from {})", app_name(app))).unwrap_or_default();
    Row::new(object.change, 0, &clip(&format!("{}{origin}", object.title())))
}

/// The changed fields, or the text of a new object.
pub fn details(object: &ObjectChange) -> Vec<Row> {
    let mut rows = Vec::new();
    for field in &object.fields {
        push_field(&mut rows, field);
    }
    if let Some(yaml) = &object.yaml {
        rows.extend(yaml.lines().map(|line| Row::new(Change::Added, 1, &clip(line))));
    }
    rows
}

fn push_field(rows: &mut Vec<Row>, field: &FieldChange) {
    let FieldChange { change, left, right, .. } = field;
    let path = clip(&field.path);
    let mut push_path_with = |text: &str| rows.push(Row::new(*change, 1, format!("{path}: {text}").trim_end()));
    match change {
        _ if field.hidden => push_path_with("value changed (not shown)"),
        Change::Reordered => push_path_with(&format!("order {}", transition(left, right))),
        Change::Changed if field.lines.is_empty() => push_path_with(&transition(left, right)),
        Change::Changed => {
            push_path_with("");
            rows.extend(field.lines.iter().map(|line| unified_diff_row(line)));
        }
        Change::Added | Change::Removed => {
            let value = if *change == Change::Added { right } else { left };
            let block = block(value);
            if block.is_empty() {
                push_path_with(&clip(&inline(value, false)));
            } else {
                push_path_with("");
                rows.extend(block.lines().map(|line| Row::new(*change, 2, &clip(line))));
            }
        }
    }
}

fn unified_diff_row(line: &str) -> Row {
    let (change, text) = match line.split_at_checked(1) {
        Some(("+", text)) => (Some(Change::Added), text),
        Some(("-", text)) => (Some(Change::Removed), text),
        Some((" ", text)) => (None, text),
        _ => (None, line),
    };
    Row::new(change, 2, &clip(text))
}

/// The text of a value that is shown on lines of its own: a string with line breaks, or a collection that is not empty.
/// For any other value the result is empty.
fn block(value: &Value) -> String {
    match value {
        Value::String(text) if text.contains('\n') => text.clone(),
        _ if value.items().is_empty() && value.members().next().is_none() => String::new(),
        _ => yaml::serialize_with_nulls(value),
    }
}

/// Shows a change as `1.0 → 1.1`. If only one side is a string, it is quoted, so that `"80" → 80` is visible.
fn transition(left: &Value, right: &Value) -> String {
    let quote = left.as_str().is_some() != right.as_str().is_some();
    let (left, right) = (inline(left, quote), inline(right, quote));
    let common = left.chars().zip(right.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if left.len().max(right.len()) > WIDTH { common.saturating_sub(LEAD_IN) } else { 0 };
    let from_difference = |text: &str| match skipped {
        0 => clip(text),
        _ => clip(&format!("…{}", text.chars().skip(skipped).collect::<String>())),
    };
    format!("{} → {}", from_difference(&left), from_difference(&right))
}

/// A value on one line, as JSON. A string goes without quotes unless `quote` is set or it would be unclear without
/// them.
fn inline(value: &Value, quote: bool) -> String {
    match value {
        Value::String(text) if !quote && !text.is_empty() && text.trim() == text && !text.contains('→') => {
            text.clone()
        }
        other => serde_json::to_string(other).unwrap_or_default(),
    }
}

/// Cuts `text` to [`WIDTH`] characters, and adds an ellipsis if it was longer.
pub fn clip(text: &str) -> String {
    match text.char_indices().nth(WIDTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
