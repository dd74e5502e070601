//! A render as a git tree. Every folder knows its id, so what the branch already has is neither read nor written.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::error::{PublishError, Result};
use super::marker::{MARKER, hash_of};
use super::promoter::METADATA;
use crate::git::{Entry, GitError, Objects, Tree, is_storable_name};

/// Text by path, relative to the env's folder.
pub type Files = BTreeMap<String, Arc<str>>;

/// Git keeps no empty folder, and Argo CD fails on a path that is missing.
const PLACEHOLDER: &str = ".gitkeep";
/// Far beyond real use; it bounds the recursion over our trees and others'.
pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Default)]
pub struct Output(Arc<Folder>);

#[derive(Default)]
pub(super) struct Folder {
    /// The entries of both `files` and `folders`.
    pub tree: Tree,
    files: BTreeMap<String, Arc<str>>,
    folders: BTreeMap<String, Folder>,
}

impl Output {
    /// Paths are relative to the env's folder. An app's folder is kept even if it gets no file.
    pub fn new<'a>(
        files: impl IntoIterator<Item = (&'a str, &'a str)>,
        app_folders: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut root = Folder::default();
        for (path, text) in files {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            root.descend(folder)?.files.insert(checked(name, path)?.to_owned(), text.into());
        }
        for path in app_folders.into_iter().filter(|path| !path.is_empty()) {
            root.descend(path)?;
        }
        root.seal()?;
        Ok(Output(Arc::new(root)))
    }

    pub(super) fn root(&self) -> &Folder {
        &self.0
    }

    pub(super) fn hash(&self) -> String {
        hash_of(&self.0.tree)
    }

    pub(super) fn group_folders(&self) -> Vec<String> {
        self.0.folders.iter().filter(|(_, folder)| folder.files.is_empty()).map(|(name, _)| name.clone()).collect()
    }
}

/// `name` is a part of `path`.
pub fn checked<'a>(name: &'a str, path: &str) -> Result<&'a str> {
    let why = match name {
        MARKER | METADATA => "konfig reserves",
        _ if !is_storable_name(name) => "git cannot hold",
        _ => return Ok(name),
    };
    let (path, name) = (path.escape_debug(), name.escape_debug());
    Err(PublishError::PathConflict(format!("cannot publish to `{path}`: {why} the name `{name}`")))
}

/// The names in a relative path.
pub fn split(path: &str) -> Result<Vec<&str>> {
    let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
    let names = names.map(|name| checked(name, path)).collect::<Result<Vec<_>>>()?;
    if names.len() >= MAX_DEPTH {
        return Err(PublishError::PathConflict(format!(
            "cannot publish to a path that is {} folders deep",
            names.len()
        )));
    }
    Ok(names)
}

impl Folder {
    fn descend(&mut self, path: &str) -> Result<&mut Folder> {
        Ok(split(path)?.into_iter().fold(self, |folder, name| folder.folders.entry(name.to_owned()).or_default()))
    }

    fn seal(&mut self) -> Result<()> {
        self.tree.extend(self.files.iter().map(|(name, text)| (name.clone().into(), Entry::file(text.as_bytes()))));
        for (name, folder) in &mut self.folders {
            if folder.files.is_empty() && folder.folders.is_empty() {
                folder.files.insert(PLACEHOLDER.to_owned(), "".into());
            }
            folder.seal()?;
            if self.tree.insert(name.clone().into(), Entry::folder(&folder.tree)).is_some() {
                return Err(PublishError::PathConflict(format!("`{name}` is rendered as both a file and a folder")));
            }
        }
        Ok(())
    }

    pub fn folder(&self, name: &str) -> Option<&Folder> {
        self.folders.get(name)
    }

    pub fn file(&self, name: &str) -> Option<&Arc<str>> {
        self.files.get(name)
    }

    /// Adds the objects below this folder that `existing` lacks.
    pub fn write(&self, objects: &mut Objects, existing: &Tree) -> Result<(), GitError> {
        let is_new = |name: &str| existing.get(name.as_bytes()) != self.tree.get(name.as_bytes());
        for (_, text) in self.files.iter().filter(|(name, _)| is_new(name)) {
            objects.add_file(text.as_bytes());
        }
        for (name, folder) in self.folders.iter().filter(|(name, _)| is_new(name)) {
            let existing = objects.children(existing.get(name.as_bytes()).copied())?;
            folder.write(objects, &existing)?;
            objects.add_folder(&folder.tree);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_cannot_be_committed_are_refused() {
        for path in [".git/a.yaml", "a/../../b.yaml", "a/.konfig-env", ".konfig-env/a.yaml", "a/", "x.yaml/y.yaml"] {
            let error = Output::new([(path, ""), ("x.yaml", "")], []).err();
            assert!(matches!(error, Some(PublishError::PathConflict(_))), "{path}");
        }
    }

    #[test]
    fn only_an_app_with_nothing_below_it_gets_a_placeholder() {
        let output = Output::new([("a/b/x.yaml", "")], ["", "a", "a/b", "empty"]).unwrap();
        let has_placeholder = |name| output.root().folder(name).unwrap().file(PLACEHOLDER).is_some();
        assert!(has_placeholder("empty") && !has_placeholder("a"));
        assert_eq!(output.group_folders(), ["a"]);
    }
}
