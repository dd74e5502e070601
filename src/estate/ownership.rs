//! Who reads what among the loaded files. A folder of Applications may also hold the root Application that syncs it,
//! and the files of the apps themselves.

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
    /// The Applications that konfig can render, with their sources.
    renderable: &'a [(&'a Found, &'a [Part])],
    /// Each folder of this repository that a source names, whether or not konfig can render it.
    source_folders: Vec<(&'a Found, PathBuf)>,
}

impl<'a> Ownership<'a> {
    pub fn new(estate: &'a Estate, documents: &'a Documents, renderable: &'a [(&'a Found, &'a [Part])]) -> Self {
        let written = documents
            .applications()
            .flat_map(|it| written_sources(&it.object).into_iter().map(move |(_, source)| (it, source)));
        let own = written.filter(|(_, it)| estate.is_own_repository(it["repoURL"].as_str().unwrap_or_default()));
        let folders =
            own.filter_map(|(found, source)| Some((found, append(estate.repository.top(), source["path"].as_str()?))));
        Ownership { estate, documents, renderable, source_folders: folders.collect() }
    }

    /// The Application that syncs other loaded ones and is synced by none, if it syncs itself or all are below it.
    pub fn likely_root(&self) -> Option<&'a Found> {
        let all: Vec<_> = self.documents.found.iter().filter(|found| found.gives_applications()).collect();
        let syncs =
            |(parent, parts): &(&Found, &[Part]), child: &Found| !ptr::eq(*parent, child) && reads(parts, &child.file);
        let tops: Vec<_> = all.iter().filter(|found| !self.renderable.iter().any(|it| syncs(it, found))).collect();
        let is_top = |found: &Found| tops.iter().any(|top| ptr::eq(**top, found));
        let mut parents = self.renderable.iter().filter(|it| is_top(it.0) && all.iter().any(|child| syncs(it, child)));
        let ((root, parts), None) = (parents.next()?, parents.next()) else { return None };
        (reads(parts, &root.file) || tops.len() == 1).then_some(*root)
    }

    /// Whether `file` is part of an app's source.
    pub fn is_of_an_app(&self, file: &Path) -> bool {
        // A source that lies above the loaded folder, such as the top of the repository, says nothing of its files.
        let holds_file =
            |(_, folder): &(_, PathBuf)| file.starts_with(folder) && !self.documents.path.starts_with(folder);
        self.renderable.iter().any(|(_, parts)| reads(parts, file)) || self.source_folders.iter().any(holds_file)
    }

    /// Whether `found` belongs to an app. One of Argo CD's own objects may just lie beside the app's files, so for that
    /// the source must read it, or be a chart or a kustomization.
    pub fn has_taken(&self, found: &Found) -> bool {
        let is_read = || self.renderable.iter().any(|(_, parts)| reads(parts, &found.file));
        let is_input = || matches!(self.tool_folder(&found.file), Ok(Some(_)));
        self.is_of_an_app(&found.file) && (!found.is_argo() || is_read() || is_input())
    }

    /// The innermost other Application whose source, within the loaded folder, is a folder above `found`.
    pub fn surrounding(&self, found: &Found) -> Option<&'a Found> {
        let around = self.source_folders.iter().filter(|(other, folder)| {
            !ptr::eq(*other, found) && found.file.starts_with(folder) && folder.starts_with(&self.documents.path)
        });
        around.max_by_key(|(_, folder)| folder.as_os_str().len()).map(|(other, _)| *other)
    }

    pub fn is_source(&self, folder: &Path) -> bool {
        self.source_folders.iter().any(|(_, source)| source == folder)
    }

    /// The loaded folder above `file` that is a chart or has a kustomization, if there is one. Its files are input for
    /// that tool, and no objects by themselves.
    pub fn tool_folder<'f>(&self, file: &'f Path) -> Result<Option<&'f Path>> {
        for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.documents.path)) {
            if detected_tool(&self.estate.repository, folder)? != ToolName::Directory {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }
}

/// What kustomize has made of a folder counts as coming from that folder.
fn reads(sources: &[Part], file: &Path) -> bool {
    sources.iter().any(|source| source.files.contains(file) || source.folder.as_deref() == Some(file))
}
