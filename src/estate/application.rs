//! What Argo CD would render for one Application, as the work that konfig's own sources do.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value as Json;

use super::directory::{self, Content, Directory, Selection};
use super::documents::Found;
use super::source::{self, Kustomize, Source};
use super::values_files::Files;
use super::variables::Variables;
use super::{Estate, Obstacle, helm, overrides};
use crate::base::failure::Failure;
use crate::manifest::object::text;
use crate::manifest::value::Value;
use crate::source::glob::file_name;
use crate::source::{Entry, normalize};
use crate::tools::kustomize;
use crate::world::Repository;

/// One source of an Application.
pub struct Part {
    pub tool: Tool,
    /// The source's folder, unless it is a chart from a repository.
    pub folder: Option<PathBuf>,
    /// The files that a directory source reads, or the values files of a chart.
    pub files: HashSet<PathBuf>,
}

impl Part {
    pub fn as_directory(&self) -> Option<(PathBuf, Selection)> {
        let Tool::Directory(directory) = &self.tool else { return None };
        Some((self.folder.clone()?, directory.selection.clone()))
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Tool {
    Directory(Directory),
    Helm(Box<helm::Release>),
    /// The argument of `kustomized` in `src/sdk/core/internal/kustomize.ts`.
    Kustomize {
        path: String,
        top: String,
        #[serde(rename = "argoCD")]
        options: Option<Box<Kustomize>>,
    },
}

impl Tool {
    /// As `tools::kustomize` takes it.
    pub fn as_kustomize(&self) -> Option<Value> {
        matches!(self, Tool::Kustomize { .. }).then(|| Value::from(serde_json::json!(self)).get("kustomize").clone())
    }
}

/// The Application's sources as they are written, each with the field that holds it.
pub fn written_sources(application: &Value) -> Vec<(String, Json)> {
    let spec = application.get("spec");
    let listed = spec.get("sources").items().iter().enumerate();
    let mut sources: Vec<_> = listed.map(|(index, source)| (format!("spec.sources[{index}]"), source)).collect();
    if sources.is_empty() && !spec.get("source").is_null() {
        sources.push(("spec.source".to_owned(), spec.get("source")));
    }
    sources.into_iter().map(|(field, source)| (field, serde_json::json!(source))).collect()
}

/// `instance_name` is the name by which Argo CD knows the Application.
pub fn parts(estate: &Estate, found: &Found, instance_name: &str) -> Result<Vec<Part>, Obstacle> {
    let spec = found.object.get("spec");
    if !spec.get("sourceHydrator").is_null() {
        return Err(Obstacle::Unsupported("Argo CD's hydrator renders it".to_owned()));
    }
    let mut written = written_sources(&found.object);
    if written.is_empty() {
        return Err(Failure::new("SourceReadError", "it has neither spec.source nor spec.sources").into());
    }
    written.iter_mut().for_each(|(_, source)| source::normalize(source));
    let sources = written.iter().map(|(field, source)| Source::decode(source.clone(), field));
    let sources = sources.collect::<Result<Vec<_>, _>>()?;
    let is_list = !spec.get("sources").items().is_empty();
    let mut parts = Vec::new();
    for (source, (field, written)) in sources.iter().zip(written) {
        // Such a source only lends its files to the others.
        if is_list && source.path.is_empty() && source.chart.is_empty() {
            continue;
        }
        let variables = Variables {
            app_name: instance_name,
            namespace: text(spec.at(&["destination", "namespace"])),
            project: spec.get("project").as_str().filter(|name| !name.is_empty()).unwrap_or("default"),
            repo_url: &source.repo_url,
            path: &source.path,
            target_revision: &source.target_revision,
        };
        let files = Files { estate, variables, folder: None, sources: if is_list { &sources } else { &[] } };
        parts.push(match helm::Chart::remote(source) {
            Some(chart) => remote_chart(chart, source, found.name(), &files)?,
            None => in_repository(source, written, &field, found.name(), files)?,
        });
    }
    Ok(parts)
}

fn remote_chart(chart: helm::Chart, source: &Source, name: &str, files: &Files) -> Result<Part, Obstacle> {
    if !matches!(chosen_tool(source)?, None | Some(ToolName::Helm)) {
        return Err(Obstacle::Unsupported("it reads a chart's archive with another tool than helm".to_owned()));
    }
    let release = helm::release(chart, source.helm.clone().unwrap_or_default(), name, files)?;
    Ok(Part { files: release.files(files.estate).collect(), tool: Tool::Helm(Box::new(release)), folder: None })
}

fn in_repository(source: &Source, mut written: Json, field: &str, name: &str, files: Files) -> Result<Part, Obstacle> {
    let (estate, repository) = (files.estate, &files.estate.repository);
    estate.require_own(source)?;
    chosen_tool(source)?;
    if source.path.starts_with('/') {
        return Err(Failure::new(
            "SourceReadError",
            format!("{field}.path must start at the top of the repository, without a /"),
        )
        .into());
    }
    let folder = directory::require_folder(repository, &normalize(&repository.top().join(&source.path)));
    let folder = folder.map_err(|failure| failure.with_hint(estate.root_hint(&source.path)))?;
    let applied = overrides::apply(repository, &folder, files.variables.app_name, &mut written)?;
    let source = Source::decode(written, field).map_err(|obstacle| match obstacle {
        Obstacle::Unsupported(why) => Obstacle::Unsupported(format!("{why}, by way of {}", applied.join(" or "))),
        broken => broken,
    })?;
    let (path, top) = (estate.for_project(&folder), estate.top());
    let mut read = Vec::new();
    let tool = match chosen_tool(&source)?.map_or_else(|| detected_tool(repository, &folder), Ok)? {
        ToolName::Helm => {
            let files = Files { folder: Some(&folder), ..files };
            let options = source.helm.unwrap_or_default();
            let release = helm::release(helm::Chart::Local { path }, options, name, &files)?;
            read = release.files(estate).collect();
            Tool::Helm(Box::new(release))
        }
        ToolName::Kustomize => {
            let options = source.kustomize.map(|options| expanded(options, &files.variables)).transpose()?;
            Tool::Kustomize { path, top, options: options.map(Box::new) }
        }
        ToolName::Directory => {
            let selection = source.directory.unwrap_or_default().selection();
            read = directory::files(repository, &folder, &selection, &|_| true)?;
            for file in read.iter().filter(|file| file_name(file).ends_with(".jsonnet")) {
                if let Content::Jsonnet = directory::examine(repository, file)? {
                    return Err(Obstacle::Unsupported(format!("{} is Jsonnet", repository.name_of(file))));
                }
            }
            Tool::Directory(Directory { path, top: Some(top), selection })
        }
    };
    Ok(Part { tool, folder: Some(folder), files: read.into_iter().collect() })
}

#[derive(Clone, Copy, PartialEq)]
pub enum ToolName {
    Directory,
    Helm,
    Kustomize,
}

/// The tool for which the source has a block of options.
fn chosen_tool(source: &Source) -> Result<Option<ToolName>, Obstacle> {
    if source.plugin.is_some() {
        return Err(Obstacle::Unsupported("it uses a plugin".to_owned()));
    }
    match (&source.directory, &source.helm, &source.kustomize) {
        (None, None, None) => Ok(None),
        (Some(_), None, None) => Ok(Some(ToolName::Directory)),
        (None, Some(_), None) => Ok(Some(ToolName::Helm)),
        (None, None, Some(_)) => Ok(Some(ToolName::Kustomize)),
        _ => Err(Failure::new("SourceReadError", "a source may have only one of directory, helm and kustomize").into()),
    }
}

/// The tool that the names of the folder's files call for. As in Argo CD, the last such name decides.
pub fn detected_tool(repository: &Repository, folder: &Path) -> Result<ToolName, Failure> {
    for name in repository.list(folder)?.iter().rev() {
        let tool = match name.as_str() {
            name if name.ends_with("Chart.yaml") => ToolName::Helm,
            name if kustomize::FILE_NAMES.contains(&name) => ToolName::Kustomize,
            _ => continue,
        };
        if let Some((_, Entry::File { .. })) = repository.find(&folder.join(name))? {
            return Ok(tool);
        }
    }
    Ok(ToolName::Directory)
}

fn expanded(mut options: Kustomize, variables: &Variables) -> Result<Kustomize, Obstacle> {
    if !options.version.is_empty() {
        return Err(Obstacle::Unsupported(format!("it asks for kustomize {}", options.version)));
    }
    let annotations = options.common_annotations.values_mut().filter(|_| options.common_annotations_envsubst);
    for text in options.images.iter_mut().chain(options.common_labels.values_mut()).chain(annotations) {
        *text = variables.expand(text)?;
    }
    Ok(options)
}
