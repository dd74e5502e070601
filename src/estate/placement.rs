//! Points the loaded Applications at their folders, and decides where each loaded document is written. That waits for
//! the render, since only its objects show which Application syncs which other.
//!
//! Argo CD prunes an Application that leaves the folder of its parent, and may delete its workloads with it. So a
//! document stays with the parent that it has, and the root's folder is that of the Applications.

use std::collections::{BTreeSet, HashMap};

use super::application::written_sources;
use super::documents::is_of_argo;
use super::source;
use crate::base::failure::{Failure, Result};
use crate::manifest::object::{annotation, text};
use crate::manifest::value::Value;
use crate::manifest::{App, Check, File, Identity, yaml};
use crate::world::World;

const GENERATE_PATHS: &str = "argocd.argoproj.io/manifest-generate-paths";

/// A loaded module after its render.
pub struct Document {
    /// An index into the apps.
    pub app: usize,
    /// The source that leads to its own folder. Null unless it was rendered.
    pub own: Value,
    /// The source that leads to the folder of Applications.
    applications: Value,
    written: Value,
    label: String,
    is_named_root: bool,
    /// It was found among the files of an app's source.
    is_of_an_app: bool,
    /// Another loaded Application whose source has its file in its folder.
    lies_in: Option<String>,
}

impl Document {
    /// `emitted` is what `Loaded.document` of `src/sdk/argocd/cr.ts` gave.
    pub fn new(app: usize, emitted: &Value) -> Self {
        let is = |name| emitted.get(name).as_bool() == Some(true);
        Document {
            app,
            own: emitted.get("own").clone(),
            applications: emitted.get("applications").clone(),
            written: emitted.get("object").clone(),
            label: text(emitted.get("label")).to_owned(),
            is_named_root: is("isRoot"),
            is_of_an_app: is("isOfAnApp"),
            lies_in: emitted.get("liesIn").as_str().map(str::to_owned),
        }
    }

    pub fn identity(&self) -> Identity<'_> {
        Identity::of(&self.written)
    }

    fn is(&self, kinds: &[&str]) -> bool {
        is_of_argo(&self.written, kinds)
    }

    fn gives_applications(&self) -> bool {
        self.is(&["Application", "ApplicationSet"])
    }

    /// `copy` with the rendered folder in the place of its sources, and all else kept.
    fn pointed(&self, mut copy: Value, is_root: bool) -> Value {
        let Some(spec) = copy.get_mut("spec").and_then(Value::as_object_mut).filter(|_| !self.own.is_null()) else {
            return copy;
        };
        spec.remove("sources");
        spec.insert("source", if is_root { &self.applications } else { &self.own }.clone());
        // Argo CD passes over each commit that touches none of these paths, so the rendered folder must be among them.
        let paths = annotation(&copy, GENERATE_PATHS).filter(|it| !it.is_empty() && it.split(';').all(|it| it != "."));
        if let Some(paths) = paths.map(|paths| format!("{paths};."))
            && let Some(annotations) =
                copy.get_mut("metadata").and_then(|it| it.get_mut("annotations")?.as_object_mut())
        {
            annotations.insert(GENERATE_PATHS, Value::String(paths));
        }
        copy
    }

    fn warn(&self, world: &World, check: Check, text: &str) {
        world.warn(Some(check), self.identity().name, &format!("{} {text}", self.label));
    }
}

/// An object of a loaded app that is also a loaded document. `parent` and `document` are indexes into the documents.
struct Occurrence {
    file: usize,
    parent: usize,
    document: usize,
}

/// Changes the sources of the Applications among `files`, and gives the root's files to the folder of Applications.
/// The result is what else goes into that folder, each object with the index of its app.
pub fn place(
    world: &World,
    documents: &[Document],
    apps: &mut [App],
    files: &mut Vec<File>,
) -> Result<Vec<(usize, Value)>> {
    if documents.is_empty() {
        return Ok(Vec::new());
    }
    let (occurrences, namesakes): (Vec<_>, Vec<_>) = occurrences(documents, files)
        .into_iter()
        .partition(|it| renders_alike(&documents[it.document], &files[it.file].object));
    let has_child = |it: &&Occurrence| it.parent != it.document && documents[it.document].gives_applications();
    let parents: BTreeSet<_> = occurrences.iter().filter(has_child).map(|it| it.parent).collect();
    let root = named_root(documents)?.or_else(|| {
        let text = "is taken for the root; name it as `rootApplication`, so that it stays the root";
        inferred_root(documents, &occurrences, &parents, files)
            .inspect(|&root| documents[root].warn(world, Check::ApplicationSource, text))
    });
    for Occurrence { parent, document, .. } in namesakes {
        let text = format!("is also given by {}, with another source or destination", documents[parent].label);
        if root == Some(parent) {
            let failure = Failure::new("DuplicateResource", format!("{} {text}", documents[document].label));
            return Err(failure.with_hint("make the two agree, or leave one out with `exclude`".to_owned()));
        }
        documents[document].warn(world, Check::SharedObject, &text);
    }
    let mut synced = BTreeSet::new();
    for &Occurrence { file, parent, document } in &occurrences {
        if documents[document].is(&["Application"]) {
            let file = &mut files[file];
            file.object = documents[document].pointed(std::mem::take(&mut file.object), root == Some(document));
            file.text = yaml::serialize_with_nulls(&file.object);
        }
        if root == Some(parent) || (parents.contains(&parent) && parent != document) {
            synced.insert(document);
        }
    }
    if let Some(app) = root.map(|root| documents[root].app) {
        apps[app].folder = None;
        files.iter_mut().filter(|file| file.app == Some(app)).for_each(|file| file.app = None);
    } else {
        warn_of_parents(world, documents, &parents, files);
    }
    let mut placed = Vec::new();
    for (index, document) in documents.iter().enumerate().filter(|(_, it)| !it.is_of_an_app) {
        let is_placed = match root {
            Some(_) if synced.contains(&index) => continue,
            Some(root) => index == root || joins_root(world, document, &documents[root]),
            // Whatever syncs the folder of Applications may have synced each of them until now.
            None => document.is(&["Application"]) || (!synced.contains(&index) && goes_along(world, document)),
        };
        if is_placed {
            placed.push((document.app, document.pointed(document.written.clone(), root == Some(index))));
        } else if apps[document.app].folder.take().is_some() {
            files.retain(|file| file.app != Some(document.app));
        }
    }
    Ok(placed)
}

fn occurrences(documents: &[Document], files: &[File]) -> Vec<Occurrence> {
    let rendered: HashMap<_, _> =
        documents.iter().enumerate().filter(|(_, it)| !it.own.is_null()).map(|(index, it)| (it.app, index)).collect();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (index, document) in documents.iter().enumerate() {
        by_name.entry(Identity { namespace: "", ..document.identity() }).or_default().push(index);
    }
    let occurrence = |(index, file): (usize, &File)| {
        let parent = *rendered.get(&file.app?)?;
        let identity = Identity::of(&file.object);
        let namespace =
            if identity.namespace.is_empty() { destination(&documents[parent].written) } else { identity.namespace };
        let namesakes = by_name.get(&Identity { namespace: "", ..identity })?;
        let within = |namespace| namesakes.iter().copied().find(|&it| documents[it].identity().namespace == namespace);
        Some(Occurrence { file: index, parent, document: within(namespace).or_else(|| within(""))? })
    };
    files.iter().enumerate().filter_map(occurrence).collect()
}

fn destination(application: &Value) -> &str {
    text(application.at(&["spec", "destination", "namespace"]))
}

/// Whether the folder that was rendered for `document` is also right for `copy`.
fn renders_alike(document: &Document, copy: &Value) -> bool {
    let sources = |application| -> Vec<_> {
        written_sources(application).into_iter().map(|(_, it)| source::essence(it)).collect()
    };
    !document.is(&["Application"])
        || (sources(&document.written) == sources(copy) && destination(&document.written) == destination(copy))
}

/// A root that kept its old source would leave the rendered branch, and prune all that is only there.
fn named_root(documents: &[Document]) -> Result<Option<usize>> {
    let named: Vec<_> = documents.iter().enumerate().filter(|(_, it)| it.is_named_root).collect();
    let message = match named[..] {
        [] => return Ok(None),
        [(index, root)] if !root.own.is_null() => return Ok(Some(index)),
        [(_, root)] => format!("{} is the rootApplication, and so must be one that konfig can render", root.label),
        [(_, one), (_, other), ..] => {
            format!("an env has one rootApplication, but {} and {} are named", one.label, other.label)
        }
    };
    Err(Failure::new("RenderError", message))
}

/// The one parent that has none itself, if that syncs its own manifest or all the others. Once it has no loaded child
/// left, it is known by syncing itself.
fn inferred_root(
    documents: &[Document],
    occurrences: &[Occurrence],
    parents: &BTreeSet<usize>,
    files: &[File],
) -> Option<usize> {
    let (own, of_others): (Vec<_>, Vec<_>) = occurrences.iter().partition(|it| it.parent == it.document);
    let children: BTreeSet<_> = of_others.iter().map(|it| it.document).collect();
    let syncs_all = |top| {
        documents
            .iter()
            .enumerate()
            .all(|(index, it)| index == top || children.contains(&index) || !it.gives_applications())
    };
    if parents.is_empty() {
        // An app that installs Argo CD may sync its own manifest too.
        let has_only_argo = |top: usize| {
            let mut objects = files.iter().filter(|file| file.app == Some(documents[top].app));
            objects.all(|file| Identity::of(&file.object).group == "argoproj.io")
        };
        let [only] = own[..] else { return None };
        return Some(only.parent).filter(|&top| syncs_all(top) || has_only_argo(top));
    }
    let [&top] = parents.difference(&children).collect::<Vec<_>>()[..] else { return None };
    (own.iter().any(|it| it.parent == top) || syncs_all(top)).then_some(top)
}

/// If one of these is the root, and the user points it at the folder of Applications, that may lack its children.
fn warn_of_parents(world: &World, documents: &[Document], parents: &BTreeSet<usize>, files: &[File]) {
    let with_applications = files.iter().filter(|file| is_of_argo(&file.object, &["Application", "ApplicationSet"]));
    let with_applications: BTreeSet<_> = with_applications.filter_map(|file| file.app).collect();
    for (index, document) in documents.iter().enumerate().filter(|(_, it)| with_applications.contains(&it.app)) {
        if parents.contains(&index) {
            let text = "syncs other loaded Applications, which are now in its folder and in that of the Applications; \
                        load the root Application too, and name it as `rootApplication`";
            document.warn(world, Check::SharedObject, text);
        } else {
            let text =
                "gives Applications, which stay in its own folder; if it is the root, name it as `rootApplication`";
            document.warn(world, Check::ApplicationSource, text);
        }
    }
}

/// For a document that no rendered Application syncs: whether the root will.
fn joins_root(world: &World, document: &Document, root: &Document) -> bool {
    let root = root.identity().name;
    let why_not = match &document.lies_in {
        Some(other) => format!("it lies in the source of {other}, which skips it or is not rendered"),
        None if !document.is(&["Application", "ApplicationSet", "AppProject"]) => {
            format!("the root, {root}, does not sync it")
        }
        None => {
            let text = format!("is not in the source of {root}, which will now sync it; `exclude` it if that is wrong");
            document.warn(world, Check::ApplicationSource, &text);
            return true;
        }
    };
    document.warn(world, Check::NotRendered, &format!("is left out: {why_not}"));
    false
}

/// For a document other than an Application, if the root is not known. Left out, it might be pruned.
fn goes_along(world: &World, document: &Document) -> bool {
    if !document.is(&["ApplicationSet", "AppProject"]) {
        let text = "is not rendered, and is passed on unchanged: it is no Application, and goes into their folder";
        document.warn(world, Check::NotRendered, text);
    }
    true
}
