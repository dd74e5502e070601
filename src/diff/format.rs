//! The structural diff as text, in the three formats of konfig.ts.

use super::structural::{Diff, Document, Entry};
use crate::manifest::value::Value;
use crate::manifest::yaml;

impl Diff {
    /// A line per file that differs.
    pub fn summary(&self) -> String {
        self.entries.iter().filter_map(headline).collect::<Vec<_>>().join("\n")
    }

    /// The summary, with both sides under each changed file.
    pub fn detail(&self) -> String {
        let mut lines = Vec::new();
        for entry in &self.entries {
            lines.extend(headline(entry));
            match entry {
                Entry::Changed { docs: Some(docs), .. } => {
                    for document in docs {
                        push_document(&mut lines, document);
                    }
                }
                Entry::Changed { left, right, .. } => push_sides(&mut lines, left, right, "  "),
                _ => {}
            }
        }
        lines.join("\n")
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a diff has string keys")
    }
}

fn headline(entry: &Entry) -> Option<String> {
    match entry {
        Entry::Same { .. } => None,
        Entry::MissingLeft { file } => Some(format!("+ {file}")),
        Entry::MissingRight { file } => Some(format!("- {file}")),
        Entry::Changed { file, .. } => Some(format!("~ {file}")),
    }
}

fn push_document(lines: &mut Vec<String>, document: &Document) {
    match document {
        Document::Same { .. } => {}
        Document::MissingLeft { key, .. } => lines.push(format!("  [doc {key}] MissingLeft")),
        Document::MissingRight { key, .. } => lines.push(format!("  [doc {key}] MissingRight")),
        Document::Changed { key, left, right } => {
            lines.push(format!("  [doc {key}] Changed"));
            push_sides(lines, left, right, "    ");
        }
    }
}

fn push_sides(lines: &mut Vec<String>, left: &Value, right: &Value, indent: &str) {
    for (name, value) in [("left", left), ("right", right)] {
        lines.push(format!("{indent}{name}:"));
        lines.extend(yaml::serialize_with_nulls(value).lines().map(|line| format!("{indent}  {line}")));
    }
}
