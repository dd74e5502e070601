//! The repository that holds the project, as the bound of what a chart, a kustomization or a folder of YAML may read.
//!
//! A commit's tree has that bound by itself. On a laptop it keeps a render from using a file that the controller would
//! not have.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::base::failure::{Failure, Result};
use crate::source::{Entry, Recorder, normalize, relative};

/// Recorded reads that stay below one folder. Paths are absolute.
#[derive(Clone)]
pub struct Repository<'a> {
    files: &'a Recorder,
    /// Without links.
    top: PathBuf,
}

impl<'a> Repository<'a> {
    pub(super) fn at(files: &'a Recorder, top: &Path) -> Result<Self> {
        let failed = |error| Failure::new("SourceReadError", format!("cannot read {}: {error}", top.display()));
        Ok(Repository { files, top: files.real_path(top).map_err(failed)? })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// How messages name `path`: from the top of the repository, so that they are the same on every machine.
    pub fn name_of(&self, path: &Path) -> String {
        relative(&self.top, &normalize(path))
    }

    /// Where `path` leads once its links are followed, and what is there. `None` if nothing is. Fails for a path or a
    /// link that leaves the repository, whether or not anything is there.
    pub fn find(&self, path: &Path) -> Result<Option<(PathBuf, Entry)>> {
        let outside = || self.failure(path, &"it leads outside the repository");
        if !normalize(path).starts_with(&self.top) {
            return Err(outside());
        }
        match self.files.real_path(path) {
            Ok(real) if !real.starts_with(&self.top) => Err(outside()),
            Ok(real) => self.explain(path, self.files.probe(&real)).map(|entry| Some((real, entry))),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(self.failure(path, &error)),
        }
    }

    /// Like [`Self::find`], for a path that must exist.
    pub fn require(&self, path: &Path) -> Result<(PathBuf, Entry)> {
        self.find(path)?.ok_or_else(|| self.failure(path, &"it does not exist"))
    }

    /// Whether `path` is a folder, and not a link to one. The folder above it must hold no links.
    pub fn is_plain_folder(&self, path: &Path) -> Result<bool> {
        let entry = self.files.probe(path);
        Ok(entry.is_ok_and(|it| it == Entry::Directory) && self.explain(path, self.files.real_path(path))? == path)
    }

    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.explain(path, self.files.read(&self.require(path)?.0))
    }

    /// The names in a folder, sorted. `.git` is no part of a commit, and so is left out.
    pub fn list(&self, path: &Path) -> Result<Vec<String>> {
        let mut names = self.explain(path, self.files.list(&self.require(path)?.0))?;
        names.retain(|name| name != ".git");
        Ok(names)
    }

    pub fn failure(&self, path: &Path, cause: &dyn std::fmt::Display) -> Failure {
        Failure::new("SourceReadError", format!("cannot read {}: {cause}", self.name_of(path)))
    }

    fn explain<T>(&self, path: &Path, answer: io::Result<T>) -> Result<T> {
        answer.map_err(|error| self.failure(path, &error))
    }
}
