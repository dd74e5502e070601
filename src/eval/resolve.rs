//! Finds the file that an import names: relative paths, tsconfig `paths`, `#imports` and workspace packages.
//!
//! This is not Node's algorithm. Nothing is installed, so packages are found through `workspaces`, `node_modules` is
//! never read, and a tsconfig may extend a package that is not there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::packages::{self, Workspaces};
use super::tsconfig;
use crate::base::failure::{Failure, Result};
use crate::base::text;
use crate::config::jsonc;
use crate::manifest::value::Value;
use crate::source::{Recorder, normalize};

const EXTENSIONS: [&str; 5] = [".ts", ".mts", ".js", ".mjs", ".json"];

pub struct Resolver {
    pub files: Arc<Recorder>,
    /// Each package.json and tsconfig.json that has been asked for. `None` records that the file is absent.
    json_files: RefCell<HashMap<PathBuf, Option<Rc<Value>>>>,
    workspaces: Workspaces,
}

impl Resolver {
    pub fn new(files: Arc<Recorder>) -> Self {
        Resolver { files, json_files: RefCell::default(), workspaces: Workspaces::default() }
    }

    /// The file that `specifier` means in a file of `folder`. Links are resolved, so that a file is evaluated only once
    /// however it is reached.
    pub fn resolve(&self, folder: &Path, specifier: &str) -> Result<PathBuf> {
        let found = if let Some(path) = explicit_path(specifier) {
            let path = folder.join(path);
            let is_folder = matches!(specifier.rsplit('/').next(), Some("" | "." | ".."));
            let found = if is_folder { self.index(&path) } else { self.file(&path) };
            // A path that leads out of a commit's tree is refused. The error should say so, and not that the file is
            // missing.
            if let (None, Err(error)) = (&found, self.files.probe(&normalize(&path)))
                && error.kind() == ErrorKind::PermissionDenied
            {
                return Err(unresolved(specifier, &error.to_string()));
            }
            found.ok_or_else(|| unresolved(specifier, "there is no such file"))?
        } else {
            self.resolve_bare(folder, specifier)?
        };
        self.files.real_path(&found).map_err(|error| unresolved(specifier, &error.to_string()))
    }

    /// Resolves a specifier that is not a path, such as `@site/config` or `#utils`.
    fn resolve_bare(&self, folder: &Path, specifier: &str) -> Result<PathBuf> {
        let candidates = tsconfig::candidates(self, folder, specifier)?;
        if let Some(found) = candidates.iter().find_map(|path| self.file(path)) {
            return Ok(found);
        }
        if specifier.starts_with('#') {
            let found = packages::private_import(self, &self.workspaces, folder, specifier)?;
            return found
                .ok_or_else(|| unresolved(specifier, "`imports` of the nearest package.json leads to no file"));
        }
        self.workspaces.resolve(self, folder, specifier)?.ok_or_else(|| {
            let reason = "it is unsupported: not built in, not a tsconfig path and not a workspace package \
                          (node_modules is never read)";
            unresolved(specifier, reason)
        })
    }

    /// Finds the file that `path` means. It tries the path as written, then with an extension added, then with
    /// TypeScript's extension in place of JavaScript's, and last as a folder with an index file.
    pub fn file(&self, path: &Path) -> Option<PathBuf> {
        let path = normalize(path);
        let text = path.to_str()?;
        let added = EXTENSIONS.iter().map(|extension| format!("{text}{extension}"));
        let swaps = [(".js", ".ts"), (".mjs", ".mts")];
        let swapped = swaps.iter().filter_map(|(from, to)| Some(format!("{}{to}", text.strip_suffix(from)?)));
        self.first_file([text.to_owned()].into_iter().chain(added).chain(swapped)).or_else(|| self.index(&path))
    }

    pub fn index(&self, folder: &Path) -> Option<PathBuf> {
        let index = normalize(&folder.join("index"));
        self.first_file(EXTENSIONS.iter().map(|extension| format!("{}{extension}", index.display())))
    }

    fn first_file(&self, candidates: impl Iterator<Item = String>) -> Option<PathBuf> {
        candidates.map(PathBuf::from).find(|path| self.files.is_file(path))
    }

    /// The content of a package.json or tsconfig.json, which may hold comments and trailing commas. `None` if the file
    /// is absent.
    pub fn json_file(&self, path: &Path) -> Result<Option<Rc<Value>>> {
        if let Some(known) = self.json_files.borrow().get(path) {
            return Ok(known.clone());
        }
        let json = if self.files.is_file(path) { Some(Rc::new(self.read_json_file(path)?)) } else { None };
        self.json_files.borrow_mut().insert(path.to_owned(), json.clone());
        Ok(json)
    }

    /// Finds the JSON file called `name` in `folder` or the nearest folder above it, and returns that folder and the
    /// content.
    pub fn nearest<'a>(&self, folder: &'a Path, name: &str) -> Result<Option<(&'a Path, Rc<Value>)>> {
        for folder in folder.ancestors() {
            if let Some(json) = self.json_file(&folder.join(name))? {
                return Ok(Some((folder, json)));
            }
        }
        Ok(None)
    }

    fn read_json_file(&self, path: &Path) -> Result<Value> {
        let invalid = |reason: String| Failure::new("ImportError", format!("{}: {reason}", path.display()));
        let bytes = self.files.read(path).map_err(|error| invalid(error.to_string()))?;
        let text = text::decode(bytes).map_err(|error| invalid(error.to_string()))?;
        if super::nesting::too_deep(&text).is_some() {
            return Err(invalid("it nests too deep".to_owned()));
        }
        jsonc::parse_strings(&text).map_err(|error| invalid(error.to_string()))
    }
}

fn explicit_path(specifier: &str) -> Option<PathBuf> {
    if specifier.starts_with("file:") {
        return url::Url::parse(specifier).ok()?.to_file_path().ok();
    }
    let is_path = matches!(specifier.split('/').next(), Some("" | "." | ".."));
    is_path.then(|| specifier.into())
}

pub fn unresolved(specifier: &str, reason: &str) -> Failure {
    Failure::new("ImportError", format!("cannot import \"{specifier}\": {reason}"))
}

/// Finds the most specific key of `patterns` that `name` fits, and returns its value and the text that its `*` stands
/// for. A key without `*` wins; after that, the longest text before the `*`, and then the longest after it.
pub fn best_match<'a, 'n>(patterns: &'a Value, name: &'n str) -> Option<(&'a Value, &'n str)> {
    let matches = patterns.members().filter_map(|(pattern, value)| match pattern.split_once('*') {
        None => (pattern == name).then_some(((usize::MAX, 0), value, "")),
        Some((start, end)) => Some(((start.len(), end.len()), value, name.strip_prefix(start)?.strip_suffix(end)?)),
    });
    matches.max_by_key(|(exactness, ..)| *exactness).map(|(_, value, star)| (value, star))
}
