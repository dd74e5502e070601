//! The named checks, and how they are silenced. Each can report something that is fine in a given cluster, so a project
//! may turn it off.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use super::{Issue, Report, Severity};
use crate::api::reason;
use crate::base::text::nearest;
use crate::manifest::File;
use crate::manifest::object::annotation;

/// This annotation silences checks for the object that carries it. Its value is a comma-separated list of their names.
const ANNOTATION: &str = "konfig.dev/silence";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Check {
    NotEmitted,
    MissingSecret,
    MissingConfigMap,
    MissingKey,
    MissingServiceAccount,
    MissingClaim,
    SelectsNoPod,
    SharedObject,
    LateProvider,
    SkippedFile,
    ReadAsChart,
    AppTooLarge,
    ObjectTooLarge,
    RepeatedObject,
    ReadAsList,
    ApplicationSource,
    UnknownField,
}

/// Users write these names in their settings and annotations, so they must not change.
const NAMES: [(Check, &str); 17] = [
    (Check::NotEmitted, "not-emitted"),
    (Check::MissingSecret, "missing-secret"),
    (Check::MissingConfigMap, "missing-configmap"),
    (Check::MissingKey, "missing-key"),
    (Check::MissingServiceAccount, "missing-serviceaccount"),
    (Check::MissingClaim, "missing-claim"),
    (Check::SelectsNoPod, "selects-no-pod"),
    (Check::SharedObject, "shared-object"),
    (Check::LateProvider, "late-provider"),
    (Check::SkippedFile, "skipped-file"),
    (Check::ReadAsChart, "read-as-chart"),
    (Check::AppTooLarge, "app-too-large"),
    (Check::ObjectTooLarge, "object-too-large"),
    (Check::RepeatedObject, "repeated-object"),
    (Check::ReadAsList, "read-as-list"),
    (Check::ApplicationSource, "application-source"),
    (Check::UnknownField, "unknown-field"),
];

impl Check {
    fn name(self) -> &'static str {
        NAMES.iter().find(|(check, _)| *check == self).map_or("", |(_, name)| name)
    }

    /// Whether a finding of this check means that Argo CD would drop an object, or fail to read the whole app.
    pub fn loses_objects(self) -> bool {
        matches!(self, Check::SkippedFile | Check::ReadAsChart | Check::AppTooLarge)
    }
}

/// A setting that turns a check off. `<check>` silences all of its findings, and `<check>:<glob>` only those whose file
/// or subject matches the glob.
pub struct Silence {
    check: Check,
    only: Option<GlobMatcher>,
}

impl FromStr for Silence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, glob) = match text.split_once(':') {
            Some((name, glob)) => (name, Some(glob)),
            None => (text, None),
        };
        let Some((check, _)) = NAMES.into_iter().find(|(_, known)| *known == name) else {
            let names = NAMES.map(|(_, name)| name);
            let hint = match nearest(name, names) {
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
    found: Vec<(Check, Issue)>,
}

impl Findings {
    /// Parses `silences`, and adds an error to `report` for each one that is not valid.
    pub fn new(silences: &[String], report: &mut Report) -> Self {
        let mut findings = Findings { silences: Vec::new(), found: Vec::new() };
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
            self.add(check, Issue::error(&file.path, path, message), subject);
        }
    }

    /// Adds a finding about a whole app or module.
    pub fn in_folder(&mut self, check: Check, folder: &str, subject: &str, message: String) {
        self.add(check, Issue::error(folder, "", message), subject);
    }

    fn add(&mut self, check: Check, issue: Issue, subject: &str) {
        let matches = |glob: &GlobMatcher| glob.is_match(&issue.file) || glob.is_match(subject);
        if !self.silences.iter().any(|silence| silence.check == check && silence.only.as_ref().is_none_or(matches)) {
            self.found.push((check, issue));
        }
    }

    /// Removes and returns all that was found since the last call, sorted by file. `severity` rates each check.
    pub fn take(&mut self, severity: impl Fn(Check) -> Severity) -> Vec<Issue> {
        self.found.sort_by(|(_, a), (_, b)| a.file.cmp(&b.file));
        let named = |(check, issue): (Check, Issue)| Issue {
            severity: severity(check),
            check: Some(check.name().into()),
            ..issue
        };
        self.found.drain(..).map(named).collect()
    }
}
