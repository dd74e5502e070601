//! The one result from which every diff format and the counts are produced.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::counts::Counts;
use super::objects::{self, ObjectChange, Side};
use super::structural::{self, Diff, Entry};
use super::{Redaction, markdown, secrets, terminal};
use crate::base::edition::Rule;
use crate::base::failure::Result;
use crate::manifest::Rendered;
use crate::manifest::draw::RandomFields;
use crate::manifest::value::Value;

/// What is known of the right side beyond its files. By default, each difference is a plain change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// The names of the secrets that the right side's render encrypted. Their ciphertext is new on every run.
    pub(super) encrypted: BTreeSet<String>,
    /// The right side may hold placeholders where the left has secret values.
    pub(super) placeholders: bool,
    /// The fields that charts drew at random for the right side. A change to one of them is a risk.
    pub(super) random: RandomFields,
    /// A null member differs from an absent one.
    pub(super) keeps_nulls: bool,
}

impl Options {
    /// The options for a render that will not be published. Its placeholders and its newly encrypted values do not
    /// count as changes.
    pub fn for_preview(rendered: &Rendered) -> Self {
        let encrypted = rendered.encrypted.iter().cloned().collect();
        Options { encrypted, placeholders: true, ..Options::for_render(rendered) }
    }

    pub fn for_render(rendered: &Rendered) -> Self {
        let keeps_nulls = rendered.edition.has(Rule::KeepNulls);
        Options { random: rendered.random_fields(), keeps_nulls, ..Options::default() }
    }

    /// The options for what a commit changes.
    pub fn for_commit(random: RandomFields) -> Self {
        Options { random, keeps_nulls: true, ..Options::default() }
    }
}

/// The differences between two trees, by file and by object. It holds no Secret value. Its JSON is that of [`Diff`],
/// with more members.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub files: Diff,
    pub counts: Counts,
    /// Sorted by app.
    pub objects: Vec<ObjectChange>,
    /// How many objects hold newly encrypted values or placeholders, which could not be compared.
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

    /// Fails with `YamlParseError` if a file of `left` is not YAML and has to be parsed, because `right` has different
    /// text at the same path. The files of `right` are not checked.
    pub fn check_syntax(
        left: &BTreeMap<String, impl AsRef<str>>,
        right: &BTreeMap<String, impl AsRef<str>>,
    ) -> Result<()> {
        for (path, text) in left {
            let text = text.as_ref();
            if right.get(path).is_some_and(|other| other.as_ref() != text) {
                structural::parse(path, text)?;
            }
        }
        Ok(())
    }

    pub(super) fn risk_count(&self) -> usize {
        self.objects.iter().map(|object| object.risks.len()).sum()
    }

    /// The report as text, without colours and with no line break at the end.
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

/// A [`Report`] under construction, to which files are added one path at a time.
#[derive(Default)]
struct Comparison<'a> {
    entries: Vec<Entry>,
    before: Side<'a>,
    after: Side<'a>,
    uncompared: usize,
}

impl<'a> Comparison<'a> {
    fn add(&mut self, path: &'a str, left: Option<&str>, right: Option<&str>, options: &'a Options) {
        let file = path.to_owned();
        if left == right {
            self.entries.push(Entry::Same { file });
            return;
        }
        let parse = |text: Option<&str>| text.and_then(|text| structural::parse(path, text).ok()).unwrap_or_default();
        let before = parse(left);
        let mut after = parse(right);
        self.uncompared += secrets::restore_old_values(&before, &mut after, options);
        let redaction = Redaction { keeps_nulls: options.keeps_nulls, ..Redaction::default() };
        let redact =
            |documents: &[Value]| documents.iter().map(|document| redaction.apply(document.clone(), None)).collect();
        let mut entry = match (left, right) {
            (None, _) => Entry::MissingLeft { file },
            (_, None) => Entry::MissingRight { file },
            _ => structural::compare(file, redact(&before), redact(&after)),
        };
        secrets::hide_in_entry(&mut entry);
        self.entries.push(entry);
        self.before.add(path, before, redaction, &[]);
        self.after.add(path, after, redaction, options.random.get(path).map_or(&[], Vec::as_slice));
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
                // Entries are compared after redaction, so a change to Secret values alone shows only in `objects`.
                Entry::Same { file } if touched.contains(file.as_str()) => counts.changed += 1,
                Entry::Same { .. } => {}
            }
        }
        Report { files: Diff { entries: self.entries }, counts, objects, uncompared: self.uncompared }
    }
}
