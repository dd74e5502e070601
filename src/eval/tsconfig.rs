//! Maps an import to files by `paths` and `baseUrl` of the nearest tsconfig.json.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::resolve::{Resolver, best_match};
use crate::base::failure::{Failure, Result};
use crate::config::tsconfig::{self, FILE_NAME, Loader, MAX_EXTENDS};
use crate::manifest::value::Value;

/// The paths that `specifier` may stand for in a file of `folder`, in the order in which to try them.
pub fn candidates(resolver: &Resolver, folder: &Path, specifier: &str) -> Result<Vec<PathBuf>> {
    let Some((folder, nearest)) = resolver.nearest(folder, FILE_NAME)? else { return Ok(Vec::new()) };
    let settings = tsconfig::read(resolver, &folder.join(FILE_NAME), nearest)?;
    let mut candidates = Vec::new();
    if let Some(paths) = &settings.paths
        && let Some((targets, star)) = best_match(paths.patterns(), specifier)
    {
        let base = settings.base_url.as_ref().unwrap_or(&paths.folder);
        for target in targets.items().iter().filter_map(Value::as_str) {
            candidates.push(base.join(target.replace('*', star)));
        }
    }
    if let Some(base_url) = &settings.base_url {
        candidates.push(base_url.join(specifier));
    }
    Ok(candidates)
}

impl Loader for Resolver {
    /// A render must not depend on what is installed, so it follows only the parents that a relative path names.
    fn search_folders(&self, folder: &Path, parent: &str) -> Vec<PathBuf> {
        if parent.starts_with('.') { vec![folder.to_owned()] } else { Vec::new() }
    }

    fn load(&self, file: &Path) -> Result<Option<Rc<Value>>> {
        self.json_file(file)
    }

    fn check_limit(&self, file: &Path, _depth: usize, files_read: usize) -> Result<()> {
        if files_read <= MAX_EXTENDS {
            return Ok(());
        }
        let folder = file.parent().unwrap_or(file);
        let message = format!("the tsconfig in {} extends itself, or over {MAX_EXTENDS} files", folder.display());
        Err(Failure::new("ImportError", message))
    }
}
