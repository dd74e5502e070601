//! Who reads what among the loaded files. A folder of Applications may also hold the root Application that syncs it,
//! and the files of the apps themselves.
//!
//! Each question is asked for each document, so none goes through all the Applications.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::ptr;

use super::Estate;
use super::application::{Part, ToolName, detected_tool, written_sources};
use super::documents::{Documents, Found};
use crate::base::failure::Result;
use crate::source::append;

pub struct Ownership<'a> {
    estate: &'a Estate<'a>,
    documents: &'a Documents,
    /// The Applications that konfig can render, by each file that they read. What kustomize has made of a folder counts
    /// as coming from that folder.
    readers: HashMap<&'a Path, Vec<&'a Found>>,
    /// All Applications, by each folder of this repository that their sources name.
    source_folders: HashMap<PathBuf, Vec<&'a Found>>,
    /// What [`detected_tool`] has said of each folder.
    tools: RefCell<HashMap<PathBuf, ToolName>>,
}

impl<'a> Ownership<'a> {
    pub fn new(estate: &'a Estate, documents: &'a Documents, renderable: &[(&'a Found, &'a [Part])]) -> Self {
        let mut readers = HashMap::<_, Vec<_>>::new();
        for &(found, parts) in renderable {
            for path in parts.iter().flat_map(|part| part.files.iter().chain(&part.folder)) {
                readers.entry(path.as_path()).or_default().push(found);
            }
        }
        let mut source_folders = HashMap::<_, Vec<_>>::new();
        for found in documents.applications() {
            for (_, source) in written_sources(&found.object) {
                if estate.is_own_repository(source["repoURL"].as_str().unwrap_or_default())
                    && let Some(path) = source["path"].as_str()
                {
                    source_folders.entry(append(estate.repository.top(), path)).or_default().push(found);
                }
            }
        }
        Ownership { estate, documents, readers, source_folders, tools: RefCell::default() }
    }

    /// The Application that syncs other loaded ones and is synced by none, if it syncs itself or all are below it.
    pub fn likely_root(&self) -> Option<&'a Found> {
        let all = || self.documents.found.iter().filter(|found| found.gives_applications());
        let parents_of = |child: &'a Found| self.readers_of(&child.file).filter(move |parent| !ptr::eq(*parent, child));
        let is_top = |found: &&'a Found| parents_of(found).next().is_none();
        let mut top_parents = all().flat_map(parents_of).filter(is_top);
        let root = top_parents.next().filter(|root| top_parents.all(|other| ptr::eq(other, *root)))?;
        let syncs_itself = self.readers_of(&root.file).any(|reader| ptr::eq(reader, root));
        (syncs_itself || all().filter(is_top).count() == 1).then_some(root)
    }

    /// Whether `file` is part of an app's source.
    pub fn is_of_an_app(&self, file: &Path) -> bool {
        // A source that lies above the loaded folder, such as the top of the repository, says nothing of its files.
        let holds_file = |folder| self.is_source(folder) && !self.documents.path.starts_with(folder);
        self.readers.contains_key(file) || file.ancestors().any(holds_file)
    }

    /// Whether `found` belongs to an app. One of Argo CD's own objects may just lie beside the app's files, so for that
    /// the source must read it, or be a chart or a kustomization.
    pub fn has_taken(&self, found: &Found) -> bool {
        let is_input = || matches!(self.tool_folder(&found.file), Ok(Some(_)));
        self.is_of_an_app(&found.file) && (!found.is_argo() || self.readers.contains_key(&*found.file) || is_input())
    }

    /// The innermost other Application whose source, within the loaded folder, is a folder above `found`.
    pub fn surrounding(&self, found: &Found) -> Option<&'a Found> {
        let folders = found.file.ancestors().take_while(|folder| folder.starts_with(&self.documents.path));
        let applications = folders.filter_map(|folder| self.source_folders.get(folder));
        applications.flat_map(|all| all.iter().rev().copied()).find(|other| !ptr::eq(*other, found))
    }

    pub fn is_source(&self, folder: &Path) -> bool {
        self.source_folders.contains_key(folder)
    }

    /// The loaded folder above `file` that is a chart or has a kustomization, if there is one. Its files are input for
    /// that tool, and no objects by themselves.
    pub fn tool_folder<'f>(&self, file: &'f Path) -> Result<Option<&'f Path>> {
        let mut tools = self.tools.borrow_mut();
        for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.documents.path)) {
            if !tools.contains_key(folder) {
                tools.insert(folder.to_owned(), detected_tool(&self.estate.repository, folder)?);
            }
            if tools[folder] != ToolName::Directory {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    fn readers_of(&self, file: &Path) -> impl Iterator<Item = &'a Found> {
        self.readers.get(file).into_iter().flatten().copied()
    }
}
