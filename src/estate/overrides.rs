//! `.argocd-source.yaml` and `.argocd-source-<app>.yaml`, which change a source's options from within its folder.

use std::path::Path;

use serde_json::Value as Json;

use crate::base::failure::Result;
use crate::base::text;
use crate::manifest::yaml::{self, Dialect};
use crate::source::Entry;
use crate::world::Repository;

const STEM: &str = ".argocd-source";
/// What says where the source is. Argo CD lets no file change these.
const FIXED: [&str; 4] = ["repoURL", "path", "targetRevision", "chart"];

pub fn is_override_file(name: &str) -> bool {
    name.starts_with(STEM) && name.ends_with(".yaml")
}

/// Applies the files of `folder` to the source as JSON merge patches, the app's own last. Gives the names of those
/// that exist.
pub fn apply(repository: &Repository, folder: &Path, app_name: &str, source: &mut Json) -> Result<Vec<String>> {
    let mut applied = Vec::new();
    for path in [format!("{STEM}.yaml"), format!("{STEM}-{app_name}.yaml")].map(|name| folder.join(name)) {
        let Some((_, Entry::File { .. })) = repository.find(&path)? else { continue };
        let name = repository.name_of(&path);
        let text = text::decode(repository.read(&path)?).map_err(|error| repository.failure(&path, &error))?;
        let mut documents = yaml::parse_all(&text, Dialect::Kubectl).map_err(|error| error.in_origin(&name))?;
        documents.retain(|document| !document.is_null());
        let mut patch = match documents.as_slice() {
            [] => continue,
            [patch] if patch.as_object().is_some() => patch.clone(),
            _ => return Err(repository.failure(&path, &"it must hold one mapping, of a source's options")),
        };
        patch.as_object_mut().into_iter().for_each(|members| members.retain(|key, _| !FIXED.contains(&key)));
        json_patch::merge(source, &serde_json::json!(patch));
        applied.push(name);
    }
    Ok(applied)
}
