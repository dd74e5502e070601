//! Finds output that is valid for Kubernetes, but that Argo CD would misread, refuse as too large, or look for in
//! another place than konfig pushes it to.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::applications;
use super::checks::{Check, Findings};
use crate::base::git_url;
use crate::manifest::object::{has_sync_option, text};
use crate::manifest::value::Value;
use crate::manifest::{App, File, Identity, Rendered};
use crate::source::append;

const SKIP_MARKER: &str = "+argocd:skip-file-rendering";
/// The default of the repo server's `--max-combined-directory-manifests-size`.
const MAX_APP_BYTES: usize = 10_000_000;
/// Client-side apply keeps a copy of the object in an annotation, and an object's annotations may total this much.
const MAX_ANNOTATION_BYTES: usize = 262_144;

/// Where the render is pushed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub url: String,
    /// The branch that Argo CD should sync.
    pub branch: String,
    /// The folder that the render is written to, relative to the root of the repository.
    pub path: String,
}

pub fn check(rendered: &Rendered, destination: Option<&Destination>, findings: &mut Findings) {
    for file in &rendered.files {
        check_misreading(file, findings);
    }
    check_sizes(rendered, findings);
    let Some(destination) = destination else { return };
    for (app, application) in rendered.apps.iter().zip(applications(rendered)) {
        if let Some(application) = application {
            check_source(app, application, destination, findings);
        }
    }
}

fn check_misreading(file: &File, findings: &mut Findings) {
    let mut found =
        |check, path, message| findings.in_file(check, file, path, Identity::of(&file.object).name, message);
    if file.text.contains(SKIP_MARKER) {
        let message = format!("the file holds '{SKIP_MARKER}', so Argo CD skips it and prunes its object");
        found(Check::SkippedFile, "", message);
    }
    if file.path.ends_with("Chart.yaml") {
        let message =
            "the file's name ends in Chart.yaml, so Argo CD takes the app for a Helm chart; rename the object";
        found(Check::ReadAsChart, "metadata.name", message.to_owned());
    }
    if matches!(file.object.get("items"), Value::Array(_)) {
        let message = "an object with a list named items is taken for a List, whose items are applied in its place";
        found(Check::ReadAsList, "items", message.to_owned());
    }
}

fn check_sizes(rendered: &Rendered, findings: &mut Findings) {
    let mut totals = vec![0; rendered.apps.len()];
    let mut known_applications = None;
    for file in &rendered.files {
        if let Some(total) = file.app.and_then(|app| totals.get_mut(app)) {
            *total += file.text.len();
        }
        // The limit applies to the object as JSON. That can be longer than the YAML, but in practice not three times as
        // long, so smaller files need not be measured.
        if file.text.len() > MAX_ANNOTATION_BYTES / 3 {
            let applications = known_applications.get_or_insert_with(|| applications(rendered));
            check_object_size(file, file.app.and_then(|app| *applications.get(app)?), findings);
        }
    }
    for (app, total) in rendered.apps.iter().zip(totals).filter(|(_, total)| *total > MAX_APP_BYTES) {
        let message = format!(
            "the app's files total {total} bytes, and Argo CD reads at most {MAX_APP_BYTES} unless \
             --max-combined-directory-manifests-size is raised"
        );
        findings.in_folder(Check::AppTooLarge, &app.folder, &app.name, message);
    }
}

fn check_object_size(file: &File, application: Option<&File>, findings: &mut Findings) {
    let size = serde_json::to_vec(&file.object).map_or(0, |json| json.len());
    let app_options = match application {
        Some(application) => application.object.at(&["spec", "syncPolicy", "syncOptions"]).items(),
        None => &[],
    };
    let is_set = |option| has_sync_option(&file.object, option) || app_options.iter().any(|set| text(set) == option);
    if size > MAX_ANNOTATION_BYTES && !is_set("ServerSideApply=true") && !is_set("Replace=true") {
        let message = format!(
            "the object takes {size} bytes, and client-side apply fails above {MAX_ANNOTATION_BYTES}; \
             set the Argo CD sync option ServerSideApply=true"
        );
        findings.in_file(Check::ObjectTooLarge, file, "", Identity::of(&file.object).name, message);
    }
}

/// Reports each field of the Application's `spec.source` that does not point to where its app is pushed.
fn check_source(app: &App, application: &File, destination: &Destination, findings: &mut Findings) {
    let given = |field| text(application.object.at(&["spec", "source", field]));
    let mut report = |field, given: &str, pushed_to: &str| {
        let message = format!("Argo CD will read '{given}', but konfig pushes this app to '{pushed_to}'");
        findings.in_file(Check::ApplicationSource, application, &format!("spec.source.{field}"), &app.name, message);
    };
    if repository(given("repoURL")) != repository(&destination.url) {
        report("repoURL", &git_url::scrub_url(given("repoURL")), &git_url::scrub_url(&destination.url));
    }
    if !names_branch(given("targetRevision"), &destination.branch) {
        report("targetRevision", given("targetRevision"), &destination.branch);
    }
    let root = Path::new("/");
    let folder = append(&append(root, &destination.path), &app.folder);
    if append(root, given("path")) != folder {
        report("path", given("path"), folder.to_string_lossy().trim_start_matches('/'));
    }
}

/// A form of `url` that is equal for the HTTPS and SSH URLs of one repository.
fn repository(url: &str) -> String {
    git_url::identity(url).unwrap_or_else(|| url.to_owned())
}

fn names_branch(revision: &str, branch: &str) -> bool {
    // An empty revision or `HEAD` means the remote's default branch. That is not known here, so accept the usual names
    // for it.
    let is_default = matches!(revision, "" | "HEAD") && matches!(branch, "main" | "master");
    is_default || revision.strip_prefix("refs/heads/").unwrap_or(revision) == branch
}
