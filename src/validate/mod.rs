//! Judges a render before it is written or pushed. These are pure functions: they read no file, run no program and
//! need no cluster.

mod argocd;
mod checks;
pub mod kubeconform;
mod plaintext;
mod references;
mod report;
mod schema;
mod structural;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use argocd::Destination;
pub use checks::Silence;
pub use report::{Coverage, Issue, Report, Severity};
pub use schema::Crd;

use self::checks::{Check, Findings};
use crate::api::reason;
use crate::manifest::{File, Identity, Rendered};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// Check fields and types against the built-in schemas and CRDs.
    pub schema: bool,
    /// Run kubeconform.
    pub strict: bool,
    /// For `schema`. The render's own CRDs come first.
    pub crds: Vec<Crd>,
    /// This and the next two are kubeconform's.
    pub ignore_missing_schemas: bool,
    pub k8s_version: Option<String>,
    pub schema_locations: Vec<String>,
    /// Each is the text of a [`Silence`].
    pub silence: Vec<String>,
    pub deny_warnings: bool,
    /// Where the render is pushed, if it is. Output from which Argo CD would lose objects is then an error.
    pub destination: Option<Destination>,
    /// If given, a plaintext Secret is an error unless one of these globs matches its `namespace/name`.
    pub allow_plaintext_secrets: Option<Vec<String>>,
}

/// Runs every check but kubeconform, which `pipeline::validate` adds.
pub fn check(rendered: &Rendered, options: &Options) -> Report {
    let mut report = Report::new(rendered.files.len());
    report.add(reason::STRUCTURAL_VALIDATION_FAILED, structural::structural(&rendered.files));
    let mut findings = Findings::new(&options.silence, &mut report);
    if let Some(allowed) = &options.allow_plaintext_secrets {
        report.add(reason::PLAINTEXT_SECRET, plaintext::plaintext_secrets(rendered, allowed));
    }

    argocd::check(rendered, options.destination.as_ref(), &mut findings);
    references::check(rendered, &mut findings);
    let loses_objects = |check: Check| options.destination.is_some() && check.loses_objects();
    let mut judged = findings.take(|check| if loses_objects(check) { Severity::Error } else { Severity::Warning });
    let warnings = judged.extract_if(.., |issue| issue.severity == Severity::Warning).collect::<Vec<_>>();
    report.add(reason::STRUCTURAL_VALIDATION_FAILED, judged);

    if options.schema {
        let (issues, coverage) = schema::check(&rendered.files, &options.crds, &mut findings);
        report.add(reason::SCHEMA_VALIDATION_FAILED, issues.into_iter().chain(findings.take(|_| Severity::Error)));
        report.schema = Some(coverage);
    }
    let severity = if options.deny_warnings { Severity::Error } else { Severity::Warning };
    report.add(reason::WARNINGS_DENIED, warnings.into_iter().map(|issue| Issue { severity, ..issue }));
    report.issues.extend(render_warnings(rendered));
    report
}

/// Passed on for those who do not see the render's standard error. They have no file, and are never made errors.
fn render_warnings(rendered: &Rendered) -> impl Iterator<Item = Issue> {
    let distinct: BTreeSet<_> = rendered.warnings.iter().collect();
    distinct.into_iter().map(|warning| Issue { severity: Severity::Warning, ..Issue::error("", "", warning) })
}

/// The identity that the object will have: one without a namespace gets its app's.
fn placed<'a>(rendered: &'a Rendered, file: &'a File) -> Identity<'a> {
    let identity = Identity::of(&file.object);
    if identity.namespace.is_empty() {
        Identity { namespace: app_namespace(rendered, file), ..identity }
    } else {
        identity
    }
}

fn app_namespace<'a>(rendered: &'a Rendered, file: &File) -> &'a str {
    file.app.and_then(|app| rendered.apps.get(app)?.namespace.as_deref()).unwrap_or_default()
}

/// The Application object of each app, in the order of the apps. There are none outside an app-of-apps.
fn applications(rendered: &Rendered) -> Vec<Option<&File>> {
    let generated = rendered.files.iter().filter(|file| file.app.is_none());
    let by_name: rustc_hash::FxHashMap<_, _> = generated.map(|file| (Identity::of(&file.object).name, file)).collect();
    rendered.apps.iter().map(|app| by_name.get(app.name.as_str()).copied()).collect()
}

#[cfg(test)]
mod tests;
