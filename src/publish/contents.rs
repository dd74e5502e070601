//! What the target folder holds now, at any depth, and what publishing would do to it.

use super::marker::{MARKER, MarkerFile};
use super::output_tree::{Files, Folder, OutputTree, PLACEHOLDER};
use super::path::{MAX_DEPTH, conflict};
use super::target_folder::TargetFolder;
use crate::base::failure::Result;
use crate::git::{Entry, Objects, Tree};
use crate::source::MAX_FILE_BYTES;

/// Git can name one folder many times over, so a small commit can hold a tree too large to walk.
const MAX_ENTRIES: usize = 1_000_000;

/// Paths are relative to the target folder.
#[derive(Default)]
pub struct Contents {
    /// The YAML files that would be replaced or deleted.
    pub files: Files,
    /// Every file that would be deleted.
    pub to_delete: Vec<String>,
    /// The folders inside that have a marker. Cluster folders with a marker are left out, as they may be there.
    pub inner: Vec<(String, MarkerFile)>,
    /// The path of a konfig.json, if there is one. The folder then holds a project, and must not be overwritten.
    pub project: Option<String>,
}

struct Walk<'a> {
    objects: &'a Objects,
    contents: Contents,
    /// False in cluster folders, which stay as they are and are searched only for markers and projects.
    is_replaced: bool,
    visited: usize,
}

impl Contents {
    pub fn of(objects: &Objects, folder: &TargetFolder, output: &OutputTree) -> Result<Self> {
        let replaced = folder.replaced_by(output);
        let mut left_alone = folder.other_clusters.clone();
        left_alone.retain(|name, _| !replaced.contains_key(name));
        let mut walk = Walk { objects, contents: Contents::default(), is_replaced: true, visited: 0 };
        walk.folder("", &replaced, Some(output.root()), 0)?;
        walk.is_replaced = false;
        walk.folder("", &left_alone, None, 0)?;
        Ok(walk.contents)
    }
}

impl Walk<'_> {
    /// `prefix` is empty or ends in a slash. `rendered` is the output's folder of the same path.
    fn folder(&mut self, prefix: &str, tree: &Tree, rendered: Option<&Folder>, depth: usize) -> Result<()> {
        self.visited += tree.len();
        if depth > MAX_DEPTH || self.visited > MAX_ENTRIES {
            return Err(conflict("the target path is too large or too deep to publish to"));
        }
        if let Some(marker_file) = MarkerFile::of(self.objects, tree)? {
            self.contents.inner.push((prefix.trim_end_matches('/').to_owned(), marker_file));
        }
        for (bytes, entry) in tree {
            let name = String::from_utf8_lossy(bytes);
            let is_same = rendered.is_some_and(|folder| folder.tree.get(bytes) == Some(entry));
            if !entry.is_folder() {
                self.file(format!("{prefix}{name}"), &name, *entry, rendered, is_same)?;
                continue;
            }
            let (prefix, rendered) = (format!("{prefix}{name}/"), rendered.and_then(|folder| folder.folder(&name)));
            // A folder that equals the rendered one need not be read from disk.
            match rendered.filter(|_| is_same) {
                Some(folder) => self.folder(&prefix, &folder.tree, rendered, depth + 1)?,
                None => self.folder(&prefix, &self.objects.tree(entry.id)?, rendered, depth + 1)?,
            }
        }
        Ok(())
    }

    fn file(&mut self, path: String, name: &str, entry: Entry, rendered: Option<&Folder>, is_same: bool) -> Result<()> {
        if name == "konfig.json" {
            self.contents.project = Some(path.clone());
        }
        if !self.is_replaced || name == MARKER {
            return Ok(());
        }
        let replacement = rendered.and_then(|folder| folder.file(name));
        if replacement.is_none() && name != PLACEHOLDER {
            self.contents.to_delete.push(path.clone());
        }
        if !name.ends_with(".yaml") || !entry.is_file() {
            return Ok(());
        }
        let text = match replacement {
            Some(text) if is_same => text.clone(),
            _ if self.objects.size(entry.id)? > MAX_FILE_BYTES => return Ok(()),
            _ => String::from_utf8_lossy(&self.objects.blob(entry.id)?).into(),
        };
        self.contents.files.insert(path, text);
        Ok(())
    }
}
