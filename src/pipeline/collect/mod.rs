//! Turns what manifests rendered into files: reads raw YAML, expands lists, and writes each object.

mod dropped;

use std::collections::HashSet;

use self::dropped::{Dropped, Entry, Within};
use crate::base::edition::Rule;
use crate::base::failure::{Failure, Result};
use crate::estate::placement;
use crate::eval::Emitted;
use crate::manifest::list::take_items;
use crate::manifest::naming::{Naming, file_name_for, folder_for};
use crate::manifest::object::{has_kind_and_metadata, sops_mac};
use crate::manifest::raw_yaml::RawYaml;
use crate::manifest::value::{MAX_DEPTH, Value};
use crate::manifest::yaml::{self, Dialect, Document};
use crate::manifest::{App, Check, File, Identity, Warning};
use crate::world::World;

pub struct Collector<'a> {
    world: &'a World,
    /// Until [`Self::finish`], the path of a file is its name alone.
    files: Vec<File>,
    apps: Vec<App>,
    /// The Application object of each app that project code defines, with the app's index.
    applications: Vec<(usize, Value)>,
    loaded: Vec<placement::Document>,
    applications_folder: Option<String>,
    declared_folder: Option<String>,
    entry: Entry,
    /// Set while a text that `Manifest.mapObjects` has replaced is read for what else it holds.
    skips_objects: bool,
}

pub struct Collected {
    pub files: Vec<File>,
    pub apps: Vec<App>,
    pub applications_folder: Option<String>,
    pub declared_folder: Option<String>,
}

impl<'a> Collector<'a> {
    pub fn new(world: &'a World) -> Self {
        Collector {
            world,
            files: Vec::new(),
            apps: Vec::new(),
            applications: Vec::new(),
            loaded: Vec::new(),
            applications_folder: None,
            declared_folder: None,
            entry: Entry::default(),
            skips_objects: false,
        }
    }

    pub fn receive(&mut self, output: Emitted) -> Result<()> {
        match output {
            Emitted::AppOfApps { name, declared_folder } => {
                self.applications_folder = Some(folder_for("app-of-apps", &name)?);
                self.declared_folder = declared_folder;
            }
            Emitted::App { name, namespace, has_folder } => {
                let folder = has_folder.then(|| folder_for("app", &name)).transpose()?;
                self.apps.push(App { name, folder, namespace, application: None });
            }
            Emitted::Entry { number, site } => self.entry = Entry { number, site },
            Emitted::Object(value) => self.value(value, None, Within::Entry, 0)?,
            Emitted::Yaml { content, origin, mapped_from } => {
                let raw = RawYaml { content: &content, origin: origin.as_deref(), mapped_from: mapped_from.as_deref() };
                self.raw_yaml(raw, Within::Entry, 0)?;
            }
            Emitted::Dropped { what, hint } => self.dropped(Dropped { what, hint }, Within::Entry)?,
            Emitted::Application(object) => self.applications.push((self.apps.len().saturating_sub(1), object)),
            Emitted::Loaded(value) => {
                self.loaded.push(placement::Document::new(self.apps.len().saturating_sub(1), &value));
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Collected> {
        let Collector { world, mut files, mut apps, mut applications, mut loaded, .. } = self;
        let (mut applications_folder, declared_folder) = (self.applications_folder, self.declared_folder);
        let naming = Naming::of(world.edition);
        let given_folders: Vec<_> = apps.iter().map(|app| app.folder.clone()).collect();
        let folders = apps.iter_mut().flat_map(|app| &mut app.folder).chain(&mut applications_folder);
        naming.settle_folders(&mut folders.collect::<Vec<_>>());
        let mut settle = |app: usize, identity: Identity| {
            apps[app].application = Some((identity.namespace.to_owned(), identity.name.to_owned()));
            given_folders[app].clone().zip(apps[app].folder.clone())
        };
        for (app, object) in &mut applications {
            let folders = settle(*app, Identity::of(object));
            follow_folder(object.get_mut("spec").and_then(|spec| spec.get_mut("source")), folders);
            object.drop_nulls();
        }
        for document in loaded.iter_mut().filter(|document| document.identity().kind == "Application") {
            let folders = settle(document.app, document.identity());
            follow_folder(Some(&mut document.own), folders);
        }
        applications.extend(placement::place(world, &loaded, &mut apps, &mut files)?);
        for (app, object) in applications {
            let path = file_name_of(&object).map_err(|failure| failure.field("app", &apps[app].name))?;
            // A null in a loaded Application may mean something, as it does in a chart's values.
            files.push(File { path, app: None, text: yaml::serialize_with_nulls(&object), object });
        }
        for file in &mut files {
            let folder = file.app.map_or(&applications_folder, |app| &apps[app].folder).as_ref();
            if let Some(folder) = folder.filter(|folder| !folder.is_empty()) {
                file.path = [folder, "/", &file.path].concat();
            }
        }
        let owner = |file: &File| file.app.map(|app| &apps[app].name).or(applications_folder.as_ref()).cloned();
        let files = naming.settle(files, |file| owner(file).unwrap_or_default())?;
        Ok(Collected { files, apps, applications_folder, declared_folder })
    }

    fn app_name(&self) -> &str {
        self.apps.last().map_or("", |app| &app.name)
    }

    fn message(&self, within: Within, text: &str) -> String {
        format!("app '{}': {}: {text}", self.app_name(), within.describe(&self.entry))
    }

    fn dropped(&self, Dropped { what, hint }: Dropped, within: Within) -> Result<()> {
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        let message = self.message(within, &format!("{what} gives no file{hint}"));
        let check = Some(Check::Dropped);
        if self.world.edition.has(Rule::RefuseDropped) {
            return Err(Failure::new("RenderError", Warning { check, subject: String::new(), message }.to_string()));
        }
        self.world.warn(check, self.app_name(), &message);
        Ok(())
    }

    /// A document may hold raw YAML in turn. `depth` counts how deep that goes, which the parser's own limit cannot see.
    fn raw_yaml(&mut self, raw: RawYaml, within: Within, depth: usize) -> Result<()> {
        let RawYaml { content, origin, mapped_from } = raw;
        if let Some(content) = mapped_from {
            // What gives no file is only in the original, and is reported with its line there.
            let skipped_before = std::mem::replace(&mut self.skips_objects, true);
            self.raw_yaml(RawYaml { content, origin, mapped_from: None }, within, depth)?;
            self.skips_objects = skipped_before;
        }
        let in_origin =
            |error: yaml::ParseError| error.in_origin(origin.unwrap_or(&format!("app '{}'", self.app_name())));
        let documents = yaml::parse_documents(content, Dialect::Kubectl).map_err(in_origin)?;
        let whole = origin.map_or(within, Within::Origin);
        let is_generated = raw.is_generated();
        if let Some(file) = origin
            && !is_generated
            && documents.iter().all(|document| document.value.is_null())
        {
            self.world.warn(Some(Check::EmptyFile), file, &self.message(whole, "the file holds no document"));
        }
        self.warn_of_shared_mac(&documents, whole);
        for (number, Document { value, line, text, second_kind }) in (1..).zip(documents) {
            let within = if is_generated {
                Within::Generated { of: &whole }
            } else {
                Within::Document { of: &whole, number, line }
            };
            if let Some(line) = second_kind {
                self.dropped(Dropped::overwritten(line), within)?;
            }
            // A Kubernetes object is never a sequence, so unlike an array in code, this is not opened.
            if value.items().is_empty() {
                self.value(value, text, within, depth + 1)?;
            } else {
                self.dropped(Dropped::without_kind(&value), within)?;
            }
        }
        Ok(())
    }

    fn warn_of_shared_mac(&self, documents: &[Document], within: Within) {
        let mut seen = HashSet::new();
        if self.world.edition.has(Rule::KeepSopsOrder)
            && !self.skips_objects
            && documents.iter().filter_map(|document| sops_mac(&document.value)).any(|mac| !seen.insert(mac))
        {
            let text = "sops encrypted several documents under one MAC, which does not hold for the file of each; \
                        encrypt them as separate files";
            self.world.warn(None, "", &self.message(within, text));
        }
    }

    /// `written` is the text of the document, if `value` is a whole one.
    fn value(&mut self, mut value: Value, written: Option<String>, within: Within, depth: usize) -> Result<()> {
        if value.is_null() {
            return Ok(());
        }
        if let Some(items) = take_items(&mut value) {
            let mut numbered = (1..).zip(items);
            return numbered.try_for_each(|(number, item)| {
                self.value(item, None, Within::Item { of: &within, number }, depth + 1)
            });
        }
        if let Some(raw) = RawYaml::of(&value).filter(|_| depth < MAX_DEPTH) {
            return self.raw_yaml(raw, within, depth);
        }
        if self.skips_objects && has_kind_and_metadata(&value) {
            return Ok(());
        }
        if let Some(dropped) = Dropped::of(&value) {
            return self.dropped(dropped, within);
        }
        let path = file_name_of(&value)
            .map_err(|failure| Failure::new(&failure.tag, self.message(within, &failure.message)))?;
        let text = self.text_of(&mut value, written, within);
        self.files.push(File { path, app: self.apps.len().checked_sub(1), text, object: value });
        Ok(())
    }

    /// The text of the object's file. Null members that the text leaves out are removed from the object too.
    fn text_of(&self, object: &mut Value, written: Option<String>, within: Within) -> String {
        let edition = self.world.edition;
        if edition.has(Rule::KeepSopsOrder) && sops_mac(object).is_some() {
            // The original text is safest: with `encrypted_comment_regex`, even comments decide what sops decrypts.
            written.unwrap_or_else(|| yaml::serialize_in_order(object))
        } else if edition.has(Rule::KeepNulls) && within.is_yaml() {
            yaml::serialize_with_nulls(object)
        } else {
            object.drop_nulls();
            yaml::serialize(object)
        }
    }
}

fn file_name_of(object: &Value) -> Result<String> {
    let Identity { kind, name, .. } = Identity::of(object);
    file_name_for(kind, name)
}

/// If the path of an Application's source leads to its app's folder and that was renamed, points it at the new name.
/// `folders` has the old name and the new.
fn follow_folder(source: Option<&mut Value>, folders: Option<(String, String)>) {
    if let Some((given, settled)) = folders.filter(|(given, settled)| given != settled)
        && let Some(Value::String(path)) = source.and_then(|source| source.get_mut("path"))
        && let Some(parent) = path.trim_end_matches('/').strip_suffix(&given)
        && (parent.is_empty() || parent.ends_with('/'))
    {
        *path = format!("{parent}{settled}");
    }
}
