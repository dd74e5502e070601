//! One render's view of its surroundings: what it may see, and what it has seen and said so far.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::mask::Mask;
use super::{Confinement, Module, Recorder, Surroundings, Trust};
use crate::config::{Config, Overrides};
use crate::failure::Failure;
use crate::source::normalize;
use crate::tools::charts::Archives;
use crate::tools::memo::Memoiser;

pub struct World {
    pub files: Arc<Recorder>,
    pub surroundings: Surroundings,
    pub archives: Archives,
    pub memo: Memoiser,
    working_folder: PathBuf,
    notes: Mutex<Notes>,
    mask: Mutex<Mask>,
}

/// What a render reports beside its files.
#[derive(Default)]
pub struct Notes {
    pub warnings: Vec<String>,
    pub modules: Vec<Module>,
    pub encrypted: Vec<String>,
}

impl World {
    pub fn new(surroundings: Surroundings, config: &Config, files: Recorder) -> Arc<Self> {
        let overrides = Overrides { variables: &surroundings.variables, cwd: &surroundings.start };
        let (working_folder, chart_cache) = match &surroundings.trust {
            Trust::User => (surroundings.start.clone(), config.helm_cache(overrides)),
            Trust::Confined(confinement) => (config.folder.clone(), confinement.chart_cache.clone()),
        };
        Arc::new(World {
            files: Arc::new(files),
            archives: Archives::new(chart_cache),
            memo: Memoiser::new(surroundings.memo.clone()),
            surroundings,
            working_folder,
            notes: Mutex::default(),
            mask: Mutex::default(),
        })
    }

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
        self.files.update(|inputs| _ = inputs.variables.insert(name.to_owned()));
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

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
