//! Finds Applications that do not point at the folder which their app is written to.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checks::{Check, Findings};
use super::{Options, applications};
use crate::base::git_url;
use crate::manifest::object::text;
use crate::manifest::{File, Rendered};
use crate::source::append;

/// Where the render is pushed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub url: String,
    /// The branch that Argo CD should sync.
    pub branch: String,
    /// The folder that the render is written to, relative to the root of the repository.
    pub path: String,
}

/// The folders that `konfig build` writes to, relative to konfig.json's. A path on the branch may have more in front,
/// since the project may lie anywhere in its repository.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    /// That of this render.
    pub folder: PathBuf,
    /// Those of renders for another env or for no cluster.
    pub others: Vec<PathBuf>,
}

/// An app that has both a folder and an Application.
struct Subject<'a> {
    /// An index into [`Rendered::apps`].
    index: usize,
    name: &'a str,
    folder: &'a str,
    application: &'a File,
}

pub fn check(rendered: &Rendered, options: &Options, findings: &mut Findings) {
    let apps = rendered.apps.iter().zip(applications(rendered)).enumerate();
    let subjects = apps.filter_map(|(index, (app, application))| {
        Some(Subject { index, name: &app.name, folder: app.folder.as_ref()?, application: application? })
    });
    if let Some(destination) = &options.destination {
        subjects.for_each(|subject| subject.compare_with_destination(destination, findings));
    } else if let Some(layout) = &options.layout {
        // Before editions, only the controller made this check.
        findings.are_newer = true;
        subjects.for_each(|subject| subject.compare_with_layout(layout, rendered, findings));
        findings.are_newer = false;
    }
}

impl Subject<'_> {
    fn given(&self, field: &str) -> &str {
        text(self.application.object.at(&["spec", "source", field]))
    }

    /// `verb` says what konfig does with the app.
    fn report(&self, field: &str, given: &str, verb: &str, actual: &str, findings: &mut Findings) {
        let message = format!("Argo CD will read '{given}', but konfig {verb} this app to '{actual}'");
        let path = format!("spec.source.{field}");
        findings.in_file(Check::ApplicationSource, self.application, &path, self.name, message);
    }

    /// Reports each field of `spec.source` that does not point to where the app is pushed.
    fn compare_with_destination(&self, destination: &Destination, findings: &mut Findings) {
        let mut report = |field, given: &str, actual: &str| self.report(field, given, "pushes", actual, findings);
        let [url, revision, path] = ["repoURL", "targetRevision", "path"].map(|field| self.given(field));
        if git_url::comparable(url) != git_url::comparable(&destination.url) {
            report("repoURL", &git_url::scrub_url(url), &git_url::scrub_url(&destination.url));
        }
        if !names_branch(revision, &destination.branch) {
            report("targetRevision", revision, &destination.branch);
        }
        let folder = append(&from_top(&destination.path), self.folder);
        if from_top(path) != folder {
            report("path", path, &shown(&folder));
        }
    }

    /// The command line knows no KonfigEnv, so it judges only the path. Beside the folder that `konfig build` writes,
    /// it accepts the one that `target.rootPath` declares, since a KonfigEnv's `target.path` may put the render there.
    fn compare_with_layout(&self, layout: &Layout, rendered: &Rendered, findings: &mut Findings) {
        let path = from_top(self.given("path"));
        let render_folder = without_end(&path, self.folder);
        if render_folder.is_some_and(|folder| folder.ends_with(&layout.folder)) {
            return;
        }
        let is_of_another_render = |folder: &Path| layout.others.iter().any(|other| folder.ends_with(other));
        let declared = rendered.declared_folder.as_deref().map(from_top);
        let is_fine = match render_folder {
            Some(folder) => !is_of_another_render(folder) && declared.as_ref().is_none_or(|it| it == folder),
            // An app with no objects may be there only to have Argo CD sync something else.
            None => rendered.files.iter().all(|file| file.app != Some(self.index)),
        };
        if !is_fine {
            let written = declared.filter(|it| it.ends_with(&layout.folder)).unwrap_or_else(|| layout.folder.clone());
            self.report("path", self.given("path"), "writes", &shown(&append(&written, self.folder)), findings);
        }
    }
}

/// A path within a repository, in a form that can be compared.
fn from_top(path: &str) -> PathBuf {
    append(Path::new("/"), path)
}

fn shown(path: &Path) -> String {
    path.to_string_lossy().trim_start_matches('/').to_owned()
}

/// The folder from which `end` leads to `path`, if there is one.
fn without_end<'a>(path: &'a Path, end: &str) -> Option<&'a Path> {
    path.ancestors().nth(Path::new(end).components().count()).filter(|_| path.ends_with(end))
}

fn names_branch(revision: &str, branch: &str) -> bool {
    // An empty revision or `HEAD` means the remote's default branch. That is not known here, so accept the usual names
    // for it.
    let is_default = matches!(revision, "" | "HEAD") && matches!(branch, "main" | "master");
    is_default || revision.strip_prefix("refs/heads/").unwrap_or(revision) == branch
}
