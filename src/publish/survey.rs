//! A walk through what an env's path holds now, set against what is about to replace it.

use super::error::{PublishError, Result};
use super::marker::{MARKER, Mark};
use super::output::{Files, Folder, MAX_DEPTH, Output};
use super::site::Site;
use crate::git::{Entry, Objects, Tree};
use crate::source::MAX_FILE_BYTES;

/// Git can name one folder many times over, so a small commit can hold a tree too large to walk.
const MAX_ENTRIES: usize = 1_000_000;

/// Paths are relative to the env's.
#[derive(Default)]
pub struct Survey {
    /// The YAML files that would be replaced or deleted.
    pub files: Files,
    /// Every file that would be deleted.
    pub doomed: Vec<String>,
    /// The folders below that an env has marked, marked cluster folders aside.
    pub inner: Vec<(String, Mark)>,
    /// A konfig.json.
    pub project: Option<String>,
}

struct Walk<'a> {
    objects: &'a Objects,
    survey: Survey,
    is_replaced: bool,
    visited: usize,
}

impl Survey {
    pub fn of(objects: &Objects, site: &Site, output: &Output) -> Result<Self> {
        let replaced = site.replaced_by(output);
        let mut left_alone = site.other_clusters.clone();
        left_alone.retain(|name, _| !replaced.contains_key(name));
        let mut walk = Walk { objects, survey: Survey::default(), is_replaced: true, visited: 0 };
        walk.folder("", &replaced, Some(output.root()), 0)?;
        walk.is_replaced = false;
        walk.folder("", &left_alone, None, 0)?;
        Ok(walk.survey)
    }
}

impl Walk<'_> {
    /// `prefix` is empty or ends in a slash. `rendered` is the output's folder of the same path.
    fn folder(&mut self, prefix: &str, tree: &Tree, rendered: Option<&Folder>, depth: usize) -> Result<()> {
        self.visited += tree.len();
        if depth > MAX_DEPTH || self.visited > MAX_ENTRIES {
            return Err(PublishError::PathConflict(
                "the target path is too large or too deep to publish to".to_owned(),
            ));
        }
        if let Some(mark) = Mark::of(self.objects, tree)? {
            self.survey.inner.push((prefix.trim_end_matches('/').to_owned(), mark));
        }
        for (bytes, entry) in tree {
            let name = String::from_utf8_lossy(bytes);
            let is_same = rendered.is_some_and(|folder| folder.tree.get(bytes) == Some(entry));
            if !entry.is_folder() {
                self.file(format!("{prefix}{name}"), &name, *entry, rendered, is_same)?;
                continue;
            }
            let (prefix, rendered) = (format!("{prefix}{name}/"), rendered.and_then(|folder| folder.folder(&name)));
            match rendered.filter(|_| is_same) {
                Some(folder) => self.folder(&prefix, &folder.tree, rendered, depth + 1)?,
                None => self.folder(&prefix, &self.objects.tree(entry.id)?, rendered, depth + 1)?,
            }
        }
        Ok(())
    }

    fn file(&mut self, path: String, name: &str, entry: Entry, rendered: Option<&Folder>, is_same: bool) -> Result<()> {
        if name == "konfig.json" {
            self.survey.project = Some(path.clone());
        }
        if !self.is_replaced || name == MARKER {
            return Ok(());
        }
        let replacement = rendered.and_then(|folder| folder.file(name));
        if replacement.is_none() && name != ".gitkeep" {
            self.survey.doomed.push(path.clone());
        }
        let text = match replacement {
            _ if !name.ends_with(".yaml") || !entry.is_file() => return Ok(()),
            Some(text) if is_same => text.clone(),
            _ if self.objects.size(entry.id)? > MAX_FILE_BYTES => return Ok(()),
            _ => String::from_utf8_lossy(&self.objects.blob(entry.id)?).into(),
        };
        self.survey.files.insert(path, text);
        Ok(())
    }
}
