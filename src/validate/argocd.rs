//! Finds output that is valid for Kubernetes, but that Argo CD would misread or refuse as too large.

use super::applications;
use super::checks::{Check, Findings};
use crate::manifest::object::{has_sync_option, text};
use crate::manifest::value::Value;
use crate::manifest::{File, Identity, Rendered};

const SKIP_MARKER: &str = "+argocd:skip-file-rendering";
/// The default of the repo server's `--max-combined-directory-manifests-size`.
const MAX_APP_BYTES: usize = 10_000_000;
/// Client-side apply keeps a copy of the object in an annotation, and an object's annotations may total this much.
const MAX_ANNOTATION_BYTES: usize = 262_144;

pub fn check(rendered: &Rendered, findings: &mut Findings) {
    for file in &rendered.files {
        check_misreading(file, findings);
    }
    check_sizes(rendered, findings);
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
        findings.in_folder(Check::AppTooLarge, app.folder.as_deref().unwrap_or_default(), &app.name, message);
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
