//! Validates a render before it is written or pushed. These are pure functions: they read no file, run no program and
//! need no cluster.

mod application_source;
mod argocd;
mod checks;
pub mod kubeconform;
mod names;
mod plaintext;
mod references;
mod report;
mod schema;
mod structural;

use serde::{Deserialize, Serialize};

pub use application_source::{Destination, Layout};
pub use checks::Silence;
pub use report::{Coverage, Issue, Report, Severity};
pub use schema::Crd;

use self::checks::{Check, Findings};
use crate::api::reason;
use crate::manifest::{File, Identity, Rendered, Warning};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// Check fields and types against the built-in schemas and CRDs.
    pub schema: bool,
    /// Also run kubeconform. `pipeline::validate` does that, since [`check`] runs no program.
    pub strict: bool,
    /// More CRDs for the `schema` check. If the render has a CRD for the same kind, that one is used.
    pub crds: Vec<Crd>,
    /// Passed to kubeconform as `-ignore-missing-schemas`.
    pub ignore_missing_schemas: bool,
    /// Passed to kubeconform as `-kubernetes-version`.
    pub k8s_version: Option<String>,
    /// Each is passed to kubeconform as `-schema-location`.
    pub schema_locations: Vec<String>,
    /// The checks to silence, each written as a [`Silence`] is parsed.
    pub silence: Vec<String>,
    /// Make the warnings of the checks errors.
    pub deny_warnings: bool,
    /// Where the render will be pushed. If this is set, output from which Argo CD would lose objects is an error and
    /// not a warning.
    pub destination: Option<Destination>,
    /// Where `konfig build` writes the render. It stands in for `destination` on the command line.
    pub layout: Option<Layout>,
    /// If given, a plaintext Secret is an error unless one of these globs matches its `namespace/name`.
    pub allow_plaintext_secrets: Option<Vec<String>>,
}

impl Options {
    /// Whether kubeconform runs and gets schemas over the network, as it does if no location is given.
    pub fn downloads_schemas(&self) -> bool {
        let is_remote = |location: &String| location == "default" || location.starts_with("http");
        self.strict && (self.schema_locations.is_empty() || self.schema_locations.iter().any(is_remote))
    }
}

/// Runs every check but kubeconform, which `pipeline::validate` adds.
pub fn check(rendered: &Rendered, options: &Options) -> Report {
    let mut report = Report::new(rendered.files.len());
    report.add(reason::STRUCTURAL_VALIDATION_FAILED, structural::check(rendered));
    let mut findings = Findings::new(&options.silence, &mut report);
    if let Some(allowed) = &options.allow_plaintext_secrets {
        report.add(reason::PLAINTEXT_SECRET, plaintext::check(rendered, allowed));
    }

    argocd::check(rendered, &mut findings);
    application_source::check(rendered, options, &mut findings);
    references::check(rendered, &mut findings);
    let loses_objects = |check: Check| options.destination.is_some() && check.loses_objects();
    report.add(reason::STRUCTURAL_VALIDATION_FAILED, findings.take(loses_objects, Severity::Error));

    if options.schema {
        let (issues, coverage) = schema::check(&rendered.files, &options.crds, &mut findings);
        let unknown_fields = findings.take(|check| check == Check::UnknownField, Severity::Error);
        report.add(reason::SCHEMA_VALIDATION_FAILED, issues.into_iter().chain(unknown_fields));
        report.schema = Some(coverage);
    }
    // Warnings are added last, so that `WarningsDenied` is the reason only if nothing else failed.
    let unnamed = add_render_warnings(rendered, &mut findings);
    if options.deny_warnings {
        report.add(reason::WARNINGS_DENIED, findings.take_deniable(rendered.edition));
    }
    report.issues.extend(findings.take(|_| true, Severity::Warning).into_iter().chain(unnamed));
    report
}

/// Makes findings of the render's own warnings, which name no file. Gives those that belong to no check, as issues.
fn add_render_warnings(rendered: &Rendered, findings: &mut Findings) -> Vec<Issue> {
    let mut unnamed = Vec::new();
    for Warning { check, subject, message } in &rendered.warnings {
        match check {
            Some(check) => findings.in_folder(*check, "", subject, message.clone()),
            None => unnamed.push(Issue { severity: Severity::Warning, ..Issue::error("", "", message) }),
        }
    }
    unnamed
}

/// The identity that the object will have in the cluster. An object without a namespace gets that of its app.
fn applied_identity<'a>(rendered: &'a Rendered, file: &'a File) -> Identity<'a> {
    let identity = Identity::of(&file.object);
    if identity.namespace.is_empty() {
        Identity { namespace: app_namespace(rendered, file), ..identity }
    } else {
        identity
    }
}

/// Whether `group` is one of Kubernetes' own. That of a CRD has a dot, and ends in `.k8s.io` only by Kubernetes' leave.
fn is_built_in(group: &str) -> bool {
    !group.contains('.') || group.ends_with(".k8s.io")
}

/// The namespace of the file's app. It is empty if the file has no app, or the app has no namespace.
fn app_namespace<'a>(rendered: &'a Rendered, file: &File) -> &'a str {
    file.app.and_then(|app| rendered.apps.get(app)?.namespace.as_deref()).unwrap_or_default()
}

/// The Application object of each app, in the order of the apps. There are none outside an app-of-apps.
fn applications(rendered: &Rendered) -> Vec<Option<&File>> {
    let mut applications: Vec<_> =
        rendered.files.iter().filter(|file| file.object.get("kind").as_str() == Some("Application")).collect();
    // A loaded Application may lie in its parent's folder. One in the folder of Applications comes last, and so wins.
    applications.sort_by_key(|file| file.app.is_none());
    let applications = applications.into_iter().map(|file| (Identity::of(&file.object), file));
    let by_name: rustc_hash::FxHashMap<_, _> = applications.map(|(id, file)| ((id.namespace, id.name), file)).collect();
    let find = |(namespace, name): &(String, String)| by_name.get(&(namespace.as_str(), name.as_str())).copied();
    rendered.apps.iter().map(|app| app.application.as_ref().and_then(find)).collect()
}

#[cfg(test)]
mod tests;
