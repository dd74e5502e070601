//! What validation found, and what it could not look at.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::failure::Failure;

/// How many issues, and how many unchecked kinds, a one-line message names.
const NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Its message never holds the value of a Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    /// Relative to the output folder. It is an app's folder if no one file is at fault, and empty if no app is.
    pub file: String,
    /// The field, if one is at fault.
    pub path: String,
    pub message: String,
    pub severity: Severity,
    /// The name by which it can be silenced, if it can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
}

impl Issue {
    pub fn error(file: &str, path: &str, message: impl Into<String>) -> Self {
        let (file, path) = (file.to_owned(), path.to_owned());
        Issue { file, path, message: message.into(), severity: Severity::Error, check: None }
    }

    /// `<path>: <message> [<check>]`
    pub fn without_file(&self) -> String {
        let separator = if self.path.is_empty() { "" } else { ": " };
        let check = self.check.as_ref().map(|check| format!(" [{check}]")).unwrap_or_default();
        format!("{}{separator}{}{check}", self.path, self.message)
    }
}

/// How many objects met a schema. Nothing is known about the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub checked: usize,
    pub unchecked: usize,
    /// `<apiVersion> <kind>`. kubeconform does not tell them.
    pub unchecked_kinds: BTreeSet<String>,
}

impl Coverage {
    /// ` (argoproj.io/v1alpha1 Application, …)`, or nothing.
    pub fn kinds_in_brackets(&self) -> String {
        let mut kinds: Vec<_> = self.unchecked_kinds.iter().take(NAMED).map(String::as_str).collect();
        if self.unchecked_kinds.len() > NAMED {
            kinds.push("…");
        }
        if kinds.is_empty() { String::new() } else { format!(" ({})", kinds.join(", ")) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// No issue is an error. This says nothing about objects that had no schema.
    pub valid: bool,
    pub issues: Vec<Issue>,
    pub objects: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Coverage>,
    /// Absent also if kubeconform printed no summary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubeconform: Option<Coverage>,
    /// There unless `valid`. Its tag is that of the first check that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

impl Report {
    pub(super) fn new(objects: usize) -> Self {
        Report { valid: true, objects, ..Report::default() }
    }

    /// If there are errors, and none came before, `tag` becomes the reason.
    pub(super) fn add(&mut self, tag: &str, issues: impl IntoIterator<Item = Issue>) {
        self.issues.extend(issues);
        if let errors @ 1.. = self.with(Severity::Error).count() {
            let tag = self.failure.as_ref().map_or(tag, |earlier| &earlier.tag);
            self.fail(Failure::new(tag, format!("{errors} issue(s)")));
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        (self.valid, self.failure) = (false, Some(failure));
    }

    pub fn with(&self, severity: Severity) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(move |issue| issue.severity == severity)
    }

    /// One line for a status condition.
    pub fn message(&self) -> String {
        let mut parts = Vec::new();
        match (&self.failure, self.list(Severity::Error, "issue(s)")) {
            (_, Some(errors)) => parts.push(errors),
            (Some(failure), None) => parts.push(failure.summary()),
            (None, None) => parts.push(format!("{} file(s) pass structural validation", self.objects)),
        }
        if let Some(coverage @ Coverage { checked, unchecked, .. }) = &self.schema {
            parts.push(format!("schemas: {checked} checked, {unchecked} not checked{}", coverage.kinds_in_brackets()));
        }
        if let Some(Coverage { checked, unchecked, .. }) = &self.kubeconform {
            parts.push(format!("kubeconform: {checked} checked, {unchecked} skipped"));
        }
        parts.extend(self.list(Severity::Warning, "warning(s)"));
        parts.join("; ")
    }

    fn list(&self, severity: Severity, noun: &str) -> Option<String> {
        let count = self.with(severity).count();
        let first: Vec<_> = self.with(severity).take(NAMED).map(Issue::to_string).collect();
        let more = if count > NAMED { "; …" } else { "" };
        (count > 0).then(|| format!("{count} {noun}: {}{more}", first.join("; ")))
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = match (self.file.as_str(), self.path.as_str()) {
            ("", _) => "",
            (_, "") => ": ",
            _ => " ",
        };
        write!(f, "{}{separator}{}", self.file, self.without_file())
    }
}
