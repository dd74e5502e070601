//! Lists what the workspace packages around a folder offer, for tools that cannot find them as a render does.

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

/// Each package's name and the subpaths that it spells out. What cannot be read or resolved is left for a render to
/// report.
pub fn workspace_imports(folder: &Path) -> Vec<WorkspaceImport> {
    let resolver = Resolver::new(Arc::new(Recorder::new(Arc::new(Disk))));
    let workspaces = Workspaces::default();
    let manifest_in = |folder: &Path| resolver.manifest(&folder.join("package.json")).ok().flatten();
    let mut imports = Vec::new();
    for root in folder.ancestors() {
        let Some(manifest) = manifest_in(root) else { continue };
        for package in workspaces.members(&resolver, root, &manifest).iter().filter_map(|member| manifest_in(member)) {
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
