//! Finds the Applications in a file or folder, and what lies beside them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::application::{ToolName, detected_tool};
use super::directory::{self, Content, Selection};
use super::kustomized;
use crate::base::failure::{Failure, Result};
use crate::base::text::decode;
use crate::manifest::object::text;
use crate::manifest::value::Value;
use crate::manifest::{Identity, list};
use crate::source::glob::file_name;
use crate::source::{Entry, relative};
use crate::tools::Tools;
use crate::world::Repository;

/// A line of an object's own. That of an object within a chart's values is indented.
static HAS_API_VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^(\{.*)?apiVersion:|"apiVersion"|^kind: *App"#).expect("the pattern is valid"));
static OF_ARGO_CD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^apiVersion: argoproj\.io/").expect("the pattern is valid"));

pub struct Found {
    pub object: Value,
    /// The file that holds it, or the folder if kustomize made it.
    pub file: PathBuf,
    /// Such as `apps/web.yaml:12`.
    pub origin: String,
    /// Whether kustomize made it.
    pub is_built: bool,
}

impl Found {
    pub fn name(&self) -> &str {
        Identity::of(&self.object).name
    }

    pub fn namespace(&self) -> &str {
        Identity::of(&self.object).namespace
    }

    pub fn kind(&self) -> &str {
        Identity::of(&self.object).kind
    }

    /// Whether it is one of Argo CD's own objects.
    pub fn is_argo(&self) -> bool {
        is_of_argo(&self.object, &["Application", "ApplicationSet", "AppProject"])
    }

    pub fn is_application(&self) -> bool {
        is_of_argo(&self.object, &["Application"])
    }

    /// Whether an ApplicationSet made it, as one of a list that was saved from the cluster may be.
    pub fn is_generated(&self) -> bool {
        let owners = self.object.at(&["metadata", "ownerReferences"]).items();
        owners.iter().any(|owner| text(owner.get("kind")) == "ApplicationSet")
    }

    /// Whether it is an Application, or makes some.
    pub fn gives_applications(&self) -> bool {
        is_of_argo(&self.object, &["Application", "ApplicationSet"])
    }
}

pub fn is_of_argo(object: &Value, kinds: &[&str]) -> bool {
    let Identity { group, kind, .. } = Identity::of(object);
    group == "argoproj.io" && kinds.contains(&kind)
}

#[derive(Default)]
pub struct Documents {
    /// What was asked for, without links.
    pub path: PathBuf,
    pub found: Vec<Found>,
    /// The files that may hold objects and could not be read. That is no fault in one that belongs to an app's source.
    pub unread: Vec<(PathBuf, Failure)>,
}

/// A folder is read with its subfolders, unless it has a kustomization that gives Applications: that may patch them.
pub fn find(
    tools: &Tools,
    repository: &Repository,
    path: &Path,
    top: Option<&str>,
    exclude: &str,
) -> Result<Documents> {
    let (path, entry) = repository.require(path)?;
    let mut documents = Documents { path: path.clone(), ..Documents::default() };
    let tool = (entry == Entry::Directory).then(|| detected_tool(repository, &path)).transpose()?;
    if tool == Some(ToolName::Kustomize) {
        let source = serde_json::json!({"path": relative(&tools.world.in_project(""), &path), "top": top});
        documents.found = kustomized::objects(tools, repository, &path, &source.into())?;
    }
    if documents.has_applications() && !exclude.is_empty() {
        let message =
            format!("`exclude` has no effect on {}, whose kustomization says what it holds", repository.name_of(&path));
        return Err(Failure::new("RenderError", message));
    } else if !documents.has_applications() {
        documents.found.clear();
        let files = if tool.is_some() { files_below(tools, repository, &path, exclude)? } else { vec![path.clone()] };
        for file in files {
            match objects_in(repository, &file) {
                Ok(found) => documents.found.extend(found),
                Err(failure) => documents.unread.push((file, failure)),
            }
        }
    }
    if documents.has_applications() {
        return Ok(documents);
    }
    let hint =
        "it is a Helm chart, so write its Applications to a folder with `helm template --output-dir`, and load that";
    let none = Failure::new("SourceReadError", format!("{} holds no Application", repository.name_of(&path)));
    let none = none.with_hint((tool == Some(ToolName::Helm)).then(|| hint.to_owned()));
    Err(documents.unread.into_iter().next().map_or(none, |(_, failure)| failure))
}

impl Documents {
    pub fn applications(&self) -> impl Iterator<Item = &Found> {
        self.found.iter().filter(|found| found.is_application())
    }

    fn has_applications(&self) -> bool {
        self.found.iter().any(Found::gives_applications)
    }
}

/// Leaves out hidden folders, installed packages, konfig's own output and KonfigEnv, a chart's templates, and links to
/// nothing.
fn files_below(tools: &Tools, repository: &Repository, folder: &Path, exclude: &str) -> Result<Vec<PathBuf>> {
    let output = tools.world.output_folder();
    let is_of_chart = |path: &Path| {
        matches!(file_name(path), "templates" | "charts")
            && tools.world.files.is_file(&path.with_file_name("Chart.yaml"))
    };
    let enters = |path: &Path| {
        !(file_name(path).starts_with('.') || file_name(path) == "node_modules" || path == output || is_of_chart(path))
    };
    let selection = Selection { recurse: true, exclude: exclude.to_owned(), ..Selection::default() };
    let mut files = directory::files(repository, folder, &selection, &enters)?;
    let konfig_env = tools.world.in_project("konfigenv.yaml");
    files.retain(|file| *file != konfig_env && !matches!(repository.find(file), Ok(None)));
    Ok(files)
}

fn objects_in(repository: &Repository, file: &Path) -> Result<Vec<Found>> {
    // A file that is no text is taken to hold anything, so that it is reported.
    let holds =
        |pattern: &Regex| repository.read(file).map(|bytes| decode(bytes).map_or(true, |it| pattern.is_match(&it)));
    let documents = match directory::examine(repository, file) {
        Ok(Content::Objects { documents, .. }) => documents,
        Ok(Content::Jsonnet) => return Err(repository.failure(file, &"konfig does not evaluate Jsonnet")),
        Ok(Content::Other) if holds(&OF_ARGO_CD)? => {
            return Err(repository.failure(file, &"it is not valid YAML, or its first document has no kind"));
        }
        Ok(Content::Other | Content::Marked) => return Ok(Vec::new()),
        // Settings such as konfig.json, or a chart's values with objects among them.
        Err(_) if !holds(&HAS_API_VERSION)? => return Ok(Vec::new()),
        Err(failure) => return Err(failure),
    };
    // A chart's values may have a `kind`.
    if documents.iter().all(|document| document.value.get("metadata").is_null()) && !holds(&HAS_API_VERSION)? {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for document in documents {
        let origin = format!("{}:{}", repository.name_of(file), document.line);
        if let Some(line) = document.second_kind {
            let cause = format!("a second object starts near line {line}, without a line `---` before it");
            return Err(repository.failure(file, &cause));
        }
        found.extend(each_object(vec![document.value], file, &origin));
    }
    Ok(found)
}

pub fn each_object(documents: Vec<Value>, file: &Path, origin: &str) -> impl Iterator<Item = Found> {
    list::expand(documents).into_iter().map(|mut object| {
        forget_live_state(&mut object);
        Found { object, file: file.to_owned(), origin: origin.to_owned(), is_built: false }
    })
}

/// Removes what the cluster has added to an object that was saved with `kubectl get`. With its old resourceVersion,
/// Argo CD could not apply it.
fn forget_live_state(object: &mut Value) {
    const SET_BY_SERVER: [&str; 6] =
        ["resourceVersion", "uid", "generation", "creationTimestamp", "managedFields", "selfLink"];
    if ["resourceVersion", "uid"].iter().all(|field| text(object.at(&["metadata", field])).is_empty()) {
        return;
    }
    let remove = |mapping: Option<&mut Value>, keys: &[&str]| {
        mapping.and_then(Value::as_object_mut).into_iter().for_each(|map| map.retain(|key, _| !keys.contains(&key)));
    };
    remove(Some(object), &["status", "operation"]);
    remove(object.get_mut("metadata"), &SET_BY_SERVER);
    let annotations = object.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
    remove(annotations, &["kubectl.kubernetes.io/last-applied-configuration"]);
}
