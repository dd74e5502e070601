//! Lists what can be imported from the workspace packages around a folder, so that `konfig types` can tell tsc about
//! them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::packages::Workspaces;
use super::resolve::Resolver;
use crate::source::{Disk, Recorder};

pub struct WorkspaceImport {
    pub package: String,
    pub specifier: String,
    pub file: PathBuf,
}

/// Lists each package by its name, and by each subpath in its `exports`. Whatever cannot be read or resolved is
/// skipped, and a render that imports it will report the error.
pub fn workspace_imports(folder: &Path) -> Vec<WorkspaceImport> {
    let resolver = Resolver::new(Arc::new(Recorder::new(Arc::new(Disk))));
    let workspaces = Workspaces::default();
    let package_json_in = |folder: &Path| resolver.json_file(&folder.join("package.json")).ok().flatten();
    let mut imports = Vec::new();
    for root in folder.ancestors() {
        let Some(package_json) = package_json_in(root) else { continue };
        for package in
            workspaces.members(&resolver, root, &package_json).iter().filter_map(|member| package_json_in(member))
        {
            let Some(name) = package.get("name").as_str() else { continue };
            let exported = package.get("exports").members().filter_map(|(key, _)| key.strip_prefix("./"));
            for specifier in exported.map(|subpath| format!("{name}/{subpath}")).chain([name.to_owned()]) {
                if let Ok(Some(file)) = workspaces.resolve(&resolver, folder, &specifier) {
                    imports.push(WorkspaceImport { package: name.to_owned(), specifier, file });
                }
            }
        }
    }
    imports
}
