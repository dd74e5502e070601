//! A render as a git tree. Every folder knows its id, so what the branch already has is neither read nor written.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::marker::hash_of;
use super::path::{check_name, conflict, split};
use crate::base::failure::Result;
use crate::git::{Entry, GitError, Objects, Tree};

/// Text by path, relative to the env's folder.
pub type Files = BTreeMap<String, Arc<str>>;

/// Goes into the folder of an app that has no files: git keeps no empty folder, and Argo CD fails on a missing path.
pub const PLACEHOLDER: &str = ".gitkeep";

#[derive(Clone, Default)]
pub struct OutputTree(Arc<Folder>);

#[derive(Default)]
pub(super) struct Folder {
    /// The entries of both `files` and `folders`.
    pub tree: Tree,
    files: BTreeMap<String, Arc<str>>,
    folders: BTreeMap<String, Folder>,
}

impl OutputTree {
    /// Paths are relative to the env's folder. An app's folder is kept even if it gets no file.
    pub fn new<'a>(
        files: impl IntoIterator<Item = (&'a str, &'a str)>,
        app_folders: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut root = Folder::default();
        for (path, text) in files {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let folder = root.descend(folder)?;
            check_name(name, path)?;
            folder.files.insert(name.to_owned(), text.into());
        }
        for path in app_folders.into_iter().filter(|path| !path.is_empty()) {
            root.descend(path)?;
        }
        root.compute_ids()?;
        Ok(OutputTree(Arc::new(root)))
    }

    pub(super) fn root(&self) -> &Folder {
        &self.0
    }

    /// The marker's `outputHash`.
    pub(super) fn hash(&self) -> String {
        hash_of(&self.0.tree)
    }

    /// The marker's `groupFolders`: the top folders that hold no file of their own.
    pub(super) fn group_folders(&self) -> Vec<String> {
        self.0.folders.iter().filter(|(_, folder)| folder.files.is_empty()).map(|(name, _)| name.clone()).collect()
    }
}

impl Folder {
    /// The folder at `path`, which is created if need be.
    fn descend(&mut self, path: &str) -> Result<&mut Folder> {
        Ok(split(path)?.into_iter().fold(self, |folder, name| folder.folders.entry(name.to_owned()).or_default()))
    }

    /// Fills in `tree`, from the bottom up. An empty folder gets its placeholder here.
    fn compute_ids(&mut self) -> Result<()> {
        self.tree.extend(self.files.iter().map(|(name, text)| (name.clone().into(), Entry::file(text.as_bytes()))));
        for (name, folder) in &mut self.folders {
            if folder.files.is_empty() && folder.folders.is_empty() {
                folder.files.insert(PLACEHOLDER.to_owned(), "".into());
            }
            folder.compute_ids()?;
            if self.tree.insert(name.clone().into(), Entry::folder(&folder.tree)).is_some() {
                return Err(conflict(format!("`{name}` is rendered as both a file and a folder")));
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

    /// Adds the git objects for what lies below this folder, unless `existing`, the branch's folder, has them already.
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
    use crate::base::failure::Kind;

    #[test]
    fn names_that_cannot_be_committed_are_refused() {
        for path in [".git/a.yaml", "a/../../b.yaml", "a/.konfig-env", ".konfig-env/a.yaml", "a/", "x.yaml/y.yaml"] {
            let error = OutputTree::new([(path, ""), ("x.yaml", "")], []).err();
            assert!(error.is_some_and(|error| error.kind() == Kind::PathConflict), "{path}");
        }
    }

    #[test]
    fn only_an_app_with_nothing_below_it_gets_a_placeholder() {
        let output = OutputTree::new([("a/b/x.yaml", "")], ["", "a", "a/b", "empty"]).unwrap();
        let has_placeholder = |name| output.root().folder(name).unwrap().file(PLACEHOLDER).is_some();
        assert!(has_placeholder("empty") && !has_placeholder("a"));
        assert_eq!(output.group_folders(), ["a"]);
    }
}
