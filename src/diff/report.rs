//! The one result from which every diff format and the counts are produced.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::counts::Counts;
use super::objects::{self, ObjectChange, Side};
use super::structural::{self, Diff, Entry};
use super::{Redaction, markdown, secrets, terminal};
use crate::base::failure::Result;
use crate::manifest::Rendered;
use crate::manifest::value::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// The names of the secrets that the right side's render encrypted. Their ciphertext is new on every run.
    pub(super) encrypted: BTreeSet<String>,
    /// The right side may hold placeholders where the left has secret values.
    pub(super) placeholders: bool,
}

impl Options {
    /// For a render that is not published: its fresh ciphertext and placeholder secret values are no change.
    pub fn for_preview(rendered: &Rendered) -> Self {
        Options { encrypted: rendered.encrypted.iter().cloned().collect(), placeholders: true }
    }
}

/// Holds no Secret value. Its JSON is that of [`Diff`], with more members.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub files: Diff,
    pub counts: Counts,
    /// Sorted by app.
    pub objects: Vec<ObjectChange>,
    /// How many objects hold fresh ciphertext or placeholders, whose values could not be compared.
    pub uncompared: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A line per file that differs
    Summary,
    /// The summary, with both sides of each changed file
    Detail,
    /// The fields that change, by app
    Fields,
    /// The fields that change, for a pull-request comment
    Markdown,
    /// Files, objects and fields, for programs
    #[default]
    Json,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Format::Json => "application/json",
            Format::Markdown => "text/markdown; charset=utf-8",
            Format::Summary | Format::Detail | Format::Fields => "text/plain; charset=utf-8",
        }
    }
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        clap::ValueEnum::from_str(name, false).map_err(|_| "format must be json, summary, detail, fields or markdown")
    }
}

impl Report {
    /// Each side maps a path to its text. A file that is not YAML counts as holding no document.
    pub fn new(
        left: &BTreeMap<String, impl AsRef<str>>,
        right: &BTreeMap<String, impl AsRef<str>>,
        options: &Options,
    ) -> Report {
        let mut comparison = Comparison::default();
        for path in structural::sorted_keys(left, right) {
            comparison.add(path, left.get(path).map(AsRef::as_ref), right.get(path).map(AsRef::as_ref), options);
        }
        comparison.finish()
    }

    /// Fails with `YamlParseError` if a file that is to be compared is not YAML.
    pub fn check_syntax(
        left: &BTreeMap<String, impl AsRef<str>>,
        right: &BTreeMap<String, impl AsRef<str>>,
    ) -> Result<()> {
        let differs = |path: &String, text: &str| right.get(path).is_some_and(|other| other.as_ref() != text);
        let mut compared = left.iter().filter(|(path, text)| differs(path, text.as_ref()));
        compared.try_for_each(|(path, text)| structural::parse(path, text.as_ref()).map(drop))
    }

    pub fn risk_count(&self) -> usize {
        self.objects.iter().map(|object| object.risks.len()).sum()
    }

    /// With no line break at the end, and no colour.
    pub fn format(&self, format: Format) -> String {
        match format {
            Format::Summary => self.files.summary(),
            Format::Detail => self.files.detail(),
            Format::Fields => terminal::write(self, false),
            Format::Markdown => markdown::write(self),
            Format::Json => serde_json::to_string_pretty(self).expect("a diff has string keys"),
        }
    }

    /// The `fields` format with ANSI colours.
    pub fn coloured(&self) -> String {
        terminal::write(self, true)
    }
}

#[derive(Default)]
struct Comparison<'a> {
    entries: Vec<Entry>,
    before: Side<'a>,
    after: Side<'a>,
    uncompared: usize,
}

impl<'a> Comparison<'a> {
    fn add(&mut self, path: &'a str, left: Option<&str>, right: Option<&str>, options: &Options) {
        let file = path.to_owned();
        if left == right {
            return self.entries.push(Entry::Same { file });
        }
        let parse = |text: Option<&str>| text.and_then(|text| structural::parse(path, text).ok()).unwrap_or_default();
        let (before, mut after) = (parse(left), parse(right));
        self.uncompared += secrets::carry_over(&before, &mut after, options);
        let redact =
            |documents: &[Value]| documents.iter().map(|it| Redaction::default().apply(it.clone(), None)).collect();
        let mut entry = match (left, right) {
            (None, _) => Entry::MissingLeft { file },
            (_, None) => Entry::MissingRight { file },
            _ => structural::compare(file, redact(&before), redact(&after)),
        };
        secrets::hide_in_entry(&mut entry);
        self.entries.push(entry);
        self.before.add(path, before);
        self.after.add(path, after);
    }

    fn finish(self) -> Report {
        let objects = objects::compare(self.before, self.after);
        let touched: BTreeSet<&str> = objects.iter().map(|object| object.file.as_str()).collect();
        let mut counts = Counts::default();
        for entry in &self.entries {
            match entry {
                Entry::MissingLeft { .. } => counts.added += 1,
                Entry::MissingRight { .. } => counts.removed += 1,
                Entry::Changed { .. } => counts.changed += 1,
                Entry::Same { file } => counts.changed += usize::from(touched.contains(file.as_str())),
            }
        }
        Report { files: Diff { entries: self.entries }, counts, objects, uncompared: self.uncompared }
    }
}
