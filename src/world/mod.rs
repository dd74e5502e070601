//! What one render may see, and what it has read and reported so far.

mod repository;
mod surroundings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use self::repository::Repository;
pub use self::surroundings::{
    Confinement, Observer, Quiet, Registry, RenderContext, Surroundings, ToolCacheSettings, Trust,
};
use crate::base::edition::Edition;
use crate::base::failure::{Failure, Result};
use crate::base::lock;
use crate::base::mask::Mask;
use crate::config::Config;
use crate::manifest::{Check, Module, Warning};
use crate::source::{Recorder, TREE_ROOT, normalize, relative};

/// Project code reaches files, variables and the log only through this, so that every read is recorded and every
/// message is masked.
pub struct World {
    pub files: Arc<Recorder>,
    pub surroundings: Surroundings,
    pub edition: Edition,
    working_folder: PathBuf,
    /// The folder of konfig.json.
    project_folder: PathBuf,
    /// Where `konfig build` writes, from the folder of konfig.json.
    output_folder: String,
    notes: Mutex<Notes>,
    mask: Mutex<Mask>,
}

/// What a render reports beside its files. [`Rendered`](crate::manifest::Rendered) describes each field.
#[derive(Default)]
pub struct Notes {
    pub warnings: BTreeSet<Warning>,
    pub modules: Vec<Module>,
    pub encrypted: Vec<String>,
}

impl World {
    pub fn new(surroundings: Surroundings, config: &Config, files: Recorder) -> Arc<Self> {
        let working_folder = match &surroundings.trust {
            Trust::User => surroundings.start.clone(),
            Trust::Confined(_) => config.folder.clone(),
        };
        Arc::new(World {
            files: Arc::new(files),
            surroundings,
            edition: config.edition,
            working_folder,
            project_folder: config.folder.clone(),
            output_folder: relative(&config.folder, &config.manifests()),
            notes: Mutex::default(),
            mask: Mutex::default(),
        })
    }

    /// `None` on the command line, where the code is the user's own.
    pub fn confinement(&self) -> Option<&Confinement> {
        self.surroundings.trust.confinement()
    }

    /// The absolute form of a path that project code gave.
    pub fn locate(&self, path: &str) -> PathBuf {
        if !path.starts_with('/') {
            self.files.update(|inputs| inputs.used_working_folder = true);
        }
        normalize(&self.working_folder.join(path))
    }

    /// The absolute form of a path that starts at the folder of konfig.json, as those of charts, kustomizations and
    /// folders of YAML do.
    pub fn in_project(&self, path: &str) -> PathBuf {
        let folder = self.files.real_path(&self.project_folder).unwrap_or_else(|_| self.project_folder.clone());
        normalize(&folder.join(path))
    }

    /// The folder into which `konfig build` writes all envs.
    pub fn output_folder(&self) -> PathBuf {
        self.in_project(&self.output_folder)
    }

    /// The repository whose top is `top`, from the folder of konfig.json. By default it is the commit or the working
    /// tree that holds the project. A project that is in neither is its own repository.
    pub fn repository(&self, top: Option<&str>) -> Result<Repository<'_>> {
        let project = self.in_project("");
        let has_git = |folder: &&Path| self.files.probe(&folder.join(".git")).is_ok();
        let top = match top {
            Some(top) => &self.in_project(top),
            None if self.confinement().is_some() => Path::new(TREE_ROOT),
            None => project.ancestors().find(has_git).unwrap_or(&project),
        };
        Repository::at(&self.files, top)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.files.update(|inputs| {
            inputs.variables.insert(name.to_owned());
        });
        self.surroundings.variables.get(name).map(String::as_str)
    }

    pub fn variable_names(&self) -> Vec<String> {
        self.files.update(|inputs| inputs.listed_variables = true);
        self.surroundings.variables.keys().cloned().collect()
    }

    pub fn log(&self, line: &str) {
        let line = lock(&self.mask).apply(line);
        self.surroundings.observer.log(&line);
    }

    /// [`Warning`] describes the arguments. A warning that has been given already is not repeated.
    pub fn warn(&self, check: Option<Check>, subject: &str, message: &str) {
        let warning = Warning { check, subject: subject.to_owned(), message: lock(&self.mask).apply(message) };
        if lock(&self.notes).warnings.insert(warning.clone()) {
            self.surroundings.observer.warning(&warning);
        }
    }

    /// From now on, `plaintext` is masked in every log line, warning and failure.
    pub fn conceal(&self, plaintext: &str) {
        lock(&self.mask).add(plaintext);
    }

    pub fn masked(&self, failure: Failure) -> Failure {
        let mask = lock(&self.mask);
        failure.map_text(&|text| mask.apply(text))
    }

    pub fn record_module(&self, module: Module) {
        lock(&self.notes).modules.push(module);
    }

    pub fn record_encrypted(&self, name: &str) {
        lock(&self.notes).encrypted.push(name.to_owned());
    }

    pub fn take_notes(&self) -> Notes {
        std::mem::take(&mut lock(&self.notes))
    }
}
