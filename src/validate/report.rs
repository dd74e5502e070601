//! What validation found, and what it could not look at.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::failure::Failure;

/// How many issues, and how many unchecked kinds, a one-line message names.
const MAX_LISTED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// One error or warning. Its message never holds the value of a Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    /// The file at fault, relative to the output folder. If a whole app is at fault, this is the app's folder. It is
    /// empty if the issue is about neither.
    pub file: String,
    /// The path of the field at fault. It is empty if the issue is not about one field.
    pub path: String,
    pub message: String,
    pub severity: Severity,
    /// The name of the check, by which the issue can be silenced. `None` if it cannot be silenced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
}

impl Issue {
    pub fn error(file: &str, path: &str, message: impl Into<String>) -> Self {
        Issue {
            file: file.to_owned(),
            path: path.to_owned(),
            message: message.into(),
            severity: Severity::Error,
            check: None,
        }
    }

    /// The issue as `<path>: <message> [<check>]`, leaving out the parts that it does not have.
    pub fn without_file(&self) -> String {
        let separator = if self.path.is_empty() { "" } else { ": " };
        let check = self.check.as_ref().map(|check| format!(" [{check}]")).unwrap_or_default();
        format!("{}{separator}{}{check}", self.path, self.message)
    }
}

/// How many objects were checked against a schema, and how many were not. An unchecked object may be invalid.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub checked: usize,
    pub unchecked: usize,
    /// The `<apiVersion> <kind>` of the unchecked objects. It is empty for kubeconform, whose summary has only counts.
    pub unchecked_kinds: BTreeSet<String>,
}

impl Coverage {
    /// The first unchecked kinds, as in ` (argoproj.io/v1alpha1 Application, …)`. The text is empty if there are none.
    pub fn kinds_in_brackets(&self) -> String {
        let mut kinds: Vec<_> = self.unchecked_kinds.iter().take(MAX_LISTED).map(String::as_str).collect();
        if self.unchecked_kinds.len() > MAX_LISTED {
            kinds.push("…");
        }
        if kinds.is_empty() { String::new() } else { format!(" ({})", kinds.join(", ")) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// True if no issue is an error and kubeconform, if it ran, passed. Objects that had no schema may still be
    /// invalid.
    pub valid: bool,
    pub issues: Vec<Issue>,
    /// How many objects the render has.
    pub objects: usize,
    /// What the schema check covered. `None` if it did not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Coverage>,
    /// What kubeconform covered. `None` if it did not run, or printed no summary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubeconform: Option<Coverage>,
    /// Why validation failed, with the tag of the first check that failed. `None` when the render is valid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

impl Report {
    pub(super) fn new(objects: usize) -> Self {
        Report { valid: true, objects, ..Report::default() }
    }

    /// Adds `issues`, and marks the report as failed if it then has errors. `tag` becomes the tag of the failure,
    /// unless the report had failed before.
    pub(super) fn add(&mut self, tag: &str, issues: impl IntoIterator<Item = Issue>) {
        self.issues.extend(issues);
        let errors = self.with(Severity::Error).count();
        if errors > 0 {
            let tag = self.failure.as_ref().map_or(tag, |earlier| &earlier.tag);
            self.fail(Failure::new(tag, format!("{errors} issue(s)")));
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.valid = false;
        self.failure = Some(failure);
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

    /// The number of issues of one severity, followed by the first few. `None` if there are none.
    fn list(&self, severity: Severity, noun: &str) -> Option<String> {
        let count = self.with(severity).count();
        let first: Vec<_> = self.with(severity).take(MAX_LISTED).map(Issue::to_string).collect();
        let more = if count > MAX_LISTED { "; …" } else { "" };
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
