//! Collects what the named checks find, less what the project has silenced.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use strum::VariantNames;

use super::{Issue, Report, Severity};
use crate::api::reason;
use crate::base::edition::{Edition, Rule};
use crate::base::text::nearest;
pub use crate::manifest::Check;
use crate::manifest::File;
use crate::manifest::object::{annotation, has_generated_name};

/// This annotation silences checks for the object that carries it. Its value is a comma-separated list of their names.
const ANNOTATION: &str = "konfig.dev/silence";

/// A setting that turns a check off. `<check>` silences all of its findings, and `<check>:<glob>` only those whose file
/// or subject matches the glob.
pub struct Silence {
    check: Check,
    only: Option<GlobMatcher>,
}

impl Silence {
    /// Whether this silences a finding of `check` in `file`, which is empty for a warning of the render.
    pub fn covers(&self, check: Check, file: &str, subject: &str) -> bool {
        self.check == check && self.only.as_ref().is_none_or(|glob| glob.is_match(file) || glob.is_match(subject))
    }
}

impl FromStr for Silence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, glob) = match text.split_once(':') {
            Some((name, glob)) => (name, Some(glob)),
            None => (text, None),
        };
        let Ok(check) = name.parse() else {
            let names = Check::VARIANTS;
            let hint = match nearest(name, names.iter().copied()) {
                Some(meant) => format!("did you mean '{meant}'?"),
                None => format!("they are {}", names.join(", ")),
            };
            return Err(format!("no check is named '{name}'; {hint}"));
        };
        let only = glob.map(Glob::new).transpose().map_err(|error| error.to_string())?;
        Ok(Silence { check, only: only.map(|glob| glob.compile_matcher()) })
    }
}

/// Collects what the named checks find, and drops the findings that are silenced.
pub struct Findings {
    silences: Vec<Silence>,
    found: Vec<Finding>,
    /// While this is set, findings are of a sort that is newer than edition 1, even if their check is not.
    pub are_newer: bool,
}

struct Finding {
    check: Check,
    is_newer: bool,
    issue: Issue,
}

impl Findings {
    /// Parses `silences`, and adds an error to `report` for each one that is not valid.
    pub fn new(silences: &[String], report: &mut Report) -> Self {
        let mut findings = Findings { silences: Vec::new(), found: Vec::new(), are_newer: false };
        for silence in silences {
            match silence.parse() {
                Ok(silence) => findings.silences.push(silence),
                Err(why) => {
                    report.add(reason::STRUCTURAL_VALIDATION_FAILED, [Issue::error("", "validation.silence", why)])
                }
            }
        }
        findings
    }

    /// Adds a finding about the field at `path` of a file's object. `subject` is the name of what the finding is about,
    /// such as the Secret that is missing, and is what the glob of a [`Silence`] may match.
    pub fn in_file(&mut self, check: Check, file: &File, path: &str, subject: &str, message: String) {
        let mut silenced = annotation(&file.object, ANNOTATION).unwrap_or_default().split(',');
        if !silenced.any(|name| name.trim() == check.name()) {
            // Before editions, a hook with a generated name gave no file, and so no finding.
            let is_newer = self.are_newer || has_generated_name(&file.object);
            self.add(Finding { check, is_newer, issue: Issue::error(&file.path, path, message) }, subject);
        }
    }

    /// Adds a finding about a whole app or module.
    pub fn in_folder(&mut self, check: Check, folder: &str, subject: &str, message: String) {
        self.add(Finding { check, is_newer: self.are_newer, issue: Issue::error(folder, "", message) }, subject);
    }

    fn add(&mut self, finding: Finding, subject: &str) {
        if !self.silences.iter().any(|silence| silence.covers(finding.check, &finding.issue.file, subject)) {
            self.found.push(finding);
        }
    }

    /// Removes what the `wanted` checks have found, and gives it as issues of this severity, sorted by file.
    pub fn take(&mut self, wanted: impl Fn(Check) -> bool, severity: Severity) -> Vec<Issue> {
        self.take_if(|finding| wanted(finding.check), severity)
    }

    /// Like [`Self::take`], for the findings that `denyWarnings` makes errors in `edition`.
    pub fn take_deniable(&mut self, edition: Edition) -> Vec<Issue> {
        let denies_newer = edition.has(Rule::DenyNewerWarnings);
        self.take_if(|it| it.check.can_be_denied(edition) && (denies_newer || !it.is_newer), Severity::Error)
    }

    fn take_if(&mut self, wanted: impl Fn(&Finding) -> bool, severity: Severity) -> Vec<Issue> {
        self.found.sort_by(|a, b| a.issue.file.cmp(&b.issue.file));
        let named = |Finding { check, issue, .. }| Issue { severity, check: Some(check.name().into()), ..issue };
        self.found.extract_if(.., |finding| wanted(finding)).map(named).collect()
    }
}
