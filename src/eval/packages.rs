//! What package.json says about imports: `workspaces`, `exports`, `main` and `imports`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::resolve::{Resolver, best_match, unresolved};
use crate::base::failure::Result;
use crate::manifest::value::Value;
use crate::source::glob;

const PACKAGE_JSON: &str = "package.json";
/// The conditions in `exports` and `imports` that hold for a render.
const CONDITIONS: [&str; 3] = ["bun", "import", "default"];

/// The member folders of each workspace root seen so far.
#[derive(Default)]
pub struct Workspaces(RefCell<HashMap<PathBuf, Rc<[PathBuf]>>>);

impl Workspaces {
    /// The file that `specifier` means in a workspace package, or `None` if no workspace at or above `folder` has that
    /// package.
    pub fn resolve(&self, resolver: &Resolver, folder: &Path, specifier: &str) -> Result<Option<PathBuf>> {
        let (name, subpath) = split_package_name(specifier);
        // A member in a submodule matters only if no other has the name.
        let mut withheld = None;
        for root in folder.ancestors() {
            let Some(package_json) = resolver.json_file(&root.join(PACKAGE_JSON))? else { continue };
            for member in self.members(resolver, root, &package_json).iter() {
                let file = member.join(PACKAGE_JSON);
                if resolver.files.is_withheld(&file) {
                    withheld.get_or_insert(file);
                    continue;
                }
                let package = resolver.json_file(&file)?;
                if let Some(package) = package.filter(|package| package.get("name").as_str() == Some(name)) {
                    let Some(file) = exported_file(resolver, member, &package, subpath) else {
                        let reason = format!("{} leads to no such file", member.join(PACKAGE_JSON).display());
                        return Err(unresolved(specifier, &reason));
                    };
                    return Ok(Some(file));
                }
            }
        }
        withheld.map_or(Ok(None), |file| {
            resolver.files.probe(&file).map(|_| None).map_err(|error| unresolved(specifier, &error.to_string()))
        })
    }

    /// The folders that `workspaces` lists in `package_json`, the package.json of `root`.
    pub fn members(&self, resolver: &Resolver, root: &Path, package_json: &Value) -> Rc<[PathBuf]> {
        let find = || {
            let workspaces = package_json.get("workspaces");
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

/// Splits `@scope/name/sub/path` into `@scope/name` and `/sub/path`. The scope and the subpath are optional.
fn split_package_name(specifier: &str) -> (&str, &str) {
    let slashes_in_name = if specifier.starts_with('@') { 1 } else { 0 };
    match specifier.match_indices('/').nth(slashes_in_name) {
        Some((name_end, _)) => specifier.split_at(name_end),
        None => (specifier, ""),
    }
}

/// The file that the package in `folder` offers under `subpath`, which is empty or starts with `/`.
fn exported_file(resolver: &Resolver, folder: &Path, package: &Value, subpath: &str) -> Option<PathBuf> {
    let exports = package.get("exports");
    if exports.is_null() {
        if let Some(path) = subpath.strip_prefix('/') {
            return resolver.file(&folder.join(path));
        }
        let main = package.get("main").as_str().and_then(|main| resolver.file(&folder.join(main)));
        return main.or_else(|| resolver.index(folder));
    }
    let subpath = format!(".{subpath}");
    let has_subpaths = exports.members().any(|(key, _)| key.starts_with('.'));
    let (value, star) = if has_subpaths {
        best_match(exports, &subpath)?
    } else if subpath == "." {
        (exports, "")
    } else {
        return None;
    };
    resolver.file(&folder.join(target(value)?.replace('*', star)))
}

/// The file that `name`, which starts with `#`, means according to `imports` in the nearest package.json.
pub fn private_import(
    resolver: &Resolver,
    workspaces: &Workspaces,
    folder: &Path,
    name: &str,
) -> Result<Option<PathBuf>> {
    let Some((root, package)) = resolver.nearest(folder, PACKAGE_JSON)? else { return Ok(None) };
    let Some((value, star)) = best_match(package.get("imports"), name) else { return Ok(None) };
    let Some(target) = target(value) else { return Ok(None) };
    let target = target.replace('*', star);
    if target.starts_with('.') {
        Ok(resolver.file(&root.join(target)))
    } else {
        workspaces.resolve(resolver, root, &target)
    }
}

/// The first target whose conditions hold. `value` is a target, a list of alternatives, or an object keyed by
/// condition.
fn target(value: &Value) -> Option<&str> {
    let conditional = value.members().filter(|(condition, _)| CONDITIONS.contains(condition)).map(|(_, inner)| inner);
    value.as_str().or_else(|| value.items().iter().chain(conditional).find_map(target))
}
