//! What one render may see, and what it has read and reported so far.

mod surroundings;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use self::surroundings::{Confinement, Observer, RenderContext, Surroundings, ToolCacheSettings, Trust};
use crate::base::failure::Failure;
use crate::base::lock;
use crate::base::mask::Mask;
use crate::config::Config;
use crate::manifest::Module;
use crate::source::{Recorder, normalize};

/// Project code reaches files, variables and the log only through this, so that every read is recorded and every
/// message is masked.
pub struct World {
    pub files: Arc<Recorder>,
    pub surroundings: Surroundings,
    working_folder: PathBuf,
    notes: Mutex<Notes>,
    mask: Mutex<Mask>,
}

/// What a render reports beside its files. [`Rendered`](crate::manifest::Rendered) describes each field.
#[derive(Default)]
pub struct Notes {
    pub warnings: Vec<String>,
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
            working_folder,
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

    pub fn warn(&self, text: &str) {
        let text = lock(&self.mask).apply(text);
        self.surroundings.observer.warning(&text);
        lock(&self.notes).warnings.push(text);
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
