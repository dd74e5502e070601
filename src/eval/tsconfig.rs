//! `paths` and `baseUrl` of a tsconfig.json.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::resolve::{Resolver, best_match};
use crate::base::failure::{Failure, Result};
use crate::manifest::value::Value;
use crate::source::normalize;

const MAX_EXTENDS: usize = 32;

#[derive(Default)]
pub struct Paths {
    base_url: Option<PathBuf>,
    /// The tsconfig that gives `paths`, and its folder.
    paths: Option<(Rc<Value>, PathBuf)>,
    files_read: usize,
}

impl Paths {
    pub fn nearest(resolver: &Resolver, folder: &Path) -> Result<Self> {
        let mut paths = Paths::default();
        if let Some((folder, config)) = resolver.nearest(folder, "tsconfig.json")? {
            paths.apply(resolver, folder, config)?;
        }
        Ok(paths)
    }

    /// Where `specifier` may be, in the order to try.
    pub fn candidates(&self, specifier: &str) -> Vec<PathBuf> {
        let mapped = self.paths.iter().flat_map(|(config, folder)| {
            let (targets, star) = best_match(config.at(&["compilerOptions", "paths"]), specifier)?;
            let base = self.base_url.as_ref().unwrap_or(folder);
            Some(
                targets
                    .items()
                    .iter()
                    .filter_map(Value::as_str)
                    .map(move |target| base.join(target.replace('*', star))),
            )
        });
        mapped.flatten().chain(self.base_url.iter().map(|base| base.join(specifier))).collect()
    }

    fn apply(&mut self, resolver: &Resolver, folder: &Path, config: Rc<Value>) -> Result<()> {
        self.files_read += 1;
        if self.files_read > MAX_EXTENDS {
            let message = format!("the tsconfig in {} extends itself, or over {MAX_EXTENDS} files", folder.display());
            return Err(Failure::new("ImportError", message));
        }
        let extends = config.get("extends");
        let parents = extends.items().iter().chain([extends]).filter_map(Value::as_str);
        for parent in parents.filter(|parent| parent.starts_with('.')) {
            for path in [parent.to_owned(), format!("{parent}.json"), format!("{parent}/tsconfig.json")] {
                let path = normalize(&folder.join(path));
                if let Some(parent) = resolver.manifest(&path)? {
                    self.apply(resolver, path.parent().unwrap_or(folder), parent)?;
                    break;
                }
            }
        }
        let options = config.get("compilerOptions");
        if let Some(base_url) = options.get("baseUrl").as_str() {
            self.base_url = Some(folder.join(base_url));
        }
        if !options.get("paths").is_null() {
            self.paths = Some((config.clone(), folder.to_owned()));
        }
        Ok(())
    }
}
