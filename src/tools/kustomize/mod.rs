//! `Kustomize.build`: builds a kustomization with the real kustomize.
//!
//! `gather` follows the kustomization through the repository, and so finds each file that kustomize will ask for.
//! `program` runs kustomize on a copy of only those.

mod argocd;
mod components;
mod gather;
mod offline;
mod program;
mod references;
mod remote;
mod secrets;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::PathBuf;

pub use self::gather::FILE_NAMES;
use self::gather::Gatherer;
use self::program::Files;
use super::Tools;
use crate::base::failure::{Failure, Result};
use crate::manifest::object::text;
use crate::manifest::value::Value;

const TAG: &str = "KustomizeRenderError";

struct Build<'a> {
    /// The kustomization's folder, from that of konfig.json.
    path: &'a str,
    /// The top of the repository, if the project names it.
    top: Option<&'a str>,
    /// An Application's `kustomize` block, or null.
    argo_cd: &'a Value,
}

/// Runs `kustomize build`, and gives the YAML of each object, starting with `---`. `source` is a `KustomizeSource` of
/// `src/sdk/core/internal/kustomize.ts`.
pub fn render(tools: &Tools, source: &Value) -> Result<Vec<String>> {
    let build = Build::of(source);
    let _span = tracing::info_span!("kustomize", path = build.shown_path()).entered();
    let output = || {
        let (files, folder) = build.gather(tools)?;
        program::build(tools, &files, &folder)
    };
    let built = output().map_err(|cause| build.failure(cause))?;
    for notice in &built.notices {
        tools.world.log(&format!("kustomize {}: {notice}", build.path));
    }
    Ok(documents(&built.output))
}

/// The files that [`render`] would give to kustomize, by their absolute paths.
pub fn inputs(tools: &Tools, source: &Value) -> Result<HashSet<PathBuf>> {
    let build = Build::of(source);
    let (files, _) = build.gather(tools).map_err(|cause| build.failure(cause))?;
    let repository = tools.world.repository(build.top)?;
    Ok(files.excerpt.files().map(|(path, _)| repository.top().join(path)).collect())
}

/// What konfig refuses by design, if that is the cause of `failure`.
pub fn unsupported_in(failure: &Failure) -> Option<String> {
    failure.fields.iter().find(|(name, _)| name == "unsupported").map(|(_, what)| what.clone())
}

impl<'a> Build<'a> {
    fn of(source: &'a Value) -> Self {
        Build { path: text(source.get("path")), top: source.get("top").as_str(), argo_cd: source.get("argoCD") }
    }

    fn shown_path(&self) -> String {
        remote::without_secrets(self.path)
    }

    fn failure(&self, cause: Failure) -> Failure {
        within(&format!("cannot build {}", self.shown_path()), cause).field("path", self.shown_path())
    }

    /// The files that the build needs, and the kustomization's folder among them.
    fn gather(&self, tools: &Tools) -> Result<(Files, PathBuf)> {
        if self.path.starts_with('/') {
            return Err(refusal("the path is absolute").with_hint("start it at the folder of konfig.json".to_owned()));
        } else if self.path.contains("://") {
            return Err(remote::refusal("the path", self.path));
        }
        let repository = tools.world.repository(self.top)?;
        let mut gatherer = Gatherer::new(tools, &repository);
        let mut root = gatherer.open(&tools.world.in_project(self.path))?;
        root.text = argocd::Options::of(self.argo_cd)?.apply(tools, &repository, &root)?;
        gatherer.follow(&root)?;
        Ok((gatherer.files, root.folder))
    }
}

/// kustomize indents all that lies within an object, so a line `---` is always between two of them.
fn documents(output: &str) -> Vec<String> {
    let output = output.strip_suffix('\n').unwrap_or(output);
    output.split("\n---\n").filter(|text| !text.trim().is_empty()).map(|text| format!("---\n{text}\n")).collect()
}

fn refusal(message: impl Into<String>) -> Failure {
    Failure::new(TAG, message)
}

/// The failure for what konfig refuses by design, although Argo CD can be set up to do it. `what` is a short name for
/// that, and becomes the field `unsupported`.
fn unsupported(subject: &str, what: &str, hint: &str) -> Failure {
    let failure = refusal(format!("{subject}, and konfig does not support {what}"));
    failure.field("unsupported", what).with_hint(hint.to_owned())
}

/// `failure`, with `context` before its message.
fn within(context: &str, failure: Failure) -> Failure {
    let outer = refusal(format!("{context}: {}", failure.message)).with_kind(failure.kind());
    let outer = outer.with_hint(failure.hint.clone());
    failure.fields.iter().fold(outer, |outer, (name, value)| outer.field(name, value))
}
