//! What package.json says about imports: `workspaces`, `exports`, `main` and `imports`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::resolve::{Resolver, best_match, unresolved};
use crate::base::failure::Result;
use crate::manifest::value::Value;
use crate::source::glob;

const MANIFEST: &str = "package.json";
const CONDITIONS: [&str; 3] = ["bun", "import", "default"];

/// The member folders of each workspace root seen so far.
#[derive(Default)]
pub struct Workspaces(RefCell<HashMap<PathBuf, Rc<[PathBuf]>>>);

impl Workspaces {
    /// `None` if no workspace above `folder` has the package.
    pub fn resolve(&self, resolver: &Resolver, folder: &Path, specifier: &str) -> Result<Option<PathBuf>> {
        let name_end = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
        let (name, subpath) = specifier.split_at(name_end.map_or(specifier.len(), |(at, _)| at));
        for root in folder.ancestors() {
            let Some(manifest) = resolver.manifest(&root.join(MANIFEST))? else { continue };
            for member in self.members(resolver, root, &manifest).iter() {
                let package = resolver.manifest(&member.join(MANIFEST))?;
                if let Some(package) = package.filter(|package| package.get("name").as_str() == Some(name)) {
                    let reason = || format!("{} leads to no such file", member.join(MANIFEST).display());
                    return entry(resolver, member, &package, subpath)
                        .map(Some)
                        .ok_or_else(|| unresolved(specifier, &reason()));
                }
            }
        }
        Ok(None)
    }

    pub fn members(&self, resolver: &Resolver, root: &Path, manifest: &Value) -> Rc<[PathBuf]> {
        let find = || {
            let workspaces = manifest.get("workspaces");
            let patterns =
                workspaces.items().iter().chain(workspaces.get("packages").items()).filter_map(Value::as_str);
            let mut members = Vec::new();
            for pattern in patterns {
                let found = glob::expand(&resolver.files, root, pattern.trim_start_matches('!'));
                if pattern.starts_with('!') {
                    members.retain(|member| !found.contains(member));
                } else {
                    members.extend(found);
                }
            }
            members.into()
        };
        self.0.borrow_mut().entry(root.to_owned()).or_insert_with(find).clone()
    }
}

/// `subpath` is empty, or starts with `/`.
fn entry(resolver: &Resolver, folder: &Path, package: &Value, subpath: &str) -> Option<PathBuf> {
    let exports = package.get("exports");
    if exports.is_null() {
        let path = if subpath.is_empty() { package.get("main").as_str() } else { subpath.strip_prefix('/') };
        let named = path.and_then(|path| resolver.file(&folder.join(path)));
        return named.or_else(|| subpath.is_empty().then(|| resolver.index(folder)).flatten());
    }
    let subpath = format!(".{subpath}");
    let has_subpaths = exports.members().any(|(key, _)| key.starts_with('.'));
    let (value, star) =
        if has_subpaths { best_match(exports, &subpath)? } else { (subpath == ".").then_some((exports, ""))? };
    resolver.file(&folder.join(target(value)?.replace('*', star)))
}

/// What `#name` means by the `imports` of the nearest package.json.
pub fn private_import(
    resolver: &Resolver,
    workspaces: &Workspaces,
    folder: &Path,
    name: &str,
) -> Result<Option<PathBuf>> {
    let Some((root, package)) = resolver.nearest(folder, MANIFEST)? else { return Ok(None) };
    let found =
        best_match(package.get("imports"), name).and_then(|(value, star)| Some(target(value)?.replace('*', star)));
    match found {
        Some(path) if path.starts_with('.') => Ok(resolver.file(&root.join(path))),
        Some(package) => workspaces.resolve(resolver, root, &package),
        None => Ok(None),
    }
}

/// The first target whose conditions hold.
fn target(value: &Value) -> Option<&str> {
    let conditional = value.members().filter(|(condition, _)| CONDITIONS.contains(condition)).map(|(_, inner)| inner);
    value.as_str().or_else(|| value.items().iter().chain(conditional).find_map(target))
}
