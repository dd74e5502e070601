//! The diff by field as lines of plain text, which the terminal and Markdown formats then dress.

use super::Report;
use super::fields::FieldChange;
use super::objects::{Change, ObjectChange};
use crate::base::text::printable;
use crate::manifest::value::Value;
use crate::manifest::yaml;

/// A longer value or line is shortened to this many characters.
const WIDTH: usize = 400;
/// Of two long values, this much of their common start is kept.
const LEAD_IN: usize = 40;

/// One line, with no control characters.
pub struct Row {
    /// `None` for context.
    pub change: Option<Change>,
    pub depth: usize,
    pub text: String,
}

impl Row {
    fn new(change: impl Into<Option<Change>>, depth: usize, text: &str) -> Self {
        Row { change: change.into(), depth, text: printable(text).into_owned() }
    }

    /// `changed` is the sign of a change in place.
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

/// `1 added, 2 changed, 0 removed`
pub fn totals(report: &Report) -> String {
    let count = |change| report.objects.iter().filter(|object| object.change == change).count();
    let [added, changed, removed] = [Change::Added, Change::Changed, Change::Removed].map(count);
    format!("{added} added, {changed} changed, {removed} removed")
}

/// What the objects do not tell.
pub fn remarks(report: &Report) -> Vec<String> {
    let mut remarks = Vec::new();
    if report.objects.is_empty() && !report.counts.is_empty() {
        remarks.push(format!("Files differ ({}), but the objects in them do not.", report.counts));
    }
    if let count @ 1.. = report.uncompared {
        remarks.push(format!("Values not compared: {count} object(s) hold fresh ciphertext or placeholders."));
    }
    remarks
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
    object.fields.iter().for_each(|change| field(&mut rows, change));
    rows.extend(object.yaml.iter().flat_map(|yaml| yaml.lines()).map(|line| Row::new(Change::Added, 1, &clip(line))));
    rows
}

fn field(rows: &mut Vec<Row>, field: &FieldChange) {
    let FieldChange { change, left, right, .. } = field;
    let path = clip(&field.path);
    let mut say = |text: &str| rows.push(Row::new(*change, 1, format!("{path}: {text}").trim_end()));
    match change {
        _ if field.hidden => say("value changed (not shown)"),
        Change::Reordered => say(&format!("order {}", transition(left, right))),
        Change::Changed if field.lines.is_empty() => say(&transition(left, right)),
        Change::Changed => {
            say("");
            rows.extend(field.lines.iter().map(|line| text_line(line)));
        }
        Change::Added | Change::Removed => {
            let value = if *change == Change::Added { right } else { left };
            let block = block(value);
            say(&if block.is_empty() { clip(&inline(value, false)) } else { String::new() });
            rows.extend(block.lines().map(|line| Row::new(*change, 2, &clip(line))));
        }
    }
}

fn text_line(line: &str) -> Row {
    let (change, text) = match line.split_at_checked(1) {
        Some(("+", text)) => (Some(Change::Added), text),
        Some(("-", text)) => (Some(Change::Removed), text),
        Some((" ", text)) => (None, text),
        _ => (None, line),
    };
    Row::new(change, 2, &clip(text))
}

/// The lines of a value that needs several; otherwise empty.
fn block(value: &Value) -> String {
    match value {
        Value::String(text) if text.contains('\n') => text.clone(),
        _ if value.items().is_empty() && value.members().next().is_none() => String::new(),
        _ => yaml::serialize(value),
    }
}

/// `1.0 → 1.1`. A string is quoted when the other side is none, so that `"80" → 80` shows.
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

fn inline(value: &Value, quote: bool) -> String {
    match value {
        Value::String(text) if !quote && !text.is_empty() && text.trim() == text && !text.contains('→') => {
            text.clone()
        }
        other => serde_json::to_string(other).unwrap_or_default(),
    }
}

pub fn clip(text: &str) -> String {
    match text.char_indices().nth(WIDTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
