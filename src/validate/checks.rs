//! The checks that may be wrong about a project, their names, and how they are silenced.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use super::{Issue, Report, Severity};
use crate::base::text::nearest;
use crate::manifest::File;
use crate::manifest::object::annotation;

/// Lists, with commas between them, the checks to silence for the object that carries it.
const ANNOTATION: &str = "konfig.dev/silence";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// The names are public.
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

    /// Argo CD would drop an object, or fail to read the whole app.
    pub fn loses_objects(self) -> bool {
        matches!(self, Check::SkippedFile | Check::ReadAsChart | Check::AppTooLarge)
    }
}

/// `<check>`, or `<check>:<glob>` for only the findings whose file or subject matches.
#[derive(Clone, Debug)]
pub struct Silence {
    check: Check,
    only: Option<GlobMatcher>,
}

impl FromStr for Silence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, glob) = text.split_once(':').map_or((text, None), |(name, glob)| (name, Some(glob)));
        let Some((check, _)) = NAMES.into_iter().find(|(_, known)| *known == name) else {
            let names = NAMES.map(|(_, name)| name);
            let hint = nearest(name, names)
                .map_or_else(|| format!("they are {}", names.join(", ")), |it| format!("did you mean '{it}'?"));
            return Err(format!("no check is named '{name}'; {hint}"));
        };
        let only = glob.map(Glob::new).transpose().map_err(|error| error.to_string())?;
        Ok(Silence { check, only: only.map(|glob| glob.compile_matcher()) })
    }
}

/// Collects what the checks find, less what is silenced.
pub struct Findings {
    silences: Vec<Silence>,
    found: Vec<(Check, Issue)>,
}

impl Findings {
    /// A silence that cannot be read is an error in `report`.
    pub fn new(silences: &[String], report: &mut Report) -> Self {
        let mut findings = Findings { silences: Vec::new(), found: Vec::new() };
        for silence in silences {
            match silence.parse() {
                Ok(silence) => findings.silences.push(silence),
                Err(why) => report.add("StructuralValidationFailed", [Issue::error("", "validation.silence", why)]),
            }
        }
        findings
    }

    /// `subject` is the name of what the finding is about, such as the Secret that is missing.
    pub fn in_file(&mut self, check: Check, file: &File, path: &str, subject: &str, message: String) {
        let mut silenced = annotation(&file.object, ANNOTATION).unwrap_or_default().split(',');
        if !silenced.any(|name| name.trim() == check.name()) {
            self.add(check, Issue::error(&file.path, path, message), subject);
        }
    }

    pub fn in_folder(&mut self, check: Check, folder: &str, subject: &str, message: String) {
        self.add(check, Issue::error(folder, "", message), subject);
    }

    fn add(&mut self, check: Check, issue: Issue, subject: &str) {
        let matches = |glob: &GlobMatcher| glob.is_match(&issue.file) || glob.is_match(subject);
        if !self.silences.iter().any(|silence| silence.check == check && silence.only.as_ref().is_none_or(matches)) {
            self.found.push((check, issue));
        }
    }

    /// All that was found since the last call, sorted by file.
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
