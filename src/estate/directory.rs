//! Argo CD's directory source: which files of a folder count, and which of those hold objects.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::failure::{Failure, Result};
use crate::base::text;
use crate::manifest::Check;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect, Document};
use crate::source::Entry;
use crate::source::glob::file_name;
use crate::world::{Repository, World};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
static CARET_FIRST: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[\^([^\]]+)\]").expect("the pattern is valid"));
const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

/// Which files of a folder count. The names are those of an Application's `directory`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selection {
    pub recurse: bool,
    pub include: String,
    pub exclude: String,
    pub disable_extension_filter: bool,
}

impl Selection {
    /// Tells whether a file counts, by its path within the folder.
    pub(super) fn filter(&self) -> Result<impl Fn(&Path) -> bool> {
        let (include, exclude) = (matcher("include", &self.include)?, matcher("exclude", &self.exclude)?);
        Ok(move |path: &Path| {
            (self.recurse || path.components().count() == 1)
                && (self.disable_extension_filter || EXTENSIONS.iter().any(|end| file_name(path).ends_with(end)))
                && include.as_ref().is_none_or(|glob| glob.is_match(path))
                && !exclude.as_ref().is_some_and(|glob| glob.is_match(path))
        })
    }
}

/// The options of `Manifest.embedDir`. Paths start at the folder of konfig.json.
#[derive(Clone, Serialize, Deserialize)]
pub struct Directory {
    pub path: String,
    /// See [`World::repository`].
    pub top: Option<String>,
    #[serde(flatten)]
    pub selection: Selection,
}

/// YAML as project code gets it.
#[derive(Serialize, Deserialize)]
#[serde(tag = "_tag")]
pub struct RawYaml {
    pub content: String,
    pub origin: Option<String>,
}

/// The text of each file of the folder that holds objects, in Argo CD's order.
pub fn read(world: &World, directory: &Directory) -> Result<Vec<RawYaml>> {
    let repository = world.repository(directory.top.as_deref())?;
    let folder = require_folder(&repository, &world.in_project(&directory.path))?;
    let mut found = Vec::new();
    // An object that was deleted would come back from the last build.
    let output = world.output_folder();
    let enters = |path: &Path| path != output && file_name(path) != ".konfig";
    for path in files(&repository, &folder, &directory.selection, &enters)? {
        let name = repository.name_of(&path);
        let skip =
            |why: &str| world.warn(Some(Check::EmptyFile), &name, &format!("{name} is skipped, as by Argo CD: {why}"));
        if repository.find(&path)?.is_none() {
            skip("it is a link to nothing");
            continue;
        }
        match examine(&repository, &path)? {
            Content::Objects { text, .. } => found.push(RawYaml { content: text, origin: Some(name) }),
            Content::Jsonnet => {
                let failure = repository.failure(&path, &"konfig does not evaluate Jsonnet");
                return Err(failure.with_hint("leave it out with `exclude`, or commit its output".to_owned()));
            }
            Content::Other if !super::overrides::is_override_file(file_name(&path)) => {
                skip("it does not start with a Kubernetes object");
            }
            Content::Other | Content::Marked => {}
        }
    }
    Ok(found)
}

/// The folder that `path` leads to, without links.
pub(super) fn require_folder(repository: &Repository, path: &Path) -> Result<PathBuf> {
    match repository.require(path)? {
        (folder, Entry::Directory) => Ok(folder),
        _ => Err(repository.failure(path, &"it is a file, and not a folder")),
    }
}

/// The files that `selection` names below `folder`, depth first and by name. `folder` must hold no links. A subfolder
/// is entered only if `enters` agrees, and never through a link.
pub(super) fn files(
    repository: &Repository,
    folder: &Path,
    selection: &Selection,
    enters: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    let filter = selection.filter()?;
    let is_selected = |path: &Path| filter(path.strip_prefix(folder).unwrap_or(path));
    let children_last_first =
        |folder: &Path| repository.list(folder).map(|names| names.iter().rev().map(|name| folder.join(name)).collect());
    let (mut found, mut pending): (Vec<_>, Vec<_>) = (Vec::new(), children_last_first(folder)?);
    while let Some(path) = pending.pop() {
        if selection.recurse && enters(&path) && repository.is_plain_folder(&path)? {
            pending.append(&mut children_last_first(&path)?);
        } else if is_selected(&path) && !matches!(repository.find(&path)?, Some((_, Entry::Directory))) {
            found.push(path);
        }
    }
    Ok(found)
}

/// In these globs a `*` also matches `/`, so `**` means no more than `*` does. An empty one is not given.
fn matcher(option: &str, pattern: &str) -> Result<Option<GlobMatcher>> {
    if pattern.is_empty() {
        return Ok(None);
    }
    // Only `!` negates a class. globset would also take a `^` at its start for that.
    let mut single_stars = CARET_FIRST.replace_all(pattern, "[$1^]").into_owned();
    while single_stars.contains("**") {
        single_stars = single_stars.replace("**", "*");
    }
    let glob = GlobBuilder::new(&single_stars).empty_alternates(true).build();
    let invalid = |error: globset::Error| {
        Failure::new("SourceReadError", format!("the {option} pattern {pattern:?} is not valid: {}", error.kind()))
    };
    glob.map(|glob| Some(glob.compile_matcher())).map_err(invalid)
}

pub(super) enum Content {
    /// `documents` has those that are not empty, and each has a kind.
    Objects {
        text: String,
        documents: Vec<Document>,
    },
    Jsonnet,
    /// The file asks Argo CD to skip it.
    Marked,
    /// Nothing, or YAML of another sort, such as a chart's values.
    Other,
}

/// Fails for a file that was meant to hold objects and is broken, as Argo CD tells those from other YAML.
pub(super) fn examine(repository: &Repository, path: &Path) -> Result<Content> {
    let text = text::decode(repository.read(path)?).map_err(|error| repository.failure(path, &error))?;
    if text.contains(SKIP_MARKER) {
        return Ok(Content::Marked);
    } else if file_name(path).ends_with(".jsonnet") {
        return Ok(Content::Jsonnet);
    }
    let is_json = file_name(path).ends_with(".json");
    let must_hold_objects = is_json || ["apiVersion:", "kind:", "metadata:"].iter().all(|word| text.contains(word));
    let mut documents = match yaml::parse_documents(&text, Dialect::Kubectl) {
        Ok(documents) => documents,
        Err(error) if must_hold_objects => return Err(error.in_origin(&repository.name_of(path))),
        Err(_) => return Ok(Content::Other),
    };
    documents.retain(|document| !document.value.is_null());
    if is_json && documents.len() != 1 {
        return Err(repository.failure(path, &"a JSON file must hold exactly one object"));
    }
    match documents.iter().position(|document| !has_kind(&document.value)) {
        None if documents.is_empty() => Ok(Content::Other),
        None => Ok(Content::Objects { text, documents }),
        Some(0) if !must_hold_objects => Ok(Content::Other),
        Some(index) => {
            let cause = format!("the document at line {} has no kind", documents[index].line);
            let hint = "if the file is not meant to hold Kubernetes objects, `exclude` it".to_owned();
            Err(repository.failure(path, &cause).with_hint(hint))
        }
    }
}

fn has_kind(value: &Value) -> bool {
    value.get("kind").as_str().is_some_and(|kind| !kind.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_crosses_folders_and_two_stars_do_not_make_a_slash_optional() {
        for (pattern, path, matches) in [
            ("*.yaml", "deep/down/a.yaml", true),
            ("**/a.yaml", "a.yaml", false),
            ("**/a.yaml", "x/y/a.yaml", true),
            ("{config.json,env-usw2/*}", "env-usw2/x/a.yaml", true),
            ("{a.yaml, b.yaml}", "b.yaml", false),
            ("[!a].yaml", "b.yaml", true),
            ("[^a].yaml", "b.yaml", false),
            ("[^a].yaml", "a.yaml", true),
            ("a.yaml", "x/a.yaml", false),
        ] {
            assert_eq!(matcher("include", pattern).unwrap().unwrap().is_match(path), matches, "{pattern} on {path}");
        }
        assert!(matcher("include", "{a").unwrap_err().message.contains("the include pattern \"{a\" is not valid"));
    }
}
