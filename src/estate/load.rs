//! `Application.load`: decides for each document whether konfig renders it, or passes it on as it is.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::application::{self, Part, Tool};
use super::directory::Selection;
use super::documents::{self, Documents, Found};
use super::ownership::Ownership;
use super::{Estate, Obstacle, kustomized};
use crate::base::failure::{Failure, Result};
use crate::manifest::object::{annotation, describe, text};
use crate::manifest::value::Value;
use crate::manifest::{Check, Identity};
use crate::source::glob::file_name;
use crate::tools::{Tools, kustomize};

const IMAGE_UPDATER: &str = "argocd-image-updater.argoproj.io/image-list";

/// Paths start at the folder of konfig.json.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub path: String,
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub root: Option<String>,
    pub revision: Option<String>,
    pub exclude: Option<String>,
    pub root_application: Option<String>,
    pub controller_namespace: Option<String>,
}

pub struct Loading {
    /// One for each Application, in the order of their files, and then for each object that lies beside them.
    pub modules: Vec<Loaded>,
    /// The namespace in which Argo CD runs.
    pub home: String,
    /// The Application that looks like the root by the files that it reads.
    pub likely_root: Option<String>,
}

/// One module. `src/sdk/argocd/load.ts` makes its manifests.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loaded {
    /// Unique among the loaded modules.
    pub name: String,
    /// That of the destination.
    namespace: Option<String>,
    pub is_application: bool,
    document: Document,
    /// Its sources. `None` if it is written as it is.
    parts: Option<Vec<Tool>>,
    /// The folder of each of its directory sources, and what that takes from it.
    #[serde(skip)]
    directories: Vec<(PathBuf, Selection)>,
}

/// This comes back as a [`super::placement::Document`].
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    object: Value,
    /// Such as `Application web (apps/web.yaml:1)`.
    label: String,
    is_root: bool,
    is_of_an_app: bool,
    lies_in: Option<String>,
}

impl Loaded {
    /// Whether Argo CD, as long as it reads the old sources, would take a new file at `path` for manifests.
    pub fn would_read(&self, path: &Path) -> bool {
        self.directories.iter().any(|(folder, selection)| {
            path.strip_prefix(folder).is_ok_and(|within| selection.filter().is_ok_and(|filter| filter(within)))
        })
    }

    /// Whether a render would give it a folder. Unlike the plan, this looks into its kustomizations, and warns of
    /// one that konfig refuses.
    pub fn is_renderable(&self, tools: &Tools) -> bool {
        let Some(parts) = &self.parts else { return false };
        let mut failures = parts.iter().filter_map(|tool| kustomize::inputs(tools, &tool.as_kustomize()?).err());
        let Some(why) = failures.find_map(|failure| kustomize::unsupported_in(&failure)) else { return true };
        tools.world.warn(Some(Check::NotRendered), &self.name, &passed_on(&self.document.label, &why));
        false
    }
}

pub fn load(tools: &Tools, options: &Options) -> Result<Loading> {
    let (world, top) = (&*tools.world, options.root.as_deref());
    let exclude = options.exclude.as_deref().unwrap_or_default();
    let mut documents =
        documents::find(tools, &world.repository(top)?, &world.in_project(&options.path), top, exclude)?;
    kustomized::follow(tools, options, &mut documents)?;
    let applications: Vec<_> = documents.applications().collect();
    refuse_repeats(&applications)?;
    let estate = Estate::new(world, options, &applications)?;
    let home = controller_namespace(options, &applications);
    let mut planned = Vec::new();
    for found in applications {
        if found.is_generated() {
            let text = "is left out: an ApplicationSet owns it, and goes on making it";
            world.warn(Some(Check::NotRendered), found.name(), &format!("{} {text}", label(found)));
        } else {
            let hint = "git keeps no empty folder, so leave a file such as .gitkeep in that of the root";
            let is_root = options.root_application.as_deref() == Some(found.name());
            let planned_parts = plan(&estate, found, home).map_err(|it| it.with_hint(is_root.then(|| hint.to_owned())));
            planned.push((found, planned_parts?));
        }
    }
    let renderable: Vec<_> = planned.iter().filter_map(|(found, parts)| Some((*found, parts.as_deref()?))).collect();
    let ownership = Ownership::new(&estate, &documents, &renderable);
    let mut copies = HashMap::<&str, usize>::new();
    planned.iter().for_each(|(found, _)| *copies.entry(found.name()).or_default() += 1);

    let mut modules = Vec::new();
    for (found, parts) in &planned {
        let name = if copies[found.name()] > 1 { instance_name(found, home) } else { found.name().to_owned() };
        let mut module = Loaded {
            directories: parts.iter().flatten().filter_map(Part::as_directory).collect(),
            parts: parts.as_ref().map(|parts| parts.iter().map(|part| part.tool.clone()).collect()),
            ..module(&ownership, found, name)
        };
        module.document.is_root = options.root_application.as_ref() == Some(&module.name);
        modules.push(module);
    }
    if let Some(name) = options.root_application.as_ref().filter(|_| !modules.iter().any(|it| it.document.is_root)) {
        let message = format!("rootApplication is {name:?}, and {} holds no such Application", options.path);
        return Err(Failure::new("RenderError", message));
    }
    for found in beside(&estate, &ownership, &documents)? {
        modules.push(module(&ownership, found, describe(Identity::of(&found.object))));
    }
    let likely_root =
        ownership.likely_root().and_then(|root| planned.iter().position(|(it, _)| std::ptr::eq(*it, root)));
    Ok(Loading { likely_root: likely_root.map(|index| modules[index].name.clone()), modules, home: home.to_owned() })
}

/// The Application's sources, or `None` if konfig cannot render them.
fn plan(estate: &Estate, found: &Found, home: &str) -> Result<Option<Vec<Part>>> {
    match application::parts(estate, found, &instance_name(found, home)) {
        Ok(parts) => {
            warn_of_image_updater(estate, found);
            Ok(Some(parts))
        }
        Err(Obstacle::Unsupported(why)) => {
            warn(estate, found, &why);
            Ok(None)
        }
        Err(Obstacle::Broken(cause)) => {
            Err(Failure::new("RenderError", format!("cannot load {}", label(found))).caused_by(cause))
        }
    }
}

fn module(ownership: &Ownership, found: &Found, name: String) -> Loaded {
    let namespace = found.object.at(&["spec", "destination", "namespace"]).as_str().filter(|name| !name.is_empty());
    Loaded {
        name,
        namespace: namespace.filter(|_| found.is_application()).map(str::to_owned),
        is_application: found.is_application(),
        document: Document {
            object: found.object.clone(),
            label: label(found),
            is_root: false,
            is_of_an_app: !found.is_application() && ownership.has_taken(found),
            lies_in: ownership.surrounding(found).map(|other| other.name().to_owned()),
        },
        parts: None,
        directories: Vec::new(),
    }
}

fn label(found: &Found) -> String {
    format!("{} {} ({})", found.kind(), found.name(), found.origin)
}

fn passed_on(label: &str, why: &str) -> String {
    format!("{label} is not rendered, and is passed on unchanged: {why}")
}

fn warn(estate: &Estate, found: &Found, why: &str) {
    estate.world.warn(Some(Check::NotRendered), found.name(), &passed_on(&label(found), why));
}

/// The ApplicationSets, and the other objects that are no Application and no part of an app's source.
fn beside<'a>(estate: &Estate, ownership: &Ownership, documents: &'a Documents) -> Result<Vec<&'a Found>> {
    for (file, failure) in &documents.unread {
        if ownership.is_of_an_app(file) || ownership.tool_folder(file)?.is_some() {
            continue;
        } else if !file_name(file).ends_with(".jsonnet") {
            return Err(failure.clone());
        }
        let name = estate.repository.name_of(file);
        estate.world.warn(
            Some(Check::NotRendered),
            &name,
            &format!("{name} is Jsonnet, and what it gives is not loaded"),
        );
    }
    let mut beside = Vec::new();
    for found in &documents.found {
        let is_of_an_app = ownership.has_taken(found);
        // The output of a kustomization has that folder as its file.
        let tool_folder = ownership.tool_folder(&found.file)?.filter(|_| !is_of_an_app && !found.is_built);
        if let Some(folder) = tool_folder.filter(|folder| found.is_argo() && !ownership.is_source(folder)) {
            let (label, folder) = (label(found), estate.repository.name_of(folder));
            let message = format!("{label} is read as it is written, without what helm or kustomize makes of {folder}");
            estate.world.warn(Some(Check::NotRendered), found.name(), &message);
        }
        if found.gives_applications() && !found.is_application() {
            warn(estate, found, "its Applications are made in the cluster");
            beside.push(found);
        } else if !found.is_application() && !is_of_an_app && (found.is_argo() || tool_folder.is_none()) {
            beside.push(found);
        }
    }
    refuse_repeats(&beside)?;
    Ok(beside)
}

fn refuse_repeats(all: &[&Found]) -> Result<()> {
    let mut seen = HashMap::new();
    for found in all {
        let name = if found.is_argo() { text(found.object.at(&["metadata", "name"])) } else { found.name() };
        if name.is_empty() {
            let message = format!("the {} in {} has no metadata.name", found.kind(), found.origin);
            return Err(Failure::new("RenderError", message));
        } else if let Some(first) = seen.insert(Identity::of(&found.object), found) {
            let message = format!("{} is also defined in {}", label(found), first.origin);
            let hint = "load only one cluster's folder or one overlay in an env, or leave files out with `exclude`";
            return Err(Failure::new("DuplicateResource", message).with_hint(hint.to_owned()));
        }
    }
    Ok(())
}

/// Where Argo CD runs. Unless the project says, that is the one namespace of all Applications.
pub(super) fn controller_namespace<'a>(options: &'a Options, applications: &[&'a Found]) -> &'a str {
    let named: BTreeSet<_> =
        applications.iter().map(|found| found.namespace()).filter(|name| !name.is_empty()).collect();
    let only = named.first().copied().filter(|_| named.len() == 1);
    options.controller_namespace.as_deref().or(only).unwrap_or("argocd")
}

/// The name by which Argo CD knows an Application, which may lie outside its own namespace `home`.
pub(super) fn instance_name(found: &Found, home: &str) -> String {
    match found.namespace() {
        namespace if namespace.is_empty() || namespace == home => found.name().to_owned(),
        namespace => format!("{namespace}_{}", found.name()),
    }
}

fn warn_of_image_updater(estate: &Estate, found: &Found) {
    if annotation(&found.object, IMAGE_UPDATER).is_some() {
        let text = "is set up for Argo CD Image Updater, which does not update an app that reads plain YAML";
        estate.world.warn(Some(Check::ApplicationSource), found.name(), &format!("{} {text}", label(found)));
    }
}
