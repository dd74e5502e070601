//! Turns what manifests rendered into files: reads raw YAML, expands lists, and writes each object.

use crate::base::failure::Result;
use crate::eval::Emitted;
use crate::manifest::list::take_items;
use crate::manifest::naming::{self, file_name_for, folder_for};
use crate::manifest::value::{MAX_DEPTH, Value};
use crate::manifest::yaml::{self, Dialect};
use crate::manifest::{App, Check, File};
use crate::world::World;

pub struct Collector<'a> {
    world: &'a World,
    files: Vec<File>,
    apps: Vec<App>,
    applications_folder: Option<String>,
}

pub struct Collected {
    pub files: Vec<File>,
    pub apps: Vec<App>,
    pub applications_folder: Option<String>,
}

impl<'a> Collector<'a> {
    pub fn new(world: &'a World) -> Self {
        Collector { world, files: Vec::new(), apps: Vec::new(), applications_folder: None }
    }

    pub fn receive(&mut self, output: Emitted) -> Result<()> {
        match output {
            Emitted::ApplicationsFolder(name) => self.applications_folder = Some(folder_for("app-of-apps", &name)?),
            Emitted::App { name, namespace } => {
                self.apps.push(App { folder: folder_for("app", &name)?, name, namespace })
            }
            Emitted::Object(value) => self.value(value, 0)?,
            Emitted::Yaml { content, origin } => self.raw_yaml(&content, origin.as_deref(), 0)?,
            Emitted::Dropped(what) => self.dropped(&what),
            Emitted::Application(object) => self.resource(object, None)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Collected> {
        let Collector { files, apps, applications_folder, .. } = self;
        let owner = |file: &File| file.app.map(|app| &apps[app].name).or(applications_folder.as_ref()).cloned();
        let files = naming::settle(files, |file| owner(file).unwrap_or_default())?;
        Ok(Collected { files, apps, applications_folder })
    }

    fn app_name(&self) -> &str {
        self.apps.last().map_or("", |app| &app.name)
    }

    fn dropped(&self, what: &str) {
        let app = self.app_name();
        self.world.warn(Some(Check::Dropped), app, &format!("app '{app}': {what} gives no file"));
    }

    /// A document may hold raw YAML in turn. `depth` counts how deep that goes, which the parser's own limit cannot see.
    fn raw_yaml(&mut self, content: &str, origin: Option<&str>, depth: usize) -> Result<()> {
        let in_origin =
            |error: yaml::ParseError| error.in_origin(origin.unwrap_or(&format!("app '{}'", self.app_name())));
        let documents = yaml::parse_all(content, Dialect::Kubectl).map_err(in_origin)?;
        for mut document in documents.into_iter().filter(|document| document.as_object().is_some()) {
            document.drop_nulls();
            self.value(document, depth + 1)?;
        }
        Ok(())
    }

    fn value(&mut self, mut value: Value, depth: usize) -> Result<()> {
        if let Some(items) = take_items(&mut value) {
            return items.into_iter().try_for_each(|item| self.value(item, depth + 1));
        }
        let text = |key| value.get(key).as_str();
        if text("_tag") == Some("RawYaml")
            && depth < MAX_DEPTH
            && let Some(content) = text("content")
        {
            return self.raw_yaml(content, text("origin"), depth);
        }
        if let Some(kind) = text("kind") {
            if value.at(&["metadata", "name"]).as_str().is_some() {
                let current_app = self.apps.len().checked_sub(1);
                return self.resource(value, current_app);
            }
            self.dropped(&format!("an object of kind {kind} with no metadata.name"));
        } else if value.as_str().is_some_and(|text| !text.is_empty()) {
            self.dropped("a string in a list");
        }
        Ok(())
    }

    /// `app` is `None` for the Application objects of an app-of-apps.
    fn resource(&mut self, object: Value, app: Option<usize>) -> Result<()> {
        let part = |path: &[&str]| object.at(path).as_str().unwrap_or_default();
        let name = file_name_for(part(&["kind"]), part(&["metadata", "name"]));
        let name = name.map_err(|failure| failure.field("app", self.app_name()))?;
        let folder = app.map(|app| &self.apps[app].folder).or(self.applications_folder.as_ref());
        let path = match folder.filter(|folder| !folder.is_empty()) {
            Some(folder) => [folder, "/", &name].concat(),
            None => name,
        };
        self.files.push(File { path, app, text: yaml::serialize(&object), object });
        Ok(())
    }
}
